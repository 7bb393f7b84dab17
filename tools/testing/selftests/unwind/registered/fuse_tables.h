/* SPDX-License-Identifier: GPL-2.0 */
/* Registered tables whose pages come from a FUSE server that a test can hang. */
#ifndef SELFTESTS_UNWIND_FUSE_TABLES_H
#define SELFTESTS_UNWIND_FUSE_TABLES_H

#include "../fuse.h"

/*
 * Like fuse_file_open(), for a file with a valid table in each page.  The tables cover no
 * code, so a walk that has read one goes on with the program's own table.
 */
int fuse_tables_open(int nr_pages);

/*
 * Maps the table at @offset, registers it for this program's text, and drops its page
 * table entry so that a walk has to fault it in.  Returns the mapping, or NULL.
 */
void *add_table_in_file(int fd, off_t offset);

#endif /* SELFTESTS_UNWIND_FUSE_TABLES_H */
