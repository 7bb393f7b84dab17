// SPDX-License-Identifier: GPL-2.0
/* Make one ordinary callchain of a sample's kernel frames and its deferred user stack. */
#include <string.h>
#include <linux/kernel.h>

#include "accessors.h"
#include "callchain.h"
#include "deferred/merge.h"
#include "deferred/status.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "interp/interp.h"

/* Add any interpreter's frames in @record to the @nr native ones in @user.  Returns the total. */
static u64 add_interp_frames(struct evlist *evlist, struct evsel *evsel, struct perf_sample *sample,
			     const struct perf_record_callchain_deferred *record, u64 *user, u64 nr)
{
	const struct unwind_interp_stack *stack = evlist__interp_stack(evlist, record);
	u64 depth = evsel ? evsel->core.attr.sample_max_stack : 0;

	if (!stack)
		return nr;
	nr = interp_stack__merge(stack, depth ?: ~0ULL, (const u64 *)record->ips, nr, user,
				 &sample->stack_status);

	/*
	 * If the sampled frame has been hidden or replaced, attribute the sample to the frame that
	 * is now innermost.
	 */
	if (sample->cpumode == PERF_RECORD_MISC_USER && user[0] != record->ips[0])
		sample->ip = user[0];
	return nr;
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
		evlist__stats(evlist)->nr_unjoined_samples++;

	/*
	 * One stack record serves all perf events, and has the largest depth that any of them
	 * asked for.  Cut it to the depth of this sample's event.
	 */
	if (evsel && evsel->core.attr.sample_max_stack)
		depth = min_t(u64, depth, evsel->core.attr.sample_max_stack);

	/* Stop at a frame so high that perf would take it for a PERF_CONTEXT_* marker. */
	for (nr_user = 0; nr_user < depth && record->ips[nr_user] < PERF_CONTEXT_MAX; nr_user++)
		user[nr_user] = record->ips[nr_user];
	if (record && nr_user < record->nr)
		stack_end__set(&sample->stack_status, nr_user < depth ? UNWIND_USER_END_BAD_FRAME :
									UNWIND_USER_END_DEPTH);

	if (nr_user && interp__enabled)
		nr_user = add_interp_frames(evlist, evsel, sample, record, user, nr_user);

	/* Even without a user stack, a sample taken in user mode has its first frame: its ip. */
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

/*
 * Return the index of PERF_CONTEXT_USER in the callchain of @sample, if its event asks for deferred
 * stacks but the kernel has put user frames in the sample itself.  Otherwise return -1.
 */
int evlist__find_user_marker(struct evlist *evlist, const struct perf_sample *sample)
{
	const struct ip_callchain *chain = sample->callchain;
	struct evsel *evsel = evlist__id2evsel(evlist, sample->id);

	for (u64 i = 0; chain && evsel && evsel->core.attr.defer_callchain && i < chain->nr; i++) {
		if (chain->ips[i] == PERF_CONTEXT_USER)
			return i;
	}
	return -1;
}

/*
 * Whether @record has more frames than @other, another copy of the same stack.  If both have the
 * same number of native frames, the larger record has more interpreter frames.
 */
bool perf_record__has_more_frames(const struct perf_record_callchain_deferred *record,
				  const struct perf_record_callchain_deferred *other)
{
	return record->nr != other->nr ? record->nr > other->nr :
					 record->header.size > other->header.size;
}

/*
 * Whether the kernel has put the whole user stack in @sample itself.  The kernel indicates that
 * with two PERF_CONTEXT_USER markers in a row.
 */
bool perf_sample__has_own_stack(const struct perf_sample *sample)
{
	const struct ip_callchain *chain = sample->callchain;

	for (u64 i = 0; chain && i + 2 < chain->nr; i++) {
		if (chain->ips[i] == PERF_CONTEXT_USER)
			return chain->ips[i + 1] == PERF_CONTEXT_USER;
	}
	return false;
}

/*
 * If @sample contains its whole user stack, make it look like a joined sample.  Its callchain is
 * copied to @chain without the duplicate of the context marker at the index @marker.
 */
static void take_own_stack(struct perf_sample *sample, u64 marker, struct ip_callchain *chain)
{
	struct ip_callchain *own = sample->callchain;

	if (!perf_sample__has_own_stack(sample))
		return;

	chain->nr = own->nr - 1;
	memcpy(chain->ips, own->ips, marker * sizeof(u64));
	memcpy(chain->ips + marker, own->ips + marker + 1, (chain->nr - marker) * sizeof(u64));
	sample->recorded_callchain = own;
	sample->callchain = chain;
	sample->stack_status = UNWIND_USER_END_OUTERMOST;
	/* The rest of perf recognizes a joined sample by a nonzero cookie.  Any value will do. */
	sample->deferred_cookie = 1;
}

/**
 * perf_sample__merge_stack - give a sample its user frames and the status of its stack
 * @sample: Parsed from a PERF_RECORD_SAMPLE.  It need not be deferred.
 * @evlist: The events of the recording.  Counts the samples that lack their stack.
 * @record: The sample's user stack, or NULL if that is missing.
 * @chain: A buffer of %DEFERRED_CHAIN_SIZE bytes.  @sample->callchain may point to it
 *	afterwards.
 */
void perf_sample__merge_stack(struct perf_sample *sample, struct evlist *evlist,
			      const struct perf_record_callchain_deferred *record,
			      struct ip_callchain *chain)
{
	int marker;

	if (sample->deferred_callchain) {
		merge(evlist, sample, record, chain);
		return;
	}

	marker = evlist__find_user_marker(evlist, sample);
	if (marker < 0)
		return;
	/* The kernel could not defer the walk for this sample, and followed frame pointers. */
	sample->stack_status = STACK_END_IMMEDIATE;
	take_own_stack(sample, marker, chain);
}
