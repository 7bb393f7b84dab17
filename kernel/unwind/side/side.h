/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two table sources for side tables: by mapped file, and by address range.  See &struct
 * unwind_lookup.
 */
#ifndef _KERNEL_UNWIND_SIDE_H
#define _KERNEL_UNWIND_SIDE_H

#include <linux/mm_types.h>
#include <linux/sframe.h>

#include "../access/file.h"
#include "../tables/lookup.h"

#ifdef CONFIG_UNWIND_USER_SIDE_TABLES

struct side_table;

/**
 * struct unwind_side - the side table of the mapping that a walk is in
 * @table: The table, or NULL.  Unless the walk is atomic, it holds a reference.
 * @source: Reads @table.
 * @main: The decoder's state for the table's rules.
 * @extra: The decoder's state for the table of one more register.
 * @part: If @table is for one part of the file, the index of that part.
 * @is_part: @table is for one part of the file.
 * @searched: The suppliers have been searched, so @table is known.
 * @by_address: @table is for a range of addresses, not for a file.
 * @provisional: A supplier has yet to answer, and may give another table.
 * @waited_in_vain: A wait has brought no table, so the walk does not wait again.
 * @for_layout: As in &struct side_search.
 */
struct unwind_side {
	struct side_table	*table;
	struct unwind_file	source;
	struct sframe_table	main;
	struct sframe_table	extra;
	unsigned long		part;
	bool			is_part;
	bool			searched;
	bool			by_address;
	bool			provisional;
	bool			waited_in_vain;
	bool			for_layout;
};

static inline void unwind_side_init(struct unwind_side *side)
{
	side->table = NULL;
	side->is_part = false;
	side->searched = false;
	side->by_address = false;
	side->provisional = false;
	side->waited_in_vain = false;
	side->for_layout = false;
}

void unwind_side_done(struct unwind_side *side);
int unwind_side_find_by_file(struct unwind_side *side, struct unwind_lookup *lookup);
int unwind_side_find_by_address(struct unwind_side *side, struct unwind_lookup *lookup);
u64 unwind_side_generation(struct mm_struct *mm);
u64 unwind_side_scope(struct mm_struct *mm);
bool unwind_side_wants_brief(struct mm_struct *mm, bool brief);

#else /* !CONFIG_UNWIND_USER_SIDE_TABLES */

struct unwind_side {};

static inline void unwind_side_init(struct unwind_side *side) { }
static inline void unwind_side_done(struct unwind_side *side) { }
static inline u64 unwind_side_generation(struct mm_struct *mm) { return 0; }
static inline u64 unwind_side_scope(struct mm_struct *mm) { return 0; }
static inline bool unwind_side_wants_brief(struct mm_struct *mm, bool brief) { return brief; }

static inline int unwind_side_find_by_file(struct unwind_side *side, struct unwind_lookup *lookup)
{
	return -ENOENT;
}

static inline int unwind_side_find_by_address(struct unwind_side *side,
					      struct unwind_lookup *lookup)
{
	return -ENOENT;
}

#endif /* CONFIG_UNWIND_USER_SIDE_TABLES */

#endif /* _KERNEL_UNWIND_SIDE_H */
