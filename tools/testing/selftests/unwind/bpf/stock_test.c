// SPDX-License-Identifier: GPL-2.0
/*
 * On programs that keep frame pointers, BPF's helpers never give fewer right frames than
 * perf's own walk does at the same event.  SEED in the environment picks other stacks.
 *
 * The traced program, or "subject", is stock_subject.c or stock_subject.go.  Its arguments are
 * the seed and the kinds of call to make.  It talks to the test in 64-bit words, and first
 * writes the address of a page.  Then, in each round, it:
 *
 * 1. makes a random chain of calls;
 * 2. writes the number of frames that its own unwinder sees there, and then the frames;
 * 3. reads a byte, which says whether to keep changing its mappings during the next step;
 * 4. faults on the page, which is the event at which the stacks are compared.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/unwind_side.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "../../kselftest_harness.h"
#include "../session.h"
#include "stock.skel.h"

#define ROUNDS	100
#define DEPTH	127
#define PAGE	4096UL

struct frames {
	__u64	nr;
	__u64	ips[DEPTH];
};

static struct recorder rec;
static struct stock *skel;
static int to_subject;
static FILE *from_subject;
static pid_t subject;

static bool read_words(__u64 *words, size_t nr)
{
	return fread(words, sizeof(*words), nr, from_subject) == nr;
}

static bool start_subject(const char *program, const char *seed, const char *calls)
{
	int in[2], out[2];

	if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC))
		return false;
	subject = fork();
	if (!subject) {
		dup2(in[0], 0);
		dup2(out[1], 1);
		execl(beside_program(program), program, seed, calls, NULL);
		_exit(127);
	}
	close(in[0]);
	close(out[1]);
	to_subject = in[1];
	from_subject = fdopen(out[0], "r");
	return read_words(&skel->bss->page, 1);
}

static bool watch_subject(void)
{
	struct perf_event_attr attr;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	attr.defer_callchain = 0;
	attr.defer_output = 0;
	attr.disabled = 1;
	if (recorder_open(&rec, &attr, subject, -1) ||
	    !bpf_program__attach_perf_event(skel->progs.on_sample, rec.fd))
		return false;
	attr.sample_type = 0;
	return bpf_program__attach_perf_event(skel->progs.on_fault, event_open(&attr, subject, -1));
}

static void advise(unsigned long start, size_t size, int advice)
{
	int pidfd = syscall(SYS_pidfd_open, subject, 0);

	syscall(SYS_process_madvise, pidfd, &(struct iovec) { (void *)start, size }, 1, advice, 0);
	close(pidfd);
}

/* Returns whether the first of the pages is gone. */
static bool evict(const char *path, unsigned long start, size_t size, off_t offset)
{
	int fd = open(path, O_RDONLY);
	void *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, offset);
	unsigned char resident = 1;

	advise(start, size, MADV_PAGEOUT);
	/* A walk also reads pages that the subject has never mapped. */
	posix_fadvise(fd, offset, size, POSIX_FADV_DONTNEED);
	mincore(view, PAGE, &resident);
	munmap(view, PAGE);
	close(fd);
	return !(resident & 1);
}

/*
 * Evicts a random part of the subject's files from memory: headers, code and tables.  Also
 * marks some of its anonymous memory, such as stacks, as unused.  On hardware with no accessed
 * bit, the next access to such a page faults.  Returns how many evictions were seen to work.
 */
static int take_pages(void)
{
	/*
	 * Use a separate generator here, so that the number of mappings has no effect on what
	 * random() returns in later rounds.
	 */
	unsigned int state = random();
	char line[PATH_MAX + 128];
	int nr = 0, name;
	FILE *maps;

	snprintf(line, sizeof(line), "/proc/%d/maps", subject);
	maps = fopen(line, "r");
	while (maps && fgets(line, sizeof(line), maps)) {
		unsigned long start, end, offset, skip;
		char mode[5];

		*strchrnul(line, '\n') = '\0';
		if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %n", &start, &end, mode, &offset,
			   &name) != 4)
			break;
		skip = rand_r(&state) % 2 ? rand_r(&state) % ((end - start) / PAGE) * PAGE : 0;
		if (strstr(line + name, "/stock-") && rand_r(&state) % 4)
			nr += evict(line + name, start + skip, end - start - skip, offset + skip);
		else if (line[name] != '/' && mode[1] == 'w' && !(rand_r(&state) % 8))
			advise(start, end - start, MADV_COLD);
	}
	if (maps)
		fclose(maps);
	return nr;
}

/* Copies the frames, without perf's context markers or the zeroes that pad a map's value. */
static struct frames frames_of(const __u64 *ips, long nr)
{
	struct frames frames = {};

	for (long i = 0; i < nr && ips[i] && frames.nr < DEPTH; i++) {
		if (ips[i] < PERF_CONTEXT_MAX)
			frames.ips[frames.nr++] = ips[i];
	}
	return frames;
}

/* The length of the longest common subsequence of @expected and @found. */
static int count_right(const struct frames *expected, const struct frames *found)
{
	static unsigned char most[DEPTH + 1][DEPTH + 1];

	for (int i = 0; i < expected->nr; i++) {
		for (int j = 0; j < found->nr; j++) {
			most[i + 1][j + 1] = expected->ips[i] == found->ips[j] ? most[i][j] + 1 :
					     MAX(most[i][j + 1], most[i + 1][j]);
		}
	}
	return most[expected->nr][found->nr];
}

static void print_frames(const char *title, const struct frames *frames)
{
	printf("# %16s:", title);
	for (int i = 0; i < frames->nr; i++)
		printf(" %llx", frames->ips[i]);
	printf("\n");
	fflush(stdout);
}

/*
 * Whether BPF's frames (@ours) have at least as many right frames as perf's (@stock).  If
 * @complete, @expected lists every true frame, and @ours must also have no more wrong frames
 * than @stock.
 */
static bool is_no_worse(const struct frames *ours, const struct frames *stock,
			const struct frames *expected, bool complete)
{
	int right = count_right(expected, ours), stock_right = count_right(expected, stock);

	if (ours->nr && ours->ips[0] == stock->ips[0] && right >= stock_right &&
	    (!complete || ours->nr - right <= stock->nr - stock_right))
		return true;
	printf("# %d of %llu frames are right, and %d of perf's %llu\n", right, ours->nr,
	       stock_right, stock->nr);
	print_frames("expected", expected);
	print_frames("perf", stock);
	print_frames("BPF", ours);
	return false;
}

static bool read_stock(struct frames *frames)
{
	const struct perf_event_header *header = recorder_next(&rec);
	struct sample sample;

	if (!header || parse_sample(header, &sample))
		return false;
	*frames = frames_of(sample.ips, sample.nr);
	/* Drop any further samples, since the subject's one store can fault twice. */
	while (recorder_next(&rec))
		;
	return true;
}

static bool read_expected(struct frames *expected)
{
	return read_words(&expected->nr, 1) && expected->nr && expected->nr < DEPTH &&
	       read_words(expected->ips, expected->nr);
}

FIXTURE(stock) {
};

FIXTURE_VARIANT(stock) {
	const char *program;
	/* The kinds of call to make, as letters for take_step() in stock_calls.c. */
	const char *calls;
	/* If set, there is a machine-wide supplier that never answers. */
	bool supplier;
};

FIXTURE_VARIANT_ADD(stock, callbacks) { "stock-c", "dcal" };
FIXTURE_VARIANT_ADD(stock, second_stacks) { "stock-c", "dlnnf" };
FIXTURE_VARIANT_ADD(stock, signal_handlers) { "stock-c", "dlso" };
FIXTURE_VARIANT_ADD(stock, all_kinds_of_call) { "stock-c", "dcallnfso" };
FIXTURE_VARIANT_ADD(stock, unanswered_supplier) { "stock-c", "dccallnfso", true };
#ifdef __aarch64__
FIXTURE_VARIANT_ADD(stock, extra_context) { "stock-c", "dlx" };
#endif
FIXTURE_VARIANT_ADD(stock, go) { "stock-go", "" };
FIXTURE_VARIANT_ADD(stock, go_and_unanswered_supplier) { "stock-go", "", true };

FIXTURE_SETUP(stock)
{
	const long whole_machine = UNWIND_SIDE_ALL | UNWIND_SIDE_REQUESTS;

	skel = stock__open_and_load();
	ASSERT_NE(NULL, skel);
	if (variant->supplier)
		ASSERT_LE(0, prctl(PR_SUPPLY_SFRAME, whole_machine, 0, 0, 0));
}

FIXTURE_TEARDOWN(stock)
{
}

TEST_F_TIMEOUT(stock, bpf_is_no_worse_than_perf, 900)
{
	const char *seed = getenv("SEED") && *getenv("SEED") ? getenv("SEED") : "1";
	int evictions = 0, frames = 0, stock_right = 0, right = 0, failures = 0;
	/*
	 * Only the C subject reports every frame.  Go's runtime.Callers() leaves out wrapper
	 * functions, and the frames on the thread's system stack.
	 */
	bool in_c = *variant->calls;
	int stacks = bpf_map__fd(skel->maps.stacks);
	struct frames expected, next;

	srandom(atoi(seed));
	ASSERT_TRUE(start_subject(variant->program, seed, variant->calls));
	ASSERT_TRUE(watch_subject());
	ASSERT_TRUE(read_expected(&next));

	for (int round = 0; round < ROUNDS && failures < 3; round++) {
		struct frames stock, by_buffer, by_id;
		char change_mappings = !(random() % 6);
		__u64 ips[DEPTH];
		__u32 id;

		expected = next;
		if (random() % 4)
			evictions += take_pages();
		/* Writing this sysctl invalidates the rule cache. */
		if (random() % 2)
			ASSERT_EQ(0, write_sysctl("unwind_user_discovery", 1));
		skel->bss->beside_sample = random() % 2;
		skel->bss->id_first = random() % 2;
		skel->bss->armed = 1;
		ASSERT_EQ(1, write(to_subject, &change_mappings, 1));
		ASSERT_TRUE(read_expected(&next));
		/* If the outermost frame changes, the subject's own unwinder has failed. */
		ASSERT_EQ(expected.ips[expected.nr - 1], next.ips[next.nr - 1]);

		ASSERT_EQ(0, skel->bss->armed);
		ASSERT_TRUE(read_stock(&stock));
		by_buffer = frames_of(skel->bss->ips, skel->bss->size / 8);
		id = skel->bss->id;
		ASSERT_EQ(0, bpf_map_lookup_elem(stacks, &id, ips));
		ASSERT_EQ(0, bpf_map_delete_elem(stacks, &id));
		by_id = frames_of(ips, DEPTH);

		if (!is_no_worse(&by_buffer, &stock, &expected, in_c) ||
		    !is_no_worse(&by_id, &stock, &expected, in_c)) {
			TH_LOG("in round %d of SEED=%s", round, seed);
			failures++;
		}
		frames += expected.nr;
		stock_right += count_right(&expected, &stock);
		right += count_right(&expected, &by_buffer);
	}
	close(to_subject);
	EXPECT_EQ(0, wait_status(subject));
	TH_LOG("of %d frames, perf has %d and BPF %d", frames, stock_right, right);
	ASSERT_EQ(0, failures);

	/*
	 * Make sure that the test had an effect.  On s390x, perf's walk finds nothing in Go
	 * code.
	 */
	EXPECT_LT(ROUNDS / 4, evictions);
	if (in_c || HAS_FRAME_POINTERS)
		EXPECT_LT(2 * ROUNDS, stock_right);
}

TEST_HARNESS_MAIN
