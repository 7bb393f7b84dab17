/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_PLAIN_H
#define __PERF_DEFERRED_PLAIN_H

#include <stdbool.h>

#include "stack-end.h"

/* With a context marker */
#define MAX_LABEL_WORDS	(1 + MAX_STACK_LABELS)

struct evsel;
struct perf_sample;
struct perf_session;
union perf_event;

bool perf_sample__make_plain(struct perf_sample *sample, const union perf_event *event,
			     union perf_event *out);
int stack_end__label_words(u16 status, u64 words[MAX_LABEL_WORDS]);
bool perf_event__name_label(union perf_event *out, bool *named, const struct perf_sample *sample,
			    const struct evsel *evsel);
bool evsel__was_merged(const struct evsel *evsel);
void perf_session__name_merged(struct perf_session *session);
void perf_event__make_attr_plain(const union perf_event *event, union perf_event *out);
void perf_session__make_header_plain(struct perf_session *session);
int perf_file__shorten_attrs(int fd);

#endif /* __PERF_DEFERRED_PLAIN_H */
