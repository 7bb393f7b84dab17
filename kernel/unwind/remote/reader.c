// SPDX-License-Identifier: GPL-2.0
/* The reader for a walk that a tracer makes of another task's stack. */
#include <linux/highmem.h>
#include <linux/sched.h>
#include <linux/unwind_remote.h>

#include "../access/file.h"
#include "../access/wait.h"
#include "reader.h"

/*
 * Copies from one page of the traced task.  Faulting in a file page could wait with mmap_lock held,
 * and so stall that task.  So a file page that is not mapped yet is read from the file instead.
 * Returns -EAGAIN if the page has been brought back from swap, and the caller should try again.
 */
static int try_read_page(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
			 enum unwind_memory what)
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
	} else if (!unwind_may_fault(vma)) {
		err = -EFAULT;
	} else if (what != UNWIND_MEMORY_STACK && unwind_maps_plain_file(vma) && !vma->anon_vma) {
		unwind_get_table_mapping(vma, &mapping);
	} else {
		err = unwind_charge_wait(reader);
		if (!err)
			err = unwind_stack_page_exists(vma, addr, &locked) ? -EAGAIN : -EFAULT;
	}
	if (locked)
		mmap_read_unlock(mm);

	if (mapping.file) {
		err = unwind_read_mapped_table(reader, &mapping, dst, addr, len);
		unwind_put_mapping(reader, &mapping);
	}
	return err;
}

static int read_page(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
		     enum unwind_memory what)
{
	int err;

	do {
		err = try_read_page(reader, dst, addr, len, what);
	} while (err == -EAGAIN);
	return err;
}

static int read_remote(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
		       enum unwind_memory what)
{
	return unwind_read_by_page(reader, dst, addr, len, what, read_page);
}

/*
 * &unwind_reader_ops.pause for a remote walk.  All waits draw on @reader->wait_limit_ns.  Once a
 * single wait has lasted UNWIND_STUCK_NS, the walk waits for nothing more.
 */
static bool pause_remote(struct unwind_reader *reader, u64 since, u64 now)
{
	if (now - since > UNWIND_STUCK_NS)
		reader->wait_limit_ns = 0;
	if (!reader->wait_limit_ns)
		return false;
	reader->wait_limit_ns -= min_t(u64, reader->wait_limit_ns, TICK_NSEC);
	schedule_timeout_killable(1);
	return true;
}

static const struct unwind_reader_ops remote_ops = {
	.read		= read_remote,
	.lock_vma	= unwind_lock_vma,
	.unlock_vma	= unwind_unlock_vma,
	.get_folio	= unwind_get_folio,
	.put_folio	= unwind_put_folio,
	.pause		= pause_remote,
	.call_on_task	= unwind_call_on_task,
};

/**
 * unwind_reader_init_remote - prepare to walk the stack of any task
 * @reader: Good for one walk.  Afterwards its @wait_limit_ns is what is left of the limit.
 * @task: The task, to which the caller holds a reference.
 * @mm: The task's address space, which the caller holds by mmget().
 * @wait_limit_ns: How long the walk may wait for locks and files, in all.
 *
 * Context: Task context.  The walk may sleep.
 */
void unwind_reader_init_remote(struct unwind_reader *reader, struct task_struct *task,
			       struct mm_struct *mm, u64 wait_limit_ns)
{
	unwind_reader_init(reader, UNWIND_MODE_REMOTE);
	reader->ops = &remote_ops;
	reader->task = task;
	reader->mm = mm;
	reader->wait_limit_ns = wait_limit_ns;
}
