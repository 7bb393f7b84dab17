// SPDX-License-Identifier: GPL-2.0
/* Giving a process its first rule cache, and replacing a cache that has run out of room. */
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/mm.h>

#include "cache.h"
#include "table.h"

#define MIN_SIZE	BIT(12)
#define MIN_REGIONS	16
/* Limited, since munmap() scans all regions.  A desktop program needs a few hundred. */
#define MAX_REGIONS	4096U
/*
 * A new cache gets one spare region for each SPARE_ROOM bytes of its hash table.  A resize scans
 * the whole table, so a large cache should seldom need one for lack of regions.
 */
#define SPARE_ROOM	1024

static_assert(MAX_REGIONS - 1 <= UNWIND_ENTRY_REGION);

/* Gives each valid region of @old its number in the new cache.  Returns how many there are. */
static unsigned int number_regions(struct unwind_rule_cache *old, u64 generation)
{
	struct unwind_region *region;
	unsigned int nr = 0;

	guard(rcu)();
	for (region = old->regions; region < old->regions + old->max_regions; region++)
		region->new_index = unwind_region_is_valid(region, generation) ? ++nr : 0;
	return nr;
}

/* Counts the entries whose regions have a new number.  Copies them too, unless @new is NULL. */
static unsigned int copy_entries(const struct unwind_rule_cache *old, struct unwind_rule_cache *new)
{
	const struct unwind_cache_slot *slot;
	unsigned int index, nr = 0;
	unsigned long key;
	u64 entry;

	for (slot = old->slots; slot < old->slots + old->size / sizeof(*slot); slot++) {
		key = READ_ONCE(slot->key);
		if (!key)
			continue;
		entry = READ_ONCE(slot->entry);
		index = old->regions[entry & UNWIND_ENTRY_REGION].new_index;
		nr += !!index;
		if (index && new)
			unwind_cache_store(new, key, (entry & ~UNWIND_ENTRY_REGION) | index);
	}
	return nr;
}

/* Makes a cache with the valid entries of @old, and as much room again.  Or returns NULL. */
static struct unwind_rule_cache *make_replacement(struct unwind_rule_cache *old, u64 generation,
						  bool may_sleep)
{
	unsigned int nr_regions = number_regions(old, generation);
	unsigned long wanted = 2 * UNWIND_CACHE_KEY_ROOM * copy_entries(old, NULL);
	unsigned int size = roundup_pow_of_two(clamp(wanted, MIN_SIZE, UNWIND_CACHE_MAX_SIZE));
	unsigned int max_regions = MIN_REGIONS + 2 * nr_regions + size / SPARE_ROOM;
	struct unwind_rule_cache *new;

	new = unwind_cache_alloc(size, min(max_regions, MAX_REGIONS), may_sleep);
	/*
	 * Copy the old entries, unless they would fill three quarters of the largest possible
	 * cache.  That cache would soon need replacing again, so it starts empty instead.
	 */
	if (new && wanted <= 3 * UNWIND_CACHE_MAX_SIZE && nr_regions <= MAX_REGIONS * 3 / 4) {
		atomic_add(nr_regions, &new->nr_regions);
		copy_entries(old, new);
	}
	return new;
}

/*
 * Copies the valid regions to @new, and makes it the cache of @mm.  Holds mmap_lock, so that
 * munmap() cannot invalidate a region in @old after that region has been copied.
 */
static bool install(struct mm_struct *mm, struct unwind_rule_cache *old,
		    struct unwind_rule_cache *new)
{
	const struct unwind_region *region;

	if (!mmap_read_trylock(mm))
		return false;
	for (region = old->regions; region < old->regions + old->max_regions; region++) {
		if (region->new_index && region->new_index < atomic_read(&new->nr_regions))
			new->regions[region->new_index] = *region;
	}
	unwind_cache_exchange(mm, old, new);
	mmap_read_unlock(mm);
	unwind_cache_free_rcu(old);
	return true;
}

static void replace(const struct unwind_reader *reader, struct unwind_rule_cache *old,
		    u64 generation)
{
	struct unwind_rule_cache *new = make_replacement(old, generation, unwind_may_sleep(reader));

	if (new && install(reader->mm, old, new))
		return;
	unwind_cache_free(new);
	WRITE_ONCE(old->failed_at, jiffies);
	clear_bit_unlock(0, &old->replacing);
}

/**
 * unwind_cache_prepare - give the walked process a cache that has room, if possible
 * @cursor: The walk's.
 * @reader: The walk's.  An atomic walk cannot allocate, and so only sets @reader->gave_up.
 *
 * Context: That of @reader.  Tries mmap_lock, so the walk must have no VMA locked.
 */
void unwind_cache_prepare(const struct unwind_cache_cursor *cursor, struct unwind_reader *reader)
{
	struct mm_struct *mm = reader->mm;
	struct unwind_rule_cache *cache;

	/* A dying task (NOWAIT) needs no cache.  A remote walk would charge the tracer for one. */
	if (reader->mode == UNWIND_MODE_NOWAIT || unwind_is_remote(reader))
		return;

	scoped_guard(rcu) {
		cache = rcu_dereference(mm->unwind.cache);
		if (cache && !READ_ONCE(cache->needs_resize))
			return;
		if (unwind_is_atomic(reader)) {
			reader->gave_up = true;
			return;
		}
		if (cache && (jiffies - READ_ONCE(cache->failed_at) < HZ / 10 ||
			      test_and_set_bit_lock(0, &cache->replacing)))
			return;
	}
	if (cache) {
		replace(reader, cache, cursor->generation);
		return;
	}

	cache = unwind_cache_alloc(MIN_SIZE, MIN_REGIONS, unwind_may_sleep(reader));
	if (cache && !unwind_cache_exchange(mm, NULL, cache))
		unwind_cache_free(cache);
}
