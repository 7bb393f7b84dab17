// SPDX-License-Identifier: GPL-2.0
/*
 * The limits that the manual states, from both sides.  The numbers are the manual's, and
 * come from no header.  Needs nobody else asking for stacks or supplying tables.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../fuse.h"
#include "../jit.h"
#include "../session.h"
#include "../side/side.h"
#include "../atomic/stack_prog.h"
#include "../ftrace/tracefs.h"

#ifndef PT_GNU_SFRAME
#define PT_GNU_SFRAME	0x6474e554
#endif

#define TIMEOUT		240
#define CGROUP_ROOT	"/sys/fs/cgroup"
#define CGROUP		CGROUP_ROOT "/unwind-limits"
#define FULL_CGROUP	CGROUP_ROOT "/unwind-limits-full"
#define INSTANCE	TRACEFS "/instances/unwind-limits"
#define MAX_SLEEPERS	70

#define PUT(...)	ASSERT_EQ(0, append_line(INSTANCE, __VA_ARGS__))

/* From the linker */
extern char __ehdr_start[];

static struct perf_event_attr attr;
static struct recorder rec;
static struct stack stack;
static struct trace trace;
static struct expected_stack *expected;

static pid_t sleepers[MAX_SLEEPERS];
static int nr_sleepers;

FIXTURE(limit) {
	long	max_depth;
};

/* Each test, with its children, runs within this much memory. */
FIXTURE_SETUP(limit)
{
	self->max_depth = read_sysctl("unwind_user_max_depth");
	expected = expected_new();
	ASSERT_EQ(0, write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory"));
	ASSERT_TRUE(!mkdir(CGROUP, 0755) || errno == EEXIST);
	ASSERT_EQ(0, write_file(CGROUP "/memory.max", "128M"));
	ASSERT_EQ(0, write_file(CGROUP "/cgroup.procs", "0"));
	ASSERT_EQ(0, attr_init_trigger(&attr));
}

static void end_sleepers(void)
{
	for (; nr_sleepers; nr_sleepers--) {
		kill(sleepers[nr_sleepers - 1], SIGKILL);
		wait_status(sleepers[nr_sleepers - 1]);
	}
}

FIXTURE_TEARDOWN(limit)
{
	end_sleepers();
	rmdir(INSTANCE);
	EXPECT_EQ(0, write_sysctl("unwind_user_max_depth", self->max_depth));
	EXPECT_EQ(0, write_file(CGROUP_ROOT "/cgroup.procs", "0"));
	rmdir(FULL_CGROUP);
	/* A file's server stays in it until this process has gone.  The next test tries again. */
	rmdir(CGROUP);
}

/* A child that will sleep @depth calls down, once fall_asleep() lets it. */
static pid_t new_sleeper(int depth)
{
	pid_t child = fork_stopped();

	if (!child)
		_exit(deep_syscall(expected, depth, SYS_ppoll, 0, 0, 0, 0));
	if (child < 0 || nr_sleepers == MAX_SLEEPERS)
		abort();
	return sleepers[nr_sleepers++] = child;
}

static bool fall_asleep(pid_t child)
{
	return !kill(child, SIGCONT) && falls_asleep_in(child, SYS_ppoll);
}

/* Records the sleep of each child to come.  They all stay on one CPU. */
static int record_sleepers(void)
{
	int cpu = allowed_cpu(0), err = attr_init_tracepoint(&attr, "syscalls/sys_enter_ppoll");

	attr.inherit = 1;
	return err ?: move_to_cpu(cpu) ?: recorder_open(&rec, &attr, 0, cpu);
}

/* Sets the frames of stack, and returns 0 or a negative errno. */
static int read_callchain(pid_t tid)
{
	char line[256];
	FILE *file;
	int err;

	snprintf(line, sizeof(line), "/proc/%d/callchain", tid);
	file = fopen(line, "r");
	if (!file)
		return -errno;
	for (stack.nr = 0; fgets(line, sizeof(line), file);) {
		__u64 ip;

		if (sscanf(line, "user %llx", &ip) != 1)
			continue;
		if (stack.nr == MAX_DEPTH)
			abort();
		stack.ips[stack.nr++] = ip;
	}
	err = ferror(file) ? -errno : 0;
	fclose(file);
	return err;
}

/* Depth */

/* How many frames the caller's stack has without deep_trigger()'s depth depends on libc. */
static __frame int sample_below(int depth)
{
	deep_trigger(expected, depth);
	return recorder_next_stack(&rec, &stack);
}

static void check_depth(struct __test_metadata *_metadata, int limit)
{
	enum unwind_user_end end;
	int base;

	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	ASSERT_EQ(0, sample_below(1));
	base = stack.nr - 1;
	end = stack_end(&stack);
	ASSERT_NE(UNWIND_USER_END_DEPTH, end);

	for (int past = 0; past <= 1; past++) {
		ASSERT_EQ(0, sample_below(limit - base + past));
		EXPECT_EQ(limit, stack.nr);
		EXPECT_EQ(past ? UNWIND_USER_END_DEPTH : end, stack_end(&stack));
		EXPECT_EQ(0, memcmp(stack.ips, expected->ips, (limit - base) * sizeof(__u64)));
	}
}

TEST_F(limit, default_depth)
{
	check_depth(_metadata, 1024);
}

TEST_F(limit, greatest_depth)
{
	attr.sample_max_stack = 8181;
	check_depth(_metadata, 8181);
}

TEST_F_TIMEOUT(limit, depth_in_proc, TIMEOUT)
{
	ASSERT_TRUE(fall_asleep(new_sleeper(8150)));
	ASSERT_EQ(0, read_callchain(sleepers[0]));
	EXPECT_TRUE(is_whole(&stack, expected));

	ASSERT_TRUE(fall_asleep(new_sleeper(8181)));
	ASSERT_EQ(0, read_callchain(sleepers[1]));
	ASSERT_EQ(8181, stack.nr);
	EXPECT_EQ(0, memcmp(stack.ips, expected->ips, sizeof(stack.ips)));
}

TEST_F(limit, least_depth_setting)
{
	EXPECT_EQ(-EINVAL, write_sysctl("unwind_user_max_depth", 0));
	ASSERT_EQ(0, write_sysctl("unwind_user_max_depth", 1));
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	ASSERT_EQ(0, sample_below(0));
	EXPECT_TRUE(ends_after(&stack, expected, 1, UNWIND_USER_END_DEPTH));
}

/* Nothing else may need memory meanwhile, or the task would be killed for it. */
static __frame int sample_without_memory(int depth)
{
	int in = open(FULL_CGROUP "/cgroup.procs", O_WRONLY);
	int out = open(CGROUP "/cgroup.procs", O_WRONLY);

	if (mlockall(MCL_CURRENT) || write(in, "0", 1) != 1)
		return -errno;
	deep_trigger(expected, depth);
	return write(out, "0", 1) != 1 ? -errno : recorder_next_stack(&rec, &stack);
}

TEST_F(limit, no_memory_for_the_stack)
{
	ASSERT_EQ(0, mkdir(FULL_CGROUP, 0755));
	ASSERT_EQ(0, write_file(FULL_CGROUP "/memory.max", "0"));
	deep_trigger(expected, 1000);
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));

	/* The sample has been promised a record. */
	ASSERT_EQ(0, sample_without_memory(0));
	EXPECT_EQ(0, stack.nr);
	EXPECT_EQ(UNWIND_USER_END_RESOURCES, stack.status);

	/* The first 512 bytes of buffer hold 60 frames. */
	ASSERT_EQ(0, sample_below(0));
	ASSERT_EQ(0, sample_without_memory(30));
	EXPECT_TRUE(is_whole(&stack, expected));
	ASSERT_EQ(0, sample_without_memory(500));
	EXPECT_TRUE(ends_after(&stack, expected, 60, UNWIND_USER_END_RESOURCES));

	ASSERT_EQ(0, sample_below(500));
	EXPECT_TRUE(is_whole(&stack, expected));
}

/* Tracers */

TEST_F_TIMEOUT(limit, tracers_before_a_reader_of_proc, TIMEOUT)
{
	static struct recorder others[16];

	ASSERT_EQ(0, attr_init_tracepoint(&attr, "syscalls/sys_enter_ppoll"));
	for (int nr = 15; nr <= 16; nr++) {
		pid_t child = new_sleeper(5);

		for (int i = 0; i < nr; i++)
			ASSERT_EQ(0, recorder_open_foreign(&others[i], &attr, child));
		ASSERT_TRUE(fall_asleep(child));
		EXPECT_EQ(nr == 16 ? -EBUSY : 0, read_callchain(child));
		EXPECT_TRUE(nr == 16 || is_whole(&stack, expected));
	}
}

TEST_F_TIMEOUT(limit, collection_fills_three_quarters_of_a_ring_buffer, TIMEOUT)
{
	__u64 used, one;

	ASSERT_EQ(0, record_sleepers());
	ASSERT_TRUE(fall_asleep(new_sleeper(2000)));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	one = rec.page->data_head;
	ASSERT_LT(1024 * sizeof(__u64), one);

	for (used = one; used + one <= RING_SIZE / 4 * 3; used += one)
		ASSERT_TRUE(fall_asleep(new_sleeper(2000)));
	EXPECT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	EXPECT_EQ(used, rec.page->data_head);

	ASSERT_TRUE(fall_asleep(new_sleeper(2000)));
	EXPECT_EQ(-1, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	EXPECT_EQ(ENOBUFS, errno);
	while (recorder_next(&rec))
		;
	EXPECT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, 0));
	EXPECT_EQ(used + one, rec.page->data_head);
}

/* Files */

static const struct sf_format version_2 = { .version = 2 };

/* One page.  Further program headers follow the two that count. */
struct image {
	Elf64_Ehdr	ehdr;
	char		code[CODE_SLOT];
	char		table[PAGE - sizeof(Elf64_Ehdr) - CODE_SLOT - 2 * sizeof(Elf64_Phdr)];
	Elf64_Phdr	phdrs[2];
};

/* Writes a library with jit_code, and maps it.  Its other headers may be left as a hole. */
static void *map_library(int fd, int nr_phdrs, bool hole)
{
	const size_t code = offsetof(struct image, code), table = offsetof(struct image, table);
	const struct sf_func func = {
		-CODE_SLOT, CODE_SLOT, SF_ROWS(SF_SP(0, CODE_FRAME, -16))
	};
	size_t size = PAGE + (nr_phdrs - 2) * sizeof(Elf64_Phdr);
	struct image *image = calloc(1, size);
	char *text;

	memcpy(&image->ehdr, __ehdr_start, sizeof(image->ehdr));
	image->ehdr.e_phoff = offsetof(struct image, phdrs);
	image->ehdr.e_phnum = nr_phdrs;
	memcpy(image->code, jit_code, CODE_SLOT);
	image->phdrs[0] = (Elf64_Phdr) { .p_type = PT_LOAD, .p_filesz = PAGE };
	image->phdrs[1] = (Elf64_Phdr) {
		.p_type = PT_GNU_SFRAME, .p_offset = table, .p_vaddr = table,
		.p_filesz = sf_build(image->table, sizeof(image->table), &version_2, &func, 1),
	};

	if (write(fd, image, hole ? PAGE : size) < 0 || ftruncate(fd, size))
		abort();
	free(image);
	text = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	return text == MAP_FAILED ? NULL : text + code;
}

static int sample_library(int nr_phdrs, bool hole)
{
	jit_call(map_library(memfd_create("library", 0), nr_phdrs, hole), expected);
	return recorder_next_stack(&rec, &stack);
}

TEST_F(limit, program_headers)
{
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	ASSERT_EQ(0, sample_library(1170, false));
	EXPECT_TRUE(is_whole(&stack, expected));
	ASSERT_EQ(0, sample_library(1171, false));
	EXPECT_TRUE(ends_after(&stack, expected, 1, UNWIND_USER_END_NO_TABLE));
}

/* Each header in a hole is one wait. */
TEST_F(limit, waits_for_pages)
{
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	/* After this, the program's own table needs none. */
	ASSERT_EQ(0, sample_library(2, false));

	ASSERT_EQ(0, sample_library(2 + 1024, true));
	EXPECT_TRUE(is_whole(&stack, expected));
	ASSERT_EQ(0, sample_library(2 + 1025, true));
	EXPECT_TRUE(ends_after(&stack, expected, 1, UNWIND_USER_END_RESOURCES));
}

static int reopen_as(uid_t user, int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	setfsuid(user);
	fd = open(path, O_RDONLY);
	setfsuid(0);
	return fd;
}

/* A sleeper whose walk needs the table at @offset in @fd. */
static pid_t sleeper_with_table(int fd, off_t offset)
{
	void *table = add_table_in_file(fd, offset);
	pid_t child = new_sleeper(5);

	munmap(table, PAGE);
	return table && fall_asleep(child) ? child : -1;
}

/* Leaves @nr reads stuck on a new file system.  Returns whether one more then works. */
static bool works_after_stuck_reads(uid_t user, int nr)
{
	int fd = reopen_as(user, fuse_tables_open(nr + 1));
	pid_t last = sleeper_with_table(fd, nr * PAGE);
	bool works;

	if (last < 0 || record_sleepers())
		abort();
	for (int i = 0; i < nr; i++)
		sleeper_with_table(fd, i * PAGE);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);

	fuse_server->never_answers = true;
	ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FLUSH, PERF_DEFERRED_FLUSH_NOWAIT);
	while (fuse_server->unanswered < nr)
		usleep(1000);
	fuse_server->never_answers = false;

	works = !read_callchain(last) && stack.nr > 1;
	recorder_close(&rec);
	end_sleepers();
	return works;
}

TEST_F_TIMEOUT(limit, stuck_reads, 3 * TIMEOUT)
{
	/* 32 on a file system */
	EXPECT_FALSE(works_after_stuck_reads(ALICE, 32));
	/* 64 for a user */
	EXPECT_TRUE(works_after_stuck_reads(ALICE, 31));
	EXPECT_FALSE(works_after_stuck_reads(ALICE, 1));
	/* 256 in all */
	for (int i = 1; i <= 6; i++)
		EXPECT_TRUE(works_after_stuck_reads(ALICE + i, 31));
	EXPECT_TRUE(works_after_stuck_reads(ALICE + 7, 5));
	EXPECT_FALSE(works_after_stuck_reads(ALICE + 8, 1));
}

/* Side tables */

/* So that only the test's files are unknown. */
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

/* The largest is copied as far as it is readable, which keeps it within the test's memory. */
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

/* The supplier keeps calling, and so never runs out of its patience. */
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
	/* The kernel counts in ticks. */
	EXPECT_LT(59 * 1000000000ULL, status_of(supplier).waited_ns);
}

/* ftrace */

static int trace_event(const char *enable)
{
	return mkdir(INSTANCE, 0700) ?: append_line(INSTANCE, "set_event_pid", "%d", getpid()) ?:
	       append_line(INSTANCE, "trace_options", "userstacktrace_delay") ?:
	       append_line(INSTANCE, enable, "1");
}

static int clear_trace(void)
{
	return close(open(INSTANCE "/trace", O_WRONLY | O_TRUNC));
}

TEST_F_TIMEOUT(limit, frames_in_an_ftrace_event, TIMEOUT)
{
	ASSERT_EQ(0, trace_event("events/syscalls/sys_enter_getppid/enable"));
	for (int nr = 128; nr <= 129; nr++) {
		ASSERT_EQ(0, write_sysctl("unwind_user_max_depth", nr));
		ASSERT_EQ(0, clear_trace());
		deep_trigger(expected, 200);
		ASSERT_EQ(0, trace_read(INSTANCE, &trace));
		EXPECT_EQ(nr, trace.stack.nr);
		EXPECT_EQ(0, memcmp(trace.stack.ips, expected->ips, nr * sizeof(__u64)));
		EXPECT_EQ(nr - 127, trace_count(&trace, "<user stack unwind>"));
	}
}

/* Whether the trace names a library whose path has @len bytes, of which @odd need an escape. */
static bool path_is_shown(int len, int odd)
{
	char path[PATH_MAX] = SCRATCH "/";
	int fd;

	for (int i = strlen(path); i < len; i++) {
		if (i % 200 == 199 && mkdir(path, 0700) && errno != EEXIST)
			abort();
		path[i] = i % 200 == 199 ? '/' : odd-- > 0 ? '\1' : 'x';
	}
	fd = open(path, O_RDWR | O_CREAT, 0600);
	clear_trace();
	jit_call(map_library(fd, 2, false), expected);
	if (trace_read(INSTANCE, &trace) ||
	    trace_count(&trace, "=> " SCRATCH "/") + trace_count(&trace, "=> //toolong[") != 1)
		abort();
	return trace_count(&trace, "xx[+0x");
}

TEST_F_TIMEOUT(limit, path_in_ftrace, TIMEOUT)
{
	ASSERT_EQ(0, side_setup());
	ASSERT_EQ(0, trace_event("events/syscalls/sys_enter_getppid/enable"));
	PUT("trace_options", "sym-userobj");

	EXPECT_TRUE(path_is_shown(1023, 0));
	EXPECT_FALSE(path_is_shown(1024, 0));
	/* An escape adds three bytes. */
	EXPECT_TRUE(path_is_shown(550, 400));
	EXPECT_FALSE(path_is_shown(590, 400));
}

/* How many of @nr stacks of 64 KiB are missing, if each finds its CPU's buffer full. */
static int missing_of_late_stacks(int nr, int cpu, int full_cpu)
{
	unsigned long mask = 1UL << full_cpu;
	char heading[4096] = "", *count;

	if (clear_trace() || append_line(INSTANCE, "tracing_on", "1") || move_to_cpu(full_cpu))
		return -1;
	for (int i = 0; i < 30; i++)
		append_line(INSTANCE, "trace_marker", "%1000d", 0);
	for (int i = 0; i < 300; i++)
		append_line(INSTANCE, "trace_marker", ".");

	for (int i = 0; i < nr; i++) {
		move_to_cpu(cpu);
		deep_syscall(expected, 8100, SYS_sched_setaffinity, 0, sizeof(mask), (long)&mask, 0);
	}
	if (append_line(INSTANCE, "tracing_on", "0") ||
	    read(open(INSTANCE "/trace", O_RDONLY), heading, sizeof(heading) - 1) <= 0)
		return -1;
	count = strstr(heading, "user stack: ");
	return count ? atoi(count + strlen("user stack: ")) : 0;
}

TEST_F_TIMEOUT(limit, stacks_beside_a_full_trace, TIMEOUT)
{
	int cpu = allowed_cpu(0), full_cpu = allowed_cpu(1);
	char size[64];

	ASSERT_EQ(0, trace_event("events/syscalls/sys_enter_sched_setaffinity/enable"));
	PUT("events/syscalls/sys_enter_sched_setaffinity/filter", "len == 8");
	PUT("trace_options", "nooverwrite");
	snprintf(size, sizeof(size), "per_cpu/cpu%d/buffer_size_kb", full_cpu);
	PUT(size, "8");

	/* 16 MiB */
	EXPECT_EQ(0, missing_of_late_stacks(220, cpu, full_cpu));
	EXPECT_LT(0, missing_of_late_stacks(260, cpu, full_cpu));
}

/* BPF's helpers */

static const volatile struct prog_stack *attach_to_trigger(void)
{
	attr.sample_type = 0;
	attr.defer_callchain = 0;
	attr.defer_output = 0;
	return stack_prog_attach(event_open(&attr, 0, -1), BPF_PROG_TYPE_TRACEPOINT,
				 BPF_F_USER_STACK);
}

TEST_F(limit, frames_for_a_bpf_helper)
{
	const volatile struct prog_stack *result = attach_to_trigger();
	int base;

	ASSERT_NE(NULL, result);
	ASSERT_EQ(127, read_sysctl("perf_event_max_stack"));
	/* The first may find the table out of reach. */
	deep_trigger(expected, 3);
	deep_trigger(expected, 3);
	base = result->size / 8 - 3;
	ASSERT_LE(expected->nr - 3, base);

	for (int nr = 126; nr <= 128; nr++) {
		deep_trigger(expected, nr - base);
		EXPECT_EQ(nr < 127 ? nr : 127, result->size / 8);
		EXPECT_EQ(0, memcmp((void *)result->ips, expected->ips, (nr - base) * sizeof(__u64)));
	}
}

/* Registers a table with @size bytes of rows before the one that counts.  It is never cached. */
static int add_long_function(struct jit *jit, size_t size)
{
	const int nr = size / (HAS_LINK_REGISTER ? 15 : 11);
	struct sf_row *rows = calloc(nr, sizeof(*rows));
	static __u8 table[512 << 10];
	struct sf_func func = { jit->text - nr - table, nr + CODE_SLOT, rows, nr, 2, 4 };

	for (int i = 0; i < nr; i++)
		rows[i] = (struct sf_row)SF_SP(i, CODE_FRAME, -16);
	remove_table(table);
	size = sf_build(table, sizeof(table), &(struct sf_format) { .version = 3 }, &func, 1);
	free(rows);
	return add_table(table, size, jit->text, PAGE);
}

TEST_F(limit, bytes_read_by_a_bpf_helper)
{
	const volatile struct prog_stack *result = attach_to_trigger();
	struct jit jit;

	ASSERT_NE(NULL, result);
	ASSERT_EQ(0, jit_init(&jit));

	ASSERT_EQ(0, add_long_function(&jit, 224 << 10));
	jit_call(jit.text, expected);
	ASSERT_LT(8, result->size);
	EXPECT_EQ((__u64)expected->ips[1], result->ips[1]);

	ASSERT_EQ(0, add_long_function(&jit, 257 << 10));
	jit_call(jit.text, expected);
	EXPECT_EQ(8, result->size);
}

TEST_HARNESS_MAIN
