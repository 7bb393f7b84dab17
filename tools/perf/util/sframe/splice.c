// SPDX-License-Identifier: GPL-2.0
/* Putting the tables of files together, for code that lies elsewhere than in its own file. */
#include <string.h>

#include <linux/kernel.h>

#include "../../../../kernel/unwind/sframe_format.h"
#include "internal.h"

/* @table is one of ours.  Only its index changes: the rows count from their function. */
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

	/* A function's position counts from its own entry in the index. */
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

/* Moves the rules of @tables from @start to @end, so that they begin at @new_start. */
void sframe_splice__add(struct sframe_splice *splice, const struct sframe_tables *tables, u64 start,
			u64 end, u64 new_start)
{
	/* The index must be sorted. */
	if (new_start < splice->end)
		return;
	splice->end = new_start + (end - start);
	splice->main.arch = tables->arch;
	splice->rbx.arch = tables->arch;
	add_table(&splice->main, &tables->main, start, end, new_start);
	add_table(&splice->rbx, &tables->rbx, start, end, new_start);
}

/* Frees what @splice holds.  @tables are to be freed even if this fails. */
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
