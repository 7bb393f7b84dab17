/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_PPROF_OUTPUT_H
#define __PERF_PPROF_OUTPUT_H

#include <stdbool.h>

struct pprof;

bool pprof__would_replace(const char *path);
int pprof__save(struct pprof *pprof, const char *path);

#endif /* __PERF_PPROF_OUTPUT_H */
