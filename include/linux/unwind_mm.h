/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls through which mm tells the user stack unwinder of changes to an address space.  Each
 * call forwards the change to those optional features of the unwinder that keep state about user
 * code.  For a process that is not traced and registers no table, a call costs only a few tests.
 */
#ifndef _LINUX_UNWIND_MM_H
#define _LINUX_UNWIND_MM_H

#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/unwind_cache.h>
#include <linux/unwind_interp.h>
#include <linux/unwind_registered.h>
#include <linux/unwind_side.h>

/**
 * unwind_mm_init - clear what a new address space has copied from its parent's
 * @mm: The address space, which nobody else can see yet.
 *
 * Context: Any.
 */
static inline void unwind_mm_init(struct mm_struct *mm)
{
	mm->unwind = (struct unwind_mm) {};
}

/**
 * unwind_mm_dup - copy the unwinder's state to a child's address space in fork
 * @mm: The child's new address space.
 * @old: The parent's address space.
 *
 * Context: Both mmap_locks held for writing.
 * Return: 0 or -ENOMEM.  Either way unwind_mm_exit() cleans up.
 */
static inline int unwind_mm_dup(struct mm_struct *mm, struct mm_struct *old)
{
	unwind_side_inherit(mm, old);
	unwind_side_dup_ranges(mm, old);
	return unwind_registered_dup_mm(mm, old);
}

/**
 * unwind_mm_exit - free all that the unwinder has for an address space
 * @mm: The address space.  It has no users left, so no walk can be running.
 *
 * Context: May sleep.
 */
static inline void unwind_mm_exit(struct mm_struct *mm)
{
	unwind_registered_exit_mm(mm);
	unwind_side_detach(mm);
	unwind_side_free_ranges(mm);
	unwind_cache_exit_mm(mm);
	unwind_interp_unmap(mm, 0, ULONG_MAX);
}

/**
 * unwind_mm_mmap - note a new mapping in current
 * @file: The file that has been mapped, or NULL.
 * @prot: As for mmap().
 * @flags: As for mmap().
 *
 * Context: May sleep.  mmap_lock is not held.
 */
static inline void unwind_mm_mmap(struct file *file, unsigned long prot, unsigned long flags)
{
	if (!file)
		return;

	/*
	 * The kernel is not told of stores through a mapping, so treat the mmap() itself as a
	 * write.
	 */
	if (flags & MAP_SHARED && file->f_mode & FMODE_WRITE) {
		unwind_cache_mmap_writable(file);
		unwind_side_mmap_writable(file);
		return;
	}
	if (prot & PROT_EXEC)
		unwind_side_mmap_code(file);
}

/*
 * Whether any option keeps something by address for @mm, so that munmap() needs one branch and not
 * one for each option.
 */
static inline bool unwind_mm_has_ranges(const struct mm_struct *mm)
{
	unsigned long any = 0;

#ifdef CONFIG_UNWIND_USER_PRCTL
	any |= (unsigned long)mm->unwind.registered;
#endif
#ifdef CONFIG_UNWIND_USER_CACHE
	/* A walk may be installing a cache, with no rules yet for the VMAs that are locked. */
	any |= data_race((__force unsigned long)mm->unwind.cache);
#endif
#ifdef CONFIG_UNWIND_USER_SIDE_TABLES
	any |= (unsigned long)mm->unwind.side_ranges;
#endif
#ifdef CONFIG_UNWIND_USER_INTERP
	/* A walk may be adding an interpreter.  If its memory is gone, reads from it just fail. */
	any |= data_race((unsigned long)mm->unwind.interps.first);
#endif
	return any;
}

/**
 * unwind_mm_unmap - forget the code and the tables in memory that has gone
 * @mm: The address space.
 * @start: The first address that has been unmapped, or moved away by mremap().
 * @end: The address after the last.
 *
 * Context: May sleep.  mmap_lock and the VMAs in question are locked for writing, and
 * their files have not been put yet.  Cannot fail.
 */
static inline void unwind_mm_unmap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	if (likely(!unwind_mm_has_ranges(mm)))
		return;
	unwind_registered_unmap(mm, start, end);
	unwind_side_forget_ranges(mm, start, end);
	unwind_cache_invalidate(mm, start, end);
	unwind_interp_unmap(mm, start, end);
}

/**
 * unwind_mm_protect - note that mprotect() has changed a VMA
 * @vma: The VMA, with its new flags.
 * @start: The first address that has changed.
 * @end: The address after the last.
 * @old_flags: The flags that those addresses had before.
 *
 * Context: May sleep.  mmap_lock and @vma are locked for writing.  Cannot fail.
 */
static inline void unwind_mm_protect(struct vm_area_struct *vma, unsigned long start,
				     unsigned long end, vm_flags_t old_flags)
{
	if (old_flags & ~vma->vm_flags & VM_EXEC)
		unwind_cache_invalidate(vma->vm_mm, start, end);
	if (vma->vm_flags & ~old_flags & VM_WRITE) {
		unwind_registered_make_writable(vma->vm_mm, start, end);
		unwind_side_forget_ranges(vma->vm_mm, start, end);
	}
}

#endif /* _LINUX_UNWIND_MM_H */
