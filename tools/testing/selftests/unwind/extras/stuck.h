/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A walk may need a table or a stack whose pages come from a FUSE or userfaultfd server that
 * never answers.  That may hold up the thread that is being walked, but no other.  This file
 * has the tests, and each program that includes it adds variants of the fixture.
 */
#ifndef SELFTESTS_UNWIND_STUCK_H
#define SELFTESTS_UNWIND_STUCK_H

#include <elf.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../core/tables.h"
#include "../fuse.h"
#include "../jit.h"
#include "../session.h"

#define TIMEOUT	240

enum stuck_memory { REGISTERED_TABLE, FILES_OWN_TABLE, STACK };

static struct recorder rec, bystander;
static struct stack stack;
static struct jit jit;
static char library[16 * PAGE];
static void (*library_call)(void (*callback)(void *));

FIXTURE(stuck) {
	pid_t	child;
	int	fd, commands[2], replies[2];
};

FIXTURE_VARIANT(stuck) {
	enum stuck_memory memory;
	/* The memory is in a FUSE file, and not behind a userfaultfd. */
	bool		fuse;
	/* The walk waits for the server, and does not give up at once. */
	bool		waits;
	/* For REGISTERED_TABLE. */
	int		(*register_table)(const struct jit *jit);
	/* If not NULL, these add a second tracer beside perf, and remove it. */
	int		(*start_tracer)(void);
	int		(*stop_tracer)(void);
};

FIXTURE_SETUP(stuck)
{
	int fd = open(beside_program("tables_lib-small.so"), O_RDONLY);
	const unsigned long entry_at = offsetof(Elf64_Ehdr, e_entry);
	unsigned long entry;
	void *pages;

	ASSERT_LT(PAGE, read(fd, library, sizeof(library)));
	close(fd);
	ASSERT_EQ(0, pipe(self->commands) || pipe(self->replies) || jit_init(&jit));
	pages = jit_table_pages(&jit);
	if (!variant->fuse)
		return;

	if (variant->memory == FILES_OWN_TABLE) {
		self->fd = fuse_file_open(library, sizeof(library));
		memcpy(&entry, library + entry_at, sizeof(entry));
		pages = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_POPULATE,
			     self->fd, entry / PAGE * PAGE);
		ASSERT_NE(MAP_FAILED, pages);
		library_call = pages + entry % PAGE;
	} else {
		self->fd = fuse_file_open(pages, 2 * PAGE);
		ASSERT_EQ(pages, mmap(pages, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED,
				      self->fd, 0));
	}
}

FIXTURE_TEARDOWN(stuck)
{
	if (fuse_server)
		kill(fuse_server->pid, SIGKILL);
	if (variant->stop_tracer)
		variant->stop_tracer();
}

static bool watch_missing(void *pages)
{
	struct uffdio_register watch = {
		.range = { (unsigned long)pages, 2 * PAGE }, .mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int uffd = syscall(SYS_userfaultfd, 0);

	return !ioctl(uffd, UFFDIO_API, &(struct uffdio_api) { .api = UFFD_API }) &&
	       !ioctl(uffd, UFFDIO_REGISTER, &watch);
}

/* A second thread of the stuck process.  For each command it takes mmap_lock for writing. */
static void *map_on_command(void *fixture)
{
	FIXTURE_DATA(stuck) *self = fixture;
	char byte;

	while (read(self->commands[0], &byte, 1) == 1) {
		munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
		if (write(self->replies[1], &byte, 1) != 1)
			break;
	}
	return NULL;
}

static void sample(void *unused)
{
	trigger();
}

static void run_stuck_task(FIXTURE_DATA(stuck) *self, const FIXTURE_VARIANT(stuck) *variant)
{
	void *pages = jit_table_pages(&jit);
	pthread_t thread;

	if (pthread_create(&thread, NULL, map_on_command, self) ||
	    (variant->memory == REGISTERED_TABLE && variant->register_table(&jit)) ||
	    madvise(pages, 2 * PAGE, MADV_DONTNEED))
		_exit(1);
	if (variant->memory == FILES_OWN_TABLE)
		library_call(sample);
	/* Mapped pages survive this, so the library's text stays cached and its table does not. */
	if (variant->fuse ? posix_fadvise(self->fd, 0, 0, POSIX_FADV_DONTNEED) :
			    !watch_missing(pages))
		_exit(1);
	raise(SIGSTOP);

	if (variant->memory == REGISTERED_TABLE)
		((void (*)(void))jit.text)();
	else if (variant->memory == FILES_OWN_TABLE)
		library_call(sample);
	else
		frame_at_sp((unsigned long)pages, 0);
	syscall(SYS_ppoll, 0, 0, 0, 0);
}

TEST_F_TIMEOUT(stuck, stays_killable_and_nobody_else_waits, TIMEOUT)
{
	struct expected_stack *expected = expected_new();
	char path[64], byte = 0, *text;

	self->child = fork();
	if (!self->child)
		run_stuck_task(self, variant);
	ASSERT_EQ(self->child, waitpid(self->child, NULL, WUNTRACED));
	ASSERT_EQ(0, recorder_open_trigger(&rec, self->child));
	if (variant->start_tracer)
		ASSERT_EQ(0, variant->start_tracer());
	if (variant->fuse)
		fuse_server->never_answers = true;
	kill(self->child, SIGCONT);

	ASSERT_TRUE(falls_asleep_in(self->child, variant->waits ? SYS_getppid : SYS_ppoll));
	while (variant->waits && !fuse_server->unanswered)
		usleep(1000);
	if (!variant->waits) {
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_EQ(1, stack.nr);
		EXPECT_EQ(UNWIND_USER_END_UNREADABLE, stack.status);
	}

	/* The task's other threads, readers of its /proc files and other traced tasks go on. */
	ASSERT_EQ(1, write(self->commands[1], &byte, 1));
	ASSERT_EQ(1, read(self->replies[0], &byte, 1));
	snprintf(path, sizeof(path), "/proc/%d", self->child);
	text = read_string(path, "maps");
	EXPECT_TRUE(text && strstr(text, "[stack]"));
	ASSERT_EQ(0, recorder_open_trigger(&bystander, 0));
	deep_trigger(expected, 5);
	ASSERT_EQ(0, recorder_next_stack(&bystander, &stack));
	EXPECT_TRUE(is_whole(&stack, expected));

	/* The task's tracers can leave without waiting for it. */
	EXPECT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DISABLE, 0));
	recorder_close(&rec);
	if (variant->stop_tracer)
		EXPECT_EQ(0, variant->stop_tracer());

	kill(self->child, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_status(self->child));
}

/*
 * If the tracer is not the process that started the task, the walk may wait only briefly for
 * the server.  The server resumes after 0.6 s, long before an ordinary wait would end, so a
 * stack that ends as unreadable shows that the wait was a brief one.
 */
TEST_F_TIMEOUT(stuck, waits_briefly_for_a_tracer_that_did_not_start_it, TIMEOUT)
{
	static struct history history;
	struct perf_event_attr attr;

	self->child = fork();
	if (!self->child)
		run_stuck_task(self, variant);
	ASSERT_EQ(self->child, waitpid(self->child, NULL, WUNTRACED));
	ASSERT_EQ(0, attr_init_trigger(&attr) ?: recorder_open_foreign(&rec, &attr, self->child));
	if (variant->fuse)
		kill(fuse_server->pid, SIGSTOP);
	kill(self->child, SIGCONT);
	ASSERT_EQ(0, history_wait(&history, &rec));
	/*
	 * Sleep in small steps.  A stall of the whole machine then takes up only one of them,
	 * and the walk still has time to give up before the server resumes.
	 */
	for (int i = 0; i < 30; i++)
		usleep(20000);
	if (variant->fuse)
		kill(fuse_server->pid, SIGCONT);

	ASSERT_TRUE(falls_asleep_in(self->child, SYS_ppoll));
	ASSERT_EQ(0, history_read(&history, &rec));
	ASSERT_NE(NULL, stack_of(&history, 0));
	EXPECT_EQ(UNWIND_USER_END_UNREADABLE, stack_of(&history, 0)->status);
	kill(self->child, SIGKILL);
}

#endif /* SELFTESTS_UNWIND_STUCK_H */
