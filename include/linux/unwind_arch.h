/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an architecture provides for the walk of a user stack: the functions below, and
 * these constants in <asm/unwind_walk.h>.
 *
 * UNWIND_USER_SFRAME_ABI	An initializer for struct sframe_abi.
 * UNWIND_USER_HAS_LINK		1 if a call leaves the return address in a register.
 * UNWIND_USER_HAS_RECORD	1 if code commonly keeps a chain of frame records.
 * UNWIND_USER_RECORD_BELOW_SP	How many bytes below the stack pointer a frame record can be.
 * UNWIND_USER_START_STACK	The most stack that entry code uses before its first call.
 * UNWIND_USER_SCRATCH_REGS	A mask of the registers that a callee need not preserve.
 */
#ifndef _LINUX_UNWIND_ARCH_H
#define _LINUX_UNWIND_ARCH_H

#include <linux/unwind_rule.h>
#include <linux/unwind_walk.h>

struct vm_area_struct;

/**
 * struct unwind_frame - what a walk knows of one frame
 * @regs: The frame's registers, by DWARF number.
 * @known: A bit for each of @regs that has a value.  If the stack pointer's bit is
 *	clear, its entry is still a lower bound for the real stack pointer.
 * @pc: Where the frame's function is executing.
 * @word_size: The size of a saved register or return address, in bytes.
 * @exact: @pc is the next instruction to run, as in the innermost frame or in one that
 *	a signal has interrupted.  Otherwise @pc is a return address.
 */
struct unwind_frame {
	unsigned long	regs[UNWIND_NR_REGS];
	unsigned long	known;
	unsigned long	pc;
	unsigned int	word_size;
	bool		exact;
};

#define UNWIND_CODE_REACH	12

/**
 * struct unwind_code - the instructions around a frame's pc
 * @bytes_around: %UNWIND_CODE_REACH bytes before the pc, and as many from the pc on.
 *	A byte that is outside the mapping is 0.
 */
struct unwind_code {
	u8	bytes_around[2 * UNWIND_CODE_REACH];
};

/* The bytes from @offset on, which counts from the pc and may be negative */
static inline const u8 *unwind_code_at(const struct unwind_code *code, int offset)
{
	return code->bytes_around + UNWIND_CODE_REACH + offset;
}

/**
 * struct unwind_uretprobe - how far a task has come in the uretprobe trampoline
 * @popped: The bytes that the probed function's return took off the stack.
 * @pushed: The bytes that the trampoline has on the stack.
 * @pending: The kernel may still have the real return address in utask->return_instances.
 * @on_stack: If that list lacks the return address, the address is the first word that the
 *	trampoline pushed.
 */
struct unwind_uretprobe {
	u8	popped;
	u8	pushed;
	bool	pending;
	bool	on_stack;
};

int unwind_read_stack(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len);

/**
 * arch_unwind_user_start - describe the innermost user frame
 * @frame: Filled in, except for the values of registers that are not known.
 * @reader: Identifies the task.  A task other than current may be running in the kernel.
 * @regs: The task's user registers.
 *
 * Context: Any.
 */
void arch_unwind_user_start(struct unwind_frame *frame, const struct unwind_reader *reader,
			    const struct pt_regs *regs);

/**
 * arch_unwind_user_guess - make the frame-pointer rule for a frame that no table covers
 * @frame: The frame.
 * @code: The instructions around its pc.
 * @rule: Set on success.  The rule must be the same for every frame at this pc.
 *
 * Context: Any.
 * Return: False if there is no chain of frame pointers to follow.
 */
bool arch_unwind_user_guess(const struct unwind_frame *frame, const struct unwind_code *code,
			    struct unwind_rule *rule);

/**
 * arch_unwind_user_back_chain - make the rule that follows the ABI's optional back chain
 * @rule: Set on success.  The back chain is a pointer to the caller's frame that a function may
 *	store in its own.  The rule is wrong for a function that has not stored one.
 *
 * Context: Any.  This function is optional.
 * Return: False if the ABI has no back chain.
 */
bool arch_unwind_user_back_chain(struct unwind_rule *rule);

/**
 * arch_unwind_user_follows_call - tell whether an address can be a return address
 * @code: The instructions around the address.
 *
 * Context: Any.
 * Return: False only if the instruction before the address is not a call.
 */
bool arch_unwind_user_follows_call(const struct unwind_code *code);

/**
 * arch_unwind_user_fix_plt_rule - correct a row that linkers are known to get wrong
 * @code: The instructions around an exact pc.
 * @rule: What the file's own table says there.  Changed only if @code proves it wrong.
 *
 * Context: Any.  This function is optional.
 */
void arch_unwind_user_fix_plt_rule(const struct unwind_code *code, struct unwind_rule *rule);

/**
 * arch_unwind_user_is_sigreturn - recognize the code to which a signal handler returns
 * @frame: The frame.  A register that is not known must not make the answer false,
 *	unless the signal's context cannot be found without that register.
 * @code: The instructions around its pc.
 *
 * Context: Any.
 * Return: Whether the stack of @frame holds a context that the kernel has saved.
 */
bool arch_unwind_user_is_sigreturn(const struct unwind_frame *frame,
				   const struct unwind_code *code);

/**
 * arch_unwind_user_sigreturn - go on to the frame that a signal interrupted
 * @reader: For unwind_read_stack().
 * @frame: Accepted by arch_unwind_user_is_sigreturn().  Replaced on success.
 * @code: The instructions around its pc.
 *
 * Context: That of @reader.
 * Return: 0, the error of the read, or -ENOENT if the saved context cannot be found.
 */
int arch_unwind_user_sigreturn(struct unwind_reader *reader, struct unwind_frame *frame,
			       const struct unwind_code *code);

/**
 * arch_unwind_user_uretprobe - describe an instruction of the uretprobe trampoline
 * @frame: The frame.
 * @offset: The frame's pc, less the trampoline's address.
 * @state: Set on success.
 *
 * Context: Any.
 * Return: Whether @offset is within the trampoline.
 */
bool arch_unwind_user_uretprobe(const struct unwind_frame *frame, unsigned long offset,
				struct unwind_uretprobe *state);

/**
 * arch_unwind_user_vdso - find the kernel's copy of a vDSO
 * @vma: A mapping that has no file.  It is locked for reading.
 * @size: Set on success to the size of the image.
 *
 * Context: Any.  This function is optional.
 * Return: The ELF image that @vma maps, which is never freed, or NULL.
 */
const void *arch_unwind_user_vdso(const struct vm_area_struct *vma, size_t *size);

#endif /* _LINUX_UNWIND_ARCH_H */
