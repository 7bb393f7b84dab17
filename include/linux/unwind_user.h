/* SPDX-License-Identifier: GPL-2.0 */
/* Walking a user stack now.  Tracers want <linux/unwind_deferred.h>. */
#ifndef _LINUX_UNWIND_USER_H
#define _LINUX_UNWIND_USER_H

#include <linux/types.h>
#include <linux/unwind_rule.h>
#include <uapi/linux/unwind_user.h>

struct mm_struct;
struct pt_regs;
struct task_struct;
struct unwind_hold;
struct vm_area_struct;

/**
 * enum unwind_memory - what a walk expects to find at an address
 * @UNWIND_MEMORY_STACK: Data or code that the task has stored, unless the walk is astray.
 * @UNWIND_MEMORY_TABLE: A table that the task has named, and may never have touched.
 */
enum unwind_memory {
	UNWIND_MEMORY_STACK,
	UNWIND_MEMORY_TABLE,
};

/**
 * struct unwind_reader - one walk's access to a task's memory
 * @read: Copies from the task's address space.  Returns 0 or a negative error.
 * @task: The task.  The caller keeps it and @mm alive.
 * @mm: Its address space.
 * @may_sleep: If false, the walk uses only what is resident.
 * @may_await_tables: The walk may also wait for a tracer to supply a side table.
 * @brief: Its waits for suppliers and files are a few milliseconds long at most.
 * @prefetches: Though it may not sleep, it starts the reads that the next walk will need.
 * @yields: The task did not ask for this, so stops waiting if it is to be frozen.
 * @outside: The walk does not run in @task, and gives up on a wait that is long.
 * @atomic: The walk may have interrupted anything, and takes no references to files.
 * @lenient: As in perf's own walk, a frame pointer may lead to another stack, and to
 *	an address that follows no call.
 * @gave_up: It lacked something that a walk which can wait might have had.
 * @patience: For how many more jiffies it may wait for locks and files.
 * @waits_left: How many more times the walk may wait for a page or a supplier.
 * @work_left: How many more bytes of tables the walk may read.
 * @stamp: Names the side tables that the task had when the walk began.
 * @hold: NULL, or where an @atomic walk leaves what it cannot release.
 */
struct unwind_reader {
	int	(*read)(struct unwind_reader *reader, void *dst, unsigned long addr,
			size_t len, enum unwind_memory what);
	struct task_struct	*task;
	struct mm_struct	*mm;
	bool			may_sleep;
	bool			may_await_tables;
	bool			brief;
	bool			prefetches;
	bool			yields;
	bool			outside;
	bool			atomic;
	bool			lenient;
	bool			gave_up;
	unsigned int		patience;
	unsigned int		waits_left;
	size_t			work_left;
	u64			stamp;
	struct unwind_hold	*hold;
};

void unwind_reader_init_current(struct unwind_reader *reader, bool may_sleep);

/**
 * struct unwind_frame - what a walk knows of one frame
 * @regs: By DWARF number.
 * @known: A bit for each of @regs that has a value.  Without it, the stack pointer's
 *	entry is at or below the real one.
 * @pc: Where the frame's function is at.
 * @word_size: The size of a saved register or return address, in bytes.
 * @exact: @pc is the next instruction to run, not a return address.
 */
struct unwind_frame {
	unsigned long	regs[UNWIND_NR_REGS];
	unsigned long	known;
	unsigned long	pc;
	unsigned int	word_size;
	bool		exact;
};

/**
 * struct unwind_trace - where a walk puts its frames
 * @ips: The pc for the first frame, then each return address.
 * @room: How many @ips can take.
 * @make_room: Called when there is one more.  Either changes @ips and raises @room,
 *	or returns the &enum unwind_user_end with which to stop.  It must do that in
 *	the end, since signal frames can form a cycle.  NULL stops for the depth.
 * @nr: Set by the walk: how many frames there are.
 * @nr_sure: Likewise: how many come before the first that a frame pointer led to.
 */
struct unwind_trace {
	unsigned long	*ips;
	unsigned int	room;
	int		(*make_room)(struct unwind_trace *trace);
	unsigned int	nr;
	unsigned int	nr_sure;
};

enum unwind_user_end unwind_user(struct unwind_reader *reader, const struct pt_regs *regs,
				 struct unwind_trace *trace);

const char *unwind_user_end_name(enum unwind_user_end end);

/* The rest is for architectures, which provide the functions. */

#define UNWIND_CODE_REACH	12

/**
 * struct unwind_code - the instructions at a frame
 * @bytes_around: %UNWIND_CODE_REACH bytes before the pc, and as many from it on.
 *	Those that could not be read are 0.
 */
struct unwind_code {
	u8	bytes_around[2 * UNWIND_CODE_REACH];
};

static inline const u8 *unwind_code_at(const struct unwind_code *code, int offset)
{
	return code->bytes_around + UNWIND_CODE_REACH + offset;
}

/**
 * struct unwind_uretprobe - how far a task has come in the uretprobe trampoline
 * @popped: The bytes that the probed function's return took off the stack.
 * @pushed: The bytes that the trampoline has on the stack.
 * @pending: The kernel may still have the real return address.
 * @on_stack: If it has not, that is the first word that was pushed.
 */
struct unwind_uretprobe {
	u8	popped;
	u8	pushed;
	bool	pending;
	bool	on_stack;
};

/**
 * arch_unwind_user_start - describe the innermost user frame
 * @frame: Set, except for the registers that are not known.
 * @reader: Has the task.  Unless that is current it can be running, in the kernel.
 * @regs: Its user registers.
 *
 * Context: Any.
 */
void arch_unwind_user_start(struct unwind_frame *frame, const struct unwind_reader *reader,
			    const struct pt_regs *regs);

/**
 * arch_unwind_user_guess - the rule for a frame that no table covers
 * @frame: The frame.
 * @code: Its code.
 * @rule: Set on success.  It is cached, so must not depend on the registers' values.
 *
 * Context: Any.
 * Return: False if there is no chain of frame pointers to follow.
 */
bool arch_unwind_user_guess(const struct unwind_frame *frame, const struct unwind_code *code,
			    struct unwind_rule *rule);

/**
 * arch_unwind_user_follows_call - whether an address can be a return address
 * @code: The code at that address.
 *
 * Context: Any.
 * Return: False only if the instruction before it is not a call.
 */
bool arch_unwind_user_follows_call(const struct unwind_code *code);

/**
 * arch_unwind_user_mend_rule - correct a row that linkers are known to get wrong
 * @code: The code at a pc that is exact.
 * @rule: What the file's own table says there.  Changed only if @code proves it wrong.
 *
 * Context: Any.
 */
void arch_unwind_user_mend_rule(const struct unwind_code *code, struct unwind_rule *rule);

/**
 * arch_unwind_user_is_sigreturn - recognize the code to which a signal handler returns
 * @frame: The frame.  Of its registers, only those that are known may speak against it.
 * @code: Its code.
 *
 * Context: Any.
 * Return: Whether the stack of @frame holds a context that the kernel has saved.
 */
bool arch_unwind_user_is_sigreturn(const struct unwind_frame *frame,
				   const struct unwind_code *code);

/**
 * arch_unwind_user_sigreturn - go on to the frame that a signal interrupted
 * @reader: For the stack.
 * @frame: Accepted by arch_unwind_user_is_sigreturn().  Replaced on success.
 * @code: As for that function.
 *
 * Context: That of @reader.
 * Return: 0, the error of @reader, or -ENOENT if the context cannot be found.
 */
int arch_unwind_user_sigreturn(struct unwind_reader *reader, struct unwind_frame *frame,
			       const struct unwind_code *code);

/**
 * arch_unwind_user_uretprobe - describe an instruction of the uretprobe trampoline
 * @frame: The frame.
 * @offset: Its pc, less the trampoline's address.
 * @state: Set on success.
 *
 * Context: Any.
 * Return: Whether @offset is within the trampoline.
 */
bool arch_unwind_user_uretprobe(const struct unwind_frame *frame, unsigned long offset,
				struct unwind_uretprobe *state);

/**
 * arch_unwind_user_vdso - the kernel's copy of a vDSO
 * @vma: A mapping that has no file, and cannot go away during the call.
 * @size: Set on success.
 *
 * Context: Any.
 * Return: The ELF image that @vma maps, which is never freed, or NULL.
 */
const void *arch_unwind_user_vdso(const struct vm_area_struct *vma, size_t *size);

#endif /* _LINUX_UNWIND_USER_H */
