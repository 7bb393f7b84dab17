// SPDX-License-Identifier: GPL-2.0
/* Giving a process its first rule cache, and replacing a cache that has run out of room. */
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "cache.h"
#include "region.h"
#include "share.h"

/* Limited, since munmap() scans all regions.  A desktop program needs a few hundred. */
#define MAX_REGIONS	4096U
/*
 * A new cache gets one spare region for each SPARE_ROOM bytes of its table of pages.  A resize
 * scans the whole table, so a large cache should seldom need one for lack of regions.
 */
#define SPARE_ROOM	1024

/* Returns an empty cache, or NULL.  Its table of pages has @size bytes. */
static struct unwind_rule_cache *alloc_cache(unsigned int max_regions, size_t size, bool may_sleep)
{
	static atomic_t last_serial;
	struct unwind_rule_cache *cache;

	cache = unwind_cache_zalloc(struct_size(cache, regions, max_regions), may_sleep);
	if (!cache)
		return NULL;
	cache->pages = unwind_hash_alloc(size, may_sleep);
	if (!cache->pages) {
		kvfree(cache);
		return NULL;
	}
	cache->serial = atomic_inc_return(&last_serial);
	cache->max_regions = max_regions;
	cache->failed_at = jiffies - UNWIND_CACHE_RETRY;
	return cache;
}

/*
 * Empties the sets of all valid regions, to free memory.  Just dropping the regions would not
 * free the sets, since other processes may share them.
 */
static void shrink_sets(const struct unwind_rule_cache *cache, u64 generation)
{
	const struct unwind_region *region;

	unwind_for_each_region(region, cache) {
		if (unwind_region_is_valid(region, generation) &&
		    refcount_inc_not_zero(&region->set->users)) {
			unwind_set_shrink(region->set);
			unwind_set_put(region->set, true);
		}
	}
}

/*
 * Assigns each valid region of @old its index in the new cache, and returns how many regions to
 * copy.  A new cache that starts out over three quarters full would soon need replacing again.
 * So if the sets are above that share of the memory limit, they are emptied.  If the regions
 * are above that share of MAX_REGIONS, none is copied, and the result is 0.
 */
static unsigned int number_regions(struct unwind_rule_cache *old, u64 generation)
{
	struct unwind_region *region;
	unsigned int nr = 0;
	size_t bytes = 0;

	guard(rcu)();
	unwind_for_each_region(region, old) {
		region->new_index = 0;
		if (!unwind_region_is_valid(region, generation))
			continue;
		region->new_index = ++nr;
		bytes += unwind_set_size(region->set);
	}
	if (bytes > UNWIND_CACHE_MAX_BYTES * 3 / 4)
		shrink_sets(old, generation);
	return nr <= MAX_REGIONS * 3 / 4 ? nr : 0;
}

/*
 * Counts the pages whose regions will be in the new cache.  Copies them too, unless @new is NULL.
 */
static unsigned int copy_pages(const struct unwind_rule_cache *old, struct unwind_rule_cache *new)
{
	const struct unwind_hash_slot *slot;
	const struct unwind_region *region;
	unsigned int nr = 0;

	unwind_hash_for_each(slot, old->pages) {
		region = (void *)(unsigned long)READ_ONCE(slot->value);
		/* A walk may be adding this region, and then the index is 0 either way. */
		if (!region || !data_race(region->new_index))
			continue;
		nr++;
		if (new)
			unwind_hash_store(new->pages, READ_ONCE(slot->key),
					  (unsigned long)&new->regions[region->new_index - 1]);
	}
	return nr;
}

/* Allocates a cache with room for twice the valid regions of @old.  Returns NULL on failure. */
static struct unwind_rule_cache *make_replacement(struct unwind_rule_cache *old, u64 generation,
						  bool may_sleep)
{
	unsigned int nr_regions = number_regions(old, generation);
	unsigned int nr_pages = nr_regions ? max(copy_pages(old, NULL), nr_regions) : 0;
	unsigned long wanted = 2 * UNWIND_HASH_KEY_ROOM * nr_pages;
	size_t size = roundup_pow_of_two(clamp(wanted, UNWIND_HASH_MIN_SIZE, UNWIND_HASH_MAX_SIZE));
	unsigned int max_regions = UNWIND_CACHE_MIN_REGIONS + 2 * nr_regions + size / SPARE_ROOM;
	struct unwind_rule_cache *new;

	new = alloc_cache(min(max_regions, MAX_REGIONS), size, may_sleep);
	if (!new)
		return NULL;
	atomic_set(&new->nr_regions, nr_regions);
	/*
	 * Skip the copy if the pages would fill over three quarters of the largest table.
	 * Later walks then add the pages that they need.
	 */
	if (nr_regions && wanted <= 3 * UNWIND_HASH_MAX_SIZE)
		copy_pages(old, new);
	return new;
}

/*
 * Copies the numbered regions to @new, and makes it the cache of @mm.  Holds mmap_lock, so that
 * munmap() cannot kill a region in @old after that region has been copied.
 */
static bool install(struct mm_struct *mm, struct unwind_rule_cache *old,
		    struct unwind_rule_cache *new)
{
	const struct unwind_region *region;
	struct unwind_region *copy;

	if (!mmap_read_trylock(mm))
		return false;
	unwind_for_each_region(region, old) {
		/* A walk may be adding this region, and then the index is 0 either way. */
		if (!data_race(region->new_index) || !atomic_read(&new->nr_regions) ||
		    !unwind_region_is_live(region))
			continue;
		copy = &new->regions[region->new_index - 1];
		*copy = *region;
		refcount_inc(&copy->set->users);
		atomic_add(unwind_set_size(copy->set), &new->bytes);
		unwind_cache_note_page(new, copy->start, copy);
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
 * @cursor: The walk's cursor.
 * @reader: The walk's reader.
 *
 * Context: That of @reader.  Tries mmap_lock, so the walk must have no VMA locked.
 */
void unwind_cache_prepare(const struct unwind_cache_cursor *cursor, struct unwind_reader *reader)
{
	struct mm_struct *mm = reader->mm;
	struct unwind_rule_cache *cache;

	scoped_guard(rcu) {
		cache = rcu_dereference(mm->unwind.cache);
		if ((cache && !READ_ONCE(cache->needs_resize)) ||
		    !unwind_cache_may_allocate(reader))
			return;
		if (cache && (jiffies - READ_ONCE(cache->failed_at) < UNWIND_CACHE_RETRY ||
			      test_and_set_bit_lock(0, &cache->replacing)))
			return;
	}
	if (cache) {
		replace(reader, cache, cursor->generation);
		return;
	}

	cache = alloc_cache(UNWIND_CACHE_MIN_REGIONS, UNWIND_HASH_MIN_SIZE,
			    unwind_may_sleep(reader));
	if (cache && !unwind_cache_exchange(mm, NULL, cache))
		unwind_cache_free(cache);
}
