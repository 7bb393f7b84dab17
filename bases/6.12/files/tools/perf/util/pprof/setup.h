/* SPDX-License-Identifier: GPL-2.0 */
/* What the export to pprof needs of a session, beyond the usual handlers. */
#ifndef __PERF_PPROF_SETUP_H
#define __PERF_PPROF_SETUP_H

#include "util/callchain.h"
#include "util/env.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/header.h"
#include "util/session.h"
#include "util/tool.h"

/* A pipe's features end with an empty one, and a later perf writes some that are unknown here. */
static inline int process_feature(struct perf_session *session, union perf_event *event)
{
	if (event->feat.feat_id >= HEADER_LAST_FEATURE || event->header.size <= sizeof(event->feat))
		return 0;
	return perf_event__process_feature(session, event);
}

static inline void perf_tool__read_features(struct perf_tool *tool)
{
	tool->feature = process_feature;
}

static inline void perf_session__setup_callchains(struct perf_session *session)
{
	callchain_param_setup(evlist__combined_sample_type(session->evlist),
			      perf_env__arch(&session->header.env));
}

#endif /* __PERF_PPROF_SETUP_H */
