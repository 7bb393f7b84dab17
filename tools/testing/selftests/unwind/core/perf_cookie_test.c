// SPDX-License-Identifier: GPL-2.0
/* From a request to its stack: where a cookie ends, and what a pending request must not disturb. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <time.h>

#include "../../kselftest_harness.h"
#include "../expected.h"
#include "../session.h"

#define EXIT_AT_ONCE	"--exit"

static struct perf_event_attr attr;
static struct recorder rec;
static struct history seen;
static struct expected_stack *expected;

FIXTURE(cookie) {};

FIXTURE_SETUP(cookie)
{
	expected = expected_new();
}

FIXTURE_TEARDOWN(cookie) {}

static __u64 cookie_of(int index)
{
	return seen.samples[index].cookie;
}

/* The first frame of the stack of the sample at @index, or 0. */
static unsigned long pc_of(int index)
{
	const struct stack *stack = stack_of(&seen, index);

	return stack && stack->nr ? stack->ips[0] : 0;
}

/* Drops every record except the last sample, which becomes sample 0. */
static int keep_last_sample(void)
{
	const struct perf_event_header *header;

	while ((header = recorder_next(&rec))) {
		if (!parse_sample(header, &seen.samples[0]))
			seen.nr_samples = 1;
	}
	return seen.nr_samples ? 0 : -ENODATA;
}

/*
 * No cookie may repeat, within a task or between two tasks, even though the registers are the
 * same at each sample.  A task reserves cookies in batches, and there are enough samples here
 * to use up a batch.
 */
TEST_F_TIMEOUT(cookie, never_repeats, 120)
{
	static __u64 cookies[2][1100];
	static struct stack stack;
	int i, j, task;
	pid_t child;

	for (task = 0; task < 2; task++) {
		child = fork_stopped();
		if (!child) {
			for (i = 0; i < ARRAY_SIZE(cookies[0]); i++)
				trigger();
			_exit(0);
		}
		ASSERT_EQ(0, attr_init_trigger(&attr));
		attr.sample_max_stack = 1;
		ASSERT_EQ(0, recorder_open(&rec, &attr, child, -1));
		kill(child, SIGCONT);
		ASSERT_EQ(0, wait_status(child));

		for (i = 0; i < ARRAY_SIZE(cookies[0]); i++) {
			ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
			cookies[task][i] = stack.cookie;
		}
	}

	for (i = 0; i < ARRAY_SIZE(cookies[0]); i++) {
		for (j = 0; j < ARRAY_SIZE(cookies[0]); j++) {
			ASSERT_NE(cookies[0][i], cookies[1][j]);
			if (i != j)
				ASSERT_NE(cookies[0][i], cookies[0][j]);
		}
	}
}

/*
 * If cookies came from a plain counter, their difference would reveal how many other tasks
 * were traced in between.
 */
TEST_F(cookie, hides_how_much_others_trace)
{
	static struct stack stack;
	__u64 last = 0;
	int near = 0;

	for (int task = 0; task < 8; task++) {
		pid_t child = fork_stopped();

		if (!child)
			_exit(!trigger());
		ASSERT_EQ(0, recorder_open_trigger(&rec, child));
		kill(child, SIGCONT);
		ASSERT_EQ(0, wait_status(child));
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		recorder_close(&rec);
		near += stack.cookie - last < 1 << 20;
		last = stack.cookie;
	}
	EXPECT_EQ(0, near);
}

TEST_F(cookie, exit)
{
	pid_t child = fork_stopped();

	if (!child)
		deep_syscall(expected, 5, SYS_exit_group, 0, 0, 0, 0);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_exit_group", child, -1));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_EQ(1, seen.nr_stacks);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

/* The ptrace stop causes a context switch, and so a sample, after the exit has begun. */
TEST_F(cookie, sample_during_exit)
{
	pid_t child = fork_stopped();
	struct regs regs;

	if (!child)
		deep_syscall(expected, 5, SYS_exit_group, 0, 0, 0, 0);
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	ASSERT_EQ(0, recorder_open(&rec, &attr, child, -1));
	ASSERT_EQ(0, ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACEEXIT));
	kill(child, SIGCONT);
	while (wait_status(child) >> 16 != PTRACE_EVENT_EXIT)
		ASSERT_EQ(0, ptrace(PTRACE_CONT, child, 0, 0));

	ASSERT_EQ(0, get_regs(child, &regs));
	ASSERT_EQ(0, keep_last_sample());
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, 0, 0));
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

static void *exec_self(void *arg)
{
	static char * const argv[] = { "perf_cookie_test", EXIT_AT_ONCE, NULL };

	_exit(deep_syscall(expected, 5, SYS_execve, (long)"/proc/self/exe", (long)argv, 0, 0));
}

/* exec renames the task when the old program has gone and the new one is not yet loaded. */
TEST_F(cookie, between_two_programs)
{
	pid_t child = fork_stopped();

	if (!child)
		exec_self(NULL);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "task/task_rename", child, -1));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_NE(NULL, stack_of(&seen, 0));
	EXPECT_EQ(0, stack_of(&seen, 0)->nr);
	EXPECT_EQ(UNWIND_USER_END_EXEC, stack_of(&seen, 0)->status);
}

TEST_F(cookie, exec)
{
	pid_t child = fork_stopped();

	if (!child)
		exec_self(NULL);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_execve", child, -1));
	ASSERT_GE(recorder_add_tracepoint(&rec, "syscalls/sys_exit_execve", NULL, child), 0);
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(2, seen.nr_samples);
	EXPECT_EQ(2, seen.nr_stacks);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));

	/* The new program has run nothing yet, and so has no callers. */
	EXPECT_NE(cookie_of(0), cookie_of(1));
	ASSERT_NE(0, pc_of(1));
	EXPECT_NE(pc_of(0), pc_of(1));
	EXPECT_EQ(1, stack_of(&seen, 1)->nr);
}

/* The thread takes over its leader's id, but its stack must still match its sample. */
TEST_F(cookie, exec_in_a_thread)
{
	int cpu = allowed_cpu(0);
	pthread_t thread;
	pid_t child;

	ASSERT_EQ(0, move_to_cpu(cpu));
	child = fork_stopped();
	if (!child)
		_exit(pthread_create(&thread, NULL, exec_self, NULL) ?: pause());
	ASSERT_EQ(0, attr_init_tracepoint(&attr, "syscalls/sys_enter_execve"));
	attr.inherit = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, child, cpu));
	kill(child, SIGCONT);
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(1, seen.nr_samples);
	EXPECT_NE(child, seen.samples[0].tid);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

static unsigned long restorer;

static void handler(int signal)
{
	restorer = (unsigned long)__builtin_return_address(0);
}

/* Two signals at once: the second is delivered on top of the first one's handler. */
TEST_F(cookie, signal_delivery)
{
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGUSR1);
	sigaddset(&both, SIGUSR2);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &both, NULL));
	signal(SIGUSR1, handler);
	signal(SIGUSR2, handler);
	raise(SIGUSR1);
	raise(SIGUSR2);

	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "signal/signal_deliver", 0, -1));
	ASSERT_EQ(0, deep_syscall(expected, 5, SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&both, 0, 8));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(2, seen.nr_samples);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
	EXPECT_NE(cookie_of(0), cookie_of(1));
	EXPECT_EQ((unsigned long)handler, pc_of(1));
}

TEST_F(cookie, sigreturn)
{
	/* Without SA_SIGINFO, s390x would return by sigreturn and not by rt_sigreturn. */
	sigaction(SIGUSR1, &(struct sigaction) { .sa_handler = handler, .sa_flags = SA_SIGINFO },
		  NULL);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_rt_sigreturn", 0, -1));
	/* Restoring the registers also sets the system call's number to -1. */
	ASSERT_GE(recorder_add_tracepoint(&rec, "raw_syscalls/sys_exit", "id & 0x80000000", 0), 0);
	ASSERT_EQ(0, deep_syscall(expected, 5, SYS_tkill, gettid(), SIGUSR1, 0, 0));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(2, seen.nr_samples);
	/* The first sample is in the signal trampoline, which is two instructions long. */
	EXPECT_LT(pc_of(0) - restorer, 16);
	EXPECT_NE(cookie_of(0), cookie_of(1));
	EXPECT_TRUE(is_whole(stack_of(&seen, 1), expected));
}

#define QUOTE(text)	#text
#define STRING(macro)	QUOTE(macro)

static struct rseq_cs section = { .post_commit_offset = 1 };

/* Faults in an rseq critical section, which the fault's signal then aborts. */
static __frame void trap_in_rseq(void)
{
	struct rseq *area = __builtin_thread_pointer() + __rseq_offset;
	char *volatile nowhere = NULL;
	void *word;

	expect_callers(expected, 0);
	asm volatile(ASM_ADDRESS("1f") ASM_STORE("%[start]") ASM_STORE("%[pc]")
		     ASM_ADDRESS("2f") ASM_STORE("%[abort]")
		     : [word] "=&r" (word), [start] "=m" (section.start_ip),
		       [abort] "=m" (section.abort_ip), [pc] "=m" (expected->ips[0]));
	asm volatile(ASM_STORE("%[current]") "1:" ASM_SET_BYTE
		     ".long " STRING(RSEQ_SIG) "\n2:"
		     : [current] "=m" (area->rseq_cs), [byte] BYTE_OPERAND(*nowhere)
		     : [word] "r" (&section), [one] "r" (1) : "memory");
}

TEST_F(cookie, rseq_abort)
{
	if (!__rseq_size)
		SKIP(return, "the C library has not registered rseq");
	signal(SIGSEGV, handler);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "rseq/rseq_ip_fixup", 0, -1));

	/*
	 * Preemption can abort the section before the fault, so repeat until the handler has
	 * run.
	 */
	while (!restorer)
		trap_in_rseq();
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_GT(seen.nr_samples, 0);
	/* Whether the tracepoint comes before or after the jump is not ABI. */
	if (pc_of(seen.nr_samples - 1) == section.abort_ip)
		expected->ips[0] = section.abort_ip;
	EXPECT_TRUE(is_whole(stack_of(&seen, seen.nr_samples - 1), expected));
}

static void landing(void)
{
	void *pc;

	syscall_at(&pc, SYS_exit_group, 0, 0, 0, 0);
}

/*
 * Stops a child with ptrace on entry to a system call, and sets its pc to @new_pc unless that
 * is NULL.  Sample 0 is the context switch of that stop.  Sample 1 is the system call's
 * tracepoint, and the child does not return to user space between the two.
 */
static void stop_in_syscall(struct __test_metadata *_metadata, void (*new_pc)(void))
{
	struct regs regs;
	pid_t child = fork_stopped();
	int switches;

	if (!child)
		_exit(deep_trigger(expected, 5) < 0);
	ASSERT_EQ(0, recorder_open_trigger(&rec, child));
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	switches = recorder_add(&rec, &attr, child);
	ASSERT_GE(switches, 0);

	ASSERT_EQ(0, ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_EXITKILL));
	kill(child, SIGCONT);
	for (;;) {
		ASSERT_TRUE(WIFSTOPPED(wait_status(child)));
		ASSERT_EQ(0, get_regs(child, &regs));
		if (regs.word[REGS_SYSCALL] == SYS_getppid)
			break;
		ASSERT_EQ(0, ptrace(PTRACE_SYSCALL, child, 0, 0));
	}
	close(switches);
	ASSERT_EQ(0, keep_last_sample());

	if (new_pc)
		regs.word[REGS_PC] = (unsigned long)new_pc;
	ASSERT_EQ(0, set_regs(child, &regs));
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, 0, 0));
	ASSERT_EQ(0, wait_status(child));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(2, seen.nr_samples);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

TEST_F(cookie, ptrace_write)
{
	stop_in_syscall(_metadata, landing);
	EXPECT_NE(cookie_of(0), cookie_of(1));
	EXPECT_EQ((unsigned long)landing, pc_of(1));
}

TEST_F(cookie, ptrace_stop_alone)
{
	stop_in_syscall(_metadata, NULL);
	EXPECT_EQ(cookie_of(0), cookie_of(1));
}

/* A child has been sampled in read(), and cannot return until the test lets it. */
FIXTURE(sleeper) {
	pid_t	child;
	int	pipe[2];
};

FIXTURE_SETUP(sleeper)
{
	char byte;

	expected = expected_new();
	ASSERT_EQ(0, pipe(self->pipe));
	self->child = fork_stopped();
	if (!self->child)
		_exit(deep_syscall(expected, 5, SYS_read, self->pipe[0], (long)&byte, 1, 0) != 1);

	/* Open the event after the fork, so that the child cannot keep the event alive. */
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_read", self->child, -1));
	kill(self->child, SIGCONT);
	ASSERT_EQ(0, history_wait(&seen, &rec));
	ASSERT_NE(0, cookie_of(0));
}

FIXTURE_TEARDOWN(sleeper) {}

TEST_F(sleeper, is_killed)
{
	kill(self->child, SIGKILL);
	ASSERT_EQ(SIGKILL, wait_status(self->child));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

TEST_F(sleeper, outlives_the_event)
{
	long walks = read_counter("walks");

	recorder_close(&rec);

	/* The closed event's pending request must not pass to an event that is opened later. */
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	ASSERT_EQ(0, recorder_open(&rec, &attr, self->child, -1));
	ASSERT_EQ(1, write(self->pipe[1], "", 1));
	EXPECT_EQ(0, wait_status(self->child));
	EXPECT_EQ(NULL, recorder_next(&rec));
	EXPECT_EQ(walks, read_counter("walks"));
}

TEST_F(sleeper, outlives_the_event_that_asked)
{
	static struct recorder receiver;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	ASSERT_EQ(0, recorder_open(&receiver, &attr, self->child, -1));
	recorder_close(&rec);

	ASSERT_EQ(1, write(self->pipe[1], "", 1));
	EXPECT_EQ(0, wait_status(self->child));
	ASSERT_EQ(0, history_read(&seen, &receiver));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

/* If the pending walk looked like a signal, these calls would end with EINTR. */
TEST_F(cookie, sleep_is_not_interrupted)
{
	struct timespec time = { .tv_nsec = 20 * 1000 * 1000 };
	int i, epoll = epoll_create1(0);
	struct epoll_event event;
	sigset_t none;
	const struct {
		const char	*tracepoint;
		long		result, nr, a, b, c, d;
	} calls[] = {
		{ "syscalls/sys_enter_epoll_pwait", 0, SYS_epoll_pwait,
		  epoll, (long)&event, 1, 20 },
		{ "syscalls/sys_enter_rt_sigtimedwait", -EAGAIN, SYS_rt_sigtimedwait,
		  (long)&none, 0, (long)&time, 8 },
	};

	sigemptyset(&none);
	for (i = 0; i < ARRAY_SIZE(calls); i++) {
		ASSERT_EQ(0, recorder_open_tracepoint(&rec, calls[i].tracepoint, 0, -1));
		EXPECT_EQ(calls[i].result, deep_syscall(expected, 5, calls[i].nr, calls[i].a,
							calls[i].b, calls[i].c, calls[i].d));
		ASSERT_EQ(0, history_read(&seen, &rec));
		EXPECT_EQ(i + 1, seen.nr_samples);
		EXPECT_TRUE(is_whole(stack_of(&seen, i), expected));
	}
}

/*
 * A kprobe takes a sample whenever perf writes a record, so each delivery of the stack requests
 * the stack again.  The kernel must stop after three deliveries, and walk only once.
 */
TEST_F(cookie, sampled_deliveries_do_not_loop)
{
	long walks;
	int i;

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	attr_init(&attr, pmu_type("kprobe"), 0);
	attr.kprobe_func = (unsigned long)"perf_output_begin";
	ASSERT_GE(recorder_add(&rec, &attr, 0), 0);

	walks = read_counter("walks");
	deep_trigger(expected, 5);
	EXPECT_EQ(walks + 1, read_counter("walks"));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(3, seen.nr_stacks);
	EXPECT_EQ(1 + 3, seen.nr_samples);
	for (i = 0; i < seen.nr_samples; i++)
		EXPECT_EQ(3, history_count(&seen, &seen.samples[i]));
	for (i = 0; i < seen.nr_stacks; i++)
		EXPECT_TRUE(is_whole(&seen.stacks[i], expected));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], EXIT_AT_ONCE))
		return 0;
	return test_harness_run(argc, argv);
}
