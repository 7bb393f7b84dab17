// SPDX-License-Identifier: GPL-2.0
/* Allocating, filling and freeing the hash tables of the rule cache. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "table.h"

/* Allocates zeroed memory for any part of the cache, charged to current.  Or returns NULL. */
void *unwind_cache_zalloc(size_t size, bool may_sleep)
{
	/* The task can do without a cache, so avoid long reclaim and the OOM killer. */
	return kvzalloc(size, __GFP_ACCOUNT | __GFP_NOWARN |
			      (may_sleep ? GFP_KERNEL | __GFP_NORETRY : GFP_NOWAIT));
}

/* Returns an empty table with @size bytes of slots, or NULL.  @size is a power of two. */
struct unwind_hash *unwind_hash_alloc(size_t size, bool may_sleep)
{
	struct unwind_hash *hash = unwind_cache_zalloc(sizeof(*hash), may_sleep);

	if (!hash)
		return NULL;
	hash->slots = unwind_cache_zalloc(size, may_sleep);
	if (!hash->slots) {
		kvfree(hash);
		return NULL;
	}
	hash->slots[0].key = ULONG_MAX;
	hash->mask = size - sizeof(*hash->slots);
	return hash;
}

/* Frees a table that no walk can be using.  @hash may be NULL. */
void unwind_hash_free(struct unwind_hash *hash)
{
	if (hash)
		kvfree(hash->slots);
	kvfree(hash);
}

static void free_after_grace_period(struct rcu_head *rcu)
{
	unwind_hash_free(container_of(rcu, struct unwind_hash, rcu));
}

/* Frees a table to which nothing points any more, once the walks in it have finished. */
void unwind_hash_free_rcu(struct unwind_hash *hash)
{
	call_rcu(&hash->rcu, free_after_grace_period);
}

static bool is_full(const struct unwind_hash *hash)
{
	unsigned int room = unwind_hash_size(hash) / UNWIND_HASH_KEY_ROOM;

	/*
	 * A table of the largest size cannot grow, and is emptied when it is full.  Put that off
	 * by letting it hold twice as many keys.
	 */
	if (unwind_hash_size(hash) == UNWIND_HASH_MAX_SIZE)
		room *= 2;
	return atomic_read(&hash->nr_keys) >= room;
}

/*
 * Sets the value for @key, which is neither 0 nor ULONG_MAX.  Returns false if the table has to
 * grow first.  Safe in any context, and takes no lock.
 */
bool unwind_hash_store(struct unwind_hash *hash, unsigned long key, u64 value)
{
	size_t offset = unwind_first_slot(key, hash->mask);
	struct unwind_hash_slot *slot;
	unsigned long found;
	unsigned int probes;

	for (probes = 0; probes < UNWIND_HASH_PROBES; probes++, offset += sizeof(*slot)) {
		slot = (void *)hash->slots + (offset & hash->mask);
		found = READ_ONCE(slot->key);
		if (!found && is_full(hash))
			return false;
		if (!found && try_cmpxchg(&slot->key, &found, key)) {
			atomic_inc(&hash->nr_keys);
			found = key;
		}
		if (found == key) {
			WRITE_ONCE(slot->value, value);
			return true;
		}
	}
	/* Count the key though it is dropped, or a table with one long cluster would not grow. */
	atomic_inc(&hash->nr_keys);
	return !is_full(hash);
}
