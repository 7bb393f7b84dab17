// SPDX-License-Identifier: GPL-2.0
/* Allocating, resizing and freeing a rule set. */
#include <linux/jiffies.h>
#include <linux/slab.h>

#include "set.h"

/* Returns an empty set with one reference, or NULL. */
struct unwind_rule_set *unwind_set_alloc(bool may_sleep)
{
	struct unwind_rule_set *set = unwind_cache_zalloc(sizeof(*set), may_sleep);
	struct unwind_hash *entries;

	entries = set ? unwind_hash_alloc(UNWIND_HASH_MIN_SIZE, may_sleep) : NULL;
	if (!entries) {
		kvfree(set);
		return NULL;
	}
	RCU_INIT_POINTER(set->entries, entries);
	refcount_set(&set->users, 1);
	set->failed_at = jiffies - UNWIND_CACHE_RETRY;
	return set;
}

static void free_after_grace_period(struct rcu_head *rcu)
{
	struct unwind_rule_set *set = container_of(rcu, struct unwind_rule_set, rcu);

	unwind_hash_free(rcu_dereference_protected(set->entries, true));
	kvfree(set);
}

/* Frees a set that has no users, once the walks in it have finished.  Does not sleep. */
void unwind_set_free(struct unwind_rule_set *set)
{
	call_rcu(&set->rcu, free_after_grace_period);
}

/* An entry that another walk stores meanwhile may be lost, and is then looked up again. */
static void copy_entries(struct unwind_hash *to, const struct unwind_hash *from)
{
	const struct unwind_hash_slot *slot;
	unsigned long key;

	unwind_hash_for_each(slot, from) {
		key = READ_ONCE(slot->key);
		if (key)
			unwind_hash_store(to, key, READ_ONCE(slot->value));
	}
}

/*
 * Gives @set a new table of @size bytes, and keeps the old entries only if the table grows.
 * Returns false if memory is short, or if the set no longer has @old_size bytes.
 */
static bool replace_entries(struct unwind_rule_set *set, size_t old_size, size_t size,
			    bool may_sleep)
{
	struct unwind_hash *old, *new = NULL;

	if (test_and_set_bit_lock(0, &set->growing))
		return false;
	old = rcu_dereference_protected(set->entries, true);
	if (unwind_hash_size(old) != old_size)
		goto unlock;

	new = unwind_hash_alloc(size, may_sleep);
	if (!new) {
		WRITE_ONCE(set->failed_at, jiffies);
		goto unlock;
	}
	if (size > old_size)
		copy_entries(new, old);
	rcu_assign_pointer(set->entries, new);
	unwind_hash_free_rcu(old);
unlock:
	clear_bit_unlock(0, &set->growing);
	return new;
}

/**
 * unwind_set_grow - make room in a set that is full, if possible
 * @set: The caller holds a reference.
 * @may_sleep: Whether the allocation may wait.
 *
 * A set that has the largest size already is emptied instead, so that it refills with the rules
 * that the program needs now.
 *
 * Context: Task context.
 * Return: By how many bytes the set has grown.
 */
size_t unwind_set_grow(struct unwind_rule_set *set, bool may_sleep)
{
	size_t size = unwind_set_size(set), growth = size < UNWIND_HASH_MAX_SIZE ? size : 0;

	if (jiffies - READ_ONCE(set->failed_at) < UNWIND_CACHE_RETRY)
		return 0;
	return replace_entries(set, size, size + growth, may_sleep) ? growth : 0;
}

/**
 * unwind_set_shrink - empty a set and give it the smallest size, if possible
 * @set: The caller holds a reference.
 *
 * Context: Task context.  Does not sleep.
 */
void unwind_set_shrink(struct unwind_rule_set *set)
{
	size_t size = unwind_set_size(set);

	if (size > UNWIND_HASH_MIN_SIZE)
		replace_entries(set, size, UNWIND_HASH_MIN_SIZE, false);
}
