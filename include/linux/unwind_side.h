/* SPDX-License-Identifier: GPL-2.0 */
/* Side tables: SFrame tables that a tracer supplies for files that have none. */
#ifndef _LINUX_UNWIND_SIDE_H
#define _LINUX_UNWIND_SIDE_H

#include <linux/errno.h>
#include <linux/fs.h>
#include <linux/list.h>
#include <linux/mm_types.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

#ifdef CONFIG_UNWIND_USER_SIDE_TABLES

/* The suppliers that serve every process, or NULL if there are none */
extern struct unwind_suppliers __rcu *unwind_machine_suppliers;
/* Has an entry for each open supplier, whether machine-wide or not */
extern struct list_head unwind_side_stores;

int unwind_supplier_create(unsigned long flags);
void __unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old);
void __unwind_side_detach(struct mm_struct *mm);
void __unwind_side_mmap_code(struct file *file);
void __unwind_side_mmap_writable(struct file *file);
void unwind_side_umount(struct vfsmount *mnt, unsigned long deadline);
void unwind_side_mounts_detached(void);
void __unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old);
void __unwind_side_forget_ranges(struct mm_struct *mm, unsigned long start, unsigned long end);
void __unwind_side_free_ranges(struct mm_struct *mm);

/**
 * unwind_side_dup_ranges - let a child share the tables of its parent's anonymous code
 * @mm: The child's new address space.
 * @old: The parent's address space.
 *
 * If memory is short, the child requests tables of its own later.
 *
 * Context: Both mmap_locks held for writing.  May sleep.
 */
static inline void unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old)
{
	if (unlikely(old->unwind.side_ranges))
		__unwind_side_dup_ranges(mm, old);
}

/**
 * unwind_side_forget_ranges - drop the tables of anonymous code that has gone, or may change
 * @mm: The address space.
 * @start: The first address that was unmapped, or has become writable.
 * @end: The address after the last.
 *
 * Context: mmap_lock held for writing.
 */
static inline void unwind_side_forget_ranges(struct mm_struct *mm, unsigned long start,
					     unsigned long end)
{
	if (unlikely(mm->unwind.side_ranges))
		__unwind_side_forget_ranges(mm, start, end);
}

/* Frees the placeholder files of @mm, which has no users left. */
static inline void unwind_side_free_ranges(struct mm_struct *mm)
{
	if (unlikely(mm->unwind.side_ranges))
		__unwind_side_free_ranges(mm);
}

/**
 * unwind_side_inherit - let a process's suppliers serve its child or its next program
 * @mm: The new address space, which nobody else can see yet.
 * @old: The address space before the fork or exec, or NULL.
 *
 * Context: Any.  Cannot fail.
 */
static inline void unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old)
{
	if (old && unlikely(rcu_access_pointer(old->unwind.suppliers)))
		__unwind_side_inherit(mm, old);
}

/**
 * unwind_side_detach - detach all suppliers from an address space
 * @mm: Either it has no users left, or its only task holds exec_update_lock for writing.
 *
 * Context: Any.
 */
static inline void unwind_side_detach(struct mm_struct *mm)
{
	if (unlikely(rcu_access_pointer(mm->unwind.suppliers)))
		__unwind_side_detach(mm);
}

/**
 * unwind_side_mmap_code - ask the suppliers for the table of newly mapped code
 * @file: The file that current has just mapped with PROT_EXEC.
 *
 * Context: May sleep, but waits for a supplier only on the return to user space.
 */
static inline void unwind_side_mmap_code(struct file *file)
{
	if (unlikely(rcu_access_pointer(unwind_machine_suppliers) ||
		     rcu_access_pointer(current->mm->unwind.suppliers)))
		__unwind_side_mmap_code(file);
}

/**
 * unwind_side_mmap_writable - discard the side tables of a file that can now change unnoticed
 * @file: The file, open for writing, that current has just mapped with MAP_SHARED.
 *
 * Context: Task context, after the VMA has been linked to the file.  That step takes
 * i_mmap_rwsem, which orders this function against a supplier that claims the file.
 */
static inline void unwind_side_mmap_writable(struct file *file)
{
	if (unlikely(!list_empty(&unwind_side_stores)))
		__unwind_side_mmap_writable(file);
}

#else /* !CONFIG_UNWIND_USER_SIDE_TABLES */

static inline int unwind_supplier_create(unsigned long flags) { return -EINVAL; }
static inline void unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old) { }
static inline void unwind_side_forget_ranges(struct mm_struct *mm, unsigned long start,
					     unsigned long end) { }
static inline void unwind_side_free_ranges(struct mm_struct *mm) { }
static inline void unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old) { }
static inline void unwind_side_detach(struct mm_struct *mm) { }
static inline void unwind_side_mmap_code(struct file *file) { }
static inline void unwind_side_mmap_writable(struct file *file) { }
static inline void unwind_side_umount(struct vfsmount *mnt, unsigned long deadline) { }
static inline void unwind_side_mounts_detached(void) { }

#endif /* CONFIG_UNWIND_USER_SIDE_TABLES */

#endif /* _LINUX_UNWIND_SIDE_H */
