/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_SUMMARY_H
#define __PERF_DEFERRED_SUMMARY_H

#include <stdbool.h>

struct perf_data;

void perf_data__summarize_stacks(const struct perf_data *recorded, bool side_tables,
				 bool tasks_waited);

#endif /* __PERF_DEFERRED_SUMMARY_H */
