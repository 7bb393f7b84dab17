// SPDX-License-Identifier: GPL-2.0
/* Walks through registered tables, as the address space changes under them. */
#include <errno.h>
#include <linux/elf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "registered.h"

static struct recorder rec;
static struct stack stack;
static struct expected_stack expected;
static struct jit jit;

/* Calls the generated function @func, and sets stack and expected. */
static bool walk(void *func)
{
	jit_call(func, &expected);
	return !recorder_next_stack(&rec, &stack);
}

static bool is_covered(void *func)
{
	return walk(func) && is_whole(&stack, &expected);
}

static bool stops_in(void *func, enum unwind_user_end end)
{
	return walk(func) && ends_after(&stack, &expected, 1, end);
}

static bool is_uncovered(void *func)
{
	return stops_in(func, UNWIND_USER_END_NO_TABLE);
}

static bool succeeded(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

/* Each test starts with the whole of jit registered. */
FIXTURE(registered) {
	long	discovery;
};

FIXTURE_SETUP(registered)
{
	self->discovery = read_sysctl("unwind_user_discovery");
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	ASSERT_EQ(0, jit_init(&jit));
	ASSERT_EQ(0, jit_add(&jit));
}

FIXTURE_TEARDOWN_PARENT(registered)
{
	EXPECT_EQ(0, write_sysctl("unwind_user_discovery", self->discovery));
}

TEST_F(registered, every_format)
{
	static const struct sf_format formats[] = { { 1 }, { 2 }, { 2, true }, { 3, true } };
	int i, func;

	for (i = 0; i < ARRAY_SIZE(formats); i++) {
		ASSERT_EQ(0, remove_table(jit.table));
		EXPECT_TRUE(is_uncovered(jit.text));

		jit_write_table(&jit, &formats[i]);
		ASSERT_EQ(0, jit_add(&jit));
		for (func = 0; func < JIT_FUNCS; func++)
			EXPECT_TRUE(is_covered(jit_func(&jit, func)));
	}
}

/*
 * Replaces the table with one that has these rows for the first two functions.  A walk that
 * takes the third function's address for a return address ends there.
 */
static int describe_first_two(struct sf_func first, struct sf_func second)
{
	struct sf_func funcs[] = {
		first, second, { jit_func(&jit, 2) - 1 - jit.table, 1, SF_ROWS(SF_OUTERMOST(0)) },
	};

	for (int i = 0; i < 2; i++) {
		funcs[i].start = jit_func(&jit, i) - jit.table;
		funcs[i].size = CODE_SLOT;
		funcs[i].word_bytes = 2;
	}
	jit.table_size = sf_build(jit.table, PAGE, &(struct sf_format) { 3, true }, funcs, 3);
	return remove_table(jit.table) ?: jit_add(&jit);
}

TEST_F(registered, row_that_is_a_guess_is_followed_and_marked)
{
	const struct sf_func guess = { SF_ROWS(SF_SP(0, CODE_FRAME)), .guessed = true };

	ASSERT_EQ(0, describe_first_two(guess, (struct sf_func) { SF_ROWS(SF_SP(0, CODE_FRAME)) }));
	/* The second walk takes the rule from the rule cache, if there is one. */
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(walk(jit_func(&jit, 0)));
		EXPECT_EQ((__u64)expected.ips[1], stack.ips[1]);
		EXPECT_TRUE(stack_guessed(&stack));
		ASSERT_TRUE(walk(jit_func(&jit, 1)));
		EXPECT_FALSE(stack_guessed(&stack));
	}
}

/* The alignment puts padding before this function, so its address follows no call. */
static __attribute__((__aligned__(1024))) void callback(void)
{
}

/* A wrong row is what the walk finds if a table's memory has been freed and used again. */
TEST_F(registered, wrong_row_of_a_writable_table_is_marked)
{
	const struct sf_func too_far = { SF_ROWS(SF_SP(0, CODE_FRAME + 512)) };
	void *callbacks[128];

	ASSERT_EQ(0, describe_first_two(too_far, too_far));
	for (int i = 0; i < ARRAY_SIZE(callbacks); i++)
		callbacks[i] = callback;
	asm volatile("" : : "r" (callbacks) : "memory");
	((void (*)(void))jit.text)();

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	ASSERT_EQ(2, stack.nr);
	ASSERT_EQ((__u64)callbacks[0], stack.ips[1]);
	EXPECT_TRUE(stack_guessed(&stack));
}

#ifdef __x86_64__
/* The caller's row has its return address in rdi, which a callee need not preserve. */
TEST_F(registered, scratch_register_in_an_outer_frame_is_marked)
{
	const struct sf_func caller = {
		SF_ROWS(SF_FLEX(0, DWARF_SP << 3 | 1, CODE_FRAME, 5 << 3 | 1, 0)), .flexible = true,
	};

	ASSERT_EQ(0, mprotect(jit.text, PAGE, PROT_READ | PROT_WRITE));
	copy_code(jit.text, caller_code);
	ASSERT_EQ(0, mprotect(jit.text, PAGE, PROT_READ | PROT_EXEC));
	ASSERT_EQ(0, describe_first_two(caller,
					(struct sf_func) { SF_ROWS(SF_SP(0, CODE_FRAME)) }));
	/* Make the table read-only, so that being writable is not the reason for the mark. */
	ASSERT_EQ(0, mprotect(jit_table_pages(&jit), 2 * PAGE, PROT_READ) ?: jit_add(&jit));
	((void (*)(void *, void *))jit.text)(jit_func(&jit, 2), jit_func(&jit, 1));

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	ASSERT_EQ(3, stack.nr);
	EXPECT_TRUE(stack_guessed(&stack));
}

/* At its end, setcontext() has the new stack pointer, and its return address is in the context. */
TEST_F(registered, caller_with_the_same_stack_pointer)
{
	const struct sf_func func = {
		SF_ROWS(SF_FLEX(0, DWARF_SP << 3 | 1, 0, DWARF_SP << 3 | 3, CODE_FRAME - 8)),
		.flexible = true,
	};

	ASSERT_EQ(0, describe_first_two(func, func));
	jit_call(jit.text, &expected);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	ASSERT_LE(2, stack.nr);
	EXPECT_EQ((__u64)expected.ips[1], stack.ips[1]);
}
#endif

TEST_F(registered, only_the_named_text_is_covered)
{
	__u8 *pc;

	ASSERT_TRUE(is_covered(jit.text));
	pc = expected.ips[0];
	ASSERT_EQ(0, remove_table(jit.table));

	ASSERT_EQ(0, add_table(jit.table, jit.table_size, jit.text, pc - jit.text));
	ASSERT_EQ(0, add_table(jit.table, jit.table_size, pc + 1, PAGE + 100));
	EXPECT_TRUE(is_uncovered(jit_func(&jit, 0)));
	EXPECT_TRUE(is_covered(jit_func(&jit, 1)));
	EXPECT_TRUE(is_uncovered(jit_func(&jit, 2)));

	ASSERT_EQ(0, add_table(jit.table, jit.table_size, pc, 1));
	EXPECT_TRUE(is_covered(jit_func(&jit, 0)));

	/* One removal drops all three ranges. */
	ASSERT_EQ(0, remove_table(jit.table));
	EXPECT_TRUE(is_uncovered(jit_func(&jit, 0)));
	EXPECT_TRUE(is_uncovered(jit_func(&jit, 1)));
	EXPECT_EQ(0, jit_add(&jit));
}

/* Defined by the linker. */
extern char __ehdr_start[];

static const struct elf64_phdr *own_segment(unsigned int type, unsigned int flags)
{
	const struct elf64_hdr *header = (void *)__ehdr_start;
	const struct elf64_phdr *phdr = (void *)header + header->e_phoff;
	int i;

	for (i = 0; i < header->e_phnum; i++) {
		if (phdr[i].p_type == type && (phdr[i].p_flags & flags) == flags)
			return &phdr[i];
	}
	abort();
}

static void *own_address(const struct elf64_phdr *segment)
{
	return __ehdr_start - own_segment(PT_LOAD, 0)->p_vaddr + segment->p_vaddr;
}

static int add_for_own_text(const void *table, size_t size)
{
	const struct elf64_phdr *text = own_segment(PT_LOAD, PF_X);

	return add_table(table, size, own_address(text), text->p_memsz);
}

/*
 * A registered table takes precedence over the file's own.  This one is registered for all of
 * the program's text, but has a rule for only one byte: the last of the fourth frame's call
 * instruction, where it ends the stack.  For the first three frames it has no rule, so they use
 * the file's table.
 */
TEST_F(registered, comes_before_the_files_table)
{
	static const struct sf_format format = { 3, true };
	struct sf_func func = { .size = 1, SF_ROWS(SF_OUTERMOST(0)) };
	static __u8 table[128];

	deep_trigger(&expected, 5);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	ASSERT_TRUE(is_whole(&stack, &expected));
	ASSERT_NE(expected.ips[1], expected.ips[3]);
	ASSERT_NE(expected.ips[2], expected.ips[3]);

	func.start = (__u8 *)expected.ips[3] - 1 - table;
	ASSERT_EQ(0, add_for_own_text(table, sf_build(table, sizeof(table), &format, &func, 1)));
	deep_trigger(&expected, 5);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(ends_after(&stack, &expected, 4, UNWIND_USER_END_OUTERMOST));

	/* A malformed table ends the walk, which must not fall back to the file's table. */
	table[SF_MAGIC]++;
	EXPECT_TRUE(walk(jit.text) && ends_after(&stack, &expected, 2, UNWIND_USER_END_BAD_TABLE));

	ASSERT_EQ(0, remove_table(table));
	EXPECT_TRUE(is_covered(jit.text));
}

/* A loader may register a file's own table, which works whether or not discovery is on. */
TEST_F(registered, the_files_own_table)
{
	const struct elf64_phdr *segment = own_segment(PT_GNU_SFRAME, 0);

	ASSERT_EQ(0, add_for_own_text(own_address(segment), segment->p_memsz));
	EXPECT_TRUE(is_covered(jit.text));
	ASSERT_EQ(0, write_sysctl("unwind_user_discovery", 0));
	EXPECT_TRUE(is_covered(jit.text));

	ASSERT_EQ(0, remove_table(own_address(segment)));
	ASSERT_TRUE(walk(jit.text));
	EXPECT_TRUE(stack_guessed(&stack) || stack.nr == 2);
}

TEST_F(registered, fork_copies)
{
	pid_t child = fork();

	if (!child) {
		_exit(recorder_open_trigger(&rec, 0) || !is_covered(jit.text) ||
		      remove_table(jit.table) || !is_uncovered(jit.text));
	}
	EXPECT_TRUE(succeeded(child));
	EXPECT_TRUE(is_covered(jit.text));
}

TEST_F(registered, fork_leaves_out_what_it_does_not_copy)
{
	pid_t child;

	ASSERT_EQ(0, madvise(jit_func(&jit, 0), PAGE, MADV_DONTFORK));
	child = fork();
	if (!child) {
		/* Anything that is mapped into the gap must not inherit the table. */
		_exit(add_table(jit.table, jit.table_size, jit_func(&jit, 1), 2 * PAGE) ||
		      jit_map_func(jit.text) || recorder_open_trigger(&rec, 0) ||
		      !is_uncovered(jit_func(&jit, 0)) || !is_covered(jit_func(&jit, 1)));
	}
	EXPECT_TRUE(succeeded(child));

	ASSERT_EQ(0, madvise(jit_table_pages(&jit), PAGE, MADV_WIPEONFORK));
	child = fork();
	if (!child)
		_exit(remove_table(jit.table) != -ENOENT);
	EXPECT_TRUE(succeeded(child));
	EXPECT_TRUE(is_covered(jit.text));
}

static void *walk_and_remove(void *arg)
{
	bool *ok = arg;

	*ok = !recorder_open_trigger(&rec, 0) && is_covered(jit.text) && !remove_table(jit.table);
	recorder_close(&rec);
	return NULL;
}

TEST_F(registered, threads_share)
{
	pthread_t thread;
	bool ok = false;

	recorder_close(&rec);
	ASSERT_EQ(0, pthread_create(&thread, NULL, walk_and_remove, &ok));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_TRUE(ok);
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	EXPECT_TRUE(is_uncovered(jit.text));
}

#define AFTER_EXEC	"--is-unregistered"

TEST_F(registered, exec_drops)
{
	char table[32];
	pid_t child;

	sprintf(table, "%lu", (unsigned long)jit.table);
	child = fork();
	if (!child)
		_exit(execl("/proc/self/exe", "prctl_walk_test", AFTER_EXEC, table, NULL));
	EXPECT_TRUE(succeeded(child));
}

TEST_F(registered, munmap_of_all_the_text)
{
	ASSERT_EQ(0, munmap(jit.text, JIT_TEXT_SIZE));
	ASSERT_EQ(0, jit_map_func(jit.text));
	EXPECT_TRUE(is_uncovered(jit.text));
	EXPECT_EQ(-ENOENT, remove_table(jit.table));
}

static int unmap(void *page)
{
	return munmap(page, PAGE);
}

static int map_over(void *page)
{
	return mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page;
}

static int move(void *from, void *to)
{
	return mremap(from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to;
}

static void *spare_page(void)
{
	return mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static int move_away(void *page)
{
	return move(page, spare_page());
}

static int move_over(void *page)
{
	return move(spare_page(), page);
}

static int move_contents(void *page)
{
	return mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL) == MAP_FAILED;
}

/* A variant for each way in which a process can lose a page. */
FIXTURE(losing) {};

FIXTURE_VARIANT(losing) {
	int	(*lose)(void *page);
};

FIXTURE_VARIANT_ADD(losing, munmap) { unmap };
FIXTURE_VARIANT_ADD(losing, map_fixed) { map_over };
FIXTURE_VARIANT_ADD(losing, mremap_away) { move_away };
FIXTURE_VARIANT_ADD(losing, mremap_over) { move_over };
FIXTURE_VARIANT_ADD(losing, mremap_dontunmap) { move_contents };

FIXTURE_SETUP(losing)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
}

FIXTURE_TEARDOWN(losing) {}

/* Whether page @index is still registered.  If it is not, this registers a table for it. */
static bool is_taken(int index)
{
	struct jit other;

	return !jit_init(&other) &&
	       add_table(other.table, other.table_size, jit_func(&jit, index), PAGE) == -EEXIST;
}

TEST_F(losing, part_of_the_text)
{
	int lost, i;

	for (lost = 0; lost < JIT_FUNCS; lost++) {
		ASSERT_EQ(0, jit_init(&jit));
		ASSERT_EQ(0, jit_add(&jit));
		ASSERT_EQ(0, variant->lose(jit_func(&jit, lost)));
		ASSERT_EQ(0, jit_map_func(jit_func(&jit, lost)));

		for (i = 0; i < JIT_FUNCS; i++) {
			EXPECT_TRUE((i == lost ? is_uncovered : is_covered)(jit_func(&jit, i)))
				TH_LOG("page %d, after losing page %d", i, lost);
			EXPECT_EQ(i != lost, is_taken(i));
		}
	}
}

TEST_F(losing, part_of_the_table)
{
	int lost, i;

	for (lost = 0; lost < 2; lost++) {
		ASSERT_EQ(0, jit_init(&jit));
		for (i = 0; i < JIT_FUNCS; i++)
			ASSERT_EQ(0, add_table(jit.table, jit.table_size, jit_func(&jit, i), PAGE));
		ASSERT_EQ(0, variant->lose(jit_table_pages(&jit) + lost * PAGE));

		for (i = 0; i < JIT_FUNCS; i++)
			EXPECT_TRUE(is_uncovered(jit_func(&jit, i)));
		EXPECT_EQ(-ENOENT, remove_table(jit.table));
	}
}

TEST_F(losing, the_pages_next_to_them)
{
	ASSERT_EQ(0, jit_init(&jit));
	ASSERT_EQ(0, add_table(jit.table, jit_table_pages(&jit) + 2 * PAGE - jit.table,
			       jit_func(&jit, 1), PAGE));
	ASSERT_EQ(0, variant->lose(jit_func(&jit, 0)));
	ASSERT_EQ(0, variant->lose(jit_func(&jit, 2)));
	ASSERT_EQ(0, variant->lose(jit_table_pages(&jit) - PAGE));
	ASSERT_EQ(0, variant->lose(jit_table_pages(&jit) + 2 * PAGE));
	EXPECT_TRUE(is_covered(jit_func(&jit, 1)));
}

TEST_F(registered, mprotect_changes_nothing)
{
	int i;

	ASSERT_EQ(0, mprotect(jit_func(&jit, 1), PAGE, PROT_NONE));
	EXPECT_TRUE(is_covered(jit_func(&jit, 2)));
	ASSERT_EQ(0, mprotect(jit_func(&jit, 1), PAGE, PROT_READ | PROT_EXEC));

	/* A table that cannot be read just now stays registered. */
	ASSERT_EQ(0, mprotect(jit_table_pages(&jit) + PAGE, PAGE, PROT_NONE));
	EXPECT_TRUE(stops_in(jit.text, UNWIND_USER_END_UNREADABLE));
	ASSERT_EQ(0, mprotect(jit_table_pages(&jit) + PAGE, PAGE, PROT_READ));

	for (i = 0; i < JIT_FUNCS; i++)
		EXPECT_TRUE(is_covered(jit_func(&jit, i)));
}

TEST_F(registered, table_in_a_file_that_is_truncated)
{
	int fd = memfd_create("table", 0);
	void *pages = jit_table_pages(&jit);

	ASSERT_EQ(2 * PAGE, write(fd, pages, 2 * PAGE));
	ASSERT_EQ(pages, mmap(pages, 2 * PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0));
	ASSERT_EQ(0, jit_add(&jit));

	/* The first walk faults the table in.  The second fails to, and raises no SIGBUS. */
	ASSERT_EQ(0, madvise(pages, 2 * PAGE, MADV_DONTNEED));
	EXPECT_TRUE(is_covered(jit.text));
	ASSERT_EQ(0, ftruncate(fd, PAGE));
	EXPECT_TRUE(stops_in(jit.text, UNWIND_USER_END_UNREADABLE));
}

TEST_F(registered, table_outgrows_what_was_registered)
{
	jit.table[SF_FRE_LEN]++;
	EXPECT_TRUE(stops_in(jit.text, UNWIND_USER_END_BAD_TABLE));
	jit.table[SF_FRE_LEN]--;
	EXPECT_TRUE(is_covered(jit.text));
}

/* Counts the walks that got through the generated function, and those that stopped in it. */
struct outcomes {
	int	through;
	int	stopped;
};

/* A bad rule can pick any word on the stack, so this checks only that the record is sane. */
static bool walks_sanely(struct outcomes *seen)
{
	int i;

	if (!walk(jit_func(&jit, 1)) || !stack.nr || stack.ips[0] != (unsigned long)expected.ips[0])
		return false;
	for (i = 0; i < stack.nr; i++) {
		if (!stack.ips[i] || (__s64)stack.ips[i] < 0)
			return false;
	}
	seen->stopped += stack.nr == 1;
	seen->through += stack.nr > 1 && stack.ips[1] == (unsigned long)expected.ips[1];
	return stack_end(&stack) >= UNWIND_USER_END_OUTERMOST &&
	       stack_end(&stack) <= UNWIND_USER_END_BAD_FRAME;
}

TEST_F_TIMEOUT(registered, every_flipped_bit, 120)
{
	struct outcomes seen = {};
	int bit;

	for (bit = 0; bit < 8 * jit.table_size; bit++) {
		jit.table[bit / 8] ^= 1 << bit % 8;
		ASSERT_TRUE(walks_sanely(&seen))
			TH_LOG("bit %d", bit);
		jit.table[bit / 8] ^= 1 << bit % 8;
	}
	EXPECT_TRUE(seen.through && seen.stopped);
	EXPECT_TRUE(is_covered(jit.text));
}

/* A race goes on until each side has won this often, however long that takes. */
#define WINS	100

static atomic_bool race_over;

static void *rewrite(void *arg)
{
	unsigned short seed[3] = { 1, 2, 3 };
	__u8 *byte, saved;

	while (!race_over) {
		byte = jit.table + nrand48(seed) % jit.table_size;
		saved = __atomic_exchange_n(byte, nrand48(seed), __ATOMIC_RELAXED);
		sched_yield();
		__atomic_store_n(byte, saved, __ATOMIC_RELAXED);
	}
	return NULL;
}

TEST_F_TIMEOUT(registered, rewritten_during_walks, 120)
{
	struct outcomes seen = {};
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, rewrite, NULL));
	while (seen.through < WINS || seen.stopped < WINS) {
		ASSERT_TRUE(walks_sanely(&seen));
		sched_yield();
	}
	race_over = true;
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_TRUE(is_covered(jit.text));
}

/* Removes and adds jit's table until the race is over.  Returns the first error, or NULL. */
static void *remove_and_add(void *arg)
{
	long err = 0;

	while (!race_over && !err) {
		err = remove_table(jit.table);
		sched_yield();
		err = err ?: jit_add(&jit);
		sched_yield();
	}
	return (void *)err;
}

TEST_F_TIMEOUT(registered, removed_during_walks, 120)
{
	struct outcomes seen = {};
	struct jit bystander;
	pthread_t thread;
	void *err;

	ASSERT_EQ(0, jit_init(&bystander));
	ASSERT_EQ(0, jit_add(&bystander));
	ASSERT_EQ(0, pthread_create(&thread, NULL, remove_and_add, NULL));
	while (seen.through < WINS || seen.stopped < WINS) {
		ASSERT_TRUE(walks_sanely(&seen));
		ASSERT_TRUE(stack.nr > 1 ? is_whole(&stack, &expected) :
			    ends_after(&stack, &expected, 1, UNWIND_USER_END_NO_TABLE));
		/* The bystander's range must not go missing while the ranges around it change. */
		ASSERT_TRUE(is_covered(bystander.text));
		sched_yield();
	}
	race_over = true;
	ASSERT_EQ(0, pthread_join(thread, &err));
	EXPECT_EQ(NULL, err);
}

/* Returns 0 if the child has no registration, 1 if it has all of it, and 2 if it has part. */
static int inspect_child(void)
{
	bool taken = is_taken(1);

	if (remove_table(jit.table) != (taken ? 0 : -ENOENT))
		return 2;
	return taken;
}

TEST_F_TIMEOUT(registered, removed_during_forks, 120)
{
	int status, seen[2] = {};
	pthread_t thread;
	pid_t child;
	void *err;

	ASSERT_EQ(0, pthread_create(&thread, NULL, remove_and_add, NULL));
	while (seen[0] < WINS / 10 || seen[1] < WINS / 10) {
		child = fork();
		if (!child)
			_exit(inspect_child());
		ASSERT_EQ(child, waitpid(child, &status, 0));
		ASSERT_TRUE(WIFEXITED(status));
		ASSERT_LT(WEXITSTATUS(status), 2);
		seen[WEXITSTATUS(status)]++;
	}
	race_over = true;
	ASSERT_EQ(0, pthread_join(thread, &err));
	EXPECT_EQ(NULL, err);
	EXPECT_TRUE(is_covered(jit.text));
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], AFTER_EXEC))
		return remove_table((void *)strtoul(argv[2], NULL, 10)) != -ENOENT;
	return test_harness_run(argc, argv);
}
