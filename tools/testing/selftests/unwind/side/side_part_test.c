// SPDX-License-Identifier: GPL-2.0
/* A table for one part of a file stands in for the whole table, for as long as that is right. */
#include <fcntl.h>
#include <poll.h>

#include "../../kselftest_harness.h"
#include "../builder.h"
#include "side.h"

#define GETPPID		"syscalls/sys_enter_getppid"
#define FOR_EVER	UNWIND_SIDE_MAX_WAIT_MS

static struct recorder rec;

/* A subject has run CODE, and its walk has asked for the file and for its first part. */
FIXTURE(part) {
	int				supplier;
	pid_t				subject;
	struct unwind_side_claim	request;
	struct unwind_side_part		part;
};

FIXTURE_SETUP(part)
{
	struct unwind_side_claim file;

	ASSERT_EQ(0, side_setup());
	self->supplier = supplier_new(UNWIND_SIDE_REQUESTS);
	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_ATTACH, getpid()));
	ASSERT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	ASSERT_EQ(0, next_request(self->supplier, &self->request));

	/* No walk is to wait for this program and its libraries. */
	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_SCAN, getpid()));
	while (!next_request_now(self->supplier, &file))
		ASSERT_EQ(0, give_none(self->supplier, file));
	self->part.answer = answer_for(self->request, 0);
}

FIXTURE_TEARDOWN(part)
{
	close(self->supplier);
}

#define NEXT_PART()	supplier_ioctl(self->request.fd, UNWIND_SIDE_IOC_NEXT_PART, \
				       (long)&self->part.start)
#define ANSWER_PART()	supplier_ioctl(self->request.fd, UNWIND_SIDE_IOC_ANSWER_PART, \
				       (long)&self->part)
#define RUN_SUBJECT()	run_subject(new_subject(0, CODE, ENTRY_PLAIN))

#define START_WAITING(entry, event) do {					\
	self->subject = new_subject(0, CODE, entry);				\
	ASSERT_EQ(0, start_subject(&rec, self->subject, event));		\
	ASSERT_TRUE(falls_into_d_state(self->subject));				\
} while (0)

static bool is_readable(int fd)
{
	return poll(&(struct pollfd) { fd, POLLIN }, 1, 0) == 1;
}

TEST_F(part, is_asked_for_once)
{
	self->part.start = 1;
	EXPECT_TRUE(is_readable(self->request.fd));
	ASSERT_EQ(0, NEXT_PART());
	EXPECT_EQ(0, self->part.start);

	EXPECT_EQ(CUT_SHORT, RUN_SUBJECT());
	EXPECT_FALSE(is_readable(self->request.fd));
	EXPECT_EQ(-EAGAIN, NEXT_PART());
}

TEST_F(part, gives_whole_stacks)
{
	ASSERT_EQ(0, ANSWER_PART());
	EXPECT_EQ(WHOLE, RUN_SUBJECT());
	EXPECT_FALSE(is_readable(self->request.fd));
}

TEST_F(part, ends_a_wait)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING(ENTRY_PLAIN, GETPPID);
	ASSERT_EQ(0, ANSWER_PART());
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));
}

TEST_F(part, without_the_rule_leaves_the_task_waiting_for_the_whole)
{
	static char empty[64];

	self->part.answer.table = (long)empty;
	self->part.answer.table_size = sf_build(empty, sizeof(empty),
						&(struct sf_format) { .version = 3 }, NULL, 0);
	ASSERT_EQ(0, ANSWER_PART());
	EXPECT_EQ(CUT_SHORT, RUN_SUBJECT());

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING(ENTRY_PLAIN, GETPPID);
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));
}

TEST_F(part, is_dropped_when_the_file_is_written)
{
	ASSERT_EQ(0, ANSWER_PART());
	ASSERT_EQ(WHOLE, RUN_SUBJECT());
	ASSERT_EQ(0, create_code(CODE, 0644));
	EXPECT_EQ(CUT_SHORT, RUN_SUBJECT());
}

TEST_F(part, is_dropped_with_its_supplier)
{
	ASSERT_EQ(0, ANSWER_PART());
	ASSERT_EQ(WHOLE, RUN_SUBJECT());
	close(self->supplier);
	EXPECT_EQ(CUT_SHORT, RUN_SUBJECT());
}

TEST_F(part, is_waited_for_in_exec_but_only_briefly)
{
	pid_t test = getpid();

	/* The wait is only for a supplier that has asked for a part a moment ago. */
	if (!fork()) {
		while (getppid() == test && !usleep(1000))
			NEXT_PART();
		_exit(0);
	}

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	for (int tries = 0; tries < 10 && !status_of(self->supplier).waits; tries++) {
		self->subject = new_subject(0, CODE, ENTRY_EXEC);
		ASSERT_EQ(0, start_subject(&rec, self->subject, "syscalls/sys_enter_execve"));
		ASSERT_EQ(CUT_SHORT, finish_subject(&rec, self->subject));
	}
	EXPECT_LT(0, status_of(self->supplier).waits);
}

TEST_F(part, that_is_malformed_or_unwanted_is_refused)
{
	const struct unwind_side_part good = self->part;

	self->part.start = 1;
	EXPECT_EQ(-EINVAL, ANSWER_PART());
	self->part.start = UNWIND_SIDE_PART_SIZE;
	EXPECT_EQ(-ENOENT, ANSWER_PART());

	self->part = (struct unwind_side_part) { .answer.claim = self->request };
	EXPECT_EQ(-EINVAL, ANSWER_PART());
	self->part = good;
	self->part.answer.claim.id++;
	EXPECT_EQ(-ENOENT, ANSWER_PART());

	self->part = good;
	EXPECT_EQ(0, ANSWER_PART());
	EXPECT_EQ(-ENOENT, ANSWER_PART());
}

TEST_HARNESS_MAIN
