// SPDX-License-Identifier: GPL-2.0
/*
 * What Documentation/userspace-api/sframe-registration.rst promises to a JIT
 * compiler, tried with the code and the table of the sample.
 */
#define main sample_main
#include "../../../../../samples/sframe/jit.c"
#undef main

#include <execinfo.h>
#include <linux/hw_breakpoint.h>

#include "../../kselftest_harness.h"
#include "../common.h"

#define NR_FUNCTIONS	50000
#define SLOT		32	/* bytes of code for each function */
#define MAX_FRAMES	32
#define NR_INSTRUCTIONS	10	/* in the sample's function */

typedef void (*function_t)(void (*callback)(void));

static struct recorder rec;
static unsigned char *slots;
static void *callers[MAX_FRAMES], *return_address;
static int nr_callers;

static __frame void callback(void)
{
	return_address = __builtin_return_address(0);
	trigger();
}

/* Takes the place of the generated code, which backtrace() could not get through. */
static __frame void note_callers(void (*unused)(void))
{
	nr_callers = backtrace(callers, MAX_FRAMES);
}

/*
 * Calls note_callers() and @function from one call site.  Because of alloca(), the walk
 * needs the right rbp to get past this frame.
 */
static __frame void run(void *function)
{
	function_t functions[] = { note_callers, function };

	for (int i = 0; i < 2; i++) {
		asm volatile("" : "+r" (i) : "r" (alloca(i + 1)));
		functions[i](callback);
	}
}

enum outcome { NO_STACK, BROKEN, WHOLE };

/* Whether the next stack has @pc as frame @at, and then all of its callers. */
static enum outcome outcome(struct recorder *from, size_t at, void *pc)
{
	static struct stack stack;

	if (recorder_next_stack(from, &stack))
		return NO_STACK;
	if (stack.nr != at + nr_callers || stack.ips[at] != (uintptr_t)pc || stack_guessed(&stack))
		return BROKEN;
	return memcmp(&stack.ips[at + 1], &callers[1], (nr_callers - 1) * sizeof(*callers)) ?
	       BROKEN : WHOLE;
}

static enum outcome call(void *function)
{
	run(function);
	return outcome(&rec, 1, return_address);
}

/* Has the sample compile its function at @where, and moves the table to @copy. */
static void compile(void *where, struct table *copy)
{
	code = where;
	compile_repeat(1);
	*copy = table;
	copy->start += (intptr_t)&table - (intptr_t)copy;
}

static int add(struct table *from, void *text)
{
	return prctl(PR_ADD_SFRAME, from, from + 1, text, text + from->size) ? -errno : 0;
}

static int drop(void *from)
{
	return prctl(PR_REMOVE_SFRAME, from, 0UL, 0UL, 0UL) ? -errno : 0;
}

FIXTURE(jit) {};

FIXTURE_SETUP(jit)
{
	slots = mmap(NULL, NR_FUNCTIONS * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, slots);
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
}

FIXTURE_TEARDOWN(jit)
{
	recorder_close(&rec);
}

TEST_F(jit, whole_only_while_registered)
{
	struct table own;

	compile(slots, &own);
	EXPECT_EQ(BROKEN, call(slots));
	ASSERT_EQ(0, add(&own, slots));
	EXPECT_EQ(WHOLE, call(slots));
	ASSERT_EQ(0, drop(&own));
	EXPECT_EQ(BROKEN, call(slots));
}

/* A breakpoint on each byte in turn; those within an instruction are never hit. */
TEST_F(jit, whole_at_every_instruction)
{
	static struct recorder breakpoint;
	struct perf_event_attr attr;
	struct table own;
	int whole = 0;

	attr_init(&attr, PERF_TYPE_BREAKPOINT, 0);
	attr.bp_type = HW_BREAKPOINT_X;
	attr.bp_len = sizeof(long);

	compile(slots, &own);
	ASSERT_EQ(0, add(&own, slots));
	for (int i = 0; i < own.size; i++) {
		enum outcome result;

		attr.bp_addr = (uintptr_t)slots + i;
		ASSERT_EQ(0, recorder_open(&breakpoint, &attr, 0, -1));
		run(slots);
		result = outcome(&breakpoint, 0, slots + i);
		recorder_close(&breakpoint);
		EXPECT_NE(BROKEN, result)
			TH_LOG("at offset %d", i);
		whole += result == WHOLE;
	}
	EXPECT_EQ(NR_INSTRUCTIONS, whole);
}

TEST_F_TIMEOUT(jit, many_functions, 600)
{
	static struct table tables[NR_FUNCTIONS];

	for (int i = 0; i < NR_FUNCTIONS; i++)
		compile(slots + i * SLOT, &tables[i]);
	for (int i = 0; i < NR_FUNCTIONS; i++)
		ASSERT_EQ(0, add(&tables[i], slots + i * SLOT));

	for (int i = 0; i < NR_FUNCTIONS; i++) {
		ASSERT_EQ(WHOLE, call(slots + i * SLOT))
			TH_LOG("in function %d", i);
		ASSERT_EQ(0, drop(&tables[i]));
	}
	EXPECT_EQ(BROKEN, call(slots));
}

TEST_F(jit, reused_code_memory)
{
	struct table old, new;

	compile(slots, &old);
	ASSERT_EQ(0, add(&old, slots));
	EXPECT_EQ(WHOLE, call(slots));

	/*
	 * Compile the function again 8 bytes further on, where the old table would give the
	 * rule of the epilogue for the new call instruction.
	 */
	compile(slots + 8, &new);
	EXPECT_EQ(-EEXIST, add(&new, slots + 8));
	ASSERT_EQ(0, drop(&old));
	ASSERT_EQ(0, add(&new, slots + 8));
	EXPECT_EQ(WHOLE, call(slots + 8));
}

#define ARENA_FUNCTIONS	100
#define FDE_SIZE	(FRE_AREA - HEADER_SIZE)
#define ROWS_SIZE	(sizeof(struct table) - FRE_AREA)

TEST_F(jit, arena_grows_without_system_calls)
{
	size_t size = HEADER_SIZE + ARENA_FUNCTIONS * (FDE_SIZE + ROWS_SIZE);
	struct table *header = calloc(1, size), one;
	char *fdes = (char *)header + HEADER_SIZE;
	char *rows = fdes + ARENA_FUNCTIONS * FDE_SIZE;

	ASSERT_NE(NULL, header);
	compile(slots, &one);
	memcpy(header, &one, HEADER_SIZE);
	header->nr_fdes = 0;
	header->fre_offset = rows - fdes;
	header->fre_len = ARENA_FUNCTIONS * ROWS_SIZE;
	ASSERT_EQ(0, prctl(PR_ADD_SFRAME, header, (char *)header + size,
			   slots, slots + ARENA_FUNCTIONS * SLOT));

	for (int i = 0; i < ARENA_FUNCTIONS; i++) {
		unsigned char *function = slots + i * SLOT;
		char *fde = fdes + i * FDE_SIZE;

		compile(function, &one);
		one.start = (intptr_t)function - (intptr_t)fde;
		one.offset = i * ROWS_SIZE;
		memcpy(rows + one.offset, (char *)&one + FRE_AREA, ROWS_SIZE);
		memcpy(fde, (char *)&one + HEADER_SIZE, FDE_SIZE);

		ASSERT_EQ(BROKEN, call(function));
		__atomic_store_n(&header->nr_fdes, i + 1, __ATOMIC_RELEASE);
		ASSERT_EQ(WHOLE, call(function));
		ASSERT_EQ(WHOLE, call(slots + i / 2 * SLOT));
	}
}

TEST_HARNESS_MAIN
