// SPDX-License-Identifier: GPL-2.0
/*
 * Completing a trace that has stopped, or a snapshot.  Its cookies are compared with its
 * stacks.  Those that are missing are read from the tasks that still have them, and the
 * rest are counted.
 */
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/unwind_deferred.h>
#include <linux/wait_bit.h>

#include "trace_unwind.h"

/* A slot of a census is 0, or a cookie with these below it. */
#define HAS_COOKIE	BIT(0)
#define HAS_STACK	BIT(1)
#define FLAG_BITS	2

/**
 * struct census - the cookies and the stacks that a buffer has
 * @collector: Gets the stacks that it lacks.
 * @unwind: The instance.
 * @snapshot: The buffer is its snapshot.
 * @consumed: A reader has taken events out, so it may be waiting for any stack.
 * @slots: A hash table with linear probing.
 * @bits: It has 2^@bits slots.
 * @room: How many more of them may be taken.
 * @missing: How many have HAS_COOKIE alone.
 */
struct census {
	struct unwind_collector	collector;
	struct trace_unwind	*unwind;
	bool			snapshot;
	bool			consumed;
	u64			*slots;
	unsigned int		bits;
	unsigned long		room;
	long			missing;
};

/* The slot of @cookie, or the free one that it would get. */
static u64 *find_slot(const struct census *census, u64 cookie)
{
	size_t i = hash_64(cookie, census->bits);

	while (census->slots[i] && census->slots[i] >> FLAG_BITS != cookie)
		i = (i + 1) & (BIT(census->bits) - 1);
	return &census->slots[i];
}

static bool is_missing(u64 slot)
{
	return (slot & (HAS_COOKIE | HAS_STACK)) == HAS_COOKIE;
}

static void note(struct census *census, u64 cookie, u64 flag)
{
	u64 *slot = find_slot(census, cookie);

	if (!*slot && !census->room)
		return;
	census->room -= !*slot;
	census->missing -= is_missing(*slot);
	*slot |= cookie << FLAG_BITS | flag;
	census->missing += is_missing(*slot);
}

static void note_event(struct census *census, struct ring_buffer_event *event)
{
	const struct user_unwind_cookie_entry *cookie = ring_buffer_event_data(event);
	const struct user_unwind_stack_entry *stack = ring_buffer_event_data(event);
	size_t size = ring_buffer_event_length(event);

	if (size >= offsetofend(typeof(*cookie), cookie) &&
	    cookie->ent.type == TRACE_USER_UNWIND_COOKIE)
		note(census, cookie->cookie, HAS_COOKIE);
	/* A stack's other parts are newer than its first, and so overwritten later. */
	if (size >= sizeof(*stack) && stack->ent.type == TRACE_USER_UNWIND_STACK && !stack->first)
		note(census, stack->cookie, HAS_STACK);
}

static int note_cpu(struct census *census, struct trace_buffer *buffer, int cpu)
{
	/* If tracing is on, there is no last event. */
	unsigned long left = ring_buffer_entries_cpu(buffer, cpu);
	struct ring_buffer_event *event;
	struct ring_buffer_iter *iter;

	census->consumed |= !!ring_buffer_read_events_cpu(buffer, cpu);
	if (!left)
		return 0;
	iter = ring_buffer_read_start(buffer, cpu, GFP_KERNEL);
	if (!iter)
		return -ENOMEM;
	while (left-- && !fatal_signal_pending(current) &&
	       (event = ring_buffer_iter_peek(iter, NULL))) {
		note_event(census, event);
		ring_buffer_iter_advance(iter);
		cond_resched();
	}
	ring_buffer_read_finish(iter);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

/* A late stack goes when its cookie has been overwritten. */
static bool note_late(const struct user_unwind_stack_entry *entry, void *data)
{
	struct census *census = data;

	if (!(*find_slot(census, entry->cookie) & HAS_COOKIE))
		return census->consumed;
	if (!entry->first)
		note(census, entry->cookie, HAS_STACK);
	return true;
}

/* @census->slots is to be freed even if this fails. */
static int take_census(struct census *census)
{
	struct trace_buffer *buffer = trace_unwind_buffer(census->unwind->tr, census->snapshot);
	unsigned long generation = trace_unwind_generation(census->unwind, census->snapshot);
	int cpu, err = 0;

	census->room = ring_buffer_entries(buffer);
	census->bits = order_base_2(census->room + census->room / 4 + 2);
	census->slots = kvcalloc(BIT(census->bits), sizeof(u64), GFP_KERNEL | __GFP_NOWARN);
	if (!census->slots)
		return -ENOMEM;

	for_each_tracing_cpu(cpu)
		err = err ?: note_cpu(census, buffer, cpu);
	if (!err)
		trace_unwind_late_filter(census->unwind, generation, note_late, census);
	return err;
}

/* Returns how many cookies have no stack, or a negative error. */
static long count_missing(struct trace_unwind *unwind, bool snapshot)
{
	struct census census = { .unwind = unwind, .snapshot = snapshot };
	int err = take_census(&census);

	kvfree(census.slots);
	return err ?: census.missing;
}

static bool wants(struct unwind_collector *collector, struct task_struct *task, u64 cookie)
{
	const struct census *census = container_of(collector, struct census, collector);
	u64 slot = *find_slot(census, cookie);

	if (slot)
		return is_missing(slot);
	return census->consumed && !census->snapshot && test_bit(task->pid, census->unwind->asked);
}

static int deliver(struct unwind_collector *collector, const struct unwind_stack *stack)
{
	const struct census *census = container_of(collector, struct census, collector);

	guard(rcu)();
	trace_unwind_record_stack(census->unwind, stack, census->snapshot);
	return 0;
}

/* The request stays, since other instances may share it. */
static void settle(struct unwind_collector *collector, struct task_struct *task)
{
	const struct census *census = container_of(collector, struct census, collector);

	if (!census->snapshot)
		clear_bit(task->pid, census->unwind->asked);
}

static void collect(struct trace_unwind *unwind, bool snapshot)
{
	struct census census = {
		.collector = {
			.tracer = &trace_unwind_tracer,
			.wants = wants,
			.deliver = deliver,
			.settle = settle,
		},
		.unwind = unwind,
		.snapshot = snapshot,
	};

	if (!take_census(&census) &&
	    (census.missing || (census.consumed && !bitmap_empty(unwind->asked, PID_MAX_LIMIT))))
		unwind_deferred_collect(&census.collector, NULL);
	kvfree(census.slots);
}

/* Bit by bit, since tasks go on setting theirs. */
static void clear_pids(unsigned long *pids)
{
	unsigned int pid;

	for_each_set_bit(pid, pids, PID_MAX_LIMIT)
		clear_bit(pid, pids);
}

/*
 * Completes the snapshot, if that is new, and unless @only_snapshot the trace itself.  On
 * return no more stacks come to the snapshot, nor to a trace that is switched off.
 */
static void complete_trace(struct trace_unwind *unwind, bool only_snapshot)
{
	unsigned long snapshot_at = READ_ONCE(unwind->snapshot_at);

	lockdep_assert_held(&unwind->collect_lock);
	if (only_snapshot && !snapshot_at)
		return;

	/* For the events that were being written as tracing stopped */
	synchronize_rcu();
	if (snapshot_at) {
		collect(unwind, true);
		cmpxchg(&unwind->snapshot_at, snapshot_at, 0);
	}
	if (!only_snapshot) {
		if (!tracer_tracing_is_on(unwind->tr))
			WRITE_ONCE(unwind->incomplete, false);
		collect(unwind, false);
		if (!tracer_tracing_is_on(unwind->tr))
			clear_pids(unwind->asked);
	}
	/* For the tasks that were delivering by themselves */
	synchronize_rcu();
}

/**
 * trace_unwind_open - complete a trace that is about to be read as text
 * @iter: Its new iterator.  Needs trace_unwind_tail_close() in the end.
 *
 * Context: May sleep.  Without trace_types_lock, since a walk can wait for a file.
 */
void trace_unwind_open(struct trace_iterator *iter)
{
	bool snapshot = trace_unwind_reads_snapshot(iter), stopped;
	struct trace_unwind *unwind = trace_unwind_of(iter->tr);
	long missing = 0;

	if (!unwind || mutex_lock_killable(&unwind->collect_lock))
		return;

	stopped = snapshot || !tracer_tracing_is_on(iter->tr) || READ_ONCE(iter->tr->stop_count);
	if (stopped)
		complete_trace(unwind, snapshot);
	if (stopped || READ_ONCE(unwind->late_bytes))
		missing = count_missing(unwind, snapshot);
	/* In a running trace, a cookie without a stack is mostly one whose stack is to come. */
	trace_unwind_tail_open(unwind, iter, stopped ? missing : 0);
	mutex_unlock(&unwind->collect_lock);
}

/**
 * trace_unwind_catch_up - get the stacks that a reader who consumes events would miss
 * @iter: Of that reader, who is about to look for more events.
 *
 * A trigger can stop the trace or take a snapshot in any context, and so completes neither.
 *
 * Context: As for trace_unwind_open().
 */
void trace_unwind_catch_up(struct trace_iterator *iter)
{
	struct trace_unwind *unwind = trace_unwind_of(iter->tr);
	bool snapshot = trace_unwind_reads_snapshot(iter), due;

	if (!unwind)
		return;
	due = snapshot ? READ_ONCE(unwind->snapshot_at) :
			 READ_ONCE(unwind->incomplete) && !tracer_tracing_is_on(iter->tr);
	if (due && !mutex_lock_killable(&unwind->collect_lock)) {
		complete_trace(unwind, snapshot);
		mutex_unlock(&unwind->collect_lock);
	}
	trace_unwind_refill(iter);
}

/**
 * trace_unwind_snapshot_done - complete the snapshot that a user has just taken
 * @tr: The instance, to which the caller holds a reference.
 *
 * Context: As for trace_unwind_open().
 */
void trace_unwind_snapshot_done(struct trace_array *tr)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);

	if (!unwind || mutex_lock_killable(&unwind->collect_lock))
		return;
	complete_trace(unwind, true);
	mutex_unlock(&unwind->collect_lock);
}

/**
 * trace_unwind_forget - drop the requests of events that are about to be erased
 * @tr: The instance, to which the caller holds a reference.
 *
 * Context: May sleep.
 */
void trace_unwind_forget(struct trace_array *tr)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);

	if (!unwind)
		return;
	/* The snapshot stays, and needs its stacks before the requests go. */
	trace_unwind_snapshot_done(tr);
	clear_pids(unwind->asked);
	clear_pids(unwind->written);
	trace_unwind_late_filter(unwind, trace_unwind_generation(unwind, false), NULL, NULL);
}

/**
 * trace_unwind_stop_begin - note that a user is about to switch tracing off
 * @tr: The instance, to which the caller holds a reference.
 *
 * Context: Any.
 * Return: What to pass to trace_unwind_stop_end(), once tracing is off.
 */
struct trace_unwind *trace_unwind_stop_begin(struct trace_array *tr)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);

	if (unwind)
		atomic_inc_return(&unwind->stopping);
	return unwind;
}

/**
 * trace_unwind_stop_end - complete the trace that a user has switched off
 * @unwind: From trace_unwind_stop_begin(), or NULL.
 *
 * Context: As for trace_unwind_open().
 */
void trace_unwind_stop_end(struct trace_unwind *unwind)
{
	if (!unwind)
		return;
	if (!mutex_lock_killable(&unwind->collect_lock)) {
		complete_trace(unwind, !READ_ONCE(unwind->incomplete));
		mutex_unlock(&unwind->collect_lock);
	}
	if (atomic_dec_and_test(&unwind->stopping))
		wake_up_var(&unwind->stopping);
}

/**
 * trace_unwind_await_stop - hold back the end of trace_pipe while stacks are still to come
 * @tr: An instance that is switched off, and to which the caller holds a reference.
 *
 * Context: May sleep.
 * Return: 1 after a wait, 0 if there was no need for one, or -ERESTARTSYS.
 */
int trace_unwind_await_stop(struct trace_array *tr)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);

	/* Pairs with trace_unwind_stop_begin(), which comes before the switch. */
	smp_rmb();
	if (!unwind || !atomic_read(&unwind->stopping))
		return 0;
	return wait_var_event_interruptible(&unwind->stopping,
					    !atomic_read(&unwind->stopping)) ?: 1;
}
