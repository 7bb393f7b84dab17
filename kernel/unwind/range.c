// SPDX-License-Identifier: GPL-2.0
/*
 * Tables that a process registers with prctl(PR_ADD_SFRAME).
 *
 * Only addresses are kept.  They change under mmap_lock, held for writing, which
 * orders them against munmap() and fork().  Walks look them up under RCU alone.
 */
#include <linux/compat.h>
#include <linux/interval_tree.h>
#include <linux/mm.h>
#include <linux/rbtree_latch.h>
#include <linux/slab.h>
#include <linux/unwind_range.h>

#include <asm/unwind_user.h>

#include "internal.h"

/* Room for a JIT that registers each function; 32 MiB of kernel memory. */
#define MAX_RANGES	262144

struct span {
	unsigned long	start;
	unsigned long	end;
};

/**
 * struct unwind_range - one table, for one range of text
 * @by_text: In &unwind_ranges.by_text.
 * @text: Overlaps no other range.  Only ever shrinks, with WRITE_ONCE().
 * @table: The first and last byte of the table.  They never change.
 * @frozen: Its rules may be cached: see is_frozen().
 * @extended: As in &struct sframe_table: see is_files_own().
 * @rcu: A walk may still be looking at a range that was removed.
 */
struct unwind_range {
	struct latch_tree_node		by_text;
	struct span			text;
	struct interval_tree_node	table;
	bool				frozen;
	bool				extended;
	struct rcu_head			rcu;
};

/**
 * struct unwind_ranges - an mm's ranges; lives from the first of them to exit
 * @by_text: For walks.  A latch tree can be searched even from an NMI.
 * @by_table: For removal, and for when a table is unmapped.
 * @count: Of the ranges.
 */
struct unwind_ranges {
	struct latch_tree_root	by_text;
	struct rb_root_cached	by_table;
	unsigned int		count;
};

/* A table in the memory of the process that is being walked. */
struct user_table {
	struct sframe_table	table;
	struct unwind_reader	*reader;
	unsigned long		start;
};

static __always_inline struct unwind_range *text_range(struct latch_tree_node *node)
{
	return container_of(node, struct unwind_range, by_text);
}

static __always_inline bool text_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return text_range(a)->text.start < text_range(b)->text.start;
}

static __always_inline int text_compare(void *key, struct latch_tree_node *node)
{
	const struct span *text = &text_range(node)->text, *wanted = key;

	if (wanted->end <= READ_ONCE(text->start))
		return -1;
	return wanted->start >= READ_ONCE(text->end);
}

static const struct latch_tree_ops text_ops = { .less = text_less, .comp = text_compare };

/* Any one of the ranges whose text overlaps @text. */
static struct unwind_range *find_text(struct unwind_ranges *ranges, struct span text)
{
	struct latch_tree_node *node;

	guard(rcu)();
	node = latch_tree_find(&text, &ranges->by_text, &text_ops);
	return node ? text_range(node) : NULL;
}

/* The first of the ranges whose tables have a byte from @first to @last. */
static struct unwind_range *first_table(struct unwind_ranges *ranges, unsigned long first,
					unsigned long last)
{
	struct interval_tree_node *node = interval_tree_iter_first(&ranges->by_table, first, last);

	return node ? container_of(node, struct unwind_range, table) : NULL;
}

static struct unwind_range *next_table(struct unwind_range *range, unsigned long first,
				       unsigned long last)
{
	struct interval_tree_node *node = interval_tree_iter_next(&range->table, first, last);

	return node ? container_of(node, struct unwind_range, table) : NULL;
}

static struct span table_span(const struct unwind_range *range)
{
	return (struct span) { range->table.start, range->table.last + 1 };
}

static int insert(struct mm_struct *mm, struct span table, struct span text, bool frozen,
		  bool extended, gfp_t gfp)
{
	struct unwind_ranges *ranges = mm->unwind_ranges;
	struct unwind_range *range;

	mmap_assert_write_locked(mm);
	if (!ranges) {
		ranges = kzalloc(sizeof(*ranges), gfp);
		if (!ranges)
			return -ENOMEM;
		seqcount_latch_init(&ranges->by_text.seq);
		/* Pairs with unwind_range_find_rule(). */
		smp_store_release(&mm->unwind_ranges, ranges);
	}

	if (ranges->count == MAX_RANGES)
		return -ENOSPC;
	range = kzalloc(sizeof(*range), gfp);
	if (!range)
		return -ENOMEM;

	range->text = text;
	range->frozen = frozen;
	range->extended = extended;
	range->table.start = table.start;
	range->table.last = table.end - 1;
	interval_tree_insert(&range->table, &ranges->by_table);
	latch_tree_insert(&range->by_text, &ranges->by_text, &text_ops);
	ranges->count++;
	return 0;
}

/* The cache is told of many ranges at once, since it looks at every mapping. */
static void include_text(struct span *changed, const struct unwind_range *range)
{
	changed->start = changed->end ? min(changed->start, range->text.start) : range->text.start;
	changed->end = max(changed->end, range->text.end);
}

static void forget_text(struct mm_struct *mm, struct span changed)
{
	if (changed.end)
		unwind_cache_forget_tables(mm, changed.start, changed.end);
}

static void remove(struct mm_struct *mm, struct unwind_range *range)
{
	struct unwind_ranges *ranges = mm->unwind_ranges;

	latch_tree_erase(&range->by_text, &ranges->by_text, &text_ops);
	interval_tree_remove(&range->table, &ranges->by_table);
	ranges->count--;
	kfree_rcu(range, rcu);
	cond_resched();
}

static int read_table(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	struct user_table *user = container_of(table, struct user_table, table);
	struct unwind_reader *reader = user->reader;

	return unwind_charge_work(reader, len) ?:
	       reader->read(reader, dst, user->start + offset, len, UNWIND_MEMORY_TABLE);
}

static int open_table(struct user_table *user, struct unwind_reader *reader, struct span table,
		      bool extended)
{
	*user = (struct user_table) {
		.table = { read_table, table.end - table.start, &abi, extended },
		.reader = reader,
		.start = table.start,
	};
	return sframe_open(&user->table);
}

/*
 * Looks only at the ranges whose table is the file's own, or only at the others, as
 * @lookup->files_own says.  Sets the rest of @lookup if such a range has @pc.
 */
int unwind_range_find_rule(struct unwind_reader *reader, unsigned long pc,
			   struct unwind_rule *rule, struct unwind_range_lookup *lookup)
{
	/* Pairs with insert(). */
	struct unwind_ranges *ranges = smp_load_acquire(&reader->mm->unwind_ranges);
	struct unwind_range *range;
	struct user_table user;
	struct span table = {};
	int err;

	if (!ranges)
		return -ENOENT;

	scoped_guard(rcu) {
		range = find_text(ranges, (struct span) { pc, pc + 1 });
		if (!range || range->extended == lookup->files_own)
			return -ENOENT;
		table = table_span(range);
		lookup->fluid = !READ_ONCE(range->frozen);
	}

	err = open_table(&user, reader, table, !lookup->files_own);
	lookup->version = user.table.version;
	return err ?: sframe_find_rule(&user.table, pc - table.start, rule);
}

static bool is_user_span(struct span span)
{
	return span.start < span.end && span.end <= TASK_SIZE_MAX;
}

/* Else a later mmap() there would inherit the registration, unseen by us. */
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

/* Whether no store can change the table, nor a write to any file but the text's own. */
static bool is_frozen(struct mm_struct *mm, struct span table, struct span text)
{
	const struct file *file = vma_lookup(mm, table.start)->vm_file;

	return maps_only(mm, table, file, VM_WRITE | VM_MAYSHARE) &&
	       (!file || maps_only(mm, text, file, 0));
}

/* A loader registers the tables that an assembler wrote, in the file of their text. */
static bool is_files_own(struct mm_struct *mm, struct span table, struct span text)
{
	const struct file *file = vma_lookup(mm, table.start)->vm_file;

	/* A JIT compiler that keeps both in a memfd maps that shared. */
	return file && maps_only(mm, text, file, VM_SHARED) && maps_only(mm, table, file, VM_WRITE);
}

static bool same_span(struct span a, struct span b)
{
	return a.start == b.start && a.end == b.end;
}

static int add_locked(struct mm_struct *mm, struct span table, struct span text)
{
	struct unwind_range *other;
	bool frozen;

	if (!is_mapped(mm, table) || !is_mapped(mm, text))
		return -EFAULT;

	other = mm->unwind_ranges ? find_text(mm->unwind_ranges, text) : NULL;
	frozen = is_frozen(mm, table, text);
	if (!other)
		return insert(mm, table, text, frozen, !is_files_own(mm, table, text),
			      GFP_KERNEL_ACCOUNT);
	if (!same_span(other->text, text) || !same_span(table_span(other), table))
		return -EEXIST;
	WRITE_ONCE(other->frozen, frozen);
	return 0;
}

/**
 * unwind_range_add - prctl(PR_ADD_SFRAME)
 * @table_start: The table's first byte.
 * @table_end: The byte after its last.
 * @text_start: The first byte that it covers.
 * @text_end: The byte after the last.
 *
 * Context: System call.  Takes mmap_lock.
 * Return: 0, or an error of Documentation/userspace-api/unwind-user.rst.
 */
int unwind_range_add(unsigned long table_start, unsigned long table_end,
		     unsigned long text_start, unsigned long text_end)
{
	struct span table = { untagged_addr(table_start), untagged_addr(table_end) };
	struct span text = { untagged_addr(text_start), untagged_addr(text_end) };
	struct mm_struct *mm = current->mm;
	struct unwind_reader reader;
	struct user_table user;
	int err;

	if (in_compat_syscall())
		return -EOPNOTSUPP;
	if (!is_user_span(table) || !is_user_span(text))
		return -EINVAL;

	/* A courtesy to the caller.  A walk checks the table afresh. */
	unwind_reader_init_current(&reader, true);
	err = open_table(&user, &reader, table, false);
	if (err)
		return err == -ENOENT || err == -EINVAL ? -EINVAL : -EFAULT;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	err = add_locked(mm, table, text);
	if (!err)
		forget_text(mm, text);
	mmap_write_unlock(mm);
	return err;
}

/**
 * unwind_range_remove - prctl(PR_REMOVE_SFRAME)
 * @table_start: As it was given to unwind_range_add().
 *
 * Context: System call.  Takes mmap_lock.
 * Return: 0, or an error of Documentation/userspace-api/unwind-user.rst.
 */
int unwind_range_remove(unsigned long table_start)
{
	struct mm_struct *mm = current->mm;
	struct unwind_range *range, *next;
	struct span changed = {};

	if (in_compat_syscall())
		return -EOPNOTSUPP;
	/* Loaders probe with this call, which need not stall other threads. */
	if (!READ_ONCE(mm->unwind_ranges))
		return -ENOENT;

	table_start = untagged_addr(table_start);
	if (mmap_write_lock_killable(mm))
		return -EINTR;
	for (range = first_table(mm->unwind_ranges, table_start, table_start); range;
	     range = next) {
		next = next_table(range, table_start, table_start);
		if (range->table.start == table_start) {
			include_text(&changed, range);
			remove(mm, range);
		}
	}
	forget_text(mm, changed);
	mmap_write_unlock(mm);
	return changed.end ? 0 : -ENOENT;
}

/* Takes @hole out of the text of @range. */
static void cut(struct mm_struct *mm, struct unwind_range *range, struct span hole)
{
	struct span head = { range->text.start, hole.start };
	struct span tail = { hole.end, range->text.end };

	if (head.start < head.end) {
		/* munmap() cannot fail now, so at worst the tail loses its table. */
		if (tail.start < tail.end)
			insert(mm, table_span(range), tail, range->frozen, range->extended,
			       GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
		WRITE_ONCE(range->text.end, head.end);
	} else if (tail.start < tail.end) {
		WRITE_ONCE(range->text.start, tail.start);
	} else {
		remove(mm, range);
	}
}

void __unwind_range_unmap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct unwind_ranges *ranges = mm->unwind_ranges;
	struct span hole = { start, end }, changed = {};
	struct unwind_range *range;

	mmap_assert_write_locked(mm);
	while ((range = first_table(ranges, start, end - 1))) {
		include_text(&changed, range);
		remove(mm, range);
	}
	forget_text(mm, changed);
	while ((range = find_text(ranges, hole)))
		cut(mm, range, hole);
}

void __unwind_range_thaw(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct unwind_range *range;
	struct span changed = {};

	mmap_assert_write_locked(mm);
	for (range = first_table(mm->unwind_ranges, start, end - 1); range;
	     range = next_table(range, start, end - 1)) {
		if (range->frozen) {
			WRITE_ONCE(range->frozen, false);
			include_text(&changed, range);
		}
		cond_resched();
	}
	forget_text(mm, changed);
}

/**
 * unwind_range_dup_mm - give a child its parent's registrations
 * @mm: The child's new address space.
 * @old: The parent's.
 *
 * Context: Both mmap_locks held for writing.
 * Return: 0 or -ENOMEM.  Either way unwind_range_exit_mm() cleans up.
 */
int unwind_range_dup_mm(struct mm_struct *mm, struct mm_struct *old)
{
	VMA_ITERATOR(vmi, old, 0);
	struct unwind_range *range;
	struct vm_area_struct *vma;
	int err;

	if (likely(!old->unwind_ranges))
		return 0;

	for (range = first_table(old->unwind_ranges, 0, ULONG_MAX); range;
	     range = next_table(range, 0, ULONG_MAX)) {
		err = insert(mm, table_span(range), range->text, range->frozen, range->extended,
			     GFP_KERNEL_ACCOUNT);
		if (err)
			return err;
		cond_resched();
	}
	for_each_vma(vmi, vma) {
		if (vma->vm_flags & (VM_DONTCOPY | VM_WIPEONFORK))
			unwind_range_unmap(mm, vma->vm_start, vma->vm_end);
	}
	return 0;
}

/**
 * unwind_range_exit_mm - free the registrations
 * @mm: An address space that has no users left, and so no walks.
 *
 * Context: May sleep.
 */
void unwind_range_exit_mm(struct mm_struct *mm)
{
	struct unwind_ranges *ranges = mm->unwind_ranges;
	struct unwind_range *range, *next;

	if (likely(!ranges))
		return;

	rbtree_postorder_for_each_entry_safe(range, next, &ranges->by_table.rb_root, table.rb) {
		kfree(range);
		cond_resched();
	}
	kfree(ranges);
	mm->unwind_ranges = NULL;
}
