/* SPDX-License-Identifier: GPL-2.0 */
/* How the rule cache learns that a process's code has changed.  See <linux/unwind_mm.h>. */
#ifndef _LINUX_UNWIND_CACHE_H
#define _LINUX_UNWIND_CACHE_H

#include <linux/mm_types.h>
#include <linux/rcupdate.h>

#ifdef CONFIG_UNWIND_USER_CACHE

void __unwind_cache_invalidate(struct mm_struct *mm, unsigned long start, unsigned long end);
void __unwind_cache_exit_mm(struct mm_struct *mm);
void unwind_cache_mmap_writable(struct file *file);

/**
 * unwind_cache_invalidate - drop the cached rules for a range of code
 * @mm: The address space.
 * @start: The first address that has been unmapped, or made not executable.
 * @end: The address after the last.
 *
 * Context: As for unwind_mm_unmap().
 */
static inline void unwind_cache_invalidate(struct mm_struct *mm, unsigned long start,
					   unsigned long end)
{
	if (unlikely(rcu_access_pointer(mm->unwind.cache)))
		__unwind_cache_invalidate(mm, start, end);
}

/**
 * unwind_cache_exit_mm - free the rule cache of an address space
 * @mm: The address space.  It has no users left, so no walk can be running.
 *
 * Context: Task context.
 */
static inline void unwind_cache_exit_mm(struct mm_struct *mm)
{
	if (unlikely(rcu_access_pointer(mm->unwind.cache)))
		__unwind_cache_exit_mm(mm);
}

#else /* !CONFIG_UNWIND_USER_CACHE */

static inline void unwind_cache_invalidate(struct mm_struct *mm, unsigned long start,
					   unsigned long end) { }
static inline void unwind_cache_exit_mm(struct mm_struct *mm) { }
static inline void unwind_cache_mmap_writable(struct file *file) { }

#endif /* CONFIG_UNWIND_USER_CACHE */

#endif /* _LINUX_UNWIND_CACHE_H */
