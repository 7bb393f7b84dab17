// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "profile.h"

static void apply_to_tables(struct pprof *pprof, void (*func)(struct pprof_table *table))
{
	func(&pprof->strings);
	func(&pprof->types);
	func(&pprof->mappings);
	func(&pprof->functions);
	func(&pprof->locations);
	func(&pprof->samples);
	func(&pprof->frames);
}

void pprof__init(struct pprof *pprof)
{
	*pprof = (struct pprof) {};
	apply_to_tables(pprof, pprof_table__init);
}

void pprof__exit(struct pprof *pprof)
{
	apply_to_tables(pprof, pprof_table__clear);
}

/*
 * Returns the member of @table that equals @key.  If memory runs out, this sets @pprof->failed
 * and returns a stand-in with the ID 0, so that callers need to check only once.
 */
struct pprof_entry *pprof__add(struct pprof *pprof, struct pprof_table *table, const void *key,
			       size_t size)
{
	struct pprof_entry *entry = pprof_table__findnew(table, key, size);
	static struct pprof_entry stand_in;

	pprof->failed |= !entry;
	return entry ?: &stand_in;
}

/* Returns the index of @text.  That of the empty string, and of NULL, is 0. */
u32 pprof__string(struct pprof *pprof, const char *text)
{
	return text && *text ? pprof__add(pprof, &pprof->strings, text, strlen(text))->id : 0;
}

/* Returns the ID of a type, which is also the index of its value in each sample. */
u32 pprof__type(struct pprof *pprof, const char *name, const char *unit)
{
	struct pprof_type type = { pprof__string(pprof, name), pprof__string(pprof, unit) };

	return pprof__add(pprof, &pprof->types, &type, sizeof(type))->id;
}
