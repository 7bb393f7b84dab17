// SPDX-License-Identifier: GPL-2.0
/*
 * The blocks that a supplier has given for one process.
 *
 * Nothing tells the kernel when generated code is freed.  So a block stays until a new block
 * overlaps it, or until a sweep finds that walks no longer use it.  A stale block does no harm
 * meanwhile, because a walk checks the block's guards before each use.
 */
#include <linux/jiffies.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/unwind_rule.h>

#include "block.h"

#define FIRST_SWEEP	SZ_16M
#define MAX_BYTES	SZ_256M

static_assert(sizeof(struct unwind_generated_block) == 96);
static_assert(UNWIND_GENERATED_NO_REG == UNWIND_NO_REG);

void code_blocks_init(struct code_blocks *blocks)
{
	mutex_init(&blocks->lock);
	spin_lock_init(&blocks->slots_lock);
	mt_init_flags(&blocks->tree, MT_FLAGS_USE_RCU);
	blocks->sweep_at = FIRST_SWEEP;
}

/* The slow path of code_blocks_find(): searches the tree, and caches the result in a slot. */
struct code_block *code_blocks_search(struct code_blocks *blocks, unsigned long addr)
{
	struct code_block *block = mtree_load(&blocks->tree, addr);

	if (!block || !spin_trylock(&blocks->slots_lock))
		return block;
	if (!block->removed) {
		rcu_assign_pointer(blocks->slots[code_slot(addr)], block);
		WRITE_ONCE(block->used, true);
	}
	spin_unlock(&blocks->slots_lock);
	return block;
}

/* Drops a reference to @block.  Does not sleep. */
void code_block_put(struct code_block *block)
{
	if (refcount_dec_and_test(&block->users))
		kvfree_rcu(block, rcu);
}

static void clear_slots(struct code_blocks *blocks, const struct code_block *block)
{
	unsigned long nr = ((block->abi.end - block->abi.start) >> CODE_SLOT_SHIFT) + 2;
	unsigned int slot = code_slot(block->abi.start);

	lockdep_assert_held(&blocks->slots_lock);
	for (nr = min(nr, CODE_SLOTS); nr; nr--, slot = (slot + 1) % CODE_SLOTS) {
		if (rcu_access_pointer(blocks->slots[slot]) == block)
			RCU_INIT_POINTER(blocks->slots[slot], NULL);
	}
}

/*
 * Removes the blocks that overlap @first to @last.  With @spare_used, keeps the blocks that a
 * walk has used since the last sweep.
 */
static void remove_range(struct code_blocks *blocks, unsigned long first, unsigned long last,
			 bool spare_used)
{
	struct code_block *block;

	lockdep_assert_held(&blocks->lock);
	mt_for_each(&blocks->tree, block, first, last) {
		bool spared = spare_used && READ_ONCE(block->used);

		/*
		 * Clear the slots even of a block that is kept.  The next walk that needs the
		 * block then goes through code_blocks_search(), which sets @used again.
		 */
		scoped_guard(spinlock, &blocks->slots_lock) {
			block->removed = !spared;
			WRITE_ONCE(block->used, false);
			clear_slots(blocks, block);
		}
		if (!spared) {
			mtree_erase(&blocks->tree, block->abi.start);
			blocks->bytes -= block->size;
			code_block_put(block);
		}
		cond_resched();
	}
}

/* Removes all blocks.  May sleep. */
void code_blocks_clear(struct code_blocks *blocks)
{
	guard(mutex)(&blocks->lock);
	remove_range(blocks, 0, ULONG_MAX, false);
	mtree_destroy(&blocks->tree);
}

static bool is_valid_expr(const struct unwind_generated_expr *expr)
{
	return expr->reg <= UNWIND_GENERATED_NO_REG && expr->deref <= 1;
}

static bool has_valid_header(const struct unwind_generated_block *abi)
{
	return abi->start < abi->end && abi->nr_rows <= UNWIND_GENERATED_MAX_ROWS &&
	       abi->nr_guards <= UNWIND_GENERATED_MAX_GUARDS &&
	       abi->name_size <= UNWIND_GENERATED_MAX_NAME &&
	       (abi->nr_guards || (!abi->nr_rows && !abi->name_size)) &&
	       is_valid_expr(&abi->function) && is_valid_expr(&abi->position) &&
	       abi->position_reg <= UNWIND_GENERATED_NO_REG &&
	       !(abi->flags & ~UNWIND_GENERATED_INFERRED);
}

static bool has_valid_arrays(const struct code_block *block)
{
	const struct unwind_generated_row *row;
	unsigned int i;

	for (i = 0, row = block->rows; i < block->abi.nr_rows; i++, row++) {
		if ((i ? row->start <= row[-1].start : row->start) ||
		    row->naming > UNWIND_GENERATED_ASK || !is_valid_expr(&row->cfa) ||
		    !is_valid_expr(&row->ra) || !is_valid_expr(&row->fp))
			return false;
	}
	for (i = 0; i < block->abi.nr_guards; i++) {
		if (block->guards[i].addr >= TASK_SIZE_MAX)
			return false;
	}
	return true;
}

static struct code_block *copy_block(const struct unwind_generated_block *abi)
{
	size_t rows = abi->nr_rows * sizeof(struct unwind_generated_row);
	size_t guards = abi->nr_guards * sizeof(struct unwind_generated_guard);
	size_t name = ALIGN(sizeof(struct unwind_interp_function) + abi->name_size, sizeof(u64));
	size_t size = sizeof(struct code_block) + rows + guards + name;
	struct code_block *block __free(kvfree) = kvzalloc(size, GFP_KERNEL_ACCOUNT);

	if (!block)
		return ERR_PTR(-ENOMEM);
	block->abi = *abi;
	block->size = size;
	block->made_at = jiffies;
	block->used = true;
	refcount_set(&block->users, 1);
	block->rows = (void *)block->data;
	block->guards = (void *)block->data + rows;
	block->name = (void *)block->data + rows + guards;
	*block->name = (struct unwind_interp_function) {
		.id = get_random_u64() | 1,
		.tag = abi->tag,
		.size = name,
		.sizes[0] = abi->name_size,
	};

	if (copy_from_user(block->rows, u64_to_user_ptr(abi->rows), rows) ||
	    copy_from_user(block->guards, u64_to_user_ptr(abi->guards), guards) ||
	    copy_from_user(block->name->bytes, u64_to_user_ptr(abi->name), abi->name_size))
		return ERR_PTR(-EFAULT);
	if (!has_valid_arrays(block))
		return ERR_PTR(-EINVAL);
	if (!abi->name_size)
		block->name = NULL;
	return_ptr(block);
}

/*
 * Frees the blocks that no walk has used since the last sweep, so that memory use follows the
 * amount of code that still runs.  If over half of MAX_BYTES remains, frees all blocks.
 */
static void sweep(struct code_blocks *blocks)
{
	remove_range(blocks, 0, ULONG_MAX, true);
	if (blocks->bytes > MAX_BYTES / 2)
		remove_range(blocks, 0, ULONG_MAX, false);
	blocks->sweep_at = blocks->bytes + max(blocks->bytes / 2, (size_t)FIRST_SWEEP);
}

/**
 * code_blocks_add - add a block, in place of those that it overlaps
 * @blocks: The set.
 * @abi: The block, whose arrays are in the caller's memory.
 *
 * Context: System call.
 * Return: 0, -EINVAL, -EFAULT or -ENOMEM.
 */
int code_blocks_add(struct code_blocks *blocks, const struct unwind_generated_block *abi)
{
	struct code_block *block = has_valid_header(abi) ? copy_block(abi) : ERR_PTR(-EINVAL);
	int err;

	if (IS_ERR(block))
		return PTR_ERR(block);

	guard(mutex)(&blocks->lock);
	if (blocks->bytes >= blocks->sweep_at)
		sweep(blocks);
	remove_range(blocks, abi->start, abi->end - 1, false);
	err = mtree_store_range(&blocks->tree, abi->start, abi->end - 1, block, GFP_KERNEL_ACCOUNT);
	if (err)
		kvfree(block);
	else
		blocks->bytes += block->size;
	return err;
}
