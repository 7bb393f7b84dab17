/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_LIVE_H
#define __PERF_DEFERRED_LIVE_H

#include <stdbool.h>

struct deferred_live;
struct evlist;
struct perf_sample;
union perf_event;

/* While deferred_live__is_holding() is true, read the ring buffers at least this often. */
#define DEFERRED_LIVE_POLL_MS	10

/* Receives each joined event.  @event is valid only during the call.  Returns 0 or an error. */
typedef int (*deferred_live__deliver_t)(union perf_event *event, void *data);

struct deferred_live *deferred_live__new(struct evlist *evlist, deferred_live__deliver_t deliver,
					 void *data);
void deferred_live__delete(struct deferred_live *live);

int deferred_live__event(struct deferred_live *live, union perf_event *event);
int deferred_live__round(struct deferred_live *live);
bool deferred_live__is_holding(const struct deferred_live *live);
int deferred_live__finish(struct deferred_live *live);

void perf_sample__read_live_status(struct perf_sample *sample, const union perf_event *event);

#endif /* __PERF_DEFERRED_LIVE_H */
