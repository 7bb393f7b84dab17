/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_UNWIND_GENERATED_BLOCK_H
#define _KERNEL_UNWIND_GENERATED_BLOCK_H

#include <linux/maple_tree.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <uapi/linux/unwind_generated.h>
#include <uapi/linux/unwind_interp.h>

#define CODE_SLOT_SHIFT	5
#define CODE_SLOTS	8192

/**
 * struct code_block - the kernel's copy of a &struct unwind_generated_block
 * @abi: The structure as the supplier passed it.  Its array pointers are addresses in the
 *	supplier's memory, so use @rows, @guards and @name instead.
 * @rows: The rows.
 * @guards: The guards.
 * @name: The entry for the name queue, or NULL.
 * @made_at: When the block was added, in jiffies.
 * @used: A walk has used the block since the last sweep.
 * @removed: The block is no longer in its set.  Written under the set's @slots_lock.
 * @users: The reference count: one for the &struct code_blocks, and one for each walk that may
 *	sleep while it uses the block.
 * @size: The size of the allocation.
 * @rcu: Delays the freeing, for the walks that use the block under RCU with no reference.
 * @data: The storage of the arrays.
 */
struct code_block {
	struct unwind_generated_block	abi;
	struct unwind_generated_row	*rows;
	struct unwind_generated_guard	*guards;
	struct unwind_interp_function	*name;
	unsigned long			made_at;
	bool				used;
	bool				removed;
	refcount_t			users;
	size_t				size;
	struct rcu_head			rcu;
	u64				data[];
};

/**
 * struct code_blocks - the blocks of one code map, of which no two overlap
 * @lock: Serializes the changes to the set.
 * @tree: The blocks, by address.
 * @bytes: Their total size.
 * @sweep_at: The size at which the blocks that walks no longer use are next removed.
 * @slots_lock: Serializes the writers of @slots.
 * @slots: A cache in front of @tree, indexed by code_slot().  It holds no references.
 */
struct code_blocks {
	struct mutex		lock;		/* for tree, bytes and sweep_at */
	struct maple_tree	tree;
	size_t			bytes;
	size_t			sweep_at;
	spinlock_t		slots_lock;	/* for slots */
	struct code_block __rcu	*slots[CODE_SLOTS];
};

static __always_inline unsigned int code_slot(unsigned long addr)
{
	return (addr >> CODE_SLOT_SHIFT) % CODE_SLOTS;
}

struct code_block *code_blocks_search(struct code_blocks *blocks, unsigned long addr);

/* Returns the block for @addr without a reference, or NULL.  Needs rcu_read_lock(). */
static __always_inline struct code_block *code_blocks_find(struct code_blocks *blocks,
							   unsigned long addr)
{
	struct code_block *block = rcu_dereference(blocks->slots[code_slot(addr)]);

	if (likely(block && addr >= block->abi.start && addr < block->abi.end))
		return block;
	return code_blocks_search(blocks, addr);
}

/* Returns the row for @addr, which is in @block, or NULL if the block has no rows. */
static __always_inline const struct unwind_generated_row *
code_block_row(const struct code_block *block, unsigned long addr)
{
	const struct unwind_generated_row *row = block->rows;
	unsigned long offset = addr - block->abi.start;
	unsigned int half, nr = block->abi.nr_rows;

	for (; nr > 1; nr -= half) {
		half = nr / 2;
		if (row[half].start <= offset)
			row += half;
	}
	return nr ? row : NULL;
}

void code_blocks_init(struct code_blocks *blocks);
int code_blocks_add(struct code_blocks *blocks, const struct unwind_generated_block *abi);
void code_blocks_clear(struct code_blocks *blocks);
void code_block_put(struct code_block *block);

#endif /* _KERNEL_UNWIND_GENERATED_BLOCK_H */
