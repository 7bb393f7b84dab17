// SPDX-License-Identifier: GPL-2.0
/* The SFrame decoder on standard x86-64 tables: sound, malformed, and changing under it. */
#include "../../kselftest_harness.h"
#include "decoder.h"

static size_t parse_hex(__u8 *bytes, const char *text)
{
	size_t len = 0;
	int used;

	for (; sscanf(text, "%2hhx%n", &bytes[len], &used) == 1; text += used)
		len++;
	return len;
}

/* Checks the builder, on which every other test here relies, against the real format. */
TEST_F(format, same_as_binutils)
{
	__u8 real[128];
	size_t size = parse_hex(real, variant->header);

	size += parse_hex(real + size, variant->fde);
	size += parse_hex(real + size, BINUTILS_ROWS);
	BUILD(&variant->is, { BINUTILS_START, 6,
	      SF_ROWS(SF_SP(0, 8), SF_SP(1, 16, -16), SF_FP(4, 16, -16), SF_SP(5, 8, -16)) });
	ASSERT_EQ(size, input.size);
	ASSERT_EQ(0, memcmp(real, input.bytes, size));

	EXPECT_STREQ(NO_RULE, rule_at(BINUTILS_START - 1));
	EXPECT_STREQ("r7+8" RA, rule_at(BINUTILS_START));
	EXPECT_STREQ("r7+16" RA " r6=[cfa-16]", rule_at(BINUTILS_START + 1));
	EXPECT_STREQ("r7+16" RA " r6=[cfa-16]", rule_at(BINUTILS_START + 3));
	EXPECT_STREQ("r6+16" RA " r6=[cfa-16]", rule_at(BINUTILS_START + 4));
	EXPECT_STREQ("r7+8" RA " r6=[cfa-16]", rule_at(BINUTILS_START + 5));
	EXPECT_STREQ(NO_RULE, rule_at(BINUTILS_START + 6));
}

/* A row's start is unsigned and its words are signed, up to the limits of each size. */
TEST_F(format, field_sizes)
{
	unsigned int start_bytes, word_bytes;
	char expected[64];

	for (start_bytes = 1; start_bytes <= 4; start_bytes *= 2) {
		for (word_bytes = 1; word_bytes <= 4; word_bytes *= 2) {
			__u32 last = (1ULL << 8 * start_bytes) - 2;
			__s32 high = (1ULL << (8 * word_bytes - 1)) - 1, low = -high - 1;

			BUILD(&variant->is, { 0, last + 1,
			      SF_ROWS(SF_SP(0, low), SF_SP(last, high, low)),
			      .start_bytes = start_bytes, .word_bytes = word_bytes });
			EXPECT_STREQ(sp_rule(low), rule_at(last - 1));
			sprintf(expected, "r7+%d" RA " r6=[cfa%d]", high, low);
			EXPECT_STREQ(expected, rule_at(last));
			EXPECT_STREQ(NO_RULE, rule_at(last + 1LL));
		}
	}
}

TEST_F(format, every_address_of_many_functions)
{
	search_many_functions(_metadata, &variant->is);
}

TEST_F(format, search_is_logarithmic)
{
	build_large_table(&variant->is);
	for (int i = 0; i < LARGE_TABLE_FUNCS; i += 127) {
		ASSERT_STREQ(sp_rule(8), rule_at(i));
		/* One read for the header, a binary search of the FDEs, and one for the rows. */
		ASSERT_LE(input.reads, 1 + 16 + 1);
	}
}

TEST_F(format, far_addresses)
{
	__s64 far = variant->is.version == 3 ? 1LL << 46 : INT32_MAX - 64;

	BUILD(&variant->is, { -far, 16, SF_ROWS(SF_SP(0, 8)) }, { far, 16, SF_ROWS(SF_SP(0, 16)) });
	EXPECT_STREQ(sp_rule(8), rule_at(-far));
	EXPECT_STREQ(sp_rule(16), rule_at(far + 15));
	EXPECT_STREQ(NO_RULE, rule_at(far + (1LL << 32)));
	EXPECT_STREQ(NO_RULE, rule_at(-far + (1LL << 32)));
	EXPECT_STREQ(NO_RULE, rule_at(INT64_MIN));
	EXPECT_STREQ(NO_RULE, rule_at(INT64_MAX));
}

/* The linker may sort an empty function before or after another at the same address. */
TEST_F(format, empty_functions)
{
	BUILD(&variant->is, { 0, 0 }, { 0, 8, SF_ROWS(SF_SP(0, 8)) },
	      { 8, 8, SF_ROWS(SF_SP(0, 16)) }, { 8, 0 }, { 8, 0 }, { 32, 0 });
	EXPECT_STREQ(sp_rule(8), rule_at(0));
	EXPECT_STREQ(sp_rule(16), rule_at(8));
	EXPECT_STREQ(sp_rule(16), rule_at(15));
	EXPECT_STREQ(NO_RULE, rule_at(16));
	EXPECT_STREQ(NO_RULE, rule_at(32));
}

TEST_F(format, row_boundaries)
{
	BUILD(&variant->is, { 0, 8,
	      SF_ROWS(SF_SP(2, 8), SF_SP(4, 16), SF_SP(4, 24), SF_SP(8, 32)) });
	EXPECT_STREQ(NO_RULE, rule_at(1));
	EXPECT_STREQ(sp_rule(8), rule_at(2));
	EXPECT_STREQ(sp_rule(24), rule_at(4));
	/* binutils 2.45 writes a row at the function's very end. */
	EXPECT_STREQ(sp_rule(24), rule_at(7));
	EXPECT_STREQ(NO_RULE, rule_at(8));
}

/* Rows of mixed sizes straddle the decoder's reads in every way. */
TEST_F(format, long_function)
{
	static struct sf_row rows[0x10000];
	struct sf_func func = { 0, ARRAY_SIZE(rows), rows, 0xffff, 2, 4 };
	struct unwind_rule rule;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++)
		rows[i] = (struct sf_row) { i, true, 1 + !(i % 7), { i, -i } };
	build(&variant->is, &func, 1);
	for (i = 0; i < 400; i++) {
		ASSERT_EQ(0, find(i, &rule));
		ASSERT_EQ(i, rule.cfa.offset);
		ASSERT_EQ(!(i % 7), rule.nr_saved);
		if (rule.nr_saved)
			ASSERT_EQ(-i, rule.saved[0].offset);
	}
	EXPECT_STREQ(sp_rule(0xfffd), rule_at(0xfffd));

	if (variant->is.version < 3) {
		func.nr_rows++;
		build(&variant->is, &func, 1);
		EXPECT_STREQ(MALFORMED, rule_at(0));
	}
}

TEST_F(format, aux_header_and_padding)
{
	struct sf_format format = variant->is;

	format.aux_len = 255;
	format.padding = 6;
	BUILD(&format, { 0, 8, SF_ROWS(SF_SP(0, 8)) }, { 8, 8, SF_ROWS(SF_SP(0, 16)) });
	EXPECT_STREQ(sp_rule(8), rule_at(7));
	EXPECT_STREQ(sp_rule(16), rule_at(8));

	/* Bytes after the table are harmless: an ELF segment is often longer than its table. */
	load(built_size + 58);
	EXPECT_STREQ(sp_rule(16), rule_at(15));
}

TEST_F(format, return_address_is_where_the_header_says)
{
	BUILD(&variant->is, { 0, 8, SF_ROWS(SF_SP(0, 32)) });
	input.bytes[SF_RA_OFFSET] = -24;
	EXPECT_STREQ("r7+32 ra=[cfa-24]", rule_at(0));
}

TEST_F(format, plt)
{
	static const __u8 repeats[] = { 8, 16, 24, 32 };
	int i, offset, period;

	for (i = 0; i < ARRAY_SIZE(repeats); i++) {
		/* Version 1 has no field for the size of a PLT entry, and assumes 16 bytes. */
		period = variant->is.version == 1 ? 16 : repeats[i];
		BUILD(&variant->is, { 100, 96, SF_ROWS(SF_SP(0, 8), SF_SP(5, 16)),
		      .repeats = true, .repeat = repeats[i] });
		for (offset = 0; offset < 96; offset++)
			ASSERT_STREQ(sp_rule(offset % period < 5 ? 8 : 16), rule_at(100 + offset));
		EXPECT_STREQ(NO_RULE, rule_at(196));
	}
}

TEST_F(format, repeat_size_zero)
{
	BUILD(&variant->is, { 0, 32, SF_ROWS(SF_SP(0, 8)), .repeats = true });
	EXPECT_STREQ(variant->is.version == 1 ? sp_rule(8) : MALFORMED, rule_at(17));
}

TEST_F(format, repeat_size_of_a_plain_function)
{
	BUILD(&variant->is, { 0, 32, SF_ROWS(SF_SP(0, 8), SF_SP(5, 16)), .repeat = 16 });
	EXPECT_STREQ(sp_rule(16), rule_at(17));
}

TEST_F(format, outermost)
{
	BUILD(&variant->is, { 0, 8, SF_ROWS(SF_SP(0, 8), SF_OUTERMOST(2), SF_SP(4, 16)) },
	      { 8, 8 });
	EXPECT_STREQ(sp_rule(8), rule_at(1));
	EXPECT_STREQ(OUTERMOST, rule_at(2));
	EXPECT_STREQ(sp_rule(16), rule_at(4));
	EXPECT_STREQ(variant->is.version == 3 ? OUTERMOST : NO_RULE, rule_at(8));
}

TEST_F(format, signal_frame)
{
	BUILD(&variant->is, { 0, 8, SF_ROWS(SF_SP(0, 8)), .signal = true },
	      { 8, 8, .signal = true });
	EXPECT_STREQ(variant->is.version == 3 ? "r7+8" RA " signal" : "r7+8" RA, rule_at(0));
	/*
	 * A signal frame with no rows is one that the assembler could not express.  It is
	 * not the outermost frame.
	 */
	EXPECT_STREQ(NO_RULE, rule_at(8));
}

TEST_F(format, bad_header)
{
	static const struct {
		int		field;
		__u8		value;
		const char	*result;
	} cases[] = {
		{ SF_MAGIC, 0xde, MALFORMED },
		{ SF_VERSION, 0, MALFORMED },
		{ SF_VERSION, 4, NO_RULE },
		{ SF_FLAGS, 0x0, MALFORMED },	/* not sorted */
		{ SF_FLAGS, 0x9, MALFORMED },
		{ SF_ABI, 2, MALFORMED },
		{ SF_FP_OFFSET, 16, MALFORMED },
		{ SF_RA_OFFSET, 0, MALFORMED },
		{ SF_AUX_LEN, 1, MALFORMED },
	};
	static const int sizes[] = { SF_NR_FDES, SF_FRE_LEN, SF_FDE_OFFSET, SF_FRE_OFFSET };
	/*
	 * With 32-bit arithmetic, each of these values would wrap around to a small number when
	 * it is added to an offset or multiplied by the size of an FDE.
	 */
	static const __u32 huge[] = { UINT32_MAX, 0x10000000, 0x0ccccccd, 0x0f0f0f10 };
	int i, j;

	BUILD(&variant->is, { 0, 8, SF_ROWS(SF_SP(0, 8)) });
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		load(built_size);
		input.bytes[cases[i].field] = cases[i].value;
		EXPECT_STREQ(cases[i].result, rule_at(0))
			TH_LOG("case %d", i);
	}
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (j = 0; j < ARRAY_SIZE(huge); j++) {
			load(built_size);
			set_u32(sizes[i], huge[j]);
			EXPECT_STREQ(MALFORMED, rule_at(0))
				TH_LOG("%#x at %d", huge[j], sizes[i]);
		}
	}

	memset(input.bytes, 0, input.size);
	EXPECT_STREQ(NO_RULE, rule_at(0));
}

TEST_F(format, bad_rows)
{
	BUILD(&variant->is,
	      { 0, 8, SF_ROWS(SF_SP(4, 8), SF_SP(2, 16)) },
	      { 8, 8, SF_ROWS(SF_SP(0, 8, -8, -16)) },
	      { 16, 8, SF_ROWS(SF_SP(0, 1, 2, 3, 4, 5, 6, 7), SF_SP(1, 8)), .word_bytes = 4 },
	      { 24, 8, SF_ROWS(SF_SP(0, 8)), .word_bytes = 6 },
	      { 32, 8, SF_ROWS(SF_SP(0, 8)), .start_bytes = 6 },
	      { 40, 8, SF_ROWS(SF_SP(0, 8)), .word_bytes = 4 });
	EXPECT_STREQ(MALFORMED, rule_at(7));
	EXPECT_STREQ(MALFORMED, rule_at(15));
	EXPECT_STREQ(MALFORMED, rule_at(23));
	EXPECT_STREQ(MALFORMED, rule_at(31));
	EXPECT_STREQ(MALFORMED, rule_at(39));
	/* Bad rows spoil only their own function. */
	EXPECT_STREQ(sp_rule(8), rule_at(47));
}

TEST(v1_is_never_pc_relative)
{
	static const struct sf_format format = { 1, true };

	BUILD(&format, { 0, 8, SF_ROWS(SF_SP(0, 8)) });
	EXPECT_STREQ(MALFORMED, rule_at(0));
}

TEST(v3_need_not_be_pc_relative)
{
	static const struct sf_format format = { 3 };

	BUILD(&format, { -8, 8, SF_ROWS(SF_SP(0, 8)) });
	EXPECT_STREQ(sp_rule(8), rule_at(-8));
	EXPECT_STREQ(NO_RULE, rule_at(0));
}

TEST(v3_unknown_function_type)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_SP(0, 8)) });
	/*
	 * The byte with the function's type comes after the table's only FDE (16 bytes), the
	 * count of rows (2 bytes) and the info byte.
	 */
	input.bytes[SF_HEADER_SIZE + 16 + 3] = 2;
	EXPECT_STREQ(MALFORMED, rule_at(0));
}

TEST(flexible_rows)
{
	static const struct row_case cases[] = {
		/* These rows are what gas makes of gcc's stack realignment, and of vfork(). */
		{ SF_FLEX(0, 0x39, 8), "r7+8" RA },
		{ SF_FLEX(0, 0x51, 0), "r10+0" RA },
		{ SF_FLEX(0, 0x33, -8, 0, 0x33, 0), "[r6-8]" RA " r6=[r6+0]" },
		{ SF_FLEX(0, 0x39, 0, 0x29, 0), "r7+0 ra=r5+0" },
		{ SF_FLEX(0, 0x39, 16, 0x02, -16), "r7+16 ra=[cfa-16]" },
		{ SF_FLEX(0, 0x39, 32, 0x02, -16, 0x19, 4), "r7+32 ra=[cfa-16] r6=r3+4" },
		/* Control words are unsigned, and the row's base bit means nothing. */
		{ SF_FLEX(0, 0xf9, -1), "r31-1" RA },
		{ SF_FLEX(0, 0x39, 40, 0x02, 0), "r7+40 ra=[cfa+0]" },
		{ SF_SP(0, 0x31, 16), "r6+16" RA },
		{ SF_OUTERMOST(0), OUTERMOST },
		/* No CFA, a CFA that is based on itself, missing offsets, and words left over. */
		{ SF_FLEX(0, 0, 0x02, -8), MALFORMED },
		{ SF_FLEX(0, 0x02, 8), MALFORMED },
		{ SF_FLEX(0, 0x39), MALFORMED },
		{ SF_FLEX(0, 0x39, 8, 0x02), MALFORMED },
		{ SF_FLEX(0, 0x39, 8, 0, 0x02), MALFORMED },
		{ SF_FLEX(0, 0x39, 8, 0, 0x02, -16, 0), MALFORMED },
	};
	unsigned int i, bytes;

	for (bytes = 1; bytes <= 4; bytes *= 2) {
		for (i = 0; i < ARRAY_SIZE(cases); i++) {
			BUILD(&v3, { 0, 8, &cases[i].row, 1,
			      .word_bytes = bytes, .flexible = true });
			EXPECT_STREQ(cases[i].rule, rule_at(0))
				TH_LOG("case %u, %u-byte words", i, bytes);
		}
	}

	/* Registers 33 and 263 do not exist.  Cut to a byte, 263 would be rsp. */
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x109, 8), SF_FLEX(1, 0x839, 8)),
	      .word_bytes = 2, .flexible = true }, { 8, 8, .flexible = true });
	EXPECT_STREQ(MALFORMED, rule_at(0));
	EXPECT_STREQ(MALFORMED, rule_at(1));
	EXPECT_STREQ(NO_RULE, rule_at(8));
}

TEST_F(format, every_truncation)
{
	size_t size;

	build_sample(&variant->is);
	ASSERT_STREQ(sp_rule(8), rule_at(0));
	for (size = 0; size < built_size; size++) {
		load(size);
		ASSERT_STREQ(MALFORMED, rule_at(0))
			TH_LOG("%zu of %zu bytes", size, built_size);
	}
}

/* If the header admits that the rows are cut short, each rule is either right or refused. */
TEST_F(format, every_truncation_of_the_rows)
{
	static char whole[SAMPLE_END][64];
	__u32 len, cut;
	const char *rule;
	int pc;

	build_sample(&variant->is);
	for (pc = 0; pc < SAMPLE_END; pc++)
		stpcpy(whole[pc], rule_at(pc));

	memcpy(&len, built + SF_FRE_LEN, sizeof(len));
	len = le32toh(len);
	for (cut = 1; cut <= len; cut++) {
		load(built_size - cut);
		set_u32(SF_FRE_LEN, len - cut);
		ASSERT_STREQ(MALFORMED, rule_at(SAMPLE_END - 1));
		for (pc = cut % 5; pc < SAMPLE_END; pc += 5) {
			rule = rule_at(pc);
			if (strcmp(rule, MALFORMED))
				ASSERT_STREQ(whole[pc], rule);
		}
	}
}

TEST_F(format, every_read_can_fail)
{
	static const int pcs[] = { 16, SAMPLE_END - 1 };
	struct unwind_rule rule;
	unsigned long reads;
	int i;

	build_sample(&variant->is);
	for (i = 0; i < ARRAY_SIZE(pcs); i++) {
		ASSERT_EQ(0, find(pcs[i], &rule));
		reads = input.reads;
		for (input.failing_read = reads; input.failing_read; input.failing_read--)
			ASSERT_EQ(READ_ERROR, find(pcs[i], &rule));
	}
}

TEST_F(format, every_flipped_bit)
{
	struct outcomes seen = {};
	int bit, pc;

	build_sample(&variant->is);
	for (bit = 0; bit < 8 * built_size; bit++) {
		input.bytes[bit / 8] ^= 1 << bit % 8;
		for (pc = 15; pc < SAMPLE_END; pc += 16) {
			ASSERT_TRUE(survives(pc, &seen))
				TH_LOG("bit %d, pc %d", bit, pc);
		}
		input.bytes[bit / 8] ^= 1 << bit % 8;
	}
	EXPECT_TRUE(seen.rules && seen.holes && seen.errors);
}

TEST_F(format, random_damage)
{
	build_sample(&variant->is);
	fuzz(_metadata);
}

TEST_F(format, damage_between_reads)
{
	build_sample(&variant->is);
	input.after_read = damage_much;
	fuzz(_metadata);
}

TEST_HARNESS_MAIN
