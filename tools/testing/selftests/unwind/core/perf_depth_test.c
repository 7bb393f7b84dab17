// SPDX-License-Identifier: GPL-2.0
/* How deep a deferred stack goes, and how deep perf's own walk goes if a request is refused. */
#include <errno.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "../expected.h"

#define CAP		"unwind_user_max_depth"
#define MAX_STACK	"perf_event_max_stack"
#define MAX_CONTEXTS	"perf_event_max_contexts_per_stack"

/* The most tracers that can ask for one cookie. */
#define MAX_TRACERS	16

static struct perf_event_attr attr;
static struct recorder rec;
static struct stack stack;
static struct expected_stack expected;

FIXTURE(depth) {
	long	cap;
	long	max_stack;
	long	max_contexts;
};

FIXTURE_SETUP(depth)
{
	self->cap = read_sysctl(CAP);
	self->max_stack = read_sysctl(MAX_STACK);
	self->max_contexts = read_sysctl(MAX_CONTEXTS);
	ASSERT_EQ(0, attr_init_trigger(&attr));
}

FIXTURE_TEARDOWN_PARENT(depth)
{
	/* perf's limits cannot be set while an event is open, as after a failed assertion. */
	recorder_close(&rec);
	EXPECT_EQ(0, write_sysctl(CAP, self->cap));
	if (read_sysctl(MAX_CONTEXTS) != self->max_contexts)
		EXPECT_EQ(0, write_sysctl(MAX_CONTEXTS, self->max_contexts));
}

static bool is_cut_at(int nr)
{
	deep_trigger(&expected, nr + 10);
	return !recorder_next_stack(&rec, &stack) &&
	       ends_after(&stack, &expected, nr, UNWIND_USER_END_DEPTH);
}

TEST_F(depth, default_is_1024)
{
	ASSERT_LT(self->max_stack, 1000);
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	EXPECT_TRUE(is_cut_at(1024));

	deep_trigger(&expected, 1000);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(is_whole(&stack, &expected));
}

TEST_F(depth, one_frame)
{
	attr.sample_max_stack = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	EXPECT_TRUE(is_cut_at(1));
}

/* The deepest stack must fit even with the status word and the longest sample_id. */
TEST_F(depth, the_most_fits_in_a_record)
{
	const struct perf_event_header *header;
	const __u64 *word;

	attr.sample_max_stack = 8181;
	attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	deep_trigger(&expected, 9000);

	ASSERT_NE(NULL, recorder_next(&rec));
	header = recorder_next(&rec);
	ASSERT_NE(NULL, header);
	ASSERT_EQ(PERF_RECORD_CALLCHAIN_DEFERRED, header->type);
	ASSERT_EQ(8 * (3 + 8181 + 1 + 6), header->size);
	word = (const __u64 *)(header + 1);
	ASSERT_EQ(8181, word[1]);
	EXPECT_EQ(0, memcmp(expected.ips, word + 2, 8181 * sizeof(*word)));
	EXPECT_EQ(UNWIND_USER_END_DEPTH, word[2 + 8181]);
	EXPECT_EQ((__u64)gettid() << 32 | getpid(), word[2 + 8181 + 1]);
}

TEST_F(depth, excessive_depth_is_refused)
{
	attr.sample_max_stack = 8182;
	EXPECT_EQ(-EOVERFLOW, event_open(&attr, 0, -1));
	EXPECT_EQ(-EINVAL, write_sysctl(CAP, 8182));
	EXPECT_EQ(-EINVAL, write_sysctl(CAP, 0));

	/* An event that does not defer its stacks is still limited by perf_event_max_stack. */
	attr.defer_callchain = 0;
	attr.sample_max_stack = self->max_stack + 1;
	EXPECT_EQ(-EOVERFLOW, event_open(&attr, 0, -1));
}

TEST_F(depth, administrators_cap)
{
	ASSERT_EQ(0, write_sysctl(CAP, 50));
	attr.sample_max_stack = 51;
	EXPECT_EQ(-EOVERFLOW, event_open(&attr, 0, -1));

	attr.sample_max_stack = 0;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	EXPECT_TRUE(is_cut_at(50));

	/* The limit also applies to events that are already open. */
	ASSERT_EQ(0, write_sysctl(CAP, 20));
	EXPECT_TRUE(is_cut_at(20));
}

TEST_F(depth, each_ring_buffer_has_its_own)
{
	static struct recorder deep;

	attr.sample_max_stack = 10;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	attr.sample_max_stack = 15;
	ASSERT_EQ(0, recorder_open(&deep, &attr, 0, -1));

	EXPECT_TRUE(is_cut_at(10));
	ASSERT_EQ(0, recorder_next_stack(&deep, &stack));
	EXPECT_TRUE(ends_after(&stack, &expected, 15, UNWIND_USER_END_DEPTH));
}

/* perf's own walk needs frame pointers, and __builtin_frame_address() makes gcc keep one. */
static __frame void trigger_with_frame_pointers(int depth)
{
	if (depth) {
		trigger_with_frame_pointers(depth - 1);
	} else {
		expect_callers(&expected, 0);
		expected.ips[0] = (void *)trigger();
	}
	asm volatile("" : : "r" (__builtin_frame_address(0)));
}

static bool next_sample(struct recorder *from, struct sample *sample)
{
	const struct perf_event_header *header = recorder_next(from);

	return header && !parse_sample(header, sample);
}

/*
 * Checks that @sample was not deferred, that it has exactly @max_stack frames, and that its
 * user frames are the expected ones.
 */
static void check_not_deferred(struct __test_metadata *_metadata, const struct sample *sample,
			       long max_stack)
{
	int i, frames = 0, user = -1;

	for (i = 0; i < sample->nr; i++) {
		ASSERT_NE(PERF_CONTEXT_USER_DEFERRED, sample->ips[i]);
		frames += sample->ips[i] < PERF_CONTEXT_MAX;
		if (user >= 0)
			ASSERT_EQ((unsigned long)expected.ips[user++], sample->ips[i]);
		if (sample->ips[i] == PERF_CONTEXT_USER)
			user = 0;
	}
	EXPECT_GT(user, 0);
	EXPECT_EQ(max_stack, frames);
}

TEST_F_TIMEOUT(depth, refused_request_stays_within_max_stack, 120)
{
	static struct recorder recs[MAX_TRACERS + 1];
	long refusals = read_counter("refusals");
	struct sample sample;
	int i, refused = 0;

	attr.sample_max_stack = MAX_DEPTH;
	for (i = 0; i < ARRAY_SIZE(recs); i++)
		ASSERT_EQ(0, recorder_open_foreign(&recs[i], &attr, 0));
	/*
	 * perf has a callchain buffer for each of task, softirq, hardirq and NMI context.  This
	 * stack is deep enough to overrun all four if perf's own walk used sample_max_stack.
	 */
	trigger_with_frame_pointers(8 * self->max_stack);
	EXPECT_EQ(refusals + 1, read_counter("refusals"));

	for (i = 0; i < ARRAY_SIZE(recs); i++) {
		ASSERT_TRUE(next_sample(&recs[i], &sample));
		if (sample.cookie) {
			ASSERT_EQ(0, parse_stack(recorder_next(&recs[i]), &stack));
			EXPECT_TRUE(is_whole(&stack, &expected));
		} else {
			refused++;
			check_not_deferred(_metadata, &sample, self->max_stack);
		}
		EXPECT_EQ(NULL, recorder_next(&recs[i]));
	}
	EXPECT_EQ(1, refused);
}

/*
 * A sample is deferred only if perf_event_max_contexts_per_stack leaves room for it.  The
 * PERF_CONTEXT_USER_DEFERRED marker and the cookie each count as one context, and the kernel
 * frames, if any, as one more.
 */
TEST_F_TIMEOUT(depth, few_contexts, 120)
{
	struct sample sample;
	int contexts, kernel;
	long requests;

	attr.sample_max_stack = MAX_DEPTH;
	for (kernel = 0; kernel <= 1; kernel++) {
		for (contexts = 1 + kernel; contexts <= 2 + kernel; contexts++) {
			ASSERT_EQ(0, write_sysctl(MAX_CONTEXTS, contexts));
			attr.exclude_callchain_kernel = !kernel;
			ASSERT_EQ(0, recorder_open_syscall(&rec, &attr, SYS_getppid, 0));
			requests = read_counter("requests");
			trigger_with_frame_pointers(2 * self->max_stack);

			if (contexts == 2 + kernel) {
				ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
				EXPECT_TRUE(is_whole(&stack, &expected));
			} else {
				ASSERT_TRUE(next_sample(&rec, &sample));
				check_not_deferred(_metadata, &sample, self->max_stack);
				EXPECT_EQ(requests, read_counter("requests"));
			}
			EXPECT_EQ(NULL, recorder_next(&rec));
			recorder_close(&rec);
		}
	}
}

TEST_HARNESS_MAIN
