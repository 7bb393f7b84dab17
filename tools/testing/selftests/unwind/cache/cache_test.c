// SPDX-License-Identifier: GPL-2.0
/*
 * Each test has the kernel cache a rule.  It then changes the code or its registered
 * table, and checks that the next walk notices.
 */
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../registered/registered.h"
#include "../session.h"
#include "warm_up.h"

static struct recorder rec;
static struct stack stack;
static struct expected_stack expected;
static struct jit jit;

static bool walk(void *func)
{
	jit_call(func, &expected);
	return !recorder_next_stack(&rec, &stack);
}

static bool is_covered(void *func)
{
	return walk(func) && is_whole(&stack, &expected);
}

static bool stops_in(void *func, enum unwind_user_end end)
{
	return walk(func) && ends_after(&stack, &expected, 1, end);
}

static bool is_uncovered(void *func)
{
	return stops_in(func, UNWIND_USER_END_NO_TABLE);
}

static int protect_table(int prot)
{
	return mprotect(jit_table_pages(&jit), 2 * PAGE, prot);
}

/* Writes a table that ends every stack at @text. */
static size_t write_outermost(__u8 *table, __u8 *text)
{
	const struct sf_func func = { text - table, PAGE, SF_ROWS(SF_OUTERMOST(0)) };

	return sf_build(table, 128, &(struct sf_format) { .version = 3 }, &func, 1);
}

/* Each test starts with the rule for the middle function of jit in the cache. */
FIXTURE(registered) {
	__u8 *func;
};

FIXTURE_SETUP(registered)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	ASSERT_EQ(0, jit_init(&jit));
	ASSERT_EQ(0, protect_table(PROT_READ));
	ASSERT_EQ(0, jit_add(&jit));
	self->func = jit_func(&jit, 1);
	ASSERT_TRUE(warm_up(is_covered, self->func));
}

FIXTURE_TEARDOWN(registered)
{
}

TEST_F(registered, a_cached_rule_needs_no_table)
{
	ASSERT_EQ(0, protect_table(PROT_NONE));
	EXPECT_TRUE(is_covered(self->func));
	EXPECT_TRUE(stops_in(jit.text, UNWIND_USER_END_UNREADABLE));
}

TEST_F(registered, table_removed)
{
	ASSERT_EQ(0, remove_table(jit.table));
	EXPECT_TRUE(is_uncovered(self->func));
}

TEST_F(registered, table_unmapped)
{
	ASSERT_EQ(0, munmap(jit_table_pages(&jit), PAGE));
	EXPECT_TRUE(is_uncovered(self->func));
}

TEST_F(registered, table_made_writable)
{
	ASSERT_EQ(0, protect_table(RW));
	ASSERT_TRUE(is_covered(self->func));
	write_outermost(jit.table, self->func);
	EXPECT_TRUE(stops_in(self->func, UNWIND_USER_END_OUTERMOST));
}

TEST_F(registered, table_sealed_and_added_again)
{
	ASSERT_EQ(0, protect_table(RW));
	ASSERT_EQ(0, protect_table(PROT_READ));
	ASSERT_EQ(0, jit_add(&jit));
	EXPECT_TRUE(warm_up(is_covered, self->func));
}

TEST_F(registered, table_in_a_file_that_is_written)
{
	static const int kinds[] = { MAP_SHARED, MAP_PRIVATE };
	__u8 *table = jit_table_pages(&jit), saved[2 * PAGE];
	int fd = memfd_create("table", 0);

	memcpy(saved, table, sizeof(saved));
	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		ASSERT_EQ(sizeof(saved), pwrite(fd, saved, sizeof(saved), 0));
		ASSERT_EQ(table,
			  mmap(table, sizeof(saved), PROT_READ, kinds[i] | MAP_FIXED, fd, 0));
		ASSERT_EQ(0, jit_add(&jit));
		ASSERT_TRUE(is_covered(self->func));
		ASSERT_EQ(1, pwrite(fd, "x", 1, jit.table - table));
		EXPECT_TRUE(stops_in(self->func, UNWIND_USER_END_BAD_TABLE));
	}
}

/*
 * Moves jit's text and table into one memfd, which no supplier watches for writes, and
 * registers the table again.  Returns the memfd, or a negative number.
 */
static int move_to_memfd(void)
{
	size_t size = jit_table_pages(&jit) + 2 * PAGE - jit.text;
	int fd = memfd_create("jit", 0);

	if (mprotect(jit.text, size, PROT_READ) || write(fd, jit.text, size) != size ||
	    mmap(jit.text, size, RX, MAP_PRIVATE | MAP_FIXED, fd, 0) != jit.text)
		return -1;
	return jit_add(&jit) ?: fd;
}

TEST_F(registered, file_of_both_is_written)
{
	int fd = move_to_memfd();

	ASSERT_TRUE(warm_up(is_covered, self->func));
	ASSERT_EQ(1, pwrite(fd, "x", 1, jit.table - jit.text));
	EXPECT_TRUE(stops_in(self->func, UNWIND_USER_END_BAD_TABLE));
}

/*
 * The walk must notice that the table has changed, although a write through a mapping leaves
 * the file's timestamps as they were.
 */
TEST_F(registered, file_of_both_is_written_through_a_mapping)
{
	size_t offset = jit.table - jit.text;
	int fd = move_to_memfd();
	__u8 *view;

	ASSERT_TRUE(warm_up(is_covered, self->func));
	view = mmap(NULL, offset + 1, RW, MAP_SHARED | MAP_POPULATE, fd, 0);
	ASSERT_NE(MAP_FAILED, view);
	view[offset]++;
	munmap(view, offset + 1);
	EXPECT_TRUE(stops_in(self->func, UNWIND_USER_END_BAD_TABLE));
}

TEST_F(registered, table_added_over_the_files_own)
{
	static __u8 table[128];
	__u8 *call = expected.ips[1] - 1;

	ASSERT_EQ(0, add_table(table, write_outermost(table, call), call, 1));
	EXPECT_TRUE(walk(self->func) &&
		    ends_after(&stack, &expected, 2, UNWIND_USER_END_OUTERMOST));
}

TEST_F(registered, text_unmapped)
{
	ASSERT_EQ(0, munmap(self->func, PAGE));
	ASSERT_EQ(0, jit_map_func(self->func));
	EXPECT_TRUE(is_uncovered(self->func));
	EXPECT_TRUE(warm_up(is_covered, jit.text));
}

TEST_F(registered, text_mapped_over)
{
	ASSERT_EQ(self->func,
		  mmap(self->func, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	ASSERT_EQ(0, jit_map_func(self->func));
	EXPECT_TRUE(is_uncovered(self->func));
}

TEST_F(registered, text_moved_from_a_mapping_that_stays)
{
	ASSERT_NE(MAP_FAILED,
		  mremap(self->func, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL));
	ASSERT_EQ(0, jit_map_func(self->func));
	EXPECT_TRUE(is_uncovered(self->func));
}

TEST_F(registered, child_has_a_cache_of_its_own)
{
	pid_t child = fork();

	if (!child) {
		_exit(recorder_open_trigger(&rec, 0) || remove_table(jit.table) ||
		      !is_uncovered(self->func));
	}
	EXPECT_EQ(0, wait_status(child));
	ASSERT_EQ(0, protect_table(PROT_NONE));
	EXPECT_TRUE(is_covered(self->func));
}

static int caller_prot = RX;

static __frame int sample_with_caller_protected(void *caller)
{
	return mprotect(caller, PAGE, caller_prot) ?: take_stack(&rec, &stack) ?:
	       mprotect(caller, PAGE, RX);
}

static bool call_through(void *func)
{
	int (*caller)(void *arg, int (*callee)(void *)) = func;

	return !caller(func, sample_with_caller_protected);
}

TEST_F(registered, caller_that_is_no_longer_code)
{
	__u8 *caller = mmap(NULL, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	copy_code(caller, caller_code);
	ASSERT_EQ(0, mprotect(caller, PAGE, RX));
	ASSERT_TRUE(warm_up(call_through, caller));
	ASSERT_EQ((__u64)caller + caller_after_call, stack.ips[1]);

	caller_prot = PROT_READ;
	ASSERT_TRUE(call_through(caller));
	EXPECT_EQ(1, stack.nr);
}

static bool sample_unforged(void *unused)
{
	sample_with_forged_return(0);
	return !recorder_next_stack(&rec, &stack) && stack.nr > 1;
}

TEST_F(registered, return_address_that_equals_a_cache_key)
{
	ASSERT_TRUE(warm_up(sample_unforged, NULL));
	sample_with_forged_return(1);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(1, stack.nr);
}

TEST_HARNESS_MAIN
