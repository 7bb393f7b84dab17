/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_CACHE_DIR_H
#define __PERF_SFRAME_CONVERT_CACHE_DIR_H

#include "util/build-id.h"

/* Room for a build ID, a digest, and the suffix of a temporary file */
#define SFRAME_ENTRY_NAME_SIZE	(SBUILD_ID_SIZE + 32)

int sframe_cache_dir__open(bool create);
u64 sframe_cache_dir__limit(void);
void sframe_cache_dir__trim(int dir);

#endif /* __PERF_SFRAME_CONVERT_CACHE_DIR_H */
