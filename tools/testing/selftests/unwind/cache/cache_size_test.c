// SPDX-License-Identifier: GPL-2.0
/*
 * The rule cache as it grows, and past its limits.  The code is generated: chains of
 * functions with frames of many sizes, so that a rule for the wrong address shows.
 */
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../registered/registered.h"

#define CGROUP		CGROUP_ROOT "/unwind-cache"

#define MAX_RULES	32768
#define MAX_MAPPINGS	4096
#define MAX_MEMORY	(5 << 18)

/* A chain takes one page, and leaves the next unused. */
#define CHAIN		(PAGE / CODE_SLOT)
#define MAX_CHAINS	(MAX_MAPPINGS + 100)

static __u8 *text;

static __u8 *func_at(int chain, int index)
{
	return text + 2 * PAGE * chain + CODE_SLOT * index;
}

/*
 * Generates and registers @nr chains of @length functions.  With @apart, each chain is a
 * mapping of its own.
 */
static int generate(int nr, int length, bool apart)
{
	size_t size = 2 * PAGE * nr, room = ((32 * nr * length) | (PAGE - 1)) + 1;
	struct sf_func *funcs = calloc(nr * length, sizeof(*funcs)), *func = funcs;
	static struct sf_row rows[CHAIN_KINDS];
	unsigned int seed = 1;
	__u8 *table;

	text = mmap(NULL, size + room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	table = text + size;
	for (int chain = 0; chain < nr; chain++) {
		for (int i = 0; i < length; i++) {
			int kind = rand_r(&seed) % ARRAY_SIZE(rows);

			copy_code(func_at(chain, i), chain_code[kind][i == length - 1]);
			rows[kind] = (struct sf_row)SF_SP(0, CODE_FRAME + 16 * kind);
			*func++ = (struct sf_func) {
				func_at(chain, i) - table, CODE_SLOT, &rows[kind], 1,
				.word_bytes = 2,
			};
		}
		if (mprotect(func_at(chain, 0), apart ? PAGE : 2 * PAGE, PROT_READ | PROT_EXEC))
			return -errno;
	}
	sf_build(table, room, &(struct sf_format) { .version = 2 }, funcs, nr * length);
	free(funcs);
	return mprotect(table, room, PROT_READ) ?: add_table(table, room, text, size);
}

struct walker {
	struct recorder	rec;
	struct stack	stack;
	struct expected_stack	expected;
};

/* Whether the stack is right in each of @nr chains. */
static __frame bool walk_chains(struct walker *w, int nr, int length)
{
	expect_callers(&w->expected, length);
	for (int chain = 0; chain < nr; chain++) {
		((void (*)(void))func_at(chain, 0))();
		if (recorder_next_stack(&w->rec, &w->stack))
			return false;
		for (int i = 0; i < length; i++)
			w->expected.ips[i] = func_at(chain, length - 1 - i) +
					  (i ? chain_after_call : chain_after_syscall);
		w->expected.ips[length] = (void *)w->stack.ips[length];
		if (!is_whole(&w->stack, &w->expected))
			return false;
	}
	return true;
}

static struct walker walker;

/* Walks every chain.  Returns how many rules were not cached, or -1 if a stack was wrong. */
static long searches_in_pass(int nr, int length)
{
	long before = read_counter("searches");

	return walk_chains(&walker, nr, length) ? read_counter("searches") - before : -1;
}

/* Whether 99% of the rules end up cached.  A cache that has been emptied needs another pass. */
static bool settles(int nr, int length)
{
	long searches = LONG_MAX;

	for (int i = 0; i < 8 && searches > nr * length / 100; i++)
		searches = searches_in_pass(nr, length);
	return searches >= 0 && searches <= nr * length / 100;
}

static long kernel_memory(void)
{
	FILE *file = fopen(CGROUP "/memory.stat", "r");
	long bytes = -1;
	char name[64];

	while (file && fscanf(file, "%63s %ld", name, &bytes) == 2 && strcmp(name, "kernel"))
		;
	if (file)
		fclose(file);
	return bytes;
}

/* Waits for the cgroup's kernel memory to be in range, since an old cache is freed through RCU. */
static bool memory_settles_in(long least, long most)
{
	for (int i = 0; i < 100 && (kernel_memory() < least || kernel_memory() > most); i++)
		usleep(100000);
	ksft_print_msg("%ld bytes of kernel memory\n", kernel_memory());
	return kernel_memory() >= least && kernel_memory() <= most;
}

FIXTURE(cache) {
};

FIXTURE_SETUP(cache)
{
	write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory");
	mkdir(CGROUP, 0755);
	ASSERT_EQ(0, recorder_open_trigger(&walker.rec, 0));
}

FIXTURE_TEARDOWN_PARENT(cache)
{
	rmdir(CGROUP);
}

TEST_F_TIMEOUT(cache, grows_to_its_limit_and_is_charged, 120)
{
	int nr = MAX_RULES / CHAIN - 4;

	ASSERT_EQ(0, generate(nr, CHAIN, false));
	ASSERT_EQ(0, write_file(CGROUP "/cgroup.procs", "0"));
	EXPECT_LE(nr * CHAIN, searches_in_pass(nr, CHAIN));
	EXPECT_TRUE(settles(nr, CHAIN));
	EXPECT_TRUE(memory_settles_in(1 << 20, MAX_MEMORY));
}

TEST_F_TIMEOUT(cache, more_rules_than_it_holds, 120)
{
	int nr = MAX_RULES / CHAIN + 50;

	ASSERT_EQ(0, generate(nr, CHAIN, false));
	ASSERT_EQ(0, write_file(CGROUP "/cgroup.procs", "0"));
	EXPECT_TRUE(walk_chains(&walker, nr, CHAIN));
	EXPECT_TRUE(memory_settles_in(0, MAX_MEMORY));
	/* The cache is full, but the rules of these ten chains must displace older ones. */
	EXPECT_TRUE(settles(10, CHAIN));
}

TEST_F_TIMEOUT(cache, more_memory_than_a_process_may_have, 120)
{
	/* Each mapping's rules would take 1 MiB. */
	int nr_mappings = 10, each = MAX_RULES / 4 / CHAIN + 2, nr = nr_mappings * each;

	ASSERT_EQ(0, generate(nr, CHAIN, false));
	for (int chain = each; chain < nr; chain += each)
		ASSERT_EQ(0, mprotect(func_at(chain, 0) - PAGE, PAGE, PROT_NONE));
	ASSERT_EQ(0, write_file(CGROUP "/cgroup.procs", "0"));
	EXPECT_TRUE(walk_chains(&walker, nr, CHAIN));
	EXPECT_TRUE(memory_settles_in(0, 6 << 20));
	EXPECT_TRUE(settles(2 * each, CHAIN));
}

TEST_F_TIMEOUT(cache, many_mappings, 120)
{
	ASSERT_EQ(0, generate(MAX_CHAINS, 2, true));
	EXPECT_TRUE(settles(MAX_MAPPINGS * 3 / 4 - 20, 2));
	EXPECT_TRUE(walk_chains(&walker, MAX_CHAINS, 2));
	EXPECT_TRUE(settles(100, 2));
}

TEST_F_TIMEOUT(cache, freed_when_nobody_traces, 120)
{
	ASSERT_EQ(0, generate(100, CHAIN, false));
	ASSERT_EQ(0, write_file(CGROUP "/cgroup.procs", "0"));
	ASSERT_TRUE(settles(100, CHAIN));
	ASSERT_TRUE(memory_settles_in(128 << 10, MAX_MEMORY));
	sleep(15);
	EXPECT_TRUE(memory_settles_in(0, 100 << 10));
	EXPECT_TRUE(settles(100, CHAIN));
}

TEST_F(cache, no_memory_for_the_cache)
{
	char limit[32];

	ASSERT_EQ(0, generate(64, CHAIN, false));
	ASSERT_TRUE(walk_chains(&walker, 1, CHAIN));
	ASSERT_EQ(0, write_file(CGROUP "/cgroup.procs", "0"));
	/* Limit the cgroup to half of the memory that caching every rule would take. */
	sprintf(limit, "%d", 64 * CHAIN * 32);
	ASSERT_EQ(0, write_file(CGROUP "/memory.max", limit));
	EXPECT_TRUE(walk_chains(&walker, 64, CHAIN));
	EXPECT_LT(CHAIN, searches_in_pass(64, CHAIN));
	ASSERT_EQ(0, write_file(CGROUP "/memory.max", "max"));
}

#define NR_THREADS	3
#define SHARED_CHAINS	24

static void *walk_in_thread(void *arg)
{
	struct walker *w = malloc(sizeof(*w));
	bool good = !recorder_open_trigger(&w->rec, 0);

	for (int i = 0; good && i < 5; i++)
		good = walk_chains(w, SHARED_CHAINS, CHAIN);
	__atomic_sub_fetch((int *)arg, 1, __ATOMIC_RELAXED);
	return good ? w : NULL;
}

TEST_F_TIMEOUT(cache, filled_and_invalidated_by_many_threads, 120)
{
	pthread_t threads[NR_THREADS];
	int running = NR_THREADS;
	void *good;

	ASSERT_EQ(0, generate(SHARED_CHAINS, CHAIN, false));
	for (int i = 0; i < NR_THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, walk_in_thread, &running));
	while (__atomic_load_n(&running, __ATOMIC_RELAXED)) {
		ASSERT_EQ(0, mprotect(func_at(3, CHAIN), PAGE, PROT_READ));
		ASSERT_EQ(0, mprotect(func_at(3, CHAIN), PAGE, PROT_READ | PROT_EXEC));
		usleep(20000);
	}
	for (int i = 0; i < NR_THREADS; i++) {
		ASSERT_EQ(0, pthread_join(threads[i], &good));
		EXPECT_NE(NULL, good);
	}
}

TEST_HARNESS_MAIN
