// SPDX-License-Identifier: GPL-2.0
/* ftrace's deferred user stacks.  Needs two CPUs, and no other program asking for stacks. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/user_events.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "instances.h"

static __frame void call_getppid(int depth)
{
	if (depth)
		call_getppid(depth - 1);
	else
		call(SYS_getppid, 0, 0, 0);
	no_tail_call();
}

static int find_offset(struct dl_phdr_info *info, size_t size, void *data)
{
	unsigned long *address = data, vaddr = *address - info->dlpi_addr;

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *phdr = &info->dlpi_phdr[i];

		if (phdr->p_type == PT_LOAD && vaddr - phdr->p_vaddr < phdr->p_memsz) {
			*address = vaddr - phdr->p_vaddr + phdr->p_offset;
			return 1;
		}
	}
	return 0;
}

static unsigned long file_offset(const void *ip)
{
	unsigned long address = (unsigned long)ip;

	return dl_iterate_phdr(find_offset, &address) ? address : 0;
}

static int set_cpu(int cpu)
{
	unsigned long mask = 1UL << cpu;

	return call(SYS_sched_setaffinity, 0, sizeof(mask), (long)&mask);
}

/* A variant for each kind of event, and a test for each way of asking for its stack. */
FIXTURE(source) {
	long nr, args[3];
	__u32 enabled, message[2];
};

FIXTURE_VARIANT(source) {
	const char *event;
};

FIXTURE_VARIANT_ADD(source, syscall) { GETPPID };
FIXTURE_VARIANT_ADD(source, tracepoint) { "task/task_rename" };
FIXTURE_VARIANT_ADD(source, kprobe) { "unwind/kprobe" };
FIXTURE_VARIANT_ADD(source, uprobe) { "unwind/uprobe" };
FIXTURE_VARIANT_ADD(source, user_event) { "user_events/unwind" };

FIXTURE_SETUP(source)
{
	self->nr = SYS_getppid;
	if (strstr(variant->event, "rename")) {
		self->nr = SYS_prctl;
		self->args[0] = PR_SET_NAME;
		self->args[1] = (long)"renamed";
	} else if (strstr(variant->event, "kprobe")) {
		PUT(TRACEFS, "dynamic_events", "p:unwind/kprobe " KERNEL_GETPPID);
	} else if (strstr(variant->event, "uprobe")) {
		PUT(TRACEFS, "dynamic_events", "p:unwind/uprobe %s:%#lx",
		    beside_program("ftrace_test"), file_offset(call));
	} else if (strstr(variant->event, "user_events")) {
		struct user_reg reg = {
			.size = sizeof(reg),
			.enable_size = sizeof(self->enabled),
			.enable_addr = (long)&self->enabled,
			.name_args = (long)"unwind u32 value",
		};

		self->nr = SYS_write;
		self->args[0] = open(TRACEFS "/user_events_data", O_RDWR);
		self->args[1] = (long)self->message;
		self->args[2] = sizeof(self->message);
		ASSERT_EQ(0, ioctl(self->args[0], DIAG_IOCSREG, &reg));
		self->message[0] = reg.write_index;
	}
	ASSERT_EQ(0, make_instance(0, getpid(), NULL));
}

FIXTURE_TEARDOWN_PARENT(source)
{
	clean_up();
}

#define FIRE() do {								\
	call(self->nr, self->args[0], self->args[1], self->args[2]);		\
	if (strstr(variant->event, "uprobe"))					\
		expected->ips[0] = call;					\
} while (0)

TEST_F_TIMEOUT(source, option, TIMEOUT)
{
	PUT(dirs[0], "trace_options", OPTION);
	ASSERT_EQ(0, enable_event(dirs[0], variant->event));
	FIRE();
	EXPECT_STACK(dirs[0], 1);
	EXPECT_EQ(getpid(), trace.stack.tid);
}

TEST_F_TIMEOUT(source, trigger, TIMEOUT)
{
	ASSERT_EQ(0, put_trigger(dirs[0], variant->event, OPTION));
	ASSERT_EQ(0, enable_event(dirs[0], variant->event));
	ASSERT_EQ(0, enable_event(dirs[0], "syscalls/sys_enter_getuid"));
	getuid();
	FIRE();
	EXPECT_STACK(dirs[0], 1);
	EXPECT_EQ(1, trace_count(&trace, "sys_getuid("));
}

/* The event stays off, so that only the trigger can ask. */
TEST_F_TIMEOUT(source, stacktrace_trigger, TIMEOUT)
{
	PUT(dirs[0], "trace_options", OPTION);
	ASSERT_EQ(0, put_trigger(dirs[0], variant->event, "stacktrace"));
	FIRE();
	EXPECT_STACK(dirs[0], 1);
	EXPECT_EQ(1, trace_count(&trace, "<stack trace>"));
}

FIXTURE(ftrace) {};

FIXTURE_SETUP(ftrace)
{
}

FIXTURE_TEARDOWN_PARENT(ftrace)
{
	clean_up();
}

TEST_F_TIMEOUT(ftrace, one_stack_a_kernel_entry, TIMEOUT)
{
	ASSERT_EQ(0, make_instance(0, getpid(), OPTION));
	/* The userstacktrace option has no effect while userstacktrace_delay is set. */
	PUT(dirs[0], "trace_options", "userstacktrace");
	ASSERT_EQ(0, enable_event(dirs[0], GETPPID));
	ASSERT_EQ(0, enable_event(dirs[0], "syscalls/sys_exit_getppid"));
	call_getppid(0);
	EXPECT_STACK(dirs[0], 2);
	EXPECT_EQ(0, trace_count(&trace, "<user stack trace>"));

	call_getppid(1);
	READ(dirs[0]);
	ASSERT_EQ(2, trace.nr_stacks);
	EXPECT_NE(trace.cookies[0], trace.cookies[2]);
	EXPECT_EQ(trace.cookies[2], trace.stack.cookie);
	EXPECT_TRUE(is_expected(&trace.stack));

	PUT(dirs[0], "trace_options", "no" OPTION);
	call_getppid(0);
	READ(dirs[0]);
	EXPECT_EQ(4, trace.nr_cookies);
	EXPECT_EQ(2, trace_count(&trace, "<user stack trace>"));
}

/* The frames under the @n-th "<stack trace>". */
static char *kernel_frames(int n)
{
	const char *start = trace.text, *end;

	while (n--)
		start = strchr(strstr(start, "<stack trace>"), '\n');
	for (end = start; end && !strncmp(end, "\n => ", 5);)
		end = strchr(end + 1, '\n');
	return strndup(start, end - start);
}

static void check_both_halves(struct __test_metadata *_metadata)
{
	call_getppid(0);
	READ(dirs[0]);
	ASSERT_EQ(0, trace.nr_cookies + trace.nr_stacks);

	PUT(dirs[0], "trace_options", OPTION);
	call_getppid(0);
	EXPECT_STACK(dirs[0], 1);
	ASSERT_EQ(2, trace_count(&trace, "<stack trace>"));
	EXPECT_NE(NULL, strstr(kernel_frames(1), KERNEL_SYSCALL_ENTRY));
	EXPECT_STREQ(kernel_frames(1), kernel_frames(2));
}

TEST_F_TIMEOUT(ftrace, event_stacktrace_keeps_its_kernel_frames, TIMEOUT)
{
	ASSERT_EQ(0, make_instance(0, getpid(), NULL));
	ASSERT_EQ(0, put_trigger(dirs[0], GETPPID, "stacktrace"));
	check_both_halves(_metadata);
}

TEST_F_TIMEOUT(ftrace, function_stacktrace, TIMEOUT)
{
	ASSERT_EQ(0, make_instance(0, getpid(), NULL));
	/* The function's name depends on which of its aliases kallsyms prefers. */
	PUT(dirs[0], "set_ftrace_filter", "*_sys_getppid:stacktrace");
	check_both_halves(_metadata);
}

TEST_F_TIMEOUT(ftrace, trigger_count_and_filter, TIMEOUT)
{
	const char *event = "syscalls/sys_enter_dup";

	ASSERT_EQ(0, make_instance(0, getpid(), NULL));
	ASSERT_EQ(0, put_trigger(dirs[0], event, OPTION ":2 if fildes == 901"));
	EXPECT_STREQ(OPTION ":count=2 if fildes == 901\n",
		     read_string(dirs[0], "events/syscalls/sys_enter_dup/trigger"));
	call(SYS_dup, 900, 0, 0);
	call(SYS_dup, 901, 0, 0);
	EXPECT_STACK(dirs[0], 1);

	for (int i = 0; i < 3; i++)
		call(SYS_dup, 901, 0, 0);
	READ(dirs[0]);
	EXPECT_EQ(2, trace.nr_stacks);

	ASSERT_EQ(0, put_trigger(dirs[0], event, "!" OPTION));
	ASSERT_EQ(0, put_trigger(dirs[0], event, OPTION));
	call(SYS_dup, 900, 0, 0);
	ASSERT_EQ(0, put_trigger(dirs[0], event, "!" OPTION));
	call(SYS_dup, 900, 0, 0);
	READ(dirs[0]);
	EXPECT_EQ(3, trace.nr_stacks);
}

/* Without the event's name, the cookie would seem to belong to the event before it. */
TEST_F_TIMEOUT(ftrace, trigger_names_an_event_that_is_not_recorded, TIMEOUT)
{
	ASSERT_EQ(0, mkdir(dirs[0], 0700));
	PUT(dirs[0], "events/" GETPPID "/trigger", OPTION " if common_pid == %d", getpid());
	call_getppid(0);
	EXPECT_STACK(dirs[0], 1);
	EXPECT_EQ(1, trace_count(&trace, " event=syscalls:sys_enter_getppid\n"));

	ASSERT_EQ(0, enable_event(dirs[0], GETPPID));
	call_getppid(0);
	READ(dirs[0]);
	EXPECT_EQ(2, trace.nr_cookies);
	EXPECT_EQ(1, trace_count(&trace, " event="));
}

TEST_F_TIMEOUT(ftrace, process_exit, TIMEOUT)
{
	pid_t pid = fork_stopped();

	if (!pid)
		call(SYS_exit_group, 0, 0, 0);
	ASSERT_EQ(0, make_instance(0, pid, OPTION));
	ASSERT_EQ(0, enable_event(dirs[0], "sched/sched_process_exit"));
	kill(pid, SIGCONT);
	ASSERT_EQ(0, wait_status(pid));
	EXPECT_STACK(dirs[0], 1);
}

TEST_F_TIMEOUT(ftrace, mistyped_trigger, TIMEOUT)
{
	static const char * const mistakes[] = {
		"x", ":x", ":1x", ":-1", ":99999999999999999999999", " if", " when x",
		" if common_pid ==", ":1 if nonesuch == 1",
	};
	char ours[128], neighbour[128];
	int err;

	ASSERT_EQ(0, make_instance(0, getpid(), NULL));
	for (int i = 0; i < ARRAY_SIZE(mistakes); i++) {
		snprintf(ours, sizeof(ours), OPTION "%s", mistakes[i]);
		snprintf(neighbour, sizeof(neighbour), "stacktrace%s", mistakes[i]);
		err = put_trigger(dirs[0], GETPPID, neighbour);
		EXPECT_GT(0, err) TH_LOG("%s", neighbour);
		EXPECT_EQ(err, put_trigger(dirs[0], GETPPID, ours)) TH_LOG("%s", ours);
	}
	EXPECT_EQ(-EINVAL, put_trigger(dirs[0], GETPPID, OPTION " if typo == 1"));
	EXPECT_NE(NULL, strstr(read_string(dirs[0], "error_log"),
			       "Field not found\n  Command: typo == 1"));
	call_getppid(0);
	READ(dirs[0]);
	EXPECT_EQ(0, trace.nr_cookies);

	EXPECT_EQ(0, put_trigger(dirs[0], GETPPID, OPTION));
	EXPECT_EQ(-EEXIST, put_trigger(dirs[0], GETPPID, OPTION));
	EXPECT_EQ(0, put_trigger(dirs[0], GETPPID, "stacktrace"));
}

TEST_F_TIMEOUT(ftrace, perf_and_three_instances_share_a_walk, TIMEOUT)
{
	static struct recorder rec;
	static struct stack stack;
	const int entries = 50;
	long walks;

	ASSERT_EQ(0, make_instance(0, getpid(), OPTION));
	ASSERT_EQ(0, enable_event(dirs[0], GETPPID));
	ASSERT_EQ(0, make_instance(1, getpid(), NULL));
	ASSERT_EQ(0, put_trigger(dirs[1], "syscalls/sys_exit_getppid", OPTION));
	ASSERT_EQ(0, make_instance(2, getpid(), OPTION));
	ASSERT_EQ(0, put_trigger(dirs[2], GETPPID, "stacktrace"));
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));

	walks = read_counter("walks");
	for (int i = 0; i < entries; i++) {
		call_getppid(i);
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_TRUE(is_expected(&stack));
	}
	EXPECT_EQ(entries, read_counter("walks") - walks);

	for (int i = 0; i < 3; i++) {
		READ(dirs[i]);
		EXPECT_EQ(entries, trace.nr_cookies);
		EXPECT_EQ(entries, trace.nr_stacks);
		EXPECT_EQ(stack.cookie, trace.stack.cookie);
		EXPECT_TRUE(is_expected(&trace.stack));
	}
}

/*
 * Every instance has userstacktrace_delay set, but the first one's event does not happen.  So
 * the first must get no stack.
 */
TEST_F_TIMEOUT(ftrace, only_the_instances_that_asked, TIMEOUT)
{
	for (int i = 0; i < MAX_INSTANCES; i++) {
		ASSERT_EQ(0, make_instance(i, getpid(), OPTION));
		ASSERT_EQ(0, enable_event(dirs[i], i ? GETPPID : "syscalls/sys_enter_getuid"));
	}
	call_getppid(0);
	for (int i = 1; i < MAX_INSTANCES; i++)
		EXPECT_STACK(dirs[i], 1);
	READ(dirs[0]);
	EXPECT_EQ(0, trace.nr_cookies + trace.nr_stacks);
}

/*
 * An instance that asks while the stack is being delivered gets it without a second walk.  The
 * first instance's event is a kprobe that fires when the second instance's stack is written.
 */
TEST_F_TIMEOUT(ftrace, instance_that_asks_after_the_walk, TIMEOUT)
{
	long walks;

	PUT(TRACEFS, "dynamic_events", "p:unwind/late trace_unwind_record_stack");
	ASSERT_EQ(0, make_instance(0, getpid(), OPTION));
	ASSERT_EQ(0, enable_event(dirs[0], "unwind/late"));
	ASSERT_EQ(0, make_instance(1, getpid(), OPTION));
	ASSERT_EQ(0, enable_event(dirs[1], GETPPID));

	walks = read_counter("walks");
	call_getppid(0);
	EXPECT_EQ(1, read_counter("walks") - walks);
	EXPECT_STACK(dirs[1], 1);
	/* Writing the first instance's stack is an event too, but must not ask again. */
	EXPECT_STACK(dirs[0], 2);
}

TEST_F_TIMEOUT(ftrace, new_instance_inherits_the_option, TIMEOUT)
{
	PUT(TRACEFS, "trace_options", OPTION);
	ASSERT_EQ(0, make_instance(0, getpid(), NULL));
	PUT(TRACEFS, "trace_options", "no" OPTION);
	ASSERT_EQ(0, enable_event(dirs[0], GETPPID));
	call_getppid(0);
	EXPECT_STACK(dirs[0], 1);
}

TEST_F_TIMEOUT(ftrace, removal_with_a_request_in_flight, TIMEOUT)
{
	char byte = 0;
	int fds[2];
	pid_t pid;

	ASSERT_EQ(0, pipe(fds));
	pid = fork_stopped();
	if (!pid)
		_exit(call(SYS_read, fds[0], (long)&byte, 1) != 1);

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, make_instance(i, pid, OPTION));
		ASSERT_EQ(0, enable_event(dirs[i], "syscalls/sys_enter_read"));
	}
	kill(pid, SIGCONT);
	for (int i = 0; i < 2; i++) {
		do {
			READ(dirs[i]);
		} while (!trace.nr_cookies);
		ASSERT_EQ(0, trace.nr_stacks);
	}

	/* The removal must not wait for the child, and the new instance must inherit no request. */
	ASSERT_EQ(0, rmdir(dirs[0]));
	ASSERT_EQ(0, make_instance(0, pid, OPTION));
	ASSERT_EQ(1, write(fds[1], &byte, 1));
	ASSERT_EQ(0, wait_status(pid));

	EXPECT_STACK(dirs[1], 1);
	READ(dirs[0]);
	EXPECT_EQ(0, trace.nr_stacks);
}

TEST_F_TIMEOUT(ftrace, removal_under_load, TIMEOUT)
{
	pid_t pid = fork_stopped();

	while (!pid)
		trigger();

	kill(pid, SIGCONT);
	for (int i = 0; i < 10; i++) {
		long walks = read_counter("walks");

		ASSERT_EQ(0, make_instance(0, pid, i % 2 ? OPTION : "sym-userobj"));
		ASSERT_EQ(0, i % 2 ? enable_event(dirs[0], GETPPID) :
			  put_trigger(dirs[0], GETPPID, OPTION));
		while (read_counter("walks") < walks + 10)
			sched_yield();
		ASSERT_EQ(0, rmdir(dirs[0]));
	}
	kill(pid, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_status(pid));
}

static int find_build_id(struct dl_phdr_info *info, size_t size, void *hex)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *phdr = &info->dlpi_phdr[i];
		const Elf64_Nhdr *note = (void *)(info->dlpi_addr + phdr->p_vaddr);

		if (phdr->p_type != PT_NOTE || note->n_type != NT_GNU_BUILD_ID)
			continue;
		for (int j = 0; j < note->n_descsz; j++)
			hex += sprintf(hex, "%02x", ((__u8 *)(note + 1))[note->n_namesz + j]);
	}
	return 1;
}

TEST_F_TIMEOUT(ftrace, files_and_offsets_outlive_the_process, TIMEOUT)
{
	const char *path = beside_program("ftrace_test");
	char build_id[128] = "", text[3 * PATH_MAX];
	pid_t pid = fork_stopped();

	if (!pid)
		call(SYS_exit_group, 0, 0, 0);

	ASSERT_EQ(0, make_instance(0, pid, OPTION));
	PUT(dirs[0], "trace_options", "sym-userobj");
	ASSERT_EQ(0, enable_event(dirs[0], "syscalls/sys_enter_exit_group"));
	kill(pid, SIGCONT);
	ASSERT_EQ(0, wait_status(pid));

	dl_iterate_phdr(find_build_id, build_id);
	snprintf(text, sizeof(text), "\n => %s[+%#lx] build-id=%s\n => %s[+%#lx]\n", path,
		 file_offset(expected->ips[0]), build_id, path, file_offset(expected->ips[1]));
	READ(dirs[0]);
	EXPECT_EQ(1, trace_count(&trace, text)) TH_LOG("%s\nis not in\n%s", text, trace.text);
}

TEST_F_TIMEOUT(ftrace, deep_stack_comes_in_parts, TIMEOUT)
{
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, make_instance(i, getpid(), OPTION));
		ASSERT_EQ(0, enable_event(dirs[i], GETPPID));
	}
	PUT(dirs[1], "trace_options", "sym-userobj");
	PUT(dirs[1], "trace_options", "sym-addr");
	call_getppid(5000);
	ASSERT_LT(5000, expected->nr);
	EXPECT_STACK(dirs[0], 1);
	EXPECT_STACK(dirs[1], 1);
}

TEST_F_TIMEOUT(ftrace, task_leaves_the_traced_cpus, TIMEOUT)
{
	ASSERT_EQ(0, set_cpu(0));
	ASSERT_EQ(0, make_instance(0, getpid(), OPTION));
	PUT(dirs[0], "tracing_cpumask", "1");
	ASSERT_EQ(0, enable_event(dirs[0], "syscalls/sys_enter_sched_setaffinity"));
	ASSERT_EQ(0, set_cpu(1));
	EXPECT_STACK(dirs[0], 1);
	EXPECT_EQ(getpid(), trace.stack.tid);
}

static __frame void *exec_true(void *unused)
{
	static const char * const argv[] = { "/bin/true", NULL };

	_exit(call(SYS_execve, (long)argv[0], (long)argv, 0));
}

static __frame void *exec_thread(void *unused)
{
	exec_true(NULL);
	no_tail_call();
	return NULL;
}

/* The thread takes the leader's pid between its request and the walk. */
TEST_F_TIMEOUT(ftrace, exec_in_a_thread, TIMEOUT)
{
	pid_t pid = fork_stopped();
	pthread_t thread;

	if (!pid) {
		pthread_create(&thread, NULL, exec_thread, NULL);
		pause();
	}

	ASSERT_EQ(0, make_instance(0, pid, OPTION));
	PUT(dirs[0], "trace_options", "event-fork");
	ASSERT_EQ(0, enable_event(dirs[0], "syscalls/sys_enter_execve"));
	/* This probe fires in de_thread(): after any earlier walk, but still with the old pid. */
	PUT(TRACEFS, "dynamic_events", "p:unwind/exec zap_other_threads");
	ASSERT_EQ(0, make_instance(1, pid, NULL));
	PUT(dirs[1], "trace_options", "event-fork");
	ASSERT_EQ(0, put_trigger(dirs[1], "unwind/exec", OPTION ":1"));
	kill(pid, SIGCONT);
	ASSERT_EQ(0, wait_status(pid));

	EXPECT_STACK(dirs[0], 1);
	EXPECT_STACK(dirs[1], 1);
}

/* The request, the walk, the delivery and the return to user space all cause events. */
TEST_F_TIMEOUT(ftrace, everything_traced, TIMEOUT)
{
	pid_t pid = fork_stopped();
	char needle[32], *cookie;

	if (!pid) {
		trigger();
		syscall(SYS_exit_group, 0);
	}

	ASSERT_EQ(0, make_instance(0, pid, OPTION));
	PUT(dirs[0], "buffer_size_kb", "16384");
	/* On a slow machine, the exit and the ticks during it can fill the buffer. */
	PUT(dirs[0], "trace_options", "nooverwrite");
	PUT(dirs[0], "trace_options", "sym-userobj");
	PUT(dirs[0], "set_ftrace_pid", "%d", pid);
	PUT(dirs[0], "set_ftrace_filter", "*unwind* *task_work* *irq_work* d_path");
	/*
	 * Do not trace the unwinder for kernel stacks.  KASAN records stacks all the time, and
	 * func_stack_trace would record another stack for each step of those.
	 */
	append_line(dirs[0], "set_ftrace_notrace", "unwind_next_frame unwind_get_return_address*");
	PUT(dirs[0], "current_tracer", "function");
	PUT(dirs[0], "trace_options", "func_stack_trace");
	PUT(dirs[0], "events/enable", "1");
	kill(pid, SIGCONT);
	EXPECT_EQ(0, wait_status(pid));
	PUT(dirs[0], "tracing_on", "0");
	PUT(dirs[0], "trace_options", "nofunc_stack_trace");

	READ(dirs[0]);
	ASSERT_EQ(1, trace_count(&trace, "sys_getppid()"));
	cookie = strstr(strstr(trace.text, "sys_getppid()"), ": cookie=");
	ASSERT_NE(NULL, cookie);
	snprintf(needle, sizeof(needle), "\ncookie=%llx end=",
		 strtoull(strchr(cookie, '=') + 1, NULL, 16));
	EXPECT_EQ(1, trace_count(&trace, needle));
}

TEST_F_TIMEOUT(ftrace, generic_output, TIMEOUT)
{
	char needle[32];

	ASSERT_EQ(0, make_instance(0, getpid(), OPTION));
	ASSERT_EQ(0, enable_event(dirs[0], GETPPID));
	call_getppid(0);
	EXPECT_STACK(dirs[0], 1);
	snprintf(needle, sizeof(needle), "cookie=%#llx ", trace.stack.cookie);

	/* The "fields" option prints from the events' format descriptions alone. */
	PUT(dirs[0], "trace_options", "fields");
	READ(dirs[0]);
	EXPECT_EQ(2, trace_count(&trace, needle)) TH_LOG("%s", trace.text);
}

TEST_HARNESS_MAIN
