// SPDX-License-Identifier: GPL-2.0
/*
 * On s390x, a leaf may save its return address and its frame pointer in floating-point
 * registers.
 */
#include <signal.h>
#include <sys/time.h>

#include "../../kselftest_harness.h"
#include "../core/frames.h"

void call_kernel_from_fprs(long nr);
extern char call_kernel_from_fprs_pc[];

/* Because of alloca(), the walk needs r11 to find this frame. */
static __frame void above_fprs(long nr)
{
	volatile char *array = __builtin_alloca(nr);

	enter();
	call_kernel_from_fprs(nr);
	array[0] = 0;
}

TEST(fp_registers_are_live)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	above_fprs(SYS_getppid);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(2, (__u64)call_kernel_from_fprs_pc));
}

static void wake(int sig)
{
	trigger();
}

/*
 * While the task sleeps, the kernel has saved its floating-point registers.  In the signal
 * handler they are in the frame of an old-style signal.
 */
TEST(fp_registers_are_saved)
{
	struct itimerval soon = { { .tv_usec = 50000 }, { .tv_usec = 50000 } };

	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_ppoll", 0, -1));
	signal(SIGALRM, wake);
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &soon, NULL));
	above_fprs(SYS_ppoll);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(2, (__u64)call_kernel_from_fprs_pc));

	recorder_close(&rec);
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	depth = 0;
	above_fprs(SYS_ppoll);
	do {
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	} while (stack.ips[2] != (__u64)call_kernel_from_fprs_pc);
	EXPECT_TRUE(follows_path(4, 0));
}

TEST_HARNESS_MAIN
