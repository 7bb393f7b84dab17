// SPDX-License-Identifier: GPL-2.0
/*
 * Looking up and adding cache entries, and the regions that keep them valid.
 *
 * A cached rule goes stale in three ways, and a region notices each:
 *
 *  - The code is unmapped, or made not executable.  mm calls in here to kill the region.
 *  - The mapped file is written.  The region sees that the inode's ctime or version is new.
 *  - A source of tables changes its answer.  It kills the region, or raises the generation.
 */
#include <linux/backing-dev.h>
#include <linux/mm.h>
#include <linux/timekeeping.h>
#include <linux/unwind_cache.h>

#include "cache.h"
#include "invalidate.h"
#include "table.h"

atomic_t unwind_cache_generation __read_mostly;

static u64 probe(const struct unwind_rule_cache *cache, unsigned long key)
{
	return unwind_cache_probe(cache->slots, unwind_slot_mask(cache), key);
}

/**
 * unwind_cache_find - look up a frame
 * @cursor: The walk's.
 * @reader: The walk's.
 * @frame: The frame.
 *
 * Context: Any.
 * Return: A valid entry for the pc of @frame, or 0.
 */
u64 unwind_cache_find(const struct unwind_cache_cursor *cursor, const struct unwind_reader *reader,
		      const struct unwind_frame *frame)
{
	const struct unwind_rule_cache *cache;
	u64 entry = 0;

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind.cache);
	if (cache)
		entry = probe(cache, unwind_cache_key(frame));
	return entry && unwind_entry_is_valid(cache, entry, cursor->generation) ? entry : 0;
}

/* Returns the cache that @region is in, or NULL if the process has got another since. */
static struct unwind_rule_cache *cache_of(const struct unwind_reader *reader,
					  struct unwind_region_ref region)
{
	struct unwind_rule_cache *cache = rcu_dereference(reader->mm->unwind.cache);

	return region.nr && cache && cache->serial == region.serial ? cache : NULL;
}

/**
 * unwind_cache_add - store the cursor's new entry, if there is room
 * @cursor: The walk's.  Everything in its new entry must have been read after
 *	unwind_cache_enter_region() gave the entry's region.
 * @reader: The walk's.
 *
 * Context: Any.
 */
void unwind_cache_add(const struct unwind_cache_cursor *cursor, const struct unwind_reader *reader)
{
	struct unwind_rule_cache *cache;

	guard(rcu)();
	cache = cache_of(reader, cursor->new_region);
	if (cache && cursor->new_key)
		unwind_cache_store(cache, cursor->new_key,
				   cursor->new_entry | cursor->new_region.nr);
}

/* Adds @flags to the entry of @frame, if that entry belongs to the cursor's region. */
void unwind_cache_amend(const struct unwind_cache_cursor *cursor,
			const struct unwind_reader *reader, const struct unwind_frame *frame,
			u64 flags)
{
	unsigned long key = unwind_cache_key(frame);
	struct unwind_rule_cache *cache;
	u64 entry;

	guard(rcu)();
	cache = cache_of(reader, cursor->region);
	if (!cache)
		return;
	entry = probe(cache, key);
	if ((entry & UNWIND_ENTRY_REGION) == cursor->region.nr)
		unwind_cache_store(cache, key, entry | flags);
}

/*
 * A store through a shared mapping sets the file's ctime only if the store faults.  A file
 * system that writes nothing back, such as tmpfs, has no need of that fault.  For such a
 * file, the mmap() itself has to count as the change.
 */
static bool can_change_unseen(struct inode *inode)
{
	return !mapping_can_writeback(inode->i_mapping);
}

/**
 * unwind_cache_mmap_writable - invalidate the rules of a file that has been mapped for writing
 * @file: The file.
 *
 * As a write() does, this raises the inode's change counter if anybody has looked at it.
 *
 * Context: Task context, after the mapping has been made.
 */
void unwind_cache_mmap_writable(struct file *file)
{
	struct inode *inode = d_real_inode(file->f_path.dentry);

	if (S_ISREG(inode->i_mode) && can_change_unseen(inode))
		inode_maybe_inc_iversion(inode, false);
}

/* Notes the state of the mapped file.  Returns false if the next change could be missed. */
static bool watch_file(const struct vm_area_struct *vma, struct unwind_region *region)
{
	struct inode *inode = vma->vm_file->f_mapping->host;
	time64_t seconds = READ_ONCE(inode->i_ctime_sec);
	u64 age;

	region->inode = inode;
	region->ctime_sec = seconds;
	/* A write that races with this read leaves a ctime that no longer matches. */
	region->ctime_nsec = data_race(inode_get_ctime_nsec(inode));
	/*
	 * The query is a full barrier.  So either the test below sees a new writable mapping,
	 * or unwind_cache_mmap_writable() sees the query and raises the counter.
	 */
	region->version = can_change_unseen(inode) ? inode_query_iversion(inode) :
						     inode_peek_iversion(inode);
	if (atomic_read(&inode->i_writecount) > 0 || mapping_writably_mapped(inode->i_mapping))
		return false;

	/* A ctime is as coarse as a tick, so a second write soon after may not change it. */
	age = ktime_get_real_fast_ns() - (seconds * NSEC_PER_SEC + region->ctime_nsec);
	return age >= 2 * TICK_NSEC + inode->i_sb->s_time_gran;
}

/* Returns the number of the new region, or 0 if there is no room. */
static unsigned int add_region(struct unwind_rule_cache *cache, const struct unwind_region *region)
{
	unsigned int nr = atomic_fetch_add_unless(&cache->nr_regions, 1, cache->max_regions);

	if (nr == cache->max_regions) {
		WRITE_ONCE(cache->needs_resize, true);
		return 0;
	}
	cache->regions[nr] = *region;
	/* Pairs with unwind_region_is_valid(). */
	smp_store_release(&cache->regions[nr].live, true);
	return nr;
}

static unsigned int find_or_add_region(struct unwind_rule_cache *cache,
				       const struct vm_area_struct *vma, u64 generation)
{
	struct unwind_region new = {
		.start = vma->vm_start, .end = vma->vm_end, .generation = generation,
	};
	/*
	 * The hash table also finds a mapping's region.  The key for that is the mapping's start
	 * with the top bit set, which cannot equal the key of any pc.
	 */
	unsigned long key = new.start | BIT(BITS_PER_LONG - 1);
	unsigned int nr = probe(cache, key) & UNWIND_ENTRY_REGION;

	if (unwind_entry_is_valid(cache, nr, generation) && cache->regions[nr].end >= new.end)
		return nr;

	if (vma->vm_file && !watch_file(vma, &new))
		return 0;
	nr = add_region(cache, &new);
	if (nr)
		unwind_cache_store(cache, key, nr);
	return nr;
}

/**
 * unwind_cache_enter_region - find or make the region for a mapping
 * @cursor: Takes the region, which may be none.
 * @reader: The walk's.
 * @mapping: Fresh from unwind_get_mapping(), even if that has failed.
 *
 * Call this before reading the mapping's tables, so that any later change kills the region.
 *
 * Context: Any.  The VMA is still locked, so that munmap() cannot miss the region.
 */
void unwind_cache_enter_region(struct unwind_cache_cursor *cursor,
			       const struct unwind_reader *reader,
			       const struct unwind_mapping *mapping)
{
	struct unwind_rule_cache *cache;

	cursor->region = (struct unwind_region_ref) {};
	/*
	 * Cache only the code of files, the vDSO and anonymous memory.  In a special mapping,
	 * such as the page of uprobes, the code at a pc can change with no notice.
	 */
	if (!mapping->vma ||
	    !(unwind_mapping_has_contents(mapping) || vma_is_anonymous(mapping->vma)))
		return;

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind.cache);
	if (!cache)
		return;
	cursor->region.serial = cache->serial;
	cursor->region.nr = find_or_add_region(cache, mapping->vma, cursor->generation);
	/* Pairs with the barrier in unwind_cache_invalidate_tables(). */
	smp_mb();
}

void __unwind_cache_invalidate(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct unwind_region *region, *last;
	struct unwind_rule_cache *cache;

	guard(rcu)();
	mmap_assert_write_locked(mm);
	cache = rcu_dereference(mm->unwind.cache);
	last = cache->regions + atomic_read(&cache->nr_regions) - 1;

	for (region = cache->regions; region <= last; region++) {
		/* Pairs with the release in add_region(). */
		if (smp_load_acquire(&region->live) && start < region->end && region->start < end)
			WRITE_ONCE(region->live, false);
	}
}

/**
 * unwind_cache_invalidate_tables - drop the rules for code whose tables have changed
 * @mm: The address space.
 * @start: The first address of the code.
 * @end: The address after its last.
 *
 * Context: mmap_lock held for writing.
 */
void unwind_cache_invalidate_tables(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	/*
	 * The VMAs are not locked, so a walk may be adding a region right now.  Either the
	 * loop sees that region and kills it, or the walk sees the new tables.
	 */
	smp_mb();
	unwind_cache_invalidate(mm, start, end);
}

/**
 * unwind_cache_invalidate_all - drop the cached rules of every process
 *
 * Context: Any, after the change that makes them stale.
 */
void unwind_cache_invalidate_all(void)
{
	/* A walk that sees the new generation must see the change too. */
	smp_mb__before_atomic();
	atomic_inc(&unwind_cache_generation);
}
