/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INSPECT_DECODE_H
#define __PERF_SFRAME_INSPECT_DECODE_H

#include "../convert/source.h"

/*
 * An SFrame table at @data, which the caller keeps allocated.  Its addresses are relative to
 * @addr, which is where a file's own table is loaded, and is 0 for a side table.
 */
struct sframe_view {
	struct sframe_table	table;
	const u8		*data;
	u64			addr;
};

/*
 * Takes the @rule that holds from @start to @end, in the FDE that starts at @function.  A row
 * that repeats in each entry of a PLT is passed once, with the size of an entry as @repeat.
 */
typedef void (*sframe_rule_fn)(u64 function, u64 start, u64 end, u8 repeat,
			       const struct unwind_rule *rule, void *data);

int sframe_view__open(struct sframe_view *view, const struct sframe_arch *arch, const void *data,
		      size_t size, u64 addr);
int sframe_view__open_own(struct sframe_view *view, const struct sframe_source *source);
int sframe_view__visit_rules(struct sframe_view *view, sframe_rule_fn fn, void *data);

#endif /* __PERF_SFRAME_INSPECT_DECODE_H */
