// SPDX-License-Identifier: GPL-2.0
/* Side tables: which file they are for, how long they last, and whose memory they take. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/swap.h>

#include "../../kselftest_harness.h"
#include "../builder.h"
#include "side.h"

#define CGROUP		CGROUP_ROOT "/unwind-side"
#define SWAP		"/dev/ram0"
#define BIG		(2 << 20)

#define IOCTL(request, arg) \
	supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_##request, (long)(arg))

static enum outcome outcome(const char *path)
{
	return run_subject(new_subject(0, path, ENTRY_PLAIN));
}

FIXTURE(table) {
	/* This supplier is attached to the test, and so to its subjects. */
	int supplier;
};

FIXTURE_SETUP(table)
{
	ASSERT_EQ(0, side_setup());
	self->supplier = supplier_new(UNWIND_SIDE_REQUESTS);
	ASSERT_EQ(0, IOCTL(ATTACH, getpid()));
}

FIXTURE_TEARDOWN(table)
{
	close(self->supplier);
	write_file(CGROUP_ROOT "/cgroup.procs", "0");
	rmdir(CGROUP);
	swapoff(SWAP);
}

TEST_F(table, serves_mappings_old_and_new)
{
	pid_t earlier = new_subject(0, CODE, ENTRY_PLAIN);

	ASSERT_EQ(0, supply(self->supplier, CODE));
	EXPECT_EQ(WHOLE, run_subject(earlier));
	ASSERT_EQ(0, link(CODE, SCRATCH "/link"));
	EXPECT_EQ(WHOLE, outcome(SCRATCH "/link"));
	ASSERT_EQ(0, create_code(SCRATCH "/twin", 0644));
	EXPECT_EQ(CUT_SHORT, outcome(SCRATCH "/twin"));
	EXPECT_EQ(-EEXIST, claim(self->supplier, CODE).fd);
}

TEST_F(table, dropped_when_its_supplier_dies)
{
	pid_t holder = fork_stopped();

	if (!holder) {
		if (supply(supplier_new(UNWIND_SIDE_ALL), CODE))
			_exit(1);
		raise(SIGSTOP);
	}
	ASSERT_EQ(0, advance(holder));
	EXPECT_EQ(WHOLE, outcome(CODE));
	kill(holder, SIGKILL);
	wait_status(holder);
	EXPECT_EQ(CUT_SHORT, outcome(CODE));
}

TEST_F(table, extra_register)
{
	struct unwind_side_answer answer = answer_for(claim(self->supplier, CODE), 0);

	ASSERT_EQ(0, IOCTL(ANSWER, &answer));
	EXPECT_EQ(WHOLE, run_subject(new_subject(0, CODE, ENTRY_FRAME_IN_RBX)));

	ASSERT_EQ(0, create_code(CODE, 0644));
	answer.claim = claim(self->supplier, CODE);
	answer.extra_size = 0;
	answer.extra_reg = 0;
	ASSERT_EQ(0, IOCTL(ANSWER, &answer));
	EXPECT_EQ(CUT_SHORT, run_subject(new_subject(0, CODE, ENTRY_FRAME_IN_RBX)));
}

/* The write must be noticed though the size and mtime are restored and the file is still open. */
TEST_F(table, rewritten_file)
{
	int fd = open(CODE, O_WRONLY);
	struct stat st;

	ASSERT_EQ(0, supply(self->supplier, CODE));
	ASSERT_EQ(WHOLE, outcome(CODE));
	ASSERT_EQ(0, fstat(fd, &st));
	ASSERT_EQ(0, write_code(fd));
	ASSERT_EQ(0, futimens(fd, (struct timespec[]) { st.st_atim, st.st_mtim }));
	EXPECT_EQ(CUT_SHORT, outcome(CODE));

	ASSERT_EQ(0, supply(self->supplier, CODE));
	EXPECT_EQ(WHOLE, outcome(CODE));
}

TEST_F(table, file_written_through_a_mapping)
{
	int fd = open(CODE, O_RDWR);
	char *view;

	ASSERT_EQ(0, supply(self->supplier, CODE));
	view = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, view);
	EXPECT_EQ(CUT_SHORT, outcome(CODE));
	EXPECT_EQ(-ETXTBSY, claim(self->supplier, CODE).fd);
	munmap(view, 1);

	/* No walk happens while this mapping exists, and on tmpfs it changes no timestamp. */
	ASSERT_EQ(0, supply(self->supplier, CODE));
	view = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	ASSERT_NE(MAP_FAILED, view);
	view[63]++;
	munmap(view, 1);
	EXPECT_EQ(CUT_SHORT, outcome(CODE));
}

TEST_F(table, replaced_file)
{
	pid_t earlier = new_subject(0, CODE, ENTRY_PLAIN);

	ASSERT_EQ(0, supply(self->supplier, CODE));
	ASSERT_EQ(0, create_code(SCRATCH "/new", 0644));
	ASSERT_EQ(0, rename(SCRATCH "/new", CODE));
	EXPECT_EQ(WHOLE, run_subject(earlier));
	EXPECT_EQ(CUT_SHORT, outcome(CODE));
}

TEST_F(table, answer_for_old_contents)
{
	struct unwind_side_claim old = claim(self->supplier, CODE), new;

	ASSERT_EQ(0, create_code(CODE, 0644));
	new = claim(self->supplier, CODE);
	ASSERT_LE(0, new.fd);
	EXPECT_EQ(-ESTALE, give_table(self->supplier, old));
	EXPECT_EQ(CUT_SHORT, outcome(CODE));
	EXPECT_EQ(0, give_table(self->supplier, new));
	EXPECT_EQ(WHOLE, outcome(CODE));
}

/* Scans @subject's mappings, takes the resulting request for its file, and gives the table. */
#define SERVE(subject) do {							\
	struct unwind_side_claim _request;					\
										\
	ASSERT_EQ(0, IOCTL(SCAN, subject));					\
	ASSERT_EQ(0, next_request(self->supplier, &_request));			\
	EXPECT_EQ(O_RDONLY, fcntl(_request.fd, F_GETFL) & O_ACCMODE);		\
	ASSERT_EQ(0, give_table(self->supplier, _request));			\
} while (0)

TEST_F(table, deleted_file)
{
	pid_t subject = new_subject(0, CODE, ENTRY_PLAIN);

	ASSERT_EQ(0, unlink(CODE));
	SERVE(subject);
	EXPECT_EQ(WHOLE, run_subject(subject));
}

TEST_F(table, memfd)
{
	pid_t subject = fork_as(0);
	int fd;

	if (!subject) {
		fd = memfd_create("code", 0);
		write_code(fd);
		be_subject(fd, ENTRY_PLAIN);
	}
	ASSERT_EQ(0, advance(subject));
	SERVE(subject);
	EXPECT_EQ(WHOLE, run_subject(subject));
}

static int mount_overlay(void)
{
	return chdir(SCRATCH) || mkdir("lower", 0755) || mkdir("upper", 0755) ||
	       mkdir("work", 0755) || mkdir("merged", 0755) || link(CODE, "lower/code") ||
	       mount("side", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work");
}

TEST_F(table, overlay_in_another_namespace)
{
	pid_t subject = fork_as(0);

	if (!subject) {
		if (unshare(CLONE_NEWNS) || mount_overlay())
			_exit(1);
		be_subject(open("merged/code", O_RDONLY), ENTRY_PLAIN);
	}
	ASSERT_EQ(0, advance(subject));
	SERVE(subject);
	EXPECT_EQ(WHOLE, run_subject(subject));
	/* The table that was given for the overlay's file also serves the lower layer's file. */
	EXPECT_EQ(WHOLE, outcome(CODE));
}

TEST_F(table, overlay_file_that_is_copied_up)
{
	ASSERT_EQ(0, mount_overlay());
	ASSERT_EQ(0, supply(self->supplier, "merged/code"));
	EXPECT_EQ(WHOLE, outcome("merged/code"));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, create_code("merged/code", 0644));
		EXPECT_EQ(CUT_SHORT, outcome("merged/code"));
		ASSERT_EQ(0, supply(self->supplier, "merged/code"));
		EXPECT_EQ(WHOLE, outcome("merged/code"));
	}
}

/* Other users of the lower layer must not get the answer that was made from the upper file. */
TEST_F(table, copy_up_harms_no_other_user_of_the_layer)
{
	struct unwind_side_claim request;
	pid_t subject;
	char byte;

	ASSERT_EQ(0, mount_overlay());
	subject = new_subject(0, "merged/code", ENTRY_PLAIN);
	ASSERT_EQ(0, IOCTL(SCAN, subject));
	ASSERT_EQ(0, next_request(self->supplier, &request));
	ASSERT_EQ(0, create_code("merged/code", 0644));
	ASSERT_EQ(1, read(request.fd, &byte, 1));
	EXPECT_EQ(-ESTALE, give_table(self->supplier, request));

	subject = new_subject(0, CODE, ENTRY_PLAIN);
	SERVE(subject);
	EXPECT_EQ(WHOLE, run_subject(subject));
}

/*
 * A mapped overlay file must still get its table after a copy-up that changes no byte.  perf
 * causes such a copy-up when it makes a hard link to the file in its build ID cache.
 */
TEST_F(table, overlay_file_that_was_copied_up_after_it_was_mapped)
{
	pid_t subject;

	ASSERT_EQ(0, mount_overlay());
	subject = new_subject(0, "merged/code", ENTRY_PLAIN);
	ASSERT_EQ(0, link("merged/code", "merged/cached"));
	SERVE(subject);
	EXPECT_EQ(WHOLE, run_subject(subject));
	EXPECT_EQ(0, status_of(self->supplier).unreadable);
}

TEST_F(table, machine_wide_supplier_hears_of_an_mmap)
{
	struct unwind_side_claim request;
	pid_t subject;

	close(self->supplier);
	self->supplier = supplier_new(UNWIND_SIDE_ALL | UNWIND_SIDE_REQUESTS);
	subject = new_subject(BOB, CODE, ENTRY_PLAIN);
	ASSERT_EQ(0, next_request(self->supplier, &request));
	ASSERT_EQ(0, give_table(self->supplier, request));
	EXPECT_EQ(WHOLE, run_subject(subject));
}

TEST_F(table, scan_of_more_files_than_the_queue_holds)
{
	struct unwind_side_claim request;
	int fd, err, served = 0;

	for (int i = 0; i < UNWIND_SIDE_MAX_REQUESTS + 10; i++) {
		fd = memfd_create("code", 0);
		ASSERT_NE(MAP_FAILED, mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0));
		close(fd);
	}
	ASSERT_EQ(-EAGAIN, IOCTL(SCAN, getpid()));
	do {
		err = IOCTL(SCAN, getpid());
		for (; !IOCTL(NEXT, &request); served++)
			close(request.fd);
	} while (err == -EAGAIN);
	EXPECT_EQ(0, err);
	EXPECT_LE(UNWIND_SIDE_MAX_REQUESTS + 10, served);
}

TEST_F(table, keeps_no_mount_busy)
{
	ASSERT_EQ(0, supply(self->supplier, CODE));
	ASSERT_EQ(0, create_code(SCRATCH "/claimed", 0644));
	ASSERT_EQ(0, close(claim(self->supplier, SCRATCH "/claimed").fd));
	EXPECT_EQ(0, umount(SCRATCH));
}

/* The value of the line @kind in the cgroup's memory.stat. */
static long charged(const char *kind)
{
	FILE *file = fopen(CGROUP "/memory.stat", "r");
	char name[64];
	long bytes = -1;

	while (file && fscanf(file, "%63s %ld", name, &bytes) == 2 && strcmp(name, kind))
		;
	if (file)
		fclose(file);
	return bytes;
}

static bool is_uncharged(void)
{
	for (int i = 0; i < 100 && charged("shmem") > BIG / 2; i++)
		usleep(100000);
	return charged("shmem") <= BIG / 2;
}

static int supply_big_table(int supplier, const char *path)
{
	struct unwind_side_answer answer = answer_for(claim(supplier, path), BIG);

	write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory");
	mkdir(CGROUP, 0755);
	return write_file(CGROUP "/cgroup.procs", "0") ?:
	       supplier_ioctl(supplier, UNWIND_SIDE_IOC_ANSWER, (long)&answer) ?:
	       close(answer.claim.fd) ?: write_file(CGROUP_ROOT "/cgroup.procs", "0");
}

TEST_F(table, is_charged_until_the_file_or_the_supplier_goes)
{
	ASSERT_EQ(0, supply_big_table(self->supplier, CODE));
	EXPECT_LE(BIG * 3 / 4, charged("shmem"));
	ASSERT_EQ(0, unlink(CODE));
	EXPECT_TRUE(is_uncharged());

	ASSERT_EQ(0, create_code(CODE, 0644));
	ASSERT_EQ(0, supply_big_table(self->supplier, CODE));
	EXPECT_LE(BIG * 3 / 4, charged("shmem"));
	close(self->supplier);
	EXPECT_TRUE(is_uncharged());
}

TEST_F_TIMEOUT(table, is_pageable, 120)
{
	ASSERT_EQ(0, system("mkswap " SWAP " >/dev/null"));
	ASSERT_EQ(0, swapon(SWAP, 0));
	ASSERT_EQ(0, supply_big_table(self->supplier, CODE));
	/* A small change can take two seconds to show in memory.stat. */
	for (int i = 0; i < 100 && charged("shmem"); i++) {
		write_file(CGROUP "/memory.reclaim", "1G");
		usleep(100000);
	}
	ASSERT_EQ(0, charged("shmem"));
	EXPECT_EQ(WHOLE, outcome(CODE));
}

TEST_F(table, bad_arguments)
{
	struct unwind_side_answer answer, good = answer_for(claim(self->supplier, CODE), 0);
	struct unwind_side_claim directory = { .fd = open(SCRATCH, O_RDONLY) };

	EXPECT_EQ(-EINVAL, supplier_new(0x4));
	EXPECT_EQ(-1, prctl(PR_SUPPLY_SFRAME, 0, 1, 0, 0));
	EXPECT_EQ(-ENOTTY, supplier_ioctl(self->supplier, _IO(0xBF, 15), 0));
	EXPECT_EQ(-ESRCH, IOCTL(ATTACH, 1UL << 32 | getpid()));
	EXPECT_EQ(-EINVAL, IOCTL(CLAIM, &directory));
	EXPECT_EQ(-EAGAIN, IOCTL(NEXT, &directory));
	EXPECT_EQ(-EFAULT, IOCTL(STATUS, NULL));
	EXPECT_EQ(-EINVAL, let_wait(self->supplier, UNWIND_SIDE_MAX_WAIT_MS + 1, 0));
	EXPECT_EQ(-EINVAL, let_wait(self->supplier, 1, 0x2));

#define REFUSED(error, change) (answer = good, answer.change, -(error) == IOCTL(ANSWER, &answer))
	EXPECT_TRUE(REFUSED(ENOENT, claim.id++));
	EXPECT_TRUE(REFUSED(EBADF, claim.fd = -1));
	EXPECT_TRUE(REFUSED(EFAULT, table = 0));
	EXPECT_TRUE(REFUSED(EINVAL, table++));
	EXPECT_TRUE(REFUSED(EINVAL, table_size--));
	EXPECT_TRUE(REFUSED(EINVAL, table_size = 0));
	EXPECT_TRUE(REFUSED(E2BIG, table_size = (1 << 30) + 1));
	EXPECT_TRUE(REFUSED(E2BIG, extra_size = -1));
	EXPECT_TRUE(REFUSED(EINVAL, extra_size--));
	EXPECT_TRUE(REFUSED(EINVAL, extra_reg = DWARF_SP));
	EXPECT_TRUE(REFUSED(EINVAL, extra_reg = 32));

	/* None of the refused answers has used up the claim. */
	EXPECT_EQ(0, IOCTL(ANSWER, &good));
	EXPECT_EQ(-ENOENT, IOCTL(ANSWER, &good));
}

TEST_F_TIMEOUT(table, every_flipped_byte, 240)
{
	struct unwind_side_answer answer = answer_for((struct unwind_side_claim) {}, 0);
	size_t size = answer.table_size + answer.extra_size;
	static struct recorder rec;
	static struct stack stack;
	int fd = open(CODE, O_RDWR), accepted = 0;
	char *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	for (size_t i = 0; i < size; i++) {
		char *byte = (char *)(i < answer.table_size ? answer.table + i :
				      answer.extra + i - answer.table_size);

		ASSERT_EQ(0, write_code(fd));
		answer.claim = claim(self->supplier, CODE);
		*byte ^= 1 << i % 8;
		accepted += !IOCTL(ANSWER, &answer);
		close(answer.claim.fd);
		*byte ^= 1 << i % 8;

		((void (*)(void))(code + ENTRY_FRAME_IN_RBX))();
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		ASSERT_LE(1, stack.nr);
	}
	EXPECT_LT(size / 2, accepted);
}

static void *churn(void *stop)
{
	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		int supplier = supplier_new(UNWIND_SIDE_REQUESTS);

		supplier_ioctl(supplier, UNWIND_SIDE_IOC_ATTACH, getpid());
		let_wait(supplier, UNWIND_SIDE_MAX_WAIT_MS, 0);
		for (int i = 0; i < 3; i++) {
			create_code(CODE, 0644);
			supply(supplier, CODE);
			sched_yield();
		}
		close(supplier);
	}
	return NULL;
}

/* Side tables come and go while walks use them.  KASAN and lockdep are what would find a bug. */
TEST_F_TIMEOUT(table, comes_and_goes_during_walks, 240)
{
	char *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(CODE, O_RDONLY), 0);
	int with = 0, without = 0;
	static struct recorder rec;
	static struct stack stack;
	bool stop = false;
	pthread_t thread;

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	ASSERT_EQ(0, pthread_create(&thread, NULL, churn, &stop));
	while (with < 30 || without < 30) {
		((void (*)(void))code)();
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		*(stack.nr > 1 ? &with : &without) += 1;
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
