/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remote walks: a tracer reads the user stack of another task, which is still in the
 * kernel and so has not answered the tracer's request.
 */
#ifndef _LINUX_UNWIND_REMOTE_H
#define _LINUX_UNWIND_REMOTE_H

#include <linux/errno.h>
#include <linux/unwind_deferred.h>

struct pid;
struct pid_namespace;
struct seq_file;

/**
 * struct unwind_collector - takes the stacks for a tracer's pending requests
 * @tracer: The tracer that made the requests.  It must be registered.
 * @nowait: Leave a request pending, rather than wait for the task's tables or locks.
 * @wants: Optional.  Tells whether to walk @task, which has a pending request for @cookie.
 * @deliver: Takes a stack.  Runs in the collecting task, and may sleep.  Returns 0,
 *	-ENOENT to leave this request pending, or another error to stop collecting.
 * @delivered: Optional.  Called after @deliver, through unwind_call_on_task(), if the task
 *	still has the same cookie.  If this is NULL the request is cancelled instead, so that
 *	the task does not walk and deliver the same stack again.
 */
struct unwind_collector {
	struct unwind_tracer	*tracer;
	bool			nowait;
	bool	(*wants)(struct unwind_collector *collector, struct task_struct *task, u64 cookie);
	int	(*deliver)(struct unwind_collector *collector, const struct unwind_stack *stack);
	void	(*delivered)(struct unwind_collector *collector, struct task_struct *task);
};

#ifdef CONFIG_UNWIND_USER_REMOTE

int unwind_deferred_collect(struct unwind_collector *collector, struct task_struct *task);
void unwind_call_on_task(struct task_struct *task,
			 void (*func)(struct task_struct *task, void *data), void *data);
int proc_pid_callchain(struct seq_file *m, struct pid_namespace *ns, struct pid *pid,
		       struct task_struct *task);

#else /* !CONFIG_UNWIND_USER_REMOTE */

static inline int unwind_deferred_collect(struct unwind_collector *collector,
					  struct task_struct *task)
{
	return -EOPNOTSUPP;
}

#endif /* CONFIG_UNWIND_USER_REMOTE */

#endif /* _LINUX_UNWIND_REMOTE_H */
