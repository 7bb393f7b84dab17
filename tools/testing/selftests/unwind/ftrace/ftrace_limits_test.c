// SPDX-License-Identifier: GPL-2.0
/* The limits on ftrace's user stacks.  See limited.h. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../core/limited.h"
#include "tracefs.h"

#define INSTANCE	TRACEFS "/instances/unwind-limits"

#define PUT(...)	ASSERT_EQ(0, append_line(INSTANCE, __VA_ARGS__))

static struct trace trace;

FIXTURE(limit) {};

FIXTURE_SETUP(limit)
{
	ASSERT_EQ(0, limits_setup());
}

FIXTURE_TEARDOWN(limit)
{
	rmdir(INSTANCE);
	EXPECT_EQ(0, limits_teardown());
}

static int trace_event(const char *enable)
{
	return mkdir(INSTANCE, 0700) ?: append_line(INSTANCE, "set_event_pid", "%d", getpid()) ?:
	       append_line(INSTANCE, "trace_options", "userstacktrace_delay") ?:
	       append_line(INSTANCE, enable, "1");
}

static int clear_trace(void)
{
	return close(open(INSTANCE "/trace", O_WRONLY | O_TRUNC));
}

TEST_F_TIMEOUT(limit, frames_in_an_ftrace_event, TIMEOUT)
{
	ASSERT_EQ(0, trace_event("events/syscalls/sys_enter_getppid/enable"));
	for (int nr = 128; nr <= 129; nr++) {
		ASSERT_EQ(0, write_sysctl("unwind_user_max_depth", nr));
		ASSERT_EQ(0, clear_trace());
		deep_trigger(expected, 200);
		ASSERT_EQ(0, trace_read(INSTANCE, &trace));
		EXPECT_EQ(nr, trace.stack.nr);
		EXPECT_EQ(0, memcmp(trace.stack.ips, expected->ips, nr * sizeof(__u64)));
		EXPECT_EQ(nr - 127, trace_count(&trace, "<user stack unwind>"));
	}
}

/* Whether the trace names a library whose path has @len bytes, of which @odd need an escape. */
static bool path_is_shown(int len, int odd)
{
	char path[PATH_MAX] = SCRATCH "/";
	int fd;

	for (int i = strlen(path); i < len; i++) {
		if (i % 200 == 199 && mkdir(path, 0700) && errno != EEXIST)
			abort();
		path[i] = i % 200 == 199 ? '/' : odd-- > 0 ? '\1' : 'x';
	}
	fd = open(path, O_RDWR | O_CREAT, 0600);
	clear_trace();
	jit_call(map_library(fd, 2, false), expected);
	if (trace_read(INSTANCE, &trace) ||
	    trace_count(&trace, "=> " SCRATCH "/") + trace_count(&trace, "=> //toolong[") != 1)
		abort();
	return trace_count(&trace, "xx[+0x");
}

TEST_F_TIMEOUT(limit, path_in_ftrace, TIMEOUT)
{
	ASSERT_EQ(0, scratch_setup());
	ASSERT_EQ(0, trace_event("events/syscalls/sys_enter_getppid/enable"));
	PUT("trace_options", "sym-userobj");

	EXPECT_TRUE(path_is_shown(1023, 0));
	EXPECT_FALSE(path_is_shown(1024, 0));
	/* Escaping a byte makes the path three bytes longer. */
	EXPECT_TRUE(path_is_shown(550, 400));
	EXPECT_FALSE(path_is_shown(590, 400));
}

/*
 * Takes @nr stacks of 64 KiB that each find their CPU's buffer full.  Returns how many of
 * them the trace lacks.
 */
static int missing_of_late_stacks(int nr, int cpu, int full_cpu)
{
	unsigned long mask = 1UL << full_cpu;
	char heading[4096] = "", *count;

	if (clear_trace() || append_line(INSTANCE, "tracing_on", "1") || move_to_cpu(full_cpu))
		return -1;
	for (int i = 0; i < 30; i++)
		append_line(INSTANCE, "trace_marker", "%1000d", 0);
	for (int i = 0; i < 300; i++)
		append_line(INSTANCE, "trace_marker", ".");

	for (int i = 0; i < nr; i++) {
		move_to_cpu(cpu);
		deep_syscall(expected, 8100, SYS_sched_setaffinity, 0, sizeof(mask),
			     (long)&mask, 0);
	}
	if (append_line(INSTANCE, "tracing_on", "0") ||
	    read(open(INSTANCE "/trace", O_RDONLY), heading, sizeof(heading) - 1) <= 0)
		return -1;
	count = strstr(heading, "user stack: ");
	return count ? atoi(count + strlen("user stack: ")) : 0;
}

TEST_F_TIMEOUT(limit, stacks_beside_a_full_trace, TIMEOUT)
{
	int cpu = allowed_cpu(0), full_cpu = allowed_cpu(1);
	char size[64];

	ASSERT_EQ(0, trace_event("events/syscalls/sys_enter_sched_setaffinity/enable"));
	PUT("events/syscalls/sys_enter_sched_setaffinity/filter", "len == 8");
	PUT("trace_options", "nooverwrite");
	snprintf(size, sizeof(size), "per_cpu/cpu%d/buffer_size_kb", full_cpu);
	PUT(size, "8");

	/* ftrace keeps up to 16 MiB of stacks that did not fit in their CPU's buffer. */
	EXPECT_EQ(0, missing_of_late_stacks(220, cpu, full_cpu));
	EXPECT_LT(0, missing_of_late_stacks(260, cpu, full_cpu));
}

TEST_HARNESS_MAIN
