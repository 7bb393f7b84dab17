// SPDX-License-Identifier: GPL-2.0
/* The decoder on arm64 tables.  This runs on a machine of any architecture. */
#include "../../kselftest_harness.h"
#include "../registered/decoder_extensions.h"

TEST_F(format, arm64)
{
	abi = (struct sframe_abi)SFRAME_ABI_ARM64;
	EXPECT_RULES(&variant->is, false,
		     { SF_SP(0, 0), "r31+0 ra=r30+0" },
		     { SF_SP(0, 16, -16), "r31+16 ra=[cfa-16]" },
		     { SF_FP(0, 48, -40, -48), "r29+48 ra=[cfa-40] r29=[cfa-48]" },
		     { SF_SP(0, 16, -8, -16, -24), MALFORMED });

	/* The row says that the return address is signed. */
	BUILD(&variant->is, { 0, 8, SF_ROWS(SF_SP(0, 0)) });
	input.bytes[input.size - 2] |= 0x80;
	EXPECT_STREQ("r31+0 ra=r30+0", rule_at(0));
	input.bytes[SF_RA_OFFSET] = -8;
	EXPECT_STREQ(MALFORMED, rule_at(0));
}

TEST_HARNESS_MAIN
