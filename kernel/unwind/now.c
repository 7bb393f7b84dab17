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
#include <linux/stacktrace.h>
#include <linux/unwind_deferred.h>
#include <linux/unwind_now.h>

#include "internal.h"

/* Twice what 127 frames need.  This bounds the time with interrupts off. */
#define MAX_ATOMIC_WORK	SZ_256K

static void discard(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
}

static struct unwind_tracer warmer = { .deliver = discard, .max_depth = UNWIND_DEFAULT_DEPTH };

static bool count_down(void *cookie, unsigned long ip)
{
	unsigned int *left = cookie;

	return --*left;
}

/* Where we have no guess, the architecture's own walker may still know of a chain. */
static unsigned int unless_outdone(enum unwind_user_end end, unsigned int nr)
{
	unsigned int left = nr + 1;

	if (!UNWIND_USER_HAS_RECORD && end == UNWIND_USER_END_NO_TABLE)
		arch_stack_walk_user(count_down, &left, current_pt_regs());
	return left ? nr : 0;
}

/**
 * unwind_user_now - walk the user stack of current
 * @ips: Takes the pc, then the return addresses.
 * @room: How many at most.  Not 0.
 * @may_sleep: Whether to wait for pages.  Else the walk uses only what is cached or
 *	resident, and rather stops early than skips a frame.
 *
 * Context: With @may_sleep, as for unwind_user().  Else any in which RCU is watching,
 * NMIs and scheduler locks included, with preemption off.
 * Return: How many frames there are.  0 if current has no program or no user stack, or if
 * tables are missing and the architecture's own walker finds more frames.
 */
unsigned int unwind_user_now(unsigned long *ips, unsigned int room, bool may_sleep)
{
	struct unwind_trace trace = { .ips = ips, .room = room };
	struct unwind_reader reader __uninitialized;
	enum unwind_user_end end;
	u64 cookie;

	if (!is_user_task(current) || IS_ERR(current->unwind.regs))
		return 0;

	unwind_count(UNWIND_STAT_IMMEDIATE);
	unwind_reader_init_current(&reader, may_sleep && unwind_may_await_pages());
	reader.yields = true;
	reader.lenient = true;
	if (may_sleep) {
		end = unwind_user(&reader, current_pt_regs(), &trace);
		return unless_outdone(end, trace.nr);
	}

	reader.atomic = true;
	reader.work_left = MAX_ATOMIC_WORK;
	rcu_read_lock();
	end = unwind_user(&reader, current_pt_regs(), &trace);
	rcu_read_unlock();
	if (reader.hold)
		unwind_hold_end(reader.hold);
	if (reader.gave_up && warmer.id)
		unwind_deferred_request(&warmer, &cookie);
	return unless_outdone(end, trace.nr);
}

static int __init unwind_now_init(void)
{
	return unwind_deferred_register(&warmer);
}
subsys_initcall(unwind_now_init);
