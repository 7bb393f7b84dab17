/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_CACHE_H
#define __PERF_SFRAME_CONVERT_CACHE_H

#include "convert.h"

/* If set, cached tables are read, but the cache is not written to, not even to record a use. */
extern bool sframe_cache__read_only;
/*
 * If set, sframe_cache__get() fails with -EINPROGRESS rather than convert a whole file that is not
 * cached and could be converted in parts.
 */
extern bool sframe_cache__postpone;

int sframe_cache__get(int fd, const char *path, bool confine, struct sframe_tables *tables,
		      int *save_err);

#endif /* __PERF_SFRAME_CONVERT_CACHE_H */
