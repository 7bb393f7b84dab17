// SPDX-License-Identifier: GPL-2.0
/*
 * PERF_DEFERRED_FORMAT_IN_SAMPLE: which stacks come in their samples, and that those are the
 * stacks that a deferred walk gives.
 */
#include <sched.h>
#include <sys/ioctl.h>

#include "../../kselftest_harness.h"
#include "../expected.h"
#include "../session.h"

#define FORMAT	(PERF_DEFERRED_FORMAT_STATUS | PERF_DEFERRED_FORMAT_IN_SAMPLE)
/* Enough samples for the cache to fill, and for the kernel to try again after a failure */
#define TURNS	60

static struct recorder rec;
static struct perf_event_attr attr;
static struct expected_stack expected;
/* The last stack that was deferred, and the last that was not */
static struct stack deferred, in_sample;
static int nr_deferred, nr_in_sample, nr_kernel_frames;

/* Reads the ring buffer.  Returns false if a sample has its user frames in any other form. */
static bool read_records(void)
{
	const struct perf_event_header *header;
	struct sample sample;
	__u64 i;

	while ((header = recorder_next(&rec))) {
		if (!parse_stack(header, &deferred) || parse_sample(header, &sample))
			continue;
		if (sample.cookie) {
			nr_deferred++;
			continue;
		}
		for (i = 0; i < sample.nr && sample.ips[i] != PERF_CONTEXT_USER; i++)
			;
		if (i + 2 >= sample.nr || sample.ips[i + 1] != PERF_CONTEXT_USER)
			return false;
		nr_in_sample++;
		nr_kernel_frames = i;
		in_sample.nr = sample.nr - i - 2;
		memcpy(in_sample.ips, sample.ips + i + 2, in_sample.nr * sizeof(__u64));
	}
	return true;
}

static bool both_agree(void)
{
	if (deferred.status == UNWIND_USER_END_OUTERMOST && deferred.nr == in_sample.nr &&
	    !memcmp(deferred.ips, in_sample.ips, deferred.nr * sizeof(__u64)))
		return true;
	print_stack("deferred", &deferred);
	print_stack("in the sample", &in_sample);
	return false;
}

static int depth = 5;
static long system_call = SYS_getppid;

static int call_repeatedly(void *unused)
{
	for (int i = 0; i < TURNS; i++)
		deep_syscall(&expected, depth, system_call, 0, 0, 0, 0);
	return 0;
}

/*
 * Runs @body in a task whose stack is whole although the C library has no table: the only frame
 * of that library is the one in which the kernel started the task.
 */
static bool run(int (*body)(void *unused))
{
	static char stack[1 << 20] __attribute__((__aligned__(16)));

	return !wait_status(clone(body, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL)) &&
	       read_records();
}

static int open_event(unsigned long format)
{
	int cpu = allowed_cpu(0);

	/* A ring buffer that an inherited event writes to has to be for one CPU. */
	attr.inherit = 1;
	return move_to_cpu(cpu) ?: recorder_open(&rec, &attr, 0, cpu) ?:
	       ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FORMAT, format);
}

FIXTURE(sample) {
};

FIXTURE_SETUP(sample)
{
	/* The first call of backtrace() loads a library, which the cloned task must not do. */
	expect_callers(&expected, 0);
	ASSERT_EQ(0, attr_init_trigger(&attr));
}

FIXTURE_TEARDOWN(sample)
{
}

TEST_F(sample, has_a_cached_stack)
{
	ASSERT_EQ(0, open_event(FORMAT));
	ASSERT_TRUE(run(call_repeatedly));
	EXPECT_LT(TURNS / 2, nr_in_sample);
	EXPECT_EQ(TURNS, nr_deferred + nr_in_sample);
	EXPECT_TRUE(is_whole(&in_sample, &expected));
	EXPECT_TRUE(both_agree());
}

TEST_F(sample, only_if_asked)
{
	ASSERT_EQ(0, open_event(PERF_DEFERRED_FORMAT_STATUS));
	ASSERT_TRUE(run(call_repeatedly));
	EXPECT_EQ(TURNS, nr_deferred);
}

TEST_F(sample, has_no_stack_that_is_not_proven)
{
	/* This task's stack goes through the C library. */
	ASSERT_EQ(0, open_event(FORMAT));
	call_repeatedly(NULL);
	ASSERT_TRUE(read_records());
	EXPECT_TRUE(deferred.status == UNWIND_USER_END_OUTERMOST ? both_agree() : !nr_in_sample);
}

TEST_F(sample, has_no_stack_that_the_depth_cuts)
{
	attr.sample_max_stack = depth;
	ASSERT_EQ(0, open_event(FORMAT));
	ASSERT_TRUE(run(call_repeatedly));
	EXPECT_EQ(TURNS, nr_deferred);
	EXPECT_EQ(UNWIND_USER_END_DEPTH, deferred.status);
}

TEST_F(sample, has_no_more_frames_than_perfs_own_limit)
{
	depth = read_sysctl("perf_event_max_stack");
	attr.sample_max_stack = depth + 10;
	ASSERT_EQ(0, open_event(FORMAT));
	ASSERT_TRUE(run(call_repeatedly));
	EXPECT_EQ(TURNS, nr_deferred);
	EXPECT_TRUE(is_whole(&deferred, &expected));
}

TEST_F(sample, shares_a_deferred_stack_with_others_of_its_kernel_entry)
{
	struct perf_event_attr second;
	int fd;

	ASSERT_EQ(0, open_event(FORMAT));
	ASSERT_EQ(0, attr_init_tracepoint(&second, "syscalls/sys_exit_getppid"));
	second.inherit = 1;
	second.defer_output = 0;
	fd = event_open(&second, 0, allowed_cpu(0));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rec.fd));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DEFERRED_FORMAT, PERF_DEFERRED_FORMAT_IN_SAMPLE));
	ASSERT_TRUE(run(call_repeatedly));
	EXPECT_EQ(2 * TURNS, nr_deferred);
}

TEST_F(sample, of_a_tracepoint_has_the_kernels_frames_too)
{
	char filter[32];

	sprintf(filter, "id == %d", SYS_getppid);
	ASSERT_EQ(0, attr_init_tracepoint(&attr, "raw_syscalls/sys_enter"));
	ASSERT_EQ(0, open_event(FORMAT));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_SET_FILTER, filter));
	ASSERT_TRUE(run(call_repeatedly));
	EXPECT_LT(TURNS / 2, nr_in_sample);
	EXPECT_LT(1, nr_kernel_frames);
	/* An earlier test may have had the rules cached, and then no stack is deferred. */
	EXPECT_TRUE(is_whole(&in_sample, &expected));
}

/* A kprobe can fire while the kernel is changing the user registers. */
TEST_F(sample, of_a_kprobe_is_deferred)
{
	attr_init(&attr, pmu_type("kprobe"), 0);
	/* The function must run once in a kernel entry, or that alone would defer its stack. */
	attr.kprobe_func = (unsigned long)"ksys_unshare";
	system_call = SYS_unshare;
	ASSERT_EQ(0, open_event(FORMAT));
	ASSERT_TRUE(run(call_repeatedly));
	EXPECT_LE(TURNS, nr_deferred);
	EXPECT_EQ(0, nr_in_sample);
}

static __frame int spin(void *unused)
{
	while (__atomic_load_n(&rec.page->data_head, __ATOMIC_RELAXED) < 100 * 100)
		;
	return 0;
}

TEST_F(sample, of_a_timer_that_interrupts_user_code)
{
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.sample_period = 2000000;
	attr.exclude_kernel = 1;
	ASSERT_EQ(0, open_event(FORMAT));
	ASSERT_TRUE(run(spin));
	EXPECT_LT(nr_deferred, nr_in_sample);
	EXPECT_EQ(2, in_sample.nr);
}

TEST_F(sample, flag_is_for_an_event_that_defers)
{
	int fd;

	attr.defer_callchain = 0;
	fd = event_open(&attr, 0, -1);
	EXPECT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DEFERRED_FORMAT, PERF_DEFERRED_FORMAT_STATUS));
	EXPECT_EQ(-1, ioctl(fd, PERF_EVENT_IOC_DEFERRED_FORMAT, FORMAT));
	EXPECT_EQ(EINVAL, errno);
}

TEST_HARNESS_MAIN
