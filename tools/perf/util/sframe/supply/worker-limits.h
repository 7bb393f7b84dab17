/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_SUPPLY_WORKER_LIMITS_H
#define __PERF_SFRAME_SUPPLY_WORKER_LIMITS_H

#include <stdbool.h>

void sframe_limits__init(void);
void sframe_limits__set(bool big, int nr_others);

#endif /* __PERF_SFRAME_SUPPLY_WORKER_LIMITS_H */
