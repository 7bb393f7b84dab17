// SPDX-License-Identifier: GPL-2.0
/* The limits on the immediate walk of BPF's stack helpers.  See limited.h. */
#include "../../kselftest_harness.h"
#include "../core/limited.h"
#include "../registered/registered.h"
#include "stack_prog.h"

FIXTURE(limit) {};

FIXTURE_SETUP(limit)
{
	ASSERT_EQ(0, limits_setup());
}

FIXTURE_TEARDOWN(limit)
{
	EXPECT_EQ(0, limits_teardown());
}

static const volatile struct prog_stack *attach_to_trigger(void)
{
	attr.sample_type = 0;
	attr.defer_callchain = 0;
	attr.defer_output = 0;
	return stack_prog_attach(event_open(&attr, 0, -1), BPF_PROG_TYPE_TRACEPOINT,
				 BPF_F_USER_STACK);
}

TEST_F(limit, frames_for_a_bpf_helper)
{
	const volatile struct prog_stack *result = attach_to_trigger();
	int base;

	ASSERT_NE(NULL, result);
	ASSERT_EQ(127, read_sysctl("perf_event_max_stack"));
	/* Trigger twice, since the table may not be in memory for the first walk. */
	deep_trigger(expected, 3);
	deep_trigger(expected, 3);
	base = result->size / 8 - 3;
	ASSERT_LE(expected->nr - 3, base);

	for (int nr = 126; nr <= 128; nr++) {
		deep_trigger(expected, nr - base);
		EXPECT_EQ(nr < 127 ? nr : 127, result->size / 8);
		EXPECT_EQ(0, memcmp((void *)result->ips, expected->ips,
				    (nr - base) * sizeof(__u64)));
	}
}

/*
 * Registers a table with @size bytes of rows before the row that applies.  The table is
 * writable, so its rules are never cached.
 */
static int add_long_function(struct jit *jit, size_t size)
{
	const int nr = size / (HAS_LINK_REGISTER ? 15 : 11);
	struct sf_row *rows = calloc(nr, sizeof(*rows));
	static __u8 table[512 << 10];
	struct sf_func func = { jit->text - nr - table, nr + CODE_SLOT, rows, nr, 2, 4 };

	for (int i = 0; i < nr; i++)
		rows[i] = (struct sf_row)SF_SP(i, CODE_FRAME, -16);
	remove_table(table);
	size = sf_build(table, sizeof(table), &(struct sf_format) { .version = 3 }, &func, 1);
	free(rows);
	return add_table(table, size, jit->text, PAGE);
}

TEST_F(limit, bytes_read_by_a_bpf_helper)
{
	const volatile struct prog_stack *result = attach_to_trigger();
	struct jit jit;

	ASSERT_NE(NULL, result);
	ASSERT_EQ(0, jit_init(&jit));

	ASSERT_EQ(0, add_long_function(&jit, 224 << 10));
	jit_call(jit.text, expected);
	ASSERT_LT(8, result->size);
	EXPECT_EQ((__u64)expected->ips[1], result->ips[1]);

	ASSERT_EQ(0, add_long_function(&jit, 257 << 10));
	jit_call(jit.text, expected);
	EXPECT_EQ(8, result->size);
}

TEST_HARNESS_MAIN
