// SPDX-License-Identifier: GPL-2.0
/*
 * Side tables for code that is in no file with a name, such as text that a program has
 * copied over itself to have it in huge pages.
 *
 * Each such mapping gets an empty file of its own as a stand-in, in which offsets are
 * addresses.  Suppliers are asked for that file, and their answers are kept with it, as for
 * any other.  The process drops the stand-in when the code is unmapped or becomes writable.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "side.h"

/**
 * struct unwind_side_ranges - the stand-ins of a process; lives from the first of them to exit
 * @list: Of &struct side_range.  Read under RCU, changed under @lock and mmap_lock.
 * @lock: For those who change it with mmap_lock held only for reading.
 * @nr_made: How many there have been.  A JIT compiler can replace its mappings without end.
 */
struct unwind_side_ranges {
	struct list_head	list;
	spinlock_t		lock;	/* see above */
	unsigned int		nr_made;
};

/**
 * struct side_range - one process's hold on a stand-in, which its children share
 * @node: In &unwind_side_ranges.list.
 * @file: The stand-in, with a reference.
 * @rcu: A walk that cannot fault uses @file with no reference of its own.
 */
struct side_range {
	struct list_head	node;
	struct file		*file;
	struct rcu_head		rcu;
};

static const struct file_operations stand_in_fops;

bool side_is_range(const struct inode *inode)
{
	return inode->i_fop == &stand_in_fops;
}

/* For the inode of a stand-in.  Its size is the end of the range, its ctime when it was made. */
unsigned long side_range_start(const struct inode *inode)
{
	return (unsigned long)inode->i_private;
}

/* A memfd can be written to though its mapping cannot.  @mapped is that file, or NULL. */
bool side_range_is_current(const struct file *stand_in, const struct file *mapped)
{
	struct timespec64 then = inode_get_mtime(file_inode(stand_in));
	struct timespec64 now = mapped ? inode_get_mtime(file_inode(mapped)) : then;

	return timespec64_equal(&then, &now);
}

/* The stand-in that covers all from @start to @end, or NULL.  Needs rcu_read_lock(). */
struct file *side_range_find(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	/* Pairs with get_ranges(). */
	struct unwind_side_ranges *ranges = smp_load_acquire(&mm->unwind_side_ranges);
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

bool side_range_has_room(struct mm_struct *mm)
{
	/* Pairs with get_ranges(). */
	const struct unwind_side_ranges *ranges = smp_load_acquire(&mm->unwind_side_ranges);

	return !ranges || READ_ONCE(ranges->nr_made) < UNWIND_SIDE_MAX_RANGES;
}

/* Makes them if need be.  Returns NULL if there is no memory. */
static struct unwind_side_ranges *get_ranges(struct mm_struct *mm)
{
	struct unwind_side_ranges *new;

	if (!READ_ONCE(mm->unwind_side_ranges)) {
		new = kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
		if (!new)
			return NULL;
		INIT_LIST_HEAD(&new->list);
		spin_lock_init(&new->lock);
		if (cmpxchg(&mm->unwind_side_ranges, NULL, new))
			kfree(new);
	}
	return READ_ONCE(mm->unwind_side_ranges);
}

/* Has @mm hold @file too, unless it has a stand-in for that range already. */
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
 * side_range_get - find or make the stand-in for a mapping
 * @vma: One for which unwind_is_nameless_code() holds.
 *
 * Context: May sleep.  mmap_lock held.
 * Return: The stand-in, which lasts until mmap_lock is dropped; or NULL.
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

	file = side_pseudo_file(&stand_in_fops);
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

static bool holds(struct mm_struct *mm, const struct inode *inode)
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

	/* Checked afterwards, since a stand-in that has been dropped never comes back. */
	if (access_remote_vm(mm, addr, page, len, FOLL_FORCE) != len ||
	    !holds(mm, request->inode) || !side_serves(request->supplier, mm))
		return -ESTALE;
	return copy_to_iter(page, len, iter) ?: -EFAULT;
}

/**
 * side_range_read - read the code of a range for its supplier
 * @request: For a stand-in.  Pinned.
 * @pos: The address.  Is moved past what has been read.
 * @iter: Takes the bytes.
 *
 * Context: May sleep.
 * Return: As read().  -ESTALE if the thread that asked no longer has that code.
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

	task = get_pid_task(request->asker, PIDTYPE_PID);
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

/*
 * Drops the stand-in for @vma if other processes have it too, so that a supplier that scans
 * them all hears of each.  Needs mmap_lock.
 */
void side_range_unshare(const struct vm_area_struct *vma)
{
	/* Pairs with get_ranges(). */
	struct unwind_side_ranges *ranges = smp_load_acquire(&vma->vm_mm->unwind_side_ranges);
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
	list_for_each_entry_safe(range, next, &mm->unwind_side_ranges->list, node) {
		const struct inode *inode = file_inode(range->file);
		unsigned long first = side_range_start(inode), last = inode->i_size;

		if (first < end && start < last) {
			remove(range);
			unwind_cache_forget_tables(mm, first, last);
		}
	}
}

void __unwind_side_dup_ranges(struct mm_struct *mm, struct mm_struct *old)
{
	VMA_ITERATOR(vmi, old, 0);
	struct vm_area_struct *vma;
	struct side_range *range;

	list_for_each_entry_reverse(range, &old->unwind_side_ranges->list, node)
		add(mm, range->file);
	for_each_vma(vmi, vma) {
		if (vma->vm_flags & (VM_DONTCOPY | VM_WIPEONFORK))
			unwind_side_forget_ranges(mm, vma->vm_start, vma->vm_end);
	}
}

void __unwind_side_free_ranges(struct mm_struct *mm)
{
	struct side_range *range, *next;

	list_for_each_entry_safe(range, next, &mm->unwind_side_ranges->list, node)
		remove(range);
	kfree(mm->unwind_side_ranges);
	mm->unwind_side_ranges = NULL;
}
