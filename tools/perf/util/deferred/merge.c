// SPDX-License-Identifier: GPL-2.0
/* Make one ordinary callchain of a sample's own half and its user stack. */
#include <string.h>
#include <linux/kernel.h>

#include "callchain.h"
#include "deferred-merge.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "stack-end.h"

static void set_end(struct perf_sample *sample, enum unwind_user_end end)
{
	sample->stack_status = (sample->stack_status & ~UNWIND_USER_STATUS_END) | end;
}

static void merge(struct evlist *evlist, struct perf_sample *sample,
		  const struct perf_record_callchain_deferred *record, struct ip_callchain *chain)
{
	struct evsel *evsel = evlist__id2evsel(evlist, sample->id);
	u64 nr_kernel = sample->callchain->nr - 2;
	u64 *user = &chain->ips[nr_kernel + 1];
	u64 depth = record ? record->nr : 0;
	u64 nr_user;

	sample->stack_status = record ? evlist__stack_status(evlist, record) : STACK_END_MISSING;
	if (!record)
		evlist->stats.nr_unstitched_samples++;

	/* One record serves all events, so it is as deep as the deepest. */
	if (evsel && evsel->core.attr.sample_max_stack)
		depth = min_t(u64, depth, evsel->core.attr.sample_max_stack);

	/* A word from a corrupt stack must not pass for a context marker. */
	for (nr_user = 0; nr_user < depth && record->ips[nr_user] < PERF_CONTEXT_MAX; nr_user++)
		user[nr_user] = record->ips[nr_user];
	if (record && nr_user < record->nr)
		set_end(sample, nr_user < depth ? UNWIND_USER_END_BAD_FRAME :
						  UNWIND_USER_END_DEPTH);

	/* A sample of user code knows its first frame by itself. */
	if (!nr_user && sample->cpumode == PERF_RECORD_MISC_USER && sample->ip &&
	    sample->ip < PERF_CONTEXT_MAX)
		user[nr_user++] = sample->ip;

	memcpy(chain->ips, sample->callchain->ips, nr_kernel * sizeof(u64));
	chain->ips[nr_kernel] = PERF_CONTEXT_USER;
	chain->nr = nr_user ? nr_kernel + 1 + nr_user : nr_kernel;

	sample->recorded_callchain = sample->callchain;
	sample->callchain = chain;
	sample->deferred_callchain = false;
}

/* Whether the sample asked for a deferred stack, but was given frame pointers at once. */
static bool was_refused(struct evlist *evlist, const struct perf_sample *sample)
{
	const struct ip_callchain *chain = sample->callchain;
	struct evsel *evsel = evlist__id2evsel(evlist, sample->id);

	for (u64 i = 0; evsel && evsel->core.attr.defer_callchain && i < chain->nr; i++) {
		if (chain->ips[i] == PERF_CONTEXT_USER)
			return true;
	}
	return false;
}

/**
 * perf_sample__merge_stack - give a sample its user stack, and say how that ends
 * @sample: Parsed from a PERF_RECORD_SAMPLE, deferred or not.
 * @evlist: Has its event.
 * @record: Its user stack, or NULL.
 * @chain: %DEFERRED_CHAIN_SIZE bytes, which the sample may point to afterwards.
 */
void perf_sample__merge_stack(struct perf_sample *sample, struct evlist *evlist,
			      const struct perf_record_callchain_deferred *record,
			      struct ip_callchain *chain)
{
	if (sample->deferred_callchain)
		merge(evlist, sample, record, chain);
	else if (sample->callchain && was_refused(evlist, sample))
		sample->stack_status = STACK_END_IMMEDIATE;
}

/**
 * perf_sample__rewrite - make the event that a sample would be without deferral
 * @sample: Has a callchain.  If that is too long for an event, it is cut and marked so.
 * @event: What it was parsed from.
 * @out: %PERF_SAMPLE_MAX_SIZE bytes.
 * @spare: How many more bytes the event must be able to take: a multiple of 8.
 *
 * Return: Whether there is that much room.  If not, @out is of no use.
 */
bool perf_sample__rewrite(struct perf_sample *sample, const union perf_event *event,
			  union perf_event *out, size_t spare)
{
	const struct ip_callchain *old = sample->recorded_callchain ?: sample->callchain;
	size_t before = (const void *)old - (const void *)event;
	const void *rest = &old->ips[old->nr];
	size_t after = (const void *)event + event->header.size - rest;
	size_t fixed = before + sizeof(*old) + after + spare;
	struct ip_callchain *chain = (void *)out + before;

	if (fixed >= PERF_SAMPLE_MAX_SIZE)
		return false;

	memcpy(out, event, before);
	chain->nr = min_t(u64, sample->callchain->nr,
			  (PERF_SAMPLE_MAX_SIZE - 1 - fixed) / sizeof(u64));
	memcpy(chain->ips, sample->callchain->ips, chain->nr * sizeof(u64));
	memcpy(&chain->ips[chain->nr], rest, after);
	out->header.size = fixed - spare + chain->nr * sizeof(u64);

	if (chain->nr < sample->callchain->nr)
		set_end(sample, UNWIND_USER_END_DEPTH);
	return true;
}
