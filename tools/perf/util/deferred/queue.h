/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_QUEUE_H
#define __PERF_DEFERRED_QUEUE_H

#include <linux/types.h>

#include "sample.h"

struct deferred_queue;
struct evlist;
struct perf_record_callchain_deferred;
union perf_event;

/*
 * The limit on a queue's size, in bytes.  That is roughly half a minute of samples from one busy
 * CPU, at 4 kHz with shallow stacks.
 */
#define DEFERRED_QUEUE_SIZE	(128 << 20)

/* An event as it leaves the queue, already parsed.  It is valid only during the callback. */
struct held_event {
	union perf_event	*event;
	struct perf_sample	sample;
	u64			file_offset;
	const char		*file_path;
};

/*
 * @record is the user stack if @held is a deferred sample whose stack arrived in time, and NULL
 * otherwise.  Returns 0, or a negative error that stops the delivery.
 */
typedef int (*deferred_queue__deliver_t)(struct held_event *held,
					 const struct perf_record_callchain_deferred *record,
					 void *data);

struct deferred_queue *deferred_queue__new(size_t max_size, deferred_queue__deliver_t deliver,
					   void *data);
void deferred_queue__delete(struct deferred_queue *queue);

int deferred_queue__add(struct deferred_queue *queue, struct evlist *evlist,
			const union perf_event *event, u64 file_offset, const char *file_path);
int deferred_queue__flush(struct deferred_queue *queue);
int deferred_queue__expire(struct deferred_queue *queue, u64 time);
bool deferred_queue__is_empty(const struct deferred_queue *queue);

#endif /* __PERF_DEFERRED_QUEUE_H */
