// SPDX-License-Identifier: GPL-2.0
/*
 * Side tables for code that is in no file with a name, such as text that a program has copied
 * over itself in order to have it in huge pages.
 *
 * Each such mapping gets an empty placeholder file, whose offsets are addresses.  Suppliers
 * are asked for the placeholder, and their answers are stored with its inode, as for any
 * other file.  The process drops the placeholder when the code is unmapped or becomes
 * writable.
 *
 * The placeholder's inode describes the range.  i_private is the first address, and i_size is
 * the address after the last.  The ctime is the local_clock() at creation.  The mtime is a
 * copy of that of the mapped file, if there is one.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/rculist.h>
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/uio.h>
#include <linux/unwind_side.h>

#include "../cache/invalidate.h"
#include "pseudo.h"
#include "range.h"
#include "scope.h"

/**
 * struct unwind_side_ranges - the placeholder files of a process
 * @list: The &struct side_range entries.  Read under RCU, and changed under mmap_lock.
 * @lock: Serializes the writers of @list that hold mmap_lock only for reading.
 * @nr_made: How many placeholders the process has had.  The limit is on this total, since a
 *	JIT compiler can replace its mappings without end.
 *
 * Allocated with the first placeholder, and freed with the address space.
 */
struct unwind_side_ranges {
	struct list_head	list;
	spinlock_t		lock;	/* for changes to the list */
	unsigned int		nr_made;
};

/**
 * struct side_range - one process's reference to a placeholder file
 * @node: In &unwind_side_ranges.list.
 * @file: The placeholder, with a reference.  A child shares its parent's placeholders.
 * @rcu: Delays the fput(), since an atomic walk uses @file without a reference.
 */
struct side_range {
	struct list_head	node;
	struct file		*file;
	struct rcu_head		rcu;
};

static const struct file_operations placeholder_fops;

/* Returns whether @inode belongs to a placeholder file.  Safe in any context. */
bool side_is_range(const struct inode *inode)
{
	return inode->i_fop == &placeholder_fops;
}

/* Returns the first address of the range whose placeholder has @inode. */
unsigned long side_range_start(const struct inode *inode)
{
	return (unsigned long)inode->i_private;
}

/*
 * Returns whether the code is unchanged since @placeholder was made.  @mapped is the file
 * that backs the code, or NULL.  A memfd can be changed by write() even if its mapping is
 * read-only.
 */
bool side_range_is_current(const struct file *placeholder, const struct file *mapped)
{
	struct timespec64 then = inode_get_mtime(file_inode(placeholder));
	struct timespec64 now = mapped ? inode_get_mtime(file_inode(mapped)) : then;

	return timespec64_equal(&then, &now);
}

/* Returns the placeholder that covers @start to @end, or NULL.  Needs rcu_read_lock(). */
struct file *side_range_find(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	/* Pairs with get_ranges(). */
	struct unwind_side_ranges *ranges = smp_load_acquire(&mm->unwind.side_ranges);
	struct side_range *range;

	if (!ranges)
		return NULL;
	list_for_each_entry_rcu(range, &ranges->list, node) {
		const struct inode *inode = file_inode(range->file);

		if (side_range_start(inode) <= start && end <= inode->i_size)
			return range->file;
	}
	return NULL;
}

/* Returns whether @mm may have another placeholder.  Safe in any context. */
bool side_range_has_room(struct mm_struct *mm)
{
	/* Pairs with get_ranges(). */
	const struct unwind_side_ranges *ranges = smp_load_acquire(&mm->unwind.side_ranges);

	return !ranges || READ_ONCE(ranges->nr_made) < UNWIND_SIDE_MAX_RANGES;
}

/* Allocates the list of @mm on first use.  Returns NULL if there is no memory. */
static struct unwind_side_ranges *get_ranges(struct mm_struct *mm)
{
	struct unwind_side_ranges *new;

	if (!READ_ONCE(mm->unwind.side_ranges)) {
		new = kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
		if (!new)
			return NULL;
		INIT_LIST_HEAD(&new->list);
		spin_lock_init(&new->lock);
		if (cmpxchg(&mm->unwind.side_ranges, NULL, new))
			kfree(new);
	}
	return READ_ONCE(mm->unwind.side_ranges);
}

/* Adds the placeholder @file to @mm, unless @mm has one for that range or is at its limit. */
static void add(struct mm_struct *mm, struct file *file)
{
	struct side_range *range __free(kfree) =
		kmalloc(sizeof(*range), GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
	struct unwind_side_ranges *ranges = get_ranges(mm);
	const struct inode *inode = file_inode(file);

	if (!range || !ranges)
		return;
	guard(rcu)();
	spin_lock(&ranges->lock);
	if (side_range_has_room(mm) &&
	    !side_range_find(mm, side_range_start(inode), inode->i_size)) {
		range->file = get_file(file);
		list_add_rcu(&no_free_ptr(range)->node, &ranges->list);
		WRITE_ONCE(ranges->nr_made, ranges->nr_made + 1);
	}
	spin_unlock(&ranges->lock);
}

/**
 * side_range_get - find or make the placeholder file for a mapping
 * @vma: A mapping for which unwind_is_nameless_code() is true.
 *
 * Context: May sleep.  mmap_lock must be held.
 * Return: The placeholder, which stays valid until mmap_lock is dropped, or NULL.
 */
struct file *side_range_get(const struct vm_area_struct *vma)
{
	struct mm_struct *mm = vma->vm_mm;
	struct file *file;

	mmap_assert_locked(mm);
	scoped_guard(rcu)
		file = side_range_find(mm, vma->vm_start, vma->vm_end);
	if (file || !side_range_has_room(mm))
		return file;

	file = side_pseudo_file(&placeholder_fops);
	if (IS_ERR(file))
		return NULL;
	file_inode(file)->i_private = (void *)vma->vm_start;
	file_inode(file)->i_size = vma->vm_end;
	inode_set_ctime_to_ts(file_inode(file), ns_to_timespec64(local_clock()));
	if (vma->vm_file)
		inode_set_mtime_to_ts(file_inode(file), inode_get_mtime(file_inode(vma->vm_file)));
	add(mm, file);
	fput(file);

	guard(rcu)();
	return side_range_find(mm, vma->vm_start, vma->vm_end);
}

static bool has_placeholder(struct mm_struct *mm, const struct inode *inode)
{
	struct file *file;

	guard(rcu)();
	file = side_range_find(mm, side_range_start(inode), inode->i_size);
	return file && file_inode(file) == inode;
}

static ssize_t read_page(const struct side_request *request, struct mm_struct *mm,
			 unsigned long addr, void *page, struct iov_iter *iter)
{
	size_t len = min(iov_iter_count(iter), PAGE_SIZE - offset_in_page(addr));

	/*
	 * Check for the placeholder after the read.  A dropped placeholder never comes back,
	 * so if the process still has it, the code did not change before or during the read.
	 */
	if (access_remote_vm(mm, addr, page, len, FOLL_FORCE) != len ||
	    !has_placeholder(mm, request->inode) || !side_serves(request->supplier, mm))
		return -ESTALE;
	return copy_to_iter(page, len, iter) ?: -EFAULT;
}

/**
 * side_range_read - read the code of a range for its supplier
 * @request: The request for a placeholder.  The caller holds an active reference.
 * @pos: The address to read from.  Advanced past the bytes that were read.
 * @iter: Takes the bytes.
 *
 * Context: May sleep.
 * Return: As read(), or -ESTALE if the requesting thread no longer has that code.
 */
ssize_t side_range_read(const struct side_request *request, loff_t *pos, struct iov_iter *iter)
{
	void *page __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);
	struct task_struct *task;
	struct mm_struct *mm;
	ssize_t done = 0, part = 0;

	if (!page)
		return -ENOMEM;
	if (*pos < side_range_start(request->inode))
		return -EINVAL;

	task = get_pid_task(request->requester, PIDTYPE_PID);
	if (!task)
		return -ESTALE;
	mm = get_task_mm(task);
	put_task_struct(task);
	if (!mm)
		return -ESTALE;

	while (iov_iter_count(iter) && *pos < request->inode->i_size &&
	       !fatal_signal_pending(current)) {
		part = read_page(request, mm, *pos, page, iter);
		if (part < 0)
			break;
		*pos += part;
		done += part;
		cond_resched();
	}
	mmput(mm);
	return done ?: part;
}

static void free_range(struct rcu_head *rcu)
{
	struct side_range *range = container_of(rcu, struct side_range, rcu);

	fput(range->file);
	kfree(range);
}

static void remove(struct side_range *range)
{
	list_del_rcu(&range->node);
	call_rcu(&range->rcu, free_range);
}

/**
 * side_range_unshare - drop a mapping's placeholder if other processes share it
 * @vma: The mapping.
 *
 * The process then gets a placeholder of its own, so a supplier that scans a parent and its
 * children receives a request for each of them.
 *
 * Context: mmap_lock must be held.
 */
void side_range_unshare(const struct vm_area_struct *vma)
{
	/* Pairs with get_ranges(). */
	struct unwind_side_ranges *ranges = smp_load_acquire(&vma->vm_mm->unwind.side_ranges);
	struct side_range *range;

	if (!ranges)
		return;
	spin_lock(&ranges->lock);
	list_for_each_entry(range, &ranges->list, node) {
		if (side_range_start(file_inode(range->file)) == vma->vm_start &&
		    file_count(range->file) > 1) {
			remove(range);
			WRITE_ONCE(ranges->nr_made, ranges->nr_made - 1);
			break;
		}
	}
	spin_unlock(&ranges->lock);
}

void __unwind_side_forget_ranges(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct side_range *range, *next;

	mmap_assert_write_locked(mm);
	list_for_each_entry_safe(range, next, &mm->unwind.side_ranges->list, node) {
		const struct inode *inode = file_inode(range->file);
		unsigned long first = side_range_start(inode), last = inode->i_size;

		if (first < end && start < last) {
			remove(range);
			unwind_cache_invalidate_tables(mm, first, last);
		}
	}
}

void __unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old)
{
	VMA_ITERATOR(vmi, old, 0);
	struct vm_area_struct *vma;
	struct side_range *range;

	list_for_each_entry_reverse(range, &old->unwind.side_ranges->list, node)
		add(mm, range->file);
	for_each_vma(vmi, vma) {
		if (vma->vm_flags & (VM_DONTCOPY | VM_WIPEONFORK))
			unwind_side_forget_ranges(mm, vma->vm_start, vma->vm_end);
	}
}

void __unwind_side_free_ranges(struct mm_struct *mm)
{
	struct side_range *range, *next;

	list_for_each_entry_safe(range, next, &mm->unwind.side_ranges->list, node)
		remove(range);
	kfree(mm->unwind.side_ranges);
	mm->unwind.side_ranges = NULL;
}
