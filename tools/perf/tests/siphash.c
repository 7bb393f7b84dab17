// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include <linux/kernel.h>

#include "debug.h"
#include "siphash.h"
#include "tests.h"

/*
 * What OpenSSL gives for SipHash-1-3.  The key is the bytes 0 to 15, and the message
 * is the bytes 0 to size - 1.  The sizes cover every length of the last, partial word.
 */
static const struct {
	size_t	size;
	u64	hash;
} vectors[] = {
	{ 0, 0xabac0158050fc4dcULL },
	{ 1, 0xc9f49bf37d57ca93ULL },
	{ 2, 0x82cb9b024dc7d44dULL },
	{ 3, 0x8bf80ab8e7ddf7fbULL },
	{ 4, 0xcf75576088d38328ULL },
	{ 5, 0xdef9d52f49533b67ULL },
	{ 6, 0xc50d2b50c59f22a7ULL },
	{ 7, 0xd3927d989bb11140ULL },
	{ 8, 0x369095118d299a8eULL },
	{ 15, 0xd320d86d2a519956ULL },
	{ 16, 0xcc4fdd1a7d908b66ULL },
	{ 63, 0x9d199062b7bbb3a8ULL },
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

DEFINE_SUITE("perf sframe: SipHash", siphash);
