// SPDX-License-Identifier: GPL-2.0
/* The limits on suppliers and side tables.  See limited.h. */
#include <errno.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../core/limited.h"
#include "side.h"

FIXTURE(limit) {};

FIXTURE_SETUP(limit)
{
	ASSERT_EQ(0, limits_setup());
}

FIXTURE_TEARDOWN(limit)
{
	EXPECT_EQ(0, limits_teardown());
}

/*
 * Answers the requests for this program and its libraries, so that no walk waits for their
 * tables.
 */
static int answer_for_own_files(int supplier)
{
	struct unwind_side_claim file;
	int err = supplier_ioctl(supplier, UNWIND_SIDE_IOC_ATTACH, getpid()) ?:
		  supplier_ioctl(supplier, UNWIND_SIDE_IOC_SCAN, getpid());

	while (!err && !supplier_ioctl(supplier, UNWIND_SIDE_IOC_NEXT, (long)&file))
		err = give_none(supplier, file);
	return err;
}

TEST_F(limit, suppliers_for_the_machine)
{
	int last = -1;

	for (int i = 0; i < 16; i++) {
		last = supplier_new(UNWIND_SIDE_ALL);
		ASSERT_LE(0, last);
	}
	EXPECT_EQ(-EBUSY, supplier_new(UNWIND_SIDE_ALL));
	close(last);
	EXPECT_LE(0, supplier_new(UNWIND_SIDE_ALL));
}

TEST_F_TIMEOUT(limit, requests_in_the_queue, TIMEOUT)
{
	int supplier = supplier_new(UNWIND_SIDE_REQUESTS);

	ASSERT_EQ(0, answer_for_own_files(supplier));
	for (int nr = 1; nr <= 513; nr++) {
		int fd = memfd_create("code", 0);

		ASSERT_NE(MAP_FAILED, mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0));
		close(fd);
		if (nr == 512)
			EXPECT_EQ(0, supplier_ioctl(supplier, UNWIND_SIDE_IOC_SCAN, getpid()));
	}
	EXPECT_EQ(-EAGAIN, supplier_ioctl(supplier, UNWIND_SIDE_IOC_SCAN, getpid()));
}

/*
 * A side table may have up to 1 GiB.  One byte more must fail with E2BIG.  Exactly 1 GiB must
 * pass the size check, but a copy of that much would not fit in the test's 128 MiB cgroup.  So
 * only the first MiB of the buffer is readable, and EFAULT shows that the kernel accepted the
 * size and began to copy.
 */
TEST_F(limit, size_of_a_side_table)
{
	char *table = mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int supplier = supplier_new(0);
	struct unwind_side_answer answer;

	ASSERT_EQ(0, side_setup());
	ASSERT_EQ(0, mprotect(table, 1 << 20, PROT_READ | PROT_WRITE));
	answer = answer_for(claim(supplier, CODE), 0);
	answer.table = (long)memcpy(table, (void *)answer.table, answer.table_size);

	answer.table_size = (1 << 30) + 1;
	EXPECT_EQ(-E2BIG, supplier_ioctl(supplier, UNWIND_SIDE_IOC_ANSWER, (long)&answer));
	answer.table_size--;
	EXPECT_EQ(-EFAULT, supplier_ioctl(supplier, UNWIND_SIDE_IOC_ANSWER, (long)&answer));
}

/*
 * A task waits at most a minute for a side table.  The supplier never answers here, but it
 * keeps making ioctls, each of which restarts its timeout.  So only the limit of a minute can
 * end the wait.
 */
TEST_F_TIMEOUT(limit, wait_for_a_busy_supplier, TIMEOUT)
{
	int supplier = supplier_new(UNWIND_SIDE_REQUESTS);
	pid_t subject;

	ASSERT_EQ(0, side_setup());
	ASSERT_EQ(0, answer_for_own_files(supplier));
	EXPECT_EQ(-EINVAL, let_wait(supplier, 60001, 0));
	ASSERT_EQ(0, let_wait(supplier, 60000, 0));
	subject = new_subject(0, CODE, ENTRY_PLAIN);
	ASSERT_EQ(0, start_subject(&rec, subject, "syscalls/sys_enter_getppid"));

	while (!status_of(supplier).waits)
		usleep(200000);
	EXPECT_EQ(CUT_SHORT, finish_subject(&rec, subject));
	EXPECT_EQ(UNWIND_SIDE_STUCK, status_of(supplier).flags);
	/* The kernel counts the minute in ticks, so allow a little less. */
	EXPECT_LT(59 * 1000000000ULL, status_of(supplier).waited_ns);
}

TEST_HARNESS_MAIN
