/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_TABLE_FILE_H
#define __PERF_SFRAME_CONVERT_TABLE_FILE_H

#include "convert.h"

/**
 * struct sframe_digests - the digests by which a cache entry is validated
 * @key: The random key of both digests.
 * @inputs: The digest of all that the tables were made from.
 * @contents: The digest of the tables themselves.
 */
struct sframe_digests {
	u64	key[2];
	u64	inputs;
	u64	contents;
};

u64 sframe_tables__file_size(const struct sframe_tables *tables);
int sframe_tables__write(const struct sframe_tables *tables, const struct sframe_digests *digests,
			 int fd);
int sframe_tables__read(struct sframe_tables *tables, struct sframe_digests *digests, int fd);

#endif /* __PERF_SFRAME_CONVERT_TABLE_FILE_H */
