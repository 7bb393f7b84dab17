// SPDX-License-Identifier: GPL-2.0
/*
 * The order in which the sources of tables are asked for a rule.
 *
 * To add a source, write a function as &struct unwind_lookup describes, and give it a
 * line in unwind_find_rule().  If the source keeps state while a walk is in one mapping,
 * put that state in &struct unwind_tables.
 */
#include "../stats.h"
#include "tables.h"

#define FOUND	1

/* Turns a source's result into FOUND, an error, or 0 if the next source is to be asked. */
static int check(struct unwind_lookup *lookup, int err)
{
	if (err)
		return err == -ENOENT ? 0 : err;

	/* A later source may have a proven rule, so a likely one is only put aside. */
	if (lookup->rule.flags & UNWIND_RULE_GUESSED) {
		if (!(lookup->flags & UNWIND_LOOKUP_HAS_GUESS)) {
			lookup->guess = lookup->rule;
			lookup->guess.flags &= ~UNWIND_RULE_GUESSED;
		}
		lookup->flags &= ~UNWIND_LOOKUP_DOUBTFUL;
		lookup->flags |= UNWIND_LOOKUP_HAS_GUESS;
		return 0;
	}
	return FOUND;
}

/**
 * unwind_find_rule - find the rule for an address, in whichever table covers it
 * @tables: Prepared by unwind_tables_enter() for @lookup->mapping.
 * @lookup: The address to look up.  Its flags are always set on return, and its rule on success.
 *
 * Context: That of @lookup->reader.
 * Return: 0, -ENOENT if no table has a proven rule, or another error of access/reader.h.
 */
int unwind_find_rule(struct unwind_tables *tables, struct unwind_lookup *lookup)
{
	int ret = 0;

	unwind_count(UNWIND_STAT_SEARCHES);
	lookup->flags = 0;
	/* Without the VMA, there is no telling which file's tables were missed. */
	if (!lookup->mapping->bounds_only)
		lookup->flags |= UNWIND_LOOKUP_CACHEABLE;

	/* A table for code that the process generated comes first, even inside a mapped file. */
	ret = ret ?: check(lookup, unwind_registered_find_generated(lookup));
	/* A side table comes before the file's own, since some assemblers write wrong rows. */
	ret = ret ?: check(lookup, unwind_side_find_by_file(&tables->side, lookup));
	ret = ret ?: check(lookup, unwind_registered_find_loaded(lookup));
	ret = ret ?: check(lookup, unwind_elf_find_rule(&tables->elf, lookup));
	/* Last, since it makes a supplier search the disk for the file that the code came from. */
	ret = ret ?: check(lookup, unwind_side_find_by_address(&tables->side, lookup));

	return ret == FOUND ? 0 : ret ?: -ENOENT;
}
