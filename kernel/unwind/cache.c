// SPDX-License-Identifier: GPL-2.0
/*
 * The rule cache: what walks have learnt of the addresses in a process's code.
 *
 * A memo is never removed.  It names a region, and is void once that is dead or out of
 * date.  When slots or regions run out, the live ones are copied to a new cache.
 */
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/unwind_cache.h>

#include "cache.h"

#define MIN_SIZE	BIT(12)
#define MAX_SIZE	BIT(UNWIND_CACHE_MAX_SHIFT)
/* The bytes of table for each key.  With half as many, collisions add a tenth to a frame. */
#define KEY_ROOM	(4 * sizeof(struct unwind_cache_slot))
/* munmap() looks at each.  A desktop program has a few hundred libraries. */
#define MIN_REGIONS	16
#define MAX_REGIONS	4096U
/* Replacing a cache scans its table.  With a spare region for so many bytes, that is rare. */
#define SPARE_ROOM	1024

static_assert(MAX_REGIONS - 1 <= UNWIND_MEMO_REGION);

static struct unwind_expr ra_of(u64 memo)
{
	return unwind_memo_ra(memo) ? unwind_saved_at(unwind_memo_ra(memo)) :
				      (struct unwind_expr) { .base = abi.link };
}

static bool is_same(const struct unwind_expr *expr, struct unwind_expr wanted)
{
	return !memcmp(expr, &wanted, sizeof(wanted));
}

/*
 * Returns 0 for a rule that a memo cannot hold.  Drops the rules for other registers.
 * @flags must have UNWIND_MEMO_NO_RETURN for a pc that is exact.
 */
u64 unwind_memo_from_rule(const struct unwind_rule *rule, u64 flags)
{
	bool may_be_leaf = UNWIND_USER_HAS_LINK && flags & UNWIND_MEMO_NO_RETURN;
	const struct unwind_expr *cfa = &rule->cfa;
	u64 memo = flags;
	u8 fp;

	if (rule->flags == UNWIND_RULE_OUTERMOST)
		return memo | UNWIND_MEMO_OUTERMOST;
	if (rule->flags & ~UNWIND_RULE_FLOOR || cfa->deref || cfa->offset < !may_be_leaf ||
	    cfa->offset > FIELD_MAX(UNWIND_MEMO_CFA) ||
	    (cfa->base != abi.sp && cfa->base != abi.fp))
		return 0;
	memo |= FIELD_PREP(UNWIND_MEMO_CFA, cfa->offset) |
		(cfa->base == abi.fp ? UNWIND_MEMO_ON_FP : 0) |
		(rule->flags ? UNWIND_MEMO_FLOOR : 0);

	if (UNWIND_USER_HAS_LINK)
		memo |= ((s64)rule->ra.offset / sizeof(long) % BIT(UNWIND_MEMO_RA_BITS)) << 32;
	if (!is_same(&rule->ra, ra_of(memo)) || (!rule->ra.deref && !may_be_leaf))
		return 0;

	if (!rule->nr_saved || rule->saved_reg[0] != abi.fp)
		return memo;
	fp = (unwind_memo_ra(memo) - rule->saved[0].offset) / sizeof(long) + 1;
	memo |= FIELD_PREP(UNWIND_MEMO_FP, fp);
	return fp && is_same(&rule->saved[0], unwind_saved_at(unwind_memo_fp(memo))) ? memo : 0;
}

void unwind_memo_to_rule(u64 memo, struct unwind_rule *rule)
{
	rule->flags = (memo & UNWIND_MEMO_OUTERMOST ? UNWIND_RULE_OUTERMOST : 0) |
		      (memo & UNWIND_MEMO_FLOOR ? UNWIND_RULE_FLOOR : 0);
	rule->cfa = (struct unwind_expr) {
		.base = memo & UNWIND_MEMO_ON_FP ? abi.fp : abi.sp,
		.offset = FIELD_GET(UNWIND_MEMO_CFA, memo),
	};
	rule->ra = ra_of(memo);
	rule->saved[0] = unwind_saved_at(unwind_memo_fp(memo));
	rule->saved_reg[0] = abi.fp;
	rule->nr_saved = !!(memo & UNWIND_MEMO_FP);
}

/* Where a region is found by its mapping.  No pc has such a key. */
static unsigned long region_key(unsigned long start)
{
	return start | BIT(BITS_PER_LONG - 1);
}

static u64 get_memo(const struct unwind_cache *cache, unsigned long key)
{
	return unwind_cache_probe(cache->slots, unwind_slot_mask(cache), key);
}

static bool is_full(const struct unwind_cache *cache)
{
	unsigned int room = cache->size / KEY_ROOM;

	/* The largest takes twice as many keys, since it can only be emptied. */
	return atomic_read(&cache->nr_keys) >= (cache->size == MAX_SIZE ? 2 * room : room);
}

static void put_memo(struct unwind_cache *cache, unsigned long key, u64 memo)
{
	u32 probes, mask = unwind_slot_mask(cache), offset = unwind_first_slot(key, mask);
	struct unwind_cache_slot *slot;
	unsigned long found;

	/* A word on the stack can be equal to any key. */
	if ((long)key < 0)
		memo |= UNWIND_MEMO_NO_RETURN;

	for (probes = 0; probes < UNWIND_CACHE_PROBES; probes++, offset += sizeof(*slot)) {
		slot = (void *)cache->slots + (offset & mask);
		found = READ_ONCE(slot->key);
		if (!found && is_full(cache)) {
			WRITE_ONCE(cache->crowded, true);
			return;
		}
		if (!found && try_cmpxchg(&slot->key, &found, key)) {
			atomic_inc(&cache->nr_keys);
			found = key;
		}
		if (found == key) {
			WRITE_ONCE(slot->memo, memo);
			return;
		}
	}
}

/**
 * unwind_cache_find - look up a pc
 * @reader: The walk's.
 * @key: From unwind_cache_key().
 *
 * Context: Any.
 * Return: A memo that holds, or 0.
 */
u64 unwind_cache_find(const struct unwind_reader *reader, unsigned long key)
{
	const struct unwind_cache *cache;
	u64 memo = 0;

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind_cache);
	if (cache)
		memo = get_memo(cache, key);
	return memo && unwind_memo_holds(cache, memo, reader->stamp) ? memo : 0;
}

/* A region's number means nothing in another cache. */
static struct unwind_cache *cache_of(const struct unwind_reader *reader,
				     struct unwind_region_ref region)
{
	struct unwind_cache *cache = rcu_dereference(reader->mm->unwind_cache);

	return region.nr && cache && cache->serial == region.serial ? cache : NULL;
}

/**
 * unwind_cache_add - keep a memo, if there is room
 * @reader: The walk's.
 * @region: That of the pc.  All that @memo says was read after this was had.
 * @key: From unwind_cache_key().
 * @memo: From unwind_memo_from_rule().
 *
 * Context: Any.
 */
void unwind_cache_add(const struct unwind_reader *reader, struct unwind_region_ref region,
		      unsigned long key, u64 memo)
{
	struct unwind_cache *cache;

	guard(rcu)();
	cache = cache_of(reader, region);
	if (cache && key)
		put_memo(cache, key, memo | region.nr);
}

/* As unwind_cache_add(), for more flags in a memo that is there already. */
void unwind_cache_amend(const struct unwind_reader *reader, struct unwind_region_ref region,
			unsigned long key, u64 flags)
{
	struct unwind_cache *cache;
	u64 memo;

	guard(rcu)();
	cache = cache_of(reader, region);
	if (!cache)
		return;
	memo = get_memo(cache, key);
	if ((memo & UNWIND_MEMO_REGION) == region.nr)
		put_memo(cache, key, memo | flags);
}

/* Whether unwind_region_holds() will see any change to the file from now on. */
static bool watch_file(const struct vm_area_struct *vma, struct unwind_region *region)
{
	struct inode *inode = vma->vm_file->f_mapping->host;
	unsigned long *flags = &inode->i_data.flags;
	u64 ctime;

	region->inode = inode;
	region->ctime_sec = READ_ONCE(inode->i_ctime_sec);
	region->ctime_nsec = READ_ONCE(inode->i_ctime_nsec);
	ctime = region->ctime_sec * NSEC_PER_SEC + region->ctime_nsec;

	/* As in tmpfs, a store through a mapping can leave the ctime alone. */
	if (!vma->vm_ops || !vma->vm_ops->page_mkwrite)
		set_bit(AS_UNWIND_CACHED, flags);
	/* Pairs with __unwind_side_mmap_writable(). */
	smp_mb();

	/* A ctime is as coarse as a tick. */
	return atomic_read(&inode->i_writecount) <= 0 && !test_bit(AS_UNWIND_WRITTEN, flags) &&
	       !mapping_writably_mapped(inode->i_mapping) &&
	       ktime_get_real_fast_ns() - ctime >= 2 * TICK_NSEC + inode->i_sb->s_time_gran;
}

/* Once a file that was cached has been mapped for writing, it is never cached again. */
void unwind_cache_mmap_writable(struct inode *inode)
{
	if (unlikely(test_bit(AS_UNWIND_CACHED, &inode->i_data.flags)))
		set_bit(AS_UNWIND_WRITTEN, &inode->i_data.flags);
}

static unsigned int add_region(struct unwind_cache *cache, const struct unwind_region *region)
{
	unsigned int nr = atomic_fetch_add_unless(&cache->nr_regions, 1, cache->max_regions);

	if (nr == cache->max_regions) {
		WRITE_ONCE(cache->crowded, true);
		return 0;
	}
	cache->regions[nr] = *region;
	/* Pairs with unwind_region_holds(). */
	smp_store_release(&cache->regions[nr].live, true);
	return nr;
}

static unsigned int find_or_add_region(struct unwind_cache *cache, const struct vm_area_struct *vma,
				       u64 stamp)
{
	struct unwind_region new = { .start = vma->vm_start, .end = vma->vm_end, .stamp = stamp };
	unsigned long key = region_key(new.start);
	unsigned int nr = get_memo(cache, key) & UNWIND_MEMO_REGION;

	if (unwind_memo_holds(cache, nr, stamp) && cache->regions[nr].end >= new.end)
		return nr;

	if (vma->vm_file && !watch_file(vma, &new))
		return 0;
	nr = add_region(cache, &new);
	if (nr)
		put_memo(cache, key, nr);
	return nr;
}

/**
 * unwind_cache_region - name a mapping, before its tables are read
 * @reader: The walk's.
 * @vma: Executable.
 *
 * Context: Any.  @vma is locked for reading, so that munmap() cannot miss the region.
 * Return: The region, which may be none.
 */
struct unwind_region_ref unwind_cache_region(const struct unwind_reader *reader,
					     const struct vm_area_struct *vma)
{
	struct unwind_region_ref region = {};
	struct unwind_cache *cache;

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind_cache);
	if (cache) {
		region.serial = cache->serial;
		region.nr = find_or_add_region(cache, vma, reader->stamp);
		/* Pairs with unwind_cache_forget_tables(). */
		smp_mb();
	}
	return region;
}

void __unwind_cache_forget(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct unwind_region *region, *last;
	struct unwind_cache *cache;

	guard(rcu)();
	mmap_assert_write_locked(mm);
	cache = rcu_dereference(mm->unwind_cache);
	last = cache->regions + atomic_read(&cache->nr_regions) - 1;

	for (region = cache->regions; region <= last; region++) {
		/* Pairs with add_region(). */
		if (smp_load_acquire(&region->live) && start < region->end && region->start < end)
			WRITE_ONCE(region->live, false);
	}
}

/**
 * unwind_cache_forget_tables - drop the rules for code whose tables have changed
 * @mm: The address space.
 * @start: The first address of the code.
 * @end: The address after its last.
 *
 * Context: mmap_lock held for writing.
 */
void unwind_cache_forget_tables(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	/* No VMA is locked.  Either we see a walk's region, or it sees the new tables. */
	smp_mb();
	unwind_cache_forget(mm, start, end);
}

static void free_cache(struct unwind_cache *cache)
{
	if (cache)
		kvfree(cache->slots);
	kvfree(cache);
}

static void free_cache_rcu(struct rcu_head *rcu)
{
	free_cache(container_of(rcu, struct unwind_cache, rcu));
}

/* For a cache that no process points to any more. */
void unwind_cache_free_rcu(struct unwind_cache *cache)
{
	call_rcu(&cache->rcu, free_cache_rcu);
}

static struct unwind_cache *alloc_cache(const struct unwind_reader *reader, unsigned int size,
					unsigned int max_regions)
{
	/* The task can do without, so it must not wait for compaction or be killed. */
	const gfp_t gfp = __GFP_ACCOUNT | __GFP_NOWARN |
			  (reader->may_sleep ? GFP_KERNEL | __GFP_NORETRY : GFP_NOWAIT);
	static atomic_t last_serial;
	struct unwind_cache *cache;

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

/* Sets each region's heir, and returns how many have one. */
static unsigned int number_heirs(struct unwind_cache *old, u64 stamp)
{
	unsigned int i, nr = 0;

	guard(rcu)();
	for (i = 0; i < old->max_regions; i++)
		old->regions[i].heir = unwind_region_holds(&old->regions[i], stamp) ? ++nr : 0;
	return nr;
}

/* Returns how many memos have a region with an heir.  Copies them, if there is a @new. */
static unsigned int pass_on_memos(const struct unwind_cache *old, struct unwind_cache *new)
{
	const struct unwind_cache_slot *slot;
	unsigned int heir, nr = 0;
	unsigned long key;
	u64 memo;

	for (slot = old->slots; slot < old->slots + old->size / sizeof(*slot); slot++) {
		key = READ_ONCE(slot->key);
		if (!key)
			continue;
		memo = READ_ONCE(slot->memo);
		heir = old->regions[memo & UNWIND_MEMO_REGION].heir;
		nr += !!heir;
		if (heir && new)
			put_memo(new, key, (memo & ~UNWIND_MEMO_REGION) | heir);
	}
	return nr;
}

/* A cache for what is live in @old, with the memos.  Past the limits it starts afresh. */
static struct unwind_cache *make_heir(const struct unwind_reader *reader, struct unwind_cache *old)
{
	unsigned int nr_regions = number_heirs(old, reader->stamp);
	unsigned long wanted = 2 * KEY_ROOM * pass_on_memos(old, NULL);
	unsigned int size = roundup_pow_of_two(clamp(wanted, MIN_SIZE, MAX_SIZE));
	struct unwind_cache *new;

	new = alloc_cache(reader, size,
			  min(MIN_REGIONS + 2 * nr_regions + size / SPARE_ROOM, MAX_REGIONS));
	if (!new)
		return NULL;
	if (wanted <= 3 * MAX_SIZE && nr_regions <= MAX_REGIONS * 3 / 4) {
		atomic_add(nr_regions, &new->nr_regions);
		pass_on_memos(old, new);
	}
	return new;
}

/* The lock keeps a region from dying in @old after it was copied. */
static bool install_heir(struct mm_struct *mm, struct unwind_cache *old, struct unwind_cache *new)
{
	const struct unwind_region *region;

	if (!mmap_read_trylock(mm))
		return false;
	for (region = old->regions; region < old->regions + old->max_regions; region++) {
		if (region->heir && region->heir < atomic_read(&new->nr_regions))
			new->regions[region->heir] = *region;
	}
	unwind_cache_exchange(mm, old, new);
	mmap_read_unlock(mm);
	unwind_cache_free_rcu(old);
	return true;
}

static void replace_cache(const struct unwind_reader *reader, struct unwind_cache *old)
{
	struct unwind_cache *new = make_heir(reader, old);

	if (new && install_heir(reader->mm, old, new))
		return;
	free_cache(new);
	WRITE_ONCE(old->failed_at, jiffies);
	clear_bit_unlock(0, &old->replacing);
}

/**
 * unwind_cache_prepare - give current a cache that has room, if that can be had
 * @reader: The walk's.
 *
 * Context: That of @reader, which only notes the need if it is atomic.  Tries mmap_lock.
 */
void unwind_cache_prepare(struct unwind_reader *reader)
{
	struct mm_struct *mm = reader->mm;
	struct unwind_cache *cache;

	scoped_guard(rcu) {
		cache = rcu_dereference(mm->unwind_cache);
		if (unwind_is_atomic(reader)) {
			reader->gave_up |= !cache || READ_ONCE(cache->crowded);
			return;
		}
		if (cache && (!READ_ONCE(cache->crowded) ||
			      jiffies - READ_ONCE(cache->failed_at) < HZ / 10 ||
			      test_and_set_bit_lock(0, &cache->replacing)))
			return;
	}
	if (cache) {
		replace_cache(reader, cache);
		return;
	}

	cache = alloc_cache(reader, MIN_SIZE, MIN_REGIONS);
	if (cache && !unwind_cache_exchange(mm, NULL, cache))
		free_cache(cache);
}

void __unwind_cache_exit_mm(struct mm_struct *mm)
{
	struct unwind_cache *cache = rcu_dereference_protected(mm->unwind_cache, true);

	unwind_cache_exchange(mm, cache, NULL);
	free_cache(cache);
}
