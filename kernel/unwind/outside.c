// SPDX-License-Identifier: GPL-2.0
/*
 * Collecting the stacks that tasks owe, without their help.
 *
 * The task is pinned for an instant before the walk and again after it, and is free
 * in between.  If it has the same cookie both times, no user code of its own has run,
 * and the stack is that cookie's.  If not, the task has delivered the stack itself.
 */
#include <linux/export.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/unwind_deferred.h>

#include "internal.h"

/* A cookie outlasts a few small changes, such as the restart of a system call. */
#define MAX_TRIES	4
/* For all the waits of a collection for locks and files. */
#define PATIENCE	(5 * HZ)

/**
 * struct glimpse - a task at one instant
 * @owes: If not, the rest is not set.
 * @debt: What it owes.
 * @mm: Its address space, with no reference; NULL if there is nothing to walk.
 * @regs: Its user registers, if it has @mm.
 */
struct glimpse {
	bool			owes;
	struct unwind_debt	debt;
	struct mm_struct	*mm;
	struct pt_regs		regs;
};

/**
 * struct collection - one call of unwind_deferred_collect()
 * @collector: Its argument.
 * @buffer: The stack in hand.  NULL until a task is found that owes one.
 * @before: The task before the walk.
 * @unchanged: It was still so afterwards.
 * @degraded: The walk has given up on a wait, and the task's own may get further.
 * @put_off: Some task was left owing for that reason.
 * @patience: What is left of %PATIENCE.
 */
struct collection {
	struct unwind_collector	*collector;
	struct unwind_buffer	*buffer;
	struct glimpse		before;
	bool			unchanged;
	bool			degraded;
	bool			put_off;
	unsigned int		patience;
};

/* A task that owes a stack has not finished exiting, and so has its kernel stack. */
static void glimpse_task(struct unwind_tracer *tracer, struct task_struct *task,
			 struct glimpse *glimpse)
{
	const struct pt_regs *regs = READ_ONCE(task->unwind.regs);

	glimpse->owes = unwind_get_debt(tracer, task, &glimpse->debt);
	glimpse->mm = glimpse->owes && !glimpse->debt.final && !IS_ERR(regs) ? task->mm : NULL;
	if (glimpse->mm)
		glimpse->regs = regs ? *regs : *task_pt_regs(task);
}

static void look_before(struct task_struct *task, void *data)
{
	struct collection *collection = data;
	struct glimpse *before = &collection->before;

	glimpse_task(collection->collector->tracer, task, before);
	if (before->mm)
		mmget(before->mm);
	unwind_buffer_copy(collection->buffer,
			   before->owes && before->debt.final ? task->unwind.buffer : NULL);
}

static void look_after(struct task_struct *task, void *data)
{
	struct collection *collection = data;
	struct glimpse after, *before = &collection->before;

	glimpse_task(collection->collector->tracer, task, &after);
	collection->unchanged = after.owes && after.debt.cookie == before->debt.cookie &&
				after.mm == before->mm;
	if (after.mm && collection->unchanged)
		collection->unchanged =
			instruction_pointer(&after.regs) == instruction_pointer(&before->regs) &&
			user_stack_pointer(&after.regs) == user_stack_pointer(&before->regs);
}

static void settle(struct task_struct *task, void *data)
{
	struct collection *collection = data;
	struct unwind_collector *collector = collection->collector;
	struct unwind_debt debt;

	if (!unwind_get_debt(collector->tracer, task, &debt) ||
	    debt.cookie != collection->before.debt.cookie)
		return;
	if (collector->settle)
		collector->settle(collector, task);
	else
		unwind_cancel_debt(collector->tracer, task);
}

/* Returns -EAGAIN if the task has moved on. */
static int walk_and_deliver(struct collection *collection, struct task_struct *task)
{
	struct unwind_collector *collector = collection->collector;
	unsigned int depth = unwind_tracer_depth(collector->tracer);
	struct glimpse *before = &collection->before;
	struct unwind_reader reader;
	struct unwind_stack stack = {
		.task = task,
		.mm = before->mm,
		.regs = before->mm ? &before->regs : NULL,
		.cookie = before->debt.cookie,
		.cpu = before->debt.cpu,
	};

	unwind_reader_init_outside(&reader, task, stack.mm, collection->patience);
	if (!before->debt.final) {
		unwind_buffer_fill(&collection->buffer, stack.cookie, depth, &reader, stack.regs);
		collection->patience = reader.patience;

		unwind_call_pinned(task, look_after, collection);
		if (!collection->unchanged)
			return -EAGAIN;
	}

	unwind_buffer_view(collection->buffer, depth, &stack);
	collection->degraded = reader.gave_up &&
			       unwind_stack_status(&stack, stack.nr) != UNWIND_USER_END_OUTERMOST;
	if (collection->degraded && collector->nowait) {
		collection->put_off = true;
		return -ENOENT;
	}
	return collector->deliver(collector, &stack);
}

static bool is_wanted(struct unwind_collector *collector, struct task_struct *task)
{
	struct unwind_debt debt;

	return unwind_get_debt(collector->tracer, task, &debt) &&
	       (!collector->wants || collector->wants(collector, task, debt.cookie));
}

static int collect_task(struct collection *collection, struct task_struct *task)
{
	struct glimpse *before = &collection->before;
	int tries, err = -EAGAIN;
	u64 cookie = 0;

	if (!collection->buffer)
		collection->buffer = unwind_buffer_alloc();
	if (!collection->buffer)
		return -ENOMEM;

	for (tries = 0; tries < MAX_TRIES && err == -EAGAIN; tries++) {
		unwind_call_pinned(task, look_before, collection);
		if (!before->owes)
			return 0;

		/* A later cookie was asked for after the collection began. */
		cookie = cookie ?: before->debt.cookie;
		err = cookie == before->debt.cookie ? walk_and_deliver(collection, task) : -ENOENT;
		/* If the task has exited, tearing its memory down is not the tracer's job. */
		if (before->mm)
			mmput_async(before->mm);
	}

	if (!err)
		unwind_count(UNWIND_STAT_COLLECTED);
	if (!err && !collection->degraded)
		unwind_call_pinned(task, settle, collection);
	return err == -ENOENT || err == -EAGAIN ? 0 : err;
}

static int collect_all(struct collection *collection)
{
	struct task_struct *task;
	struct pid *pid;
	int nr, err = 0;

	for (nr = 1; !err; nr++) {
		scoped_guard(rcu) {
			pid = find_ge_pid(nr, &init_pid_ns);
			if (!pid)
				return 0;
			nr = pid_nr(pid);
			task = pid_task(pid, PIDTYPE_PID);
			task = task && is_wanted(collection->collector, task) ?
			       get_task_struct(task) : NULL;
		}
		if (task) {
			err = collect_task(collection, task);
			put_task_struct(task);
		}
		if (fatal_signal_pending(current))
			err = -EINTR;
		cond_resched();
	}
	return err;
}

/**
 * unwind_deferred_collect - get the stacks that a tracer is waiting for, now
 * @collector: Says whose requests, and takes the stacks.
 * @task: The one task to look at, to which the caller holds a reference, or NULL for all.
 *
 * Each request that was made before the call is answered, here or by the task itself and
 * perhaps by both, unless the collector declines the stack or the task's registers keep
 * changing under one cookie.  No task is woken, stopped or signalled.
 *
 * The walks hold mmap_lock only to copy a word or to fetch a page from swap.  They wait
 * for side tables only from suppliers of the caller's own user.  For locks and files they
 * wait five seconds in all, and no more after one wait of a second.  A stack that is cut
 * short by this is delivered, and stays owed.
 *
 * Context: May sleep.  Without mmap_lock or any lock that a read from a file takes.
 * Return: 0, -ENOMEM, -EINTR if the caller was killed, the error of the collector, or
 * -EAGAIN if &unwind_collector.nowait has left some task owing.
 */
int unwind_deferred_collect(struct unwind_collector *collector, struct task_struct *task)
{
	struct collection collection = {
		.collector = collector,
		.patience = collector->nowait ? 0 : PATIENCE,
	};
	int err = 0;

	might_sleep();
	if (!task)
		err = collect_all(&collection);
	else if (is_wanted(collector, task))
		err = collect_task(&collection, task);

	unwind_buffer_free(collection.buffer);
	return err ?: collection.put_off ? -EAGAIN : 0;
}
EXPORT_SYMBOL_GPL(unwind_deferred_collect);
