/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_STUBS_H
#define __PERF_SFRAME_INFER_STUBS_H

#include "../convert/convert.h"

int sframe_stubs__get(int fd, u64 start, u64 end, struct sframe_tables *tables);

#endif /* __PERF_SFRAME_INFER_STUBS_H */
