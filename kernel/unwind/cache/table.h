/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The data structure of a process's rule cache: a hash table from a pc to an entry.
 *
 * An entry is never removed.  Instead it names a region, which stands for a mapping, and
 * the entry is invalid once that region is.  When the slots or the regions run out, the
 * valid entries are copied to a new cache.  Walks read and fill a cache with no lock.
 */
#ifndef _KERNEL_UNWIND_TABLE_H
#define _KERNEL_UNWIND_TABLE_H

#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/iversion.h>

#include "entry.h"

/* The hash table takes 1 MiB at most. */
#define UNWIND_CACHE_MAX_SHIFT	20
#define UNWIND_CACHE_MAX_SIZE	BIT(UNWIND_CACHE_MAX_SHIFT)
/* A key that would need more probes is not cached, so chosen addresses cannot slow a lookup. */
#define UNWIND_CACHE_PROBES	32

/**
 * struct unwind_cache_slot - one place in the hash table
 * @key: From unwind_cache_key(), or 0 if the slot is free.  Set once, by cmpxchg().
 * @entry: Replaced as one word.  It is 0 for a moment after @key is set.
 */
struct unwind_cache_slot {
	unsigned long	key;
	u64		entry;
};

/*
 * The bytes of hash table for each key, so that at most a quarter of the slots are in use.  With
 * half of them in use, collisions would make each frame a tenth slower.
 */
#define UNWIND_CACHE_KEY_ROOM	(4 * sizeof(struct unwind_cache_slot))

/**
 * struct unwind_region - an executable mapping, as it was when entries were made for it
 * @live: Set after the other fields, and cleared for good when the mapping changes.
 * @new_index: The region's number in the cache that is to replace this one, or 0.
 * @ctime_nsec: The nanoseconds of the ctime of @inode.
 * @ctime_sec: The low bits of its seconds.
 * @version: The low bits of the change counter of @inode.
 * @inode: The mapped file, or NULL.  The region has no reference.  But munmap() clears
 *	@live before it puts the file, and inodes are freed by RCU.
 * @generation: What unwind_tables_generation() was.
 * @start: The mapping's first address.
 * @end: The address after its last.
 */
struct unwind_region {
	bool		live;
	u16		new_index;
	u32		ctime_nsec;
	u32		ctime_sec;
	u32		version;
	struct inode	*inode;
	u64		generation;
	unsigned long	start;
	unsigned long	end;
};

/**
 * struct unwind_rule_cache - the cached rules of one process
 * @slots: A hash table with linear probing.  The first slot is always taken, so that the
 *	key 0, which hashes there, cannot match a free slot.
 * @size: The size of @slots in bytes, which is a power of two.
 * @serial: Tells this cache from the earlier ones of the process.
 * @max_regions: The length of @regions.
 * @nr_regions: How many of @regions are in use.
 * @nr_keys: How many of @slots are in use.
 * @needs_resize: The slots or the regions have run out.
 * @used: A walk has used the cache since idle.c last looked.
 * @replacing: Bit 0 is a lock, whose holder may replace or free the cache.
 * @failed_at: When a resize last failed for want of memory or of mmap_lock, in jiffies.
 * @mm: The process, once the cache is installed.
 * @node: In idle.c's list, once the cache is installed.
 * @rcu: Walks use a cache under rcu_read_lock().
 * @regions: The first is never live, so that an entry of 0 is never valid.
 */
struct unwind_rule_cache {
	struct unwind_cache_slot *slots;
	unsigned int		size;
	unsigned int		serial;
	unsigned int		max_regions;
	atomic_t		nr_regions;
	atomic_t		nr_keys;
	bool			needs_resize;
	bool			used;
	unsigned long		replacing;
	unsigned long		failed_at;
	struct mm_struct	*mm;
	struct list_head	node;
	struct rcu_head		rcu;
	struct unwind_region	regions[] __counted_by(max_regions);
};

/* table.c */
struct unwind_rule_cache *unwind_cache_alloc(unsigned int size, unsigned int max_regions,
					     bool may_sleep);
void unwind_cache_free(struct unwind_rule_cache *cache);
void unwind_cache_free_rcu(struct unwind_rule_cache *cache);
void unwind_cache_store(struct unwind_rule_cache *cache, unsigned long key, u64 entry);

/* idle.c */
bool unwind_cache_exchange(struct mm_struct *mm, struct unwind_rule_cache *old,
			   struct unwind_rule_cache *new);

/*
 * The byte offset of the first slot to probe.  Code addresses differ in their low bits, so
 * a 32-bit hash will do.  With a fixed shift, and an offset in place of an index, that takes
 * five instructions a frame fewer than hash_long().
 */
static __always_inline size_t unwind_first_slot(unsigned long key, size_t mask)
{
	return (size_t)__hash_32(key) >> (32 - UNWIND_CACHE_MAX_SHIFT) & mask;
}

static __always_inline size_t unwind_slot_mask(const struct unwind_rule_cache *cache)
{
	return cache->size - sizeof(struct unwind_cache_slot);
}

/* Returns the entry for @key, which may no longer be valid, or 0. */
static __always_inline u64 unwind_cache_probe(const void *slots, size_t mask, unsigned long key)
{
	size_t offset = unwind_first_slot(key, mask);
	const struct unwind_cache_slot *slot = slots + offset;
	unsigned int probes = UNWIND_CACHE_PROBES;

	/*
	 * A plain load will do, since a key is set only once, and only compared here.
	 * READ_ONCE() would make each frame a tenth slower.
	 */
	while (unlikely(data_race(slot->key) != key)) {
		if (!key || !READ_ONCE(slot->key) || !--probes)
			return 0;
		offset = (offset + sizeof(*slot)) & mask;
		slot = slots + offset;
	}
	return READ_ONCE(slot->entry);
}

/*
 * Whether the mapping, its file and its tables are all as they were.  Needs the same
 * rcu_read_lock() under which the cache was looked up.
 */
static __always_inline bool unwind_region_is_valid(const struct unwind_region *region,
						   u64 generation)
{
	const struct inode *inode;

	/* Pairs with the release in add_region(). */
	if (!smp_load_acquire(&region->live) || region->generation != generation)
		return false;
	inode = region->inode;
	/* A write that races with this test counts as one that comes just after it. */
	return !inode || (data_race(inode_get_ctime_nsec(inode)) == region->ctime_nsec &&
			  (u32)READ_ONCE(inode->i_ctime_sec) == region->ctime_sec &&
			  (u32)inode_peek_iversion(inode) == region->version &&
			  atomic_read(&inode->i_writecount) <= 0);
}

static __always_inline bool unwind_entry_is_valid(const struct unwind_rule_cache *cache, u64 entry,
						  u64 generation)
{
	return unwind_region_is_valid(&cache->regions[entry & UNWIND_ENTRY_REGION], generation);
}

#endif /* _KERNEL_UNWIND_TABLE_H */
