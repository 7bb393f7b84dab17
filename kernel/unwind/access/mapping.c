// SPDX-License-Identifier: GPL-2.0
/* From a pc to the executable mapping that it is in. */
#include <linux/fs.h>
#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/shmem_fs.h>
#include <linux/unwind_arch.h>

#include "mapping.h"
#include "wait.h"

/*
 * Returns whether @file is an ordinary file that a walk can safely read.  Devices and
 * pseudo-files can be mapped too, but reading from them can have side effects.
 */
bool unwind_is_plain_file(const struct file *file)
{
	return S_ISREG(file_inode(file)->i_mode) && file->f_mode & FMODE_READ &&
	       file->f_op->read_iter && !file->f_op->read;
}

bool unwind_maps_plain_file(const struct vm_area_struct *vma)
{
	return vma->vm_file && unwind_is_plain_file(vma->vm_file) &&
	       !(vma->vm_flags & (VM_IO | VM_PFNMAP));
}

/* Whether @vma has code that cannot be written to, and that is in no file with a name */
bool unwind_is_nameless_code(struct vm_area_struct *vma)
{
	const struct file *file = vma->vm_file;

	if ((vma->vm_flags & (VM_EXEC | VM_WRITE)) != VM_EXEC)
		return false;
	if (!file)
		return vma_is_anonymous(vma);
	/* A memfd, huge pages or a deleted file, unless another mapping can write to it */
	return unwind_maps_plain_file(vma) && !file_inode(file)->i_nlink &&
	       !mapping_writably_mapped(file->f_mapping);
}

const void * __weak arch_unwind_user_vdso(const struct vm_area_struct *vma, size_t *size)
{
	return NULL;
}

/* &unwind_reader_ops.lock_vma.  Takes mmap_lock only if the VMA is changing, or missing. */
int unwind_lock_vma(struct unwind_reader *reader, unsigned long addr,
		    struct unwind_mapping *mapping)
{
	mapping->vma = lock_vma_under_rcu(reader->mm, addr);
	mapping->mmap_locked = !mapping->vma;
	if (mapping->vma)
		return 0;

	if (unwind_lock_mm(reader))
		return -EFAULT;
	mapping->vma = vma_lookup(reader->mm, addr);
	if (mapping->vma)
		return 0;
	mmap_read_unlock(reader->mm);
	return -ENOENT;
}

void unwind_unlock_vma(struct unwind_reader *reader, struct unwind_mapping *mapping)
{
	if (mapping->mmap_locked)
		mmap_read_unlock(reader->mm);
	else
		vma_end_read(mapping->vma);
	mapping->vma = NULL;
}

/*
 * Returns whether @vma may hold code that the process has generated: whether it is anonymous,
 * or maps an unlinked tmpfs or hugetlbfs file such as a memfd.  An unlinked file on a disk does
 * not count, since that is far more often a library that has been upgraded.
 */
static bool may_be_generated(struct vm_area_struct *vma)
{
	struct file *file = vma->vm_file;

	if (vma_is_anonymous(vma))
		return true;
	return file && !file_inode(file)->i_nlink && (shmem_file(file) || is_file_hugepages(file));
}

/**
 * unwind_get_mapping - find the executable mapping that contains an address
 * @reader: The walk's reader.
 * @addr: The address.
 * @mapping: Must be zeroed.  Filled in on success, and must then be released with
 *	unwind_put_mapping().
 *
 * On success the VMA is still locked, and the caller must soon call
 * &unwind_reader_ops.unlock_vma.
 *
 * Context: That of @reader.
 * Return: 0, -ENOENT if there is no code at @addr, or -EFAULT if a lock could not be had.
 */
int unwind_get_mapping(struct unwind_reader *reader, unsigned long addr,
		       struct unwind_mapping *mapping)
{
	int err = reader->ops->lock_vma(reader, addr, mapping);
	struct vm_area_struct *vma = mapping->vma;

	if (err)
		return err;
	if (mapping->bounds_only)
		return 0;
	if (!(vma->vm_flags & VM_EXEC)) {
		reader->ops->unlock_vma(reader, mapping);
		return -ENOENT;
	}

	mapping->start = vma->vm_start;
	mapping->end = vma->vm_end;
	mapping->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	mapping->nameless = unwind_is_nameless_code(vma);
	mapping->generated = may_be_generated(vma);
	if (unwind_maps_plain_file(vma))
		mapping->file = unwind_get_file(reader, vma->vm_file);
	if (!vma->vm_file)
		mapping->image = arch_unwind_user_vdso(vma, &mapping->image_size);
	return 0;
}
