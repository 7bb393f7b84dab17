// SPDX-License-Identifier: GPL-2.0
/* SipHash, after Aumasson and Bernstein's paper. */
#include <endian.h>
#include <string.h>

#include <linux/compiler.h>

#include "siphash.h"

static inline u64 rotate(u64 word, int bits)
{
	return word << bits | word >> (64 - bits);
}

static __always_inline void mix(u64 *v, int rounds)
{
	for (int i = 0; i < rounds; i++) {
		v[0] += v[1];
		v[2] += v[3];
		v[1] = rotate(v[1], 13) ^ v[0];
		v[3] = rotate(v[3], 16) ^ v[2];
		v[0] = rotate(v[0], 32);
		v[2] += v[1];
		v[0] += v[3];
		v[1] = rotate(v[1], 17) ^ v[2];
		v[3] = rotate(v[3], 21) ^ v[0];
		v[2] = rotate(v[2], 32);
	}
}

static __always_inline void absorb(u64 *v, u64 word, int rounds)
{
	v[3] ^= word;
	mix(v, rounds);
	v[0] ^= word;
}

static __always_inline u64 hash(const void *data, size_t size, const u64 key[2], int word_rounds,
				int final_rounds)
{
	u64 v[] = {
		key[0] ^ 0x736f6d6570736575ULL, key[1] ^ 0x646f72616e646f6dULL,
		key[0] ^ 0x6c7967656e657261ULL, key[1] ^ 0x7465646279746573ULL,
	};
	size_t left;
	u64 word;

	for (left = size; left >= sizeof(word); left -= sizeof(word), data += sizeof(word)) {
		memcpy(&word, data, sizeof(word));
		absorb(v, le64toh(word), word_rounds);
	}
	word = 0;
	if (left)
		memcpy(&word, data, left);
	absorb(v, le64toh(word) | (u64)size << 56, word_rounds);

	v[2] ^= 0xff;
	mix(v, final_rounds);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

/* Returns SipHash-2-4 of @data.  Someone who does not know @key cannot construct a collision. */
u64 siphash(const void *data, size_t size, const u64 key[2])
{
	return hash(data, size, key, 2, 4);
}

/*
 * Returns SipHash-1-3, which takes half the time of siphash().  It is strong enough if an attacker
 * never sees the hashes.
 */
u64 siphash13(const void *data, size_t size, const u64 key[2])
{
	return hash(data, size, key, 1, 3);
}
