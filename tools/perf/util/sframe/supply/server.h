/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_SUPPLY_SERVER_H
#define __PERF_SFRAME_SUPPLY_SERVER_H

#include <stdbool.h>

#include <linux/compiler.h>

void __noreturn sframe_server__run(int supplier, int control, int moved_log, bool low_priority);

#endif /* __PERF_SFRAME_SUPPLY_SERVER_H */
