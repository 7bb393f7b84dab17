/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_COMPAT_SAMPLE_H
#define __PERF_DEFERRED_COMPAT_SAMPLE_H

#include <stdbool.h>

#include "deferred/status.h"

/* The most callchain entries that a stack's labels take, with the context marker before them. */
#define MAX_LABEL_WORDS	(1 + MAX_STACK_LABELS)

struct evsel;
struct perf_sample;
struct perf_tool;
union perf_event;

int stack_end__label_words(u16 status, u64 words[MAX_LABEL_WORDS]);
bool perf_sample__make_compat(struct perf_sample *sample, const union perf_event *event,
			      union perf_event *out);
bool perf_event__name_label(union perf_event *out, bool *named, const struct perf_sample *sample,
			    const struct evsel *evsel);
int perf_sample__name_interp_frames(const struct perf_sample *sample, const struct evsel *evsel,
				    int (*write)(const struct perf_tool *, union perf_event *),
				    const struct perf_tool *tool);

#endif /* __PERF_DEFERRED_COMPAT_SAMPLE_H */
