/* SPDX-License-Identifier: GPL-2.0 */
/* The registrations of a process, and the search for one by the address of its code. */
#ifndef _KERNEL_UNWIND_REGISTERED_TREE_H
#define _KERNEL_UNWIND_REGISTERED_TREE_H

#include <linux/cleanup.h>
#include <linux/interval_tree.h>
#include <linux/rbtree_latch.h>
#include <linux/rcupdate.h>

/* The addresses from @start up to, but not including, @end */
struct span {
	unsigned long	start;
	unsigned long	end;
};

/**
 * struct registration - one table, registered for one range of text
 * @by_text: In &unwind_registered.by_text.
 * @text: The code that the table covers.  It overlaps the text of no other registration.  It
 *	can only shrink, which is done with WRITE_ONCE().
 * @table: The first and the last byte of the table, in &unwind_registered.by_table.
 * @cacheable: The table cannot change unnoticed, so its rules may be cached.
 * @generated: The process wrote the table itself, as a JIT compiler does.  Only such a table
 *	may use the kernel's extensions to SFrame.
 * @rcu: Delays the freeing, since a walk may still be using a removed registration.
 */
struct registration {
	struct latch_tree_node		by_text;
	struct span			text;
	struct interval_tree_node	table;
	bool				cacheable;
	bool				generated;
	struct rcu_head			rcu;
};

/**
 * struct unwind_registered - the registrations of an address space
 * @by_text: Sorted by text, for walks.  A latch tree can be searched even in an NMI.
 * @by_table: Sorted by table, for PR_REMOVE_SFRAME and for when a table is unmapped.
 * @count: How many registrations there are.
 *
 * Allocated with the first registration, and freed with the address space.
 */
struct unwind_registered {
	struct latch_tree_root	by_text;
	struct rb_root_cached	by_table;
	unsigned int		count;
};

static __always_inline struct registration *to_registration(struct latch_tree_node *node)
{
	return container_of(node, struct registration, by_text);
}

static __always_inline bool text_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return to_registration(a)->text.start < to_registration(b)->text.start;
}

static __always_inline int text_compare(void *key, struct latch_tree_node *node)
{
	const struct span *text = &to_registration(node)->text, *wanted = key;

	if (wanted->end <= READ_ONCE(text->start))
		return -1;
	return wanted->start >= READ_ONCE(text->end);
}

static const struct latch_tree_ops text_ops = { .less = text_less, .comp = text_compare };

/*
 * Returns any registration whose text overlaps @text, or NULL.  To use the result, the caller
 * must hold rcu_read_lock() or mmap_lock.
 */
static inline struct registration *find_text(struct unwind_registered *set, struct span text)
{
	struct latch_tree_node *node;

	guard(rcu)();
	node = latch_tree_find(&text, &set->by_text, &text_ops);
	return node ? to_registration(node) : NULL;
}

static inline struct span table_span(const struct registration *reg)
{
	return (struct span) { reg->table.start, reg->table.last + 1 };
}

int unwind_registered_check_table(struct span table);

#endif /* _KERNEL_UNWIND_REGISTERED_TREE_H */
