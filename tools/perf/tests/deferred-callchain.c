// SPDX-License-Identifier: GPL-2.0
/*
 * Write synthetic recordings with deferred callchains, and check the callchains that a tool
 * gets from them.  Each recording is read as a file and as a pipe, in both byte orders.
 */
#include <byteswap.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "accessors.h"
#include "data.h"
#include "debug.h"
#include "deferred/index.h"
#include "deferred/queue.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "header.h"
#include "sample.h"
#include "session.h"
#include "tests.h"
#include "tool.h"

#define PERFILE2	0x32454c4946524550ULL
#define KERNEL_IP	0xffffffff81000000ULL
#define DEPTH		200

/* One event of a recording.  A recording is an array of steps, terminated by END. */
struct step {
	enum { END, SAMPLE, WHOLE_SAMPLE, STACK, EXIT, ROUND, AUX, ATTR } kind;
	u32	tid;
	u64	cookie;
	/* The number of frames in a STACK, or of user frames that a SAMPLE must end up with. */
	u64	nr;
	u64	time;		/* if 0, the step's index plus 1 */
	u64	claimed_nr;	/* STACK: if not 0, a false value for the nr field */
	u64	marker_at;	/* STACK: a context marker replaces this frame, if not 0 */
	bool	status;		/* STACK: a status follows the frames */
};

struct writer {
	FILE	*file;
	bool	swap;
};

struct checker {
	struct perf_tool	tool;
	const struct step	*steps;
	u64			last_time;
	int			nr_samples;
};

static const struct perf_event_attr test_attr = {
	.type			= PERF_TYPE_SOFTWARE,
	.size			= sizeof(test_attr),
	.sample_type		= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				  PERF_SAMPLE_CALLCHAIN,
	.sample_id_all		= 1,
	.defer_callchain	= 1,
	.defer_output		= 1,
	.sample_max_stack	= DEPTH,
};

static u64 frame(const struct step *step, u64 i)
{
	return (u64)step->tid << 40 | step->cookie << 16 | i;
}

static void put64(struct writer *w, u64 value)
{
	value = w->swap ? bswap_64(value) : value;
	fwrite(&value, sizeof(value), 1, w->file);
}

static void put_tid(struct writer *w, u32 tid)
{
	u32 pair[2] = { w->swap ? bswap_32(tid) : tid, w->swap ? bswap_32(tid) : tid };

	fwrite(pair, sizeof(pair), 1, w->file);
}

static void put_header(struct writer *w, u32 type, u16 misc, u64 nr_words)
{
	struct perf_event_header header = { type, misc, (1 + nr_words) * sizeof(u64) };

	if (w->swap)
		perf_event_header__bswap(&header);
	fwrite(&header, sizeof(header), 1, w->file);
}

static void put_attr(struct writer *w)
{
	struct perf_event_attr attr = test_attr;

	if (w->swap)
		perf_event__attr_swap(&attr);
	fwrite(&attr, sizeof(attr), 1, w->file);
}

/* A sample's ip is the index of its step, so that check_sample() can find the step. */
static void put_step(struct writer *w, const struct step *step, u64 place)
{
	u64 time = step->time ?: place + 1;

	switch (step->kind) {
	case SAMPLE:
		put_header(w, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 8);
		put64(w, place);
		put_tid(w, step->tid);
		put64(w, time);
		put64(w, 4);
		put64(w, PERF_CONTEXT_KERNEL);
		put64(w, KERNEL_IP);
		put64(w, PERF_CONTEXT_USER_DEFERRED);
		put64(w, step->cookie);
		return;
	case WHOLE_SAMPLE:
		put_header(w, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 8 + step->nr);
		put64(w, place);
		put_tid(w, step->tid);
		put64(w, time);
		put64(w, 4 + step->nr);
		put64(w, PERF_CONTEXT_KERNEL);
		put64(w, KERNEL_IP);
		put64(w, PERF_CONTEXT_USER);
		put64(w, PERF_CONTEXT_USER);
		for (u64 i = 0; i < step->nr; i++)
			put64(w, frame(step, i));
		return;
	case STACK:
		put_header(w, PERF_RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER,
			   4 + step->nr + step->status);
		put64(w, step->cookie);
		put64(w, step->claimed_nr ?: step->nr);
		for (u64 i = 0; i < step->nr; i++)
			put64(w, i && i == step->marker_at ? PERF_CONTEXT_KERNEL : frame(step, i));
		if (step->status)
			put64(w, 1);
		break;
	case EXIT:
		put_header(w, PERF_RECORD_EXIT, 0, 5);
		put_tid(w, step->tid);
		put_tid(w, step->tid);
		put64(w, time);
		break;
	case AUX:
		/*
		 * Write a hardware trace record whose payload is the next step, a STACK of
		 * step->nr frames.
		 */
		put_header(w, PERF_RECORD_AUXTRACE, 0, 5);
		put64(w, (5 + step->nr) * sizeof(u64));
		for (int i = 0; i < 4; i++)
			put64(w, 0);
		return;
	case ATTR:
		put_header(w, PERF_RECORD_HEADER_ATTR, 0, sizeof(test_attr) / sizeof(u64));
		put_attr(w);
		return;
	case ROUND:
	case END:
	default:
		put_header(w, PERF_RECORD_FINISHED_ROUND, 0, 0);
		return;
	}
	put_tid(w, step->tid);
	put64(w, time);
}

/* The reader of a file in the other byte order needs HEADER_HOSTNAME to find any feature. */
static void put_features(struct writer *w)
{
	u64 hostname = ftell(w->file) + 2 * sizeof(struct perf_file_section);
	u32 empty_name[2] = { w->swap ? bswap_32(sizeof(u32)) : sizeof(u32) };

	put64(w, hostname);
	put64(w, sizeof(empty_name));
	put64(w, hostname + sizeof(empty_name));
	put64(w, 2 * sizeof(u32));
	fwrite(empty_name, sizeof(empty_name), 1, w->file);
	/* HEADER_NRCPUS is a pair of numbers, like a pid and tid. */
	put_tid(w, 1);

	fseek(w->file, offsetof(struct perf_file_header, adds_features), SEEK_SET);
	put64(w, 1 << HEADER_HOSTNAME | 1 << HEADER_NRCPUS);
}

static void put_recording(struct writer *w, const struct step *steps, bool pipe)
{
	u64 attr_size = sizeof(test_attr) + sizeof(struct perf_file_section);
	u64 attrs = sizeof(struct perf_file_header), data = attrs + attr_size, end;

	put64(w, PERFILE2);
	if (pipe) {
		put64(w, sizeof(struct perf_pipe_file_header));
		put_header(w, PERF_RECORD_HEADER_ATTR, 0, sizeof(test_attr) / sizeof(u64));
		put_attr(w);
	} else {
		fseek(w->file, attrs, SEEK_SET);
		put_attr(w);
		fseek(w->file, data, SEEK_SET);
	}

	for (u64 i = 0; steps[i].kind != END; i++)
		put_step(w, &steps[i], i);

	if (!pipe) {
		end = ftell(w->file);
		put_features(w);
		fseek(w->file, sizeof(u64), SEEK_SET);
		put64(w, sizeof(struct perf_file_header));
		put64(w, attr_size);
		put64(w, attrs);
		put64(w, attr_size);
		put64(w, data);
		put64(w, end - data);
	}
}

static DEFINE_SAMPLE_HANDLER(check_sample)
{
	struct checker *checker = container_of(tool, struct checker, tool);
	const struct step *step = &checker->steps[sample->ip];
	const struct ip_callchain *chain = sample->callchain;

	TEST_ASSERT_VAL("out of order", sample->time > checker->last_time);
	TEST_ASSERT_VAL("wrong length", chain->nr == (step->nr ? 3 + step->nr : 2));
	TEST_ASSERT_VAL("wrong kernel half",
			chain->ips[0] == PERF_CONTEXT_KERNEL && chain->ips[1] == KERNEL_IP);
	TEST_ASSERT_VAL("wrong marker", !step->nr || chain->ips[2] == PERF_CONTEXT_USER);
	for (u64 i = 0; i < step->nr; i++)
		TEST_ASSERT_VAL("wrong frame", chain->ips[3 + i] == frame(step, i));

	checker->last_time = sample->time;
	checker->nr_samples++;
	return 0;
}

/* Returns the number of samples that the tool got, or -1 if the session failed. */
static int replay(const struct step *steps, bool pipe, bool swap, int *nr_unjoined)
{
	char path[] = "/tmp/perf-test-deferred-XXXXXX";
	struct perf_data data = { .path = path, .mode = PERF_DATA_MODE_READ };
	struct writer w = { fdopen(mkstemp(path), "w"), swap };
	struct checker checker = { .steps = steps };
	struct perf_session *session;
	int err;

	TEST_ASSERT_VAL("no temporary file", w.file);
	put_recording(&w, steps, pipe);
	fclose(w.file);

	perf_tool__init(&checker.tool, /*ordered_events=*/true);
	checker.tool.sample = check_sample;
	checker.tool.attr = perf_event__process_attr;
	checker.tool.no_warn = true;
	session = perf_session__new(&data, &checker.tool);
	unlink(path);
	TEST_ASSERT_VAL("no session", !IS_ERR(session));

	err = perf_session__process_events(session);
	*nr_unjoined = evlist__stats(session->evlist)->nr_unjoined_samples;
	perf_session__delete(session);
	return err ? -1 : checker.nr_samples;
}

static int check_recording(const struct step *steps, int unjoined)
{
	int samples = 0;

	for (int i = 0; steps[i].kind != END; i++)
		samples += steps[i].kind == SAMPLE || steps[i].kind == WHOLE_SAMPLE;

	for (int form = 0; form < 4; form++) {
		int got_unjoined, got = replay(steps, form & 1, form & 2, &got_unjoined);

		pr_debug("pipe %d, swapped %d\n", form & 1, form >> 1);
		TEST_ASSERT_EQUAL("samples", got, samples);
		TEST_ASSERT_EQUAL("unjoined samples", got_unjoined, unjoined);
	}
	return TEST_OK;
}

#define STEP(_kind, _tid, _cookie, _nr, ...) \
	{ .kind = _kind, .tid = _tid, .cookie = _cookie, .nr = _nr, __VA_ARGS__ }

static int test__join(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct step steps[] = {
		/* Thread 1 sleeps for several rounds, while thread 2 goes on. */
		STEP(SAMPLE, 1, 10, 3),
		STEP(SAMPLE, 1, 10, 3),
		STEP(SAMPLE, 2, 11, 5),
		STEP(STACK,  2, 11, 5, .status = true),
		STEP(ROUND,  0, 0, 0),
		STEP(SAMPLE, 2, 11, 5),
		STEP(ROUND,  0, 0, 0),
		STEP(SAMPLE, 2, 12, DEPTH),
		STEP(STACK,  2, 12, DEPTH + 1),
		STEP(ROUND,  0, 0, 0),
		STEP(STACK,  1, 10, 3),
		STEP(STACK,  1, 10, 3),
		/* The ring buffers of two CPUs were written with the later events first. */
		STEP(STACK,  3, 14, 2, .time = 103),
		STEP(SAMPLE, 3, 14, 2, .time = 102),
		STEP(STACK,  3, 13, 4, .time = 101),
		STEP(SAMPLE, 3, 13, 4, .time = 100),
		/* A CPU-wide event samples a thread even after its EXIT record. */
		STEP(SAMPLE, 4, 15, 2, .time = 104),
		STEP(EXIT,   4, 0, 0, .time = 105),
		STEP(STACK,  4, 15, 2, .time = 106),
		STEP(SAMPLE, 4, 15, 2, .time = 107),
		/* An earlier stack (cookie 16) arrives while a sample waits for cookie 17. */
		STEP(SAMPLE, 5, 17, 2, .time = 108),
		STEP(STACK,  5, 16, 3, .time = 109),
		STEP(STACK,  5, 17, 2, .time = 110),
		{}
	};

	return check_recording(steps, 0);
}

static int test__orphans(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct step steps[] = {
		STEP(STACK,  1, 9, 7),
		/* Neither stack matches: one has another tid, the other another cookie. */
		STEP(SAMPLE, 1, 10, 0),
		STEP(STACK,  2, 10, 3),
		STEP(STACK,  1, 11, 3),
		/* A new thread reuses the tid of one whose stack never came. */
		STEP(SAMPLE, 3, 12, 0),
		STEP(EXIT,   3, 0, 0),
		STEP(SAMPLE, 3, 13, 2),
		STEP(STACK,  3, 13, 2),
		/* An empty stack does not count as a missing one. */
		STEP(SAMPLE, 4, 14, 0),
		STEP(STACK,  4, 14, 0),
		STEP(SAMPLE, 5, 15, 0),
		{}
	};

	return check_recording(steps, 3);
}

static int test__in_sample(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct step steps[] = {
		STEP(SAMPLE,       1, 10, 3),
		STEP(WHOLE_SAMPLE, 2, 0, DEPTH),
		STEP(STACK,        1, 10, 3),
		STEP(WHOLE_SAMPLE, 1, 0, 1),
		/* The stack of this sample is lost, and the next one must not stand in for it. */
		STEP(SAMPLE,       1, 11, 0),
		STEP(WHOLE_SAMPLE, 1, 0, 4),
		{}
	};

	return check_recording(steps, 1);
}

static int test__corrupt(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const u64 bad_counts[] = { 4, 5, 8192, 1ULL << 61, ULLONG_MAX };
	static const struct step marker[] = {
		STEP(SAMPLE, 1, 10, 2),
		STEP(STACK,  1, 10, 5, .marker_at = 2),
		{}
	};
	int unjoined;

	for (size_t i = 0; i < ARRAY_SIZE(bad_counts); i++) {
		/*
		 * A stack that claims more frames than it holds must make the session fail.
		 * There is no sample, so the error cannot come from joining.
		 */
		const struct step steps[] = {
			STEP(STACK, 1, 10, 3, .claimed_nr = bad_counts[i]),
			{}
		};

		for (int form = 0; form < 4; form++) {
			TEST_ASSERT_VAL("accepted",
					replay(steps, form & 1, form & 2, &unjoined) < 0);
		}
	}
	return check_recording(marker, 0);
}

/* Hardware trace data follows its record, and must be skipped even if it looks like a stack. */
static int test__trailing_data(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct step steps[] = {
		STEP(SAMPLE, 1, 10, 3),
		STEP(AUX,    0, 0, 7),
		STEP(STACK,  1, 10, 7),
		STEP(STACK,  1, 10, 3),
		{}
	};

	return check_recording(steps, 0);
}

/*
 * An attr record makes a session start joining, which first scans the file for stacks.  If the
 * file has an attr record among its events, that must not start the scan again.
 */
static int test__late_attr(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct step steps[] = { STEP(ATTR, 0, 0, 0), {} };

	return check_recording(steps, 0);
}

/*
 * Check that each sample gets its own stack, or is counted as lacking one, when threads enter and
 * leave the kernel at random and one stack in eight is lost.
 */
static int test__random(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static struct step steps[8000];
	struct step threads[16] = {};
	unsigned int seed = 1;
	int unjoined = 0;
	u64 cookie = 0;
	size_t n = 0;

	while (n < ARRAY_SIZE(steps) - ARRAY_SIZE(threads) - 1) {
		u32 tid = rand_r(&seed) % ARRAY_SIZE(threads);
		struct step *thread = &threads[tid];
		int dice = rand_r(&seed) % 20;

		if (!thread->cookie) {
			u64 nr = rand_r(&seed) % 8 ? 1 + rand_r(&seed) % DEPTH : 0;

			*thread = (struct step)STEP(STACK, tid + 1, ++cookie, nr);
		}

		if (!dice) {
			steps[n++].kind = ROUND;
		} else if (dice < 12) {
			steps[n] = *thread;
			steps[n++].kind = SAMPLE;
			unjoined += !thread->nr;
		} else {
			if (thread->nr)
				steps[n++] = *thread;
			thread->cookie = 0;
		}
	}
	for (size_t tid = 0; tid < ARRAY_SIZE(threads); tid++) {
		if (threads[tid].cookie && threads[tid].nr)
			steps[n++] = threads[tid];
	}
	return check_recording(steps, unjoined);
}

static int test__index_on_disk(struct test_suite *test, int subtest)
{
	size_t max_memory = deferred_index__max_memory;
	int result;

	deferred_index__max_memory = 0;
	result = test__random(test, subtest);
	deferred_index__max_memory = max_memory;
	return result;
}

static int count_delivery(struct held_event *held __maybe_unused,
			  const struct perf_record_callchain_deferred *record __maybe_unused,
			  void *count)
{
	++*(int *)count;
	return 0;
}

static int queue_step(struct deferred_queue *queue, struct evlist *evlist, const struct step *step)
{
	u64 event[16];
	struct writer w = { .file = fmemopen(event, sizeof(event), "w") };

	TEST_ASSERT_VAL("no stream", w.file);
	put_step(&w, step, 0);
	fclose(w.file);
	return deferred_queue__add(queue, evlist, (void *)event, 0, NULL);
}

static int test__queue_limit(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	const struct step sample = STEP(SAMPLE, 1, 9, 0), death = STEP(EXIT, 1, 0, 0);
	const struct step whole = STEP(WHOLE_SAMPLE, 1, 0, 2);
	const struct step later = STEP(EXIT, 2, 0, 0, .time = 2 * NSEC_PER_SEC);
	struct perf_event_attr attr = test_attr;
	struct evlist *evlist = evlist__new();
	int added = 0, delivered = 0, held;
	struct deferred_queue *queue;

	queue = deferred_queue__new(100000, count_delivery, &delivered);
	TEST_ASSERT_VAL("no memory", evlist && queue);
	evlist__add(evlist, evsel__new(&attr));

	/* The stack of these samples never comes, so the queue fills up. */
	for (; added < 10000; added++)
		TEST_ASSERT_VAL("refused", !queue_step(queue, evlist, &sample));
	held = added - delivered;

	TEST_ASSERT_VAL("refused", !queue_step(queue, evlist, &death));
	TEST_ASSERT_VAL("gave up at the exit", delivered < added);
	TEST_ASSERT_VAL("refused", !queue_step(queue, evlist, &later));
	TEST_ASSERT_EQUAL("held after the exit", delivered, added + 2);

	TEST_ASSERT_VAL("refused", !queue_step(queue, evlist, &sample));
	TEST_ASSERT_VAL("refused", !queue_step(queue, evlist, &whole));
	TEST_ASSERT_EQUAL("held after a sample with its own stack", delivered, added + 4);
	deferred_queue__delete(queue);
	evlist__put(evlist);

	TEST_ASSERT_VAL("nothing waited", held > 10);
	TEST_ASSERT_VAL("too much waited", held * sizeof(struct held_event) <= 100000);
	return TEST_OK;
}

static struct test_case deferred_callchain_tests[] = {
	TEST_CASE("Deferred callchains are joined", join),
	TEST_CASE("Deferred callchains with a half missing", orphans),
	TEST_CASE("Deferred callchains among samples with their own stacks", in_sample),
	TEST_CASE("Deferred callchains that are corrupt", corrupt),
	TEST_CASE("Deferred callchains among hardware trace data", trailing_data),
	TEST_CASE("Deferred callchains with an attr among the events", late_attr),
	TEST_CASE("Deferred callchains in random order", random),
	TEST_CASE("Deferred callchains with the index on disk", index_on_disk),
	TEST_CASE("Deferred callchains wait in a bounded queue", queue_limit),
	{ .name = NULL, }
};

struct test_suite suite__deferred_callchain = {
	.desc = "Deferred callchain joining",
	.test_cases = deferred_callchain_tests,
};
