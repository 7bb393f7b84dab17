// SPDX-License-Identifier: GPL-2.0
/* Software events that fire together must each make a request, and not share one callchain. */
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../expected.h"
#include "../session.h"

TEST(two_recorders_of_a_software_event)
{
	char *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static struct expected_stack expected;
	static struct recorder recs[2];
	struct perf_event_attr attr;
	static struct stack stack;
	int i;

	ASSERT_NE(MAP_FAILED, page);
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	attr.exclude_user = 1;
	for (i = 0; i < 2; i++)
		ASSERT_EQ(0, recorder_open_foreign(&recs[i], &attr, 0));
	for (i = 0; i < 2; i++) {
		while (recorder_next(&recs[i]))
			;
	}

	/* The kernel faults once, as it writes to the fresh page. */
	ASSERT_EQ(0, deep_syscall(&expected, 5, SYS_uname, (long)page, 0, 0, 0));
	for (i = 0; i < 2; i++) {
		ASSERT_EQ(0, recorder_next_stack(&recs[i], &stack));
		EXPECT_TRUE(is_whole(&stack, &expected));
	}
}

TEST_HARNESS_MAIN
