/* SPDX-License-Identifier: GPL-2.0 */
/* All the sources of tables, as the walk sees them: one function that finds a rule. */
#ifndef _KERNEL_UNWIND_TABLES_H
#define _KERNEL_UNWIND_TABLES_H

#include "../cache/invalidate.h"
#include "../registered/registered.h"
#include "../side/side.h"
#include "elf.h"
#include "lookup.h"

/**
 * struct unwind_tables - what the sources keep while a walk stays in one mapping
 * @elf: The state of the search in the file's own table.
 * @side: The state of the search in a side table.
 */
struct unwind_tables {
	struct unwind_elf	elf;
	struct unwind_side	side;
};

/* Prepares for lookups in @mapping, which must outlive the use of @tables. */
static inline void unwind_tables_enter(struct unwind_tables *tables, struct unwind_reader *reader,
				       const struct unwind_mapping *mapping)
{
	unwind_elf_init(&tables->elf, reader, mapping);
	unwind_side_init(&tables->side);
}

/* Releases whatever the lookups since unwind_tables_enter() have kept. */
static inline void unwind_tables_leave(struct unwind_tables *tables)
{
	unwind_side_done(&tables->side);
}

int unwind_find_rule(struct unwind_tables *tables, struct unwind_lookup *lookup);

/**
 * unwind_tables_generation - get a version number for the set of tables of a process
 * @mm: The process.
 *
 * Context: Any.
 * Return: A number that changes whenever a source could give another answer for code
 * that has not changed, unless the source invalidates that code's rules itself.
 */
static inline u64 unwind_tables_generation(struct mm_struct *mm)
{
	u64 generation = unwind_cache_global_generation();

	/* Once a process registers a table, it must stop using the rule sets that it shares. */
	generation += unwind_has_registered(mm);
	generation += unwind_side_generation(mm);
	return generation;
}

/**
 * unwind_tables_scope - tell which other processes get the same rules for a mapped file
 * @mm: The process.
 * @mapping: The mapping.
 *
 * Context: Task context.
 * Return: A number such that processes with the same number and the same
 * unwind_tables_generation() get the same rules.  Or %UNWIND_SCOPE_PRIVATE.
 */
static inline u64 unwind_tables_scope(struct mm_struct *mm, const struct unwind_mapping *mapping)
{
	u64 scope = 0;

	if (unwind_has_registered(mm))
		return UNWIND_SCOPE_PRIVATE;
	/* Code in no named file can have a side table that applies only to this process. */
	if (mapping->nameless)
		return UNWIND_SCOPE_PRIVATE;
	scope += unwind_side_scope(mm);
	return scope;
}

/* Whether a walk in @mm is to wait only briefly, given that its tracers ask for @brief */
static inline bool unwind_tables_want_brief(struct mm_struct *mm, bool brief)
{
	return unwind_side_wants_brief(mm, brief);
}

#endif /* _KERNEL_UNWIND_TABLES_H */
