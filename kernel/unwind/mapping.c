// SPDX-License-Identifier: GPL-2.0
/* From a pc to the executable mapping that it is in. */
#include <linux/fs.h>
#include <linux/mm.h>

#include "internal.h"

/* Devices and pseudo-files can be mapped too, and reading them has effects. */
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

/* Whether @vma has code that cannot be written, and that is in no file with a name. */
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

static int copy_mapping(const struct unwind_reader *reader, struct vm_area_struct *vma,
			struct unwind_mapping *mapping)
{
	if (!vma || !(vma->vm_flags & VM_EXEC))
		return -ENOENT;

	*mapping = (struct unwind_mapping) {
		.start = vma->vm_start,
		.end = vma->vm_end,
		.file = unwind_maps_plain_file(vma) ? unwind_get_file(reader, vma->vm_file) : NULL,
		.offset = (u64)vma->vm_pgoff << PAGE_SHIFT,
		.nameless = unwind_is_nameless_code(vma),
	};
	if (!vma->vm_file)
		mapping->image = arch_unwind_user_vdso(vma, &mapping->image_size);
	/* In the others, such as that of uprobes, a pc does not always mean the same. */
	if (mapping->file || mapping->image || vma_is_anonymous(vma))
		mapping->region = unwind_cache_region(reader, vma);
	return 0;
}

static int get_mapping_atomic(struct unwind_reader *reader, unsigned long addr,
			      struct unwind_mapping *mapping)
{
	struct vm_area_struct *vma;
	int err;

	if (!unwind_peek_code(reader->mm, addr, mapping))
		return -ENOENT;
	vma = unwind_hold_vma(reader, addr);
	if (!vma)
		return 0;
	*mapping = (struct unwind_mapping) {};
	err = copy_mapping(reader, vma, mapping);
	mapping->held = vma;
	if (err)
		unwind_put_mapping(reader, mapping);
	return err;
}

/*
 * Finds the executable mapping at @addr; -ENOENT if there is none.  Only an
 * atomic walk holds a lock on return.  Another waits for mmap_lock only if the
 * VMA is being changed or does not exist.
 */
int unwind_get_mapping(struct unwind_reader *reader, unsigned long addr,
		       struct unwind_mapping *mapping)
{
	struct mm_struct *mm = reader->mm;
	struct vm_area_struct *vma;
	int err;

	if (unwind_is_atomic(reader))
		return get_mapping_atomic(reader, addr, mapping);

	vma = lock_vma_under_rcu(mm, addr);
	if (vma) {
		err = copy_mapping(reader, vma, mapping);
		vma_end_read(vma);
		return err;
	}

	err = unwind_lock_mm(reader);
	if (err)
		return err;
	err = copy_mapping(reader, vma_lookup(mm, addr), mapping);
	mmap_read_unlock(mm);
	return err;
}

void unwind_put_mapping(struct unwind_reader *reader, struct unwind_mapping *mapping)
{
	unwind_put_file(reader, mapping->file);
	if (unwind_is_atomic(reader) && mapping->held)
		unwind_hold_put_vma(reader, mapping->held);
	*mapping = (struct unwind_mapping) {};
}
