// SPDX-License-Identifier: GPL-2.0
/* Blocks of generated code.  This program has the code, and is its supplier and its tracer. */
#include <linux/unwind_generated.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../../kselftest_harness.h"
#include "../jit.h"
#include "../side/side.h"

#ifdef __aarch64__
#define SP	31
#define FP	29
#else
#define SP	7
#define FP	6
#endif

static struct recorder rec;
static struct stack stack;
static struct expected_stack expected;
static struct jit jit;
static __u64 serial;
static struct unwind_generated_guard guard;
static struct unwind_generated_row rows[2];
static struct unwind_generated_block block;

static int try_ioctl(int fd, unsigned long request, const void *arg)
{
	int ret = ioctl(fd, request, arg);

	return ret < 0 ? -errno : ret;
}

/* Returns how many frames a stack from within the generated code has. */
static int sample(void)
{
	jit_call(jit.text, &expected);
	return recorder_next_stack(&rec, &stack) ?: (int)stack.nr;
}

static bool goes_through(void)
{
	return sample() > 1 && stack.ips[1] == expected.ips[1] && !stack_guessed(&stack);
}

static void describe(void)
{
	guard = (struct unwind_generated_guard) { (unsigned long)&serial, serial };
	rows[0] = (struct unwind_generated_row) {
		.cfa = { CODE_FRAME, SP }, .ra = { CODE_FRAME - 8, SP, 1 },
		.fp = { CODE_FRAME - 16, SP, 1 },
	};
	block = (struct unwind_generated_block) {
		.start = (unsigned long)jit.text, .end = (unsigned long)jit.text + CODE_SLOT,
		.rows = (unsigned long)rows, .nr_rows = 1,
		.guards = (unsigned long)&guard, .nr_guards = 1,
	};
}

FIXTURE(code) {
	int supplier, map;
};

#define ANSWER()	try_ioctl(self->map, UNWIND_GENERATED_IOC_ANSWER, &block)
#define REQUEST(out)	try_ioctl(self->map, UNWIND_GENERATED_IOC_REQUEST, out)

FIXTURE_SETUP(code)
{
	struct perf_event_attr attr;

	ASSERT_EQ(0, jit_init(&jit) ?: attr_init_trigger(&attr));
	/* Further out, in the C library, a walk may guess for reasons of its own. */
	attr.sample_max_stack = 2;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	/* So the rule cache has learnt that the code has no rule. */
	ASSERT_EQ(1, sample());
	self->supplier = supplier_new(0);
	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_ATTACH, getpid()));
	ASSERT_EQ(1, sample());
	ASSERT_EQ(-EAGAIN, try_ioctl(self->supplier, UNWIND_GENERATED_IOC_NEXT, NULL));

	ASSERT_EQ(0, try_ioctl(self->supplier, UNWIND_GENERATED_IOC_ENABLE, NULL));
	ASSERT_EQ(1, sample());
	self->map = try_ioctl(self->supplier, UNWIND_GENERATED_IOC_NEXT, NULL);
	ASSERT_LE(0, self->map);
	describe();
}

FIXTURE_TEARDOWN(code)
{
}

TEST_F(code, request_and_answer)
{
	struct unwind_generated_request request;
	char bytes[CODE_SLOT];

	ASSERT_EQ(0, REQUEST(&request));
	EXPECT_EQ(stack.ips[0], request.addr);
	EXPECT_EQ(UNWIND_GENERATED_PC, request.kind);
	EXPECT_EQ(getpid(), request.pid);
	ASSERT_EQ(CODE_SLOT, pread(self->map, bytes, CODE_SLOT, block.start));
	EXPECT_EQ(0, memcmp(bytes, jit_code, CODE_SLOT));

	ASSERT_EQ(0, ANSWER());
	EXPECT_TRUE(goes_through());
	EXPECT_EQ(-EAGAIN, REQUEST(&request));
	close(self->map);
	EXPECT_EQ(1, sample());
}

TEST_F(code, block_ends_with_its_guard)
{
	struct unwind_generated_request request;

	ASSERT_EQ(0, ANSWER());
	ASSERT_TRUE(goes_through() && goes_through());
	serial++;
	EXPECT_EQ(1, sample());
	EXPECT_EQ(0, REQUEST(&request));

	/* The bytes before the guard's address do not count. */
	guard.addr++;
	ASSERT_EQ(0, ANSWER());
	EXPECT_TRUE(goes_through());
	serial += 0x100;
	EXPECT_EQ(1, sample());
}

TEST_F(code, new_block_replaces_what_it_overlaps)
{
	ASSERT_EQ(0, ANSWER());
	ASSERT_TRUE(goes_through());
	block.start = block.end - 1;
	ASSERT_EQ(0, ANSWER());
	EXPECT_EQ(1, sample());
}

/* A wrong rule can find a pointer to code that no call leads to. */
TEST_F(code, inferred_rule_must_lead_to_a_call)
{
	void **word = mmap((void *)(1 << 28), 1, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	block.flags = UNWIND_GENERATED_INFERRED;
	ASSERT_EQ(0, ANSWER());
	EXPECT_TRUE(goes_through());

	/* The code has cleared its frame pointer, so the offset is an address. */
	ASSERT_NE(MAP_FAILED, word);
	*word = (char *)describe + 1;
	rows[0].ra = (struct unwind_generated_expr) { (long)word, FP, 1 };
	ASSERT_EQ(0, ANSWER());
	EXPECT_TRUE(sample() == 1 || stack_guessed(&stack));

	block.flags = 0;
	ASSERT_EQ(0, ANSWER());
	EXPECT_TRUE(sample() == 2 && !stack_guessed(&stack));
}

TEST_F(code, row_that_asks)
{
	struct unwind_generated_request request;

	rows[0].naming = UNWIND_GENERATED_ASK;
	ASSERT_EQ(0, ANSWER());
	ASSERT_EQ(-EAGAIN, REQUEST(&request));
	EXPECT_EQ(1, sample());
	EXPECT_EQ(0, REQUEST(&request));
}

/* Adds @mib MiB of blocks that no walk will use, at addresses that no block has had. */
static int add_dead_blocks(int map, int mib)
{
	static char name[32 << 10];
	static __u64 next;
	int err = 0;

	block.name = (unsigned long)name;
	block.name_size = sizeof(name);
	for (int i = 0; !err && i < mib * 32; i++) {
		block.start = ++next;
		block.end = next + 1;
		err = try_ioctl(map, UNWIND_GENERATED_IOC_ANSWER, &block);
	}
	return err;
}

TEST_F(code, only_blocks_in_use_are_kept)
{
	ASSERT_EQ(0, ANSWER());
	for (int i = 0; i < 8; i++) {
		ASSERT_EQ(0, add_dead_blocks(self->map, 8));
		ASSERT_TRUE(goes_through());
	}
	ASSERT_EQ(0, add_dead_blocks(self->map, 48));
	EXPECT_EQ(1, sample());
}

TEST_F(code, read_creates_no_page)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char byte;

	EXPECT_EQ(-1, pread(self->map, &byte, 1, (unsigned long)page));
}

TEST_F(code, map_ends_with_its_supplier)
{
	struct pollfd pollfd = { .fd = self->map };
	char byte;

	ASSERT_EQ(0, ANSWER());
	close(self->supplier);
	EXPECT_EQ(1, sample());
	EXPECT_EQ(1, poll(&pollfd, 1, 0));
	EXPECT_EQ(-1, pread(self->map, &byte, 1, block.start));
}

#define REFUSED(change)	({ describe(); change; ANSWER() == -EINVAL; })

TEST_F(code, invalid_blocks)
{
	EXPECT_TRUE(REFUSED(block.end = block.start));
	EXPECT_TRUE(REFUSED(block.nr_guards = 0));
	EXPECT_TRUE(REFUSED(block.nr_guards = UNWIND_GENERATED_MAX_GUARDS + 1));
	EXPECT_TRUE(REFUSED(block.nr_rows = UNWIND_GENERATED_MAX_ROWS + 1));
	EXPECT_TRUE(REFUSED(block.name_size = UNWIND_GENERATED_MAX_NAME + 1));
	EXPECT_TRUE(REFUSED(block.position_reg = UNWIND_GENERATED_NO_REG + 1));
	EXPECT_TRUE(REFUSED(block.flags = 2));
	EXPECT_TRUE(REFUSED(block.nr_rows = 2));
	EXPECT_TRUE(REFUSED(rows[0].start = 1));
	EXPECT_TRUE(REFUSED(rows[0].ra.reg = UNWIND_GENERATED_NO_REG + 1));
	EXPECT_TRUE(REFUSED(guard.addr = -4096));
}

TEST_HARNESS_MAIN
