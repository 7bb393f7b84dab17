/* SPDX-License-Identifier: GPL-2.0 */
/* What walks of user stacks remember of a process's code. */
#ifndef _LINUX_UNWIND_CACHE_H
#define _LINUX_UNWIND_CACHE_H

#include <linux/mm_types.h>
#include <linux/rcupdate.h>

#ifdef CONFIG_UNWIND_USER

void __unwind_cache_forget(struct mm_struct *mm, unsigned long start, unsigned long end);
void __unwind_cache_exit_mm(struct mm_struct *mm);

static inline void unwind_cache_init_mm(struct mm_struct *mm)
{
	RCU_INIT_POINTER(mm->unwind_cache, NULL);
}

/**
 * unwind_cache_forget - drop the rules for code that is no longer what it was
 * @mm: The address space.
 * @start: The first address that has been unmapped, or made not executable.
 * @end: The address after the last.
 *
 * Context: mmap_lock and the VMAs in question locked for writing, and before
 * their files are put.  Cannot fail.
 */
static inline void unwind_cache_forget(struct mm_struct *mm, unsigned long start,
				       unsigned long end)
{
	if (unlikely(rcu_access_pointer(mm->unwind_cache)))
		__unwind_cache_forget(mm, start, end);
}

/**
 * unwind_cache_exit_mm - free the cache
 * @mm: An address space that has no users left, and so no walks.
 *
 * Context: Task context.
 */
static inline void unwind_cache_exit_mm(struct mm_struct *mm)
{
	if (unlikely(rcu_access_pointer(mm->unwind_cache)))
		__unwind_cache_exit_mm(mm);
}

#else /* !CONFIG_UNWIND_USER */

static inline void unwind_cache_init_mm(struct mm_struct *mm) { }
static inline void unwind_cache_exit_mm(struct mm_struct *mm) { }
static inline void unwind_cache_forget(struct mm_struct *mm, unsigned long start,
				       unsigned long end) { }

#endif /* CONFIG_UNWIND_USER */

#endif /* _LINUX_UNWIND_CACHE_H */
