// SPDX-License-Identifier: GPL-2.0
/* Allocating, filling and freeing the hash table of a rule cache. */
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "table.h"

/* Returns an empty cache with @size bytes of slots, or NULL. */
struct unwind_rule_cache *unwind_cache_alloc(unsigned int size, unsigned int max_regions,
					     bool may_sleep)
{
	/* The task can do without a cache, so it must not wait for compaction or be killed. */
	const gfp_t gfp = __GFP_ACCOUNT | __GFP_NOWARN |
			  (may_sleep ? GFP_KERNEL | __GFP_NORETRY : GFP_NOWAIT);
	static atomic_t last_serial;
	struct unwind_rule_cache *cache;

	cache = kvzalloc(struct_size(cache, regions, max_regions), gfp);
	if (!cache)
		return NULL;
	cache->slots = kvzalloc(size, gfp);
	if (!cache->slots) {
		kvfree(cache);
		return NULL;
	}
	cache->slots[0].key = 1;
	cache->size = size;
	cache->serial = atomic_inc_return(&last_serial);
	cache->max_regions = max_regions;
	cache->failed_at = jiffies - HZ;
	atomic_set(&cache->nr_regions, 1);
	return cache;
}

/* Frees a cache that no walk can be using.  @cache may be NULL. */
void unwind_cache_free(struct unwind_rule_cache *cache)
{
	if (cache)
		kvfree(cache->slots);
	kvfree(cache);
}

static void free_after_grace_period(struct rcu_head *rcu)
{
	unwind_cache_free(container_of(rcu, struct unwind_rule_cache, rcu));
}

/* Frees a cache that its process no longer points to, once the walks in it have finished. */
void unwind_cache_free_rcu(struct unwind_rule_cache *cache)
{
	call_rcu(&cache->rcu, free_after_grace_period);
}

static bool is_full(const struct unwind_rule_cache *cache)
{
	unsigned int room = cache->size / UNWIND_CACHE_KEY_ROOM;

	/*
	 * A table of the largest size cannot grow, and is emptied when it is full.  Put that off
	 * by letting it hold twice as many keys.
	 */
	if (cache->size == UNWIND_CACHE_MAX_SIZE)
		room *= 2;
	return atomic_read(&cache->nr_keys) >= room;
}

/* Sets the entry for @key, if there is room.  Safe in any context, and takes no lock. */
void unwind_cache_store(struct unwind_rule_cache *cache, unsigned long key, u64 entry)
{
	u32 probes, mask = unwind_slot_mask(cache), offset = unwind_first_slot(key, mask);
	struct unwind_cache_slot *slot;
	unsigned long found;

	/*
	 * The fast path looks up words from the stack, which can equal any key.  It must not
	 * take a word for a return address because that word is the key of something else.
	 */
	if ((long)key < 0)
		entry |= UNWIND_ENTRY_EXACT;

	for (probes = 0; probes < UNWIND_CACHE_PROBES; probes++, offset += sizeof(*slot)) {
		slot = (void *)cache->slots + (offset & mask);
		found = READ_ONCE(slot->key);
		if (!found && is_full(cache)) {
			WRITE_ONCE(cache->needs_resize, true);
			return;
		}
		if (!found && try_cmpxchg(&slot->key, &found, key)) {
			atomic_inc(&cache->nr_keys);
			found = key;
		}
		if (found == key) {
			WRITE_ONCE(slot->entry, entry);
			return;
		}
	}
}
