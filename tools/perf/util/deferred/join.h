/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_JOIN_H
#define __PERF_DEFERRED_JOIN_H

#include <linux/types.h>

struct deferred_join;
struct perf_session;
union perf_event;

int perf_session__start_joining(struct perf_session *session);

int deferred_join__event(struct deferred_join *join, union perf_event *event,
			 u64 file_offset, const char *file_path);
int deferred_join__flush(struct deferred_join *join);
void deferred_join__delete(struct deferred_join *join);

#endif /* __PERF_DEFERRED_JOIN_H */
