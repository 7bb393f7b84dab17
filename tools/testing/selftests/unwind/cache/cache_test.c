// SPDX-License-Identifier: GPL-2.0
/* Each test has the kernel cache a rule, changes what is true, and walks again. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../../kselftest_harness.h"
#include "../jit.h"
#include "../side/side.h"

#define RW	(PROT_READ | PROT_WRITE)
#define RX	(PROT_READ | PROT_EXEC)

static struct recorder rec;
static struct stack stack;
static struct expected_stack expected;
static struct jit jit;

/* Walks until that needs no table.  A file that was just written is not cached. */
static bool warm_up(bool (*walk)(void *func), void *func)
{
	for (int i = 0; i < 100; i++) {
		long searches = read_counter("searches");

		if (searches < 0 || !walk(func))
			return false;
		if (read_counter("searches") == searches)
			return true;
		usleep(10000);
	}
	return false;
}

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

/* A table that ends every stack at @text. */
static size_t write_outermost(__u8 *table, __u8 *text)
{
	const struct sf_func func = { text - table, PAGE, SF_ROWS(SF_OUTERMOST(0)) };

	return sf_build(table, 128, &(struct sf_format) { .version = 3 }, &func, 1);
}

/* The middle function of jit is cached. */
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

/* The text and the table move to one file, which no supplier watches. */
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

/* This leaves the file's times as they were. */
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
	EXPECT_TRUE(walk(self->func) && ends_after(&stack, &expected, 2, UNWIND_USER_END_OUTERMOST));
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

/* The cache has no rules for other registers. */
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

TEST_HARNESS_MAIN
