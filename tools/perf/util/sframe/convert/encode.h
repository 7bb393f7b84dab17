/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_ENCODE_H
#define __PERF_SFRAME_CONVERT_ENCODE_H

#include "bytes.h"
#include "row.h"

/* The kernel scans the rows of an FDE one by one, so a longer function gets several FDEs. */
#define MAX_PIECE_ROWS	64

/**
 * struct sframe_encoder - an SFrame table that is being written
 * @arch: The table's architecture.
 * @keep_empty: Write a header even if there are no rows.  The caller sets the fields up to this
 *	one, and zeroes the others.
 * @fdes: The FDEs (function descriptor entries) written so far.
 * @fres: Their FREs (frame row entries).
 * @nr_rows: The number of rows in @fres.
 * @starts: The positions of the pending rows, which will form the next FDE.
 * @rules: The rules of the pending rows.
 * @nr_pending: The number of pending rows.
 * @end: The position at which the last pending row ends.
 */
struct sframe_encoder {
	const struct sframe_arch *arch;
	bool			keep_empty;
	struct sframe_bytes	fdes;
	struct sframe_bytes	fres;
	u32			nr_rows;
	u64			starts[MAX_PIECE_ROWS];
	struct unwind_rule	rules[MAX_PIECE_ROWS];
	unsigned int		nr_pending;
	u64			end;
};

void sframe_encoder__add(struct sframe_encoder *encoder, const struct sframe_row *row,
			 const struct unwind_rule *rule);
int sframe_encoder__finish(struct sframe_encoder *encoder, struct sframe_bytes *table);

#endif /* __PERF_SFRAME_CONVERT_ENCODE_H */
