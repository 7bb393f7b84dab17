// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's SFrame decoder, built in user space.  Rules are compared as text:
 * "r7+16 ra=[cfa-8] r6=[cfa-16]" has the CFA at rsp + 16, and loads the return
 * address and rbp from below it.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <linux/sframe.h>

#include "../../kselftest_harness.h"
#include "../builder.h"

#define ROOM		(1024 * 1024)
#define READ_ERROR	(-EIO)

#define NO_RULE		"no rule"
#define MALFORMED	"malformed"
#define OUTERMOST	"outermost"
#define RA		" ra=[cfa-8]"

/* The table under test.  Its last byte is the last before a guard page. */
static struct {
	__u8		*bytes;
	size_t		size;
	unsigned long	reads;
	unsigned long	failing_read;	/* counted from 1 */
	void		(*after_read)(void);
	unsigned int	nr_marks;	/* of its index */
	bool		plain;		/* as from an assembler */
} input;

static __u8 built[ROOM];
static size_t built_size;

static int read_input(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	/* This also catches what would jump over the guard page. */
	if (offset > input.size || len > input.size - offset) {
		ksft_print_msg("read %zu bytes at %zu of %zu\n", len, (size_t)offset, input.size);
		abort();
	}
	if (++input.reads == input.failing_read)
		return READ_ERROR;
	memcpy(dst, input.bytes + offset, len);
	if (input.after_read)
		input.after_read();
	return 0;
}

/* Makes the first @size bytes of what was built the input. */
static void load(size_t size)
{
	static __u8 *area;

	if (!area) {
		area = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (area == MAP_FAILED || mprotect(area, ROOM, PROT_READ | PROT_WRITE))
			abort();
	}
	input.bytes = memcpy(area + ROOM - size, built, size);
	input.size = size;
}

/* On any machine, unless a test says otherwise. */
static struct sframe_abi abi = SFRAME_ABI_X86_64;

static void build(const struct sf_format *format, const struct sf_func *funcs, unsigned int nr)
{
	struct sf_format with_abi = *format;

	with_abi.abi = abi.id;
	built_size = sf_build(built, ROOM, &with_abi, funcs, nr);
	load(built_size);
}

#define BUILD(format, ...) \
	build(format, (struct sf_func[]) { __VA_ARGS__ }, SF_COUNT(struct sf_func, __VA_ARGS__))

static void set_u32(size_t offset, __u32 value)
{
	value = htole32(value);
	memcpy(input.bytes + offset, &value, sizeof(value));
}

static int find(__s64 pc, struct unwind_rule *rule)
{
	struct sframe_table table = { read_input, input.size, &abi, .extended = !input.plain };
	static s64 marks[1024];
	int err;

	input.reads = 0;
	memset(rule, 0xa5, sizeof(*rule));
	err = sframe_open(&table);
	if (!err && input.nr_marks) {
		err = sframe_index(&table, marks, input.nr_marks);
		input.reads = 0;
	}
	return err ?: sframe_find_rule(&table, pc, rule);
}

static char *print_expr(char *out, const struct unwind_expr *expr)
{
	out = stpcpy(out, expr->deref ? "[" : "");
	if (expr->base == UNWIND_BASE_CFA)
		out = stpcpy(out, "cfa");
	else
		out += sprintf(out, "r%u", expr->base);
	out += sprintf(out, "%+d%s", expr->offset, expr->deref ? "]" : "");
	return expr->addend ? out + sprintf(out, "%+d", expr->addend) : out;
}

static const char *rule_at(__s64 pc)
{
	static char text[256];
	struct unwind_rule rule;
	int i, err = find(pc, &rule);
	char *out;

	if (err)
		return err == -ENOENT ? NO_RULE : err == -EINVAL ? MALFORMED : strerror(-err);
	if (rule.flags & UNWIND_RULE_OUTERMOST)
		return OUTERMOST;

	out = print_expr(text, &rule.cfa);
	if (rule.flags & UNWIND_RULE_INDEXED)
		out += sprintf(out, " index=r%u", rule.cfa_index);
	if (rule.flags & UNWIND_RULE_CHAINED)
		out += sprintf(out, " field=%u", rule.cfa_field);
	out = print_expr(stpcpy(out, " ra="), &rule.ra);
	for (i = 0; i < rule.nr_saved; i++)
		out = print_expr(out + sprintf(out, " r%u=", rule.saved_reg[i]), &rule.saved[i]);
	out = stpcpy(out, rule.flags & UNWIND_RULE_GUESSED ? " guessed" : "");
	stpcpy(out, rule.flags & UNWIND_RULE_SIGNAL ? " signal" : "");
	return text;
}

/* The rule of SF_SP(start, @offset) */
static const char *sp_rule(int offset)
{
	static char text[64];

	sprintf(text, "r7%+d" RA, offset);
	return text;
}

FIXTURE(format) {};
FIXTURE_SETUP(format) {}
FIXTURE_TEARDOWN(format) {}

FIXTURE_VARIANT(format) {
	struct sf_format	is;
	/* GNU ld's table for "push %rbp; mov %rsp,%rbp; pop %rbp; ret" */
	const char		*header;
	const char		*fde;
};

#define BINUTILS_ROWS	"000308 010510f0 040410f0 050508f0"
#define BINUTILS_START	(0x401000 - 0x402038)

FIXTURE_VARIANT_ADD(format, v1) {
	.is = { 1 },
	.header = "e2de0101 0300f800 01000000 04000000 0f000000 00000000 11000000",
	.fde = "c8efffff 06000000 00000000 04000000 00",
};

FIXTURE_VARIANT_ADD(format, v2) {
	.is = { 2 },
	.header = "e2de0201 0300f800 01000000 04000000 0f000000 00000000 14000000",
	.fde = "c8efffff 06000000 00000000 04000000 00000000",
};

FIXTURE_VARIANT_ADD(format, v2_pc_relative) {
	.is = { 2, true },
	.header = "e2de0205 0300f800 01000000 04000000 0f000000 00000000 14000000",
	.fde = "acefffff 06000000 00000000 04000000 00000000",
};

FIXTURE_VARIANT_ADD(format, v3) {
	.is = { 3, true },
	.header = "e2de0305 0300f800 01000000 04000000 14000000 00000000 10000000",
	.fde = "acefffffffffffff 06000000 00000000 0400000000",
};

static size_t parse_hex(__u8 *bytes, const char *text)
{
	size_t len = 0;
	int used;

	for (; sscanf(text, "%2hhx%n", &bytes[len], &used) == 1; text += used)
		len++;
	return len;
}

/* Ties the builder, and so every other test here, to the real format. */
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

/* Starts are unsigned and words are signed, up to the limits of each size. */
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

/* Every shape of the search: on both sides of the table, with and without gaps. */
static void search_many_functions(struct __test_metadata *_metadata, const struct sf_format *format)
{
	struct sf_func funcs[20];
	struct sf_row rows[ARRAY_SIZE(funcs)];
	int nr, i, pc;

	for (i = 0; i < ARRAY_SIZE(funcs); i++) {
		rows[i] = (struct sf_row)SF_SP(0, i);
		funcs[i] = (struct sf_func) { 4 * i - 40, 4 - i % 3, &rows[i], 1 };
	}

	for (nr = 0; nr <= ARRAY_SIZE(funcs); nr++) {
		build(format, funcs, nr);
		for (pc = -42; pc < 42; pc++) {
			const char *expected = NO_RULE;

			for (i = 0; i < nr; i++) {
				if (pc >= funcs[i].start && pc < funcs[i].start + funcs[i].size)
					expected = sp_rule(i);
			}
			ASSERT_STREQ(expected, rule_at(pc))
				TH_LOG("pc %d, %d functions", pc, nr);
		}
	}
}

TEST_F(format, every_address_of_many_functions)
{
	search_many_functions(_metadata, &variant->is);
}

TEST_F(format, every_size_of_index)
{
	for (input.nr_marks = 1; input.nr_marks < 22; input.nr_marks++)
		search_many_functions(_metadata, &variant->is);
}

TEST_F(format, search_is_logarithmic)
{
	static const struct sf_row row = SF_SP(0, 8);
	static struct sf_func funcs[1 << 14];
	int i;

	for (i = 0; i < ARRAY_SIZE(funcs); i++)
		funcs[i] = (struct sf_func) { i, 1, &row, 1 };
	build(&variant->is, funcs, ARRAY_SIZE(funcs));
	for (i = 0; i < ARRAY_SIZE(funcs); i += 127) {
		ASSERT_STREQ(sp_rule(8), rule_at(i));
		/* The header, the FDEs and the rows */
		ASSERT_LE(input.reads, 1 + 16 + 1);
	}
	input.nr_marks = ARRAY_SIZE(funcs) / 16;
	for (i = 0; i < ARRAY_SIZE(funcs); i += 127) {
		ASSERT_STREQ(sp_rule(8), rule_at(i));
		ASSERT_LE(input.reads, 5 + 1);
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

/* The linker may sort them before or after the function at the same address. */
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

	/* A segment is often longer than its table. */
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
		/* Version 1 has no field for it. */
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
	/* The assembler could not express the rules; there is a caller all the same. */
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
	/* In 32 bits, each wraps to little in a sum or when scaled by an FDE's size. */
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
	/* They spoil only their own functions. */
	EXPECT_STREQ(sp_rule(8), rule_at(47));
}

static const struct sf_format v3 = { 3, true };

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
	/* After the one FDE, the count of rows and the info byte */
	input.bytes[SF_HEADER_SIZE + 16 + 3] = 2;
	EXPECT_STREQ(MALFORMED, rule_at(0));
}

TEST(indexed_cfa)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x93f, 8, 0x02, 0), SF_FLEX(1, 0x213f, 8),
				   SF_FLEX(2, 0x93d, 8), SF_FLEX(3, 0x3b, 8, 0x02, 32760)),
	      .word_bytes = 2, .flexible = true });
	EXPECT_STREQ("[r7+8]+8 index=r9" RA, rule_at(0));
	/* No such register, no load, and too much to add after it. */
	EXPECT_STREQ(MALFORMED, rule_at(1));
	EXPECT_STREQ(MALFORMED, rule_at(2));
	EXPECT_STREQ(MALFORMED, rule_at(3));
}

TEST(chained_cfa)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x18203f, 8, 0x02, 0), SF_FLEX(1, 0x18093f, 8)),
	      .word_bytes = 4, .flexible = true });
	EXPECT_STREQ("[r7+8]+8 field=24" RA, rule_at(0));
	/* Not with an index too */
	EXPECT_STREQ(MALFORMED, rule_at(1));
}

TEST(guessed_rows)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_SP(0, 16), SF_OUTERMOST(1)), .guessed = true });
	EXPECT_STREQ("r7+16" RA " guessed", rule_at(0));
	EXPECT_STREQ(NO_RULE, rule_at(1));

	input.plain = true;
	EXPECT_STREQ("r7+16" RA, rule_at(0));
}

/* binutils may give these bits, this register and this layout a meaning of its own. */
TEST(no_extensions_in_an_assemblers_table)
{
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x93f, 8, 0x02, 0), SF_FLEX(1, 0x39, 8, 0x101, 0),
				   SF_FLEX(2, 0x3b, 8, 0x02, 0)),
	      .word_bytes = 2, .flexible = true });
	EXPECT_STREQ("r7+8 ra=r32+0", rule_at(1));
	EXPECT_STREQ("[r7+8]+8" RA, rule_at(2));

	input.plain = true;
	EXPECT_STREQ(MALFORMED, rule_at(0));
	EXPECT_STREQ(MALFORMED, rule_at(1));
	EXPECT_STREQ("[r7+8] ra=[cfa+0]", rule_at(2));
}

struct row_case {
	struct sf_row	row;
	const char	*rule;
};

TEST(flexible_rows)
{
	static const struct row_case cases[] = {
		/* What gas makes of gcc's stack realignment, and of vfork() */
		{ SF_FLEX(0, 0x39, 8), "r7+8" RA },
		{ SF_FLEX(0, 0x51, 0), "r10+0" RA },
		{ SF_FLEX(0, 0x33, -8, 0, 0x33, 0), "[r6-8]" RA " r6=[r6+0]" },
		{ SF_FLEX(0, 0x39, 0, 0x29, 0), "r7+0 ra=r5+0" },
		{ SF_FLEX(0, 0x39, 16, 0x02, -16), "r7+16 ra=[cfa-16]" },
		{ SF_FLEX(0, 0x39, 32, 0x02, -16, 0x19, 4), "r7+32 ra=[cfa-16] r6=r3+4" },
		/* Control words are unsigned, and the row's base bit means nothing. */
		{ SF_FLEX(0, 0xf9, -1), "r31-1" RA },
		/* A return address at or above a loaded CFA moves that. */
		{ SF_FLEX(0, 0x3b, 40, 0x02, 0), "[r7+40]+8" RA },
		{ SF_FLEX(0, 0x3b, -8, 0x02, 48, 0x02, 32), "[r7-8]+56" RA " r6=[cfa-24]" },
		{ SF_FLEX(0, 0x3b, 40, 0x02, 0, 0x33, 16), "[r7+40]+8" RA " r6=[r6+16]" },
		{ SF_FLEX(0, 0x39, 40, 0x02, 0), "r7+40 ra=[cfa+0]" },
		{ SF_SP(0, 0x31, 16), "r6+16" RA },
		{ SF_OUTERMOST(0), OUTERMOST },
		/* No CFA, one that rests on itself, missing offsets, and words left over */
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

	/* Registers 33 and 263; the latter would be rsp if it were cut to a byte. */
	BUILD(&v3, { 0, 8, SF_ROWS(SF_FLEX(0, 0x109, 8), SF_FLEX(1, 0x839, 8)),
	      .word_bytes = 2, .flexible = true }, { 8, 8, .flexible = true });
	EXPECT_STREQ(MALFORMED, rule_at(0));
	EXPECT_STREQ(MALFORMED, rule_at(1));
	EXPECT_STREQ(NO_RULE, rule_at(8));
}

static void expect_rules(struct __test_metadata *_metadata, const struct sf_format *format,
			 bool flexible, const struct row_case *cases)
{
	for (int i = 0; cases[i].rule; i++) {
		for (unsigned int bytes = 2; bytes <= 4; bytes *= 2) {
			BUILD(format,
			      { 0, 8, &cases[i].row, 1, bytes, bytes, .flexible = flexible });
			EXPECT_STREQ(cases[i].rule, rule_at(0))
				TH_LOG("case %d, %u-byte words", i, bytes);
		}
	}
}

#define EXPECT_RULES(format, flexible, ...) \
	expect_rules(_metadata, format, flexible, (struct row_case[]) { __VA_ARGS__, {} })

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

/* Some of everything, to be damaged.  It covers 0 to SAMPLE_END, with a hole. */
#define SAMPLE_END	128

static void build_sample(const struct sf_format *format)
{
	struct sf_row rows[32];
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++)
		rows[i] = (struct sf_row)SF_SP(i, 8 * i, -16);
	BUILD(format,
	      { 0, 16, SF_ROWS(SF_SP(0, 8), SF_FP(4, 16, -16), SF_OUTERMOST(9)) },
	      { 16, 32, SF_ROWS(SF_SP(0, 8), SF_SP(11, 16)), .repeats = true, .repeat = 16 },
	      { 16, 0 },
	      { 64, 32, SF_ROWS(SF_FLEX(0, 0x39, 8), SF_FLEX(4, 0x33, -8, 0x02, -8, 0x33, 0)),
		.word_bytes = 2, .flexible = true },
	      { 96, 32, rows, ARRAY_SIZE(rows), 2, 4 });
}

/* The walk indexes arrays with a rule's numbers, and checks none of them. */
static bool is_safe_rule(const struct unwind_rule *rule)
{
	int i;

	if (rule->flags & UNWIND_RULE_OUTERMOST)
		return true;
	if (rule->cfa.base >= UNWIND_NR_REGS || rule->nr_saved > UNWIND_RULE_MAX_SAVED ||
	    (rule->ra.base >= UNWIND_NR_REGS && rule->ra.base != UNWIND_BASE_CFA))
		return false;
	for (i = 0; i < rule->nr_saved; i++) {
		if (rule->saved_reg[i] >= UNWIND_NR_REGS ||
		    (rule->saved[i].base >= UNWIND_NR_REGS &&
		     rule->saved[i].base != UNWIND_BASE_CFA))
			return false;
	}
	return true;
}

struct outcomes {
	unsigned long	rules;
	unsigned long	holes;
	unsigned long	errors;
};

static bool survives(__s64 pc, struct outcomes *seen)
{
	struct unwind_rule rule;
	int err = find(pc, &rule);

	seen->rules += !err;
	seen->holes += err == -ENOENT;
	seen->errors += err == -EINVAL;
	/* Each read makes progress, so there cannot be more of them than bytes. */
	return input.reads <= input.size &&
	       (err ? err == -ENOENT || err == -EINVAL : is_safe_rule(&rule));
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

/* With a header that owns up to it, each rule is either the true one or refused. */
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

#define ROUNDS	20000

static unsigned short seed[3] = { 1, 2, 3 };

static void damage(void)
{
	static const __u32 edges[] = { 0, 1, 0x7f, 0xff, 0xffff, INT32_MAX, INT32_MIN, -1 };
	size_t offset = nrand48(seed) % (input.size - 3);

	if (nrand48(seed) % 4)
		input.bytes[offset] = nrand48(seed);
	else
		set_u32(offset, edges[nrand48(seed) % ARRAY_SIZE(edges)]);
}

static void damage_much(void)
{
	int times = nrand48(seed) % 12;

	while (times--)
		damage();
}

static void fuzz(struct __test_metadata *_metadata)
{
	struct outcomes seen = {};
	int round;

	for (round = 0; round < ROUNDS; round++) {
		load(built_size);
		if (!input.after_read)
			damage_much();
		ASSERT_TRUE(survives(nrand48(seed) % SAMPLE_END, &seen))
			TH_LOG("round %d", round);
	}
	/* Damage that always or never reached the rows would show little. */
	EXPECT_GT(seen.rules, ROUNDS / 20);
	EXPECT_GT(seen.holes, ROUNDS / 20);
	EXPECT_GT(seen.errors, ROUNDS / 20);
}

TEST_F(format, random_damage)
{
	build_sample(&variant->is);
	fuzz(_metadata);
}

TEST_F(format, random_damage_with_an_index)
{
	build_sample(&variant->is);
	input.nr_marks = 2;
	fuzz(_metadata);
}

TEST_F(format, damage_between_reads)
{
	build_sample(&variant->is);
	input.after_read = damage_much;
	fuzz(_metadata);
}

TEST_HARNESS_MAIN
