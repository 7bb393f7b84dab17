// SPDX-License-Identifier: GPL-2.0
/* Deferred callchains in perf: the layout of the records, and who gets them. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "../expected.h"

static struct perf_event_attr attr;
static struct recorder rec, rec2;
static struct history seen, seen2;
static struct expected_stack expected;

static __u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* Bit fields are laid out from the other end on a big-endian machine. */
static __u64 attr_bit(int nr)
{
	return 1ULL << (htobe16(1) == 1 ? 63 - nr : nr);
}

/*
 * Tools built for other kernels must work unchanged, so the numbers here are
 * theirs and do not come from our header.
 */
TEST(layout)
{
	__u64 *flags = &attr.read_format + 1, ids;
	const __u32 pid_and_tid[] = { getpid(), gettid() };
	__u64 id, cookie, nr, sampled, start = now();
	const struct perf_event_header *header;
	int i, cpu = allowed_cpu(0);
	const __u64 *word;

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, attr_init_trigger(&attr));
	*flags = attr_bit(38) | attr_bit(39);
	attr.size = 136;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	attr.sample_max_stack = 20;
	ASSERT_EQ(0, recorder_open_syscall(&rec, &attr, SYS_getppid, 0));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FORMAT, 0));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_ID, &id));
	deep_trigger(&expected, 30);

	/* identifier, ids, time, id, stream id, cpu, nr, ips[] */
	header = recorder_next(&rec);
	ASSERT_NE(NULL, header);
	ASSERT_EQ(PERF_RECORD_SAMPLE, header->type);
	word = (const __u64 *)(header + 1);
	sampled = word[2];
	nr = word[6];
	word += 7;
	ASSERT_EQ(8 * (8 + nr), header->size);
	ASSERT_GT(nr, 3);
	EXPECT_EQ((__u64)-128, word[0]);
	for (i = 1; i < nr - 2; i++)
		EXPECT_TRUE(word[i] >= KERNEL_TEXT && word[i] < PERF_CONTEXT_MAX);
	EXPECT_EQ(0xfffffffffffffd80, word[nr - 2]);
	cookie = word[nr - 1];
	EXPECT_TRUE(cookie && cookie < PERF_CONTEXT_MAX);

	/* cookie, nr, ips[], ids, time, id, stream id, cpu, identifier */
	header = recorder_next(&rec);
	ASSERT_NE(NULL, header);
	ASSERT_EQ(22, header->type);
	EXPECT_EQ(2, header->misc);
	ASSERT_EQ(8 * (3 + 20 + 6), header->size);
	word = (const __u64 *)(header + 1);
	EXPECT_EQ(cookie, *word++);
	EXPECT_EQ(20, *word++);
	for (i = 0; i < 20; i++)
		EXPECT_EQ((unsigned long)expected.ips[i], *word++);
	memcpy(&ids, pid_and_tid, sizeof(ids));
	EXPECT_EQ(ids, word[0]);
	EXPECT_TRUE(start <= sampled && sampled <= word[1] && word[1] <= now());
	EXPECT_EQ(id, word[2]);
	EXPECT_EQ(id, word[3]);
	EXPECT_EQ(cpu, word[4]);
	EXPECT_EQ(id, word[5]);

	EXPECT_EQ(NULL, recorder_next(&rec));
}

TEST(later_attr_bits_are_not_taken)
{
	__u64 *flags = &attr.read_format + 1;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	*flags |= attr_bit(40);
	EXPECT_EQ(-EINVAL, event_open(&attr, 0, -1));
}

/* Skips one record, and returns the next as words, of which the first is the header. */
static const __u64 *next_but_one(size_t *words)
{
	const struct perf_event_header *header = recorder_next(&rec) ? recorder_next(&rec) : NULL;

	*words = header ? header->size / sizeof(__u64) : 0;
	return (const __u64 *)header;
}

TEST(status_trailer)
{
	const __u64 *record;
	size_t words;

	ASSERT_EQ(0, attr_init_trigger(&attr));
	attr.sample_id_all = 0;
	attr.sample_max_stack = 4;
	ASSERT_EQ(0, recorder_map(&rec, event_open(&attr, 0, -1)));

	/* There is no status until it is asked for, and a failed ioctl changes nothing. */
	EXPECT_EQ(-1, ioctl(rec.fd, 0x2453, 0x81UL));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(-1, ioctl(rec.fd, 0x2453, 1UL << 32));
	EXPECT_EQ(EINVAL, errno);
	deep_trigger(&expected, 10);
	next_but_one(&words);
	EXPECT_EQ(3 + 4, words);

	ASSERT_EQ(0, ioctl(rec.fd, 0x2453, 1UL));
	deep_trigger(&expected, 10);
	record = next_but_one(&words);
	ASSERT_EQ(3 + 4 + 1, words);
	EXPECT_EQ(4, record[2]);
	EXPECT_EQ(2, record[3 + 4]);	/* too deep, and nothing guessed */

	ASSERT_EQ(0, ioctl(rec.fd, 0x2453, 0UL));
	deep_trigger(&expected, 10);
	next_but_one(&words);
	EXPECT_EQ(3 + 4, words);
}

TEST(status_needs_defer_output)
{
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.defer_output = 0;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	EXPECT_EQ(-1, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FORMAT, PERF_DEFERRED_FORMAT_STATUS));
	EXPECT_EQ(EINVAL, errno);
}

/* Maps @nr pages, each of which faults at its first use. */
static char *fresh_pages(int nr)
{
	size_t size = nr * getpagesize();
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		abort();
	/* madvise() fails only on a kernel that has no huge pages anyway. */
	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

/* A page fault in user mode has no kernel frames, but its sample is deferred like any other. */
TEST(sample_in_user_mode)
{
	char *page = fresh_pages(1);
	const struct sample *last;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	attr.exclude_kernel = 1;
	attr.disabled = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	expect_callers(&expected, 0);

	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_ENABLE, 0));
	store_at(&expected.ips[0], page);
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DISABLE, 0));

	/* This program's own code may have faulted too. */
	ASSERT_EQ(0, history_read(&seen, &rec));
	for (last = seen.samples + seen.nr_samples - 1; last >= seen.samples; last--) {
		ASSERT_EQ(2, last->nr);
		ASSERT_EQ(1, history_count(&seen, last));
		if (history_stack(&seen, last)->ips[0] == (unsigned long)expected.ips[0])
			break;
	}
	ASSERT_GE(last, &seen.samples[0]);
	EXPECT_TRUE(is_whole(history_stack(&seen, last), &expected));
}

struct visitor {
	struct expected_stack	*expected;
	pid_t		tid;
};

static void *visit(void *arg)
{
	struct visitor *visitor = arg;

	visitor->tid = gettid();
	deep_trigger(visitor->expected, 7);
	return NULL;
}

/* This thread, another thread and a child process each trigger once. */
FIXTURE(scope) {};
FIXTURE_SETUP(scope) {}
FIXTURE_TEARDOWN(scope) {}

FIXTURE_VARIANT(scope) {
	pid_t	pid;
	bool	inherit;
	bool	sees_others;
};

FIXTURE_VARIANT_ADD(scope, per_task) { .pid = 0 };
FIXTURE_VARIANT_ADD(scope, inherited) { .pid = 0, .inherit = true, .sees_others = true };
FIXTURE_VARIANT_ADD(scope, cpu_wide) { .pid = -1, .sees_others = true };

static void check_scope(struct __test_metadata *_metadata, struct recorder *receiver,
			bool sees_others)
{
	struct visitor visitors[3];
	const struct sample *sample;
	pthread_t thread;
	__u64 cookie = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(visitors); i++)
		visitors[i].expected = expected_new();

	visit(&visitors[0]);
	ASSERT_EQ(0, pthread_create(&thread, NULL, visit, &visitors[1]));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	visitors[2].tid = fork();
	if (!visitors[2].tid)
		_exit(!!visit(&visitors[2]));
	ASSERT_EQ(0, wait_status(visitors[2].tid));

	ASSERT_EQ(0, history_read(&seen, &rec));
	if (receiver != &rec) {
		EXPECT_EQ(0, seen.nr_stacks);
		ASSERT_EQ(0, history_read(&seen, receiver));
	}
	if (!sees_others)
		EXPECT_EQ(1, seen.nr_stacks);

	for (i = 0; i < (sees_others ? ARRAY_SIZE(visitors) : 1); i++) {
		sample = history_sample(&seen, visitors[i].tid);
		ASSERT_EQ(1, history_count(&seen, sample));
		EXPECT_TRUE(is_whole(history_stack(&seen, sample), visitors[i].expected));
		/* Inherited events keep to their parent's format. */
		EXPECT_NE(0, history_stack(&seen, sample)->status);
		EXPECT_NE(cookie, sample->cookie);
		cookie = sample->cookie;
	}
}

TEST_F(scope, one_event)
{
	int cpu = allowed_cpu(0);

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, attr_init_trigger(&attr));
	attr.inherit = variant->inherit;
	ASSERT_EQ(0, recorder_open(&rec, &attr, variant->pid, cpu));
	check_scope(_metadata, &rec, variant->sees_others);
}

/* The perf tool asks with its sampling events, and receives with a dummy event. */
TEST_F(scope, one_asks_and_another_receives)
{
	int cpu = allowed_cpu(0);

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, attr_init_trigger(&attr));
	attr.inherit = variant->inherit;
	attr.defer_output = 0;
	ASSERT_EQ(0, recorder_open(&rec, &attr, variant->pid, cpu));

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.inherit = variant->inherit;
	attr.defer_callchain = 0;
	ASSERT_EQ(0, recorder_open(&rec2, &attr, variant->pid, cpu));
	check_scope(_metadata, &rec2, variant->sees_others);
}

#define MIGRATE_ENTER	"syscalls/sys_enter_sched_setaffinity"
#define MIGRATE_EXIT	"syscalls/sys_exit_sched_setaffinity"

/* Makes a system call that starts on one CPU and ends on another. */
static long migrate(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return deep_syscall(&expected, 5, SYS_sched_setaffinity, 0, sizeof(set), (long)&set, 0);
}

TEST_F(scope, task_leaves_the_watched_cpu)
{
	int from = allowed_cpu(0), to = allowed_cpu(1);
	const struct sample *sample;

	if (to < 0)
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, move_to_cpu(from));
	ASSERT_EQ(0, attr_init_tracepoint(&attr, MIGRATE_ENTER));
	attr.inherit = variant->inherit;
	ASSERT_EQ(0, recorder_open(&rec, &attr, variant->pid, from));
	/*
	 * A second event follows the task to any CPU.  It must get one copy of the stack, and
	 * the first event, which is bound to the CPU that the task leaves, must still get its
	 * own.
	 */
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	ASSERT_EQ(0, recorder_open(&rec2, &attr, 0, -1));

	ASSERT_EQ(0, migrate(to));
	ASSERT_EQ(0, history_read(&seen, &rec));
	sample = history_sample(&seen, gettid());
	EXPECT_EQ(1, history_count(&seen, sample));
	EXPECT_TRUE(is_whole(history_stack(&seen, sample), &expected));
	ASSERT_EQ(0, history_read(&seen2, &rec2));
	EXPECT_EQ(1, history_count(&seen2, sample));
}

TEST(one_walk_across_a_migration)
{
	int from = allowed_cpu(0), to = allowed_cpu(1);
	long walks;

	if (to < 0)
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, move_to_cpu(from));
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, MIGRATE_ENTER, 0, from));
	ASSERT_EQ(0, recorder_open_tracepoint(&rec2, MIGRATE_EXIT, 0, to));

	walks = read_counter("walks");
	ASSERT_EQ(0, migrate(to));
	EXPECT_EQ(walks + 1, read_counter("walks"));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(0, history_read(&seen2, &rec2));
	ASSERT_EQ(1, seen.nr_samples);
	ASSERT_EQ(1, seen2.nr_samples);
	EXPECT_EQ(seen.samples[0].cookie, seen2.samples[0].cookie);
	EXPECT_EQ(0, seen.nr_stacks);
	EXPECT_EQ(1, seen2.nr_stacks);
	EXPECT_TRUE(is_whole(stack_of(&seen2, 0), &expected));
}

/* One read() faults on each of ten fresh pages. */
TEST(ten_samples_one_walk)
{
	size_t size = 10 * getpagesize();
	char *pages = fresh_pages(10);
	int i, zero = open("/dev/zero", O_RDONLY);
	long walks, requests;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	attr.exclude_user = 1;
	attr.disabled = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));

	walks = read_counter("walks");
	requests = read_counter("requests");
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(size, deep_syscall(&expected, 5, SYS_read, zero, (long)pages, size, 0));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DISABLE, 0));
	EXPECT_EQ(requests + 10, read_counter("requests"));
	EXPECT_EQ(walks + 1, read_counter("walks"));

	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(10, seen.nr_samples);
	for (i = 1; i < seen.nr_samples; i++)
		EXPECT_EQ(seen.samples[0].cookie, seen.samples[i].cookie);
	EXPECT_EQ(1, seen.nr_stacks);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), &expected));
}

/* Two processes record one stack, of somewhat over 100 frames. */
FIXTURE(two_recorders) {};
FIXTURE_SETUP(two_recorders) {}
FIXTURE_TEARDOWN(two_recorders) {}

FIXTURE_VARIANT(two_recorders) {
	int	depths[2];	/* each one's sample_max_stack; 0 fits the whole stack */
};

FIXTURE_VARIANT_ADD(two_recorders, both_whole) { { 0, 0 } };
FIXTURE_VARIANT_ADD(two_recorders, shallow_first) { { 10, 0 } };
FIXTURE_VARIANT_ADD(two_recorders, shallow_last) { { 70, 10 } };

TEST_F(two_recorders, share_one_walk)
{
	struct history *histories[] = { &seen, &seen2 };
	struct recorder *recs[] = { &rec, &rec2 };
	const struct stack *stack;
	long walks;
	int i;

	ASSERT_EQ(0, attr_init_trigger(&attr));
	for (i = 0; i < 2; i++) {
		attr.sample_max_stack = variant->depths[i];
		ASSERT_EQ(0, recorder_open_foreign(recs[i], &attr, 0));
	}

	walks = read_counter("walks");
	deep_trigger(&expected, 100);
	EXPECT_EQ(walks + 1, read_counter("walks"));

	for (i = 0; i < 2; i++) {
		ASSERT_EQ(0, history_read(histories[i], recs[i]));
		EXPECT_EQ(1, histories[i]->nr_stacks);
		stack = stack_of(histories[i], 0);
		EXPECT_TRUE(variant->depths[i] ?
			    ends_after(stack, &expected, variant->depths[i],
				       UNWIND_USER_END_DEPTH) :
			    is_whole(stack, &expected));
	}
	EXPECT_EQ(seen.samples[0].cookie, seen2.samples[0].cookie);
}

TEST(recorder_that_did_not_ask_gets_nothing)
{
	/* This event would ask for stacks, but it never fires. */
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	ASSERT_EQ(0, recorder_open_foreign(&rec2, &attr, 0));
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));

	deep_trigger(&expected, 0);
	ASSERT_EQ(0, history_read(&seen, &rec));
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), &expected));
	EXPECT_EQ(NULL, recorder_next(&rec2));
}

TEST(disabled_event_gets_nothing)
{
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.disabled = 1;
	ASSERT_EQ(0, recorder_open(&rec2, &attr, 0, -1));
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));

	trigger();
	EXPECT_EQ(NULL, recorder_next(&rec2));
	ASSERT_EQ(0, ioctl(rec2.fd, PERF_EVENT_IOC_ENABLE, 0));
	trigger();
	ASSERT_EQ(0, history_read(&seen, &rec2));
	EXPECT_EQ(1, seen.nr_stacks);
}

TEST(no_walk_without_user_callchains)
{
	long walks = read_counter("walks");

	ASSERT_EQ(0, attr_init_trigger(&attr));
	attr.exclude_callchain_user = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	attr.exclude_callchain_user = 0;
	attr.defer_callchain = 0;
	ASSERT_GE(recorder_add(&rec, &attr, 0), 0);

	trigger();
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(2, seen.nr_samples);
	EXPECT_EQ(0, seen.samples[0].cookie | seen.samples[1].cookie);
	EXPECT_EQ(0, seen.nr_stacks);
	EXPECT_EQ(walks, read_counter("walks"));
}

TEST_HARNESS_MAIN
