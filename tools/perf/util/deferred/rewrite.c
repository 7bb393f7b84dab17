// SPDX-License-Identifier: GPL-2.0
/* Write a joined sample back into an event, for code that takes events rather than samples. */
#include <string.h>
#include <linux/kernel.h>

#include "callchain.h"
#include "deferred/rewrite.h"
#include "deferred/status.h"
#include "event.h"
#include "sample.h"

/**
 * perf_sample__rewrite - copy a sample's event, with the joined callchain in it
 * @sample: A sample with a callchain.  If the callchain is too long for an event, the copy
 *	is truncated and @sample->stack_status says so.
 * @event: The event that @sample was parsed from.
 * @out: Gets the copy.  Must have %PERF_SAMPLE_MAX_SIZE bytes.
 * @spare: The number of bytes that the caller will append to the copy, a multiple of 8.
 *
 * Return: true, or false if not even an empty callchain would leave @spare bytes.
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
		stack_end__set(&sample->stack_status, UNWIND_USER_END_DEPTH);
	return true;
}
