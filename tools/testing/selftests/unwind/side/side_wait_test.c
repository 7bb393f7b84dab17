// SPDX-License-Identifier: GPL-2.0
/* A task may wait for a side table, but no supplier can hang it. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "side.h"

#define GETPPID		"syscalls/sys_enter_getppid"
/* This is longer than a test may run, so a task that waits it out fails the test. */
#define FOR_EVER	UNWIND_SIDE_MAX_WAIT_MS
#define MAX_AWAITED	8
#define CGROUP		"/sys/fs/cgroup/unwind-waiting"

static struct recorder rec;

/*
 * Answers the requests for this program and its libraries, so that no walk waits for their
 * tables.
 */
static int answer_for_own_files(int supplier)
{
	struct unwind_side_claim file;
	int err = supplier_ioctl(supplier, UNWIND_SIDE_IOC_SCAN, getpid());

	while (!err && !supplier_ioctl(supplier, UNWIND_SIDE_IOC_NEXT, (long)&file))
		err = give_none(supplier, file);
	return err;
}

FIXTURE(wait) {
	int				supplier;
	pid_t				subject;
	struct unwind_side_claim	request;
};

FIXTURE_SETUP(wait)
{
	ASSERT_EQ(0, side_setup());
	self->supplier = supplier_new(UNWIND_SIDE_REQUESTS);
	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_ATTACH, getpid()));
	ASSERT_EQ(0, answer_for_own_files(self->supplier));
}

FIXTURE_TEARDOWN(wait)
{
	close(self->supplier);
}

#define START_WAITING() do {							\
	self->subject = new_subject(0, CODE, ENTRY_PLAIN);			\
	ASSERT_EQ(0, start_subject(&rec, self->subject, GETPPID));		\
	ASSERT_TRUE(falls_into_d_state(self->subject));				\
} while (0)

TEST_F(wait, is_opt_in)
{
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	EXPECT_TRUE(has_request(self->supplier));
	EXPECT_EQ(0, status_of(self->supplier).waits);
}

TEST_F(wait, first_sample_is_whole)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_TRUE(falls_into_d_state(self->subject));
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));

	EXPECT_EQ(WHOLE, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	EXPECT_EQ(1, status_of(self->supplier).waits);
	EXPECT_LT(50000000, status_of(self->supplier).waited_ns);
}

TEST_F(wait, once_for_a_file_with_no_table)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(0, give_none(self->supplier, self->request));
	EXPECT_EQ(CUT_SHORT, finish_subject(&rec, self->subject));

	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	EXPECT_EQ(1, status_of(self->supplier).waits);
	EXPECT_FALSE(has_request(self->supplier));
}

TEST_F(wait, not_for_a_file_that_keeps_changing)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	for (int i = 0; i < MAX_AWAITED - 1; i++) {
		ASSERT_EQ(0, supply(self->supplier, CODE));
		ASSERT_EQ(0, create_code(CODE, 0644));
	}
	START_WAITING();
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));

	ASSERT_EQ(0, create_code(CODE, 0644));
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	EXPECT_TRUE(has_request(self->supplier));
}

TEST_F(wait, not_while_the_supplier_is_stuck)
{
	ASSERT_EQ(0, let_wait(self->supplier, 200, 0));
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	EXPECT_EQ(UNWIND_SIDE_STUCK, status_of(self->supplier).flags);

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	ASSERT_EQ(0, create_code(SCRATCH "/other", 0644));
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, SCRATCH "/other", ENTRY_PLAIN)));
	EXPECT_EQ(1, status_of(self->supplier).waits);

	/* A stuck supplier's tables are still used. */
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));

	/* The answer has shown that the supplier is alive, so tasks wait for it again. */
	self->subject = new_subject(0, SCRATCH "/other", ENTRY_PLAIN);
	ASSERT_EQ(0, start_subject(&rec, self->subject, GETPPID));
	ASSERT_TRUE(falls_into_d_state(self->subject));
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));
}

TEST_F(wait, brief_wait_needs_no_answer_and_happens_once)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, UNWIND_SIDE_BRIEF));
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	EXPECT_GE(1, status_of(self->supplier).waits);
	EXPECT_EQ(0, status_of(self->supplier).flags);

	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
}

TEST_F(wait, not_in_a_real_time_task)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	self->subject = new_subject(0, CODE, ENTRY_PLAIN);
	ASSERT_EQ(0, sched_setscheduler(self->subject, SCHED_FIFO, &(struct sched_param) { 1 }));
	EXPECT_EQ(CUT_SHORT, run_subject(self->subject));
	EXPECT_EQ(0, status_of(self->supplier).waits);
	EXPECT_TRUE(has_request(self->supplier));
}

TEST_F(wait, not_with_locked_memory)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	self->subject = fork_as(0);
	if (!self->subject && !mlockall(MCL_FUTURE))
		be_subject(open(CODE, O_RDONLY), ENTRY_PLAIN);
	ASSERT_EQ(0, advance(self->subject));
	EXPECT_EQ(CUT_SHORT, run_subject(self->subject));
	EXPECT_EQ(0, status_of(self->supplier).waits);
}

TEST_F(wait, ends_when_the_task_is_frozen)
{
	bool frozen = false;

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	mkdir(CGROUP, 0755);
	ASSERT_EQ(0, append_line(CGROUP, "cgroup.procs", "%d", self->subject));
	ASSERT_EQ(0, append_line(CGROUP, "cgroup.freeze", "1"));
	for (int i = 0; i < 100 && !frozen; i++) {
		usleep(100000);
		frozen = strstr(read_string(CGROUP, "cgroup.events"), "frozen 1");
	}
	EXPECT_TRUE(frozen);
	EXPECT_EQ(0, status_of(self->supplier).flags);
	kill(self->subject, SIGKILL);
	wait_status(self->subject);
	rmdir(CGROUP);
}

TEST_F(wait, ends_when_the_file_is_closed_unanswered)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	close(self->request.fd);
	EXPECT_EQ(CUT_SHORT, finish_subject(&rec, self->subject));
}

/* The timeout is long, so that a stall of a loaded machine does not pass for a stuck supplier. */
TEST_F_TIMEOUT(wait, busy_supplier_is_not_stuck, 120)
{
	ASSERT_EQ(0, let_wait(self->supplier, 8000, 0));
	START_WAITING();
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	for (int i = 0; i < 100; i++) {
		usleep(100000);
		ASSERT_EQ(0, status_of(self->supplier).flags);
	}
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));
}

TEST_F(wait, task_can_be_killed)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	kill(self->subject, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_status(self->subject));
}

TEST_F(wait, ends_when_the_supplier_closes)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	close(self->supplier);
	EXPECT_EQ(CUT_SHORT, finish_subject(&rec, self->subject));
}

TEST_F(wait, ends_when_it_is_turned_off)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	ASSERT_EQ(0, let_wait(self->supplier, 0, 0));
	EXPECT_EQ(CUT_SHORT, finish_subject(&rec, self->subject));
}

/* Writing to clear_refs takes the subject's mmap_lock, and attaching takes its exec_update_lock. */
TEST_F(wait, holds_no_lock)
{
	char path[64];

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	START_WAITING();
	snprintf(path, sizeof(path), "/proc/%d/clear_refs", self->subject);
	EXPECT_EQ(0, write_file(path, "4"));
	EXPECT_EQ(0, supplier_ioctl(supplier_new(0), UNWIND_SIDE_IOC_ATTACH, self->subject));
	recorder_close(&rec);
	EXPECT_TRUE(falls_into_d_state(self->subject));
	close(self->supplier);
	EXPECT_EQ(0, wait_status(self->subject));
}

TEST_F(wait, not_in_exit)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	self->subject = new_subject(0, CODE, ENTRY_EXIT);
	ASSERT_EQ(0, start_subject(&rec, self->subject, "syscalls/sys_enter_exit_group"));
	EXPECT_EQ(CUT_SHORT, finish_subject(&rec, self->subject));
	EXPECT_EQ(0, status_of(self->supplier).waits);
}

TEST_F(wait, not_in_exec)
{
	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	self->subject = new_subject(0, CODE, ENTRY_EXEC);
	ASSERT_EQ(0, start_subject(&rec, self->subject, "syscalls/sys_enter_execve"));
	EXPECT_EQ(CUT_SHORT, finish_subject(&rec, self->subject));
	EXPECT_EQ(0, status_of(self->supplier).waits);
}

/*
 * A thread that answers every request.  The first is for the subject's code, and gets a table.
 * Later ones are for the library that backtrace() loads, and get none.
 */
static void *answer_all(void *supplier)
{
	struct unwind_side_claim request;

	for (int i = 0; !next_request((long)supplier, &request); i++)
		(i ? give_none : give_table)((long)supplier, request);
	return NULL;
}

TEST_F(wait, early_wait_serves_a_later_exit)
{
	pthread_t server;

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, UNWIND_SIDE_EARLY));
	self->subject = fork_as(0);
	if (!self->subject)
		be_subject(open(CODE, O_RDONLY), ENTRY_EXIT);
	kill(self->subject, SIGCONT);
	ASSERT_TRUE(falls_into_d_state(self->subject));
	ASSERT_EQ(0, pthread_create(&server, NULL, answer_all, (void *)(long)self->supplier));
	ASSERT_EQ(self->subject, waitpid(self->subject, NULL, WUNTRACED));
	EXPECT_LE(1, status_of(self->supplier).waits);
	ASSERT_EQ(0, start_subject(&rec, self->subject, "syscalls/sys_enter_exit_group"));
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));
}

TEST_F(wait, machine_wide_only_if_asked)
{
	close(self->supplier);
	self->supplier = supplier_new(UNWIND_SIDE_ALL | UNWIND_SIDE_REQUESTS);
	ASSERT_EQ(0, answer_for_own_files(self->supplier));

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, 0));
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_PLAIN)));
	EXPECT_EQ(0, status_of(self->supplier).waits);

	ASSERT_EQ(0, let_wait(self->supplier, FOR_EVER, UNWIND_SIDE_ALL));
	START_WAITING();
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, finish_subject(&rec, self->subject));
}

TEST_HARNESS_MAIN
