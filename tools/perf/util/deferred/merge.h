/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_MERGE_H
#define __PERF_DEFERRED_MERGE_H

#include <stdbool.h>
#include <stddef.h>

struct evlist;
struct ip_callchain;
struct perf_record_callchain_deferred;
struct perf_sample;
union perf_event;

/* Each half comes from one event. */
#define DEFERRED_CHAIN_SIZE	(2 * PERF_SAMPLE_MAX_SIZE)

void perf_sample__merge_stack(struct perf_sample *sample, struct evlist *evlist,
			      const struct perf_record_callchain_deferred *record,
			      struct ip_callchain *chain);
bool perf_sample__rewrite(struct perf_sample *sample, const union perf_event *event,
			  union perf_event *out, size_t spare);

#endif /* __PERF_DEFERRED_MERGE_H */
