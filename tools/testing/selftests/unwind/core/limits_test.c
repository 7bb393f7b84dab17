// SPDX-License-Identifier: GPL-2.0
/* The limits on a stack's depth and memory, and on the reading of a file.  See limited.h. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "limited.h"

#define FULL_CGROUP	CGROUP_ROOT "/unwind-limits-full"

FIXTURE(limit) {};

FIXTURE_SETUP(limit)
{
	ASSERT_EQ(0, limits_setup());
}

FIXTURE_TEARDOWN(limit)
{
	EXPECT_EQ(0, limits_teardown());
	rmdir(FULL_CGROUP);
}

/* Takes a stack with @depth extra frames.  The number of other frames depends on libc. */
static __frame int sample_below(int depth)
{
	deep_trigger(expected, depth);
	return recorder_next_stack(&rec, &stack);
}

static void check_depth(struct __test_metadata *_metadata, int limit)
{
	enum unwind_user_end end;
	int base;

	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	ASSERT_EQ(0, sample_below(1));
	base = stack.nr - 1;
	end = stack_end(&stack);
	ASSERT_NE(UNWIND_USER_END_DEPTH, end);

	for (int past = 0; past <= 1; past++) {
		ASSERT_EQ(0, sample_below(limit - base + past));
		EXPECT_EQ(limit, stack.nr);
		EXPECT_EQ(past ? UNWIND_USER_END_DEPTH : end, stack_end(&stack));
		EXPECT_EQ(0, memcmp(stack.ips, expected->ips, (limit - base) * sizeof(__u64)));
	}
}

TEST_F(limit, default_depth)
{
	check_depth(_metadata, 1024);
}

TEST_F(limit, greatest_depth)
{
	attr.sample_max_stack = 8181;
	check_depth(_metadata, 8181);
}

TEST_F(limit, least_depth_setting)
{
	EXPECT_EQ(-EINVAL, write_sysctl("unwind_user_max_depth", 0));
	ASSERT_EQ(0, write_sysctl("unwind_user_max_depth", 1));
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	ASSERT_EQ(0, sample_below(0));
	EXPECT_TRUE(ends_after(&stack, expected, 1, UNWIND_USER_END_DEPTH));
}

/*
 * Takes a sample inside a cgroup that has no memory left.  Nothing but the walk may allocate
 * meanwhile, or the task would be killed.
 */
static __frame int sample_without_memory(int depth)
{
	int in = open(FULL_CGROUP "/cgroup.procs", O_WRONLY);
	int out = open(CGROUP "/cgroup.procs", O_WRONLY);

	if (mlockall(MCL_CURRENT) || write(in, "0", 1) != 1)
		return -errno;
	deep_trigger(expected, depth);
	return write(out, "0", 1) != 1 ? -errno : recorder_next_stack(&rec, &stack);
}

TEST_F(limit, no_memory_for_the_stack)
{
	ASSERT_EQ(0, mkdir(FULL_CGROUP, 0755));
	ASSERT_EQ(0, write_file(FULL_CGROUP "/memory.max", "0"));
	deep_trigger(expected, 1000);
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));

	/* A sample with a cookie must get a record, even an empty one. */
	ASSERT_EQ(0, sample_without_memory(0));
	EXPECT_EQ(0, stack.nr);
	EXPECT_EQ(UNWIND_USER_END_RESOURCES, stack.status);

	/*
	 * A shallow sample, taken while there is memory, gives the task its first stack buffer.
	 * That has 512 bytes, of which the header takes more with more options.  It holds 50 to 60
	 * frames, and cannot grow once memory has run out.
	 */
	ASSERT_EQ(0, sample_below(0));
	ASSERT_EQ(0, sample_without_memory(30));
	EXPECT_TRUE(is_whole(&stack, expected));
	ASSERT_EQ(0, sample_without_memory(500));
	EXPECT_TRUE(stack.nr >= 50 && stack.nr <= 60);
	EXPECT_TRUE(ends_after(&stack, expected, stack.nr, UNWIND_USER_END_RESOURCES));

	ASSERT_EQ(0, sample_below(500));
	EXPECT_TRUE(is_whole(&stack, expected));
}

static int sample_library(int nr_phdrs, bool hole)
{
	jit_call(map_library(memfd_create("library", 0), nr_phdrs, hole), expected);
	return recorder_next_stack(&rec, &stack);
}

TEST_F(limit, program_headers)
{
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	ASSERT_EQ(0, sample_library(1170, false));
	EXPECT_TRUE(is_whole(&stack, expected));
	ASSERT_EQ(0, sample_library(1171, false));
	EXPECT_TRUE(ends_after(&stack, expected, 1, UNWIND_USER_END_NO_TABLE));
}

/*
 * A walk may wait for a page 1024 times.  A hole in a file never enters the page cache, so each
 * program header in a hole costs the walk one wait.
 */
TEST_F(limit, waits_for_pages)
{
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	/* After this walk, the program's own table needs no wait. */
	ASSERT_EQ(0, sample_library(2, false));

	ASSERT_EQ(0, sample_library(2 + 1024, true));
	EXPECT_TRUE(is_whole(&stack, expected));
	ASSERT_EQ(0, sample_library(2 + 1025, true));
	EXPECT_TRUE(ends_after(&stack, expected, 1, UNWIND_USER_END_RESOURCES));
}

TEST_HARNESS_MAIN
