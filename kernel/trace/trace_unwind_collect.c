// SPDX-License-Identifier: GPL-2.0
/*
 * Completes a stopped trace or a snapshot with the user stacks that it lacks.
 *
 * A task delivers its stack on the way back to user space, so a task that is still asleep has
 * left a cookie in the buffer but no stack.  Scan the buffer for such cookies, and collect
 * their stacks by remote walks.  Cookies whose stack can no longer be had are counted for the
 * heading of the trace.
 */
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/unwind_remote.h>
#include <linux/wait_bit.h>

#include "trace_unwind.h"

/* A slot of the hash table is 0 if free, or else a cookie shifted left above these flags. */
#define HAS_COOKIE	BIT(0)
#define HAS_STACK	BIT(1)
#define FLAG_BITS	2

/**
 * struct cookie_scan - the cookies and the stacks that were found in one buffer
 * @collector: Collects the stacks that the buffer lacks.
 * @unwind: The instance.
 * @snapshot: The buffer is the instance's snapshot.
 * @consumed: A reader has taken events out of the buffer.  That reader may be waiting for the
 *	stack of a cookie that the scan cannot see.
 * @slots: A hash table of cookies, with linear probing.
 * @bits: The table has 2^@bits slots.
 * @room: The number of cookies that may still be added.  The limit keeps some slots free, so
 *	that every search ends.
 * @missing: The number of slots with HAS_COOKIE but without HAS_STACK.
 */
struct cookie_scan {
	struct unwind_collector	collector;
	struct trace_unwind	*unwind;
	bool			snapshot;
	bool			consumed;
	u64			*slots;
	unsigned int		bits;
	unsigned long		room;
	long			missing;
};

/* Returns the slot that holds @cookie, or else the free slot where it would go. */
static u64 *find_slot(const struct cookie_scan *scan, u64 cookie)
{
	size_t i = hash_64(cookie, scan->bits);

	while (scan->slots[i] && scan->slots[i] >> FLAG_BITS != cookie)
		i = (i + 1) & (BIT(scan->bits) - 1);
	return &scan->slots[i];
}

static bool is_missing(u64 slot)
{
	return (slot & (HAS_COOKIE | HAS_STACK)) == HAS_COOKIE;
}

static void mark_cookie(struct cookie_scan *scan, u64 cookie, u64 flag)
{
	u64 *slot = find_slot(scan, cookie);

	if (!*slot && !scan->room)
		return;
	scan->room -= !*slot;
	scan->missing -= is_missing(*slot);
	*slot |= cookie << FLAG_BITS | flag;
	scan->missing += is_missing(*slot);
}

static void scan_event(struct cookie_scan *scan, struct ring_buffer_event *event)
{
	const struct user_unwind_cookie_entry *cookie = ring_buffer_event_data(event);
	const struct user_unwind_stack_entry *stack = ring_buffer_event_data(event);
	size_t size = ring_buffer_event_length(event);

	if (size >= offsetofend(typeof(*cookie), cookie) &&
	    cookie->ent.type == TRACE_USER_UNWIND_COOKIE)
		mark_cookie(scan, cookie->cookie, HAS_COOKIE);
	/* Count only a stack's first part.  It is the oldest, so the others outlast it. */
	if (size >= sizeof(*stack) && stack->ent.type == TRACE_USER_UNWIND_STACK && !stack->first)
		mark_cookie(scan, stack->cookie, HAS_STACK);
}

static int scan_cpu(struct cookie_scan *scan, struct trace_buffer *buffer, int cpu)
{
	/* Stop after the events that are there now, since tracing may still be adding more. */
	unsigned long left = ring_buffer_entries_cpu(buffer, cpu);
	struct ring_buffer_event *event;
	struct ring_buffer_iter *iter;

	scan->consumed |= !!ring_buffer_read_events_cpu(buffer, cpu);
	if (!left)
		return 0;
	iter = ring_buffer_read_start(buffer, cpu, GFP_KERNEL);
	if (!iter)
		return -ENOMEM;
	while (left-- && !fatal_signal_pending(current) &&
	       (event = ring_buffer_iter_peek(iter, NULL))) {
		scan_event(scan, event);
		ring_buffer_iter_advance(iter);
		cond_resched();
	}
	ring_buffer_read_finish(iter);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

/*
 * Counts a stack from the overflow list.  Returns false, to free the stack, if its cookie has
 * been overwritten and no consuming reader can have seen that cookie.
 */
static bool scan_overflow(const struct user_unwind_stack_entry *entry, void *data)
{
	struct cookie_scan *scan = data;

	if (!(*find_slot(scan, entry->cookie) & HAS_COOKIE))
		return scan->consumed;
	if (!entry->first)
		mark_cookie(scan, entry->cookie, HAS_STACK);
	return true;
}

/* The caller must free @scan->slots, even if this fails. */
static int scan_buffer(struct cookie_scan *scan)
{
	struct trace_buffer *buffer = trace_unwind_buffer(scan->unwind->tr, scan->snapshot);
	unsigned long generation = trace_unwind_generation(scan->unwind, scan->snapshot);
	int cpu, err = 0;

	scan->room = ring_buffer_entries(buffer);
	scan->bits = order_base_2(scan->room + scan->room / 4 + 2);
	scan->slots = kvcalloc(BIT(scan->bits), sizeof(u64), GFP_KERNEL | __GFP_NOWARN);
	if (!scan->slots)
		return -ENOMEM;

	for_each_tracing_cpu(cpu)
		err = err ?: scan_cpu(scan, buffer, cpu);
	if (!err)
		trace_unwind_overflow_filter(scan->unwind, generation, scan_overflow, scan);
	return err;
}

/* Returns how many cookies have no stack, or a negative error. */
static long count_missing(struct trace_unwind *unwind, bool snapshot)
{
	struct cookie_scan scan = { .unwind = unwind, .snapshot = snapshot };
	int err = scan_buffer(&scan);

	kvfree(scan.slots);
	return err ?: scan.missing;
}

static bool wants(struct unwind_collector *collector, struct task_struct *task, u64 cookie)
{
	const struct cookie_scan *scan = container_of(collector, struct cookie_scan, collector);
	u64 slot = *find_slot(scan, cookie);

	if (slot)
		return is_missing(slot);
	return scan->consumed && !scan->snapshot && test_bit(task->pid, scan->unwind->pending);
}

static int deliver(struct unwind_collector *collector, const struct unwind_stack *stack)
{
	const struct cookie_scan *scan = container_of(collector, struct cookie_scan, collector);

	guard(rcu)();
	trace_unwind_record_stack(scan->unwind, stack, scan->snapshot);
	return 0;
}

/*
 * The instance has its stack now.  Leave the request with the unwinder pending, because other
 * instances may be waiting for the same stack.
 */
static void clear_pending(struct unwind_collector *collector, struct task_struct *task)
{
	const struct cookie_scan *scan = container_of(collector, struct cookie_scan, collector);

	if (!scan->snapshot)
		clear_bit(task->pid, scan->unwind->pending);
}

static void collect(struct trace_unwind *unwind, bool snapshot)
{
	struct cookie_scan scan = {
		.collector = {
			.tracer = &trace_unwind_tracer,
			.wants = wants,
			.deliver = deliver,
			.delivered = clear_pending,
		},
		.unwind = unwind,
		.snapshot = snapshot,
	};

	if (!scan_buffer(&scan) &&
	    (scan.missing || (scan.consumed && !bitmap_empty(unwind->pending, PID_MAX_LIMIT))))
		unwind_deferred_collect(&scan.collector, NULL);
	kvfree(scan.slots);
}

/* Clears one bit at a time, atomically, because tasks may be setting their own bits. */
static void clear_pids(unsigned long *pids)
{
	unsigned int pid;

	for_each_set_bit(pid, pids, PID_MAX_LIMIT)
		clear_bit(pid, pids);
}

/*
 * Collects the stacks that the snapshot lacks, unless that was done already.  Unless
 * @only_snapshot is set, does the same for the main buffer.  On return no more stacks are
 * written to the snapshot, nor to the main buffer if it was completed with tracing off.
 */
static void complete_trace(struct trace_unwind *unwind, bool only_snapshot)
{
	unsigned long snapshot_at = READ_ONCE(unwind->snapshot_at);

	lockdep_assert_held(&unwind->collect_lock);
	if (only_snapshot && !snapshot_at)
		return;

	/* Wait for the events that were being written when tracing stopped. */
	synchronize_rcu();
	if (snapshot_at) {
		collect(unwind, true);
		cmpxchg(&unwind->snapshot_at, snapshot_at, 0);
	}
	if (!only_snapshot) {
		if (!tracer_tracing_is_on(unwind->tr))
			WRITE_ONCE(unwind->incomplete, false);
		collect(unwind, false);
		/*
		 * Drop the remaining requests of a stopped trace.  A kernel without remote walks
		 * has collected nothing, so there each task still delivers its stack when it
		 * wakes.
		 */
		if (IS_ENABLED(CONFIG_UNWIND_USER_REMOTE) && !tracer_tracing_is_on(unwind->tr))
			clear_pids(unwind->pending);
	}
	/* Wait for the tasks that are in the middle of delivering their own stacks. */
	synchronize_rcu();
}

/**
 * trace_unwind_open - complete a trace that is about to be read as text
 * @iter: The new iterator of the trace or snapshot file.  Needs trace_unwind_tail_close().
 *
 * Context: May sleep.  Must not hold trace_types_lock, since a walk can wait for file I/O.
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
	if (stopped || READ_ONCE(unwind->overflow_bytes))
		missing = count_missing(unwind, snapshot);
	/* Report nothing missing in a running trace, where most such stacks are yet to come. */
	trace_unwind_tail_open(unwind, iter, stopped ? missing : 0);
	mutex_unlock(&unwind->collect_lock);
}

/**
 * trace_unwind_catch_up - get the stacks that a consuming reader would otherwise miss
 * @iter: The iterator of that reader, which is about to look for more events.
 *
 * A trigger can stop the trace or take a snapshot in any context, and so cannot collect the
 * missing stacks itself.  The reader does so here.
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
	trace_unwind_refill(iter, trace_unwind_write_overflow);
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
 * trace_unwind_forget - drop the pending requests of a trace that is about to be cleared
 * @tr: The instance, to which the caller holds a reference.
 *
 * Context: As for trace_unwind_open().
 */
void trace_unwind_forget(struct trace_array *tr)
{
	struct trace_unwind *unwind = trace_unwind_of(tr);

	if (!unwind)
		return;
	/* The snapshot is not being cleared, so collect its stacks before dropping anything. */
	trace_unwind_snapshot_done(tr);
	clear_pids(unwind->pending);
	clear_pids(unwind->written);
	trace_unwind_overflow_filter(unwind, trace_unwind_generation(unwind, false), NULL, NULL);
}

/**
 * trace_unwind_stop_begin - note that a user is about to switch tracing off
 * @tr: The instance, to which the caller holds a reference.
 *
 * Until trace_unwind_stop_end(), a reader of trace_pipe waits instead of seeing end of file.
 *
 * Context: Any.
 * Return: The value to pass to trace_unwind_stop_end() once tracing is off.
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

	/*
	 * The caller has seen tracing off.  Read @stopping after that, to pair with the full
	 * barrier in trace_unwind_stop_begin(), which raises @stopping before tracing is
	 * switched off.
	 */
	smp_rmb();
	if (!unwind || !atomic_read(&unwind->stopping))
		return 0;
	return wait_var_event_interruptible(&unwind->stopping,
					    !atomic_read(&unwind->stopping)) ?: 1;
}
