// SPDX-License-Identifier: GPL-2.0
/*
 * Collecting the stacks of tasks that do not return to user space: asleep, stuck, busy or
 * exiting.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <time.h>

#include "../../kselftest_harness.h"
#include "../fuse.h"
#include "../jit.h"
#include "../session.h"

#define TIMEOUT		240

static struct perf_event_attr attr;
static struct recorder rec, rec2;
static struct history seen;
static struct expected_stack *expected;

static int flush(struct recorder *recorder)
{
	return ioctl(recorder->fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0) ? -errno : 0;
}

/* The number of times that a thread has been switched out. */
static long switches(pid_t tid)
{
	long count, total = 0;
	char line[256];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/status", tid);
	file = fopen(line, "r");
	while (file && fgets(line, sizeof(line), file)) {
		if (strstr(line, "ctxt_switches:") && sscanf(line, "%*s %ld", &count) == 1)
			total += count;
	}
	if (file)
		fclose(file);
	return total;
}

/* A variant for each way of watching a sleeping child, which stays on one CPU. */
FIXTURE(watched) {
	pid_t	child;
	int	pipe[2];
	int	cpu;
};

FIXTURE_VARIANT(watched) {
	bool	task;
	bool	cpu;
};

FIXTURE_VARIANT_ADD(watched, thread) { .task = true };
FIXTURE_VARIANT_ADD(watched, thread_on_cpu) { .task = true, .cpu = true };
FIXTURE_VARIANT_ADD(watched, cpu) { .cpu = true };

/* The kernel never restarts epoll_pwait(), so any wake-up would make the child fail. */
FIXTURE_SETUP(watched)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	expected = expected_new();
	self->cpu = allowed_cpu(0);
	ASSERT_EQ(0, pipe(self->pipe));
	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, self->pipe[0], &event));
	self->child = fork_stopped();
	if (!self->child) {
		move_to_cpu(self->cpu);
		_exit(deep_syscall(expected, 20, SYS_epoll_pwait, epoll, (long)&event, 1, -1) != 1);
	}

	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_epoll_pwait",
					      variant->task ? self->child : -1,
					      variant->cpu ? self->cpu : -1));
	/* Collect from another CPU if there is one, so that the record must cross CPUs. */
	move_to_cpu(allowed_cpu(1) >= 0 ? allowed_cpu(1) : self->cpu);
	kill(self->child, SIGCONT);
	ASSERT_TRUE(falls_asleep_in(self->child, SYS_epoll_pwait));
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(1, seen.nr_samples);
	ASSERT_EQ(0, seen.nr_stacks);
}

FIXTURE_TEARDOWN(watched) {}

#define WAKE() do {						\
	ASSERT_EQ(1, write(self->pipe[1], "", 1));		\
	EXPECT_EQ(0, wait_status(self->child));			\
} while (0)

TEST_F(watched, flush)
{
	long before = switches(self->child), collected = read_counter("collected");

	ASSERT_EQ(0, flush(&rec));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
	EXPECT_EQ(before, switches(self->child));
	EXPECT_EQ(collected + 1, read_counter("collected"));

	ASSERT_EQ(0, flush(&rec));
	WAKE();
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_EQ(1, seen.nr_stacks);
}

TEST_F(watched, disable)
{
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
	WAKE();
	EXPECT_EQ(NULL, recorder_next(&rec));
}

TEST_F(watched, disable_by_prctl)
{
	ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_DISABLE));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
	WAKE();
	EXPECT_EQ(NULL, recorder_next(&rec));
}

TEST_F(watched, not_lost_to_a_paused_buffer)
{
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
	ASSERT_EQ(0, flush(&rec));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0));
	WAKE();
	ASSERT_EQ(PERF_RECORD_LOST, recorder_next(&rec)->type);
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

TEST_F(watched, killed)
{
	kill(self->child, SIGKILL);
	ASSERT_EQ(SIGKILL, wait_status(self->child));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

TEST_F(watched, asked_again_afterwards)
{
	ASSERT_EQ(0, flush(&rec));
	ASSERT_EQ(0, attr_init_tracepoint(&attr, "syscalls/sys_exit_epoll_pwait"));
	attr.defer_output = 0;
	ASSERT_GE(event_open(&attr, self->child, -1), 0);
	WAKE();
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_EQ(2, history_count(&seen, &seen.samples[0]));
}

TEST_F(watched, only_for_the_process_that_asked)
{
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	ASSERT_EQ(0, recorder_open_foreign(&rec2, &attr, self->child));
	ASSERT_EQ(0, flush(&rec2));
	EXPECT_EQ(NULL, recorder_next(&rec));
	ASSERT_EQ(0, flush(&rec));
	EXPECT_NE(NULL, recorder_next(&rec));
	EXPECT_EQ(NULL, recorder_next(&rec2));
}

FIXTURE(collect) {};

FIXTURE_SETUP(collect)
{
	expected = expected_new();
}

FIXTURE_TEARDOWN(collect) {}

TEST_F(collect, needs_a_deferring_event)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	EXPECT_EQ(-1, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 2));
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.defer_callchain = 0;
	attr.defer_output = 0;
	ASSERT_EQ(0, recorder_open(&rec2, &attr, 0, -1));
	EXPECT_EQ(-EINVAL, flush(&rec2));
}

static void *deep_sleeper(void *arg)
{
	/* Each stack takes 8 KiB of the ring buffer. */
	deep_syscall(expected_new(), 1000, SYS_ppoll, 0, 0, 0, 0);
	return NULL;
}

TEST_F_TIMEOUT(collect, more_than_the_buffer_holds, TIMEOUT)
{
	int err, samples = 0, stacks = 0, tries = 0, cpu = allowed_cpu(0);
	const struct perf_event_header *header;
	pthread_t thread;

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, attr_init_tracepoint(&attr, "syscalls/sys_enter_ppoll"));
	attr.inherit = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, cpu));
	for (int i = 0; i < 70; i++)
		ASSERT_EQ(0, pthread_create(&thread, NULL, deep_sleeper, NULL));
	while (samples < 70)
		samples += recorder_next(&rec) ? 1 : usleep(1000);

	do {
		err = flush(&rec);
		for (tries++; (header = recorder_next(&rec)); stacks++)
			ASSERT_EQ(PERF_RECORD_CALLCHAIN_DEFERRED, header->type);
	} while (err == -ENOBUFS);
	EXPECT_EQ(0, err);
	EXPECT_GT(tries, 1);
	EXPECT_EQ(70, stacks);
}

/* The child stays in readv() for many seconds, filling one buffer 1024 times. */
TEST_F_TIMEOUT(collect, busy_in_the_kernel, TIMEOUT)
{
	int fd = open("/dev/urandom", O_RDONLY);
	static struct iovec parts[1024];
	static char buffer[2 << 20];
	pid_t child;

	for (int i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i] = (struct iovec) { buffer, sizeof(buffer) };
	child = fork_stopped();
	if (!child)
		_exit(deep_syscall(expected, 5, SYS_readv, fd, (long)parts, ARRAY_SIZE(parts), 0));
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_readv", child, -1));
	kill(child, SIGCONT);
	ASSERT_EQ(0, history_wait(&seen, &rec));
	ASSERT_EQ(0, seen.nr_stacks);

	ASSERT_EQ(0, flush(&rec));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
	kill(child, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_status(child));
}

static __frame void wipe_stack(void)
{
	char area[64 * 1024];

	memset(area, 0, sizeof(area));
	asm volatile("" : : "r" (area) : "memory");
}

/* If the child wakes during a remote walk, it wipes its stack, and the walk must be discarded. */
TEST_F_TIMEOUT(collect, task_wakes_during_the_walk, TIMEOUT)
{
	struct timespec nap = { .tv_nsec = 300 * 1000 };
	const struct perf_event_header *header;
	static struct stack stack;
	pid_t child;

	child = fork_stopped();
	while (!child) {
		deep_syscall(expected, 500, SYS_nanosleep, (long)&nap, 0, 0, 0);
		wipe_stack();
	}
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_nanosleep", child, -1));
	kill(child, SIGCONT);

	for (int stacks = 0; stacks < 150; ) {
		flush(&rec);
		while ((header = recorder_next(&rec))) {
			if (parse_stack(header, &stack))
				continue;
			ASSERT_GT(stack.nr, 503) print_stack("overtaken", &stack);
			stacks++;
		}
	}
}

TEST_F(collect, ptracer_has_changed_the_registers)
{
	struct regs regs;
	pid_t child = fork_stopped();

	if (!child)
		_exit(deep_trigger(expected, 5) < 0);
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	ASSERT_EQ(0, recorder_open(&rec, &attr, child, -1));
	ASSERT_EQ(0, ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_EXITKILL));
	kill(child, SIGCONT);
	for (;;) {
		ASSERT_TRUE(WIFSTOPPED(wait_status(child)));
		ASSERT_EQ(0, get_regs(child, &regs));
		if (regs.word[REGS_SYSCALL] == SYS_getppid)
			break;
		while (recorder_next(&rec))
			;
		ASSERT_EQ(0, ptrace(PTRACE_SYSCALL, child, 0, 0));
	}

	regs.word[REGS_PC] = (unsigned long)wipe_stack;
	regs.word[REGS_SP] -= 256;
	ASSERT_EQ(0, set_regs(child, &regs));
	ASSERT_EQ(0, history_read(&seen, &rec));
	seen.nr_stacks = 0;
	ASSERT_EQ(0, flush(&rec));
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_GT(seen.nr_samples, 0);
	EXPECT_TRUE(is_whole(stack_of(&seen, seen.nr_samples - 1), expected));
}

/* Defined by the linker. */
extern char __ehdr_start[];

static int open_uretprobe(void *func, pid_t pid)
{
	attr_init(&attr, pmu_type("uprobe"), 1);
	attr.uprobe_path = (unsigned long)"/proc/self/exe";
	attr.probe_offset = (char *)func - __ehdr_start;
	attr.defer_callchain = 0;
	attr.defer_output = 0;
	return event_open(&attr, pid, -1);
}

/*
 * backtrace() cannot see through a uretprobe, so the expected stack comes from a first call,
 * which has no probe.
 */
TEST_F(collect, below_a_uretprobe)
{
	struct expected_stack *ignored = expected_new();
	pid_t child = fork_stopped();

	for (int i = 0; !child; i++) {
		/* Keep the compiler from unrolling the loop into two call sites. */
		asm volatile("" : "+r" (i));
		deep_syscall(i ? ignored : expected, 5, i ? SYS_ppoll : SYS_tkill,
			     i ? 0 : gettid(), i ? 0 : SIGSTOP, 0, 0);
	}
	kill(child, SIGCONT);
	ASSERT_EQ(child, waitpid(child, NULL, WUNTRACED));
	ASSERT_GE(open_uretprobe(deep_syscall, child), 0);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_ppoll", child, -1));
	kill(child, SIGCONT);
	ASSERT_TRUE(falls_asleep_in(child, SYS_ppoll));

	ASSERT_EQ(0, flush(&rec));
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), expected));
}

static __frame void touch(char *page)
{
	expect_callers(expected, 0);
	store_at(&expected->ips[0], page);
}

static void *touch_in_thread(void *page)
{
	struct perf_event_attr faults;

	attr_init(&faults, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	if (!recorder_open(&rec, &faults, 0, -1))
		touch(page);
	no_tail_call();
	return NULL;
}

/* The tracer is the very thread that has to serve the fault. */
TEST_F(collect, stuck_in_a_page_fault)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_THREAD_ID };
	struct uffdio_register watch = {
		.range = { (unsigned long)page, PAGE }, .mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int uffd = syscall(SYS_userfaultfd, 0);
	struct uffd_msg message;
	pthread_t thread;

	ASSERT_EQ(0, ioctl(uffd, UFFDIO_API, &api));
	ASSERT_EQ(0, ioctl(uffd, UFFDIO_REGISTER, &watch));
	ASSERT_EQ(0, pthread_create(&thread, NULL, touch_in_thread, page));
	ASSERT_EQ(sizeof(message), read(uffd, &message, sizeof(message)));
	ASSERT_TRUE(falls_asleep_in(message.arg.pagefault.feat.ptid, -1));

	ASSERT_EQ(0, flush(&rec));
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_GT(seen.nr_samples, 0);
	EXPECT_TRUE(is_whole(stack_of(&seen, seen.nr_samples - 1), expected));
	close(uffd);
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

/* Samples exit_files(), which runs after the task's address space has gone. */
static int record_late_exit(int cpu)
{
	attr_init(&attr, pmu_type("kprobe"), 0);
	attr.kprobe_func = (unsigned long)"exit_files";
	return recorder_open(&rec, &attr, -1, cpu);
}

/* An exit can sleep late, for example while it closes a file whose server hangs. */
TEST_F_TIMEOUT(collect, asleep_late_in_exit, TIMEOUT)
{
	int cpu = allowed_cpu(0);
	static char data[PAGE];
	pid_t child;
	int fd;

	ASSERT_EQ(0, move_to_cpu(cpu));
	fd = fuse_file_open(data, sizeof(data));
	ASSERT_GE(fd, 0);
	child = fork_stopped();
	if (!child)
		deep_syscall(expected, 5, SYS_exit_group, 0, 0, 0, 0);
	kill(fuse_server->pid, SIGSTOP);
	ASSERT_LT(0, waitpid(fuse_server->pid, NULL, WUNTRACED));

	ASSERT_EQ(0, record_late_exit(cpu));
	kill(child, SIGCONT);
	ASSERT_TRUE(falls_asleep_in(child, SYS_exit_group));
	ASSERT_EQ(0, history_wait(&seen, &rec));
	EXPECT_EQ(0, seen.nr_stacks);
	EXPECT_EQ(0, flush(&rec));
	EXPECT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(history_stack(&seen, history_sample(&seen, child)), expected));

	kill(fuse_server->pid, SIGCONT);
	EXPECT_EQ(0, wait_status(child));
	close(fd);
}

static bool is_kernel_address(__u64 word)
{
	return word >> 63 && word < PERF_CONTEXT_MAX;
}

/*
 * No record of a user-only event, which an unprivileged user could open, may hold a kernel
 * address.  That includes the records of stacks that are collected from inside a system call.
 */
TEST_F_TIMEOUT(collect, user_only_event_sees_no_kernel_address, TIMEOUT)
{
	const struct perf_event_header *header;
	int records = 0;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.sample_period = 1000 * 1000;
	attr.sample_type |= PERF_SAMPLE_IP;
	attr.exclude_kernel = 1;
	attr.exclude_callchain_kernel = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));

	while (records < 400) {
		for (int i = 0; i < 20; i++)
			wipe_stack();
		ASSERT_EQ(0, flush(&rec));
		for (; (header = recorder_next(&rec)); records++) {
			for (int i = 1; i < header->size / sizeof(__u64); i++)
				ASSERT_FALSE(is_kernel_address(((const __u64 *)header)[i]));
		}
	}
}

TEST_HARNESS_MAIN
