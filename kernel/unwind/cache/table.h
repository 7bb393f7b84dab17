/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table that walks read and fill with no lock.  A key is never removed from it. */
#ifndef _KERNEL_UNWIND_TABLE_H
#define _KERNEL_UNWIND_TABLE_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/types.h>

/* The slots of a table take between 1 KiB and 1 MiB. */
#define UNWIND_HASH_MIN_SIZE	BIT(10)
#define UNWIND_HASH_MAX_SHIFT	20
#define UNWIND_HASH_MAX_SIZE	BIT(UNWIND_HASH_MAX_SHIFT)
/* A key that would need more probes is not stored, so crafted addresses cannot slow lookups. */
#define UNWIND_HASH_PROBES	32

/*
 * The multiplier of the hash function.  A small table is indexed by the middle bits of the
 * product, and keys often differ by multiples of 4, 16 or 64.  Such keys form clusters if that
 * stride times the multiplier, modulo a power of two from 2^22 to 2^32, is close to a simple
 * fraction of the modulus.  The multiplier of hash_32() has that flaw, and this one does not.
 */
#define UNWIND_HASH_FACTOR	0x4b91ceb7U

/**
 * struct unwind_hash_slot - one place in a hash table
 * @key: 0 if the slot is free.  Set once, by cmpxchg().
 * @value: Replaced as one word.  It is 0 for a moment after @key is set.
 */
struct unwind_hash_slot {
	unsigned long	key;
	u64		value;
};

/*
 * The bytes of slots for each key, so that at most a quarter of the slots are in use.  With
 * half of them in use, collisions would make each frame a tenth slower.
 */
#define UNWIND_HASH_KEY_ROOM	(4 * sizeof(struct unwind_hash_slot))

/**
 * struct unwind_hash - a hash table with linear probing
 * @slots: The first slot is always taken, so that the key 0, which hashes there, cannot
 *	match a free slot.
 * @mask: The byte offset of the last of @slots, whose number is a power of two.
 * @nr_keys: How many of @slots are in use, plus the keys that have found no slot.
 * @rcu: Walks use a table under rcu_read_lock().
 */
struct unwind_hash {
	struct unwind_hash_slot	*slots;
	size_t			mask;
	atomic_t		nr_keys;
	struct rcu_head		rcu;
};

#define unwind_hash_for_each(slot, hash) \
	for (slot = (hash)->slots + 1; (void *)slot <= (void *)(hash)->slots + (hash)->mask; slot++)

void *unwind_cache_zalloc(size_t size, bool may_sleep);
struct unwind_hash *unwind_hash_alloc(size_t size, bool may_sleep);
void unwind_hash_free(struct unwind_hash *hash);
void unwind_hash_free_rcu(struct unwind_hash *hash);
bool unwind_hash_store(struct unwind_hash *hash, unsigned long key, u64 value);

/* The bytes of the slots of @hash */
static inline size_t unwind_hash_size(const struct unwind_hash *hash)
{
	return hash->mask + sizeof(*hash->slots);
}

/*
 * The byte offset of the first slot to probe.  Keys differ in their low bits, so a 32-bit
 * hash will do.  With a fixed shift, and an offset in place of an index, that takes five
 * instructions a frame fewer than hash_long().
 */
static __always_inline size_t unwind_first_slot(unsigned long key, size_t mask)
{
	return (size_t)((u32)key * UNWIND_HASH_FACTOR) >> (32 - UNWIND_HASH_MAX_SHIFT) & mask;
}

/* As unwind_hash_find(), for a caller that keeps the table's fields in registers */
static __always_inline u64 unwind_hash_probe(const void *slots, size_t mask, unsigned long key)
{
	size_t offset = unwind_first_slot(key, mask);
	const struct unwind_hash_slot *slot = slots + offset;
	unsigned int probes = UNWIND_HASH_PROBES;

	/*
	 * A plain load will do, since a key is set only once, and only compared here.
	 * READ_ONCE() would make each frame a tenth slower.
	 */
	while (unlikely(data_race(slot->key) != key)) {
		if (!READ_ONCE(slot->key) || !key || !--probes)
			return 0;
		offset = (offset + sizeof(*slot)) & mask;
		slot = slots + offset;
	}
	return READ_ONCE(slot->value);
}

/* Returns the value for @key, or 0. */
static __always_inline u64 unwind_hash_find(const struct unwind_hash *hash, unsigned long key)
{
	return unwind_hash_probe(hash->slots, hash->mask, key);
}

#endif /* _KERNEL_UNWIND_TABLE_H */
