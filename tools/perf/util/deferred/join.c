// SPDX-License-Identifier: GPL-2.0
/*
 * Join each sample with its deferred user stack, on the way from a session to its tool.
 *
 * The kernel writes such a callchain in two halves.  The sample has the kernel frames and
 * a cookie.  A later PERF_RECORD_CALLCHAIN_DEFERRED has the same cookie and the user
 * frames.  This file finds that record, and merge.c makes one callchain of the two.  The
 * tool gets each sample in its usual turn, with an ordinary callchain.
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
#include "deferred/index.h"
#include "deferred/join.h"
#include "deferred/merge.h"
#include "deferred/queue.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "session.h"
#include "sframe/sframe.h"
#include "symbol.h"
#include "tool.h"

struct deferred_join {
	struct perf_session	*session;
	/* The joined callchain of the sample that is being delivered. */
	struct ip_callchain	*chain;
	/* Every user stack of a file.  NULL for a pipe, which cannot be read twice. */
	struct deferred_index	*index;
	/* Holds the events of a pipe back until their user stacks arrive.  NULL for a file. */
	struct deferred_queue	*queue;
};

/*
 * Pass @event to the session's tool.  If it is a deferred sample, first join it with @record,
 * which is its user stack, or NULL if none was found.
 */
static int deferred_join__deliver(struct deferred_join *join, union perf_event *event,
				  struct perf_sample *sample,
				  const struct perf_record_callchain_deferred *record,
				  u64 file_offset, const char *file_path)
{
	if (event->header.type == PERF_RECORD_SAMPLE)
		perf_sample__merge_stack(sample, join->session->evlist, record, join->chain);

	return perf_session__deliver_parsed_event(join->session, event, sample, file_offset,
						  file_path);
}

static int deferred_join__deliver_held(struct held_event *held,
				       const struct perf_record_callchain_deferred *record,
				       void *join)
{
	return deferred_join__deliver(join, held->event, &held->sample, record, held->file_offset,
				      held->file_path);
}

/**
 * deferred_join__event - pass one of the kernel's events on to the session's tool
 * @join: The session's joining state.
 * @event: The next event, after the session has sorted the events by time.
 * @file_offset: Where @event is in its file, for messages.
 * @file_path: The name of that file, which must outlive @join.
 *
 * Return: 0, or a negative error from parsing or from the tool.
 */
int deferred_join__event(struct deferred_join *join, union perf_event *event,
			 u64 file_offset, const char *file_path)
{
	const struct perf_record_callchain_deferred *record = NULL;
	struct evlist *evlist = join->session->evlist;
	struct perf_sample sample;
	int err;

	if (join->queue)
		return deferred_queue__add(join->queue, evlist, event, file_offset, file_path);

	perf_sample__init(&sample, /*all=*/false);
	err = evlist__parse_sample(evlist, event, &sample);
	if (err) {
		pr_err("Can't parse sample, err = %d\n", err);
		goto out;
	}

	if (sample.deferred_callchain && join->index)
		record = deferred_index__find(join->index, sample.tid, sample.deferred_cookie);
	err = deferred_join__deliver(join, event, &sample, record, file_offset, file_path);
out:
	perf_sample__exit(&sample);
	return err;
}

/**
 * deferred_join__flush - at the end of a pipe, deliver the events that are still held back
 * @join: The session's joining state, or NULL.
 *
 * Return: 0, or a negative error from the tool.
 */
int deferred_join__flush(struct deferred_join *join)
{
	return join && join->queue ? deferred_queue__flush(join->queue) : 0;
}

static int deferred_join__init(struct deferred_join *join, struct perf_session *session)
{
	join->session = session;
	join->chain = malloc(DEFERRED_CHAIN_SIZE);
	if (!join->chain)
		return -ENOMEM;

	if (!perf_data__is_pipe(session->data)) {
		struct deferred_index *index = deferred_index__new(session);

		if (IS_ERR(index))
			return PTR_ERR(index);
		join->index = index;
	}

	if (perf_data__is_pipe(session->data)) {
		join->queue = deferred_queue__new(DEFERRED_QUEUE_SIZE, deferred_join__deliver_held,
						  join);
		if (!join->queue)
			return -ENOMEM;
	}
	return 0;
}

void deferred_join__delete(struct deferred_join *join)
{
	if (!join)
		return;

	deferred_queue__delete(join->queue);
	deferred_index__delete(join->index);
	free(join->chain);
	free(join);
}

/**
 * perf_session__start_joining - set @session->deferred_join if some event defers callchains
 * @session: A session that reads.  It owns the joining state from then on.
 *
 * Call this before the first event.  A pipe brings its attrs as events, so call it again
 * after each attr.  For a file, the call reads all the data once to index the user stacks.
 *
 * Return: 0, or a negative error, which has been explained to the user.
 */
int perf_session__start_joining(struct perf_session *session)
{
	struct deferred_join *join;
	char sbuf[STRERR_BUFSIZE];
	int err;

	if (session->deferred_join || !evlist__first_deferring(session->evlist))
		return 0;
	sframe_symbols__enable();
	symbol_conf.keep_recent_exited_threads = true;

	/* A raw dump (-D) shows the two halves as they were recorded. */
	if (!session->tool->merge_deferred_callchains || dump_trace)
		return 0;

	join = zalloc(sizeof(*join));
	err = join ? deferred_join__init(join, session) : -ENOMEM;
	if (err) {
		pr_err("Can't read the deferred callchains: %s\n",
		       str_error_r(-err, sbuf, sizeof(sbuf)));
		deferred_join__delete(join);
		return err;
	}
	session->deferred_join = join;
	return 0;
}
