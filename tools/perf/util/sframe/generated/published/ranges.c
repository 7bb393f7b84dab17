// SPDX-License-Identifier: GPL-2.0
/*
 * A cache of the address range that each published object covered when it was last parsed, so that
 * a search of a long list need not parse every object.  A stale entry can make a search miss an
 * object.  It cannot cause wrong rules or names, which are always read from the object itself.
 */
#include <linux/hash.h>

#include "sources.h"

#define TABLE_BITS	17
/* A new object often has the address of one just freed, so the newest are always parsed. */
#define NR_NEWEST	16

static struct {
	u64			key;
	struct gen_range	range;
} table[1 << TABLE_BITS];

/* Whether the object with this @key, which has @age newer ones in its list, may cover @addr */
bool gen_ranges__may_have(u64 key, unsigned int age, u64 addr)
{
	u32 slot = hash_64(key, TABLE_BITS);

	return age < NR_NEWEST || table[slot].key != key || gen_range__has(table[slot].range, addr);
}

void gen_ranges__remember(u64 key, struct gen_range range)
{
	u32 slot = hash_64(key, TABLE_BITS);

	table[slot].key = key;
	table[slot].range = range;
}
