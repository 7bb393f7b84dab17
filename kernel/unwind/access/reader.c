// SPDX-License-Identifier: GPL-2.0
/* The reader for a walk that runs in the traced task, in task context. */
#include <linux/highmem.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/userfaultfd_k.h>

#include "file.h"
#include "readahead.h"
#include "wait.h"

/* The bytes of tables that a walk may read: 4 times UNWIND_MAX_DEPTH frames at 1 KiB each */
#define MAX_WORK	SZ_32M
/* The most waits in one walk.  An 8 MiB stack in swap takes 256, at eight pages per wait. */
#define MAX_WAITS	1024

/*
 * Returns whether a walk may fault in a page of @vma.  It must not touch device memory, nor
 * wait for a userfaultfd, whose handler could be the very thread that is being walked.
 */
bool unwind_may_fault(struct vm_area_struct *vma)
{
	return vma && (vma->vm_flags & (VM_READ | VM_IO | VM_PFNMAP)) == VM_READ &&
	       !userfaultfd_missing(vma) && !userfaultfd_minor(vma) && !userfaultfd_rwp(vma);
}

/*
 * Returns whether the anonymous page at @addr exists, in memory or in swap.  Anything that a
 * task has stored on its stack is in such a page.  A wrong guess can point to a page that does
 * not exist, and faulting that page in would do harm: it takes memory, and hides the address
 * from a userfaultfd that is registered later.  Needs mmap_lock.  Reading the page from swap
 * drops the lock, and clears *@locked.
 */
bool unwind_stack_page_exists(struct vm_area_struct *vma, unsigned long addr, int *locked)
{
	return vma_is_anonymous(vma) &&
	       get_user_pages_remote(vma->vm_mm, addr & PAGE_MASK, 1, FOLL_DUMP, NULL, locked) == 1;
}

/*
 * A page fault cannot always be killed while it waits for a file's server.  So if there is such
 * a file at @addr, read the page in beforehand, so that the fault has nothing to wait for.
 */
static int read_ahead_of_fault(struct unwind_reader *reader, unsigned long addr)
{
	struct unwind_mapping mapping = {};
	struct vm_area_struct *vma;
	int err;
	u8 byte;

	err = unwind_lock_mm(reader);
	if (err)
		return err;
	vma = vma_lookup(reader->mm, addr);
	if (unwind_may_fault(vma) && unwind_maps_plain_file(vma) &&
	    unwind_file_has_server(vma->vm_file))
		unwind_get_table_mapping(vma, &mapping);
	mmap_read_unlock(reader->mm);

	if (!mapping.file)
		return 0;
	err = unwind_read_mapped_table(reader, &mapping, &byte, addr, sizeof(byte));
	filemap_cancel_readahead(mapping.file->f_mapping,
				 unwind_mapping_pos(&mapping, addr) >> PAGE_SHIFT);
	unwind_put_mapping(reader, &mapping);
	return err;
}

/* Maps the page at @addr.  Unlike the fault of a plain copy_from_user(), grows no stack. */
static int fault_in(struct unwind_reader *reader, unsigned long addr, enum unwind_memory what)
{
	struct mm_struct *mm = reader->mm;
	struct vm_area_struct *vma;
	bool unlocked = false;
	int err, locked = 1;

	err = unwind_charge_wait(reader);
	if (!err && what != UNWIND_MEMORY_STACK)
		err = read_ahead_of_fault(reader, addr);
	err = err ?: unwind_lock_mm(reader);
	if (err)
		return err;

	vma = vma_lookup(mm, addr);
	if (what == UNWIND_MEMORY_OBJECT && vma && vma_is_anonymous(vma))
		what = UNWIND_MEMORY_STACK;
	if (!unwind_may_fault(vma) ||
	    (what == UNWIND_MEMORY_STACK && !unwind_stack_page_exists(vma, addr, &locked)) ||
	    (locked && fixup_user_fault(mm, addr, 0, &unlocked)))
		err = -EFAULT;

	if (locked)
		mmap_read_unlock(mm);
	return err;
}

/*
 * Copies from a page that is mapped but marked as old (not recently accessed).  Some CPUs fault
 * on the first access to such a page, so that the kernel can mark it as young.  On those CPUs,
 * a copy with page faults disabled can fail after a fork or a scan by reclaim.  This function
 * finds the page through the page tables instead.
 */
static bool copy_from_old_page(void *dst, unsigned long addr, size_t len)
{
	struct page *page;

	if (!get_user_page_fast_only(addr & PAGE_MASK, 0, &page))
		return false;
	memcpy_from_page(dst, page, offset_in_page(addr), len);
	put_page(page);
	return true;
}

static __always_inline int read_page(struct unwind_reader *reader, void *dst, unsigned long addr,
				     size_t len, enum unwind_memory what)
{
	int err;

	/* This loops if reclaim takes the page back at once, which costs another wait. */
	while (unwind_copy_resident(dst, addr, len)) {
		if (!unwind_may_sleep(reader) && copy_from_old_page(dst, addr, len))
			break;
		err = fault_in(reader, addr, what);
		if (err)
			return err;
	}
	return 0;
}

static int read_current(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
			enum unwind_memory what)
{
	addr = untagged_addr(addr);
	if (addr > TASK_SIZE_MAX - len)
		return -EFAULT;
	return unwind_read_by_page(reader, dst, addr, len, what, read_page);
}

static const struct unwind_reader_ops current_ops = {
	.read		= read_current,
	.lock_vma	= unwind_lock_vma,
	.unlock_vma	= unwind_unlock_vma,
	.get_folio	= unwind_get_folio,
	.put_folio	= unwind_put_folio,
	.pause		= unwind_pause_current,
};

/**
 * unwind_reader_init - prepare to walk the stack of current
 * @reader: Good for one walk.  Nothing needs to be released.
 * @mode: The most that the caller's context allows.  @reader gets a lower mode if
 *	current must not wait, as when it is dying or has a real-time policy.
 *
 * Context: Any, in a task that has an mm.
 */
void unwind_reader_init(struct unwind_reader *reader, enum unwind_mode mode)
{
	reader->ops = &current_ops;
	reader->task = current;
	reader->mm = current->mm;
	reader->mode = unwind_safe_mode(mode);
	reader->waits_left = MAX_WAITS;
	reader->work_left = MAX_WORK;
	reader->wait_limit_ns = U64_MAX;
	reader->table_deadline = 0;
	reader->gave_up = false;
}

/**
 * unwind_read_stack - copy something that the task has stored in its memory
 * @reader: The walk's reader.
 * @dst: Takes the bytes.
 * @addr: Their user address, which may be anything.
 * @len: How many there are.
 *
 * Context: That of @reader.
 * Return: 0, -EFAULT, or -E2BIG if the walk has waited too often.
 */
int unwind_read_stack(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len)
{
	return reader->ops->read(reader, dst, addr, len, UNWIND_MEMORY_STACK);
}
