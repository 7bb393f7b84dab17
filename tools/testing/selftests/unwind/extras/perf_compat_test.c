// SPDX-License-Identifier: GPL-2.0
/* A 32-bit task has no SFrame ABI, and is walked by its frame pointers. */
#include <signal.h>

#include "../../kselftest_harness.h"
#include "../session.h"

#define IA32_NR_GETPPID	64

TEST(frame_pointers)
{
	static struct recorder rec;
	static struct stack stack;
	const char *program = beside_program("perf_compat_prog");
	struct perf_event_attr attr;
	int i, output[2];
	__u32 frames[8];
	pid_t child;

	ASSERT_EQ(0, pipe(output));
	child = fork_stopped();
	if (!child)
		_exit(dup2(output[1], STDOUT_FILENO) < 0 || execl(program, program, NULL));

	ASSERT_EQ(0, attr_init_trigger(&attr));
	ASSERT_EQ(0, recorder_open_syscall(&rec, &attr, IA32_NR_GETPPID, child));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));
	ASSERT_EQ(sizeof(frames), read(output[0], frames, sizeof(frames)));

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	ASSERT_EQ(ARRAY_SIZE(frames), stack.nr)
		print_stack("the kernel's", &stack);
	for (i = 0; i < ARRAY_SIZE(frames); i++)
		EXPECT_EQ(frames[i], stack.ips[i]);
	EXPECT_EQ(UNWIND_USER_STATUS_GUESSED | UNWIND_USER_END_OUTERMOST, stack.status);
}

TEST_HARNESS_MAIN
