// SPDX-License-Identifier: GPL-2.0
/* Side tables for code that is in no file with a name. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../jit.h"
#include "side.h"

#define FLAGS	(UNWIND_SIDE_REQUESTS | UNWIND_SIDE_RANGES)

FIXTURE(range) {
	int				supplier;
	char				*code;
	struct unwind_side_claim	request;
	struct unwind_side_range	range;
};

/* Maps a page of code between two guards, so that it merges with no other mapping. */
static char *map_code(char *at)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;

	at = at ?: (char *)mmap(NULL, 3 * PAGE, PROT_NONE, flags, -1, 0) + PAGE;
	if (mmap(at, PAGE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) != at)
		return NULL;
	copy_code(at, side_code + ENTRY_PLAIN);
	return mprotect(at, PAGE, PROT_READ | PROT_EXEC) ? NULL : at;
}

FIXTURE_SETUP(range)
{
	ASSERT_EQ(0, side_setup());
	self->code = map_code(NULL);
	ASSERT_NE(NULL, self->code);
	self->supplier = supplier_new(FLAGS);
	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_ATTACH, getpid()));
}

FIXTURE_TEARDOWN(range)
{
}

/* Takes the next request for a range.  Requests for files are closed unanswered. */
static int next_range(FIXTURE_DATA(range) *self, int timeout_ms)
{
	for (;;) {
		int err;

		poll(&(struct pollfd) { self->supplier, POLLIN }, 1, timeout_ms);
		err = supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_NEXT, (long)&self->request) ?:
		      supplier_ioctl(self->request.fd, UNWIND_SIDE_IOC_RANGE, (long)&self->range);
		if (err != -ENOTTY)
			return err;
		close(self->request.fd);
	}
}

static int scan(FIXTURE_DATA(range) *self)
{
	return supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_SCAN, getpid()) ?:
	       next_range(self, 0);
}

static int answer(FIXTURE_DATA(range) *self)
{
	const struct sf_func function = {
		self->range.start, CODE_SLOT, SF_ROWS(SF_SP(0, CODE_FRAME, -16))
	};
	char table[256];
	struct unwind_side_answer answer = {
		.claim = self->request,
		.table = (long)table,
		.table_size = sf_build(table, sizeof(table), &(struct sf_format) { 3, true },
				       &function, 1),
	};

	return supplier_ioctl(self->request.fd, UNWIND_SIDE_IOC_ANSWER, (long)&answer);
}

static pid_t subject_at(const char *code)
{
	pid_t child = fork_as(0);

	if (!child)
		be_subject_at(code);
	return advance(child) ? -1 : child;
}

TEST_F(range, is_described_and_read_by_its_addresses)
{
	char code[2 * PAGE];

	ASSERT_EQ(0, scan(self));
	EXPECT_EQ((__u64)self->code, self->range.start);
	EXPECT_EQ((__u64)self->code + PAGE, self->range.end);
	EXPECT_EQ(getpid(), self->range.tid);
	EXPECT_EQ(getpid(), self->range.pid);

	EXPECT_EQ(PAGE, pread(self->request.fd, code, sizeof(code), self->range.start));
	EXPECT_EQ(0, memcmp(self->code, code, PAGE));
	EXPECT_EQ(-1, pread(self->request.fd, code, 1, self->range.start - 1));
	EXPECT_EQ(0, pread(self->request.fd, code, 1, self->range.end));
}

TEST_F(range, table_serves_a_child_too)
{
	EXPECT_EQ(CUT_SHORT, run_subject(subject_at(self->code)));
	while (!next_range(self, 0))
		close(self->request.fd);

	ASSERT_EQ(0, scan(self) ?: answer(self));
	EXPECT_EQ(WHOLE, run_subject(subject_at(self->code)));
}

TEST_F(range, walk_asks_and_waits)
{
	pid_t subject = subject_at(self->code);
	static struct recorder rec;

	ASSERT_EQ(0, let_wait(self->supplier, 10000, 0));
	ASSERT_EQ(0, start_subject(&rec, subject, "syscalls/sys_enter_getppid"));
	ASSERT_EQ(0, next_range(self, 10000));
	EXPECT_EQ(subject, self->range.tid);
	/* The request goes out before the walk decides to wait, so waits must stay on till then. */
	ASSERT_TRUE(falls_into_d_state(subject));
	ASSERT_EQ(0, answer(self) ?: let_wait(self->supplier, 0, 0));
	EXPECT_EQ(WHOLE, finish_subject(&rec, subject));
}

TEST_F(range, table_goes_when_the_code_may_change)
{
	ASSERT_EQ(0, scan(self) ?: answer(self));
	ASSERT_EQ(0, mprotect(self->code, PAGE, PROT_READ | PROT_WRITE));
	ASSERT_EQ(0, mprotect(self->code, PAGE, PROT_READ | PROT_EXEC));
	EXPECT_EQ(CUT_SHORT, run_subject(subject_at(self->code)));
}

TEST_F(range, new_code_gets_no_answer_that_was_for_the_old)
{
	char byte;

	ASSERT_EQ(0, scan(self));
	ASSERT_EQ(self->code, map_code(self->code));
	EXPECT_EQ(-1, pread(self->request.fd, &byte, 1, self->range.start));
	EXPECT_EQ(ESTALE, errno);
	answer(self);
	EXPECT_EQ(CUT_SHORT, run_subject(subject_at(self->code)));
}

TEST_F(range, each_process_that_is_scanned_is_asked_for)
{
	pid_t subject;

	ASSERT_EQ(0, scan(self) ?: answer(self));
	subject = subject_at(self->code);
	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_SCAN, subject));
	ASSERT_EQ(0, next_range(self, 0));
	EXPECT_EQ(subject, self->range.pid);
}

TEST_F(range, real_time_task_asks_too)
{
	pid_t subject = subject_at(self->code);

	ASSERT_EQ(0, sched_setscheduler(subject, SCHED_FIFO, &(struct sched_param) { 1 }));
	EXPECT_EQ(CUT_SHORT, run_subject(subject));
	ASSERT_EQ(0, next_range(self, 0));
	EXPECT_EQ((__u64)self->code, self->range.start);
}

TEST_F(range, table_goes_when_its_memfd_is_written)
{
	int fd = memfd_create("code", 0);

	ASSERT_EQ(0, write_code(fd));
	ASSERT_EQ(self->code, mmap(self->code, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
				   fd, 0));
	ASSERT_EQ(0, scan(self) ?: answer(self));
	EXPECT_EQ(WHOLE, run_subject(subject_at(self->code)));

	/* File timestamps are coarse, so let the clock move on before the write. */
	usleep(50000);
	ASSERT_EQ(0, write_code(fd));
	EXPECT_EQ(CUT_SHORT, run_subject(subject_at(self->code)));
	ASSERT_EQ(-EAGAIN, next_range(self, 0));
	EXPECT_EQ(CUT_SHORT, run_subject(subject_at(self->code)));
}

TEST_F(range, is_opt_in)
{
	EXPECT_EQ(-EINVAL, supplier_new(UNWIND_SIDE_RANGES));
	self->supplier = supplier_new(UNWIND_SIDE_REQUESTS);
	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_ATTACH, getpid()));
	EXPECT_EQ(CUT_SHORT, run_subject(subject_at(self->code)));
	EXPECT_EQ(-EAGAIN, scan(self));
}

TEST_F(range, most_of_a_process)
{
	for (int i = 0; i < UNWIND_SIDE_MAX_RANGES; i++) {
		ASSERT_EQ(0, scan(self));
		close(self->request.fd);
		ASSERT_EQ(self->code, map_code(self->code));
	}
	EXPECT_EQ(-EAGAIN, scan(self));
}

TEST_HARNESS_MAIN
