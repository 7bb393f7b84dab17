/* SPDX-License-Identifier: GPL-2.0 */
/*
 * User stacks for tracers: ask from any context, and get the stack before the
 * task returns to user space.  See Documentation/core-api/unwind-user.rst.
 */
#ifndef _LINUX_UNWIND_DEFERRED_H
#define _LINUX_UNWIND_DEFERRED_H

#include <linux/atomic.h>
#include <linux/err.h>
#include <linux/sched.h>
#include <linux/unwind_user.h>

struct pid_namespace;
struct seq_file;

/* What fits in a perf record: 64 KiB less header, status and sample_id. */
#define UNWIND_MAX_DEPTH	8181
#define UNWIND_DEFAULT_DEPTH	1024

/**
 * struct unwind_stack - a user stack, as one tracer gets it
 * @task: Whose stack it is.  Do not assume that this is current.
 * @mm: The address space that was walked, or NULL if that is gone.
 * @regs: The user registers from which, or NULL if there is no @mm.
 * @cookie: What unwind_deferred_request() gave the tracer.
 * @ips: The pc, then return addresses, innermost first.
 * @nr: How many, up to the tracer's depth.  0 if the walk could not start.
 * @nr_sure: How many come before the first frame-pointer guess.  May exceed @nr.
 * @end: Why there are no more.
 * @cpu: Where the tracer made the first request that this answers.
 *
 * Valid only during the callback.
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
 * @begin: Optional.  Called from within the tracer's first request for a cookie,
 *	so in any context.  Another request can interrupt it; a delivery cannot.
 * @wants_exit: Optional.  While the tracer watches exits, whether it is likely to ask
 *	for the stack of current, which is exiting.  Runs under rcu_read_lock().
 * @max_depth: The most frames wanted.  May be changed with WRITE_ONCE().
 * @repeat: If the tracer asks again after it has had the stack for a cookie,
 *	deliver it again, a few times at most.  For readers that only look ahead.
 * @brief: Rather a stack that is cut short than a wait that the task could notice, unless
 *	a supplier has the task wait long.  May be changed with WRITE_ONCE().
 */
struct unwind_tracer {
	void		(*deliver)(struct unwind_tracer *tracer,
				   const struct unwind_stack *stack);
	void		(*begin)(struct unwind_tracer *tracer);
	bool		(*wants_exit)(struct unwind_tracer *tracer);
	unsigned int	max_depth;
	bool		repeat;
	bool		brief;
	/* private: the id is never reused, so a task's stale request matches nobody */
	bool		watches_exits;
	unsigned long	id;
	struct hlist_node node;
	struct hlist_node watcher;
};

/**
 * struct unwind_collector - takes stacks that tasks in the kernel still owe a tracer
 * @tracer: Registered.
 * @nowait: Leave a task owing, rather than wait for its tables or its locks.
 * @wants: Optional.  Whether to read the stack of a task that owes one for a cookie.
 * @deliver: Takes it.  Runs in the collecting task, and may sleep.  Returns 0,
 *	-ENOENT to leave this task owing, or another error to stop collecting.
 * @settle: Optional.  Called after a delivery if the task still has that cookie,
 *	as for unwind_call_pinned().  Without it the tracer's request is dropped,
 *	so that the task neither walks nor delivers unless it is asked again.
 */
struct unwind_collector {
	struct unwind_tracer	*tracer;
	bool			nowait;
	bool	(*wants)(struct unwind_collector *collector, struct task_struct *task, u64 cookie);
	int	(*deliver)(struct unwind_collector *collector, const struct unwind_stack *stack);
	void	(*settle)(struct unwind_collector *collector, struct task_struct *task);
};

#ifdef CONFIG_UNWIND_USER

int unwind_deferred_register(struct unwind_tracer *tracer);
void unwind_deferred_unregister(struct unwind_tracer *tracer);
int unwind_deferred_request(struct unwind_tracer *tracer, u64 *cookie);
void unwind_deferred_redeliver(struct unwind_tracer *tracer);
u64 unwind_deferred_pending(struct unwind_tracer *tracer, struct task_struct *task);
unsigned int unwind_deferred_max_depth(void);
void unwind_deferred_watch_exits(struct unwind_tracer *tracer, bool on);
int unwind_deferred_collect(struct unwind_collector *collector, struct task_struct *task);
void unwind_deferred_time_walk(bool from_now);
u64 unwind_deferred_walk_time(void);
void unwind_call_pinned(struct task_struct *task,
			void (*func)(struct task_struct *task, void *data), void *data);

/* The rest is for the core kernel. */

/* In unwind_task::state: some tracer holds the present cookie. */
#define UNWIND_STATE_ACTIVE	0x1

void unwind_deferred_fork(struct task_struct *child);
void unwind_deferred_new_stack(struct task_struct *child);
void unwind_deferred_exit(void);
void unwind_deferred_exit_done(void);
void __unwind_deferred_serve(void);
void __unwind_deferred_flush_if_changed(const struct pt_regs *old);
void __unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep);
void __unwind_deferred_exit_to_user(void);
int proc_pid_callchain(struct seq_file *m, struct pid_namespace *ns, struct pid *pid,
		       struct task_struct *task);

static __always_inline bool unwind_deferred_active(void)
{
	return unlikely(raw_atomic_long_read(&current->unwind.state) & UNWIND_STATE_ACTIVE);
}

#else /* !CONFIG_UNWIND_USER */

static inline void unwind_deferred_fork(struct task_struct *child) { }
static inline void unwind_deferred_new_stack(struct task_struct *child) { }
static inline void unwind_deferred_exit(void) { }
static inline void unwind_deferred_exit_done(void) { }
static inline void __unwind_deferred_serve(void) { }
static inline void __unwind_deferred_flush_if_changed(const struct pt_regs *old) { }
static inline void __unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep) { }
static __always_inline void __unwind_deferred_exit_to_user(void) { }
static __always_inline bool unwind_deferred_active(void) { return false; }

#endif /* CONFIG_UNWIND_USER */

/**
 * unwind_deferred_serve - serve current's pending requests now
 *
 * For the last point in exec or exit at which a task may wait for pages.  It does
 * not wait for side tables.  The cookie goes on.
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
 * @may_sleep: Whether the walk may wait for pages and side tables.
 *
 * Serves the pending requests first.
 *
 * Context: Task context, without mmap_lock or any lock that a fault takes.
 */
static inline void unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep)
{
	if (unwind_deferred_active())
		__unwind_deferred_flush(regs, may_sleep);
}

/**
 * unwind_deferred_exec_begin - end the cookie, because the address space is going
 * @regs: The user registers of current.
 *
 * From here on they are the old program's and the memory is the new one's, so
 * requests get an empty stack.  If the exec fails, that lasts until the task dies.
 *
 * Context: Task context.  Does not sleep: a thread that is dead by now may have been
 * serving the page faults.
 */
static inline void unwind_deferred_exec_begin(const struct pt_regs *regs)
{
	unwind_deferred_flush(regs, false);
#ifdef CONFIG_UNWIND_USER
	WRITE_ONCE(current->unwind.regs, ERR_PTR(-ENOEXEC));
#endif
}

/**
 * unwind_deferred_exec_done - end the cookie under which a program was loaded
 *
 * Context: Task context, after start_thread().  Does not sleep.
 */
static inline void unwind_deferred_exec_done(void)
{
	unwind_deferred_flush(NULL, false);
#ifdef CONFIG_UNWIND_USER
	current->unwind.start_sp = 0;
	WRITE_ONCE(current->unwind.regs, NULL);
#endif
}

/**
 * unwind_deferred_flush_if_changed - end the cookie if the registers changed
 * @old: A copy of the user registers of current from before they could.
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
 * @copy: Of those of current.  Must live until unwind_deferred_reclaim_regs().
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
 * unwind_deferred_reclaim_regs - end the cookie if the ptracer has changed them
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
