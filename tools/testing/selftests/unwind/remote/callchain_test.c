// SPDX-License-Identifier: GPL-2.0
/* /proc/PID/callchain, and the tasks that have no user stack. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "../expected.h"

static struct expected_stack *expected;

/* What the last read_callchain() found. */
static struct stack stack;
static int nr_kernel;
static char kernel_frames[4096], end[64];

static int read_callchain(pid_t tid)
{
	char line[256];
	FILE *file;
	int err;

	snprintf(line, sizeof(line), "/proc/%d/callchain", tid);
	file = fopen(line, "r");
	if (!file)
		return -errno;

	stack.nr = 0;
	nr_kernel = 0;
	*kernel_frames = '\0';
	*end = '\0';
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "user %llx", &stack.ips[stack.nr]) == 1) {
			stack.nr++;
		} else if (sscanf(line, "end %63[^\n]", end) != 1) {
			strncat(kernel_frames, line,
				sizeof(kernel_frames) - strlen(kernel_frames) - 1);
			nr_kernel++;
		}
	}
	err = ferror(file) ? -errno : 0;
	fclose(file);
	return err;
}

FIXTURE(asleep) {
	pid_t	child;
	int	pipe[2];
};

/* The kernel never restarts epoll_pwait(), so any wake-up would make the child fail. */
FIXTURE_SETUP(asleep)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	expected = expected_new();
	ASSERT_EQ(0, pipe(self->pipe));
	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, self->pipe[0], &event));
	self->child = fork();
	if (!self->child) {
		_exit(setresgid(ALICE, ALICE, ALICE) || setresuid(ALICE, ALICE, ALICE) ||
		      prctl(PR_SET_DUMPABLE, 1) || prctl(PR_SET_PTRACER, getppid()) ||
		      prctl(PR_SET_PDEATHSIG, SIGKILL) ||
		      deep_syscall(expected, 300, SYS_epoll_pwait, epoll, (long)&event, 1,
				   -1) != 1);
	}
	ASSERT_TRUE(falls_asleep_in(self->child, SYS_epoll_pwait));
}

FIXTURE_TEARDOWN(asleep)
{
	EXPECT_EQ(1, write(self->pipe[1], "", 1));
	EXPECT_EQ(0, wait_status(self->child));
}

TEST_F(asleep, both_halves)
{
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, read_callchain(self->child));
		EXPECT_TRUE(is_whole(&stack, expected));
		EXPECT_NE(NULL, strstr(kernel_frames, "sys_epoll_pwait+"));
	}
}

TEST_F(asleep, user_half_for_its_owner)
{
	ASSERT_EQ(0, setresgid(ALICE, ALICE, 0) || setresuid(ALICE, ALICE, 0));
	ASSERT_EQ(0, read_callchain(self->child));
	EXPECT_TRUE(is_whole(&stack, expected));
	EXPECT_EQ(0, nr_kernel);
}

TEST_F(asleep, nothing_for_another_user)
{
	char path[32], byte;
	int fd;

	/* Open the file as root, to see that read() checks the reader too. */
	snprintf(path, sizeof(path), "/proc/%d/callchain", self->child);
	fd = open(path, O_RDONLY);
	ASSERT_EQ(0, setresgid(BOB, BOB, 0) || setresuid(BOB, BOB, 0));
	EXPECT_EQ(-EACCES, read_callchain(self->child));
	EXPECT_EQ(-1, read(fd, &byte, 1));
	EXPECT_EQ(EPERM, errno);
}

static void *read_often(void *arg)
{
	char path[32], text[64];
	long failures = 0;

	snprintf(path, sizeof(path), "/proc/%d/callchain", *(pid_t *)arg);
	for (int i = 0; i < 5; i++) {
		int fd = open(path, O_RDONLY);

		failures += read(fd, text, sizeof(text)) != sizeof(text);
		close(fd);
	}
	return (void *)failures;
}

TEST_F_TIMEOUT(asleep, several_readers, 240)
{
	pthread_t readers[4];
	void *failures;

	for (int i = 0; i < ARRAY_SIZE(readers); i++)
		ASSERT_EQ(0, pthread_create(&readers[i], NULL, read_often, &self->child));
	for (int i = 0; i < ARRAY_SIZE(readers); i++) {
		ASSERT_EQ(0, pthread_join(readers[i], &failures));
		EXPECT_EQ(NULL, failures);
	}
}

static __frame void spin(bool *ready)
{
	void *word;

	expect_callers(expected, 0);
	asm volatile(ASM_ADDRESS("1f") ASM_STORE("%[pc]") ASM_SET_BYTE "1:" ASM_JUMP("1b")
		     : [word] "=&r" (word), [pc] "=m" (expected->ips[0]),
		       [byte] BYTE_OPERAND(*ready)
		     : [one] "r" (1) : "memory");
}

TEST(running_in_user_space)
{
	bool *ready = (bool *)expected_new();
	pid_t child;

	expected = expected_new();
	child = fork_stopped();
	if (!child)
		spin(ready);
	kill(child, SIGCONT);
	while (!__atomic_load_n(ready, __ATOMIC_ACQUIRE))
		usleep(1000);

	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(0, read_callchain(child));
		EXPECT_TRUE(is_whole(&stack, expected));
	}
}

TEST(stopped_by_a_debugger)
{
	pid_t child;

	expected = expected_new();
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		_exit(deep_syscall(expected, 5, SYS_tkill, gettid(), SIGSTOP, 0, 0));
	}
	ASSERT_TRUE(WIFSTOPPED(wait_status(child)));
	ASSERT_EQ(0, read_callchain(child));
	EXPECT_TRUE(is_whole(&stack, expected));
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, 0, 0));
	EXPECT_EQ(0, wait_status(child));
}

TEST(the_reader_itself)
{
	ASSERT_EQ(0, read_callchain(getpid()));
	EXPECT_NE(NULL, strstr(kernel_frames, "proc_pid_callchain+"));
	EXPECT_GT(stack.nr, 0);
}

TEST(zombie)
{
	pid_t child = fork();
	siginfo_t info;

	if (!child)
		_exit(0);
	ASSERT_EQ(0, waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	ASSERT_EQ(0, read_callchain(child));
	EXPECT_STREQ("none", end);
	EXPECT_EQ(0, stack.nr);
}

TEST(kernel_thread)
{
	ASSERT_EQ(0, read_callchain(2));
	EXPECT_NE(NULL, strstr(kernel_frames, "kthreadd+"));
	EXPECT_STREQ("none", end);
}

static pid_t other_thread(void)
{
	DIR *dir = opendir("/proc/self/task");
	struct dirent *entry;
	pid_t tid = 0;

	while (dir && (entry = readdir(dir))) {
		if (atoi(entry->d_name) > 0 && atoi(entry->d_name) != gettid())
			tid = atoi(entry->d_name);
	}
	if (dir)
		closedir(dir);
	return tid;
}

/* An io_uring worker has the process's memory, but registers that were never in user space. */
TEST(io_uring_worker)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1 };
	int ring = syscall(SYS_io_uring_setup, 1, &params);
	struct perf_event_attr attr;
	static struct recorder rec;
	static struct history seen;

	ASSERT_GE(ring, 0);
	ASSERT_EQ(0, read_callchain(other_thread()));
	EXPECT_STREQ("none", end);

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	ASSERT_EQ(0, recorder_open(&rec, &attr, other_thread(), -1));
	while (!seen.nr_samples) {
		syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
		usleep(50000);
		ASSERT_EQ(0, history_read(&seen, &rec));
	}
	EXPECT_EQ(0, seen.samples[0].cookie);
	EXPECT_EQ(0, seen.nr_stacks);
}

TEST_HARNESS_MAIN
