// SPDX-License-Identifier: GPL-2.0
/* A requested file keeps no mount busy, and a mount that hangs holds up no other table. */
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../fuse.h"
#include "side.h"

#define MOUNT	SCRATCH "/mount"

FIXTURE(mount) {
	int				supplier;
	struct unwind_side_claim	request;
};

FIXTURE_SETUP(mount)
{
	ASSERT_EQ(0, side_setup());
	ASSERT_EQ(0, mkdir(MOUNT, 0755) || mount("side", MOUNT, "tmpfs", 0, NULL));
	ASSERT_EQ(0, create_code(MOUNT "/code", 0644));
	self->supplier = supplier_new(UNWIND_SIDE_ALL | UNWIND_SIDE_REQUESTS);
}

FIXTURE_TEARDOWN(mount)
{
	if (fuse_server)
		kill(fuse_server->pid, SIGKILL);
}

/* Runs a subject that nobody traces.  A machine-wide supplier still gets a request for its file. */
static bool run_untraced(const char *path)
{
	pid_t subject = new_subject(0, path, ENTRY_PLAIN);

	return subject > 0 && !kill(subject, SIGCONT) && !wait_status(subject);
}

TEST_F(mount, request_in_the_queue)
{
	ASSERT_TRUE(run_untraced(MOUNT "/code"));
	ASSERT_TRUE(has_request(self->supplier));
	EXPECT_EQ(0, umount(MOUNT));
	EXPECT_EQ(-EAGAIN, next_request_now(self->supplier, &self->request));
}

TEST_F(mount, file_that_the_supplier_is_reading)
{
	char code[CODE_SIZE];

	ASSERT_TRUE(run_untraced(MOUNT "/code"));
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(CODE_SIZE, pread(self->request.fd, code, CODE_SIZE, 0));
	EXPECT_EQ(0, memcmp(side_code, code, CODE_SIZE));
	/* The proxy file cannot be mapped, since a mapping could not be revoked. */
	EXPECT_EQ(MAP_FAILED, mmap(NULL, CODE_SIZE, PROT_READ, MAP_PRIVATE, self->request.fd, 0));

	ASSERT_EQ(0, umount(MOUNT));
	EXPECT_EQ(-1, pread(self->request.fd, code, CODE_SIZE, 0));
	EXPECT_EQ(ESTALE, errno);
	EXPECT_EQ(-ESTALE, give_table(self->supplier, self->request));
}

TEST_F(mount, lazy_umount_of_a_tree_ends_its_file_systems)
{
	struct pollfd unmounted = { inotify_init(), POLLIN };

	ASSERT_EQ(0, mkdir(MOUNT "/sub", 0755) || mount("side", MOUNT "/sub", "tmpfs", 0, NULL));
	ASSERT_EQ(0, create_code(MOUNT "/sub/code", 0644));
	ASSERT_TRUE(run_untraced(MOUNT "/sub/code"));
	ASSERT_LE(0, inotify_add_watch(unmounted.fd, MOUNT "/sub", IN_UNMOUNT));
	ASSERT_EQ(0, umount2(MOUNT, MNT_DETACH));
	EXPECT_EQ(1, poll(&unmounted, 1, 10000));
}

TEST_F(mount, request_through_a_bind_mount)
{
	ASSERT_EQ(0, mkdir(SCRATCH "/bind", 0755));
	ASSERT_EQ(0, mount(MOUNT, SCRATCH "/bind", NULL, MS_BIND, NULL));
	ASSERT_TRUE(run_untraced(SCRATCH "/bind/code"));
	EXPECT_EQ(0, umount(SCRATCH "/bind"));
	EXPECT_EQ(0, umount(MOUNT));
}

TEST_F(mount, file_that_stays_mapped_is_asked_for_again)
{
	pid_t subject = new_subject(0, MOUNT "/code", ENTRY_PLAIN);

	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(-1, umount(MOUNT));
	give_table(self->supplier, self->request);

	ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_SCAN, subject));
	if (!next_request_now(self->supplier, &self->request))
		ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, run_subject(subject));
}

TEST_F(mount, server_that_never_opens_the_file)
{
	static char data[4096];
	int fd = fcntl(fuse_file_open(data, sizeof(data)), F_DUPFD, 100);
	pid_t subject = fork_as(0), reader;
	struct statx st = {};

	if (!subject)
		be_subject(fd, ENTRY_PLAIN);
	ASSERT_EQ(0, advance(subject));
	fuse_server->never_opens = true;

	while (st.stx_size != sizeof(data)) {
		ASSERT_EQ(0, supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_NEXT,
					    (long)&self->request));
		ASSERT_EQ(0, statx(self->request.fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0,
				   &st));
	}
	reader = fork();
	if (!reader)
		_exit(read(self->request.fd, data, 1) != -1);
	while (!fuse_server->unanswered)
		usleep(10000);

	subject = new_subject(0, CODE, ENTRY_PLAIN);
	ASSERT_EQ(0, next_request(self->supplier, &self->request));
	ASSERT_EQ(0, give_table(self->supplier, self->request));
	EXPECT_EQ(WHOLE, run_subject(subject));
	EXPECT_EQ(0, close(self->supplier));

	kill(fuse_server->pid, SIGKILL);
	EXPECT_EQ(0, wait_status(reader));
}

TEST_HARNESS_MAIN
