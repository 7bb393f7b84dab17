/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_INDEX_H
#define __PERF_DEFERRED_INDEX_H

#include <stddef.h>
#include <linux/types.h>

struct deferred_index;
struct perf_record_callchain_deferred;
struct perf_session;

/* Tests lower this limit to exercise the temporary files. */
extern size_t deferred_index__max_memory;

struct deferred_index *deferred_index__new(struct perf_session *session);
void deferred_index__delete(struct deferred_index *index);

const struct perf_record_callchain_deferred *
deferred_index__find(const struct deferred_index *index, u32 tid, u64 cookie);

#endif /* __PERF_DEFERRED_INDEX_H */
