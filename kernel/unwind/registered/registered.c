// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps track of the tables that a process registers with prctl(PR_ADD_SFRAME).
 *
 * The kernel keeps only the addresses, and a walk reads each table from the process's memory.
 * Registrations change with mmap_lock held for writing, which orders the changes against
 * munmap() and fork().  Walks look registrations up under RCU alone.
 */
#include <linux/compat.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/unwind_registered.h>

#include "../cache/invalidate.h"
#include "tree.h"

/*
 * The limit for one process.  It is enough for a JIT compiler that registers each function, and
 * costs 32 MiB of kernel memory when it is reached.
 */
#define MAX_REGISTRATIONS	262144

/* Returns the first registration whose table has a byte from @first to @last, or NULL. */
static struct registration *first_table(struct unwind_registered *set, unsigned long first,
					unsigned long last)
{
	struct interval_tree_node *node = interval_tree_iter_first(&set->by_table, first, last);

	return node ? container_of(node, struct registration, table) : NULL;
}

static struct registration *next_table(struct registration *reg, unsigned long first,
				       unsigned long last)
{
	struct interval_tree_node *node = interval_tree_iter_next(&reg->table, first, last);

	return node ? container_of(node, struct registration, table) : NULL;
}

static int insert(struct mm_struct *mm, struct span table, struct span text, bool cacheable,
		  bool generated, gfp_t gfp)
{
	struct unwind_registered *set = mm->unwind.registered;
	struct registration *reg;

	mmap_assert_write_locked(mm);
	if (!set) {
		set = kzalloc(sizeof(*set), gfp);
		if (!set)
			return -ENOMEM;
		seqcount_latch_init(&set->by_text.seq);
		/* Pairs with __unwind_registered_find(). */
		smp_store_release(&mm->unwind.registered, set);
	}

	if (set->count == MAX_REGISTRATIONS)
		return -ENOSPC;
	reg = kzalloc(sizeof(*reg), gfp);
	if (!reg)
		return -ENOMEM;

	reg->text = text;
	reg->cacheable = cacheable;
	reg->generated = generated;
	reg->table.start = table.start;
	reg->table.last = table.end - 1;
	interval_tree_insert(&reg->table, &set->by_table);
	latch_tree_insert(&reg->by_text, &set->by_text, &text_ops);
	set->count++;
	return 0;
}

/*
 * Extends @changed to cover the text of @reg.  An invalidation visits every mapping in the
 * rule cache, so callers gather their changes and invalidate once.
 */
static void include_text(struct span *changed, const struct registration *reg)
{
	changed->start = changed->end ? min(changed->start, reg->text.start) : reg->text.start;
	changed->end = max(changed->end, reg->text.end);
}

static void invalidate_text(struct mm_struct *mm, struct span changed)
{
	if (changed.end)
		unwind_cache_invalidate_tables(mm, changed.start, changed.end);
}

static void remove(struct mm_struct *mm, struct registration *reg)
{
	struct unwind_registered *set = mm->unwind.registered;

	latch_tree_erase(&reg->by_text, &set->by_text, &text_ops);
	interval_tree_remove(&reg->table, &set->by_table);
	set->count--;
	kfree_rcu(reg, rcu);
	cond_resched();
}

static bool is_user_span(struct span span)
{
	return span.start < span.end && span.end <= TASK_SIZE_MAX;
}

/*
 * Returns whether all of @span is mapped.  A registration over a hole must be refused: no
 * munmap() would end it there, so it would apply to whatever is mapped in the hole later.
 */
static bool is_mapped(struct mm_struct *mm, struct span span)
{
	VMA_ITERATOR(vmi, mm, span.start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, span.end) {
		if (vma->vm_start > span.start)
			return false;
		span.start = vma->vm_end;
	}
	return span.start >= span.end;
}

/* Returns whether all of @span maps @file (or no file, if NULL), with no flag of @without. */
static bool maps_only(struct mm_struct *mm, struct span span, const struct file *file,
		      vm_flags_t without)
{
	VMA_ITERATOR(vmi, mm, span.start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, span.end) {
		if (vma->vm_flags & without || !file != !vma->vm_file ||
		    (file && vma->vm_file->f_mapping != file->f_mapping))
			return false;
	}
	return true;
}

/*
 * The rules of a table can be cached if the table cannot change unnoticed.  So its mapping
 * must be private and read-only.  If it is in a file, that must be the file of the text,
 * which is the only file that the rule cache watches.  @file is the one at the table's start.
 */
static bool is_cacheable(struct mm_struct *mm, struct span table, struct span text,
			 const struct file *file)
{
	return maps_only(mm, table, file, VM_WRITE | VM_MAYSHARE) &&
	       (!file || maps_only(mm, text, file, 0));
}

/*
 * Returns whether a registration looks like one from a dynamic loader.  A loader registers
 * tables that an assembler wrote, and those are in the same file as their text.
 */
static bool is_from_loader(struct mm_struct *mm, struct span table, struct span text,
			   const struct file *file)
{
	/*
	 * A JIT compiler may have its text and table in one memfd, but then maps the text
	 * shared.
	 */
	return file && maps_only(mm, text, file, VM_SHARED) &&
	       maps_only(mm, table, file, VM_WRITE);
}

static bool same_span(struct span a, struct span b)
{
	return a.start == b.start && a.end == b.end;
}

static int add_locked(struct mm_struct *mm, struct span table, struct span text)
{
	struct registration *other;
	const struct file *file;
	bool cacheable;

	if (!is_mapped(mm, table) || !is_mapped(mm, text))
		return -EFAULT;

	other = mm->unwind.registered ? find_text(mm->unwind.registered, text) : NULL;
	file = vma_lookup(mm, table.start)->vm_file;
	cacheable = is_cacheable(mm, table, text, file);
	if (!other)
		return insert(mm, table, text, cacheable, !is_from_loader(mm, table, text, file),
			      GFP_KERNEL_ACCOUNT);
	if (!same_span(other->text, text) || !same_span(table_span(other), table))
		return -EEXIST;
	WRITE_ONCE(other->cacheable, cacheable);
	return 0;
}

/**
 * unwind_registered_add - prctl(PR_ADD_SFRAME)
 * @table_start: The first byte of the table.
 * @table_end: The byte after the end of the table.
 * @text_start: The first byte of the code that the table covers.
 * @text_end: The byte after the end of that code.
 *
 * Context: System call.  Takes mmap_lock.
 * Return: 0, or an error of Documentation/userspace-api/sframe-registration.rst.
 */
int unwind_registered_add(unsigned long table_start, unsigned long table_end,
			  unsigned long text_start, unsigned long text_end)
{
	struct span table = { untagged_addr(table_start), untagged_addr(table_end) };
	struct span text = { untagged_addr(text_start), untagged_addr(text_end) };
	struct mm_struct *mm = current->mm;
	int err;

	if (in_compat_syscall())
		return -EOPNOTSUPP;
	if (!is_user_span(table) || !is_user_span(text))
		return -EINVAL;

	/* This check only gives the caller an early error.  Each walk checks the table again. */
	err = unwind_registered_check_table(table);
	if (err)
		return err;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = add_locked(mm, table, text);
	if (!err)
		invalidate_text(mm, text);
	mmap_write_unlock(mm);
	return err;
}

/**
 * unwind_registered_remove - prctl(PR_REMOVE_SFRAME)
 * @table_start: The address that was passed to unwind_registered_add().
 *
 * Context: System call.  Takes mmap_lock.
 * Return: 0, or an error of Documentation/userspace-api/sframe-registration.rst.
 */
int unwind_registered_remove(unsigned long table_start)
{
	struct mm_struct *mm = current->mm;
	struct registration *reg, *next;
	struct span changed = {};

	if (in_compat_syscall())
		return -EOPNOTSUPP;
	/* Loaders probe for the feature with this call.  With no table, skip mmap_lock. */
	if (!READ_ONCE(mm->unwind.registered))
		return -ENOENT;

	table_start = untagged_addr(table_start);
	if (mmap_write_lock_killable(mm))
		return -EINTR;
	for (reg = first_table(mm->unwind.registered, table_start, table_start); reg;
	     reg = next) {
		next = next_table(reg, table_start, table_start);
		if (reg->table.start == table_start) {
			include_text(&changed, reg);
			remove(mm, reg);
		}
	}
	invalidate_text(mm, changed);
	mmap_write_unlock(mm);
	return changed.end ? 0 : -ENOENT;
}

/* Takes @hole out of the text of @reg, which may split the registration in two. */
static void cut(struct mm_struct *mm, struct registration *reg, struct span hole)
{
	struct span head = { reg->text.start, hole.start };
	struct span tail = { hole.end, reg->text.end };

	if (head.start < head.end) {
		/*
		 * It is too late for munmap() to fail.  If memory is short, the tail loses its
		 * table.
		 */
		if (tail.start < tail.end)
			insert(mm, table_span(reg), tail, reg->cacheable, reg->generated,
			       GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
		WRITE_ONCE(reg->text.end, head.end);
	} else if (tail.start < tail.end) {
		WRITE_ONCE(reg->text.start, tail.start);
	} else {
		remove(mm, reg);
	}
}

void __unwind_registered_unmap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct unwind_registered *set = mm->unwind.registered;
	struct span hole = { start, end }, changed = {};
	struct registration *reg;

	mmap_assert_write_locked(mm);
	while ((reg = first_table(set, start, end - 1))) {
		include_text(&changed, reg);
		remove(mm, reg);
	}
	invalidate_text(mm, changed);
	while ((reg = find_text(set, hole)))
		cut(mm, reg, hole);
}

void __unwind_registered_make_writable(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct registration *reg;
	struct span changed = {};

	mmap_assert_write_locked(mm);
	for (reg = first_table(mm->unwind.registered, start, end - 1); reg;
	     reg = next_table(reg, start, end - 1)) {
		if (reg->cacheable) {
			WRITE_ONCE(reg->cacheable, false);
			include_text(&changed, reg);
		}
		cond_resched();
	}
	invalidate_text(mm, changed);
}

/**
 * unwind_registered_dup_mm - give a child its parent's registrations
 * @mm: The child's new address space.
 * @old: The parent's address space.
 *
 * Context: Both mmap_locks held for writing.
 * Return: 0 or -ENOMEM.  Either way unwind_registered_exit_mm() cleans up.
 */
int unwind_registered_dup_mm(struct mm_struct *mm, struct mm_struct *old)
{
	VMA_ITERATOR(vmi, old, 0);
	struct registration *reg;
	struct vm_area_struct *vma;
	int err;

	if (likely(!old->unwind.registered))
		return 0;

	for (reg = first_table(old->unwind.registered, 0, ULONG_MAX); reg;
	     reg = next_table(reg, 0, ULONG_MAX)) {
		err = insert(mm, table_span(reg), reg->text, reg->cacheable, reg->generated,
			     GFP_KERNEL_ACCOUNT);
		if (err)
			return err;
		cond_resched();
	}
	for_each_vma(vmi, vma) {
		if (vma->vm_flags & (VM_DONTCOPY | VM_WIPEONFORK))
			unwind_registered_unmap(mm, vma->vm_start, vma->vm_end);
	}
	return 0;
}

/**
 * unwind_registered_exit_mm - free the registrations
 * @mm: An address space that has no users left, and so no walks.
 *
 * Context: May sleep.
 */
void unwind_registered_exit_mm(struct mm_struct *mm)
{
	struct unwind_registered *set = mm->unwind.registered;
	struct registration *reg, *next;

	if (likely(!set))
		return;

	rbtree_postorder_for_each_entry_safe(reg, next, &set->by_table.rb_root, table.rb) {
		kfree(reg);
		cond_resched();
	}
	kfree(set);
	mm->unwind.registered = NULL;
}
