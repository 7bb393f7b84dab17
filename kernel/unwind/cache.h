/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of the rule cache, for cache*.c and for the loop in skim.c. */
#ifndef _KERNEL_UNWIND_CACHE_H
#define _KERNEL_UNWIND_CACHE_H

#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/pagemap.h>

#include "internal.h"

/* The table is 1 MiB at most. */
#define UNWIND_CACHE_MAX_SHIFT	20
/* A key that would need more is not cached, so that chosen addresses cannot slow a lookup. */
#define UNWIND_CACHE_PROBES	32

/**
 * struct unwind_cache_slot - one entry of the hash table
 * @key: 0, or what unwind_cache_key() gave.  Set once, by cmpxchg().
 * @memo: Replaced as one word.  0 until it is first set.
 */
struct unwind_cache_slot {
	unsigned long	key;
	u64		memo;
};

/**
 * struct unwind_region - an executable mapping, as it was when memos were made for it
 * @live: Set once the rest is, and cleared for good when the mapping changes.
 * @heir: Its number in the cache that replaces this one, or 0.
 * @ctime_nsec: Of @inode.
 * @ctime_sec: Likewise.
 * @inode: What is mapped, or NULL.  No reference: while @live, RCU keeps it.
 * @stamp: What unwind_side_stamp() was.
 * @start: Its first address.
 * @end: The address after its last.
 */
struct unwind_region {
	bool		live;
	u16		heir;
	u32		ctime_nsec;
	time64_t	ctime_sec;
	struct inode	*inode;
	u64		stamp;
	unsigned long	start;
	unsigned long	end;
};

/**
 * struct unwind_cache - a process's memos.  Read and filled under RCU, with no lock
 * @slots: A hash table with linear probing.  Nothing is ever removed from it.
 *	The first is always taken, so that a key of 0 cannot match a free one.
 * @size: In bytes; a power of two.
 * @serial: Tells it from the earlier caches of the process.
 * @max_regions: The size of @regions.
 * @nr_regions: How many of them were handed out.
 * @nr_keys: How many slots are taken.
 * @crowded: The slots or the regions have run out.
 * @used: A walk has looked at the cache since cache_idle.c last did.
 * @replacing: Bit 0 belongs to the one task that may replace the cache.
 * @failed_at: When that last failed, for want of memory or of mmap_lock, in jiffies.
 * @mm: The process, once the cache is installed.
 * @node: Then in the list of cache_idle.c.
 * @rcu: For freeing.
 * @regions: The first is never live, so that a memo of 0 is none.
 */
struct unwind_cache {
	struct unwind_cache_slot	*slots;
	unsigned int		size;
	unsigned int		serial;
	unsigned int		max_regions;
	atomic_t		nr_regions;
	atomic_t		nr_keys;
	bool			crowded;
	bool			used;
	unsigned long		replacing;
	unsigned long		failed_at;
	struct mm_struct	*mm;
	struct list_head	node;
	struct rcu_head		rcu;
	struct unwind_region	regions[] __counted_by(max_regions);
};

void unwind_cache_free_rcu(struct unwind_cache *cache);
bool unwind_cache_exchange(struct mm_struct *mm, struct unwind_cache *old,
			   struct unwind_cache *new);

/*
 * Code addresses differ in their low bits.  A fixed shift, and an offset in place of an
 * index, save five instructions a frame over hash_long().
 */
static __always_inline size_t unwind_first_slot(unsigned long key, size_t mask)
{
	return (size_t)__hash_32(key) >> (32 - UNWIND_CACHE_MAX_SHIFT) & mask;
}

static __always_inline size_t unwind_slot_mask(const struct unwind_cache *cache)
{
	return cache->size - sizeof(struct unwind_cache_slot);
}

/* The memo for @key, which may be out of date, or 0. */
static __always_inline u64 unwind_cache_probe(const void *slots, size_t mask, unsigned long key)
{
	size_t offset = unwind_first_slot(key, mask);
	const struct unwind_cache_slot *slot = slots + offset;
	unsigned int probes = UNWIND_CACHE_PROBES;

	/* A key is set only once, and is only compared.  READ_ONCE() would add a tenth. */
	while (unlikely(data_race(slot->key) != key)) {
		if (!key || !READ_ONCE(slot->key) || !--probes)
			return 0;
		offset = (offset + sizeof(*slot)) & mask;
		slot = slots + offset;
	}
	return READ_ONCE(slot->memo);
}

/* Whether its memos still hold.  Needs rcu_read_lock() since the cache was looked up. */
static __always_inline bool unwind_region_holds(const struct unwind_region *region, u64 stamp)
{
	const struct inode *inode;

	/* Pairs with add_region(). */
	if (!smp_load_acquire(&region->live) || region->stamp != stamp)
		return false;
	inode = region->inode;
	return !inode || (READ_ONCE(inode->i_ctime_nsec) == region->ctime_nsec &&
			  READ_ONCE(inode->i_ctime_sec) == region->ctime_sec &&
			  atomic_read(&inode->i_writecount) <= 0 &&
			  !test_bit(AS_UNWIND_WRITTEN, &inode->i_data.flags));
}

static __always_inline bool unwind_memo_holds(const struct unwind_cache *cache, u64 memo, u64 stamp)
{
	return unwind_region_holds(&cache->regions[memo & UNWIND_MEMO_REGION], stamp);
}

#endif /* _KERNEL_UNWIND_CACHE_H */
