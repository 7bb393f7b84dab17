/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_HIST_CALLCHAIN_CACHE_H
#define __PERF_HIST_CALLCHAIN_CACHE_H

#include <stdbool.h>
#include <linux/types.h>

struct callchain_list;
struct hist_entry;
struct hist_iter_ops;

/*
 * A faster hist_iter_cumulative.  For a callchain that is in the cache, it updates only the
 * sample's own entry, and calls add_entry_cb only for that entry.  The callers' entries and the
 * call trees are updated by hist_repeats__flush(); until then, no entry may be read or deleted.
 * Only one thread may use it.
 */
extern const struct hist_iter_ops hist_iter_repeats;

void hist_repeats__flush(void);

/* Defined in hist.c */
void hist_entry__add_repeats(struct hist_entry *he, u8 cpumode, u64 period, u32 count);

/* Defined in callchain.c */
extern __thread bool callchain_order_mixed;

struct callchain_list *callchain_last_end(void);
void callchain_add_repeats(struct callchain_list *end, u64 period, u32 count);

#endif /* __PERF_HIST_CALLCHAIN_CACHE_H */
