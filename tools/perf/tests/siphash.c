// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include <linux/kernel.h>

#include "debug.h"
#include "siphash.h"
#include "tests.h"

/*
 * Some of the reference vectors of SipHash-2-4.  The key is the bytes 0 to 15, and the message
 * is the bytes 0 to size - 1.  The sizes cover every length of the last, partial word.
 */
static const struct {
	size_t	size;
	u64	hash;
} vectors[] = {
	{ 0, 0x726fdb47dd0e0e31ULL },
	{ 1, 0x74f839c593dc67fdULL },
	{ 2, 0x0d6c8009d9a94f5aULL },
	{ 3, 0x85676696d7fb7e2dULL },
	{ 4, 0xcf2794e0277187b7ULL },
	{ 5, 0x18765564cd99a68dULL },
	{ 6, 0xcbc9466e58fee3ceULL },
	{ 7, 0xab0200f58b01d137ULL },
	{ 8, 0x93f5f5799a932462ULL },
	{ 15, 0xa129ca6149be45e5ULL },
	{ 16, 0x3f2acc7f57c29bdbULL },
	{ 63, 0x958a324ceb064572ULL },
};

static int test__siphash(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const u64 key[2] = { 0x0706050403020100ULL, 0x0f0e0d0c0b0a0908ULL };
	u8 buffer[64 + sizeof(u64)];

	/* The message may have any alignment. */
	for (u8 *message = buffer; message < buffer + sizeof(u64); message++) {
		for (int i = 0; i < 64; i++)
			message[i] = i;
		for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
			u64 hash = siphash(message, vectors[i].size, key);

			if (hash == vectors[i].hash)
				continue;
			pr_debug("%zu bytes have the wrong hash %#" PRIx64 "\n", vectors[i].size,
				 hash);
			return TEST_FAIL;
		}
	}
	return TEST_OK;
}

DEFINE_SUITE("perf sframe: SipHash's reference vectors", siphash);
