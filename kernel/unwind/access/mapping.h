/* SPDX-License-Identifier: GPL-2.0 */
/* From a pc to the executable mapping that it is in. */
#ifndef _KERNEL_UNWIND_MAPPING_H
#define _KERNEL_UNWIND_MAPPING_H

#include <linux/file.h>
#include <linux/fs.h>

#include "reader.h"

/**
 * struct unwind_mapping - a walk's copy of an executable VMA
 * @start: The first address.
 * @end: The address after the last.  0 if the structure describes no mapping.
 * @file: The mapped file, from unwind_get_file(), if a walk may read it.  Otherwise NULL.
 * @offset: Where @start is in @file.
 * @image: For the vDSO, the kernel's copy, which takes the place of @file.
 * @image_size: The size of @image.
 * @vma: The VMA itself, only while it is locked.
 * @mmap_locked: @vma is locked by mmap_lock, not by its own lock.
 * @bounds_only: The VMA could not be locked, so only @start and @end are set.
 * @nameless: The code is in no file with a name: see unwind_is_nameless_code().
 * @generated: The process may have written the code: it is anonymous, or in a memfd or the like.
 */
struct unwind_mapping {
	unsigned long	start;
	unsigned long	end;
	struct file	*file;
	u64		offset;
	const void	*image;
	size_t		image_size;
	struct vm_area_struct *vma;
	bool		mmap_locked;
	bool		bounds_only;
	bool		nameless;
	bool		generated;
};

bool unwind_is_plain_file(const struct file *file);
bool unwind_maps_plain_file(const struct vm_area_struct *vma);
bool unwind_is_nameless_code(struct vm_area_struct *vma);
int unwind_lock_vma(struct unwind_reader *reader, unsigned long addr,
		    struct unwind_mapping *mapping);
void unwind_unlock_vma(struct unwind_reader *reader, struct unwind_mapping *mapping);
int unwind_get_mapping(struct unwind_reader *reader, unsigned long addr,
		       struct unwind_mapping *mapping);

/* Whether a walk reads the code of @mapping from a kernel copy or file, not from task memory */
static inline bool unwind_mapping_has_contents(const struct unwind_mapping *mapping)
{
	return mapping->file || mapping->image;
}

/* Where the byte at @addr is in the file of @mapping */
static inline u64 unwind_mapping_pos(const struct unwind_mapping *mapping, unsigned long addr)
{
	return addr - mapping->start + mapping->offset;
}

static inline struct file *unwind_get_file(const struct unwind_reader *reader, struct file *file)
{
	/*
	 * An atomic walk takes no reference, since it could not safely drop the last one.  It
	 * keeps the VMA locked instead, which keeps the file alive.
	 */
	if (unwind_is_atomic(reader))
		return file;
	return get_file(file);
}

static inline void unwind_put_file(const struct unwind_reader *reader, struct file *file)
{
	if (unwind_is_atomic(reader))
		return;
	if (file)
		fput(file);
}

static inline void unwind_put_mapping(const struct unwind_reader *reader,
				      struct unwind_mapping *mapping)
{
	unwind_put_file(reader, mapping->file);
	*mapping = (struct unwind_mapping) {};
}

#endif /* _KERNEL_UNWIND_MAPPING_H */
