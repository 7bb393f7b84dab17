// SPDX-License-Identifier: GPL-2.0
/*
 * Allocating cookies.  Tasks take them from one global counter, a batch at a time.  The
 * counter's value is encrypted, or else any tracer could tell from its own cookies how much
 * tracing goes on across the whole machine.
 */
#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/init.h>
#include <linux/minmax.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "cookie.h"

/*
 * The cipher splits a batch number into two halves of this many bits.  48 bits last for 8 years
 * at a million batches a second.
 */
#define HALF_BITS	24
#define HALF_MASK	GENMASK(HALF_BITS - 1, 0)
#define ROUNDS		4

static atomic_long_t batches_taken;
static hsiphash_key_t key __ro_after_init;

/* Takes a batch, and returns the number just before its first cookie.  Safe in any context. */
u64 unwind_take_cookies(void)
{
	unsigned long batch = atomic_long_fetch_inc(&batches_taken);
	u32 high = batch >> HALF_BITS & HALF_MASK, low = batch & HALF_MASK;
	unsigned int round;

	/* A Feistel network is a permutation, so no batch number is returned twice. */
	for (round = 0; round < ROUNDS; round++) {
		high ^= hsiphash_1u32(round << HALF_BITS | low, &key) & HALF_MASK;
		swap(high, low);
	}
	return ((u64)high << HALF_BITS | low) * UNWIND_COOKIE_BATCH;
}

static int __init unwind_cookie_init(void)
{
	get_random_bytes(&key, sizeof(key));
	return 0;
}
early_initcall(unwind_cookie_init);
