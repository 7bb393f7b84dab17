// SPDX-License-Identifier: GPL-2.0
/* Rarer things that can happen to a task between its sample and its walk. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/swap.h>
#include <sys/uio.h>

#include "../../kselftest_harness.h"
#include "../fuse.h"
#include "../jit.h"
#include "../session.h"
#include "../side/side.h"
#include "../atomic/stack_prog.h"
#include "../ftrace/tracefs.h"

#define SWAP		"/dev/ram0"
#define CGROUP		"/sys/fs/cgroup/unwind-frozen"
#define AS_ROOT		"--as-root"

static struct perf_event_attr attr;
static struct recorder rec;
static struct history seen;
static struct expected_stack *expected;

FIXTURE(task) {
	bool	has_swap;
};

FIXTURE_SETUP(task)
{
	expected = expected_new();
}

FIXTURE_TEARDOWN(task)
{
	if (self->has_swap)
		EXPECT_EQ(0, swapoff(SWAP));
}

/* The old program's stack is the last that the event gets. */
TEST_F(task, set_user_id_exec)
{
	static const char * const argv[] = { "program", AS_ROOT, NULL };
	int from = open("/proc/self/exe", O_RDONLY), to;
	pid_t child;

	ASSERT_EQ(0, side_setup());
	to = creat(SCRATCH "/program", 0755);
	ASSERT_LT(0, sendfile(to, from, NULL, 1 << 30));
	ASSERT_EQ(0, fchmod(to, 04755) || close(to));

	child = fork_as(ALICE);
	if (!child)
		_exit(deep_syscall(expected, 5, SYS_execve, (long)SCRATCH "/program", (long)argv,
				   0, 0));
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_execve", child, -1));
	ASSERT_LE(0, recorder_add_tracepoint(&rec, "syscalls/sys_exit_execve", NULL, child));
	ASSERT_LE(0, recorder_add_tracepoint(&rec, "syscalls/sys_enter_getppid", NULL, child));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_EQ(1, seen.nr_stacks);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

/* It fails when the child has been copied, with its parent's request in it. */
TEST_F(task, fork_that_fails)
{
	struct clone_args args = { .flags = CLONE_PIDFD, .pidfd = 1, .exit_signal = SIGCHLD };

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	ASSERT_LE(0, recorder_add_tracepoint(&rec, "syscalls/sys_enter_clone3", NULL, 0));

	/* So that the parent has a buffer, which the child must not free. */
	deep_trigger(expected, 5);
	for (int i = 1; i <= 3; i++) {
		ASSERT_EQ(-EFAULT,
			  deep_syscall(expected, i, SYS_clone3, (long)&args, sizeof(args), 0, 0));
		ASSERT_EQ(0, history_read(&seen, &rec));
		EXPECT_EQ(1 + i, seen.nr_stacks);
		EXPECT_TRUE(is_whole(stack_of(&seen, i), expected));
	}
}

/* A child that is asleep in read(), @depth calls down, and sampled. */
static pid_t start_reader(int *pipe_fd, int depth)
{
	int fds[2];
	pid_t child = pipe(fds) ? -1 : fork_stopped();
	char byte = 0;

	if (!child)
		_exit(deep_syscall(expected, depth, SYS_read, fds[0], (long)&byte, 1, 0) != 1 ||
		      byte != 'x');
	*pipe_fd = fds[1];
	if (child < 0 || recorder_open_tracepoint(&rec, "syscalls/sys_enter_read", child, -1))
		return -1;
	kill(child, SIGCONT);
	return falls_asleep_in(child, SYS_read) ? child : -1;
}

/* With no handler to run, the kernel only moves the pc back. */
TEST_F(task, system_call_that_is_restarted)
{
	int fd;
	pid_t child = start_reader(&fd, 5);

	ASSERT_LT(0, child);
	kill(child, SIGSTOP);
	ASSERT_EQ(child, waitpid(child, NULL, WUNTRACED));
	kill(child, SIGCONT);
	ASSERT_EQ(1, write(fd, "x", 1));
	EXPECT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(2, seen.nr_samples);
	for (int i = 0; i < 2; i++) {
		const struct stack *stack = stack_of(&seen, i);

		ASSERT_NE(NULL, stack);
		/* arm64 has done that by the time of the walk. */
		EXPECT_GE(SYSCALL_SIZE, (__u64)expected->ips[0] - stack->ips[0]);
		ASSERT_LE(expected->nr, stack->nr);
		EXPECT_EQ(0, memcmp(stack->ips + 1, expected->ips + 1,
				    (expected->nr - 1) * sizeof(__u64)));
	}
}

/* As start_reader(), and its walk needs a table from a server that does not answer. */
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

/* The freezer wakes it, and its work runs before it is frozen. */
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

/* Some architectures note the use of a page with a fault, which a dying task may not take. */
TEST_F(task, dying_on_a_stack_that_looks_unused)
{
	char path[64];
	int fd;
	pid_t child = start_reader(&fd, 5);

	ASSERT_LT(0, child);
	snprintf(path, sizeof(path), "/proc/%d", child);
	ASSERT_EQ(0, append_line(path, "clear_refs", "2"));
	kill(child, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_status(child));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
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

/* A fault on page 0 reads 16, and marks page 12 as the one on which to read more. */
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

static long swapped_kib(pid_t pid)
{
	char line[256];
	long kib = -1;
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	file = fopen(line, "r");
	while (file && fgets(line, sizeof(line), file) && sscanf(line, "VmSwap: %ld", &kib) != 1)
		;
	if (file)
		fclose(file);
	return kib;
}

/* Pages out the 64 KiB below the caller's frame, which in the child are its own. */
static bool swap_out_stack(pid_t child)
{
	unsigned long top = (unsigned long)__builtin_frame_address(0) & -getpagesize();
	struct iovec range = { (void *)(top - (64 << 10)), 64 << 10 };
	int pidfd = syscall(SYS_pidfd_open, child, 0);

	/* Pages that are still on some CPU's list of new ones are passed over. */
	for (int i = 0; i < 100 && swapped_kib(child) < 4; i++) {
		write_file("/proc/sys/vm/drop_caches", "1");
		syscall(SYS_process_madvise, pidfd, &range, 1, MADV_PAGEOUT, 0);
	}
	return swapped_kib(child) >= 4;
}

TEST_F_TIMEOUT(task, stack_in_swap, 240)
{
	ASSERT_EQ(0, system("mkswap " SWAP " >/dev/null"));
	ASSERT_EQ(0, swapon(SWAP, 0));
	self->has_swap = true;

	for (int remotely = 0; remotely <= 1; remotely++) {
		int fd;
		pid_t child = start_reader(&fd, 950);

		ASSERT_LT(0, child);
		ASSERT_TRUE(swap_out_stack(child));
		if (remotely)
			ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
		ASSERT_EQ(1, write(fd, "x", 1));
		EXPECT_EQ(0, wait_status(child));
		ASSERT_EQ(0, history_read(&seen, &rec));
		EXPECT_TRUE(is_whole(stack_of(&seen, remotely), expected));
	}
}

TEST_F(task, bpf_program_sees_no_cookie)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const volatile struct prog_stack *kernel_half;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	attr.exclude_user = 1;
	attr.disabled = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	kernel_half = stack_prog_attach(rec.fd, BPF_PROG_TYPE_PERF_EVENT, 0);
	ASSERT_NE(NULL, kernel_half);

	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, syscall(SYS_uname, page));
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_LT(0, seen.nr_samples);
	EXPECT_EQ(0, seen.samples[0].cookie);
	EXPECT_EQ(0, seen.nr_stacks);

	ASSERT_LT(8, kernel_half->size);
	for (int i = 0; i < kernel_half->size / 8; i++)
		EXPECT_NE(PERF_CONTEXT_USER_DEFERRED, kernel_half->ips[i]);
}

/* Each verdict on a system call.  The filter comes before the tracepoints of the call. */
FIXTURE(seccomp) {};
FIXTURE_SETUP(seccomp) {}
FIXTURE_TEARDOWN(seccomp) {}

FIXTURE_VARIANT(seccomp) {
	__u32	action;
	int	status;
};

FIXTURE_VARIANT_ADD(seccomp, refuses) { SECCOMP_RET_ERRNO | EPERM, W_EXITCODE(EPERM, 0) };
FIXTURE_VARIANT_ADD(seccomp, traps) { SECCOMP_RET_TRAP, W_EXITCODE(SIGSYS, 0) };
FIXTURE_VARIANT_ADD(seccomp, kills) { SECCOMP_RET_KILL_PROCESS, SIGSYS };

static void exit_with_signal(int signal)
{
	_exit(signal);
}

TEST_F(seccomp, verdict_stands)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, variant->action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };
	pid_t child;

	expected = expected_new();
	child = fork_stopped();
	if (!child) {
		signal(SIGSYS, exit_with_signal);
		if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
			abort();
		_exit(-deep_trigger(expected, 5));
	}
	attr_init(&attr, pmu_type("kprobe"), 0);
	attr.kprobe_func = (unsigned long)"__secure_computing";
	ASSERT_EQ(0, recorder_open(&rec, &attr, child, -1));
	kill(child, SIGCONT);
	EXPECT_EQ(variant->status, wait_status(child) & ~WCOREFLAG);

	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], AS_ROOT)) {
		trigger();
		return geteuid() != 0;
	}
	return test_harness_run(argc, argv);
}
