/* SPDX-License-Identifier: GPL-2.0 */
/* A set of byte strings that numbers its members in the order of their arrival, as pprof does. */
#ifndef __PERF_PPROF_TABLE_H
#define __PERF_PPROF_TABLE_H

#include <linux/compiler.h>
#include <linux/list.h>
#include <linux/types.h>

#include "util/hashmap.h"

/**
 * struct pprof_entry - a member of a table, which keeps its address until the table is cleared
 * @node: Its place in the table's list.
 * @key: Its bytes, which are aligned for any integer or pointer.
 * @size: The size of @key.
 * @id: Its number.  The first member has 1.
 * @values: For the table's user.  They start at 0.
 */
struct pprof_entry {
	struct list_head	node;
	const void		*key;
	size_t			size;
	u64			id;
	u64			values[2];
};

struct pprof_table {
	struct hashmap		map;
	struct list_head	entries;
};

#define pprof_table__for_each(table, entry) list_for_each_entry(entry, &(table)->entries, node)

void pprof_table__init(struct pprof_table *table);
void pprof_table__clear(struct pprof_table *table);
struct pprof_entry *pprof_table__findnew(struct pprof_table *table, const void *key, size_t size);

#endif /* __PERF_PPROF_TABLE_H */
