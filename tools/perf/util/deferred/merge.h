/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_MERGE_H
#define __PERF_DEFERRED_MERGE_H

#include <stdbool.h>

struct evlist;
struct ip_callchain;
struct perf_record_callchain_deferred;
struct perf_sample;

/* The most bytes in a joined callchain: two halves from one event each, and inlined methods. */
#define DEFERRED_CHAIN_SIZE	(3 * PERF_SAMPLE_MAX_SIZE)

bool perf_record__has_more_frames(const struct perf_record_callchain_deferred *record,
				  const struct perf_record_callchain_deferred *other);
int evlist__find_user_marker(struct evlist *evlist, const struct perf_sample *sample);
bool perf_sample__has_own_stack(const struct perf_sample *sample);
void perf_sample__merge_stack(struct perf_sample *sample, struct evlist *evlist,
			      const struct perf_record_callchain_deferred *record,
			      struct ip_callchain *chain);

#endif /* __PERF_DEFERRED_MERGE_H */
