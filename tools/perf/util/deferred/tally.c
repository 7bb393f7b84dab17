// SPDX-License-Identifier: GPL-2.0
/*
 * Count the complete user stacks while perf record passes them on.
 *
 * summary.c gets its counts by reading the finished file again.  That is impossible for a pipe, and
 * for a rotated file it would stop perf from draining the ring buffers meanwhile.  Only one thread
 * may call the functions here.
 */
#include <stdlib.h>
#include <string.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/unwind_interp.h>
#include <linux/zalloc.h>

#include "accessors.h"
#include "callchain.h"
#include "deferred/merge.h"
#include "deferred/status.h"
#include "deferred/summary.h"
#include "deferred/tally.h"
#include "event.h"
#include "hashmap.h"
#include "mmap.h"

/*
 * How many recent stacks are remembered after their records have been read.  A stack's record can
 * be read before its samples, if those are in another CPU's ring buffer.
 */
#define STACKS_KEPT	(1 << 15)

/**
 * struct stack - a user stack for which a sample or the stack record has been seen
 * @cookie: With @tid, the key.
 * @serial: How many stacks were seen before it.
 * @tid: Its thread.
 * @waiting: The number of its samples that have not yet been counted as complete.
 * @frames: The number of its native frames or of its interpreter frames, whichever is larger.
 * @depth: The lowest limit on frames among the events of its samples, or 0.
 * @status: Its status, or 0 until its record comes.
 */
struct stack {
	u64	cookie;
	u64	serial;
	u32	tid;
	u32	waiting;
	u32	frames;
	u16	depth;
	u16	status;
};

static struct {
	struct evlist	*evlist;
	struct hashmap	stacks;
	u64		serial;
	u64		samples;
	u64		whole;
	bool		has_status;
} tally;

static size_t stack__hash(long key, void *ctx __maybe_unused)
{
	const struct stack *stack = (void *)key;

	return stack->cookie ^ stack->cookie >> 32 ^ (size_t)stack->tid << 12;
}

static bool stack__equal(long key1, long key2, void *ctx __maybe_unused)
{
	const struct stack *a = (void *)key1, *b = (void *)key2;

	return a->cookie == b->cookie && a->tid == b->tid;
}

/* Forgets every stack if @all is set, and otherwise the old ones whose records have arrived. */
static void forget(bool all)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe((&tally.stacks), entry, next, bucket) {
		struct stack *stack = entry->pvalue;

		if (all || (stack->status && tally.serial - stack->serial > STACKS_KEPT)) {
			hashmap__delete(&tally.stacks, stack, NULL, NULL);
			free(stack);
		}
	}
}

/* If memory runs out this returns NULL, and the sample counts as incomplete. */
static struct stack *findnew_stack(u32 tid, u64 cookie)
{
	struct stack key = { .cookie = cookie, .tid = tid, .serial = tally.serial }, *stack;

	if (hashmap__find(&tally.stacks, &key, &stack))
		return stack;
	if (++tally.serial % STACKS_KEPT == 0)
		forget(/*all=*/false);
	stack = memdup(&key, sizeof(key));
	if (stack && hashmap__add(&tally.stacks, stack, stack))
		zfree(&stack);
	return stack;
}

/*
 * Counts the waiting samples of @stack as complete if the stack is, or drops them from the total if
 * the task had no user stack.  Otherwise they keep waiting, since the kernel may still write a
 * complete copy of the stack.
 */
static void settle(struct stack *stack)
{
	if (stack_end__is_whole(stack->status) && (!stack->depth || stack->frames <= stack->depth))
		tally.whole += stack->waiting;
	else if (stack->status && !stack_end__has_stack(stack->status))
		tally.samples -= stack->waiting;
	else
		return;
	stack->waiting = 0;
}

static void add_sample(const struct perf_sample *sample)
{
	struct evsel *evsel = evlist__id2evsel(tally.evlist, sample->id);
	struct stack *stack;
	u16 depth;

	if (!sample->deferred_callchain) {
		if (evlist__find_user_marker(tally.evlist, sample) >= 0) {
			tally.samples++;
			tally.whole += perf_sample__has_own_stack(sample);
			tally.has_status |= perf_sample__has_own_stack(sample);
		}
		return;
	}

	tally.samples++;
	stack = findnew_stack(sample->tid, sample->deferred_cookie);
	if (!stack)
		return;
	depth = evsel ? evsel->core.attr.sample_max_stack : 0;
	if (depth && (!stack->depth || depth < stack->depth))
		stack->depth = depth;
	stack->waiting++;
	settle(stack);
}

static void add_record(const struct perf_record_callchain_deferred *record, u32 tid)
{
	const struct unwind_interp_stack *interp = evlist__interp_stack(tally.evlist, record);
	struct stack *stack = findnew_stack(tid, record->cookie);
	u16 status = evlist__stack_status(tally.evlist, record);

	tally.has_status |= status;
	if (!stack || stack_end__is_whole(stack->status))
		return;
	if (interp && stack_end(interp->status) != UNWIND_USER_END_OUTERMOST)
		status = STACK_END_INTERPRETER;
	stack->status = status ?: STACK_END_UNKNOWN;
	stack->frames = interp && interp->nr > record->nr ? interp->nr : record->nr;
	settle(stack);
}

/* Starts counting.  Until this is called, the other functions do nothing. */
void stack_tally__start(struct evlist *evlist)
{
	tally.evlist = evlist;
	hashmap__init(&tally.stacks, stack__hash, stack__equal, NULL);
}

/* Counts the record at the position @pos of @map, if that is a sample or a user stack. */
void stack_tally__add(struct mmap *map, u64 pos)
{
	static u64 copy[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
	size_t offset = pos & map->core.mask, first = map->core.mask + 1 - offset;
	void *ring = map->core.base + page_size;
	union perf_event *event = ring + offset;
	u32 type = event->header.type;
	struct perf_sample sample;

	if (!tally.evlist || (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_CALLCHAIN_DEFERRED))
		return;
	if (event->header.size > first) {
		memcpy(mempcpy(copy, event, first), ring, event->header.size - first);
		event = (void *)copy;
	}

	perf_sample__init(&sample, /*all=*/false);
	if (!evlist__parse_sample(tally.evlist, event, &sample)) {
		if (type == PERF_RECORD_SAMPLE)
			add_sample(&sample);
		else
			add_record(&event->callchain_deferred, sample.tid);
	}
	perf_sample__exit(&sample);
}

/* Counts the records that perf_mmap__read_init() has just found in @map. */
void stack_tally__scan(struct mmap *map)
{
	for (u64 pos = map->core.start; tally.evlist && pos != map->core.end;) {
		const struct perf_event_header *header =
			map->core.base + page_size + (pos & map->core.mask);

		if (!header->size || header->size > map->core.end - pos)
			break;
		stack_tally__add(map, pos);
		pos += header->size;
	}
}

/* Prints the share of complete stacks in the file or pipe that has just ended, and starts anew. */
void stack_tally__print(void)
{
	if (tally.has_status && tally.samples)
		print_complete_share(tally.whole, 0, tally.samples);
	forget(/*all=*/true);
	tally.samples = 0;
	tally.whole = 0;
}
