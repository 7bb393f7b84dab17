/* SPDX-License-Identifier: GPL-2.0 */
/* What the export to pprof needs of a session, beyond the usual handlers. */
#ifndef __PERF_PPROF_SETUP_H
#define __PERF_PPROF_SETUP_H

#include "util/callchain.h"
#include "util/evlist.h"
#include "util/header.h"
#include "util/session.h"
#include "util/tool.h"

static inline void perf_tool__read_features(struct perf_tool *tool)
{
	tool->feature = perf_event__process_feature;
}

static inline void perf_session__setup_callchains(struct perf_session *session)
{
	callchain_param_setup(evlist__combined_sample_type(session->evlist),
			      perf_session__e_machine(session, /*e_flags=*/NULL));
}

#endif /* __PERF_PPROF_SETUP_H */
