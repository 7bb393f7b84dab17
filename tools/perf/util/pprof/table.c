// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "table.h"
#include "util/interp/symbols.h"

static size_t entry__hash(long key, void *ctx __maybe_unused)
{
	const struct pprof_entry *entry = (void *)key;

	return interp__secret_hash(entry->key, entry->size);
}

static bool entry__equal(long key1, long key2, void *ctx __maybe_unused)
{
	const struct pprof_entry *a = (void *)key1, *b = (void *)key2;

	return a->size == b->size && !memcmp(a->key, b->key, a->size);
}

void pprof_table__init(struct pprof_table *table)
{
	hashmap__init(&table->map, entry__hash, entry__equal, NULL);
	INIT_LIST_HEAD(&table->entries);
}

/* Frees all members.  The table can then be used again. */
void pprof_table__clear(struct pprof_table *table)
{
	struct pprof_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &table->entries, node)
		free(entry);
	hashmap__clear(&table->map);
	pprof_table__init(table);
}

/* Returns the member that equals @key, after adding a copy if need be.  NULL if memory ran out. */
struct pprof_entry *pprof_table__findnew(struct pprof_table *table, const void *key, size_t size)
{
	struct pprof_entry wanted = { .key = key, .size = size }, *entry;

	if (hashmap__find(&table->map, &wanted, &entry))
		return entry;

	entry = malloc(sizeof(*entry) + size);
	if (!entry)
		return NULL;
	*entry = wanted;
	entry->key = memcpy(entry + 1, key, size);
	entry->id = hashmap__size(&table->map) + 1;
	if (hashmap__add(&table->map, entry, entry)) {
		free(entry);
		return NULL;
	}
	list_add_tail(&entry->node, &table->entries);
	return entry;
}
