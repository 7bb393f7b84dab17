// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred user stacks: ftrace as a client of kernel/unwind.
 *
 * The unwinder has room for only a few tracers for each cookie, but there can be any number of
 * ftrace instances.  So all of ftrace is one tracer, and each instance remembers which tasks
 * it has a pending request with.  Tasks hold no pointer to an instance, so an instance can be
 * removed at any time.
 */
#include <linux/bitmap.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/threads.h>
#include <linux/trace_unwind.h>
#include <linux/unwind_deferred.h>
#include <linux/unwind_interp.h>

#include "trace_unwind.h"

/* The list is read under RCU.  The mutex guards changes to it and to trace_array::unwind. */
static LIST_HEAD(instances);
static DEFINE_MUTEX(instances_lock);
/*
 * Counts the snapshots of all instances.  A task notes the count when its cookie begins.  That
 * one number tells, for every instance, whether the last snapshot was taken after the cookie
 * began, and so may need the stack too.
 */
static atomic_long_t nr_snapshots;

#define for_each_instance(unwind) \
	list_for_each_entry_rcu(unwind, &instances, list, rcu_read_lock_any_held())

static void begin_cookie(struct unwind_tracer *tracer)
{
	struct trace_unwind *unwind;

	current->unwind.trace_snapshots = atomic_long_read(&nr_snapshots);
	for_each_instance(unwind) {
		/* Test first, so as not to dirty a cache line that holds 511 other pids' bits. */
		if (test_bit(current->pid, unwind->written))
			clear_bit(current->pid, unwind->written);
	}
}

static void deliver(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
	pid_t pid = stack->task->pid;
	struct trace_unwind *unwind;

	for_each_instance(unwind) {
		if (!test_bit(pid, unwind->pending))
			continue;
		clear_bit(pid, unwind->pending);
		/*
		 * Set the bit before writing the stack.  The writing can itself be traced, and
		 * that event must not request the stack again.
		 */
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
	 * If a delivery is pending, this call may have interrupted begin_cookie() before it
	 * cleared @written.  So do not trust that bit, and let deliver() test it.  If none is
	 * pending, the stack has been delivered already.  An instance that did not get the
	 * stack then has to ask for one more delivery.
	 */
	if (!unwind_deferred_pending(&trace_unwind_tracer, current)) {
		if (test_bit(current->pid, unwind->written))
			return;
		unwind_deferred_redeliver(&trace_unwind_tracer);
	}
	if (!test_bit(current->pid, unwind->pending))
		set_bit(current->pid, unwind->pending);
}

static void request(struct trace_array *tr, u16 event, unsigned int trace_ctx)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);
	u64 cookie;
	int bit;

	/* Triggers fire even when tracing is off. */
	if (!unwind || !tracer_tracing_is_on(tr))
		return;

	/* The request calls functions whose own stacktrace trigger would lead back here. */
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
 * @trace_ctx: The context flags of the event that the cookie follows.
 *
 * Records nothing if current has no user stack, or would not be able to deliver one.
 *
 * Context: Any in which the caller may write to @tr and RCU is watching.
 */
void trace_unwind_request(struct trace_array *tr, unsigned int trace_ctx)
{
	request(tr, 0, trace_ctx);
}

/**
 * trace_unwind_trigger - request a user stack for the trigger of an event
 * @file: The event, in its instance.
 * @trace_ctx: The context flags of the event.
 *
 * A trigger fires even if its event is disabled or filtered out.  The cookie's entry then
 * records the type of the event, so that a reader does not attach the stack to an earlier one.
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
 * trace_unwind_change_pid - move the pending requests of current to its new pid
 * @old_pid: The pid that current had until now.
 *
 * A thread that calls execve() takes over the pid of its thread group's leader.
 *
 * Context: de_thread(), before either pid can have another owner.
 */
void trace_unwind_change_pid(pid_t old_pid)
{
	struct trace_unwind *unwind;

	guard(rcu)();
	for_each_instance(unwind) {
		assign_bit(current->pid, unwind->written, test_bit(old_pid, unwind->written));
		if (test_and_clear_bit(old_pid, unwind->pending))
			set_bit(current->pid, unwind->pending);
	}
}

/**
 * trace_unwind_set_name_queue - choose the name queue for an instance's interpreter frames
 * @unwind: The instance.
 * @queue: The id of a name queue, or 0 for none.
 *
 * Context: May sleep.
 */
void trace_unwind_set_name_queue(struct trace_unwind *unwind, u64 queue)
{
	u64 wanted = 0;

	guard(mutex)(&instances_lock);
	WRITE_ONCE(unwind->name_queue, queue);
	list_for_each_entry(unwind, &instances, list) {
		if (unwind->name_queue && unwind->name_queue != wanted)
			wanted = wanted ? UNWIND_INTERP_ANY_QUEUE : unwind->name_queue;
	}
	WRITE_ONCE(trace_unwind_tracer.name_queue, wanted);
}

static void free_unwind(struct trace_unwind *unwind)
{
	trace_unwind_overflow_free(unwind);
	kvfree(unwind->pending);
	kvfree(unwind->written);
	kfree(unwind);
}

/**
 * trace_unwind_prepare - allocate what an instance needs to request user stacks
 * @tr: The instance.  Nothing happens if it has been prepared already.
 *
 * The instance stays prepared until trace_unwind_release().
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
	spin_lock_init(&unwind->overflow_lock);
	INIT_LIST_HEAD(&unwind->overflow);
	/* Size the bitmaps for PID_MAX_LIMIT, because pid_max can be raised at any time. */
	unwind->pending = kvzalloc(bitmap_size(PID_MAX_LIMIT), GFP_KERNEL);
	unwind->written = kvzalloc(bitmap_size(PID_MAX_LIMIT), GFP_KERNEL);
	if (!unwind->pending || !unwind->written) {
		free_unwind(unwind);
		return -ENOMEM;
	}

	list_add_tail_rcu(&unwind->list, &instances);
	/*
	 * Publish the pointer last, so that deliver() finds on the list every instance that
	 * has made a request.  Pairs with the acquire in trace_unwind_of().
	 */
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

	trace_unwind_set_name_queue(unwind, 0);
	scoped_guard(mutex, &instances_lock) {
		WRITE_ONCE(tr->unwind, NULL);
		list_del_rcu(&unwind->list);
	}
	synchronize_rcu();
	free_unwind(unwind);
}

/*
 * Boot options can enable user stacks before this runs.  No request is missed, since no task
 * has a user stack yet.
 */
static int __init trace_unwind_init(void)
{
	return unwind_deferred_register(&trace_unwind_tracer);
}
early_initcall(trace_unwind_init);
