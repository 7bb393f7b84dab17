// SPDX-License-Identifier: GPL-2.0
/* See fuse_tables.h. */
#include <stdlib.h>
#include <sys/mman.h>

#include "fuse_tables.h"
#include "registered.h"

/* Defined by the linker. */
extern char __ehdr_start[], etext[];

int fuse_tables_open(int nr_pages)
{
	const struct sf_func elsewhere = { 0, 1, SF_ROWS(SF_OUTERMOST(0)) };
	char *tables = calloc(nr_pages, PAGE);
	int fd;

	for (int i = 0; i < nr_pages; i++)
		sf_build(tables + i * PAGE, PAGE, &(struct sf_format) { .version = 2 },
			 &elsewhere, 1);
	fd = fuse_file_open(tables, nr_pages * PAGE);
	free(tables);
	return fd;
}

void *add_table_in_file(int fd, off_t offset)
{
	void *table = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, offset);

	if (add_table(table, PAGE, __ehdr_start, etext - __ehdr_start) ||
	    madvise(table, PAGE, MADV_DONTNEED))
		return NULL;
	return table;
}
