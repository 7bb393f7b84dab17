/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A process's part of the rule cache: its regions, each of which links the address range of a
 * mapping to a rule set.
 *
 * A region is never removed, but becomes invalid.  When the regions run out, the valid ones
 * are copied to a new cache.  Walks look up and add regions with no lock.
 */
#ifndef _KERNEL_UNWIND_REGION_H
#define _KERNEL_UNWIND_REGION_H

#include <linux/fs.h>
#include <linux/iversion.h>
#include <linux/sizes.h>

#include "set.h"

/* A process stops growing its sets when together they have this many bytes. */
#define UNWIND_CACHE_MAX_BYTES	SZ_8M
/* A process's first cache has room for this many regions. */
#define UNWIND_CACHE_MIN_REGIONS	7
/* How many of the newest regions a lookup tries, if the address's page is not in the table */
#define UNWIND_CACHE_SCAN	64U

/**
 * struct unwind_region - an executable mapping, as it was when a walk first entered it
 * @start: The mapping's first address.
 * @size: The mapping's length.
 * @set: The rules for the mapping's code.
 * @generation: The unwind_cache_cursor::generation of the walk that made the region, which is
 *	never 0.  It is set last, and cleared permanently when the mapping changes.  While it is
 *	set, the region is live, and holds a reference to @set.
 * @inode: The mapped file, or NULL.  The region has no reference.  But munmap() clears
 *	@generation before it puts the file, and inodes are freed by RCU.
 * @stamp: The unwind_inode_stamp() of @inode when the region was made.
 * @new_index: 1 more than the region's index in the cache that is to replace this one, or 0.
 */
struct unwind_region {
	unsigned long		start;
	unsigned long		size;
	struct unwind_rule_set	*set;
	u64			generation;
	struct inode		*inode;
	u64			stamp;
	unsigned int		new_index;
};

/**
 * struct unwind_rule_cache - the regions of one process
 * @pages: A hash table that maps unwind_page_key() to a pointer to the region, for the pages at
 *	which walks have entered a region.
 * @nr_regions: How many of @regions are in use.
 * @max_regions: The length of @regions.
 * @serial: Distinguishes this cache from the earlier ones of the process.
 * @needs_resize: The regions, @pages or @bytes have run out.
 * @used: A walk has used the cache since idle.c last looked.
 * @bytes: About the size of the sets of all regions, dead ones included.
 * @replacing: Bit 0 is a lock, whose holder may replace or free the cache.
 * @failed_at: When a resize or a new region last failed, in jiffies.
 * @mm: The process, once the cache is installed.
 * @node: In idle.c's list, once the cache is installed.
 * @rcu: Walks use a cache under rcu_read_lock().
 * @regions: Oldest first.  If live regions overlap, each is right for all of its addresses.
 */
struct unwind_rule_cache {
	struct unwind_hash	*pages;
	atomic_t		nr_regions;
	unsigned int		max_regions;
	unsigned int		serial;
	bool			needs_resize;
	bool			used;
	atomic_t		bytes;
	unsigned long		replacing;
	unsigned long		failed_at;
	struct mm_struct	*mm;
	struct list_head	node;
	struct rcu_head		rcu;
	struct unwind_region	regions[] __counted_by(max_regions);
};

static inline const struct unwind_region *unwind_regions_end(const struct unwind_rule_cache *cache)
{
	return cache->regions + atomic_read(&cache->nr_regions);
}

#define unwind_for_each_region(region, cache) \
	for (region = (cache)->regions; region < unwind_regions_end(cache); region++)

/* region.c */
void unwind_cache_note_page(struct unwind_rule_cache *cache, unsigned long addr,
			    const struct unwind_region *region);

/* free.c */
void unwind_cache_free(struct unwind_rule_cache *cache);
void unwind_cache_free_rcu(struct unwind_rule_cache *cache);

/* idle.c */
bool unwind_cache_exchange(struct mm_struct *mm, struct unwind_rule_cache *old,
			   struct unwind_rule_cache *new);

/* The key for the first page is 0, so that page is always found by a scan. */
static __always_inline unsigned long unwind_page_key(unsigned long addr)
{
	return addr / PAGE_SIZE;
}

/* A number that changes with an inode's ctime, and with its change counter @version */
static __always_inline u64 unwind_inode_stamp(const struct inode *inode, u64 version)
{
	/* A write that races with these reads counts as one that comes just after them. */
	u32 nsec = data_race(inode_get_ctime_nsec(inode));

	return ((READ_ONCE(inode->i_ctime_sec) + version) << 32) + nsec;
}

/* Whether @region is live.  If so, its other fields may be read. */
static __always_inline bool unwind_region_is_live(const struct unwind_region *region)
{
	/* Pairs with the release in add_region(). */
	return smp_load_acquire(&region->generation);
}

/*
 * Returns whether the mapping, its file and its tables are unchanged since @region was made.
 * Needs the same rcu_read_lock() under which the cache was looked up.
 */
static __always_inline bool unwind_region_is_valid(const struct unwind_region *region,
						   u64 generation)
{
	const struct inode *inode;

	/* Pairs with the release in add_region(). */
	if (smp_load_acquire(&region->generation) != generation)
		return false;
	inode = region->inode;
	return !inode || (unwind_inode_stamp(inode, inode_peek_iversion(inode)) == region->stamp &&
			  atomic_read(&inode->i_writecount) <= 0);
}

/* Returns the valid region that @cache->pages has for @addr, or NULL. */
static __always_inline const struct unwind_region *
unwind_region_by_page(const struct unwind_rule_cache *cache, unsigned long addr, u64 generation)
{
	const struct unwind_region *region;

	region = (void *)(unsigned long)unwind_hash_find(cache->pages, unwind_page_key(addr));
	return likely(region && unwind_region_is_valid(region, generation)) ? region : NULL;
}

/* Returns the valid region for @addr, if that is among the newest.  Otherwise returns NULL. */
static __always_inline const struct unwind_region *
unwind_region_by_scan(const struct unwind_rule_cache *cache, unsigned long addr, u64 generation)
{
	unsigned int nr = atomic_read(&cache->nr_regions);
	const struct unwind_region *region = cache->regions + nr;
	const struct unwind_region *oldest = region - min(nr, UNWIND_CACHE_SCAN);

	while (region-- > oldest) {
		if (unwind_region_is_live(region) && addr - region->start < region->size &&
		    unwind_region_is_valid(region, generation))
			return region;
	}
	return NULL;
}

#endif /* _KERNEL_UNWIND_REGION_H */
