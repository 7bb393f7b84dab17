/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two table sources for registered tables: JIT compilers' and loaders'.  See &struct
 * unwind_lookup.
 */
#ifndef _KERNEL_UNWIND_REGISTERED_H
#define _KERNEL_UNWIND_REGISTERED_H

#include <linux/mm_types.h>

#include "../tables/lookup.h"

#ifdef CONFIG_UNWIND_USER_PRCTL

int __unwind_registered_find(struct unwind_lookup *lookup, bool generated);

/* Whether the process has ever registered a table */
static inline bool unwind_has_registered(const struct mm_struct *mm)
{
	return READ_ONCE(mm->unwind.registered);
}

static inline int unwind_registered_find(struct unwind_lookup *lookup, bool generated)
{
	if (likely(!unwind_has_registered(lookup->reader->mm)))
		return -ENOENT;
	return __unwind_registered_find(lookup, generated);
}

#else /* !CONFIG_UNWIND_USER_PRCTL */

static inline bool unwind_has_registered(const struct mm_struct *mm) { return false; }

static inline int unwind_registered_find(struct unwind_lookup *lookup, bool generated)
{
	return -ENOENT;
}

#endif /* CONFIG_UNWIND_USER_PRCTL */

/* Searches the tables that the process has written itself, as a JIT compiler does. */
static inline int unwind_registered_find_generated(struct unwind_lookup *lookup)
{
	return unwind_registered_find(lookup, true);
}

/* Searches the tables that a loader has registered, which are in the same file as their code. */
static inline int unwind_registered_find_loaded(struct unwind_lookup *lookup)
{
	return unwind_registered_find(lookup, false);
}

#endif /* _KERNEL_UNWIND_REGISTERED_H */
