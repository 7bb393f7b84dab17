// SPDX-License-Identifier: GPL-2.0
/* The states in which a task must not wait for the server of a registered table's file. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../core/reader.h"
#include "../jit.h"
#include "fuse_tables.h"

#define CGROUP	CGROUP_ROOT "/unwind-frozen"

FIXTURE(task) {};

FIXTURE_SETUP(task)
{
	expected = expected_new();
}

FIXTURE_TEARDOWN(task) {}

/* Like start_reader(), but the child's walk needs a table from a server that never answers. */
static pid_t start_reader_of_hung_table(int *pipe_fd)
{
	int fd = fuse_tables_open(1);
	void *table = add_table_in_file(fd, 0);
	pid_t child = table ? start_reader(pipe_fd, 5) : -1;

	munmap(table, PAGE);
	if (child < 0 || posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED))
		return -1;
	fuse_server->never_answers = true;
	return child;
}

static bool was_cut_short(void)
{
	return !history_read(&seen, &rec) && stack_of(&seen, 0) && !fuse_server->unanswered &&
	       stack_of(&seen, 0)->status == UNWIND_USER_END_UNREADABLE;
}

static bool start_freezing(pid_t child)
{
	return (!mkdir(CGROUP, 0755) || errno == EEXIST) &&
	       !append_line(CGROUP, "cgroup.procs", "%d", child) &&
	       !append_line(CGROUP, "cgroup.freeze", "1");
}

static bool is_frozen(void)
{
	return strstr(read_string(CGROUP, "cgroup.events"), "frozen 1");
}

/* The freezer wakes the child, whose walk runs before it is frozen. */
TEST_F(task, freezing_waits_for_no_server)
{
	int fd;
	pid_t child = start_reader_of_hung_table(&fd);

	ASSERT_LT(0, child);
	ASSERT_TRUE(start_freezing(child));
	while (!is_frozen() && !fuse_server->unanswered)
		usleep(10000);
	EXPECT_TRUE(was_cut_short());

	kill(child, SIGKILL);
	wait_status(child);
	rmdir(CGROUP);
}

TEST_F(task, freezing_ends_a_wait_for_a_server)
{
	for (int async = 0; async < 2; async++) {
		pid_t child;
		int fd;

		fuse_reads_async = async;
		child = start_reader_of_hung_table(&fd);
		ASSERT_LT(0, child);
		ASSERT_EQ(1, write(fd, "x", 1));
		while (!fuse_server->unanswered)
			usleep(10000);

		ASSERT_TRUE(start_freezing(child));
		for (int i = 0; i < 1000 && !is_frozen(); i++)
			usleep(10000);
		EXPECT_TRUE(is_frozen())
			TH_LOG("with%s FUSE_ASYNC_READ", async ? "" : "out");

		kill(child, SIGKILL);
		wait_status(child);
		kill(fuse_server->pid, SIGKILL);
		recorder_close(&rec);
		rmdir(CGROUP);
	}
}

TEST_F(task, dying_waits_for_no_server)
{
	int fd;
	pid_t child = start_reader_of_hung_table(&fd);

	ASSERT_LT(0, child);
	kill(child, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_status(child));
	EXPECT_TRUE(was_cut_short());
}

TEST_F(task, flusher_waits_for_no_server)
{
	pid_t child;
	int fd;

	ASSERT_EQ(0, prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0));
	child = start_reader_of_hung_table(&fd);
	ASSERT_LT(0, child);
	ASSERT_EQ(1, write(fd, "x", 1));
	EXPECT_EQ(0, wait_status(child));
	EXPECT_TRUE(was_cut_short());
}

/*
 * A walk that finds its table in the page cache must not start readahead, which could wait for
 * the server.  A fault on page 0 reads 16 pages, and marks page 12 so that its first use starts
 * the next readahead.  The table is in page 12.
 */
TEST_F(task, cached_table_starts_no_readahead)
{
	int pipe_fd, fd = fuse_tables_open(64);
	char *first = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
	pid_t child;

	ASSERT_NE(NULL, add_table_in_file(fd, 12 * PAGE));
	child = start_reader(&pipe_fd, 5);
	ASSERT_LT(0, child);
	ASSERT_EQ(0, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	ASSERT_NE(0, *first);
	fuse_server->never_answers = true;

	ASSERT_EQ(1, write(pipe_fd, "x", 1));
	while (!fuse_server->unanswered && !waitpid(child, NULL, WNOHANG))
		usleep(10000);
	ASSERT_EQ(0, fuse_server->unanswered);
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

TEST_HARNESS_MAIN
