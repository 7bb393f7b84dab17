/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the tests of ftrace's user stacks: making instances, and comparing the stacks in
 * their traces with those of backtrace(), which reads .eh_frame.
 */
#ifndef SELFTESTS_UNWIND_INSTANCES_H
#define SELFTESTS_UNWIND_INSTANCES_H

#include <errno.h>
#include <execinfo.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "tracefs.h"

/* This is more than the number of tracers that can ask for one cookie. */
#define MAX_INSTANCES	20
#define TIMEOUT		240

#define OPTION		"userstacktrace_delay"
#define GETPPID		"syscalls/sys_enter_getppid"

#define PUT(...)	ASSERT_EQ(0, append_line(__VA_ARGS__))
#define READ(dir)	ASSERT_EQ(0, trace_read(dir, &trace))

static struct trace trace;
static char dirs[MAX_INSTANCES][64];

/* The stack of the last system call that call() made.  It is shared with child processes. */
static struct {
	void *ips[MAX_DEPTH];
	int nr;
} *expected;

static bool in_program(const void *ip)
{
	/* Defined by the linker. */
	extern const char __executable_start[], etext[];

	return (const char *)ip >= __executable_start && (const char *)ip < etext;
}

/* Makes the system call inline, since the C library may have no table. */
static __frame long call(long nr, long a, long b, long c)
{
	expected->nr = backtrace(expected->ips, MAX_DEPTH);
	return syscall_at(expected->ips, nr, a, b, c, 0);
}

/* Whether @stack is the expected one, up to the first frame in the C library. */
static bool is_expected(const struct stack *stack)
{
	int i;

	for (i = 0; i < expected->nr; i++) {
		if (i >= stack->nr || stack->ips[i] != (unsigned long)expected->ips[i])
			break;
		if (!in_program(expected->ips[i]))
			return i > 1;
	}
	print_stack("got", stack);
	printf("# frame %d should be %p\n", i, expected->ips[i]);
	return false;
}

/* The trace must have @nr equal cookies, and exactly one stack, which is the expected one. */
#define EXPECT_STACK(dir, nr) do {						\
	READ(dir);								\
	ASSERT_EQ(nr, trace.nr_cookies) TH_LOG("%.2000s", trace.text);		\
	ASSERT_EQ(1, trace.nr_stacks) TH_LOG("%.2000s", trace.text);		\
	for (int _i = 0; _i < trace.nr_cookies; _i++)				\
		EXPECT_EQ(trace.stack.cookie, trace.cookies[_i]);		\
	EXPECT_TRUE(is_expected(&trace.stack));					\
} while (0)

/* Makes dirs[@i], which traces the thread @tid, with @option if that is not NULL. */
static int make_instance(int i, pid_t tid, const char *option)
{
	if (mkdir(dirs[i], 0700))
		return -errno;
	return append_line(dirs[i], "set_event_pid", "%d", tid) ?:
	       option ? append_line(dirs[i], "trace_options", "%s", option) : 0;
}

static int enable_event(const char *dir, const char *event)
{
	char name[128];

	snprintf(name, sizeof(name), "events/%s/enable", event);
	return append_line(dir, name, "1");
}

static int put_trigger(const char *dir, const char *event, const char *trigger)
{
	char name[128];

	snprintf(name, sizeof(name), "events/%s/trigger", event);
	return append_line(dir, name, "%s", trigger);
}

static void clean_up(void)
{
	for (int i = 0; i < MAX_INSTANCES; i++)
		rmdir(dirs[i]);
	append_line(TRACEFS, "dynamic_events", "-:unwind/");
	append_line(TRACEFS, "trace_options", "no" OPTION);
}

static void __attribute__((constructor)) set_up(void)
{
	for (int i = 0; i < MAX_INSTANCES; i++)
		snprintf(dirs[i], sizeof(dirs[i]), TRACEFS "/instances/unwind%d", i);
	expected = mmap(NULL, sizeof(*expected), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	/* The first backtrace() loads libgcc, so get that done before any test. */
	backtrace(expected->ips, 1);
}

#endif /* SELFTESTS_UNWIND_INSTANCES_H */
