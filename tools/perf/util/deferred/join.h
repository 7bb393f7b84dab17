/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_STITCH_H
#define __PERF_DEFERRED_STITCH_H

#include <linux/types.h>

struct deferred_stitch;
struct perf_session;
union perf_event;

int perf_session__start_stitching(struct perf_session *session);

int deferred_stitch__event(struct deferred_stitch *stitch, union perf_event *event,
			   u64 file_offset, const char *file_path);
int deferred_stitch__flush(struct deferred_stitch *stitch);
void deferred_stitch__delete(struct deferred_stitch *stitch);

#endif /* __PERF_DEFERRED_STITCH_H */
