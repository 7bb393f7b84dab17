// SPDX-License-Identifier: GPL-2.0
/*
 * Immediate walks, for a tracer that cannot wait until the return to user space.
 *
 * A walk in atomic mode may have to do without a table.  It then asks for a deferred walk,
 * which reads the pages in, requests side tables and fills the rule cache for the next time.
 */
#include <linux/err.h>
#include <linux/init.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unwind_deferred.h>
#include <linux/unwind_immediate.h>

#include "../access/wait.h"
#include "../stats.h"
#include "reader.h"

static void discard(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
}

/* This tracer discards its stacks.  It asks only so that a deferred walk warms the caches. */
static struct unwind_tracer prefetcher = {
	.deliver	= discard,
	.max_depth	= UNWIND_DEFAULT_DEPTH,
	.brief		= true,
	.trust_fp	= true,
};

static enum unwind_user_end walk_sleepable(struct unwind_trace *trace)
{
	struct unwind_reader reader __uninitialized;

	unwind_reader_init(&reader, unwind_is_time_critical() ? UNWIND_MODE_PREFETCH :
								UNWIND_MODE_WAIT_PAGES);
	return unwind_user_walk(&reader, current_pt_regs(), trace);
}

static enum unwind_user_end walk_atomic(struct unwind_trace *trace)
{
	struct unwind_atomic_reader atomic __uninitialized;
	enum unwind_user_end end;
	u64 cookie;

	rcu_read_lock();
	unwind_atomic_reader_init(&atomic);
	end = unwind_user_walk(&atomic.reader, current_pt_regs(), trace);
	unwind_atomic_reader_done(&atomic);
	rcu_read_unlock();

	if (atomic.reader.gave_up && prefetcher.id)
		unwind_deferred_request(&prefetcher, &cookie);
	return end;
}

/**
 * unwind_user_immediate - walk the user stack of current, at once
 * @ips: Takes the pc, then the return addresses.
 * @room: How many entries @ips has.  Must not be 0.
 * @may_sleep: Whether to wait for pages.  If not, the walk uses only what is cached or
 *	resident, and follows the frame pointer where a table is out of reach.
 * @status: Set to UNWIND_USER_STATUS_*.
 *
 * Context: With @may_sleep, as for unwind_user_walk().  Otherwise any in which RCU is
 * watching, NMIs and scheduler locks included, with preemption off.
 * Return: How many frames there are.  0 if current has no program or no user stack.
 */
unsigned int unwind_user_immediate(unsigned long *ips, unsigned int room, bool may_sleep,
				   unsigned int *status)
{
	struct unwind_trace trace = { .ips = ips, .room = room, .trust_fp = true };

	*status = UNWIND_USER_END_EXEC;
	if (!is_user_task(current) || IS_ERR(current->unwind.regs))
		return 0;

	unwind_count(UNWIND_STAT_IMMEDIATE);
	*status = may_sleep ? walk_sleepable(&trace) : walk_atomic(&trace);
	if (trace.nr_sure < trace.nr)
		*status |= UNWIND_USER_STATUS_GUESSED;
	return trace.nr;
}

static int __init unwind_immediate_init(void)
{
	return unwind_deferred_register(&prefetcher);
}
subsys_initcall(unwind_immediate_init);
