/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A walk's access to the traced task.  Here and in the layers above, errors mean:
 *
 *   -ENOENT  nothing there: no code, no rule      -EFAULT  could not be read
 *   -EINVAL  a malformed table                    -E2BIG   the walk's budget is spent
 */
#ifndef _KERNEL_UNWIND_READER_H
#define _KERNEL_UNWIND_READER_H

#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "../abi.h"

struct unwind_mapping;

/**
 * enum unwind_memory - what a walk expects to find at an address
 * @UNWIND_MEMORY_STACK: Something that the task has stored, so the page must exist.
 * @UNWIND_MEMORY_TABLE: A registered table, whose pages may never have been touched.
 * @UNWIND_MEMORY_OBJECT: An interpreter's object.  In anonymous memory the page must exist, as
 *	for the stack.  In a file mapping the page may be faulted in.
 */
enum unwind_memory {
	UNWIND_MEMORY_STACK,
	UNWIND_MEMORY_TABLE,
	UNWIND_MEMORY_OBJECT,
};

typedef int (*unwind_read_t)(struct unwind_reader *reader, void *dst, unsigned long addr,
			     size_t len, enum unwind_memory what);

/**
 * struct unwind_reader_ops - the operations that differ with the context of a walk
 * @read: Copies from the task's address space.  Returns 0 or a negative error.
 * @lock_vma: Sets @mapping->vma to the VMA at @addr, locked for reading, and returns 0.
 *	Or it returns an error, with nothing locked.
 *	In atomic mode it may instead set only the bounds of @mapping.
 * @unlock_vma: Undoes @lock_vma.
 * @get_folio: Returns a folio of the page cache with a reference, or NULL.  A walk
 *	holds one folio at a time.
 * @put_folio: Drops that reference.
 * @pause: Sleeps for a moment, in a wait that began at @since and has lasted until @now.
 *	Returns false if the wait has to end instead.
 * @call_on_task: Calls @func while the task cannot change its own state.  NULL if the
 *	walk runs in the task itself.
 */
struct unwind_reader_ops {
	unwind_read_t read;
	int	(*lock_vma)(struct unwind_reader *reader, unsigned long addr,
			    struct unwind_mapping *mapping);
	void	(*unlock_vma)(struct unwind_reader *reader, struct unwind_mapping *mapping);
	struct folio *(*get_folio)(struct unwind_reader *reader, struct address_space *pages,
				   unsigned long index);
	void	(*put_folio)(struct unwind_reader *reader, struct folio *folio);
	bool	(*pause)(struct unwind_reader *reader, u64 since, u64 now);
	void	(*call_on_task)(struct task_struct *task,
				void (*func)(struct task_struct *task, void *data), void *data);
};

static inline bool unwind_is_atomic(const struct unwind_reader *reader)
{
	return IS_ENABLED(CONFIG_UNWIND_USER_ATOMIC) && reader->mode == UNWIND_MODE_ATOMIC;
}

static inline bool unwind_is_remote(const struct unwind_reader *reader)
{
	return IS_ENABLED(CONFIG_UNWIND_USER_REMOTE) && reader->mode == UNWIND_MODE_REMOTE;
}

/* Takes @len bytes from the walk's budget for reading tables.  Returns 0 or -E2BIG. */
static inline int unwind_charge_work(struct unwind_reader *reader, size_t len)
{
	if (len > reader->work_left)
		return -E2BIG;
	reader->work_left -= len;
	return 0;
}

/* Copies from the memory of current without a fault.  Returns 0 on success. */
static inline long unwind_copy_resident(void *dst, unsigned long addr, size_t len)
{
	bool checked = arch_unwind_user_stop_tag_checks();
	long err = copy_from_user_nofault(dst, (const void __user *)addr, len);

	arch_unwind_user_resume_tag_checks(checked);
	return err;
}

/* Implements &unwind_reader_ops.read by calling @read_page once for each page of the range. */
static __always_inline int unwind_read_by_page(struct unwind_reader *reader, void *dst,
					       unsigned long addr, size_t len,
					       enum unwind_memory what, unwind_read_t read_page)
{
	while (len) {
		size_t part = min(len, PAGE_SIZE - offset_in_page(addr));
		int err = read_page(reader, dst, addr, part, what);

		if (err)
			return err;
		dst += part;
		addr += part;
		len -= part;
	}
	return 0;
}

/* Pieces of the reader for current, which the readers of other modes use too */
bool unwind_may_fault(struct vm_area_struct *vma);
bool unwind_stack_page_exists(struct vm_area_struct *vma, unsigned long addr, int *locked);

#endif /* _KERNEL_UNWIND_READER_H */
