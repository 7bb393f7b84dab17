// SPDX-License-Identifier: GPL-2.0
/*
 * Frames that the kernel must recognize whatever tables there are: signal frames, the first
 * frame of a new thread, and frame-pointer guesses.
 */
#include <signal.h>

#include "../../kselftest_harness.h"
#include "frames.h"

#define SA_RESTORER	0x04000000

FIXTURE(signal) {};

FIXTURE_VARIANT(signal) {
	int	stack_side;	/* signal stack: 1 above the stack, -1 below, 0 none */
	bool	bare;
};

FIXTURE_VARIANT_ADD(signal, same_stack) {};
FIXTURE_VARIANT_ADD(signal, stack_above) { .stack_side = 1 };
FIXTURE_VARIANT_ADD(signal, stack_below) { .stack_side = -1 };
FIXTURE_VARIANT_ADD(signal, misleading_rule) { .bare = true };

FIXTURE_SETUP(signal)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
}

FIXTURE_TEARDOWN(signal) {}

/* Installs @fn for SIGTRAP. @above is room for a signal stack in the caller's frame. */
static int install(const FIXTURE_VARIANT(signal) *variant, void *fn, char *above)
{
	static char below[STACK_SIZE];
	stack_t alternate = { variant->stack_side > 0 ? above : below, 0, STACK_SIZE };
	struct sigaction action = {
		.sa_sigaction = fn,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};
	const long bare[4] = { (long)fn, action.sa_flags | SA_RESTORER, (long)bare_restorer };

	if (variant->stack_side && sigaltstack(&alternate, NULL))
		return -1;
	return variant->bare ? syscall(SYS_rt_sigaction, SIGTRAP, bare, NULL, 8) :
			       sigaction(SIGTRAP, &action, NULL);
}

TEST_F(signal, nested_handlers)
{
	char above[STACK_SIZE];

	ASSERT_EQ(0, install(variant, handler, above));
	interrupted();

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(7, depth);
	EXPECT_TRUE(follows_path(1, leaf_pc));
}

TEST_F(signal, in_sigreturn)
{
	char above[STACK_SIZE];

	recorder_close(&rec);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_rt_sigreturn", 0, -1));
	ASSERT_EQ(0, install(variant, note_context, above));
	interrupted();

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(1, 0));
}

#if HAS_FRAME_POINTERS
TEST(guess_knows_prologue_and_return)
{
	const void *places[] = { framed, framed_push, framed_set, framed_body, framed_ret };
	pid_t child = start_stepping(framed, 0, NULL);
	struct regs regs;
	int i;

	ASSERT_LT(0, child);
	for (i = 0; i < ARRAY_SIZE(places); i++) {
		ASSERT_TRUE(step(child, &regs));
		EXPECT_TRUE(follows_path(1, (__u64)places[i]));
		EXPECT_TRUE(stack_guessed(&stack));
	}
}

TEST(guess_needs_a_call)
{
	const void *frame[2] = { NULL, __builtin_return_address(0) };
	long guessed = read_counter("guessed");

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	call_with_fp(leaf, frame);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ((__u64)frame[1], stack.ips[2]);
	EXPECT_LT(guessed, read_counter("guessed"));

	frame[1] = framed_ret;
	call_with_fp(leaf, frame);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(2, stack.nr);
	EXPECT_EQ((__u64)call_with_fp_return, stack.ips[1]);
	EXPECT_EQ(UNWIND_USER_END_NO_TABLE, stack.status);
}

TEST(no_guess_past_a_fibers_entry)
{
	const void *frame[2] = { NULL, __builtin_return_address(0) };

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	enter_fiber(leaf, frame);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(2, stack.nr);
	EXPECT_EQ((__u64)fiber_exit, stack.ips[1]);
	EXPECT_EQ(UNWIND_USER_END_NO_TABLE, stack_end(&stack));
}
#endif /* HAS_FRAME_POINTERS */

/*
 * A new thread's stack must end at its first frame.  The table's rule for the instruction after
 * clone() describes the parent's frame, and would find a false caller on the new stack.
 */
TEST(new_thread_has_no_caller)
{
	static void *memory[512] __attribute__((__aligned__(16)));
	struct perf_event_attr attr;
	int cpu = allowed_cpu(0);

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, attr_init_trigger(&attr));
	attr.inherit = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, cpu));

	memory[256] = __builtin_return_address(0);
	ASSERT_LT(0, start_thread(&memory[256]));
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(1, stack.nr);
	EXPECT_EQ((__u64)start_thread_trigger, stack.ips[0]);
	EXPECT_EQ(UNWIND_USER_END_OUTERMOST, stack.status);
}

TEST_HARNESS_MAIN
