// SPDX-License-Identifier: GPL-2.0
/* Which processes a supplier of side tables can affect, and learn about. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "side.h"

#define YAMA		"yama/ptrace_scope"
#define MAX_SUPPLIERS	16

FIXTURE(scope) {
	/* This supplier belongs to Alice, and has a table for CODE. */
	int	supplier;
	long	yama;
};

FIXTURE_SETUP(scope)
{
	ASSERT_EQ(0, side_setup());
	self->yama = read_sysctl(YAMA);
	ASSERT_EQ(0, write_sysctl(YAMA, 1));
	ASSERT_EQ(0, act_as(ALICE));
	self->supplier = supplier_new(UNWIND_SIDE_REQUESTS);
	ASSERT_EQ(0, supply(self->supplier, CODE));
	ASSERT_EQ(0, act_as(0));
}

FIXTURE_TEARDOWN(scope)
{
	act_as(0);
	write_sysctl(YAMA, self->yama);
}

static int as_alice(int supplier, unsigned long request, unsigned long arg)
{
	int err = act_as(ALICE) ?: supplier_ioctl(supplier, request, arg);

	return act_as(0) ?: err;
}

#define ATTACH(pid)	as_alice(self->supplier, UNWIND_SIDE_IOC_ATTACH, pid)
#define SCAN(pid)	as_alice(self->supplier, UNWIND_SIDE_IOC_SCAN, pid)

static int copy_self(const char *path, mode_t mode)
{
	int from = open("/proc/self/exe", O_RDONLY), to = creat(path, mode);
	bool failed = sendfile(to, from, NULL, 1 << 30) <= 0 || fchmod(to, mode);

	return close(from) || close(to) || failed;
}

TEST_F(scope, only_attached_processes)
{
	pid_t attached = new_subject(ALICE, CODE, ENTRY_PLAIN);

	ASSERT_EQ(0, ATTACH(attached));
	EXPECT_EQ(WHOLE, run_subject(attached));
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(ALICE, CODE, ENTRY_PLAIN)));
}

TEST_F(scope, descendants_across_fork_and_exec)
{
	pid_t child, subject;
	int status;

	ASSERT_EQ(0, copy_self(SCRATCH "/program", 0755));
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	child = fork_as(ALICE);
	if (!child) {
		if (!fork())
			exec_subject(SCRATCH "/program");
		_exit(0);
	}
	ASSERT_EQ(0, ATTACH(child));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));
	subject = waitpid(-1, &status, WUNTRACED);
	EXPECT_EQ(WHOLE, run_subject(subject));
}

TEST_F(scope, another_users_process)
{
	pid_t bobs = new_subject(BOB, CODE, ENTRY_PLAIN);

	EXPECT_EQ(-EPERM, ATTACH(bobs));
	EXPECT_EQ(-EPERM, SCAN(bobs));
	EXPECT_EQ(CUT_SHORT, run_subject(bobs));

	/* Alice's supplier gets no request for Bob's files, and cannot make his tasks wait. */
	ASSERT_EQ(0, let_wait(self->supplier, UNWIND_SIDE_MAX_WAIT_MS, 0));
	ASSERT_EQ(0, create_code(SCRATCH "/bobs", 0644));
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(BOB, SCRATCH "/bobs", ENTRY_PLAIN)));
	EXPECT_FALSE(has_request(self->supplier));
	EXPECT_EQ(0, status_of(self->supplier).waits);
}

TEST_F(scope, yama_applies)
{
	pid_t subject = new_subject(ALICE, CODE, ENTRY_PLAIN);

	ASSERT_EQ(0, write_sysctl(YAMA, 2));
	EXPECT_EQ(-EPERM, ATTACH(subject));
	ASSERT_EQ(0, write_sysctl(YAMA, 1));
	EXPECT_EQ(0, ATTACH(subject));
}

TEST_F(scope, set_user_id_exec_ends_it)
{
	pid_t child;

	ASSERT_EQ(0, copy_self(SCRATCH "/program", 04755));
	child = fork_as(ALICE);
	if (!child)
		exec_subject(SCRATCH "/program");
	ASSERT_EQ(0, ATTACH(child));
	ASSERT_EQ(0, advance(child));
	EXPECT_EQ(-EPERM, SCAN(child));
	EXPECT_EQ(CUT_SHORT, run_subject(child));
	EXPECT_FALSE(has_request(self->supplier));
}

TEST_F(scope, process_that_stops_being_dumpable)
{
	int roots = supplier_new(0);
	pid_t child;

	ASSERT_EQ(0, supply(roots, CODE));
	for (int as_root = 0; as_root < 2; as_root++) {
		child = fork_as(ALICE);
		if (!child) {
			prctl(PR_SET_DUMPABLE, 0);
			be_subject(open(CODE, O_RDONLY), ENTRY_PLAIN);
		}
		ASSERT_EQ(0, as_root ? supplier_ioctl(roots, UNWIND_SIDE_IOC_ATTACH, child) :
				       ATTACH(child));
		ASSERT_EQ(0, advance(child));
		EXPECT_EQ(-EPERM, ATTACH(child));
		EXPECT_EQ(as_root ? WHOLE : CUT_SHORT, run_subject(child));
	}
}

TEST_F(scope, user_namespace_gives_no_rights_outside)
{
	pid_t child, outside = new_subject(ALICE, CODE, ENTRY_PLAIN);

	ASSERT_EQ(0, write_sysctl(YAMA, 0));
	child = fork_as(ALICE);
	if (!child) {
		if (unshare(CLONE_NEWUSER))
			_exit(2);
		_exit(supplier_new(UNWIND_SIDE_ALL) != -EPERM ||
		      supplier_ioctl(supplier_new(0), UNWIND_SIDE_IOC_ATTACH, outside) != -EPERM);
	}
	kill(child, SIGCONT);
	EXPECT_EQ(0, wait_status(child));
}

TEST_F(scope, whole_machine)
{
	int supplier;

	ASSERT_EQ(0, act_as(ALICE));
	EXPECT_EQ(-EPERM, supplier_new(UNWIND_SIDE_ALL));
	EXPECT_EQ(-EINVAL, let_wait(self->supplier, 1, UNWIND_SIDE_ALL));
	ASSERT_EQ(0, act_as(0));

	supplier = supplier_new(UNWIND_SIDE_ALL);
	ASSERT_EQ(0, supply(supplier, CODE));
	EXPECT_EQ(WHOLE, run_subject(new_subject(BOB, CODE, ENTRY_PLAIN)));
	close(supplier);
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(BOB, CODE, ENTRY_PLAIN)));
}

TEST_F(scope, file_that_the_supplier_may_not_read)
{
	struct unwind_side_claim request;
	pid_t child;
	int fd;

	ASSERT_EQ(0, create_code(SCRATCH "/secret", 0600));
	fd = fcntl(open(SCRATCH "/secret", O_RDONLY), F_DUPFD, 100);
	child = fork_as(ALICE);
	if (!child)
		be_subject(fd, ENTRY_PLAIN);
	ASSERT_EQ(0, ATTACH(child));
	ASSERT_EQ(0, advance(child));
	EXPECT_EQ(CUT_SHORT, run_subject(child));

	EXPECT_EQ(-EAGAIN, as_alice(self->supplier, UNWIND_SIDE_IOC_NEXT, (long)&request));
	EXPECT_EQ(1, status_of(self->supplier).unreadable);

	/* Nor can a file be claimed through a descriptor that is not open for reading. */
	request.fd = open(SCRATCH "/secret", O_PATH);
	EXPECT_EQ(-EBADF, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_CLAIM, (long)&request));
	request.fd = open(SCRATCH "/secret", O_WRONLY);
	EXPECT_EQ(-EBADF, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_CLAIM, (long)&request));
}

/*
 * Two processes map one file by different paths, as in two containers, and the supplier may
 * read it by neither.  Each path may cause a new request, since the supplier might have been
 * able to read that one.  But scanning the two processes in turn must not cause requests
 * without end.
 */
TEST_F(scope, file_that_the_supplier_may_read_by_neither_name)
{
	struct unwind_side_claim request;
	int nr_requests = 0;
	pid_t children[2];

	ASSERT_EQ(0, create_code(SCRATCH "/secret", 0600));
	ASSERT_EQ(0, link(SCRATCH "/secret", SCRATCH "/alias"));
	for (int i = 0; i < 2; i++) {
		int fd = open(i ? SCRATCH "/secret" : SCRATCH "/alias", O_RDONLY);

		fd = fcntl(fd, F_DUPFD, 100);
		children[i] = fork_as(ALICE);
		if (!children[i])
			be_subject(fd, ENTRY_PLAIN);
		ASSERT_EQ(0, ATTACH(children[i]) ?: advance(children[i]) ?: SCAN(children[i]));
	}
	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(0, SCAN(children[i % 2]));
		nr_requests += has_request(self->supplier);
		while (!as_alice(self->supplier, UNWIND_SIDE_IOC_NEXT, (long)&request))
			close(request.fd);
	}
	EXPECT_GT(100, nr_requests);
	EXPECT_GT(10, status_of(self->supplier).unreadable);
}

/*
 * A supplier must not get to read a file in a directory that it may not search, even if the
 * traced process has the file mapped.  Here root opens the file, and Alice's process inherits
 * it.
 */
TEST_F(scope, file_in_a_directory_that_the_supplier_may_not_search)
{
	struct unwind_side_claim request;

	ASSERT_EQ(0, mkdir(SCRATCH "/private", 0700));
	for (int deleted = 0; deleted < 2; deleted++) {
		pid_t child;
		int fd;

		ASSERT_EQ(0, create_code(SCRATCH "/private/code", 0644));
		fd = fcntl(open(SCRATCH "/private/code", O_RDONLY), F_DUPFD, 100);
		child = fork_as(ALICE);
		if (!child)
			be_subject(fd, ENTRY_PLAIN);
		ASSERT_EQ(0, ATTACH(child) ?: advance(child));
		ASSERT_EQ(0, deleted && unlink(SCRATCH "/private/code"));
		ASSERT_EQ(0, SCAN(child));

		ASSERT_EQ(0, act_as(ALICE));
		/*
		 * If the kernel could not look up the path without waiting, the supplier still
		 * gets a request, and is refused when it first reads the proxy file.
		 */
		if (!next_request_now(self->supplier, &request))
			EXPECT_EQ(-1, read(request.fd, &(char) { 0 }, 1));
		ASSERT_EQ(0, act_as(0));
		EXPECT_EQ(1 + deleted, status_of(self->supplier).unreadable);
		unlink(SCRATCH "/private/code");
	}
}

static int serve_machine_with(int cap, int other_cap)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2];

	if (syscall(SYS_capget, &header, caps))
		return -errno;
	caps[0].effective = 0;
	caps[1].effective = 0;
	caps[CAP_TO_INDEX(cap)].effective |= CAP_TO_MASK(cap);
	caps[CAP_TO_INDEX(other_cap)].effective |= CAP_TO_MASK(other_cap);
	return syscall(SYS_capset, &header, caps) ? -errno : supplier_new(UNWIND_SIDE_ALL);
}

/*
 * A machine-wide supplier needs CAP_SYS_PTRACE as well as CAP_PERFMON, since a crafted table
 * can make a walk reveal something about any word of a process's memory.
 */
TEST_F(scope, whole_machine_takes_a_debuggers_rights)
{
	ASSERT_EQ(0, act_as(ALICE));
	EXPECT_EQ(-EPERM, serve_machine_with(CAP_PERFMON, CAP_PERFMON));
	EXPECT_EQ(-EPERM, serve_machine_with(CAP_SYS_PTRACE, CAP_SYS_PTRACE));
	EXPECT_LE(0, serve_machine_with(CAP_PERFMON, CAP_SYS_PTRACE));
}

TEST_F(scope, most_suppliers)
{
	pid_t subject = new_subject(ALICE, CODE, ENTRY_PLAIN);
	int last = -1;

	for (int i = 0; i < MAX_SUPPLIERS; i++) {
		last = supplier_new(0);
		ASSERT_EQ(0, supplier_ioctl(last, UNWIND_SIDE_IOC_ATTACH, subject));
	}
	EXPECT_EQ(0, supplier_ioctl(last, UNWIND_SIDE_IOC_ATTACH, subject));
	EXPECT_EQ(-EBUSY, ATTACH(subject));
	close(last);
	EXPECT_EQ(0, ATTACH(subject));
	EXPECT_EQ(WHOLE, run_subject(subject));
}

TEST_F(scope, most_suppliers_of_a_user)
{
	long limit = read_sysctl("../user/max_sframe_suppliers"), made = 0;
	int fd;

	ASSERT_EQ(0, act_as(BOB));
	/*
	 * Use up the user's inotify instances, as a desktop may.  Suppliers must not depend
	 * on them.
	 */
	while (inotify_init1(0) >= 0)
		;
	while ((fd = supplier_new(0)) >= 0 && made <= limit)
		made++;
	EXPECT_EQ(-EMFILE, fd);
	EXPECT_EQ(128, made);
}

TEST_HARNESS_MAIN
