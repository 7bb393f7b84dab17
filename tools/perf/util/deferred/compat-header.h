/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_COMPAT_HEADER_H
#define __PERF_DEFERRED_COMPAT_HEADER_H

#include <stdbool.h>

struct evsel;
struct perf_session;
union perf_event;

bool evsel__was_merged(const struct evsel *evsel);
void perf_session__name_merged(struct perf_session *session);
void perf_event__make_attr_compat(const union perf_event *event, union perf_event *out);
void perf_session__make_header_compat(struct perf_session *session);
int perf_file__shorten_attrs(int fd);

#endif /* __PERF_DEFERRED_COMPAT_HEADER_H */
