// SPDX-License-Identifier: GPL-2.0
/*
 * Adding regions to a process's cache, and noticing when their rules go stale.
 *
 * A cached rule goes stale in three ways, and a region notices each:
 *
 *  - The code is unmapped, or made not executable.  mm calls in here to kill the region.
 *  - The mapped file is written.  The region sees that the inode's ctime or version is new.
 *  - A source of tables changes its answer.  It kills the region, or raises the generation.
 */
#include <linux/backing-dev.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/timekeeping.h>
#include <linux/unwind_cache.h>

#include "cache.h"
#include "invalidate.h"
#include "region.h"
#include "share.h"

atomic_t unwind_cache_generation __read_mostly;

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

/*
 * Records the mapped file's inode and change stamp in @region.  Returns false if the next
 * change to the file might not alter the stamp, in which case its rules must not be cached.
 */
static bool watch_file(const struct vm_area_struct *vma, struct unwind_region *region)
{
	struct inode *inode = vma->vm_file->f_mapping->host;
	u64 age, version;
	u32 nsec;

	/*
	 * The query is a full barrier.  So either the test below sees a new writable mapping,
	 * or unwind_cache_mmap_writable() sees the query and raises the counter.
	 */
	version = can_change_unseen(inode) ? inode_query_iversion(inode) :
					     inode_peek_iversion(inode);
	region->inode = inode;
	region->stamp = unwind_inode_stamp(inode, version);
	if (atomic_read(&inode->i_writecount) > 0 || mapping_writably_mapped(inode->i_mapping))
		return false;

	/* If a write races with this read, the stamp that was taken above is out of date. */
	nsec = data_race(inode_get_ctime_nsec(inode));
	age = ktime_get_real_fast_ns() - READ_ONCE(inode->i_ctime_sec) * NSEC_PER_SEC - nsec;
	/*
	 * A ctime is as coarse as a tick, so a second write soon after may not change it.  FAT
	 * rounds it to two seconds, which s_time_gran does not say.
	 */
	return age >= 2 * TICK_NSEC + (nsec ? inode->i_sb->s_time_gran : 2 * NSEC_PER_SEC);
}

/* Lets later lookups in the page of @addr find @region without a scan.  Safe in any context. */
void unwind_cache_note_page(struct unwind_rule_cache *cache, unsigned long addr,
			    const struct unwind_region *region)
{
	unsigned long key = unwind_page_key(addr);

	/* If the table is full, ask for a larger one, unless there are few regions to scan. */
	if (key && !unwind_hash_store(cache->pages, key, (unsigned long)region) &&
	    atomic_read(&cache->nr_regions) > UNWIND_CACHE_MIN_REGIONS)
		WRITE_ONCE(cache->needs_resize, true);
}

static void use_region(struct unwind_cache_cursor *cursor, struct unwind_rule_cache *cache,
		       const struct unwind_region *region, unsigned long addr)
{
	cursor->region.serial = cache->serial;
	cursor->region.nr = region - cache->regions + 1;
	unwind_cache_note_page(cache, addr, region);
	/* Pairs with the barrier in unwind_cache_invalidate_tables(). */
	smp_mb();
}

static bool has_room(struct unwind_rule_cache *cache)
{
	if (atomic_read(&cache->nr_regions) < cache->max_regions &&
	    atomic_read(&cache->bytes) < UNWIND_CACHE_MAX_BYTES)
		return jiffies - READ_ONCE(cache->failed_at) >= UNWIND_CACHE_RETRY;
	WRITE_ONCE(cache->needs_resize, true);
	return false;
}

/**
 * unwind_cache_enter_region - find the region for a mapping
 * @cursor: Its region is set to the mapping's, if the mapping has or gets one.
 * @reader: The walk's reader.
 * @mapping: As unwind_get_mapping() has just left it, even if that call failed.
 * @addr: The address in @mapping that the walk has come to.
 *
 * Call this before reading the mapping's tables, so that any later change kills the region.
 *
 * Context: Any.  The VMA is still locked.
 * Return: True if the mapping has no region yet, and unwind_cache_add_region() may make one.
 */
bool unwind_cache_enter_region(struct unwind_cache_cursor *cursor,
			       const struct unwind_reader *reader,
			       const struct unwind_mapping *mapping, unsigned long addr)
{
	const struct unwind_region *region;
	struct unwind_rule_cache *cache;
	struct unwind_region unused;

	cursor->region = (struct unwind_region_ref) {};
	/*
	 * Cache only the code of files, the vDSO and anonymous memory.  In a special mapping,
	 * such as the page of uprobes, the code at a pc can change with no notice.
	 */
	if (!mapping->vma ||
	    !(unwind_mapping_has_contents(mapping) || vma_is_anonymous(mapping->vma)))
		return false;

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind.cache);
	if (!cache)
		return false;

	region = unwind_region_by_page(cache, mapping->start, cursor->generation) ?:
		 unwind_region_by_scan(cache, mapping->start, cursor->generation);
	/* A file can lose its name just before its ctime says so. */
	if (region && region->start == mapping->start &&
	    region->size == mapping->end - mapping->start &&
	    !(mapping->nameless && region->set->shared)) {
		use_region(cursor, cache, region, addr);
		return false;
	}
	return (!mapping->file || watch_file(mapping->vma, &unused)) && has_room(cache);
}

/* Adds @new, with its reference to a set.  Returns the copy, or NULL if there is no room. */
static struct unwind_region *add_region(struct unwind_rule_cache *cache,
					const struct unwind_region *new)
{
	unsigned int nr = atomic_fetch_add_unless(&cache->nr_regions, 1, cache->max_regions);
	struct unwind_region *region = cache->regions + nr, dead = *new;

	if (nr + 1 >= cache->max_regions)
		WRITE_ONCE(cache->needs_resize, true);
	if (nr == cache->max_regions)
		return NULL;
	atomic_add(unwind_set_size(new->set), &cache->bytes);
	dead.generation = 0;
	/* Readers ignore the other fields while the generation is 0. */
	data_race(*region = dead);
	/* Pairs with unwind_region_is_live() and unwind_region_is_valid(). */
	smp_store_release(&region->generation, new->generation);
	unwind_cache_note_page(cache, new->start, region);
	return region;
}

/**
 * unwind_cache_add_region - make the region that unwind_cache_enter_region() has not found
 * @cursor: Its region is set to the mapping's, if the mapping has or gets one.
 * @reader: The walk's reader, which must be for current.
 * @mapping: As for unwind_cache_enter_region().
 * @addr: As for unwind_cache_enter_region().
 * @scope: From unwind_tables_scope().
 *
 * Context: Task context.  The VMA is still locked, so that munmap() cannot miss the region.
 */
void unwind_cache_add_region(struct unwind_cache_cursor *cursor, const struct unwind_reader *reader,
			     const struct unwind_mapping *mapping, unsigned long addr, u64 scope)
{
	struct unwind_region *region = NULL, new = {
		.start = mapping->start,
		.size = mapping->end - mapping->start,
		.generation = cursor->generation,
	};
	struct unwind_rule_cache *cache;

	if (mapping->file && !watch_file(mapping->vma, &new))
		return;
	if (mapping->file && scope != UNWIND_SCOPE_PRIVATE)
		new.set = unwind_set_get_shared(&new, mapping->file, mapping->offset, scope,
						unwind_may_sleep(reader));
	else
		new.set = unwind_set_alloc(unwind_may_sleep(reader));

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind.cache);
	if (cache && new.set)
		region = add_region(cache, &new);
	else if (cache)
		WRITE_ONCE(cache->failed_at, jiffies);

	if (region)
		use_region(cursor, cache, region, addr);
	else if (new.set)
		unwind_set_put(new.set, true);
}

void __unwind_cache_invalidate(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct unwind_rule_cache *cache;
	struct unwind_region *region;

	guard(rcu)();
	mmap_assert_write_locked(mm);
	cache = rcu_dereference(mm->unwind.cache);

	unwind_for_each_region(region, cache) {
		if (unwind_region_is_live(region) && start < region->start + region->size &&
		    region->start < end) {
			WRITE_ONCE(region->generation, 0);
			unwind_set_put(region->set, true);
		}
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
