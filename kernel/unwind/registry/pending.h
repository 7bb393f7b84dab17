/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requests of another task, for remote walks.  A function that unwind_call_on_task()
 * runs counts as an interrupt of that task, and so may change the task's requests.
 */
#ifndef _KERNEL_UNWIND_PENDING_H
#define _KERNEL_UNWIND_PENDING_H

#include <linux/unwind_deferred.h>

/**
 * struct unwind_pending - a request that a task has not answered yet
 * @cookie: The cookie that the tracer was given.
 * @cpu: Where the tracer asked.
 * @final: The task is exiting, and has its last stack in its buffer.
 */
struct unwind_pending {
	u64		cookie;
	unsigned int	cpu;
	bool		final;
};

int unwind_request_remote(struct unwind_tracer *tracer, struct task_struct *task, u64 *cookie);
bool unwind_get_pending(struct unwind_tracer *tracer, struct task_struct *task,
			struct unwind_pending *pending);
void unwind_cancel_pending(struct unwind_tracer *tracer, struct task_struct *task);

#endif /* _KERNEL_UNWIND_PENDING_H */
