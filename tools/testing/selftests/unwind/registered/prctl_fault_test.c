// SPDX-License-Identifier: GPL-2.0
/* A walk that faults a registered table in, while page faults are being sampled. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "registered.h"

static struct perf_event_attr attr;
static struct recorder rec;
static struct history seen;
static struct expected_stack *expected;

static __u64 cookie_of(int index)
{
	return seen.samples[index].cookie;
}

/* The first frame of the stack of the sample at @index, or 0. */
static unsigned long pc_of(int index)
{
	const struct stack *stack = stack_of(&seen, index);

	return stack && stack->nr ? stack->ips[0] : 0;
}

/* The walk itself faults, on a table that is not resident, and faults are sampled. */
TEST(faults_of_the_walk_do_not_loop)
{
	int i, fd = memfd_create("table", 0), faults[2];
	struct jit jit;
	void *pages;

	expected = expected_new();
	ASSERT_EQ(0, jit_init(&jit));
	pages = jit_table_pages(&jit);
	ASSERT_EQ(2 * PAGE, write(fd, pages, 2 * PAGE));
	ASSERT_EQ(pages, mmap(pages, 2 * PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0));
	ASSERT_EQ(0, jit_add(&jit));
	jit_call(jit.text, expected);
	ASSERT_EQ(0, madvise(pages, 2 * PAGE, MADV_DONTNEED));

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
#ifdef __x86_64__
	faults[0] = recorder_add_tracepoint(&rec, "exceptions/page_fault_kernel", NULL, 0);
#else
	faults[0] = recorder_add_tracepoint(&rec, "mmap_lock/mmap_lock_start_locking", NULL, 0);
#endif
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	faults[1] = recorder_add(&rec, &attr, 0);
	jit_call(jit.text, expected);
	for (i = 0; i < ARRAY_SIZE(faults); i++)
		ASSERT_EQ(0, ioctl(faults[i], PERF_EVENT_IOC_DISABLE, 0));

	ASSERT_EQ(0, history_read(&seen, &rec));
	for (i = 0; i < seen.nr_samples; i++)
		EXPECT_EQ(1, history_count(&seen, &seen.samples[i]));

	/* The trigger is followed by the walk's fault, with the same cookie. */
	for (i = 0; pc_of(i) != (unsigned long)expected->ips[0]; i++)
		ASSERT_LT(i, seen.nr_samples);
	EXPECT_TRUE(is_whole(stack_of(&seen, i), expected));
	EXPECT_EQ(cookie_of(i), cookie_of(i + 1));
}

TEST_HARNESS_MAIN
