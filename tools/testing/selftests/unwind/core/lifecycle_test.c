// SPDX-License-Identifier: GPL-2.0
/* Rarer things that can happen to a task between its sample and its walk. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "reader.h"

#define AS_ROOT	"--as-root"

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
		EXPECT_EQ(0, swap_off());
}

/* A set-user-ID exec ends the event, whose last stack is that of the old program. */
TEST_F(task, set_user_id_exec)
{
	static const char * const argv[] = { "program", AS_ROOT, NULL };
	int from = open("/proc/self/exe", O_RDONLY), to;
	pid_t child;

	ASSERT_EQ(0, scratch_setup());
	to = creat(SCRATCH "/program", 0755);
	ASSERT_LT(0, sendfile(to, from, NULL, 1 << 30));
	ASSERT_EQ(0, fchmod(to, 04755) || close(to));

	child = fork();
	if (!child) {
		if (setresgid(ALICE, ALICE, ALICE) || setresuid(ALICE, ALICE, ALICE) ||
		    prctl(PR_SET_DUMPABLE, 1) || prctl(PR_SET_PDEATHSIG, SIGKILL))
			_exit(1);
		raise(SIGSTOP);
		_exit(deep_syscall(expected, 5, SYS_execve, (long)SCRATCH "/program", (long)argv,
				   0, 0));
	}
	ASSERT_EQ(child, waitpid(child, NULL, WUNTRACED));
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_execve", child, -1));
	ASSERT_LE(0, recorder_add_tracepoint(&rec, "syscalls/sys_exit_execve", NULL, child));
	ASSERT_LE(0, recorder_add_tracepoint(&rec, "syscalls/sys_enter_getppid", NULL, child));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_EQ(1, seen.nr_stacks);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

/* This clone3() fails only after the task has been copied, with its pending request. */
TEST_F(task, fork_that_fails)
{
	struct clone_args args = { .flags = CLONE_PIDFD, .pidfd = 1, .exit_signal = SIGCHLD };

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	ASSERT_LE(0, recorder_add_tracepoint(&rec, "syscalls/sys_enter_clone3", NULL, 0));

	/* Give the parent a stack buffer, which the failed child must not free. */
	deep_trigger(expected, 5);
	for (int i = 1; i <= 3; i++) {
		ASSERT_EQ(-EFAULT,
			  deep_syscall(expected, i, SYS_clone3, (long)&args, sizeof(args), 0, 0));
		ASSERT_EQ(0, history_read(&seen, &rec));
		EXPECT_EQ(1 + i, seen.nr_stacks);
		EXPECT_TRUE(is_whole(stack_of(&seen, i), expected));
	}
}

/* With no handler to run, the kernel restarts the call by moving the pc back. */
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
		/* arm64 has already moved the pc back by the time of the walk. */
		EXPECT_GE(SYSCALL_SIZE, (__u64)expected->ips[0] - stack->ips[0]);
		ASSERT_LE(expected->nr, stack->nr);
		EXPECT_EQ(0, memcmp(stack->ips + 1, expected->ips + 1,
				    (expected->nr - 1) * sizeof(__u64)));
	}
}

/*
 * A killed task's stack must be whole even if its pages are marked as unused.  With no accessed
 * bit in hardware, reading such a page takes a fault, and a fault can fail in a dying task.
 */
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

TEST_F_TIMEOUT(task, stack_in_swap, 240)
{
	pid_t child;
	int fd;

	ASSERT_EQ(0, swap_on());
	self->has_swap = true;
	child = start_reader(&fd, 950);
	ASSERT_LT(0, child);
	ASSERT_TRUE(swap_out_stack(child));
	ASSERT_EQ(1, write(fd, "x", 1));
	EXPECT_EQ(0, wait_status(child));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

/* A variant for each seccomp verdict.  The filter runs before the system call's tracepoints. */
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
	struct perf_event_attr attr;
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
	attr.kprobe_func = (unsigned long)"__seccomp_filter";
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
