// SPDX-License-Identifier: GPL-2.0
/* A remote walk of a stack that is in swap. */
#include <sys/ioctl.h>

#include "../../kselftest_harness.h"
#include "../core/reader.h"

FIXTURE(task) {
	bool	has_swap;
};

FIXTURE_SETUP(task)
{
	expected = expected_new();
}

FIXTURE_TEARDOWN(task)
{
	if (self->has_swap)
		EXPECT_EQ(0, swap_off());
}

TEST_F_TIMEOUT(task, stack_in_swap, 240)
{
	pid_t child;
	int fd;

	ASSERT_EQ(0, swap_on());
	self->has_swap = true;
	child = start_reader(&fd, 950);
	ASSERT_LT(0, child);
	ASSERT_TRUE(swap_out_stack(child));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	ASSERT_EQ(1, write(fd, "x", 1));
	EXPECT_EQ(0, wait_status(child));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

TEST_HARNESS_MAIN
