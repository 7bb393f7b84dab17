// SPDX-License-Identifier: GPL-2.0
/* A walk's view of an address space: its bytes and its executable mappings. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "internal.h"

/* A frame reads at most 1 KiB of real tables, so this is four times the deepest walk. */
#define MAX_WORK	SZ_32M
/* An 8 MiB stack, swapped out and read ahead eight pages at a time, takes 256. */
#define MAX_WAITS	1024
/* After a wait this long, whatever a task is stuck on holds up its tracer no more. */
#define MAX_POLL	HZ

/*
 * A task that is already dying cannot be killed out of a wait.  One that has set
 * PR_SET_IO_FLUSHER serves I/O, perhaps the very I/O that we would wait for.
 */
bool unwind_may_await_pages(void)
{
	return !(current->flags & (PF_EXITING | PF_MEMALLOC_NOIO)) &&
	       !fatal_signal_pending(current) &&
	       !(READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT) &&
	       !READ_ONCE(current->signal->group_exec_task);
}

/* ptrace's stops run the task's work in the middle of an exec or an exit. */
bool unwind_may_await_tables(void)
{
	return unwind_may_await_pages() && !current->in_execve &&
	       !(current->flags & PF_POSTCOREDUMP);
}

/* Returns 0 if the walk may wait for one more page. */
int unwind_charge_wait(struct unwind_reader *reader)
{
	if (!reader->may_sleep || fatal_signal_pending(current))
		return -EFAULT;
	if (!reader->faults_left)
		return -E2BIG;
	reader->faults_left--;
	return 0;
}

/* For a walk from outside.  Returns 0 after a pause, unless it has waited too long. */
int unwind_poll(struct unwind_reader *reader, unsigned long since)
{
	if (time_after(jiffies, since + MAX_POLL))
		reader->patience = 0;
	if (!reader->patience || fatal_signal_pending(current)) {
		reader->gave_up = true;
		return -EFAULT;
	}
	reader->patience--;
	schedule_timeout_killable(1);
	return 0;
}

static int lock_mm(struct unwind_reader *reader)
{
	unsigned long since = jiffies;

	if (reader->may_sleep && !reader->outside)
		return mmap_read_lock_killable(reader->mm) ? -EFAULT : 0;

	while (!mmap_read_trylock(reader->mm)) {
		if (!reader->outside || unwind_poll(reader, since))
			return -EFAULT;
	}
	return 0;
}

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
	return vma && !(vma->vm_flags & (VM_IO | VM_PFNMAP)) &&
	       !userfaultfd_missing(vma) && !userfaultfd_minor(vma);
}

/* The part of @mapping that unwind_mapping_read() needs.  unwind_put_mapping() ends it. */
static void get_file_mapping(struct vm_area_struct *vma, struct unwind_mapping *mapping)
{
	mapping->start = vma->vm_start;
	mapping->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	mapping->file = get_file(vma->vm_file);
}

/* A fault cannot always be killed out of a wait for a server, so do that wait first. */
static int read_from_server(struct unwind_reader *reader, unsigned long addr)
{
	struct unwind_mapping mapping = {};
	struct vm_area_struct *vma;
	int err;
	u8 byte;

	err = lock_mm(reader);
	if (err)
		return err;
	vma = vma_lookup(reader->mm, addr);
	if (may_fault(vma) && unwind_maps_plain_file(vma) && unwind_is_served(vma->vm_file))
		get_file_mapping(vma, &mapping);
	mmap_read_unlock(reader->mm);

	if (mapping.file)
		err = unwind_mapping_read(reader, &mapping, &byte, addr, sizeof(byte));
	unwind_put_mapping(reader, &mapping);
	return err == -EINVAL ? -EFAULT : err;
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
		err = read_from_server(reader, addr);
	err = err ?: lock_mm(reader);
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
		.faults_left = MAX_WAITS,
		.work_left = MAX_WORK,
	};
}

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

	err = lock_mm(reader);
	if (err)
		return err;
	addr = untagged_addr_remote(mm, addr);
	vma = vma_lookup(mm, addr);

	if (vma && get_user_pages_remote(mm, addr & PAGE_MASK, 1, FOLL_NOFAULT, &page, NULL) == 1) {
		memcpy_from_page(dst, page, offset_in_page(addr), len);
		put_page(page);
	} else if (!may_fault(vma) || !(vma->vm_flags & VM_READ)) {
		err = -EFAULT;
	} else if (what == UNWIND_MEMORY_TABLE && unwind_maps_plain_file(vma) && !vma->anon_vma) {
		get_file_mapping(vma, &mapping);
	} else {
		err = unwind_charge_wait(reader) ?:
		      stack_page_exists(vma, addr, &locked) ? -EAGAIN : -EFAULT;
	}
	if (locked)
		mmap_read_unlock(mm);

	if (mapping.file) {
		memset(dst, 0, len);
		err = unwind_mapping_read(reader, &mapping, dst, addr, len);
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

	err = lock_mm(reader);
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
