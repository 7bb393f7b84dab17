// SPDX-License-Identifier: GPL-2.0
/*
 * A sample that a BPF program reads is not deferred, since the program would take the
 * cookie for a frame.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "stack_prog.h"

static struct perf_event_attr attr;
static struct recorder rec;
static struct history seen;

TEST(bpf_program_sees_no_cookie)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const volatile struct prog_stack *kernel_half;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	attr.exclude_user = 1;
	attr.disabled = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	kernel_half = stack_prog_attach(rec.fd, BPF_PROG_TYPE_PERF_EVENT, 0);
	ASSERT_NE(NULL, kernel_half);

	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, syscall(SYS_uname, page));
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_LT(0, seen.nr_samples);
	EXPECT_EQ(0, seen.samples[0].cookie);
	EXPECT_EQ(0, seen.nr_stacks);

	ASSERT_LT(8, kernel_half->size);
	for (int i = 0; i < kernel_half->size / 8; i++)
		EXPECT_NE(PERF_CONTEXT_USER_DEFERRED, kernel_half->ips[i]);
}

TEST_HARNESS_MAIN
