/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_CONVERT_H
#define __PERF_SFRAME_CONVERT_CONVERT_H

#include "source.h"

/**
 * struct sframe_tables - the side tables of one file
 * @arch: Their architecture.
 * @main: The SFrame table.  It is empty if no code has a rule.
 * @rbx: A second SFrame table that says where rbx is saved.  It is empty unless a caller's
 *	rule may need rbx.
 * @reads: A &struct sframe_read for each part of the file's code that the tables were made
 *	from.  The cache compares those parts before it uses an entry.
 */
struct sframe_tables {
	const struct sframe_arch *arch;
	struct sframe_bytes	main;
	struct sframe_bytes	rbx;
	struct sframe_bytes	reads;
};

int sframe_source__visit_rows(const struct sframe_source *source, sframe_row_fn fn, void *data);
int sframe_source__convert(const struct sframe_source *source, struct sframe_tables *tables);
int sframe_source__convert_part(const struct sframe_source *source, u64 pos, u64 size,
				struct sframe_tables *tables);
void sframe_tables__exit(struct sframe_tables *tables);

#endif /* __PERF_SFRAME_CONVERT_CONVERT_H */
