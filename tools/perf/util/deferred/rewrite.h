/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_REWRITE_H
#define __PERF_DEFERRED_REWRITE_H

#include <stdbool.h>
#include <stddef.h>

struct perf_sample;
union perf_event;

bool perf_sample__rewrite(struct perf_sample *sample, const union perf_event *event,
			  union perf_event *out, size_t spare);

#endif /* __PERF_DEFERRED_REWRITE_H */
