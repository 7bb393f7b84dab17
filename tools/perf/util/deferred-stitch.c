// SPDX-License-Identifier: GPL-2.0
/*
 * Join the two halves of deferred callchains, on the way from a session to its
 * tool.  The tool gets each sample in its usual turn, with an ordinary callchain.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "callchain.h"
#include "data.h"
#include "debug.h"
#include "deferred-index.h"
#include "deferred-queue.h"
#include "deferred-stitch.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "session.h"
#include "sframe/sframe.h"
#include "stack-end.h"
#include "tool.h"

/* Roughly half a minute of one busy CPU, at 4 kHz with shallow stacks. */
#define MAX_HELD_BYTES	(128 << 20)

struct deferred_stitch {
	struct perf_session	*session;
	struct deferred_index	*index;		/* for a file */
	struct deferred_queue	*queue;		/* for a pipe */
	struct ip_callchain	*chain;		/* of the sample being delivered */
};

static void deferred_stitch__merge(struct deferred_stitch *stitch, struct perf_sample *sample,
				   const struct perf_record_callchain_deferred *record)
{
	struct evlist *evlist = stitch->session->evlist;
	struct evsel *evsel = evlist__id2evsel(evlist, sample->id);
	struct ip_callchain *chain = stitch->chain;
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
	if (record && nr_user < record->nr) {
		sample->stack_status &= ~UNWIND_USER_STATUS_END;
		sample->stack_status |= nr_user < depth ? UNWIND_USER_END_BAD_FRAME :
							  UNWIND_USER_END_DEPTH;
	}

	/* A sample of user code knows its first frame by itself. */
	if (!nr_user && sample->cpumode == PERF_RECORD_MISC_USER && sample->ip)
		user[nr_user++] = sample->ip;

	memcpy(chain->ips, sample->callchain->ips, nr_kernel * sizeof(u64));
	chain->ips[nr_kernel] = PERF_CONTEXT_USER;
	chain->nr = nr_user ? nr_kernel + 1 + nr_user : nr_kernel;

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

static int deferred_stitch__deliver(struct held_event *held,
				    const struct perf_record_callchain_deferred *record, void *data)
{
	struct deferred_stitch *stitch = data;

	if (held->sample.deferred_callchain)
		deferred_stitch__merge(stitch, &held->sample, record);
	else if (held->event->header.type == PERF_RECORD_SAMPLE && held->sample.callchain &&
		 was_refused(stitch->session->evlist, &held->sample))
		held->sample.stack_status = STACK_END_IMMEDIATE;

	return perf_session__deliver_parsed_event(stitch->session, held->event, &held->sample,
						  held->file_offset, held->file_path);
}

/* Takes each of the kernel's events, once it is in time order. */
int deferred_stitch__event(struct deferred_stitch *stitch, union perf_event *event,
			   u64 file_offset, const char *file_path)
{
	struct held_event held = {
		.event = event,
		.file_offset = file_offset,
		.file_path = file_path,
	};
	const struct perf_record_callchain_deferred *record = NULL;
	struct evlist *evlist = stitch->session->evlist;
	struct perf_sample *sample = &held.sample;
	int err;

	if (stitch->queue)
		return deferred_queue__add(stitch->queue, evlist, event, file_offset, file_path);

	err = evlist__parse_sample(evlist, event, sample);
	if (err) {
		pr_err("Can't parse sample, err = %d\n", err);
		goto out;
	}

	if (sample->deferred_callchain)
		record = deferred_index__find(stitch->index, sample->tid, sample->deferred_cookie);
	err = deferred_stitch__deliver(&held, record, stitch);
out:
	perf_sample__exit(sample);
	return err;
}

/* At the end of the input, deliver the samples that still wait. */
int deferred_stitch__flush(struct deferred_stitch *stitch)
{
	return stitch && stitch->queue ? deferred_queue__flush(stitch->queue) : 0;
}

static struct deferred_stitch *deferred_stitch__new(struct perf_session *session)
{
	struct deferred_stitch *stitch = zalloc(sizeof(*stitch));
	int err = -ENOMEM;

	if (!stitch)
		return ERR_PTR(err);

	stitch->session = session;
	/* Each half comes from one event. */
	stitch->chain = malloc(2 * PERF_SAMPLE_MAX_SIZE);
	if (!stitch->chain)
		goto out_delete;

	if (perf_data__is_pipe(session->data)) {
		stitch->queue = deferred_queue__new(MAX_HELD_BYTES, deferred_stitch__deliver,
						    stitch);
		if (!stitch->queue)
			goto out_delete;
	} else {
		struct deferred_index *index = deferred_index__new(session);

		if (IS_ERR(index)) {
			err = PTR_ERR(index);
			goto out_delete;
		}
		stitch->index = index;
	}
	return stitch;

out_delete:
	deferred_stitch__delete(stitch);
	return ERR_PTR(err);
}

void deferred_stitch__delete(struct deferred_stitch *stitch)
{
	if (!stitch)
		return;

	deferred_queue__delete(stitch->queue);
	deferred_index__delete(stitch->index);
	free(stitch->chain);
	free(stitch);
}

/*
 * Set session->stitch if it is needed.  Call this before the first event, and
 * again for each attr that a pipe brings.
 */
int perf_session__start_stitching(struct perf_session *session)
{
	struct deferred_stitch *stitch;
	char sbuf[STRERR_BUFSIZE];

	if (session->stitch || !evlist__first_deferring(session->evlist))
		return 0;
	sframe_symbols__enable();

	/* A dump shows the events as they were recorded. */
	if (!session->tool->merge_deferred_callchains || dump_trace)
		return 0;

	stitch = deferred_stitch__new(session);
	if (IS_ERR(stitch)) {
		pr_err("Can't read the deferred callchains: %s\n",
		       str_error_r(-PTR_ERR(stitch), sbuf, sizeof(sbuf)));
		return PTR_ERR(stitch);
	}
	session->stitch = stitch;
	return 0;
}
