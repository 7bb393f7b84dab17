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

/**
 * struct trace_unwind - an instance's requests for user stacks
 * @list: In @instances.
 * @tr: The instance.
 * @asked: By pid: the instance is waiting for that task's stack.  A task delivers
 *	before it exits, so the next owner of the pid finds the bit clear.
 * @written: By pid: the instance has had the stack for the task's cookie.  Stale
 *	from the end of that cookie until begin_cookie() for the next.
 *
 * Bitmaps, because a request can neither lock nor allocate.  Each takes 512 KiB,
 * so they exist only from the instance's first use of them until its removal.
 */
struct trace_unwind {
	struct list_head	list;
	struct trace_array	*tr;
	unsigned long		*asked;
	unsigned long		*written;
};

/* Read under RCU.  The lock also guards changes to trace_array::unwind. */
static LIST_HEAD(instances);
static DEFINE_MUTEX(instances_lock);

#define for_each_instance(unwind) \
	list_for_each_entry_rcu(unwind, &instances, list, rcu_read_lock_any_held())

static void begin_cookie(struct unwind_tracer *tracer)
{
	struct trace_unwind *unwind;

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
		if (!test_and_set_bit(pid, unwind->written))
			trace_unwind_record_stack(unwind->tr, stack);
	}
}

static struct unwind_tracer unwind_tracer = {
	.begin		= begin_cookie,
	.deliver	= deliver,
	.max_depth	= UNWIND_MAX_DEPTH,
};

static void await_stack(struct trace_unwind *unwind)
{
	/*
	 * If a delivery is pending, we may have interrupted begin_cookie(), so
	 * leave @written to deliver().  If not, the walk has run, and an
	 * instance that missed it causes one more delivery.
	 */
	if (!unwind_deferred_pending(&unwind_tracer, current)) {
		if (test_bit(current->pid, unwind->written))
			return;
		unwind_deferred_redeliver(&unwind_tracer);
	}
	if (!test_bit(current->pid, unwind->asked))
		set_bit(current->pid, unwind->asked);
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
	/* Pairs with the release in trace_unwind_prepare(). */
	struct trace_unwind *unwind = smp_load_acquire(&tr->unwind);
	u64 cookie;
	int bit;

	/* Triggers fire even when tracing is off. */
	if (!unwind || !tracer_tracing_is_on(tr))
		return;

	/* The request calls functions that can have a stacktrace trigger. */
	bit = trace_test_and_set_recursion(_THIS_IP_, _RET_IP_, TRACE_EVENT_START);
	if (bit < 0)
		return;

	if (!unwind_deferred_request(&unwind_tracer, &cookie) &&
	    trace_unwind_record_cookie(tr, cookie, trace_ctx))
		await_stack(unwind);

	trace_clear_recursion(bit);
}

/**
 * struct instance_collector - one call of trace_unwind_collect()
 * @collector: For the unwinder.
 * @unwind: The instance.
 * @room: By CPU, the bytes that may still be written.
 */
struct instance_collector {
	struct unwind_collector	collector;
	struct trace_unwind	*unwind;
	long			*room;
};

static struct trace_unwind *collector_instance(struct unwind_collector *collector)
{
	return container_of(collector, struct instance_collector, collector)->unwind;
}

/* Current is not asleep, and will deliver before it returns. */
static bool is_awaited(struct unwind_collector *collector, struct task_struct *task)
{
	return task != current && test_bit(task->pid, collector_instance(collector)->asked);
}

static int deliver_collected(struct unwind_collector *collector, const struct unwind_stack *stack)
{
	long *room = container_of(collector, struct instance_collector, collector)->room;

	guard(rcu)();
	if (room[stack->cpu] > 0)
		room[stack->cpu] -= trace_unwind_record_stack(collector_instance(collector)->tr,
							      stack);
	return 0;
}

/* The request stays, since other instances may share it. */
static void stop_awaiting(struct unwind_collector *collector, struct task_struct *task)
{
	clear_bit(task->pid, collector_instance(collector)->asked);
}

/**
 * trace_unwind_collect - write the stacks for which an instance is still waiting
 * @tr: The instance, to which the caller holds a reference.
 *
 * Context: May sleep.  Without trace_types_lock, since a walk can wait for a file.
 */
void trace_unwind_collect(struct trace_array *tr)
{
	struct instance_collector instance = {
		.collector = {
			.tracer = &unwind_tracer,
			.wants = is_awaited,
			.deliver = deliver_collected,
			.settle = stop_awaiting,
		},
		/* Pairs with the release in trace_unwind_prepare(). */
		.unwind = smp_load_acquire(&tr->unwind),
	};
	struct trace_buffer *buffer;
	long size;
	int cpu;

	if (!instance.unwind)
		return;
	instance.room = kcalloc(nr_cpu_ids, sizeof(*instance.room), GFP_KERNEL);
	if (!instance.room)
		return;

	/* In a full buffer each stack takes the place of events, which are worth more. */
	scoped_guard(mutex, &trace_types_lock) {
		buffer = tr->array_buffer.buffer;
		for_each_possible_cpu(cpu) {
			size = ring_buffer_size(buffer, cpu);
			instance.room[cpu] = max_t(long, size - ring_buffer_bytes_cpu(buffer, cpu),
						   size / 4);
		}
	}
	unwind_deferred_collect(&instance.collector, NULL);
	kfree(instance.room);
}

/**
 * trace_unwind_forget - drop the requests of events that are about to be erased
 * @tr: The instance, to which the caller holds a reference.
 *
 * Context: Any.
 */
void trace_unwind_forget(struct trace_array *tr)
{
	/* Pairs with the release in trace_unwind_prepare(). */
	struct trace_unwind *unwind = smp_load_acquire(&tr->unwind);
	unsigned int pid;

	if (!unwind)
		return;
	for_each_set_bit(pid, unwind->asked, PID_MAX_LIMIT)
		clear_bit(pid, unwind->asked);
	for_each_set_bit(pid, unwind->written, PID_MAX_LIMIT)
		clear_bit(pid, unwind->written);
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
	return unwind_deferred_register(&unwind_tracer);
}
early_initcall(trace_unwind_init);
