// SPDX-License-Identifier: GPL-2.0
/*
 * Collects the user stacks of tasks that were sampled and are still in the kernel.
 *
 * A task delivers its own stack only on its way back to user space, so a task that sleeps
 * until the recording ends would leave samples with no user half.  The process that owns
 * the events therefore walks those stacks remotely, when it flushes or disables an event.
 * A disabled event is "draining", and still receives stacks, until that collection is over.
 */
#include <linux/circ_buf.h>
#include <linux/mutex.h>
#include <linux/smp.h>
#include <linux/unwind_interp.h>
#include <linux/unwind_remote.h>

#include "deferred.h"
#include "deferred_session.h"
#include "internal.h"

/**
 * struct session_collector - one collection for a session
 * @collector: What kernel/unwind needs for the collection.
 * @stop_if_full: The caller can read the ring buffers and try again.  So stop with
 *	-ENOBUFS when a ring buffer is nearly full, rather than lose a record.
 */
struct session_collector {
	struct unwind_collector	collector;
	bool			stop_if_full;
};

/**
 * struct collected_delivery - a collected stack on its way to the ring buffers
 * @delivery: The state that deferred.c writes the stack with.
 * @no_room: Set if the record was kept out of a ring buffer that is nearly full.
 */
struct collected_delivery {
	struct perf_deferred_delivery	delivery;
	bool				no_room;
};

/* Collected stacks leave a quarter of the ring buffer free, so that no sample is lost to them. */
static bool has_room(struct perf_event *event, struct perf_buffer *rb, unsigned int size)
{
	unsigned long head = local_read(&rb->head), tail = READ_ONCE(rb->user_page->data_tail);
	unsigned long total = perf_data_size(rb);

	/* In these cases the caller could make no more room by reading the ring buffer. */
	if (rb->overwrite || !total || head == tail)
		return true;
	if (is_write_backward(event))
		swap(head, tail);
	return CIRC_SPACE(head, tail, total) >= size + total / 4;
}

static bool check_room(struct perf_deferred_delivery *delivery, struct perf_event *event,
		       struct perf_buffer *rb, unsigned int size)
{
	if (has_room(event, rb, size))
		return true;
	container_of(delivery, struct collected_delivery, delivery)->no_room = true;
	return false;
}

static void deliver_on_task(struct task_struct *task, void *delivery)
{
	perf_deferred_deliver_local(delivery);
}

static int deliver_collected(struct unwind_collector *collector, const struct unwind_stack *stack)
{
	struct collected_delivery collected = {
		.delivery.session = perf_deferred_session_of(collector->tracer),
		.delivery.stack = stack,
		.delivery.skip_task_events = true,
	};
	struct perf_deferred_delivery *delivery = &collected.delivery;

	delivery->interp = unwind_interp_frames(stack, READ_ONCE(collector->tracer->name_queue));
	if (container_of(collector, struct session_collector, collector)->stop_if_full)
		delivery->check_room = check_room;

	/*
	 * Prefer the CPU that took the sample.  In a ring buffer that overwrites old records,
	 * the stack then lasts at least as long as the sample does.
	 */
	smp_call_function_single(stack->cpu, perf_deferred_deliver_local, delivery, 1);
	if (!delivery->reached_cpu_event) {
		guard(preempt)();
		perf_deferred_deliver_local(delivery);
	}

	/* A task's own ring buffers may be written only while the task cannot run elsewhere. */
	if (READ_ONCE(stack->task->perf_event_ctxp)) {
		delivery->skip_cpu_events = true;
		delivery->skip_task_events = false;
		unwind_call_on_task(stack->task, deliver_on_task, delivery);
	}

	if (collected.no_room)
		return -ENOBUFS;
	return delivery->written ? 0 : -ENOENT;
}

/* Answers the session's pending request in @task, or in all tasks if @task is NULL. */
static int collect(struct perf_deferred_session *session, struct task_struct *task,
		   struct session_collector *sc)
{
	int err;

	sc->collector.tracer = &session->tracer;
	sc->collector.deliver = deliver_collected;

	/*
	 * Clear the flag before searching the tasks.  A sample that still saw the flag set has not
	 * set it again, but xchg() is fully ordered, so the search sees that sample's request.
	 */
	if (!task)
		xchg(&session->may_have_pending, false);
	err = unwind_deferred_collect(&sc->collector, task);
	if (err)
		WRITE_ONCE(session->may_have_pending, true);
	return err;
}

/**
 * perf_deferred_flush - handle PERF_EVENT_IOC_DEFERRED_FLUSH
 * @event: Any event of the session whose pending requests are to be answered.
 * @flags: 0 or %PERF_DEFERRED_FLUSH_NOWAIT.
 *
 * Context: May sleep.  No perf lock may be held, because a fork or an exit can need it.
 * Return: 0; -EINVAL if @event has no session or a flag is unknown; -ENOBUFS if a ring
 * buffer must be read first; or another error of unwind_deferred_collect().
 */
int perf_deferred_flush(struct perf_event *event, unsigned long flags)
{
	struct session_collector sc = { .collector.nowait = flags, .stop_if_full = true };

	if (!event->deferred_session || flags & ~PERF_DEFERRED_FLUSH_NOWAIT)
		return -EINVAL;
	return collect(event->deferred_session, NULL, &sc);
}

/**
 * perf_deferred_disable_begin - let an event receive stacks while it is being disabled
 * @event: Any event that PERF_EVENT_IOC_DISABLE is about to disable.
 *
 * @event, and its group if it is a leader, go on receiving stacks until the caller has
 * called perf_deferred_disable_end().
 *
 * Context: Any.
 */
void perf_deferred_disable_begin(struct perf_event *event)
{
	/* The increment is fully ordered, and pairs with perf_deferred_is_draining(). */
	if (event->deferred_session)
		atomic_fetch_inc(&event->deferred_draining);
}

/*
 * Whether hw.target is the only task that @event can have sampled.  An empty list of children
 * is not enough: a context switch can swap the events of a parent and its child, so the
 * original event can have moved to another task.
 */
static bool follows_one_task(struct perf_event *event)
{
	guard(rcu)();
	/*
	 * The list needs no lock.  A child that is being added or removed right now has no
	 * pending request from before the event was disabled.
	 */
	return event->hw.target && data_race(list_empty(&event->child_list)) &&
	       READ_ONCE(READ_ONCE(event->ctx)->task) == event->hw.target;
}

/**
 * perf_deferred_disable_end - collect the stacks for an event that has been disabled
 * @event: The event that was passed to perf_deferred_disable_begin().
 *
 * The event receives nothing afterwards, so a record that finds no room is lost.
 *
 * Context: As for perf_deferred_flush().
 */
void perf_deferred_disable_end(struct perf_event *event)
{
	struct perf_deferred_session *session = event->deferred_session;
	struct session_collector sc = {};

	if (!session)
		return;

	/* A tool may disable one event for each of many threads.  Avoid a search for each. */
	if (follows_one_task(event))
		collect(session, event->hw.target, &sc);
	else if (READ_ONCE(session->may_have_pending))
		collect(session, NULL, &sc);
	atomic_dec(&event->deferred_draining);
}

/**
 * perf_deferred_task_disable_begin - perf_deferred_disable_begin() for the prctl()
 * @event: An event of current that PR_TASK_PERF_EVENTS_DISABLE is about to disable.
 *
 * Marks @event, so that perf_deferred_task_disable_end() can find it again.
 *
 * Context: Under current->perf_event_mutex.
 */
void perf_deferred_task_disable_begin(struct perf_event *event)
{
	lockdep_assert_held(&current->perf_event_mutex);
	perf_deferred_disable_begin(event);
	event->deferred_prctl = event->deferred_session;
}

/* Returns the session of the first marked event of current, with a reference, or NULL. */
static struct perf_deferred_session *get_draining_session(void)
{
	struct perf_event *event;

	guard(mutex)(&current->perf_event_mutex);
	list_for_each_entry(event, &current->perf_event_list, owner_entry) {
		if (event->deferred_prctl) {
			perf_deferred_get_session(event->deferred_session);
			return event->deferred_session;
		}
	}
	return NULL;
}

/**
 * perf_deferred_task_disable_end - collect the stacks for the events that the prctl() disabled
 *
 * Collects once for each session.  Another thread may close the events meanwhile.
 *
 * Context: As for perf_deferred_flush().
 */
void perf_deferred_task_disable_end(void)
{
	struct perf_deferred_session *session;
	struct perf_event *event;

	while ((session = get_draining_session())) {
		struct session_collector sc = {};

		if (READ_ONCE(session->may_have_pending))
			collect(session, NULL, &sc);

		mutex_lock(&current->perf_event_mutex);
		list_for_each_entry(event, &current->perf_event_list, owner_entry) {
			if (event->deferred_prctl && event->deferred_session == session) {
				event->deferred_prctl = false;
				atomic_dec(&event->deferred_draining);
			}
		}
		mutex_unlock(&current->perf_event_mutex);
		perf_deferred_put_session(session);
	}
}
