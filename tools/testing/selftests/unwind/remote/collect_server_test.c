// SPDX-License-Identifier: GPL-2.0
/* Collecting the stack of a task whose registered table is in a file with a hung server. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../registered/fuse_tables.h"
#include "../registered/registered.h"
#include "../session.h"

#define TIMEOUT		240

static struct recorder rec;
static struct history seen;
static struct expected_stack *expected;

static int flush(struct recorder *recorder)
{
	return ioctl(recorder->fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0) ? -errno : 0;
}

FIXTURE(collect) {};

FIXTURE_SETUP(collect)
{
	expected = expected_new();
}

FIXTURE_TEARDOWN(collect) {}

static struct jit jit;
static pid_t stuck_tid;
static bool flushed;

static void *call_jit(void *arg)
{
	if (!recorder_open_trigger(&rec, 0)) {
		__atomic_store_n(&stuck_tid, gettid(), __ATOMIC_RELEASE);
		jit_call(jit.text, expected);
	}
	return NULL;
}

static void *flush_in_thread(void *arg)
{
	long err = flush(&rec);

	__atomic_store_n(&flushed, true, __ATOMIC_RELEASE);
	return (void *)err;
}

/* The task's own walk hangs on its table, and then so does the remote walk. */
TEST_F_TIMEOUT(collect, table_on_a_hung_file_system, TIMEOUT)
{
	pthread_t stuck, tracer;
	void *pages, *result;
	int fd, maps;

	ASSERT_EQ(0, jit_init(&jit));
	pages = jit_table_pages(&jit);
	fd = fuse_file_open(pages, 2 * PAGE);
	ASSERT_GE(fd, 0);
	ASSERT_EQ(pages, mmap(pages, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0));
	ASSERT_EQ(0, jit_add(&jit));
	ASSERT_EQ(0, madvise(pages, 2 * PAGE, MADV_DONTNEED));
	ASSERT_EQ(0, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	kill(fuse_server->pid, SIGSTOP);
	ASSERT_LT(0, waitpid(fuse_server->pid, NULL, WUNTRACED));

	ASSERT_EQ(0, pthread_create(&stuck, NULL, call_jit, NULL));
	while (!__atomic_load_n(&stuck_tid, __ATOMIC_ACQUIRE))
		usleep(1000);
	ASSERT_TRUE(falls_asleep_in(stuck_tid, SYS_getppid));

	EXPECT_EQ(-1, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, PERF_DEFERRED_FLUSH_NOWAIT));
	EXPECT_EQ(EAGAIN, errno);

	/* Each mmap() and munmap() needs mmap_lock for writing, so no walk may be holding it. */
	ASSERT_EQ(0, pthread_create(&tracer, NULL, flush_in_thread, NULL));
	for (maps = 0; !__atomic_load_n(&flushed, __ATOMIC_ACQUIRE); maps++) {
		munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
		usleep(10000);
	}
	ASSERT_EQ(0, pthread_join(tracer, &result));
	EXPECT_EQ(NULL, result);
	EXPECT_GT(maps, 3);

	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(ends_after(stack_of(&seen, 0), expected, 1, UNWIND_USER_END_UNREADABLE));

	/* The task's own walk gives up too. */
	ASSERT_EQ(0, pthread_join(stuck, NULL));
	kill(fuse_server->pid, SIGCONT);
	close(fd);
	munmap(pages, 2 * PAGE);
}

/* Only the remote walk wants the table, and the stopped server blocks even the start of a read. */
TEST_F_TIMEOUT(collect, sleeper_with_a_table_on_a_hung_file_system, TIMEOUT)
{
	pid_t child;
	int fd = fuse_tables_open(1);

	ASSERT_NE(NULL, add_table_in_file(fd, 0));
	child = fork_stopped();
	if (!child)
		deep_syscall(expected, 5, SYS_ppoll, 0, 0, 0, 0);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_ppoll", child, -1));
	kill(child, SIGCONT);
	ASSERT_TRUE(falls_asleep_in(child, SYS_ppoll));

	ASSERT_EQ(0, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	kill(fuse_server->pid, SIGSTOP);
	ASSERT_LT(0, waitpid(fuse_server->pid, NULL, WUNTRACED));
	EXPECT_EQ(0, flush(&rec));
	kill(fuse_server->pid, SIGCONT);
	EXPECT_EQ(0, flush(&rec));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(2, seen.nr_stacks);
	EXPECT_TRUE(ends_after(&seen.stacks[0], expected, 1, UNWIND_USER_END_UNREADABLE));
	EXPECT_TRUE(is_whole(&seen.stacks[1], expected));
	kill(child, SIGKILL);
	wait_status(child);
	close(fd);
}

TEST_HARNESS_MAIN
