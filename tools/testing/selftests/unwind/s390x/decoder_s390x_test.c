// SPDX-License-Identifier: GPL-2.0
/* The decoder on s390x tables.  This runs on a machine of any architecture. */
#include <errno.h>

#include "../../kselftest_harness.h"
#include "../registered/decoder_extensions.h"

/* A rule's CFA is the caller's stack pointer, 160 below the table's. */
TEST_F(format, s390x)
{
	abi = (struct sframe_abi)SFRAME_ABI_S390X;
	EXPECT_RULES(&variant->is, false,
		     { SF_SP(0, 0), "r15+0 ra=r14+0" },
		     { SF_SP(0, 20, -48), "r15+160 ra=[cfa+112]" },
		     { SF_FP(0, 300, -48, -72), "r11+2400 ra=[cfa+112] r11=[cfa+88]" },
		     { SF_SP(0, 0, 0, -72), "r15+0 ra=r14+0 r11=[cfa+88]" });

	BUILD(&variant->is, { 0, 8, SF_ROWS(SF_SP(0, 1 << 28), SF_SP(1, 0, INT32_MAX - 1)),
	      .word_bytes = 4 });
	EXPECT_STREQ(MALFORMED, rule_at(0));
	EXPECT_STREQ(MALFORMED, rule_at(1));
}

/* Registers 16 and 17 are f0 and f2. */
TEST(s390x_saves_in_registers_in_version_2)
{
	static const struct sf_format format = { 2, true };

	abi = (struct sframe_abi)SFRAME_ABI_S390X;
	EXPECT_RULES(&format, false,
		     { SF_SP(0, 0, 16 << 1 | 1, 17 << 1 | 1), "r15+0 ra=r16+0 r11=r17+0" },
		     { SF_SP(0, 1, 0, 1 << 1 | 1), "r15+8 ra=r14+0 r11=r1+0" },
		     { SF_SP(0, 0, 33 << 1 | 1), MALFORMED },
		     { SF_SP(0, 0, 0, -1), MALFORMED });
}

TEST(s390x_saves_in_registers_in_version_3)
{
	abi = (struct sframe_abi)SFRAME_ABI_S390X;
	EXPECT_RULES(&v3, true,
		     { SF_FLEX(0, 0x79, 0, 0x81, 0, 0x89, 0), "r15+0 ra=r16+0 r11=r17+0" },
		     { SF_FLEX(0, 0x79, 2, 0, 0x81, 0), "r15+16 ra=r14+0 r11=r16+0" },
		     { SF_FLEX(0, 0x09, 2, 0x02, -48), "r1+16 ra=[cfa+112]" });
}

TEST_F(format, table_of_another_architecture)
{
	static const struct sframe_abi abis[] = {
		SFRAME_ABI_X86_64, SFRAME_ABI_ARM64, SFRAME_ABI_S390X
	};
	struct unwind_rule rule;

	for (int i = 0; i < ARRAY_SIZE(abis); i++) {
		abi = abis[i];
		BUILD(&variant->is, { 0, 8, SF_ROWS(SF_SP(0, 8)) });
		for (int j = 0; j < ARRAY_SIZE(abis); j++) {
			abi = abis[j];
			EXPECT_EQ(i == j ? 0 : -EINVAL, find(0, &rule));
		}
	}
}

TEST_HARNESS_MAIN
