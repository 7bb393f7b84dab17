/* SPDX-License-Identifier: GPL-2.0 */
/* The reader for a walk in atomic mode. */
#ifndef _KERNEL_UNWIND_ATOMIC_READER_H
#define _KERNEL_UNWIND_ATOMIC_READER_H

#include <linux/unwind_walk.h>

/**
 * struct unwind_atomic_reader - a reader that may have interrupted anything
 * @reader: The generic reader, which is passed to the walk.
 * @late: Holds a VMA or folio that cannot be released in the walk's context.  NULL until it is
 *	needed.
 * @vma: The VMA that the walk is in, locked for reading, or NULL.  The lock keeps the
 *	mapped file alive, since the walk cannot take a reference to that file.
 */
struct unwind_atomic_reader {
	struct unwind_reader	reader;
	struct unwind_late_puts	*late;
	struct vm_area_struct	*vma;
};

void unwind_atomic_reader_init(struct unwind_atomic_reader *atomic);
void unwind_atomic_reader_done(struct unwind_atomic_reader *atomic);
bool unwind_peek_code(struct mm_struct *mm, unsigned long addr, unsigned long *start,
		      unsigned long *end);

#endif /* _KERNEL_UNWIND_ATOMIC_READER_H */
