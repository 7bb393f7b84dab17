// SPDX-License-Identifier: GPL-2.0
/*
 * Each test has the kernel cache a rule from a side table, or the lack of one.  It then
 * changes the file or its suppliers, and checks that the next walk notices.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../../kselftest_harness.h"
#include "../cache/warm_up.h"
#include "../jit.h"
#include "side.h"

static struct recorder rec;
static struct stack stack;
static struct expected_stack expected;

static __frame bool passes(void *func)
{
	void (*code)(void) = func;

	expect_callers(&expected, 1);
	code();
	if (recorder_next_stack(&rec, &stack) || stack.nr < 2)
		return false;
	expected.ips[0] = (void *)stack.ips[0];
	expected.ips[1] = (void *)stack.ips[1];
	return is_whole(&stack, &expected);
}

static bool is_cut_short(void *func)
{
	void (*code)(void) = func;

	code();
	return !recorder_next_stack(&rec, &stack) && stack.nr == 1;
}

static void *map_code(void *addr, const char *path)
{
	int fd = open(path, O_RDONLY);
	void *code = mmap(addr, PAGE, RX, MAP_PRIVATE | (addr ? MAP_FIXED : 0), fd, 0);

	close(fd);
	return code;
}

/* The test has mapped CODE, which has no table yet. */
FIXTURE(file) {
	int	supplier;
	void	*code;
	long	discovery;
};

FIXTURE_VARIANT(file) {
	unsigned long flags;
};

FIXTURE_VARIANT_ADD(file, attached) { 0 };
FIXTURE_VARIANT_ADD(file, machine_wide) { UNWIND_SIDE_ALL };

static int new_supplier(unsigned long flags)
{
	int fd = supplier_new(flags);

	if (flags & UNWIND_SIDE_ALL)
		return fd;
	return supplier_ioctl(fd, UNWIND_SIDE_IOC_ATTACH, getpid()) ?: fd;
}

FIXTURE_SETUP(file)
{
	self->discovery = read_sysctl("unwind_user_discovery");
	ASSERT_EQ(0, side_setup());
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	self->supplier = new_supplier(variant->flags);
	self->code = map_code(NULL, CODE);
	ASSERT_TRUE(warm_up(is_cut_short, self->code));
}

FIXTURE_TEARDOWN_PARENT(file)
{
	EXPECT_EQ(0, write_sysctl("unwind_user_discovery", self->discovery));
}

#define CACHE_TABLE() do {				\
	ASSERT_EQ(0, supply(self->supplier, CODE));	\
	ASSERT_TRUE(warm_up(passes, self->code));	\
} while (0)

TEST_F(file, table_comes_and_goes)
{
	CACHE_TABLE();
	close(self->supplier);
	EXPECT_TRUE(is_cut_short(self->code));
}

TEST_F(file, supplier_that_has_the_table_is_attached)
{
	int other = supplier_new(0);

	ASSERT_EQ(0, supply(other, CODE));
	ASSERT_TRUE(warm_up(is_cut_short, self->code));
	ASSERT_EQ(0, supplier_ioctl(other, UNWIND_SIDE_IOC_ATTACH, getpid()));
	EXPECT_TRUE(passes(self->code));
}

TEST_F(file, new_supplier_is_asked)
{
	int other = new_supplier(variant->flags | UNWIND_SIDE_REQUESTS);
	struct unwind_side_claim request;

	ASSERT_TRUE(is_cut_short(self->code));
	ASSERT_EQ(0, next_request(other, &request));
	ASSERT_TRUE(is_cut_short(self->code));
	ASSERT_EQ(0, give_table(other, request));
	EXPECT_TRUE(passes(self->code));
}

TEST_F(file, another_is_mapped_in_its_place)
{
	ASSERT_EQ(0, create_code(SCRATCH "/twin", 0644));
	CACHE_TABLE();
	ASSERT_EQ(self->code, map_code(self->code, SCRATCH "/twin"));
	EXPECT_TRUE(is_cut_short(self->code));
}

TEST_F(file, another_is_moved_to_its_place)
{
	ASSERT_EQ(0, create_code(SCRATCH "/twin", 0644));
	CACHE_TABLE();
	ASSERT_EQ(self->code, mremap(map_code(NULL, SCRATCH "/twin"), PAGE, PAGE,
				     MREMAP_MAYMOVE | MREMAP_FIXED, self->code));
	EXPECT_TRUE(is_cut_short(self->code));
}

TEST_F(file, is_rewritten)
{
	CACHE_TABLE();
	ASSERT_EQ(0, create_code(CODE, 0644));
	EXPECT_TRUE(is_cut_short(self->code));
}

TEST_F(file, is_written_through_a_mapping)
{
	char *view;
	int fd;

	CACHE_TABLE();
	fd = open(CODE, O_RDWR);
	view = mmap(NULL, 1, RW, MAP_SHARED | MAP_POPULATE, fd, 0);
	ASSERT_NE(MAP_FAILED, view);
	view[63]++;
	munmap(view, 1);
	close(fd);
	EXPECT_TRUE(is_cut_short(self->code));
}

/* The cache keeps no rules for registers other than the stack and frame pointers. */
TEST_F(file, caller_that_needs_another_register)
{
	void (*code)(void) = self->code + ENTRY_FRAME_IN_RBX;

	CACHE_TABLE();
	expect_callers(&expected, 2);
	for (int i = 0; i < 3; i++) {
		code();
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		memcpy(expected.ips, stack.ips, 3 * sizeof(*stack.ips));
		EXPECT_TRUE(is_whole(&stack, &expected));
	}
}

TEST_F(file, discovery_is_switched)
{
	CACHE_TABLE();
	ASSERT_EQ(0, write_sysctl("unwind_user_discovery", 0));
	is_cut_short(self->code);
	EXPECT_TRUE(stack.nr == 2 || stack_guessed(&stack));
	ASSERT_EQ(0, write_sysctl("unwind_user_discovery", 1));
	EXPECT_TRUE(passes(self->code));
}

TEST_F(file, process_stops_being_dumpable)
{
	int other;

	ASSERT_EQ(0, act_as(ALICE));
	other = supplier_new(0);
	ASSERT_EQ(0, act_as(0));
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 1));
	ASSERT_EQ(0, supplier_ioctl(other, UNWIND_SIDE_IOC_ATTACH, getpid()));
	ASSERT_EQ(0, supply(other, CODE));
	ASSERT_TRUE(warm_up(passes, self->code));
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	EXPECT_TRUE(is_cut_short(self->code));
}

/* The test's own process has the same file and the same user, but not the same suppliers. */
TEST_F(file, child_with_a_supplier_of_its_own)
{
	pid_t child = fork();

	if (!child) {
		int own = new_supplier(0);

		_exit(recorder_open_trigger(&rec, 0) || supply(own, CODE) ||
		      !warm_up(passes, self->code));
	}
	EXPECT_EQ(0, wait_status(child));
	EXPECT_TRUE(is_cut_short(self->code));
}

TEST_HARNESS_MAIN
