// SPDX-License-Identifier: GPL-2.0
/* The vDSO has a table, which is right at every instruction of clock_gettime(). */
#include <dlfcn.h>
#include <sys/auxv.h>
#include <time.h>

#include "../../kselftest_harness.h"
#include "../core/frames.h"

TEST(vdso_has_a_table)
{
	void *vdso = dlopen(VDSO_NAME, RTLD_NOW | RTLD_NOLOAD);
	struct regs regs;
	struct timespec now;
	int steps, i;
	pid_t child;

	ASSERT_NE(NULL, vdso);
	/*
	 * The vDSO retries most other clocks until no tick intervenes, which stepping never
	 * allows.
	 */
	child = start_stepping(dlsym(vdso, VDSO_CLOCK_GETTIME), CLOCK_THREAD_CPUTIME_ID, &now);
	ASSERT_LT(0, child);

	for (steps = 0; step(child, &regs) && regs.word[REGS_PC] != path[0]; steps++) {
		for (i = 1; i < stack.nr && stack.ips[i] != path[0]; i++)
			ASSERT_GT(2 * 4096, stack.ips[i] - getauxval(AT_SYSINFO_EHDR));
		ASSERT_TRUE(follows_path(i, 0));
		ASSERT_FALSE(stack_guessed(&stack));
	}
	EXPECT_EQ(path[0], regs.word[REGS_PC]);
	EXPECT_LT(10, steps);
}

TEST_HARNESS_MAIN
