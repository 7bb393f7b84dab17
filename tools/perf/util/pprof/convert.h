/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_PPROF_CONVERT_H
#define __PERF_PPROF_CONVERT_H

#include <stdbool.h>

int perf_data__convert_to_pprof(const char *input, const char *output, bool force);

#endif /* __PERF_PPROF_CONVERT_H */
