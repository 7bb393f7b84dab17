/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_SUMMARY_H
#define __PERF_DEFERRED_SUMMARY_H

#include <stdbool.h>

#include <linux/types.h>

struct perf_data;

void print_complete_share(u64 whole, u64 guessed, u64 stacks);
void print_other_tools_hint(void);
void perf_data__summarize_stacks(const struct perf_data *recorded, bool side_tables,
				 bool tasks_waited);

#endif /* __PERF_DEFERRED_SUMMARY_H */
