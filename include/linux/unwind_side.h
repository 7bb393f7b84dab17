/* SPDX-License-Identifier: GPL-2.0 */
/* Side tables: SFrame tables that a tracer supplies for files that have none. */
#ifndef _LINUX_UNWIND_SIDE_H
#define _LINUX_UNWIND_SIDE_H

#include <linux/errno.h>
#include <linux/fs.h>
#include <linux/mman.h>
#include <linux/mm_types.h>
#include <linux/rcupdate.h>

#ifdef CONFIG_UNWIND_USER

/* Those that serve every process, or NULL. */
extern struct unwind_suppliers __rcu *unwind_machine_suppliers;

int unwind_supplier_create(unsigned long flags);
void __unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old);
void __unwind_side_detach(struct mm_struct *mm);
void __unwind_side_mmap_code(struct file *file);
void __unwind_side_mmap_writable(struct file *file);
void unwind_side_umount(struct vfsmount *mnt);
void unwind_side_mounts_detached(void);
void __unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old);
void __unwind_side_forget_ranges(struct mm_struct *mm, unsigned long start, unsigned long end);
void __unwind_side_free_ranges(struct mm_struct *mm);

static inline void unwind_side_init_mm(struct mm_struct *mm)
{
	RCU_INIT_POINTER(mm->unwind_suppliers, NULL);
	mm->unwind_side_ranges = NULL;
}

/**
 * unwind_side_dup_ranges - let a child share the tables of its parent's anonymous code
 * @mm: The child's new address space.
 * @old: The parent's.
 *
 * Context: Both mmap_locks held for writing.  Without memory, the child asks for its own.
 */
static inline void unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old)
{
	if (unlikely(old->unwind_side_ranges))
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
	if (unlikely(mm->unwind_side_ranges))
		__unwind_side_forget_ranges(mm, start, end);
}

/* For an address space that has no users left. */
static inline void unwind_side_free_ranges(struct mm_struct *mm)
{
	if (unlikely(mm->unwind_side_ranges))
		__unwind_side_free_ranges(mm);
}

/**
 * unwind_side_inherit - let a process's suppliers serve its child or its next program
 * @mm: The new address space, which nobody else can see yet.
 * @old: The one that it comes from, or NULL.
 *
 * Context: Any.  Cannot fail.
 */
static inline void unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old)
{
	if (old && unlikely(rcu_access_pointer(old->unwind_suppliers)))
		__unwind_side_inherit(mm, old);
}

/**
 * unwind_side_detach - take an address space away from its suppliers
 * @mm: It has no users left, or its one task holds exec_update_lock for writing.
 *
 * Context: Any.
 */
static inline void unwind_side_detach(struct mm_struct *mm)
{
	if (unlikely(rcu_access_pointer(mm->unwind_suppliers)))
		__unwind_side_detach(mm);
}

/**
 * unwind_side_mmap - note a new mapping
 * @file: What current has just mapped, or NULL.
 * @prot: As for mmap().
 * @flags: Likewise.
 *
 * Suppliers get a head start on new code, and a file that can now change unseen
 * loses its tables.
 *
 * Context: Task context.  May sleep, but waits for a supplier only in task_work.
 */
static inline void unwind_side_mmap(struct file *file, unsigned long prot, unsigned long flags)
{
	if (!file)
		return;
	if (flags & MAP_SHARED && file->f_mode & FMODE_WRITE)
		__unwind_side_mmap_writable(file);
	else if (prot & PROT_EXEC && unlikely(rcu_access_pointer(unwind_machine_suppliers) ||
					      rcu_access_pointer(current->mm->unwind_suppliers)))
		__unwind_side_mmap_code(file);
}

#else /* !CONFIG_UNWIND_USER */

static inline int unwind_supplier_create(unsigned long flags) { return -EINVAL; }
static inline void unwind_side_init_mm(struct mm_struct *mm) { }
static inline void unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old) { }
static inline void unwind_side_forget_ranges(struct mm_struct *mm, unsigned long start,
					     unsigned long end) { }
static inline void unwind_side_free_ranges(struct mm_struct *mm) { }
static inline void unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old) { }
static inline void unwind_side_detach(struct mm_struct *mm) { }
static inline void unwind_side_mmap(struct file *file, unsigned long prot, unsigned long flags) { }
static inline void unwind_side_umount(struct vfsmount *mnt) { }
static inline void unwind_side_mounts_detached(void) { }

#endif /* CONFIG_UNWIND_USER */

#endif /* _LINUX_UNWIND_SIDE_H */
