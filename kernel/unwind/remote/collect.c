// SPDX-License-Identifier: GPL-2.0
/*
 * Collecting the stacks for pending requests, without the help of the tasks.
 *
 * The collector takes a snapshot of a task before the walk, and another after it.  In between
 * the task is free to run.  If it has the same cookie both times, none of its user code has
 * run, and the stack is that cookie's.  If not, the task has delivered the stack itself.
 */
#include <linux/export.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/unwind_interp.h>
#include <linux/unwind_remote.h>

#include "../registry/buffer.h"
#include "../registry/pending.h"
#include "../stats.h"
#include "reader.h"

/*
 * How often to walk one task before giving up.  A walk is repeated if the registers changed
 * during it, which can happen under one cookie, as when a system call restarts.
 */
#define MAX_TRIES	4
/* How long one collection may wait for locks and files, in all */
#define WAIT_LIMIT_NS	(5 * NSEC_PER_SEC)

/**
 * struct snapshot - a task at one instant
 * @is_pending: The task has yet to answer the tracer.  If not, the other fields are not set.
 * @request: The request that is pending.
 * @mm: The task's address space, with no reference.  NULL if there is nothing to walk.
 * @regs: The task's user registers, if it has @mm.
 */
struct snapshot {
	bool			is_pending;
	struct unwind_pending	request;
	struct mm_struct	*mm;
	struct pt_regs		regs;
};

/**
 * struct collection - one call of unwind_deferred_collect()
 * @collector: The collector that the caller passed.
 * @buffer: The last stack.  NULL until a task with a pending request is found.
 * @before: The task before the walk.
 * @unchanged: After the walk, the task was still as in @before.
 * @degraded: The walk has given up on a wait, so the task's own walk may get further.
 * @put_off: Some request was left pending because its walk was @degraded.
 * @wait_left_ns: What is left of %WAIT_LIMIT_NS.
 */
struct collection {
	struct unwind_collector	*collector;
	struct unwind_buffer	*buffer;
	struct snapshot		before;
	bool			unchanged;
	bool			degraded;
	bool			put_off;
	u64			wait_left_ns;
};

/*
 * Records the state of @task.  Reading its pt_regs is safe, since a task with a pending request
 * has not finished exiting, and so still has its kernel stack.
 */
static void take_snapshot(struct unwind_tracer *tracer, struct task_struct *task,
			  struct snapshot *snapshot)
{
	const struct pt_regs *regs = READ_ONCE(task->unwind.regs);

	snapshot->is_pending = unwind_get_pending(tracer, task, &snapshot->request);
	snapshot->mm = NULL;
	if (snapshot->is_pending && !snapshot->request.final && !IS_ERR(regs))
		snapshot->mm = task->mm;
	if (snapshot->mm)
		snapshot->regs = regs ? *regs : *task_pt_regs(task);
}

static void look_before(struct task_struct *task, void *data)
{
	struct collection *collection = data;
	struct snapshot *before = &collection->before;

	take_snapshot(collection->collector->tracer, task, before);
	if (before->mm)
		mmget(before->mm);
	unwind_buffer_copy(collection->buffer, before->is_pending && before->request.final ?
					       task->unwind.buffer : NULL);
}

static void look_after(struct task_struct *task, void *data)
{
	struct collection *collection = data;
	struct snapshot after, *before = &collection->before;

	take_snapshot(collection->collector->tracer, task, &after);
	collection->unchanged = after.is_pending && after.mm == before->mm &&
				after.request.cookie == before->request.cookie;
	if (after.mm && collection->unchanged)
		collection->unchanged =
			instruction_pointer(&after.regs) == instruction_pointer(&before->regs) &&
			user_stack_pointer(&after.regs) == user_stack_pointer(&before->regs);
}

static void mark_delivered(struct task_struct *task, void *data)
{
	struct collection *collection = data;
	struct unwind_collector *collector = collection->collector;
	struct unwind_pending request;

	if (!unwind_get_pending(collector->tracer, task, &request) ||
	    request.cookie != collection->before.request.cookie)
		return;
	if (collector->delivered)
		collector->delivered(collector, task);
	else
		unwind_cancel_pending(collector->tracer, task);
}

/* Returns -EAGAIN if the task's registers or cookie have changed during the walk. */
static int walk_and_deliver(struct collection *collection, struct task_struct *task)
{
	struct unwind_collector *collector = collection->collector;
	unsigned int depth = min(READ_ONCE(collector->tracer->max_depth),
				 unwind_deferred_max_depth());
	struct snapshot *before = &collection->before;
	struct unwind_reader reader;
	struct unwind_stack stack = {
		.task = task,
		.mm = before->mm,
		.regs = before->mm ? &before->regs : NULL,
		.cookie = before->request.cookie,
		.cpu = before->request.cpu,
	};

	unwind_reader_init_remote(&reader, task, stack.mm, collection->wait_left_ns);
	if (!before->request.final) {
		unwind_buffer_fill(&collection->buffer, stack.cookie, depth, &reader, stack.regs,
				   READ_ONCE(collector->tracer->trust_fp));
		if (stack.mm && unwind_interp_is_in(stack.mm))
			unwind_buffer_add_interp(&collection->buffer,
						 READ_ONCE(collector->tracer->name_queue), depth,
						 &reader, stack.regs,
						 READ_ONCE(collector->tracer->trust_fp));
		collection->wait_left_ns = reader.wait_limit_ns;

		unwind_call_on_task(task, look_after, collection);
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
	struct unwind_pending request;

	return unwind_get_pending(collector->tracer, task, &request) &&
	       (!collector->wants || collector->wants(collector, task, request.cookie));
}

static int collect_task(struct collection *collection, struct task_struct *task)
{
	struct snapshot *before = &collection->before;
	int tries, err = -EAGAIN;
	u64 cookie = 0;

	if (!collection->buffer)
		collection->buffer = unwind_buffer_alloc();
	if (!collection->buffer)
		return -ENOMEM;

	for (tries = 0; tries < MAX_TRIES && err == -EAGAIN; tries++) {
		unwind_call_on_task(task, look_before, collection);
		if (!before->is_pending)
			return 0;

		/*
		 * Retry only for the cookie that the first try saw.  A request with another cookie
		 * was made after the collection began, so this collection need not answer it.
		 */
		cookie = cookie ?: before->request.cookie;
		if (cookie == before->request.cookie)
			err = walk_and_deliver(collection, task);
		else
			err = -ENOENT;
		/* If the task has exited, tearing its memory down is not the tracer's job. */
		if (before->mm)
			mmput_async(before->mm);
	}

	if (!err)
		unwind_count(UNWIND_STAT_COLLECTED);
	if (!err && !collection->degraded)
		unwind_call_on_task(task, mark_delivered, collection);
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
 * @collector: Specifies the tracer whose requests are answered, and receives the stacks.
 * @task: The one task to look at, to which the caller holds a reference, or NULL for all.
 *
 * Each request that was made before the call is answered, here or by the task itself and
 * perhaps by both, unless the collector declines the stack or the task's registers keep
 * changing under one cookie.  No task is woken, stopped or signalled.
 *
 * The walks hold mmap_lock only to copy a word or to fetch a page from swap.  They wait for side
 * tables only from suppliers of the caller's own user.  They wait at most five seconds in total
 * for locks and files, and stop waiting altogether once a single wait has lasted a second.  A
 * stack that these limits cut short is still delivered, and its request stays pending.
 *
 * Context: May sleep.  Without mmap_lock or any lock that a read from a file takes.
 * Return: 0, -ENOMEM, -EINTR if the caller was killed, the error of the collector, or
 * -EAGAIN if &unwind_collector.nowait has left some request pending.
 */
int unwind_deferred_collect(struct unwind_collector *collector, struct task_struct *task)
{
	struct collection collection = {
		.collector = collector,
		.wait_left_ns = collector->nowait ? 0 : WAIT_LIMIT_NS,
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
