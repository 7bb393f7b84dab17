// SPDX-License-Identifier: GPL-2.0
/*
 * Joining for commands that read the ring buffers themselves, such as perf top and perf trace.
 *
 * This is a filter.  The kernel's events go in, and come out in time order with ordinary
 * callchains.  A sample holds up all later events until its user stack arrives.  If that takes
 * long, the filter asks the kernel to collect the stack from the sleeping thread.
 *
 * A "round" is one pass of the command over all its ring buffers.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/mmap.h>

#include "accessors.h"
#include "deferred/collect.h"
#include "deferred/live.h"
#include "deferred/merge.h"
#include "deferred/queue.h"
#include "deferred/rewrite.h"
#include "deferred/status.h"
#include "event.h"
#include "evlist.h"
#include "interp/interp.h"
#include "mmap.h"
#include "names/dso-contents.h"
#include "ordered-events.h"
#include "sframe/sframe.h"
#include "symbol.h"
#include "time-utils.h"

/*
 * A joined callchain has no place for the stack's cookie and status, and joining can change the
 * sample's ip.  So the filter appends a struct trailer to the sample.  MISC_TRAILER in header.misc
 * says that a sample has a trailer.  Samples do not otherwise use that bit.
 */
#define MISC_TRAILER	PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT

struct trailer {
	u64	cookie;
	u64	status;
	u64	ip;
};

/* Collected stacks take one round to be read, and another to be sorted by time. */
#define ROUNDS_TO_ARRIVE	2
/* How long a sample waits for its stack if the kernel cannot collect stacks. */
#define NO_COLLECT_WAIT_MS	1000
/* How long to retry a collection that is waiting for a side table or a page. */
#define RETRY_TIMEOUT_MS	10000

/**
 * struct deferred_live - the state of the filter
 * @evlist: The events whose ring buffers are read.
 * @order: The first stage, which sorts events by time.
 * @queue: The second stage, which holds events back until their stacks have arrived.
 * @deliver: Gets the events that leave @queue.
 * @data: Passed to @deliver.
 * @newest: The time stamp of the newest event so far.
 * @blocked_since: When @queue was last empty or stacks were last collected, by rdclock().
 * @collected_until: The value of @newest at the last collection that will not be retried.
 * @all_collected_at: When @queue was last empty or a collection last succeeded, by
 *	rdclock().
 * @rounds_left: The number of rounds until the samples up to @collected_until stop waiting,
 *	or 0 if no collected stacks are on their way.
 * @cannot_collect: The kernel has refused to collect stacks.
 * @chain: The joined callchain of the sample that is being delivered.
 * @out: The rewritten event of that sample.
 */
struct deferred_live {
	struct evlist			*evlist;
	struct ordered_events		order;
	struct deferred_queue		*queue;
	deferred_live__deliver_t	deliver;
	void				*data;
	u64				newest;
	u64				blocked_since;
	u64				collected_until;
	u64				all_collected_at;
	int				rounds_left;
	bool				cannot_collect;
	u64				chain[DEFERRED_CHAIN_SIZE / sizeof(u64)];
	u64				out[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
};

static int deliver_joined(struct held_event *held,
			  const struct perf_record_callchain_deferred *record, void *data)
{
	struct deferred_live *live = data;
	union perf_event *out = (void *)live->out, *event = held->event;
	struct perf_sample *sample = &held->sample;
	struct trailer *trailer;

	if (event->header.type == PERF_RECORD_CALLCHAIN_DEFERRED)
		return 0;
	if (event->header.type == PERF_RECORD_SAMPLE)
		perf_sample__merge_stack(sample, live->evlist, record, (void *)live->chain);
	if ((!sample->deferred_cookie && !sample->stack_status) ||
	    !perf_sample__rewrite(sample, event, out, sizeof(*trailer)))
		return live->deliver(event, live->data);

	trailer = (void *)out + out->header.size;
	*trailer = (struct trailer) { sample->deferred_cookie, sample->stack_status, sample->ip };
	out->header.size += sizeof(*trailer);
	out->header.misc |= MISC_TRAILER;
	return live->deliver(out, live->data);
}

/* Restore the cookie and the status of @sample, after parsing an @event from the filter. */
void perf_sample__read_live_status(struct perf_sample *sample, const union perf_event *event)
{
	const struct trailer *end = (const void *)event + event->header.size;

	if (event->header.type == PERF_RECORD_SAMPLE && event->header.misc & MISC_TRAILER) {
		sample->deferred_cookie = end[-1].cookie;
		sample->stack_status = end[-1].status;
		sample->ip = end[-1].ip;
	}
}

static int deliver_ordered(struct ordered_events *order, struct ordered_event *event)
{
	struct deferred_live *live = order->data;

	return deferred_queue__add(live->queue, live->evlist, event->event, 0, NULL);
}

/* Feed the filter an event from a ring buffer, which is copied.  Returns 0 or an error. */
int deferred_live__event(struct deferred_live *live, union perf_event *event)
{
	u64 time = 0;
	int err;

	err = evlist__parse_sample_timestamp(live->evlist, event, &time);
	if (err && err != -1)
		return err;

	err = ordered_events__queue(&live->order, event, time, 0, NULL);
	if (err == -ETIME)
		return deferred_queue__add(live->queue, live->evlist, event, 0, NULL);
	live->newest = max(live->newest, time);
	return err;
}

static void collect_if_blocked(struct deferred_live *live)
{
	u64 wait_ms = live->cannot_collect ? NO_COLLECT_WAIT_MS : DEFERRED_COLLECT_MS;
	u64 now = rdclock();
	int err;

	if (deferred_queue__is_empty(live->queue)) {
		live->blocked_since = now;
		live->all_collected_at = now;
	}
	if (live->rounds_left || now - live->blocked_since < wait_ms * NSEC_PER_MSEC)
		return;

	/* If the ring buffers are full, try again after the next round has emptied them. */
	err = evlist__collect_stacks(live->evlist);
	if (err == -ENOBUFS)
		return;
	if (err && err != -EAGAIN && !live->cannot_collect) {
		live->cannot_collect = true;
		return;
	}
	live->blocked_since = now;
	if (!err)
		live->all_collected_at = now;
	if (err == -EAGAIN && now - live->all_collected_at < RETRY_TIMEOUT_MS * NSEC_PER_MSEC)
		return;
	live->collected_until = live->newest;
	live->rounds_left = ROUNDS_TO_ARRIVE;
}

/**
 * deferred_live__round - deliver the events that are ready, and collect overdue stacks
 * @live: The filter, or NULL.
 *
 * Call this after each pass over all the ring buffers.
 *
 * Return: 0 or a negative error.
 */
int deferred_live__round(struct deferred_live *live)
{
	int err;

	if (!live)
		return 0;

	err = interp_queue__load() ?: ordered_events__flush(&live->order, OE_FLUSH__ROUND);
	if (!err && live->rounds_left && !--live->rounds_left)
		err = deferred_queue__expire(live->queue, live->collected_until);
	if (!err)
		collect_if_blocked(live);
	return err;
}

/*
 * Whether the filter holds events, and so needs more rounds even if no new event comes.  @live
 * may be NULL.
 */
bool deferred_live__is_holding(const struct deferred_live *live)
{
	return live && (live->order.nr_events || !deferred_queue__is_empty(live->queue));
}

static int read_buffers(void *data)
{
	struct deferred_live *live = data;
	struct evlist *evlist = live->evlist;
	struct mmap *rings = evlist__ring_buffers(evlist);
	union perf_event *event;
	int err = 0;

	for (int i = 0; !err && rings && i < evlist__core(evlist)->nr_mmaps; i++) {
		struct perf_mmap *map = &rings[i].core;

		if (perf_mmap__read_init(map) < 0)
			continue;
		while (!err && (event = perf_mmap__read_event(map))) {
			err = deferred_live__event(live, event);
			perf_mmap__consume(map);
		}
		perf_mmap__read_done(map);
	}
	return err;
}

/**
 * deferred_live__finish - collect the last stacks, disable the events and deliver everything
 * @live: The filter, or NULL.
 *
 * Return: 0 or a negative error.
 */
int deferred_live__finish(struct deferred_live *live)
{
	int err;

	if (!live)
		return 0;

	err = evlist__collect_all_stacks(live->evlist, read_buffers, live) ?: read_buffers(live);
	evlist__disable(live->evlist);
	err = err ?: read_buffers(live);
	err = err ?: interp_queue__load();
	return err ?: ordered_events__flush(&live->order, OE_FLUSH__TOP) ?:
	       deferred_queue__flush(live->queue);
}

/**
 * deferred_live__new - make a filter, for use by one thread
 * @evlist: Open events, some of which defer their callchains.  Must outlive the filter.
 * @deliver: Gets the events in time order, with joined callchains.
 * @data: Passed to @deliver.
 *
 * Return: The filter, to be freed with deferred_live__delete(), or NULL if memory ran out.
 */
struct deferred_live *deferred_live__new(struct evlist *evlist, deferred_live__deliver_t deliver,
					 void *data)
{
	struct deferred_live *live = zalloc(sizeof(*live));

	if (live)
		live->queue = deferred_queue__new(DEFERRED_QUEUE_SIZE, deliver_joined, live);
	if (!live || !live->queue) {
		free(live);
		return NULL;
	}

	live->evlist = evlist;
	live->deliver = deliver;
	live->data = data;
	live->blocked_since = rdclock();
	live->all_collected_at = live->blocked_since;
	ordered_events__init(&live->order, deliver_ordered, live);
	ordered_events__set_copy_on_queue(&live->order, true);

	evlist__ask_for_stack_ends(evlist);
	sframe_symbols__enable();
	dso_contents__live = true;
	symbol_conf.keep_recent_exited_threads = true;
	return live;
}

void deferred_live__delete(struct deferred_live *live)
{
	if (!live)
		return;
	ordered_events__free(&live->order);
	deferred_queue__delete(live->queue);
	free(live);
}
