/* SPDX-License-Identifier: GPL-2.0 */
/*
 * User stacks for tracers: ask from any context, and get the stack before the
 * task returns to user space.  See Documentation/core-api/unwind/.
 */
#ifndef _LINUX_UNWIND_DEFERRED_H
#define _LINUX_UNWIND_DEFERRED_H

#include <linux/atomic.h>
#include <linux/err.h>
#include <linux/sched.h>
#include <linux/unwind_walk.h>

/* The most frames that fit in a perf record: 64 KiB minus header, status and sample_id */
#define UNWIND_MAX_DEPTH	8181
#define UNWIND_DEFAULT_DEPTH	1024

/**
 * struct unwind_stack - a user stack, as one tracer gets it
 * @task: Whose stack it is.  Do not assume that this is current.
 * @mm: The address space that was walked, or NULL if that is gone.
 * @regs: The task's user registers, or NULL if there is no @mm.
 * @cookie: What unwind_deferred_request() gave the tracer.
 * @ips: The pc, then return addresses, innermost first.
 * @nr: How many frames there are, up to the tracer's depth.  0 if the walk could not start.
 * @nr_sure: How many frames come before the first that is not proven.  May exceed @nr.
 * @end: Why there are no more frames.
 * @cpu: Where the tracer made the first request that this answers.
 * @interp: For unwind_interp_frames().
 *
 * The structure and its frames are valid only during the callback.
 */
struct unwind_stack {
	struct task_struct	*task;
	struct mm_struct	*mm;
	struct pt_regs		*regs;
	u64			cookie;
	const unsigned long	*ips;
	unsigned int		nr;
	unsigned int		nr_sure;
	enum unwind_user_end	end;
	unsigned int		cpu;
	const struct unwind_interp_thread *interp;
};

/**
 * unwind_stack_status - the status word for the innermost frames of a stack
 * @stack: The stack.
 * @nr: How many of its frames the tracer keeps.
 *
 * Context: Any.
 * Return: UNWIND_USER_STATUS_*, as if the walk had been limited to @nr frames.
 */
static inline unsigned int unwind_stack_status(const struct unwind_stack *stack, unsigned int nr)
{
	return (nr < stack->nr ? UNWIND_USER_END_DEPTH : stack->end) |
	       (nr > stack->nr_sure ? UNWIND_USER_STATUS_GUESSED : 0);
}

/**
 * struct unwind_tracer - a client of the deferred unwinder
 * @deliver: Takes a stack that the tracer asked for.  Runs in task context with
 *	interrupts on and under rcu_read_lock(), so it must not sleep.
 * @begin: Optional.  Called from within the tracer's first request for a cookie, and so
 *	in any context.  Another request can interrupt this callback, but a delivery cannot.
 * @wants_exit: Optional, for a tracer that watches exits.  Tells whether the tracer is
 *	likely to ask for the stack of current, which is exiting.  Runs under RCU.
 * @max_depth: The most frames that the tracer wants.  May be changed with WRITE_ONCE().
 * @repeat: If the tracer asks again after it has had the stack for a cookie, deliver the
 *	stack again, up to 3 times in all.  Some tools join a sample only to a later stack.
 * @brief: Limit the walk to brief waits: the tracer would rather have a truncated stack than
 *	delay the task noticeably.  May be changed with WRITE_ONCE().
 * @trust_fp: Follow frame pointers with fewer checks: see &unwind_trace.trust_fp.  A walk does so
 *	only if all the tracers that share it have set this.  May be changed with WRITE_ONCE().
 * @name_queue: The name queue for which the tracer wants the frames of interpreters, or 0.  See
 *	unwind_interp_frames().  May be changed with WRITE_ONCE().
 */
struct unwind_tracer {
	void		(*deliver)(struct unwind_tracer *tracer,
				   const struct unwind_stack *stack);
	void		(*begin)(struct unwind_tracer *tracer);
	bool		(*wants_exit)(struct unwind_tracer *tracer);
	unsigned int	max_depth;
	bool		repeat;
	bool		brief;
	bool		trust_fp;
	u64		name_queue;
	/* private: an id is never reused, so a request that outlives its tracer matches no other */
	unsigned long	id;
	struct hlist_node node;
	bool		watches_exits;
	struct hlist_node watcher;
};

#ifdef CONFIG_UNWIND_USER

int unwind_deferred_register(struct unwind_tracer *tracer);
void unwind_deferred_unregister(struct unwind_tracer *tracer);
int unwind_deferred_request(struct unwind_tracer *tracer, u64 *cookie);
bool unwind_deferred_can_shortcut(void);
unsigned int unwind_deferred_shortcut(unsigned long *ips, unsigned int room);
void unwind_deferred_redeliver(struct unwind_tracer *tracer);
u64 unwind_deferred_pending(struct unwind_tracer *tracer, struct task_struct *task);
unsigned int unwind_deferred_max_depth(void);
void unwind_deferred_watch_exits(struct unwind_tracer *tracer, bool on);
void unwind_deferred_time_walk(bool from_now);
u64 unwind_deferred_walk_time(void);

/* The rest is for the core kernel, which must report each change of the user registers. */

/* In unwind_task::state: the present user registers have a cookie. */
#define UNWIND_STATE_ACTIVE	0x1

void unwind_deferred_fork(struct task_struct *child);
void unwind_deferred_exit(void);
void unwind_deferred_exit_done(void);
void __unwind_deferred_serve(void);
void __unwind_deferred_flush_if_changed(const struct pt_regs *old);
void __unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep);
void __unwind_deferred_exit_to_user(void);

static __always_inline bool unwind_deferred_active(void)
{
	return unlikely(raw_atomic_long_read(&current->unwind.state) & UNWIND_STATE_ACTIVE);
}

/**
 * unwind_deferred_may_shortcut - tell whether unwind_deferred_shortcut() is worth a try
 *
 * Call this once for each stack, ahead of unwind_deferred_can_shortcut().  It returns false for a
 * while after an attempt has failed, or after a kernel entry that made several requests.  It is
 * inline because, for a task whose stacks are never whole, it returns false nearly every time.
 *
 * Context: Any.  A race with an NMI can change how many attempts are skipped, which is harmless.
 * Return: Whether to try the shortcut.
 */
static inline bool unwind_deferred_may_shortcut(void)
{
	u8 skips = READ_ONCE(current->unwind.shortcut_skips);

	if (skips && !unwind_deferred_active())
		WRITE_ONCE(current->unwind.shortcut_skips, skips - 1);
	return !skips;
}

#else /* !CONFIG_UNWIND_USER */

static inline void unwind_deferred_fork(struct task_struct *child) { }
static inline void unwind_deferred_exit(void) { }
static inline void unwind_deferred_exit_done(void) { }
static inline void __unwind_deferred_serve(void) { }
static inline void __unwind_deferred_flush_if_changed(const struct pt_regs *old) { }
static inline void __unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep) { }
static __always_inline void __unwind_deferred_exit_to_user(void) { }
static __always_inline bool unwind_deferred_active(void) { return false; }

#endif /* CONFIG_UNWIND_USER */

/**
 * unwind_deferred_serve - answer the pending requests of current now
 *
 * Call this at the last point in exec or exit at which a task may still wait for pages.
 * The walk is in %UNWIND_MODE_WAIT_PAGES, and the cookie does not end.
 *
 * Context: As for unwind_deferred_flush().
 */
static inline void unwind_deferred_serve(void)
{
	if (unwind_deferred_active())
		__unwind_deferred_serve();
}

/**
 * unwind_deferred_flush - end the cookie, because the user registers change
 * @regs: The user registers of current before the change.
 * @may_sleep: Whether the walk may wait.
 *
 * The pending requests are answered first, with a walk from @regs.
 *
 * Context: Task context, without mmap_lock or any lock that a fault takes.
 */
static inline void unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep)
{
	if (unwind_deferred_active())
		__unwind_deferred_flush(regs, may_sleep);
}

/**
 * unwind_deferred_exec_begin - end the cookie, because exec is replacing the mm
 * @regs: The user registers of current.
 *
 * From here on the registers are the old program's and the memory is the new one's, so
 * requests get an empty stack.  If the exec fails, that lasts until the task dies.
 *
 * Context: Task context.  Does not sleep, since one of the threads that exec has killed
 * may have been serving this process's page faults.
 */
static inline void unwind_deferred_exec_begin(const struct pt_regs *regs)
{
	unwind_deferred_flush(regs, false);
#ifdef CONFIG_UNWIND_USER
	WRITE_ONCE(current->unwind.regs, ERR_PTR(-ENOEXEC));
#endif
}

/**
 * unwind_deferred_exec_done - end the cookie that was in use while exec loaded the program
 *
 * Context: Task context, after start_thread().  Does not sleep.
 */
static inline void unwind_deferred_exec_done(void)
{
	unwind_deferred_flush(NULL, false);
#ifdef CONFIG_UNWIND_USER
	WRITE_ONCE(current->unwind.regs, NULL);
#endif
}

/**
 * unwind_deferred_flush_if_changed - end the cookie if the registers changed
 * @old: A copy of the user registers of current, from before the possible change.
 *
 * Context: As for unwind_deferred_flush().
 */
static inline void unwind_deferred_flush_if_changed(const struct pt_regs *old)
{
	if (unwind_deferred_active())
		__unwind_deferred_flush_if_changed(old);
}

/**
 * unwind_deferred_lend_regs - note that a ptracer may change the user registers
 * @copy: A copy of the user registers of current, from which pending requests are answered
 *	meanwhile.  It must live until unwind_deferred_reclaim_regs().
 *
 * Context: Any.
 */
static inline void unwind_deferred_lend_regs(const struct pt_regs *copy)
{
#ifdef CONFIG_UNWIND_USER
	if (!current->unwind.regs)
		WRITE_ONCE(current->unwind.regs, copy);
#endif
}

/**
 * unwind_deferred_reclaim_regs - end the cookie if the ptracer has changed the registers
 * @copy: As passed to unwind_deferred_lend_regs().
 *
 * Context: As for unwind_deferred_flush().
 */
static inline void unwind_deferred_reclaim_regs(const struct pt_regs *copy)
{
	unwind_deferred_flush_if_changed(copy);
#ifdef CONFIG_UNWIND_USER
	if (current->unwind.regs == copy)
		WRITE_ONCE(current->unwind.regs, NULL);
#endif
}

/**
 * unwind_deferred_exit_to_user - end the cookie, because user code will run
 *
 * Context: Interrupts off, RCU watching, and after the last tracepoint on the
 * way to user space.
 */
static __always_inline void unwind_deferred_exit_to_user(void)
{
	if (unwind_deferred_active())
		__unwind_deferred_exit_to_user();
}

#endif /* _LINUX_UNWIND_DEFERRED_H */
