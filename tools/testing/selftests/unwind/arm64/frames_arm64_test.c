// SPDX-License-Identifier: GPL-2.0
/*
 * Frames that only arm64 has: frame records, tagged addresses, and code that resembles a
 * PLT or the signal trampoline.
 */
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../../kselftest_harness.h"
#include "../core/frames.h"

void call_without_table(int sig);
void call_tagged(void (*callee)(void));
void call_like_go(long nr);
void jumps_by_x17(void);
extern char call_like_go_trigger[], call_tagged_return[], jumps_by_x17_pop[];

/* The vDSO's getrandom() starts right after the signal trampoline, and must not pass for it. */
TEST(vdso_getrandom_is_no_sigreturn)
{
	void *fn = dlsym(dlopen(VDSO_NAME, RTLD_NOW | RTLD_NOLOAD), "__kernel_getrandom");
	struct regs regs;

	ASSERT_NE(NULL, fn);
	ASSERT_TRUE(step(start_stepping(fn, 0, NULL), &regs));
	EXPECT_TRUE(follows_path(1, (__u64)fn));
}

TEST(tail_call_is_no_plt)
{
	pid_t child = start_stepping(jumps_by_x17, 0, NULL);
	struct regs regs;

	ASSERT_LT(0, child);
	do {
		ASSERT_TRUE(step(child, &regs));
	} while (regs.word[REGS_PC] != (__u64)jumps_by_x17_pop);
	EXPECT_TRUE(follows_path(1, (__u64)jumps_by_x17_pop));
}

/*
 * After a guess the stack pointer is unknown, so the walk must find the signal frame from
 * the frame record.
 */
TEST(handler_without_table)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	signal(SIGTRAP, call_without_table);
	interrupted();

	/* The frames are leaf(), the handler, the trampoline, interrupted() and this test. */
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	ASSERT_LE(5, stack.nr);
	EXPECT_EQ(path[1], stack.ips[1]);
	EXPECT_EQ(path[0], stack.ips[4]);
}

/*
 * The caller of call_like_go().  A step by that function's frame record does not give this
 * function's stack pointer, so the walk needs a frame record here too.
 */
static __frame __with_fp void above_go(void)
{
	enter();
	call_like_go(SYS_getppid);
	no_tail_call();
}

TEST(record_below_the_stack_pointer)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	/* The second walk takes its rules from the rule cache, if there is one. */
	for (int i = 0; i < 2; i++) {
		depth = 0;
		above_go();
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_TRUE(follows_path(2, (__u64)call_like_go_trigger));
	}
}

TEST(tags_are_dropped)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	enter();
	/* The second walk takes its rules from the rule cache, if there is one. */
	for (int i = 0; i < 2; i++) {
		depth = 1;
		call_tagged(leaf);
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_EQ((__u64)call_tagged_return, stack.ips[1]);
		EXPECT_EQ(path[0], stack.ips[3]);
	}
}

/* The signal stack has tags, as it would if it came from a malloc() that uses MTE. */
TEST(stack_with_memory_tags)
{
	char *memory = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE | PROT_MTE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	stack_t alternate = { memory + (5UL << 56), 0, STACK_SIZE };
	struct sigaction action = {
		.sa_sigaction = (void *)handler,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};

	if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0))
		SKIP(return, "no MTE");
	ASSERT_NE(MAP_FAILED, memory);
	for (char *at = alternate.ss_sp; at < (char *)alternate.ss_sp + STACK_SIZE; at += 16)
		asm volatile(".arch armv8.5-a+memtag; stg %0, [%0]" : : "r" (at) : "memory");
	ASSERT_EQ(0, sigaltstack(&alternate, NULL));
	ASSERT_EQ(0, sigaction(SIGTRAP, &action, NULL));
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));

	for (int i = 0; i < 2; i++) {
		depth = 0;
		interrupted();
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_TRUE(follows_path(1, leaf_pc));
	}
}

TEST_HARNESS_MAIN
