/* SPDX-License-Identifier: GPL-2.0 */
/* How a source of tables tells the rule cache that its answers have changed. */
#ifndef _KERNEL_UNWIND_INVALIDATE_H
#define _KERNEL_UNWIND_INVALIDATE_H

#include <linux/atomic.h>
#include <linux/limits.h>

struct mm_struct;

/* From unwind_tables_scope(): no other process is sure to get the same rules for the code. */
#define UNWIND_SCOPE_PRIVATE	U64_MAX

#ifdef CONFIG_UNWIND_USER_CACHE

extern atomic_t unwind_cache_generation;

void unwind_cache_invalidate_tables(struct mm_struct *mm, unsigned long start, unsigned long end);
void unwind_cache_invalidate_all(void);

/* How often unwind_cache_invalidate_all() has been called */
static inline u32 unwind_cache_global_generation(void)
{
	/* Pairs with the barrier in unwind_cache_invalidate_all(). */
	return atomic_read_acquire(&unwind_cache_generation);
}

#else /* !CONFIG_UNWIND_USER_CACHE */

static inline void unwind_cache_invalidate_tables(struct mm_struct *mm, unsigned long start,
						  unsigned long end) { }
static inline void unwind_cache_invalidate_all(void) { }
static inline u32 unwind_cache_global_generation(void) { return 0; }

#endif /* CONFIG_UNWIND_USER_CACHE */

#endif /* _KERNEL_UNWIND_INVALIDATE_H */
