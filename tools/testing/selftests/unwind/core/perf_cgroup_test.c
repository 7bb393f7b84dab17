// SPDX-License-Identifier: GPL-2.0
/* Which stacks an event for a cgroup receives. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "../expected.h"

#define ROOT	"/sys/fs/cgroup"
#define CGROUP	ROOT "/unwind_perf_test"

static struct perf_event_attr attr;
static struct recorder rec;
static struct history seen;
static struct expected_stack expected;

static bool join(const char *procs)
{
	return deep_syscall(&expected, 5, SYS_pwrite64, open(procs, O_WRONLY),
			    (long)"0", 1, 0) == 1;
}

FIXTURE(cgroup) {
	int	cpu;
};

FIXTURE_SETUP(cgroup)
{
	self->cpu = allowed_cpu(0);
	ASSERT_EQ(0, move_to_cpu(self->cpu));
	/* A new cgroup gets the implicit perf_event controller only once another is enabled. */
	ASSERT_GT(dprintf(open(ROOT "/cgroup.subtree_control", O_WRONLY), "+memory"), 0);
	ASSERT_TRUE(!mkdir(CGROUP, 0755) || errno == EEXIST);
}

FIXTURE_TEARDOWN(cgroup)
{
	EXPECT_TRUE(join(ROOT "/cgroup.procs"));
	EXPECT_EQ(0, rmdir(CGROUP));
}

static int record_cgroup(int cpu)
{
	int fd = syscall(SYS_perf_event_open, &attr, open(CGROUP, O_RDONLY), cpu, -1,
			 PERF_FLAG_PID_CGROUP);

	return fd < 0 ? -errno : recorder_map(&rec, fd);
}

TEST_F(cgroup, only_its_own_threads)
{
	static struct recorder asker;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	ASSERT_EQ(0, record_cgroup(self->cpu));
	ASSERT_EQ(0, recorder_open_trigger(&asker, 0));

	trigger();
	EXPECT_EQ(NULL, recorder_next(&rec));

	ASSERT_TRUE(join(CGROUP "/cgroup.procs"));
	deep_trigger(&expected, 5);
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_EQ(1, seen.nr_stacks);
	EXPECT_TRUE(is_whole(&seen.stacks[0], &expected));
}

/* The sampled system call is the one that moves the thread out of the cgroup. */
TEST_F(cgroup, thread_leaves_before_the_walk)
{
	ASSERT_TRUE(join(CGROUP "/cgroup.procs"));
	ASSERT_EQ(0, attr_init_tracepoint(&attr, "syscalls/sys_enter_pwrite64"));
	ASSERT_EQ(0, record_cgroup(self->cpu));

	ASSERT_TRUE(join(ROOT "/cgroup.procs"));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_EQ(1, seen.nr_stacks);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), &expected));
}

TEST_HARNESS_MAIN
