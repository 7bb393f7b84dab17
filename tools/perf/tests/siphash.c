// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include <linux/kernel.h>

#include "debug.h"
#include "siphash.h"
#include "tests.h"

/*
 * Some of the reference vectors of SipHash-2-4, and OpenSSL's results for SipHash-1-3.  The key is
 * the bytes 0 to 15, and the message is the bytes 0 to size - 1.  The sizes cover every length of
 * the last, partial word.
 */
static const struct {
	size_t	size;
	u64	hash;
	u64	hash13;
} vectors[] = {
	{ 0, 0x726fdb47dd0e0e31ULL, 0xabac0158050fc4dcULL },
	{ 1, 0x74f839c593dc67fdULL, 0xc9f49bf37d57ca93ULL },
	{ 2, 0x0d6c8009d9a94f5aULL, 0x82cb9b024dc7d44dULL },
	{ 3, 0x85676696d7fb7e2dULL, 0x8bf80ab8e7ddf7fbULL },
	{ 4, 0xcf2794e0277187b7ULL, 0xcf75576088d38328ULL },
	{ 5, 0x18765564cd99a68dULL, 0xdef9d52f49533b67ULL },
	{ 6, 0xcbc9466e58fee3ceULL, 0xc50d2b50c59f22a7ULL },
	{ 7, 0xab0200f58b01d137ULL, 0xd3927d989bb11140ULL },
	{ 8, 0x93f5f5799a932462ULL, 0x369095118d299a8eULL },
	{ 15, 0xa129ca6149be45e5ULL, 0xd320d86d2a519956ULL },
	{ 16, 0x3f2acc7f57c29bdbULL, 0xcc4fdd1a7d908b66ULL },
	{ 63, 0x958a324ceb064572ULL, 0x9d199062b7bbb3a8ULL },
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
			u64 hash13 = siphash13(message, vectors[i].size, key);

			if (hash == vectors[i].hash && hash13 == vectors[i].hash13)
				continue;
			pr_debug("%zu bytes have the hashes %#" PRIx64 " and %#" PRIx64 "\n",
				 vectors[i].size, hash, hash13);
			return TEST_FAIL;
		}
	}
	return TEST_OK;
}

DEFINE_SUITE("perf sframe: SipHash's reference vectors", siphash);
