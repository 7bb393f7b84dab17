// SPDX-License-Identifier: GPL-2.0
/* Looking up and adding cache entries, for the general step of a walk. */
#include <linux/mm_types.h>

#include "cache.h"
#include "region.h"
#include "share.h"

/**
 * unwind_cache_find - look up a frame
 * @cursor: The walk's cursor.
 * @reader: The walk's reader.
 * @frame: The frame.
 *
 * Context: Any.
 * Return: A valid entry for the pc of @frame, or 0.
 */
u64 unwind_cache_find(const struct unwind_cache_cursor *cursor, const struct unwind_reader *reader,
		      const struct unwind_frame *frame)
{
	unsigned long key = unwind_cache_key(frame), addr = frame->pc - !frame->exact;
	const struct unwind_region *region;
	struct unwind_rule_cache *cache;

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind.cache);
	if (!cache || !key)
		return 0;

	region = unwind_region_by_page(cache, addr, cursor->generation);
	if (!region) {
		region = unwind_region_by_scan(cache, addr, cursor->generation);
		if (!region)
			return 0;
		unwind_cache_note_page(cache, addr, region);
	}
	return unwind_hash_find(rcu_dereference(region->set->entries), key - region->start);
}

/*
 * Returns the region (the cache's record of a mapping) that @ref refers to, if it is live and
 * covers the code address in @key, which is from unwind_cache_key().  Otherwise returns NULL.
 */
static const struct unwind_region *find_region(const struct unwind_reader *reader,
					       struct unwind_region_ref ref, unsigned long key)
{
	const struct unwind_rule_cache *cache = rcu_dereference(reader->mm->unwind.cache);
	unsigned long addr = key & UNWIND_KEY_EXACT ? key & ~UNWIND_KEY_EXACT : key - 1;
	const struct unwind_region *region;

	if (!ref.nr || !cache || cache->serial != ref.serial)
		return NULL;
	region = &cache->regions[ref.nr - 1];
	return unwind_region_is_live(region) && addr - region->start < region->size ? region : NULL;
}

/* Grows @set, in which the walk has found no room, and drops the walk's reference to it. */
static void grow(const struct unwind_reader *reader, struct unwind_rule_set *set)
{
	size_t growth = unwind_set_grow(set, unwind_may_sleep(reader));
	struct unwind_rule_cache *cache;

	unwind_set_put(set, true);
	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind.cache);
	if (cache && atomic_add_return(growth, &cache->bytes) >= UNWIND_CACHE_MAX_BYTES)
		WRITE_ONCE(cache->needs_resize, true);
}

/* Stores the cursor's new entry.  If its set is full, returns that set.  Needs RCU. */
static struct unwind_rule_set *store(const struct unwind_cache_cursor *cursor,
				     const struct unwind_reader *reader)
{
	const struct unwind_region *region;

	region = find_region(reader, cursor->new_region, cursor->new_key);
	if (!region || unwind_hash_store(rcu_dereference(region->set->entries),
					 cursor->new_key - region->start, cursor->new_entry))
		return NULL;
	return region->set;
}

static bool may_grow(const struct unwind_reader *reader)
{
	const struct unwind_rule_cache *cache = rcu_dereference(reader->mm->unwind.cache);

	return cache && atomic_read(&cache->bytes) < UNWIND_CACHE_MAX_BYTES;
}

/**
 * unwind_cache_add - store the cursor's new entry, if there is room or room can be made
 * @cursor: The walk's cursor.  Its new entry must be based only on data that was read after
 *	unwind_cache_enter_region() found the region, or an invalidation could be missed.
 * @reader: The walk's reader.
 *
 * Context: That of @reader.
 */
void unwind_cache_add(const struct unwind_cache_cursor *cursor, struct unwind_reader *reader)
{
	struct unwind_rule_set *full;

	scoped_guard(rcu) {
		full = store(cursor, reader);
		if (!full || !may_grow(reader) || !unwind_cache_may_allocate(reader) ||
		    !refcount_inc_not_zero(&full->users))
			return;
	}
	grow(reader, full);

	guard(rcu)();
	store(cursor, reader);
}

/* Adds @flags to the entry of @frame, if that entry belongs to the cursor's region. */
void unwind_cache_amend(const struct unwind_cache_cursor *cursor,
			const struct unwind_reader *reader, const struct unwind_frame *frame,
			u64 flags)
{
	unsigned long key = unwind_cache_key(frame);
	const struct unwind_region *region;
	struct unwind_hash *entries;
	u64 entry;

	guard(rcu)();
	region = find_region(reader, cursor->region, key);
	if (!region)
		return;
	entries = rcu_dereference(region->set->entries);
	entry = unwind_hash_find(entries, key - region->start);
	if (entry)
		unwind_hash_store(entries, key - region->start, entry | flags);
}
