/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_SPLICE_H
#define __PERF_SFRAME_CONVERT_SPLICE_H

#include "convert.h"
#include "encode.h"

/*
 * Tables that are being assembled from parts of other tables.  @end is the position at which the
 * last part ends.  Zero the struct before its first use.
 */
struct sframe_splice {
	struct sframe_encoder	main;
	struct sframe_encoder	rbx;
	u64			end;
};

void sframe_splice__add(struct sframe_splice *splice, const struct sframe_tables *tables, u64 start,
			u64 end, u64 new_start);
int sframe_splice__finish(struct sframe_splice *splice, struct sframe_tables *tables);

#endif /* __PERF_SFRAME_CONVERT_SPLICE_H */
