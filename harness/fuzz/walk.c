// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's decoder, walk and cache, in a made-up process: an input is its registers,
 * code, stack and table.  The walk is repeated, and the cache must not change the result.
 * Then come the walks that may not sleep, with the troubles that the input names.
 */
#include <linux/unwind_cache.h>
#include <linux/unwind_immediate.h>

#include "cache/cache.h"
#include "fuzz.h"
#include "process.h"
#include "remote/reader.h"

#define MAX_FRAMES	64

/* The bounds of an atomic walk.  The first is the manual's. */
#define MAX_BYTES	SZ_256K
/* For a frame.  arm64 can search the whole stack for a signal's context. */
#define MAX_ACCESSES	(64 + (UNWIND_USER_HAS_LINK ? 2 * STACK_END / 16 : 0))

struct result {
	enum unwind_user_end	end;
	unsigned int		nr, nr_sure;
	unsigned long		ips[MAX_FRAMES];
};

static const struct input *input;
static unsigned int room;

static bool is_code(unsigned long addr)
{
	return addr >= FILE_TEXT && addr < TEXT_END;
}

static void check(const struct result *result)
{
	REQUIRE(strcmp(unwind_user_end_name(result->end), "unknown"));
	REQUIRE(result->nr_sure <= result->nr && result->nr <= room);
	REQUIRE(result->ips[0] < TASK_SIZE_MAX);
	for (unsigned int i = 1; i < result->nr; i++)
		REQUIRE(is_code(result->ips[i]) || is_code(result->ips[i] - 1));
}

/* A walk that may not sleep is the reference, and so must not give the process a cache. */
static struct result walk(bool may_sleep, bool trust_fp, bool remote)
{
	struct result result = {};
	struct unwind_trace trace = { .ips = result.ips, .room = room, .trust_fp = trust_fp };
	struct unwind_reader reader;

	if (remote)
		unwind_reader_init_remote(&reader, current, current->mm, NSEC_PER_SEC);
	else
		unwind_reader_init(&reader,
				   may_sleep ? UNWIND_MODE_WAIT_PAGES : UNWIND_MODE_NOWAIT);

	process_enter(may_sleep ? MAY_SLEEP : REAL_TIME, false);
	deny_memory = !may_sleep;
	result.end = unwind_user_walk(&reader, current_pt_regs(), &trace);
	deny_memory = false;
	process_leave();
	result.nr = trace.nr;
	result.nr_sure = trace.nr_sure;
	check(&result);
	return result;
}

static void show(const char *title, const struct result *result)
{
	fprintf(stderr, "%s: %s, %u sure:", title, unwind_user_end_name(result->end),
		result->nr_sure);
	for (unsigned int i = 0; i < result->nr; i++)
		fprintf(stderr, " %lx", result->ips[i]);
	fputc('\n', stderr);
}

static bool differ(const struct result *cold, const struct result *other)
{
	show("with no cache and no trouble", cold);
	show("got", other);
	return false;
}

static bool begins_with(const struct result *result, const struct result *start)
{
	return start->nr <= result->nr &&
	       !memcmp(result->ips, start->ips, start->nr * sizeof(*start->ips));
}

static bool agree(const struct result *cold, const struct result *warm)
{
	return (cold->end == warm->end && cold->nr == warm->nr && cold->nr_sure == warm->nr_sure &&
		begins_with(cold, warm)) || differ(cold, warm);
}

static bool may_be_trampoline(unsigned long pc)
{
	struct unwind_frame frame = { .known = BIT(UNWIND_SP), .pc = pc, .exact = true };
	unsigned long start = pc - UNWIND_CODE_REACH;
	struct unwind_code code;

	for (size_t i = 0; i < sizeof(code); i++)
		code.bytes_around[i] = input->code[(start + i) % sizeof(input->code)];
	for (frame.word_size = 4; frame.word_size <= 8; frame.word_size *= 2) {
		if (arch_unwind_user_is_sigreturn(&frame, &code))
			return true;
	}
	return false;
}

/* Trouble may cut a stack or make it a guess, but must not make it wrong with no mark. */
static bool is_honest(const struct result *cold, const struct result *got)
{
	unsigned int same = 0;

	if (got->nr_sure < got->nr)
		return true;
	while (same < got->nr && same < cold->nr_sure && got->ips[same] == cold->ips[same]) {
		/* If a table contradicts the code there, a walk follows whichever it can read. */
		if (may_be_trampoline(got->ips[same++]))
			return true;
	}
	return (same == got->nr && (got->end != UNWIND_USER_END_OUTERMOST ||
				    (cold->end == got->end && cold->nr == got->nr))) ||
	       differ(cold, got);
}

/* Only an atomic walk gets past a malformed table. */
static bool is_as_good(const struct result *cold, const struct result *got)
{
	if (cold->end == UNWIND_USER_END_BAD_TABLE)
		return begins_with(got, cold) || differ(cold, got);
	return ((cold->nr_sure < cold->nr) == (got->nr_sure < got->nr) && cold->end == got->end &&
		cold->nr == got->nr && begins_with(cold, got)) || differ(cold, got);
}

/* As the architecture's own walker does, this believes whatever it can read. */
static unsigned int follow_frame_pointers(unsigned long *chain)
{
	struct unwind_reader reader;
	struct unwind_frame frame;
	unsigned long record[2];
	unsigned int nr = 0;

	unwind_reader_init(&reader, UNWIND_MODE_WAIT_PAGES);
	arch_unwind_user_start(&frame, &reader, current_pt_regs());
	record[0] = frame.regs[UNWIND_FP];
	record[1] = frame.pc;
	do {
		chain[nr++] = record[1];
	} while (nr < room && !copy_from_user_nofault(record, (void *)record[0], sizeof(record)));
	return nr;
}

/* The arrays have no byte to spare, so that ASan sees an overrun. */
static void extend(const struct result *got, const unsigned long *links, unsigned int nr_links)
{
	unsigned long *ips = malloc(room * sizeof(*ips)), *chain = malloc(nr_links * sizeof(*ips));
	unsigned int nr, last = nr_links;

	memcpy(ips, got->ips, got->nr * sizeof(*ips));
	memcpy(chain, links, nr_links * sizeof(*ips));
	process_enter(ATOMIC, true);
	nr = unwind_user_extend(ips, got->nr, room, chain, nr_links);
	REQUIRE(process_leave().accesses <= nr_links);

	REQUIRE(nr >= got->nr && nr <= room);
	REQUIRE(!memcmp(ips, got->ips, got->nr * sizeof(*ips)));
	if (nr > got->nr) {
		REQUIRE(memmem(chain + 1, (nr_links - 1) * sizeof(*ips), ips + got->nr,
			       (nr - got->nr) * sizeof(*ips)));
		REQUIRE(nr == room || is_code(ips[nr - 1] - 1));
	}
	/* No stack is shorter than it was without tables. */
	while (last > 1 && !is_code(chain[last - 1] - 1))
		last--;
	REQUIRE(nr >= last);
	free(chain);
	free(ips);
}

/* If the helpers skip perf's walker, it must have no frame beyond the walk's. */
static void check_skip(const struct result *got, const unsigned long *chain, unsigned int nr_chain)
{
	bool may_extend;

	process_enter(ATOMIC, false);
	may_extend = unwind_user_may_extend(got->ips, got->nr);
	process_leave();
	if (may_extend)
		return;
	REQUIRE(nr_chain <= got->nr);
	for (unsigned int i = 1; i < nr_chain; i++)
		REQUIRE((arch_unwind_user_address(chain[i]) == got->ips[got->nr - 1]) ==
			(i == nr_chain - 1));
}

static void walk_immediate(const struct result *cold, enum context context, bool troubled)
{
	unsigned long chain[MAX_FRAMES];
	struct result got = {};
	unsigned int status;
	struct usage usage;

	process_enter(context, troubled);
	got.nr = unwind_user_immediate(got.ips, room, context != ATOMIC, &status);
	usage = process_leave();
	got.end = status & UNWIND_USER_STATUS_END;
	/* The status does not tell where the guesses begin. */
	got.nr_sure = status & UNWIND_USER_STATUS_GUESSED ? 0 : got.nr;

	check(&got);
	for (unsigned int i = room; i < MAX_FRAMES; i++)
		REQUIRE(!got.ips[i]);
	if (context == ATOMIC) {
		REQUIRE(usage.bytes <= MAX_BYTES && usage.accesses <= (room + 1) * MAX_ACCESSES);
		REQUIRE(usage.requests <= 1);
		/* Or else a process that only BPF traces would never get a cache. */
		REQUIRE(usage.requests || current->mm->unwind.cache || got.nr <= 1);
	}
	if (usage.troubles || usage.bytes > MAX_BYTES / 2)
		REQUIRE(is_honest(cold, &got));
	else
		REQUIRE(is_as_good(cold, &got));

	if (got.nr) {
		unsigned int nr_chain = follow_frame_pointers(chain);

		check_skip(&got, chain, nr_chain);
		extend(&got, chain, nr_chain);
		/* Any words at all, or none */
		extend(&got, cold->ips, input->dearness % (cold->nr + 1));
	}
}

/* What the fast path alone takes for a whole stack must be one. */
static void walk_cached(const struct result *cold)
{
	struct result got = { .end = UNWIND_USER_END_OUTERMOST };
	struct unwind_trace trace = { .ips = got.ips, .room = room };
	bool whole;

	process_enter(ATOMIC, false);
	whole = room && unwind_user_walk_cached(current_pt_regs(), &trace);
	process_leave();
	got.nr = trace.nr;
	got.nr_sure = trace.nr;
	REQUIRE(!whole || agree(cold, &got));
}

static void try_cache(void)
{
	struct result cold = walk(false, input->trust_fp, false), warm;

	/* One fills the cache, one may add to what that says, and one has it all. */
	for (int i = 0; i < 3; i++) {
		warm = walk(true, input->trust_fp, i && input->remote);
		REQUIRE(agree(&cold, &warm));
		walk_cached(&cold);
	}
}

static void try_troubles(void)
{
	enum context context = input->real_time ? REAL_TIME : ATOMIC;
	struct result cold = walk(false, true, false), warm;
	struct unwind_reader reader;

	walk_immediate(&cold, ATOMIC, false);
	walk_immediate(&cold, ATOMIC, true);

	unwind_reader_init(&reader, UNWIND_MODE_WAIT_PAGES);
	unwind_cache_prepare(&(struct unwind_cache_cursor) {}, &reader);
	if (input->warm)
		walk_immediate(&cold, MAY_SLEEP, false);
	walk_immediate(&cold, context, true);
	walk_immediate(&cold, ATOMIC, true);

	/* What those have cached must not mislead a later walk. */
	walk_immediate(&cold, ATOMIC, false);
	warm = walk(true, true, false);
	REQUIRE(agree(&cold, &warm));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < sizeof(*input))
		return -1;
	input = (const void *)data;
	room = input->room % (MAX_FRAMES + 1);

	process_create(input, size - sizeof(*input));
	try_cache();
	unwind_cache_exit_mm(current->mm);
	if (room)
		try_troubles();
	process_destroy();
	return 0;
}
