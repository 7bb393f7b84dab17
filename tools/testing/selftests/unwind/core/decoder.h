/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drives the kernel's SFrame decoder, which is built in user space.  Rules are compared as
 * text: "r7+16 ra=[cfa-8] r6=[cfa-16]" has the CFA at rsp + 16, and loads the return
 * address and rbp from below the CFA.
 */
#ifndef SELFTESTS_UNWIND_DECODER_H
#define SELFTESTS_UNWIND_DECODER_H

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

/* The table under test.  A guard page follows its last byte. */
static struct {
	__u8		*bytes;
	size_t		size;
	unsigned long	reads;
	unsigned long	failing_read;	/* which read fails, counted from 1; 0 for none */
	void		(*after_read)(void);
} input;

/* The tests of the decoder's optional features hook in here. */
static int (*open_table)(struct sframe_table *table) = sframe_open;
static char *(*print_more_of_cfa)(char *out, const struct unwind_rule *rule);
static char *(*print_more_flags)(char *out, const struct unwind_rule *rule);

static __u8 built[ROOM];
static size_t built_size;

static inline int read_input(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	/* Checking the bounds also catches a read that would jump over the guard page. */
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

/* Makes the first @size bytes of the table that was built the decoder's input. */
static inline void load(size_t size)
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

/* The tests use the x86-64 ABI on any machine, unless they set another. */
static struct sframe_abi abi = SFRAME_ABI_X86_64;

static inline void build(const struct sf_format *format, const struct sf_func *funcs,
			 unsigned int nr)
{
	struct sf_format with_abi = *format;

	with_abi.abi = abi.id;
	built_size = sf_build(built, ROOM, &with_abi, funcs, nr);
	load(built_size);
}

#define BUILD(format, ...) \
	build(format, (struct sf_func[]) { __VA_ARGS__ }, SF_COUNT(struct sf_func, __VA_ARGS__))

static inline void set_u32(size_t offset, __u32 value)
{
	value = htole32(value);
	memcpy(input.bytes + offset, &value, sizeof(value));
}

static inline int find(__s64 pc, struct unwind_rule *rule)
{
	struct sframe_table table = { .read = read_input, .size = input.size, .abi = &abi };

	input.reads = 0;
	memset(rule, 0xa5, sizeof(*rule));
	return open_table(&table) ?: sframe_find_rule(&table, pc, rule);
}

static inline char *print_expr(char *out, const struct unwind_expr *expr)
{
	out = stpcpy(out, expr->deref ? "[" : "");
	if (expr->base == UNWIND_BASE_CFA)
		out = stpcpy(out, "cfa");
	else
		out += sprintf(out, "r%u", expr->base);
	out += sprintf(out, "%+d%s", expr->offset, expr->deref ? "]" : "");
	return expr->addend ? out + sprintf(out, "%+d", expr->addend) : out;
}

static inline const char *rule_at(__s64 pc)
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
	if (print_more_of_cfa)
		out = print_more_of_cfa(out, &rule);
	out = print_expr(stpcpy(out, " ra="), &rule.ra);
	for (i = 0; i < rule.nr_saved; i++)
		out = print_expr(out + sprintf(out, " r%u=", rule.saved_reg[i]), &rule.saved[i]);
	if (print_more_flags)
		out = print_more_flags(out, &rule);
	stpcpy(out, rule.flags & UNWIND_RULE_SIGNAL ? " signal" : "");
	return text;
}

/* The text of the rule that SF_SP(start, @offset) must give. */
static inline const char *sp_rule(int offset)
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
	/* GNU ld's header and FDE for "push %rbp; mov %rsp,%rbp; pop %rbp; ret". */
	const char		*header;
	const char		*fde;
};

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

#define BINUTILS_ROWS	"000308 010510f0 040410f0 050508f0"
#define BINUTILS_START	(0x401000 - 0x402038)

static const struct sf_format v3 = { 3, true };

/*
 * Looks up every address in tables of 0 to 20 functions, which lie on both sides of the
 * table, with and without gaps.
 */
static inline void search_many_functions(struct __test_metadata *_metadata,
					 const struct sf_format *format)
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

#define LARGE_TABLE_FUNCS	(1 << 14)

/* Each function is one byte long, and its rule is sp_rule(8). */
static inline void build_large_table(const struct sf_format *format)
{
	static struct sf_func funcs[LARGE_TABLE_FUNCS];
	static const struct sf_row row = SF_SP(0, 8);

	for (int i = 0; i < ARRAY_SIZE(funcs); i++)
		funcs[i] = (struct sf_func) { i, 1, &row, 1 };
	build(format, funcs, ARRAY_SIZE(funcs));
}

struct row_case {
	struct sf_row	row;
	const char	*rule;
};

static inline void expect_rules(struct __test_metadata *_metadata, const struct sf_format *format,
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

/*
 * build_sample() makes a table with every kind of function.  It covers the addresses from 0 to
 * SAMPLE_END, except for a gap in the middle.
 */
#define SAMPLE_END	128

static inline void build_sample(const struct sf_format *format)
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
static inline bool is_safe_rule(const struct unwind_rule *rule)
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

static inline bool survives(__s64 pc, struct outcomes *seen)
{
	struct unwind_rule rule;
	int err = find(pc, &rule);

	seen->rules += !err;
	seen->holes += err == -ENOENT;
	seen->errors += err == -EINVAL;
	/* Each read makes progress, so there cannot be more reads than bytes. */
	return input.reads <= input.size &&
	       (err ? err == -ENOENT || err == -EINVAL : is_safe_rule(&rule));
}

#define ROUNDS	20000

static unsigned short seed[3] = { 1, 2, 3 };

static inline void damage(void)
{
	static const __u32 edges[] = { 0, 1, 0x7f, 0xff, 0xffff, INT32_MAX, INT32_MIN, -1 };
	size_t offset = nrand48(seed) % (input.size - 3);

	if (nrand48(seed) % 4)
		input.bytes[offset] = nrand48(seed);
	else
		set_u32(offset, edges[nrand48(seed) % ARRAY_SIZE(edges)]);
}

static inline void damage_much(void)
{
	int times = nrand48(seed) % 12;

	while (times--)
		damage();
}

static inline void fuzz(struct __test_metadata *_metadata)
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
	/* The test would show little if the damage always or never reached the rows. */
	EXPECT_GT(seen.rules, ROUNDS / 20);
	EXPECT_GT(seen.holes, ROUNDS / 20);
	EXPECT_GT(seen.errors, ROUNDS / 20);
}

#endif /* SELFTESTS_UNWIND_DECODER_H */
