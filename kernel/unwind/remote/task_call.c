// SPDX-License-Identifier: GPL-2.0
/* Running a function on the state of another task, as if in an interrupt of that task. */
#include <linux/export.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/unwind_remote.h>
#include <linux/wait.h>

struct call {
	struct task_struct	*task;
	void			(*func)(struct task_struct *task, void *data);
	void			*data;
	bool			done;
};

static int call_if_off_cpu(struct task_struct *task, void *arg)
{
	struct call *call = arg;

	if (!task_curr(task)) {
		call->func(task, call->data);
		call->done = true;
	}
	return task_cpu(task);
}

static void call_if_current(void *arg)
{
	struct call *call = arg;

	if (call->task == current) {
		call->func(current, call->data);
		call->done = true;
	}
}

/**
 * unwind_call_on_task - call a function while a task cannot execute its own code
 * @task: Any task, to which the caller holds a reference.
 * @func: Runs with interrupts off, either in an interrupt of @task or under the
 *	scheduler's locks for @task.  It must be brief, and wake nobody.
 * @data: For @func.
 *
 * The task is not woken, and if it is running it sees only an interrupt.
 *
 * Context: Task context, with interrupts on.
 */
void unwind_call_on_task(struct task_struct *task,
			 void (*func)(struct task_struct *task, void *data), void *data)
{
	struct call call = { .task = task, .func = func, .data = data };

	while (!call.done) {
		int cpu = task_call_func(task, call_if_off_cpu, &call);

		if (!call.done)
			smp_call_function_single(cpu, call_if_current, &call, 1);
	}
}
EXPORT_SYMBOL_GPL(unwind_call_on_task);
