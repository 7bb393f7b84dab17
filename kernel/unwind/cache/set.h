/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A rule set: the cached rules for the code of one mapping, by offset in that mapping.  Since
 * it has no addresses, the processes that map the same part of a file can use the same set.
 */
#ifndef _KERNEL_UNWIND_SET_H
#define _KERNEL_UNWIND_SET_H

#include <linux/rcupdate.h>
#include <linux/refcount.h>

#include "table.h"

/**
 * struct unwind_rule_set - the cached rules for the code of one mapping
 * @entries: A hash table of entries, keyed by unwind_cache_key() minus the mapping's start.
 *	Only the holder of @growing replaces it.
 * @users: Counts the regions that have the set, and the walks that are resizing it.
 * @shared: If other processes can find the set, its place in share.c's tree.  Otherwise NULL.
 * @growing: Bit 0 is a lock for resizing.  It is only taken by trylock.
 * @failed_at: When growing last failed for want of memory, in jiffies.
 * @rcu: Walks use a set under rcu_read_lock(), with no reference.
 */
struct unwind_rule_set {
	struct unwind_hash __rcu *entries;
	refcount_t		users;
	struct unwind_shared_set *shared;
	unsigned long		growing;
	unsigned long		failed_at;
	struct rcu_head		rcu;
};

/* After a failure to allocate, the cache waits this long before it tries the same again. */
#define UNWIND_CACHE_RETRY	(HZ / 10)

struct unwind_rule_set *unwind_set_alloc(bool may_sleep);
void unwind_set_free(struct unwind_rule_set *set);
size_t unwind_set_grow(struct unwind_rule_set *set, bool may_sleep);
void unwind_set_shrink(struct unwind_rule_set *set);

/* The bytes of the hash table of @set */
static inline size_t unwind_set_size(const struct unwind_rule_set *set)
{
	guard(rcu)();
	return unwind_hash_size(rcu_dereference(set->entries));
}

#endif /* _KERNEL_UNWIND_SET_H */
