/* SPDX-License-Identifier: GPL-2.0 */
/* SFrame tables that a process has registered for ranges of its text. */
#ifndef _LINUX_UNWIND_REGISTERED_H
#define _LINUX_UNWIND_REGISTERED_H

#include <linux/errno.h>
#include <linux/mm_types.h>

#ifdef CONFIG_UNWIND_USER_PRCTL

int unwind_registered_add(unsigned long table_start, unsigned long table_end,
			  unsigned long text_start, unsigned long text_end);
int unwind_registered_remove(unsigned long table_start);
int unwind_registered_dup_mm(struct mm_struct *mm, struct mm_struct *old);
void unwind_registered_exit_mm(struct mm_struct *mm);
void __unwind_registered_unmap(struct mm_struct *mm, unsigned long start, unsigned long end);
void __unwind_registered_make_writable(struct mm_struct *mm, unsigned long start,
				       unsigned long end);

/**
 * unwind_registered_unmap - end the registrations whose text or table has been unmapped
 * @mm: The address space.
 * @start: The first address that has been unmapped or moved away.
 * @end: The address after the last.
 *
 * Context: mmap_lock held for writing.  May sleep.  Cannot fail.
 */
static inline void unwind_registered_unmap(struct mm_struct *mm, unsigned long start,
					   unsigned long end)
{
	if (unlikely(mm->unwind.registered))
		__unwind_registered_unmap(mm, start, end);
}

/**
 * unwind_registered_make_writable - stop caching the rules of tables that became writable
 * @mm: The address space.
 * @start: The first address that can now be written.
 * @end: The address after the last.
 *
 * Context: mmap_lock held for writing.  May sleep.  Cannot fail.
 */
static inline void unwind_registered_make_writable(struct mm_struct *mm, unsigned long start,
						   unsigned long end)
{
	if (unlikely(mm->unwind.registered))
		__unwind_registered_make_writable(mm, start, end);
}

#else /* !CONFIG_UNWIND_USER_PRCTL */

static inline int unwind_registered_add(unsigned long table_start, unsigned long table_end,
					unsigned long text_start, unsigned long text_end)
{
	return -EINVAL;
}

static inline int unwind_registered_remove(unsigned long table_start) { return -EINVAL; }

static inline int unwind_registered_dup_mm(struct mm_struct *mm, struct mm_struct *old)
{
	return 0;
}

static inline void unwind_registered_exit_mm(struct mm_struct *mm) { }
static inline void unwind_registered_unmap(struct mm_struct *mm, unsigned long start,
					   unsigned long end) { }
static inline void unwind_registered_make_writable(struct mm_struct *mm, unsigned long start,
						   unsigned long end) { }

#endif /* CONFIG_UNWIND_USER_PRCTL */

#endif /* _LINUX_UNWIND_REGISTERED_H */
