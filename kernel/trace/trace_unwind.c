// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred user stacks: ftrace as a client of kernel/unwind.
 *
 * Few tracers can ask for one cookie, but there can be any number of instances.
 * So ftrace is one tracer, and each instance remembers which tasks it has asked.
 * Tasks hold no pointer to an instance, which can therefore go at any time.
 */
#include <linux/bitmap.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/threads.h>
#include <linux/trace_unwind.h>
#include <linux/unwind_deferred.h>

#include "trace_unwind.h"

/* Read under RCU.  The lock also guards changes to trace_array::unwind. */
static LIST_HEAD(instances);
static DEFINE_MUTEX(instances_lock);
/* Of all instances, so that one number in a task tells which of them it asked before. */
static atomic_long_t nr_snapshots;

#define for_each_instance(unwind) \
	list_for_each_entry_rcu(unwind, &instances, list, rcu_read_lock_any_held())

static void begin_cookie(struct unwind_tracer *tracer)
{
	struct trace_unwind *unwind;

	current->unwind.trace_snapshots = atomic_long_read(&nr_snapshots);
	for_each_instance(unwind) {
		/* Do not dirty a cache line that 511 other pids share. */
		if (test_bit(current->pid, unwind->written))
			clear_bit(current->pid, unwind->written);
	}
}

static void deliver(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
	pid_t pid = stack->task->pid;
	struct trace_unwind *unwind;

	for_each_instance(unwind) {
		if (!test_bit(pid, unwind->asked))
			continue;
		clear_bit(pid, unwind->asked);
		/* Set first: writing can be traced, and must not ask again. */
		if (test_and_set_bit(pid, unwind->written))
			continue;
		trace_unwind_record_stack(unwind, stack, false);
		if (stack->task->unwind.trace_snapshots < READ_ONCE(unwind->snapshot_at))
			trace_unwind_record_stack(unwind, stack, true);
	}
}

struct unwind_tracer trace_unwind_tracer = {
	.begin		= begin_cookie,
	.deliver	= deliver,
	.max_depth	= UNWIND_MAX_DEPTH,
	.brief		= true,
};

static void await_stack(struct trace_unwind *unwind)
{
	if (!READ_ONCE(unwind->incomplete))
		WRITE_ONCE(unwind->incomplete, true);

	/*
	 * If a delivery is pending, we may have interrupted begin_cookie(), so
	 * leave @written to deliver().  If not, the walk has run, and an
	 * instance that missed it causes one more delivery.
	 */
	if (!unwind_deferred_pending(&trace_unwind_tracer, current)) {
		if (test_bit(current->pid, unwind->written))
			return;
		unwind_deferred_redeliver(&trace_unwind_tracer);
	}
	if (!test_bit(current->pid, unwind->asked))
		set_bit(current->pid, unwind->asked);
}

static void request(struct trace_array *tr, u16 event, unsigned int trace_ctx)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);
	u64 cookie;
	int bit;

	/* Triggers fire even when tracing is off. */
	if (!unwind || !tracer_tracing_is_on(tr))
		return;

	/* The request calls functions that can have a stacktrace trigger. */
	bit = trace_test_and_set_recursion(_THIS_IP_, _RET_IP_, TRACE_EVENT_START);
	if (bit < 0)
		return;

	if (!unwind_deferred_request(&trace_unwind_tracer, &cookie) &&
	    trace_unwind_record_cookie(tr, cookie, event, trace_ctx))
		await_stack(unwind);

	trace_clear_recursion(bit);
}

/**
 * trace_unwind_request - record a cookie now, and the user stack of current later
 * @tr: The instance.
 * @trace_ctx: Of the event that the cookie follows.
 *
 * Records nothing if current has no user stack, or cannot deliver it.
 *
 * Context: Any in which the caller may write to @tr and RCU is watching.
 */
void trace_unwind_request(struct trace_array *tr, unsigned int trace_ctx)
{
	request(tr, 0, trace_ctx);
}

/**
 * trace_unwind_trigger - as trace_unwind_request(), for the trigger of an event
 * @file: The event in its instance.  It may not have been recorded.
 * @trace_ctx: Of the event.
 *
 * Context: As for trace_unwind_request().
 */
void trace_unwind_trigger(struct trace_event_file *file, unsigned int trace_ctx)
{
	bool recorded = !(READ_ONCE(file->flags) & (EVENT_FILE_FL_SOFT_DISABLED |
						    EVENT_FILE_FL_FILTERED |
						    EVENT_FILE_FL_PID_FILTER));

	request(file->tr, recorded ? 0 : file->event_call->event.type, trace_ctx);
}

/**
 * trace_unwind_swapped - note that the events so far have become the snapshot
 * @tr: The instance.
 *
 * Context: Under @tr->max_lock.
 */
void trace_unwind_swapped(struct trace_array *tr)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);

	if (!unwind)
		return;
	WRITE_ONCE(unwind->swaps, unwind->swaps + 1);
	WRITE_ONCE(unwind->snapshot_at, atomic_long_inc_return(&nr_snapshots));
}

/**
 * trace_unwind_change_pid - move the requests of current to its new pid
 * @old_pid: The pid that it had until now.
 *
 * Context: de_thread(), before either pid can have another owner.
 */
void trace_unwind_change_pid(pid_t old_pid)
{
	struct trace_unwind *unwind;

	guard(rcu)();
	for_each_instance(unwind) {
		assign_bit(current->pid, unwind->written, test_bit(old_pid, unwind->written));
		if (test_and_clear_bit(old_pid, unwind->asked))
			set_bit(current->pid, unwind->asked);
	}
}

static void free_unwind(struct trace_unwind *unwind)
{
	trace_unwind_late_free(unwind);
	kvfree(unwind->asked);
	kvfree(unwind->written);
	kfree(unwind);
}

/**
 * trace_unwind_prepare - let an instance ask for user stacks
 * @tr: The instance.  It may have been prepared already.
 *
 * Lasts until trace_unwind_release().
 *
 * Context: May sleep.  Works from early_trace_init() on.
 * Return: 0 or -ENOMEM.
 */
int trace_unwind_prepare(struct trace_array *tr)
{
	struct trace_unwind *unwind;

	guard(mutex)(&instances_lock);
	if (tr->unwind)
		return 0;

	unwind = kzalloc(sizeof(*unwind), GFP_KERNEL);
	if (!unwind)
		return -ENOMEM;
	unwind->tr = tr;
	mutex_init(&unwind->collect_lock);
	spin_lock_init(&unwind->late_lock);
	INIT_LIST_HEAD(&unwind->late);
	/* Not pid_max, which can be raised at any time. */
	unwind->asked = kvzalloc(bitmap_size(PID_MAX_LIMIT), GFP_KERNEL);
	unwind->written = kvzalloc(bitmap_size(PID_MAX_LIMIT), GFP_KERNEL);
	if (!unwind->asked || !unwind->written) {
		free_unwind(unwind);
		return -ENOMEM;
	}

	list_add_tail_rcu(&unwind->list, &instances);
	/* Whoever asks through the pointer must later find it on the list. */
	smp_store_release(&tr->unwind, unwind);
	return 0;
}

/**
 * trace_unwind_release - drop the requests of an instance that is going away
 * @tr: The instance.  None of its events or triggers can fire any more.
 *
 * On return no more stacks are written to @tr.  This waits for an RCU grace
 * period, but never for a traced task.
 *
 * Context: May sleep.
 */
void trace_unwind_release(struct trace_array *tr)
{
	struct trace_unwind *unwind = tr->unwind;

	if (!unwind)
		return;

	scoped_guard(mutex, &instances_lock) {
		WRITE_ONCE(tr->unwind, NULL);
		list_del_rcu(&unwind->list);
	}
	synchronize_rcu();
	free_unwind(unwind);
}

/* Boot options take effect earlier, but no task has a user stack until later. */
static int __init trace_unwind_init(void)
{
	return unwind_deferred_register(&trace_unwind_tracer);
}
early_initcall(trace_unwind_init);
