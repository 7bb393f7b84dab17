// SPDX-License-Identifier: GPL-2.0
/*
 * Assembles a table from parts of other tables, moved to new positions.  This serves code that
 * is not mapped from its own file: libraries in an archive, and text that a program has copied.
 */
#include <string.h>

#include <linux/kernel.h>

#include "../../../../../kernel/unwind/tables/sframe_format.h"
#include "splice.h"

/*
 * Adds to @encoder the FDEs of @table that lie between @start and @end, moved to @new_start.
 * @table must come from encode.c.  Its rows are copied unchanged, since the start of a row is
 * relative to its FDE.
 */
static void add_table(struct sframe_encoder *encoder, const struct sframe_bytes *table, u64 start,
		      u64 end, u64 new_start)
{
	const struct sframe_abi *abi = &encoder->arch->abi;
	struct sframe_header header;
	struct sframe_fde_v3 fde;
	size_t rows;

	if (!table->size)
		return;
	memcpy(&header, table->data, sizeof(header));
	rows = sizeof(header) + sframe_order(abi, header.fre_offset);

	/* An FDE's start is relative to the FDE itself. */
	for (size_t at = sizeof(header); at < rows; at += sizeof(fde)) {
		u64 pos;

		memcpy(&fde, table->data + at, sizeof(fde));
		pos = at + sframe_order(abi, fde.start);
		if (pos < start || pos + sframe_order(abi, fde.size) > end)
			continue;
		pos += new_start - start;
		fde.start = sframe_order(abi, pos - sizeof(header) - encoder->fdes.size);
		fde.fre_offset = sframe_order(abi, (u32)(sframe_order(abi, fde.fre_offset) +
							 encoder->fres.size));
		sframe_bytes__put(&encoder->fdes, &fde, sizeof(fde));
	}
	sframe_bytes__put(&encoder->fres, table->data + rows, table->size - rows);
	encoder->nr_rows += sframe_order(abi, header.nr_fres);
}

/* Adds the rules that @tables have from @start to @end, moved so that @start is at @new_start. */
void sframe_splice__add(struct sframe_splice *splice, const struct sframe_tables *tables, u64 start,
			u64 end, u64 new_start)
{
	/* The FDEs must stay sorted, so a part that comes out of order is dropped. */
	if (new_start < splice->end)
		return;
	splice->end = new_start + (end - start);
	splice->main.arch = tables->arch;
	splice->rbx.arch = tables->arch;
	add_table(&splice->main, &tables->main, start, end, new_start);
	add_table(&splice->rbx, &tables->rbx, start, end, new_start);
}

/*
 * Sets @tables to the result, and frees the buffers of @splice.  The caller frees @tables with
 * sframe_tables__exit(), even on failure.
 */
int sframe_splice__finish(struct sframe_splice *splice, struct sframe_tables *tables)
{
	int main_err, rbx_err;

	*tables = (struct sframe_tables) { .arch = splice->main.arch };
	if (!tables->arch)
		return -ENODATA;
	main_err = sframe_encoder__finish(&splice->main, &tables->main);
	rbx_err = sframe_encoder__finish(&splice->rbx, &tables->rbx);
	return main_err ?: rbx_err ?: tables->main.size ? 0 : -ENODATA;
}
