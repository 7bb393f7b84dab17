/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk of a user stack, from a set of registers to a list of return addresses.
 * A tracer does not call the walk directly: see <linux/unwind_deferred.h>.
 */
#ifndef _LINUX_UNWIND_WALK_H
#define _LINUX_UNWIND_WALK_H

#include <linux/types.h>
#include <uapi/linux/unwind_user.h>

struct mm_struct;
struct pt_regs;
struct task_struct;
struct unwind_reader_ops;

/**
 * enum unwind_mode - the context of a walk, and so what the walk may wait for
 * @UNWIND_MODE_ATOMIC: Any context, NMIs included.  Uses only resident pages.
 * @UNWIND_MODE_NOWAIT: Task context.  Uses only resident pages.
 * @UNWIND_MODE_PREFETCH: Never waits, but starts the reads that the next walk will need.
 * @UNWIND_MODE_WAIT_PAGES: Waits for pages of the stack and of tables.  Any other wait is brief.
 * @UNWIND_MODE_WAIT_TABLES: Also waits for a table that a tracer has yet to supply.
 * @UNWIND_MODE_SYSCALL: The task has asked for the read, so only SIGKILL ends a wait.
 * @UNWIND_MODE_REMOTE: A tracer walks another task's stack, and does the waiting.
 *
 * The modes from %UNWIND_MODE_WAIT_PAGES on may sleep.
 */
enum unwind_mode {
	UNWIND_MODE_ATOMIC,
	UNWIND_MODE_NOWAIT,
	UNWIND_MODE_PREFETCH,
	UNWIND_MODE_WAIT_PAGES,
	UNWIND_MODE_WAIT_TABLES,
	UNWIND_MODE_SYSCALL,
	UNWIND_MODE_REMOTE,
};

/**
 * struct unwind_reader - one walk's access to a task's memory and files
 * @ops: How to get at memory, VMAs and the page cache in @mode.
 * @task: Whose stack is walked.  The caller keeps @task and @mm alive.
 * @mm: The task's address space.
 * @mode: What the walk may wait for.
 * @waits_left: How many more times the walk may wait.
 * @work_left: How many more bytes of tables the walk may read.
 * @wait_limit_ns: How long the walk may wait for locks and files.  With U64_MAX it
 *	waits as long as the task's own page faults would.
 * @table_deadline: When the walk stops waiting briefly for side tables, by ktime_get_ns().
 *	0 until its first brief wait of any kind.
 * @gave_up: Set if the walk had to go without a page, a lock or a table that it might have got
 *	by waiting longer.
 *
 * A reader is good for one walk, and holds nothing that needs to be released.
 */
struct unwind_reader {
	const struct unwind_reader_ops *ops;
	struct task_struct	*task;
	struct mm_struct	*mm;
	enum unwind_mode	mode;
	unsigned int		waits_left;
	size_t			work_left;
	u64			wait_limit_ns;
	u64			table_deadline;
	bool			gave_up;
};

void unwind_reader_init(struct unwind_reader *reader, enum unwind_mode mode);

static inline bool unwind_may_sleep(const struct unwind_reader *reader)
{
	return reader->mode >= UNWIND_MODE_WAIT_PAGES;
}

/**
 * struct unwind_trace - where a walk puts its frames
 * @ips: Takes the pc of the first frame, then each return address.
 * @sps: Optional, with CONFIG_UNWIND_USER_INTERP.  Takes the stack pointer of each frame.
 * @names: Optional, with CONFIG_UNWIND_USER_GENERATED.  Takes the names of generated code.
 * @room: How many entries @ips has.
 * @make_room: Called when @ips is full and there is another frame.  Either replaces @ips and
 *	raises @room, or returns the &enum unwind_user_end with which to stop.  It must
 *	eventually stop the walk, since signal frames can form a cycle.  If it is NULL, the walk
 *	stops with %UNWIND_USER_END_DEPTH.
 * @trust_fp: Follow a frame pointer even to another stack, to an address that follows no
 *	call, or in place of a table that cannot be used, as perf's own walker does.
 * @back_chain: If the architecture cannot guess a frame's rule, follow the ABI's optional chain
 *	of pointers from each frame to its caller's.
 * @nr: Set by the walk: how many frames it has found.
 * @nr_sure: Set by the walk: how many frames come before the first that is not proven.
 */
struct unwind_trace {
	unsigned long	*ips;
	unsigned long	*sps;
	struct unwind_names *names;
	unsigned int	room;
	int		(*make_room)(struct unwind_trace *trace);
	bool		trust_fp;
	bool		back_chain;
	unsigned int	nr;
	unsigned int	nr_sure;
};

enum unwind_user_end unwind_user_walk(struct unwind_reader *reader, const struct pt_regs *regs,
				      struct unwind_trace *trace);
bool unwind_user_walk_cached(const struct pt_regs *regs, struct unwind_trace *trace);
const char *unwind_user_end_name(enum unwind_user_end end);

#ifdef CONFIG_UNWIND_USER
void unwind_walk_fork(struct task_struct *child, bool new_stack);
void unwind_walk_exec(void);
#else
static inline void unwind_walk_fork(struct task_struct *child, bool new_stack) { }
static inline void unwind_walk_exec(void) { }
#endif

#endif /* _LINUX_UNWIND_WALK_H */
