/* SPDX-License-Identifier: GPL-2.0 */
/* SFrame tables that a process has registered for ranges of its text. */
#ifndef _LINUX_UNWIND_RANGE_H
#define _LINUX_UNWIND_RANGE_H

#include <linux/errno.h>
#include <linux/mm_types.h>

#ifdef CONFIG_UNWIND_USER

int unwind_range_add(unsigned long table_start, unsigned long table_end,
		     unsigned long text_start, unsigned long text_end);
int unwind_range_remove(unsigned long table_start);
int unwind_range_dup_mm(struct mm_struct *mm, struct mm_struct *old);
void unwind_range_exit_mm(struct mm_struct *mm);
void __unwind_range_unmap(struct mm_struct *mm, unsigned long start, unsigned long end);
void __unwind_range_thaw(struct mm_struct *mm, unsigned long start, unsigned long end);

static inline void unwind_range_init_mm(struct mm_struct *mm)
{
	mm->unwind_ranges = NULL;
}

/**
 * unwind_range_unmap - forget the text and the tables in memory that has gone
 * @mm: The address space.
 * @start: The first address that is no longer mapped as it was.
 * @end: The address after the last.
 *
 * Context: mmap_lock held for writing.  May sleep.  Cannot fail.
 */
static inline void unwind_range_unmap(struct mm_struct *mm, unsigned long start,
				      unsigned long end)
{
	if (unlikely(mm->unwind_ranges))
		__unwind_range_unmap(mm, start, end);
}

/**
 * unwind_range_thaw - stop caching the rules of tables that have become writable
 * @mm: The address space.
 * @start: The first address that can now be written.
 * @end: The address after the last.
 *
 * Context: As for unwind_range_unmap().
 */
static inline void unwind_range_thaw(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	if (unlikely(mm->unwind_ranges))
		__unwind_range_thaw(mm, start, end);
}

#else /* !CONFIG_UNWIND_USER */

static inline int unwind_range_add(unsigned long table_start, unsigned long table_end,
				   unsigned long text_start, unsigned long text_end)
{
	return -EINVAL;
}

static inline int unwind_range_remove(unsigned long table_start) { return -EINVAL; }
static inline int unwind_range_dup_mm(struct mm_struct *mm, struct mm_struct *old) { return 0; }
static inline void unwind_range_exit_mm(struct mm_struct *mm) { }
static inline void unwind_range_init_mm(struct mm_struct *mm) { }
static inline void unwind_range_unmap(struct mm_struct *mm, unsigned long start,
				      unsigned long end) { }
static inline void unwind_range_thaw(struct mm_struct *mm, unsigned long start,
				     unsigned long end) { }

#endif /* CONFIG_UNWIND_USER */

#endif /* _LINUX_UNWIND_RANGE_H */
