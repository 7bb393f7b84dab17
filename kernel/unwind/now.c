// SPDX-License-Identifier: GPL-2.0
/*
 * Walks that are made on the spot.  One that lacks something asks for a deferred walk,
 * which reads pages in, asks for side tables and fills the cache for the next time.
 */
#include <linux/err.h>
#include <linux/init.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/unwind_deferred.h>
#include <linux/unwind_now.h>

#include "internal.h"

/* Twice what 127 frames need.  This bounds the time with interrupts off. */
#define MAX_ATOMIC_WORK	SZ_256K
/* So many frames in a row that only a chain has are beyond the end of the stack. */
#define MAX_MISSES	4
/* Each such frame costs a pass over the stack.  127 frames never take this many. */
#define MAX_COMPARISONS	SZ_32K

static void discard(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
}

static struct unwind_tracer warmer = {
	.deliver	= discard,
	.max_depth	= UNWIND_DEFAULT_DEPTH,
	.brief		= true,
};

/**
 * unwind_user_now - walk the user stack of current
 * @ips: Takes the pc, then the return addresses.
 * @room: How many at most.  Not 0.
 * @may_sleep: Whether to wait for pages.  Else the walk uses only what is cached or
 *	resident, and follows the frame pointer where a table is out of reach.
 * @status: Set to UNWIND_USER_STATUS_*.
 *
 * Context: With @may_sleep, as for unwind_user().  Else any in which RCU is watching,
 * NMIs and scheduler locks included, with preemption off.
 * Return: How many frames there are.  0 if current has no program or no user stack.
 */
unsigned int unwind_user_now(unsigned long *ips, unsigned int room, bool may_sleep,
			     unsigned int *status)
{
	struct unwind_trace trace = { .ips = ips, .room = room };
	struct unwind_reader reader __uninitialized;
	u64 cookie;

	*status = UNWIND_USER_END_EXEC;
	if (!is_user_task(current) || IS_ERR(current->unwind.regs))
		return 0;

	unwind_count(UNWIND_STAT_IMMEDIATE);
	unwind_reader_init_current(&reader, may_sleep && unwind_may_await_pages());
	reader.yields = true;
	reader.lenient = true;
	if (may_sleep) {
		reader.prefetches = unwind_is_time_critical();
		*status = unwind_user(&reader, current_pt_regs(), &trace);
	} else {
		reader.atomic = true;
		reader.work_left = MAX_ATOMIC_WORK;
		scoped_guard(rcu) {
			*status = unwind_user(&reader, current_pt_regs(), &trace);
		}
		if (reader.hold)
			unwind_hold_end(reader.hold);
		if (reader.gave_up && warmer.id)
			unwind_deferred_request(&warmer, &cookie);
	}
	if (trace.nr_sure < trace.nr)
		*status |= UNWIND_USER_STATUS_GUESSED;
	return trace.nr;
}

/* How many frames of @chain come up to the last one that @ips has too, in the same order. */
static unsigned int count_shared(const unsigned long *ips, unsigned int nr,
				 const unsigned long *chain, unsigned int nr_chain)
{
	unsigned int link, i, next = 0, shared = 0, misses = 0, comparisons = 0;

	for (link = 0; link < nr_chain && next < nr && misses < MAX_MISSES; link++) {
		/* An earlier match is of another call from that place, and would lose frames. */
		for (i = max(next, link); i < nr && ips[i] != chain[link]; i++)
			comparisons++;
		/* Rather no more frames than some of them twice */
		if (comparisons > MAX_COMPARISONS)
			return nr_chain;
		if (i >= nr) {
			misses++;
			continue;
		}
		misses = 0;
		next = i + 1;
		shared = link + 1;
	}
	return shared;
}

/**
 * unwind_user_extend - go on by frame pointers from where a walk has stopped
 * @ips: The frames from unwind_user_now().
 * @nr: How many.  Not 0.
 * @room: How many @ips can take.
 * @chain: What the architecture's own walker has found, by frame pointers alone.
 * @nr_chain: How many frames that is.
 *
 * That walker checks nothing, and so gets past a switch of stacks or a wrong table, where
 * ours stops.  With its further frames added, no stack is shorter than it was without
 * tables.  They are a guess.
 *
 * Context: Any, in the task whose stack this is.
 * Return: How many frames @ips has now.
 */
unsigned int unwind_user_extend(unsigned long *ips, unsigned int nr, unsigned int room,
				const unsigned long *chain, unsigned int nr_chain)
{
	/* Both begin at the pc, though a uprobe can make them name it differently. */
	unsigned int shared = 1 + count_shared(ips + 1, nr - 1, chain + 1, max(nr_chain, 1U) - 1);
	unsigned int more;

	/* Where code keeps no frame pointers, the chain ends in arbitrary words. */
	guard(rcu)();
	while (nr_chain > shared && !unwind_peek_code(current->mm, chain[nr_chain - 1] - 1, NULL))
		nr_chain--;
	if (nr_chain <= shared)
		return nr;
	/* Where most code keeps no chain, one that neither agrees nor is longer is stale words. */
	if (!UNWIND_USER_HAS_RECORD && shared == 1 && nr_chain <= nr)
		return nr;

	more = min(nr_chain - shared, room - nr);
	memcpy(ips + nr, chain + shared, more * sizeof(*ips));
	return nr + more;
}

static int __init unwind_now_init(void)
{
	return unwind_deferred_register(&warmer);
}
subsys_initcall(unwind_now_init);
