// SPDX-License-Identifier: GPL-2.0
/* The limits of remote walks, and of the reads that they leave stuck.  See limited.h. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../core/limited.h"
#include "../registered/fuse_tables.h"

#define MAX_SLEEPERS	70

static pid_t sleepers[MAX_SLEEPERS];
static int nr_sleepers;

static void end_sleepers(void)
{
	for (; nr_sleepers; nr_sleepers--) {
		kill(sleepers[nr_sleepers - 1], SIGKILL);
		wait_status(sleepers[nr_sleepers - 1]);
	}
}

FIXTURE(limit) {};

FIXTURE_SETUP(limit)
{
	ASSERT_EQ(0, limits_setup());
}

FIXTURE_TEARDOWN(limit)
{
	end_sleepers();
	EXPECT_EQ(0, limits_teardown());
}

/* Forks a child that will sleep @depth calls down, once fall_asleep() lets it run. */
static pid_t new_sleeper(int depth)
{
	pid_t child = fork_stopped();

	if (!child)
		_exit(deep_syscall(expected, depth, SYS_ppoll, 0, 0, 0, 0));
	if (child < 0 || nr_sleepers == MAX_SLEEPERS)
		abort();
	return sleepers[nr_sleepers++] = child;
}

static bool fall_asleep(pid_t child)
{
	return !kill(child, SIGCONT) && falls_asleep_in(child, SYS_ppoll);
}

/* Records the sleep of every later child.  The children all stay on one CPU. */
static int record_sleepers(void)
{
	int cpu = allowed_cpu(0), err = attr_init_tracepoint(&attr, "syscalls/sys_enter_ppoll");

	attr.inherit = 1;
	return err ?: move_to_cpu(cpu) ?: recorder_open(&rec, &attr, 0, cpu);
}

/* Reads the user frames of /proc/@tid/callchain into stack.  Returns 0 or a negative errno. */
static int read_callchain(pid_t tid)
{
	char line[256];
	FILE *file;
	int err;

	snprintf(line, sizeof(line), "/proc/%d/callchain", tid);
	file = fopen(line, "r");
	if (!file)
		return -errno;
	for (stack.nr = 0; fgets(line, sizeof(line), file);) {
		__u64 ip;

		if (sscanf(line, "user %llx", &ip) != 1)
			continue;
		if (stack.nr == MAX_DEPTH)
			abort();
		stack.ips[stack.nr++] = ip;
	}
	err = ferror(file) ? -errno : 0;
	fclose(file);
	return err;
}

TEST_F_TIMEOUT(limit, depth_in_proc, TIMEOUT)
{
	ASSERT_TRUE(fall_asleep(new_sleeper(8150)));
	ASSERT_EQ(0, read_callchain(sleepers[0]));
	EXPECT_TRUE(is_whole(&stack, expected));

	ASSERT_TRUE(fall_asleep(new_sleeper(8181)));
	ASSERT_EQ(0, read_callchain(sleepers[1]));
	ASSERT_EQ(8181, stack.nr);
	EXPECT_EQ(0, memcmp(stack.ips, expected->ips, sizeof(stack.ips)));
}

TEST_F_TIMEOUT(limit, tracers_before_a_reader_of_proc, TIMEOUT)
{
	static struct recorder others[16];

	ASSERT_EQ(0, attr_init_tracepoint(&attr, "syscalls/sys_enter_ppoll"));
	for (int nr = 15; nr <= 16; nr++) {
		pid_t child = new_sleeper(5);

		for (int i = 0; i < nr; i++)
			ASSERT_EQ(0, recorder_open_foreign(&others[i], &attr, child));
		ASSERT_TRUE(fall_asleep(child));
		EXPECT_EQ(nr == 16 ? -EBUSY : 0, read_callchain(child));
		EXPECT_TRUE(nr == 16 || is_whole(&stack, expected));
	}
}

TEST_F_TIMEOUT(limit, collection_fills_three_quarters_of_a_ring_buffer, TIMEOUT)
{
	__u64 used, one;

	ASSERT_EQ(0, record_sleepers());
	ASSERT_TRUE(fall_asleep(new_sleeper(2000)));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	one = rec.page->data_head;
	ASSERT_LT(1024 * sizeof(__u64), one);

	for (used = one; used + one <= RING_SIZE / 4 * 3; used += one)
		ASSERT_TRUE(fall_asleep(new_sleeper(2000)));
	EXPECT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	EXPECT_EQ(used, rec.page->data_head);

	ASSERT_TRUE(fall_asleep(new_sleeper(2000)));
	EXPECT_EQ(-1, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	EXPECT_EQ(ENOBUFS, errno);
	while (recorder_next(&rec))
		;
	EXPECT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	EXPECT_EQ(used + one, rec.page->data_head);
}

static int reopen_as(uid_t user, int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	setfsuid(user);
	fd = open(path, O_RDONLY);
	setfsuid(0);
	return fd;
}

/* Starts a sleeper whose walk needs the table at @offset in @fd. */
static pid_t sleeper_with_table(int fd, off_t offset)
{
	void *table = add_table_in_file(fd, offset);
	pid_t child = new_sleeper(5);

	munmap(table, PAGE);
	return table && fall_asleep(child) ? child : -1;
}

/* Leaves @nr reads stuck on a new file system.  Returns whether one more read then works. */
static bool works_after_stuck_reads(uid_t user, int nr)
{
	int fd = reopen_as(user, fuse_tables_open(nr + 1));
	pid_t last = sleeper_with_table(fd, nr * PAGE);
	bool works;

	if (last < 0 || record_sleepers())
		abort();
	for (int i = 0; i < nr; i++)
		sleeper_with_table(fd, i * PAGE);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	fuse_server->never_answers = true;
	ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, PERF_DEFERRED_FLUSH_NOWAIT);
	while (fuse_server->unanswered < nr)
		usleep(1000);
	fuse_server->never_answers = false;

	works = !read_callchain(last) && stack.nr > 1;
	recorder_close(&rec);
	end_sleepers();
	return works;
}

TEST_F_TIMEOUT(limit, stuck_reads, 3 * TIMEOUT)
{
	/* At most 32 reads may be stuck on one file system. */
	EXPECT_FALSE(works_after_stuck_reads(ALICE, 32));
	/* At most 64 may be stuck for one user. */
	EXPECT_TRUE(works_after_stuck_reads(ALICE, 31));
	EXPECT_FALSE(works_after_stuck_reads(ALICE, 1));
	/* At most 256 may be stuck on the machine. */
	for (int i = 1; i <= 6; i++)
		EXPECT_TRUE(works_after_stuck_reads(ALICE + i, 31));
	EXPECT_TRUE(works_after_stuck_reads(ALICE + 7, 5));
	EXPECT_FALSE(works_after_stuck_reads(ALICE + 8, 1));
}

TEST_HARNESS_MAIN
