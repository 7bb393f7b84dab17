// SPDX-License-Identifier: GPL-2.0
/*
 * Which processes get the rules that an earlier process has had cached.  The kernel's count of
 * table searches tells.  Each test runs one child to fill the cache, and another to use it.
 */
#include <sys/mman.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../registered/registered.h"
#include "../session.h"
#include "warm_up.h"

#define CGROUP		CGROUP_ROOT "/unwind-share"
#define EXECUTED	"UNWIND_SHARE_TEST_EXECUTED"
#define DEPTH		5

static struct recorder rec;
static struct stack stack;
static struct expected_stack expected;

static __frame bool walk(void)
{
	deep_trigger(&expected, DEPTH);
	return !recorder_next_stack(&rec, &stack) && is_whole(&stack, &expected);
}

/* Runs @body in a child.  Returns how many tables the child's walks searched, or -1. */
static __frame long searches_in(bool (*body)(void))
{
	long before = read_counter("searches");
	pid_t child = fork();

	if (!child)
		_exit(recorder_open_trigger(&rec, 0) || !body());
	return wait_status(child) ? -1 : read_counter("searches") - before;
}

/* Repeats @body in new children, until one of them searches no table. */
static __frame bool settles(bool (*body)(void))
{
	long searches = 1;

	for (int i = 0; i < 100 && searches > 0; i++) {
		searches = searches_in(body);
		usleep(10000);
	}
	return !searches;
}

/* What a child does just before its walk.  That leaves the child's stack the same. */
static bool (*prelude)(void);

static __frame bool walk_after_prelude(void)
{
	return (!prelude || prelude()) && walk();
}

/*
 * Has a child's rules cached, and then counts the searches of a child that does @first.  The
 * loop must not be unrolled, or the children would have different stacks.
 */
static __frame long searches_after(bool (*first)(void))
{
	long searches = -1;

	for (volatile int turn = 0; turn < 4; turn++) {
		prelude = turn == 3 ? first : NULL;
		searches = searches_in(walk_after_prelude);
		if (searches < 0 || (turn == 2 && searches))
			return -1;
	}
	return searches;
}

TEST(a_later_child_searches_nothing)
{
	EXPECT_EQ(0, searches_after(NULL));
}

static void __attribute__((__constructor__)) walk_if_executed(void)
{
	if (getenv(EXECUTED))
		_exit(recorder_open_trigger(&rec, 0) || !walk());
}

static bool execute(void)
{
	setenv(EXECUTED, "1", 1);
	return !execl("/proc/self/exe", "share_test", NULL);
}

/* Each exec puts the program and its libraries at other addresses. */
TEST(nor_does_a_later_run_of_the_program)
{
	EXPECT_TRUE(settles(execute));
}

static bool become_alice(void)
{
	return !setresuid(ALICE, ALICE, ALICE);
}

static bool become_bob(void)
{
	return !setresuid(BOB, BOB, BOB);
}

TEST(another_user_gets_none_of_them)
{
	EXPECT_LT(0, searches_after(become_alice));
	prelude = become_alice;
	ASSERT_TRUE(settles(walk_after_prelude));
	prelude = become_bob;
	EXPECT_LT(0, searches_in(walk_after_prelude));
}

/* Walks twice from one place, and may change its user in between. */
static __frame bool walk_twice(void)
{
	for (volatile int turn = 0; turn < 2; turn++) {
		if (!walk() || (prelude && !prelude()))
			return false;
	}
	return true;
}

static bool become_carol(void)
{
	return !setresuid(BOB + 1, BOB + 1, BOB + 1);
}

TEST(a_process_that_drops_its_privileges_loses_them)
{
	long searches = -1;

	for (volatile int turn = 0; turn < 4; turn++) {
		if (turn == 3) {
			ASSERT_EQ(0, searches);
			prelude = become_carol;
		}
		searches = searches_in(walk_twice);
	}
	EXPECT_LT(0, searches);
}

static bool enter_cgroup(void)
{
	return !write_file(CGROUP "/cgroup.procs", "0");
}

FIXTURE(cgroup) {
};

FIXTURE_SETUP(cgroup)
{
	ASSERT_EQ(0, write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory"));
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	rmdir(CGROUP);
}

TEST_F(cgroup, another_one_gets_none_of_them)
{
	EXPECT_LT(0, searches_after(enter_cgroup));
}

TEST_F_TIMEOUT(cgroup, they_are_freed_when_no_process_has_come, 60)
{
	prelude = enter_cgroup;
	ASSERT_TRUE(settles(walk_after_prelude));
	sleep(15);
	EXPECT_LT(0, searches_in(walk_after_prelude));
}

/* Tells the kernel that the first frame of walk()'s stack is the outermost, and has that cached. */
static __frame bool cut_own_stack(void)
{
	__u8 *table = mmap(NULL, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	__u8 *pc = (deep_trigger(&expected, DEPTH), expected.ips[0]);
	const struct sf_func func = { pc - table, 1, SF_ROWS(SF_OUTERMOST(0)) };
	size_t size = sf_build(table, PAGE, &(struct sf_format) { .version = 3 }, &func, 1);

	if (recorder_next_stack(&rec, &stack) || mprotect(table, PAGE, PROT_READ) ||
	    add_table(table, size, pc, 1))
		return false;
	deep_trigger(&expected, DEPTH);
	return !recorder_next_stack(&rec, &stack) && stack.nr == 1;
}

TEST(a_registered_table_is_for_its_process_alone)
{
	ASSERT_TRUE(settles(walk_after_prelude));
	EXPECT_LT(0, searches_in(cut_own_stack));
	EXPECT_LE(0, searches_in(walk_after_prelude));
}

TEST_HARNESS_MAIN
