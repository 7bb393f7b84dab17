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
#include "deferred-merge.h"
#include "deferred-queue.h"
#include "deferred-stitch.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "session.h"
#include "sframe/sframe.h"
#include "symbol.h"
#include "tool.h"

struct deferred_stitch {
	struct perf_session	*session;
	struct deferred_index	*index;		/* for a file */
	struct deferred_queue	*queue;		/* for a pipe */
	struct ip_callchain	*chain;		/* of the sample being delivered */
};

static int deferred_stitch__deliver(struct held_event *held,
				    const struct perf_record_callchain_deferred *record, void *data)
{
	struct deferred_stitch *stitch = data;

	if (held->event->header.type == PERF_RECORD_SAMPLE)
		perf_sample__merge_stack(&held->sample, stitch->session->evlist, record,
					 stitch->chain);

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
	stitch->chain = malloc(DEFERRED_CHAIN_SIZE);
	if (!stitch->chain)
		goto out_delete;

	if (perf_data__is_pipe(session->data)) {
		stitch->queue = deferred_queue__new(DEFERRED_QUEUE_SIZE, deferred_stitch__deliver,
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
	symbol_conf.linger_exited_threads = true;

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
