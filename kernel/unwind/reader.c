// SPDX-License-Identifier: GPL-2.0
/* A walk's access to the bytes of an address space. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "internal.h"

/* A frame reads at most 1 KiB of real tables, so this is four times the deepest walk. */
#define MAX_WORK	SZ_32M
/* An 8 MiB stack, swapped out and read ahead eight pages at a time, takes 256. */
#define MAX_WAITS	1024

/*
 * A guess can point anywhere, and filling a hole is not harmless: it takes memory,
 * and hides the page from a userfaultfd that is registered later.  What a task has
 * stored on its stack is in a page that exists, if only in swap.
 * Fetching it from there drops mmap_lock, and clears *@locked.
 */
static bool stack_page_exists(struct vm_area_struct *vma, unsigned long addr, int *locked)
{
	return vma_is_anonymous(vma) &&
	       get_user_pages_remote(vma->vm_mm, addr & PAGE_MASK, 1, FOLL_DUMP, NULL, locked) == 1;
}

static bool may_fault(struct vm_area_struct *vma)
{
	return vma && (vma->vm_flags & (VM_READ | VM_IO | VM_PFNMAP)) == VM_READ &&
	       !userfaultfd_missing(vma) && !userfaultfd_minor(vma);
}

/* The part of a mapping that read_mapped_file() needs. */
static void get_file_mapping(struct vm_area_struct *vma, struct unwind_mapping *mapping)
{
	mapping->start = vma->vm_start;
	mapping->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	mapping->file = get_file(vma->vm_file);
}

/* Past the end of the file, a table is unreadable rather than malformed. */
static int read_mapped_file(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			    void *dst, unsigned long addr, size_t len)
{
	int err;

	memset(dst, 0, len);
	err = unwind_mapping_read(reader, mapping, dst, addr, len);
	return err == -EINVAL ? -EFAULT : err;
}

/* A fault cannot always be killed out of a wait for a server, so leave it nothing to ask for. */
static int fetch_remote(struct unwind_reader *reader, unsigned long addr)
{
	struct unwind_mapping mapping = {};
	struct vm_area_struct *vma;
	int err;
	u8 byte;

	err = unwind_lock_mm(reader);
	if (err)
		return err;
	vma = vma_lookup(reader->mm, addr);
	if (may_fault(vma) && unwind_maps_plain_file(vma) && unwind_is_remote(vma->vm_file))
		get_file_mapping(vma, &mapping);
	mmap_read_unlock(reader->mm);

	if (!mapping.file)
		return 0;
	err = read_mapped_file(reader, &mapping, &byte, addr, sizeof(byte));
	unwind_stop_readahead(mapping.file, unwind_mapping_pos(&mapping, addr));
	unwind_put_mapping(reader, &mapping);
	return err;
}

/*
 * Unlike a plain page fault, this never grows a stack or maps a device, and it
 * does not wait for a userfaultfd, which this very thread may have to serve.
 */
static int fault_in(struct unwind_reader *reader, unsigned long addr, enum unwind_memory what)
{
	struct mm_struct *mm = reader->mm;
	struct vm_area_struct *vma;
	bool unlocked = false;
	int err, locked = 1;

	err = unwind_charge_wait(reader);
	if (!err && what == UNWIND_MEMORY_TABLE)
		err = fetch_remote(reader, addr);
	err = err ?: unwind_lock_mm(reader);
	if (err)
		return err;

	vma = vma_lookup(mm, addr);
	if (!may_fault(vma) ||
	    (what == UNWIND_MEMORY_STACK && !stack_page_exists(vma, addr, &locked)) ||
	    (locked && fixup_user_fault(mm, addr, 0, &unlocked)))
		err = -EFAULT;

	if (locked)
		mmap_read_unlock(mm);
	return err;
}

static long copy_resident(void *dst, unsigned long addr, size_t len)
{
	bool checked = arch_unwind_user_stop_tag_checks();
	long err = copy_from_user_nofault(dst, (const void __user *)addr, len);

	arch_unwind_user_resume_tag_checks(checked);
	return err;
}

/*
 * Without a hardware bit for it, a page is marked as used by a fault.  So one that is
 * mapped can look absent after a fork or a scan, to a walk that may not take faults.
 */
static bool copy_unused(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len)
{
	struct page *page = NULL;

	if (unwind_is_atomic(reader))
		page = unwind_hold_user_page(reader, addr);
	else
		get_user_page_fast_only(addr & PAGE_MASK, 0, &page);
	if (!page)
		return false;

	memcpy_from_page(dst, page, offset_in_page(addr), len);
	if (unwind_is_atomic(reader))
		unwind_hold_put_folio(reader, page_folio(page));
	else
		put_page(page);
	return true;
}

static int read_current(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
			enum unwind_memory what)
{
	int err;

	addr = untagged_addr(addr);
	if (addr > TASK_SIZE_MAX - len)
		return -EFAULT;

	while (len) {
		size_t part = min(len, PAGE_SIZE - offset_in_page(addr));

		/* A page that reclaim takes back at once costs another wait. */
		while (copy_resident(dst, addr, part)) {
			if (!reader->may_sleep && copy_unused(reader, dst, addr, part))
				break;
			err = fault_in(reader, addr, what);
			if (err)
				return err;
		}
		dst += part;
		addr += part;
		len -= part;
	}
	return 0;
}

/**
 * unwind_reader_init_current - prepare to walk the stack of current
 * @reader: Good for one walk.  Nothing needs to be released.
 * @may_sleep: Whether the walk may wait for pages.
 *
 * Context: Any, in a task that has an mm.
 */
void unwind_reader_init_current(struct unwind_reader *reader, bool may_sleep)
{
	*reader = (struct unwind_reader) {
		.read = read_current,
		.task = current,
		.mm = current->mm,
		.may_sleep = may_sleep,
		.waits_left = MAX_WAITS,
		.work_left = MAX_WORK,
	};
}

/*
 * Reads within one page.  A fault on a file could wait with mmap_lock held, which
 * would stop the task, so what is not mapped yet comes from the file itself.
 * Returns -EAGAIN if the page had to be fetched from swap.
 */
static int read_page_outside(struct unwind_reader *reader, void *dst, unsigned long addr,
			     size_t len, enum unwind_memory what)
{
	struct unwind_mapping mapping = {};
	struct mm_struct *mm = reader->mm;
	struct vm_area_struct *vma;
	int locked = 1, err;
	struct page *page;

	err = unwind_lock_mm(reader);
	if (err)
		return err;
	addr = untagged_addr_remote(mm, addr);
	vma = vma_lookup(mm, addr);

	if (vma && get_user_pages_remote(mm, addr & PAGE_MASK, 1, FOLL_NOFAULT, &page, NULL) == 1) {
		memcpy_from_page(dst, page, offset_in_page(addr), len);
		put_page(page);
	} else if (!may_fault(vma)) {
		err = -EFAULT;
	} else if (what == UNWIND_MEMORY_TABLE && unwind_maps_plain_file(vma) && !vma->anon_vma) {
		get_file_mapping(vma, &mapping);
	} else {
		err = unwind_charge_wait(reader);
		if (!err)
			err = stack_page_exists(vma, addr, &locked) ? -EAGAIN : -EFAULT;
	}
	if (locked)
		mmap_read_unlock(mm);

	if (mapping.file) {
		err = read_mapped_file(reader, &mapping, dst, addr, len);
		unwind_put_mapping(reader, &mapping);
	}
	return err;
}

static int read_outside(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
			enum unwind_memory what)
{
	int err;

	while (len) {
		size_t part = min(len, PAGE_SIZE - offset_in_page(addr));

		err = read_page_outside(reader, dst, addr, part, what);
		if (err == -EAGAIN)
			continue;
		if (err)
			return err;
		dst += part;
		addr += part;
		len -= part;
	}
	return 0;
}

/* As unwind_reader_init_current(), for any task.  The caller holds @mm by mmget(). */
void unwind_reader_init_outside(struct unwind_reader *reader, struct task_struct *task,
				struct mm_struct *mm, unsigned int patience)
{
	unwind_reader_init_current(reader, true);
	reader->read = read_outside;
	reader->task = task;
	reader->mm = mm;
	reader->outside = true;
	reader->patience = patience;
}
