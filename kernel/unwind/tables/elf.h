/* SPDX-License-Identifier: GPL-2.0 */
/* A file's own table, as a source of rules. */
#ifndef _KERNEL_UNWIND_ELF_H
#define _KERNEL_UNWIND_ELF_H

#include <linux/sframe.h>

#include "../access/file.h"
#include "lookup.h"

/**
 * struct unwind_elf - what one walk has learnt of the ELF file that it is in
 * @source: Reads the file.
 * @table: The file's table.  Valid if @has_table.
 * @table_pos: Where @table is in the file.
 * @text_pos: Where the segment that contains the last pc is in the file.
 * @text_size: The size of that segment, or 0 if the headers have not been read yet.
 * @text_from_table: The virtual address of that segment, less that of @table.
 * @has_table: The file has a table that the decoder knows.
 */
struct unwind_elf {
	struct unwind_file	source;
	struct sframe_table	table;
	u64			table_pos;
	u64			text_pos;
	u64			text_size;
	u64			text_from_table;
	bool			has_table;
};

void unwind_elf_init(struct unwind_elf *elf, struct unwind_reader *reader,
		     const struct unwind_mapping *mapping);
int unwind_elf_find_rule(struct unwind_elf *elf, struct unwind_lookup *lookup);

#endif /* _KERNEL_UNWIND_ELF_H */
