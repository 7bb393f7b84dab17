// SPDX-License-Identifier: GPL-2.0
/*
 * A task that exits is walked before its memory goes, but only if an event could still
 * sample it.
 */
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "../../kselftest_harness.h"
#include "../expected.h"
#include "../session.h"

static struct perf_event_attr attr;
static struct recorder rec;
static struct history seen;
static struct expected_stack *expected;

FIXTURE(exiting) {};

FIXTURE_SETUP(exiting)
{
	expected = expected_new();
}

FIXTURE_TEARDOWN(exiting) {}

/* Samples exit_files(), which runs after the task's address space has gone. */
static int record_late_exit(int cpu)
{
	attr_init(&attr, pmu_type("kprobe"), 0);
	attr.kprobe_func = (unsigned long)"exit_files";
	return recorder_open(&rec, &attr, -1, cpu);
}

TEST_F(exiting, late_in_exit)
{
	int cpu = allowed_cpu(0);
	pid_t child;

	ASSERT_EQ(0, move_to_cpu(cpu));
	child = fork_stopped();
	if (!child)
		deep_syscall(expected, 5, SYS_exit_group, 0, 0, 0, 0);
	ASSERT_EQ(0, record_late_exit(cpu));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(history_stack(&seen, history_sample(&seen, child)), expected));
}

/*
 * The number of walks that a child's exit causes.  The counter is the whole machine's, and
 * an unrelated task can exit meanwhile, so this takes the least of several tries.
 */
static long walks_at_exit(void)
{
	long least = LONG_MAX;

	for (int i = 0; i < 10; i++) {
		long walks = read_counter("walks");
		pid_t child = fork();

		if (!child)
			_exit(0);
		if (wait_status(child))
			return -1;
		walks = read_counter("walks") - walks;
		if (walks < least)
			least = walks;
	}
	return least;
}

TEST_F(exiting, no_walk_at_exit_for_a_thread_event)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	EXPECT_EQ(0, walks_at_exit());
}

TEST_F(exiting, no_walk_at_exit_for_an_event_that_cannot_sample_it)
{
	int cpu = allowed_cpu(0), other = allowed_cpu(1);

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, attr_init_trigger(&attr));
	ASSERT_EQ(0, recorder_open(&rec, &attr, -1, cpu));
	EXPECT_LE(1, walks_at_exit());

	ASSERT_EQ(0, move_to_cpu(other));
	EXPECT_EQ(0, walks_at_exit());

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DISABLE, 0));
	EXPECT_EQ(0, walks_at_exit());
}

TEST_HARNESS_MAIN
