// SPDX-License-Identifier: GPL-2.0
/* A trace that is stopped, or a snapshot, keeps its events and gets the stacks that it lacks. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "tracefs.h"
#include "../expected.h"

#define TIMEOUT		240
#define DIR		TRACEFS "/instances/unwind-stop"
#define WITNESS		TRACEFS "/instances/unwind-witness"
#define MISSING		"# cookies without a user stack: "

/* The sleepers' stacks take several times the room that the buffer has. */
#define NR_SLEEPERS	40
#define SLEEPER_DEPTH	100
#define BUFFER_KB	16

#define PUT(...)	ASSERT_EQ(0, append_line(__VA_ARGS__))

static bool has_stack(const char *text, __u64 cookie)
{
	char heading[64];

	snprintf(heading, sizeof(heading), "\ncookie=%llx end=", cookie);
	return strstr(text, heading);
}

/* Returns how many cookie events in @text have a stack, or -1 if any has none. */
static int count_joined(const char *text)
{
	int nr = 0;

	for (const char *pos = text; (pos = strstr(pos, ": cookie=")); pos++, nr++) {
		if (!has_stack(text, strtoull(pos + strlen(": cookie="), NULL, 16)))
			return -1;
	}
	return nr;
}

/* Counts the overwritten events.  Unlike reading the trace, reading this file collects nothing. */
static long overruns(int cpu)
{
	char name[64];

	snprintf(name, sizeof(name), "per_cpu/cpu%d/stats", cpu);
	return atol(strstr(read_string(DIR, name), "\noverrun: ") + strlen("\noverrun: "));
}

static int wrap_around(int cpu)
{
	int err = 0;

	while (!err && overruns(cpu) < 10)
		err = append_line(DIR, "trace_marker", "%500d", 0);
	return err;
}

static void clean_up(void)
{
	rmdir(DIR);
	rmdir(WITNESS);
	append_line(TRACEFS, "dynamic_events", "-:unwind/");
}

FIXTURE(stop) {
	int	cpu;
	int	wake[2];
	pid_t	sleepers[NR_SLEEPERS];
};

FIXTURE_SETUP(stop)
{
	clean_up();
	self->cpu = allowed_cpu(0);
	ASSERT_EQ(0, move_to_cpu(self->cpu));
	ASSERT_EQ(0, pipe(self->wake));
	ASSERT_EQ(0, mkdir(DIR, 0700));
	PUT(DIR, "buffer_size_kb", "%d", BUFFER_KB);
}

FIXTURE_TEARDOWN_PARENT(stop)
{
	clean_up();
}

/* Leaves the buffer full, and with a cookie at its end for each of the sleepers. */
static void start_sleepers(struct __test_metadata *_metadata, FIXTURE_DATA(stop) *self)
{
	static struct expected_stack expected;
	static char byte;
	struct iovec one = { &byte, 1 };

	ASSERT_EQ(0, wrap_around(self->cpu));
	PUT(DIR, "events/syscalls/sys_enter_readv/trigger", "userstacktrace_delay");
	for (int i = 0; i < NR_SLEEPERS; i++) {
		pid_t child = fork_stopped();

		if (!child)
			_exit(deep_syscall(&expected, SLEEPER_DEPTH, SYS_readv, self->wake[0],
					   (long)&one, 1, 0) != 1);
		kill(child, SIGCONT);
		ASSERT_TRUE(falls_asleep_in(child, SYS_readv));
		self->sleepers[i] = child;
	}
}

static void wake_sleepers(struct __test_metadata *_metadata, FIXTURE_DATA(stop) *self)
{
	ASSERT_EQ(NR_SLEEPERS, write(self->wake[1], (char[NR_SLEEPERS]) {}, NR_SLEEPERS));
	for (int i = 0; i < NR_SLEEPERS; i++)
		ASSERT_EQ(0, wait_status(self->sleepers[i]));
}

static void fire(struct __test_metadata *_metadata, const char *trigger)
{
	PUT(DIR, "events/syscalls/sys_enter_getuid/trigger", "%s:1", trigger);
	getuid();
}

/*
 * Writes @value to the file @control, which stops the trace or takes a snapshot, and checks
 * that this happens before the sleepers' stacks are collected.  A kprobe turns the collection
 * into an event.  That event must appear in WITNESS, an instance that keeps tracing, but not in
 * @file.
 */
static void check_order(struct __test_metadata *_metadata, FIXTURE_DATA(stop) *self,
			const char *control, int value, const char *file)
{
	PUT(TRACEFS, "dynamic_events", "p:unwind/collecting unwind_deferred_collect");
	ASSERT_EQ(0, mkdir(WITNESS, 0700));
	PUT(WITNESS, "events/unwind/collecting/enable", "1");
	PUT(DIR, "events/unwind/collecting/enable", "1");
	start_sleepers(_metadata, self);

	PUT(DIR, control, "%d", value);
	EXPECT_NE(NULL, strstr(read_string(WITNESS, "trace"), "collecting:"));
	EXPECT_EQ(NULL, strstr(read_string(DIR, file), "collecting:"));
	EXPECT_EQ(NR_SLEEPERS, count_joined(read_string(DIR, file)));
}

TEST_F_TIMEOUT(stop, comes_before_the_collection, TIMEOUT)
{
	check_order(_metadata, self, "tracing_on", 0, "trace");
}

TEST_F_TIMEOUT(stop, snapshot_comes_before_the_collection, TIMEOUT)
{
	PUT(DIR, "snapshot", "1");
	check_order(_metadata, self, "snapshot", 1, "snapshot");
}

TEST_F_TIMEOUT(stop, reads_the_same_each_time, TIMEOUT)
{
	char *text;
	long lost;

	start_sleepers(_metadata, self);
	fire(_metadata, "traceoff");
	lost = overruns(self->cpu);

	text = read_string(DIR, "trace");
	EXPECT_EQ(NR_SLEEPERS, count_joined(text));
	EXPECT_EQ(NULL, strstr(text, MISSING));
	EXPECT_EQ(0, strcmp(text, read_string(DIR, "trace")));
	wake_sleepers(_metadata, self);
	EXPECT_EQ(0, strcmp(text, read_string(DIR, "trace")));
	EXPECT_EQ(lost, overruns(self->cpu));
}

TEST_F_TIMEOUT(stop, tasks_that_wake_overwrite_nothing, TIMEOUT)
{
	long lost;

	start_sleepers(_metadata, self);
	fire(_metadata, "traceoff");
	lost = overruns(self->cpu);
	wake_sleepers(_metadata, self);
	EXPECT_EQ(lost, overruns(self->cpu));
	EXPECT_EQ(NR_SLEEPERS, count_joined(read_string(DIR, "trace")));
}

TEST_F_TIMEOUT(stop, pipe_has_every_stack_before_its_end, TIMEOUT)
{
	start_sleepers(_metadata, self);
	PUT(DIR, "tracing_on", "0");
	EXPECT_EQ(NR_SLEEPERS, count_joined(read_string(DIR, "trace_pipe")));
}

TEST_F_TIMEOUT(stop, pipe_has_every_stack_after_a_trigger, TIMEOUT)
{
	start_sleepers(_metadata, self);
	fire(_metadata, "traceoff");
	EXPECT_EQ(NR_SLEEPERS, count_joined(read_string(DIR, "trace_pipe")));
}

TEST_F_TIMEOUT(stop, searches_no_trace_that_has_no_new_cookie, TIMEOUT)
{
	start_sleepers(_metadata, self);
	wake_sleepers(_metadata, self);
	PUT(DIR, "tracing_on", "0");
	PUT(TRACEFS, "dynamic_events", "p:unwind/searching ring_buffer_read_start");
	ASSERT_EQ(0, mkdir(WITNESS, 0700));
	PUT(WITNESS, "events/unwind/searching/enable", "1");

	PUT(DIR, "tracing_on", "1");
	PUT(DIR, "tracing_on", "0");
	PUT(WITNESS, "events/unwind/searching/enable", "0");
	EXPECT_EQ(NULL, strstr(read_string(WITNESS, "trace"), "searching:"));
}

TEST_F_TIMEOUT(stop, snapshot_by_a_trigger, TIMEOUT)
{
	char *text;

	start_sleepers(_metadata, self);
	fire(_metadata, "snapshot");
	wake_sleepers(_metadata, self);
	text = read_string(DIR, "snapshot");
	EXPECT_EQ(NR_SLEEPERS, count_joined(text));
	EXPECT_EQ(0, strcmp(text, read_string(DIR, "snapshot")));
}

/*
 * The trace's header must count a stack that was overwritten while its cookie survived.  The
 * thread changes CPUs between the two, and only the second CPU's buffer wraps around.
 */
TEST_F_TIMEOUT(stop, counts_a_stack_that_was_overwritten, TIMEOUT)
{
	int other = self->cpu + 1;
	char *text;

	PUT(DIR, "events/syscalls/sys_enter_sched_setaffinity/trigger",
	    "userstacktrace_delay:1 if common_pid == %d", getpid());
	ASSERT_EQ(0, move_to_cpu(other));
	ASSERT_EQ(0, wrap_around(other));
	PUT(DIR, "tracing_on", "0");

	text = read_string(DIR, "trace");
	ASSERT_EQ(-1, count_joined(text));
	EXPECT_NE(NULL, strstr(text, MISSING "1\n")) TH_LOG("%.1000s", text);
}

/* Waits in io_uring.  Each write to @fd runs the task's work, and none ends the system call. */
static void wait_in_io_uring(int fd)
{
	struct io_uring_params params = {
		.flags = IORING_SETUP_NO_SQARRAY | IORING_SETUP_CQSIZE, .cq_entries = 16384,
	};
	const int prot = PROT_READ | PROT_WRITE, uring = syscall(SYS_io_uring_setup, 1, &params);
	char *ring = mmap(NULL, getpagesize(), prot, MAP_SHARED, uring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *sqe = mmap(NULL, sizeof(*sqe), prot, MAP_SHARED, uring,
					IORING_OFF_SQES);

	*sqe = (struct io_uring_sqe) {
		.opcode = IORING_OP_POLL_ADD, .fd = fd, .len = IORING_POLL_ADD_MULTI,
		.poll_events = POLLIN,
	};
	*(__u32 *)(ring + params.sq_off.tail) = 1;
	syscall(SYS_io_uring_enter, uring, 1, params.cq_entries, IORING_ENTER_GETEVENTS, NULL, 0);
	_exit(1);
}

/*
 * io_uring runs task work inside the system call, so the thread's stack is written early on,
 * and is then overwritten.  The thread's later events must still have a stack when the trace
 * stops.
 */
TEST_F_TIMEOUT(stop, thread_that_stays_in_the_kernel_after_its_walk, TIMEOUT)
{
	int event = eventfd(0, 0);
	pid_t child = fork_stopped();

	if (!child)
		wait_in_io_uring(event);
	PUT(DIR, "events/sched/sched_switch/filter", "prev_pid == %d", child);
	PUT(DIR, "trace_options", "userstacktrace_delay");
	PUT(DIR, "events/sched/sched_switch/enable", "1");
	kill(child, SIGCONT);
	ASSERT_TRUE(falls_asleep_in(child, SYS_io_uring_enter));

	while (overruns(self->cpu) < 100) {
		ASSERT_EQ(0, eventfd_write(event, 1));
		usleep(1000);
	}
	PUT(DIR, "tracing_on", "0");
	ASSERT_TRUE(falls_asleep_in(child, SYS_io_uring_enter));
	EXPECT_LT(10, count_joined(read_string(DIR, "trace")));
}

TEST_HARNESS_MAIN
