// SPDX-License-Identifier: GPL-2.0
/* When a trace stops, ftrace collects the stacks of the tasks that are still asleep. */
#include <fcntl.h>
#include <signal.h>

#include "../../kselftest_harness.h"
#include "instances.h"

/* A child is asleep in read(), and has a cookie in two instances. */
FIXTURE(asleep) {
	pid_t pid;
	int fds[2];
};

FIXTURE_SETUP(asleep)
{
	char byte;

	clean_up();
	ASSERT_EQ(0, pipe(self->fds));
	self->pid = fork_stopped();
	if (!self->pid)
		_exit(call(SYS_read, self->fds[0], (long)&byte, 1) != 1);

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, make_instance(i, self->pid, OPTION));
		ASSERT_EQ(0, enable_event(dirs[i], "syscalls/sys_enter_read"));
	}
	kill(self->pid, SIGCONT);
	ASSERT_TRUE(falls_asleep_in(self->pid, SYS_read));
}

FIXTURE_TEARDOWN(asleep)
{
	clean_up();
}

#define WAKE() do {						\
	ASSERT_EQ(1, write(self->fds[1], "", 1));		\
	ASSERT_EQ(0, wait_status(self->pid));			\
} while (0)

TEST_F_TIMEOUT(asleep, when_tracing_stops, TIMEOUT)
{
	/*
	 * Stopping the trace must collect the stack.  Turn tracing back on before reading,
	 * since reading a stopped trace would collect the stack too.
	 */
	PUT(dirs[0], "tracing_on", "0");
	PUT(dirs[0], "tracing_on", "1");
	EXPECT_STACK(dirs[0], 1);
	READ(dirs[1]);
	EXPECT_EQ(0, trace.nr_stacks);

	WAKE();
	EXPECT_STACK(dirs[0], 1);
	EXPECT_STACK(dirs[1], 1);
}

TEST_F_TIMEOUT(asleep, when_a_trigger_stops_tracing, TIMEOUT)
{
	for (int i = 0; i < 2; i++) {
		PUT(dirs[i], "set_event_pid", "%d", gettid());
		ASSERT_EQ(0, put_trigger(dirs[i], GETPPID, "traceoff"));
	}
	getppid();
	/*
	 * Reading the first trace collects its stack.  The second gets its own when the
	 * child wakes.
	 */
	READ(dirs[0]);
	EXPECT_EQ(trace.nr_cookies, trace.nr_stacks);
	WAKE();
	READ(dirs[1]);
	EXPECT_EQ(trace.nr_cookies, trace.nr_stacks);
	EXPECT_TRUE(is_expected(&trace.stack));
}

TEST_F_TIMEOUT(asleep, at_a_snapshot, TIMEOUT)
{
	char *text, first[32];

	PUT(dirs[0], "snapshot", "1");
	text = read_string(dirs[0], "snapshot");
	ASSERT_NE(NULL, text);
	snprintf(first, sizeof(first), "%lx>", (unsigned long)expected->ips[0]);
	EXPECT_NE(NULL, strstr(text, first)) TH_LOG("%.2000s", text);
	free(text);
}

TEST_F_TIMEOUT(asleep, when_the_trace_is_cleared, TIMEOUT)
{
	char path[128];

	snprintf(path, sizeof(path), "%s/trace", dirs[0]);
	ASSERT_EQ(0, close(open(path, O_WRONLY | O_TRUNC)));
	PUT(dirs[0], "tracing_on", "0");
	WAKE();
	READ(dirs[0]);
	EXPECT_EQ(0, trace.nr_stacks);
}

TEST_HARNESS_MAIN
