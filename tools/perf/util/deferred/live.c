// SPDX-License-Identifier: GPL-2.0
/*
 * Stitching for commands that read the ring buffers themselves.
 *
 * This is a filter: the kernel's events go in, and come out in time order, with
 * ordinary callchains.  A sample holds up those behind it until its stack comes,
 * so if that takes long the kernel is asked to read it from the sleeping thread.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/mmap.h>

#include "deferred-collect.h"
#include "deferred-live.h"
#include "deferred-merge.h"
#include "deferred-queue.h"
#include "dso-contents.h"
#include "event.h"
#include "evlist.h"
#include "mmap.h"
#include "ordered-events.h"
#include "sframe/sframe.h"
#include "stack-end.h"
#include "symbol.h"
#include "time-utils.h"

/* What a callchain cannot say follows a sample that has this bit, unused in samples. */
#define MISC_TRAILER	PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT

struct trailer {
	u64	cookie;
	u64	status;
};

/* One to read the records that were asked for, and one to put them in order. */
#define ROUNDS_TO_ARRIVE	2
/* How long a sample waits on a kernel that cannot be asked. */
#define BLIND_WAIT_MS		1000
/* And if its stack needs a table or a page that is slow to come. */
#define PUT_OFF_MS		10000

/**
 * struct deferred_live - the filter's state
 * @evlist: The events.
 * @order: Holds events until no earlier one can come.
 * @queue: Then holds them until their stacks have come.
 * @deliver: Then gets them.
 * @data: For @deliver.
 * @newest: The time of the newest event.
 * @blocked_since: When the queue was last empty or the kernel last asked, by rdclock().
 * @asked_until: The value of @newest then.
 * @done_at: When the kernel last had no stack to put off, by rdclock().
 * @rounds_left: Until the samples up to @asked_until give up, or 0.
 * @blind: The kernel cannot be asked.
 * @chain: Of the sample being delivered.
 * @out: Its event.
 */
struct deferred_live {
	struct evlist			*evlist;
	struct ordered_events		order;
	struct deferred_queue		*queue;
	deferred_live__deliver_t	deliver;
	void				*data;
	u64				newest;
	u64				blocked_since;
	u64				asked_until;
	u64				done_at;
	int				rounds_left;
	bool				blind;
	u64				chain[DEFERRED_CHAIN_SIZE / sizeof(u64)];
	u64				out[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
};

static int deliver_stitched(struct held_event *held,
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
	*trailer = (struct trailer) { sample->deferred_cookie, sample->stack_status };
	out->header.size += sizeof(*trailer);
	out->header.misc |= MISC_TRAILER;
	return live->deliver(out, live->data);
}

/* Completes a sample that was parsed from an event that came out of the filter. */
void perf_sample__read_live_status(struct perf_sample *sample, const union perf_event *event)
{
	const struct trailer *end = (const void *)event + event->header.size;

	if (event->header.type == PERF_RECORD_SAMPLE && event->header.misc & MISC_TRAILER) {
		sample->deferred_cookie = end[-1].cookie;
		sample->stack_status = end[-1].status;
	}
}

static int deliver_ordered(struct ordered_events *order, struct ordered_event *event)
{
	struct deferred_live *live = order->data;

	return deferred_queue__add(live->queue, live->evlist, event->event, 0, NULL);
}

/* Takes a copy of an event from a ring buffer. */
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

static void ask_if_blocked(struct deferred_live *live)
{
	u64 now = rdclock(), wait_ms = live->blind ? BLIND_WAIT_MS : DEFERRED_COLLECT_MS;
	int err;

	if (deferred_queue__is_empty(live->queue)) {
		live->blocked_since = now;
		live->done_at = now;
	}
	if (live->rounds_left || now - live->blocked_since < wait_ms * NSEC_PER_MSEC)
		return;

	/* With the buffers full, go on after the next round. */
	err = evlist__collect_stacks(live->evlist);
	if (err == -ENOBUFS)
		return;
	if (err && err != -EAGAIN && !live->blind) {
		live->blind = true;
		return;
	}
	live->blocked_since = now;
	if (!err)
		live->done_at = now;
	if (err == -EAGAIN && now - live->done_at < PUT_OFF_MS * NSEC_PER_MSEC)
		return;
	live->asked_until = live->newest;
	live->rounds_left = ROUNDS_TO_ARRIVE;
}

/* Call after each pass over all the ring buffers.  @live may be NULL. */
int deferred_live__round(struct deferred_live *live)
{
	int err;

	if (!live)
		return 0;

	err = ordered_events__flush(&live->order, OE_FLUSH__ROUND);
	if (!err && live->rounds_left && !--live->rounds_left)
		err = deferred_queue__expire(live->queue, live->asked_until);
	if (!err)
		ask_if_blocked(live);
	return err;
}

/* Whether more rounds are needed, even if no event comes.  @live may be NULL. */
bool deferred_live__is_holding(const struct deferred_live *live)
{
	return live && (live->order.nr_events || !deferred_queue__is_empty(live->queue));
}

static int read_buffers(void *data)
{
	struct deferred_live *live = data;
	struct evlist *evlist = live->evlist;
	union perf_event *event;
	int err = 0;

	for (int i = 0; !err && evlist->mmap && i < evlist->core.nr_mmaps; i++) {
		struct perf_mmap *map = &evlist->mmap[i].core;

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

/* Stops the events, and delivers all that is left.  @live may be NULL. */
int deferred_live__finish(struct deferred_live *live)
{
	int err;

	if (!live)
		return 0;

	err = evlist__collect_all_stacks(live->evlist, read_buffers, live) ?: read_buffers(live);
	evlist__disable(live->evlist);
	return err ?: read_buffers(live) ?: ordered_events__flush(&live->order, OE_FLUSH__TOP) ?:
	       deferred_queue__flush(live->queue);
}

/* For an @evlist that is open and has deferring events.  NULL if there is no memory. */
struct deferred_live *deferred_live__new(struct evlist *evlist, deferred_live__deliver_t deliver,
					 void *data)
{
	struct deferred_live *live = zalloc(sizeof(*live));

	if (live)
		live->queue = deferred_queue__new(DEFERRED_QUEUE_SIZE, deliver_stitched, live);
	if (!live || !live->queue) {
		free(live);
		return NULL;
	}

	live->evlist = evlist;
	live->deliver = deliver;
	live->data = data;
	live->blocked_since = rdclock();
	live->done_at = live->blocked_since;
	ordered_events__init(&live->order, deliver_ordered, live);
	ordered_events__set_copy_on_queue(&live->order, true);

	evlist__ask_for_stack_ends(evlist);
	sframe_symbols__enable();
	dso_contents__live = true;
	symbol_conf.linger_exited_threads = true;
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
