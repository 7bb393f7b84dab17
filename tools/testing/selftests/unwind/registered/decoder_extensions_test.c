// SPDX-License-Identifier: GPL-2.0
/*
 * The decoder with this kernel's extensions to SFrame.  They must change nothing for a
 * standard table, so every test of decoder_test.c runs here again, with its main().
 */
#include "../core/decoder_test.c"
#include "decoder_extensions.h"

TEST(indexed_cfa)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x93f, 8, 0x02, 0), SF_FLEX(1, 0x213f, 8),
				   SF_FLEX(2, 0x93d, 8), SF_FLEX(3, 0x3b, 8, 0x02, 32760)),
	      .word_bytes = 2, .flexible = true });
	EXPECT_STREQ("[r7+8]+8 index=r9" RA, rule_at(0));
	/*
	 * Row 1's index register does not exist.  Row 2 has an index, but does not load the CFA
	 * from memory.  Row 3 adds too large an offset to the CFA that it loads.
	 */
	EXPECT_STREQ(MALFORMED, rule_at(1));
	EXPECT_STREQ(MALFORMED, rule_at(2));
	EXPECT_STREQ(MALFORMED, rule_at(3));
}

TEST(chained_cfa)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x18203f, 8, 0x02, 0), SF_FLEX(1, 0x18093f, 8)),
	      .word_bytes = 4, .flexible = true });
	EXPECT_STREQ("[r7+8]+8 field=24" RA, rule_at(0));
	/* A CFA cannot be both chained and indexed. */
	EXPECT_STREQ(MALFORMED, rule_at(1));
}

TEST(guessed_rows)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_SP(0, 16), SF_OUTERMOST(1)), .guessed = true });
	EXPECT_STREQ("r7+16" RA " guessed", rule_at(0));
	EXPECT_STREQ(NO_RULE, rule_at(1));

	plain_table = true;
	EXPECT_STREQ("r7+16" RA, rule_at(0));
}

/*
 * In a table from an assembler, the decoder must not apply this kernel's extensions, since
 * binutils may one day give their encodings another meaning.
 */
TEST(no_extensions_in_an_assemblers_table)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x93f, 8, 0x02, 0), SF_FLEX(1, 0x39, 8, 0x101, 0),
				   SF_FLEX(2, 0x3b, 8, 0x02, 0)),
	      .word_bytes = 2, .flexible = true });
	EXPECT_STREQ("r7+8 ra=r32+0", rule_at(1));
	EXPECT_STREQ("[r7+8]+8" RA, rule_at(2));

	plain_table = true;
	EXPECT_STREQ(MALFORMED, rule_at(0));
	EXPECT_STREQ(MALFORMED, rule_at(1));
	EXPECT_STREQ("[r7+8] ra=[cfa+0]", rule_at(2));
}

/* If the return address is at or above a CFA that is loaded from memory, the CFA moves past it. */
TEST(loaded_cfa_moves_past_the_return_address)
{
	static const struct row_case cases[] = {
		{ SF_FLEX(0, 0x3b, 40, 0x02, 0), "[r7+40]+8" RA },
		{ SF_FLEX(0, 0x3b, -8, 0x02, 48, 0x02, 32), "[r7-8]+56" RA " r6=[cfa-24]" },
		{ SF_FLEX(0, 0x3b, 40, 0x02, 0, 0x33, 16), "[r7+40]+8" RA " r6=[r6+16]" },
	};

	for (unsigned int bytes = 1; bytes <= 4; bytes *= 2) {
		for (int i = 0; i < ARRAY_SIZE(cases); i++) {
			BUILD(&v3, { 0, 8, &cases[i].row, 1,
			      .word_bytes = bytes, .flexible = true });
			EXPECT_STREQ(cases[i].rule, rule_at(0))
				TH_LOG("case %d, %u-byte words", i, bytes);
		}
	}
}
