// SPDX-License-Identifier: GPL-2.0
/*
 * Bounds the time that a task spends waiting in its own walks.
 *
 * A limit on each single wait would not be enough, since a task can be sampled thousands of times
 * a second.  So a task has an allowance for waiting, which grows back slowly as time passes.
 */
#include <linux/hrtimer.h>
#include <linux/sched.h>

#include "wait.h"

#define MIN_PAUSE_NS	(50 * NSEC_PER_USEC)
/* After waiting for a time T, a task regains that much allowance in T * REPAY_FACTOR. */
#define REPAY_FACTOR	32

/* Returns the part of current's allowance that past waits have used and that has not grown back. */
static s64 unpaid_wait_ns(u64 now)
{
	return max_t(s64, current->unwind_walk.waits_repaid_at - now, 0) / REPAY_FACTOR;
}

static void charge_time(u64 since, u64 now)
{
	u64 *repaid_at = &current->unwind_walk.waits_repaid_at;

	*repaid_at = max(*repaid_at, since) + (now - since) * REPAY_FACTOR;
}

static void sleep_ns(s64 ns)
{
	ktime_t timeout = ns_to_ktime(ns);

	schedule_hrtimeout(&timeout, HRTIMER_MODE_REL);
}

/**
 * unwind_sleep_briefly - sleep, within the allowance of current for brief waits
 * @ns: The longest to sleep.  A wakeup ends the sleep earlier.
 * @allowance: The most that current may have waited, this wait included.
 *
 * The allowance grows back at 1/%REPAY_FACTOR of the time that passes.  So no run of brief
 * waits adds up to a long one.
 *
 * Context: The caller has set its task state, as for schedule().
 * Return: False if the allowance or @ns was too little to sleep at all.
 */
bool unwind_sleep_briefly(s64 ns, s64 allowance)
{
	u64 since = ktime_get_ns();

	ns = min(ns, allowance - unpaid_wait_ns(since));
	if (ns < MIN_PAUSE_NS) {
		__set_current_state(TASK_RUNNING);
		return false;
	}
	sleep_ns(ns);
	charge_time(since, ktime_get_ns());
	return true;
}

/* &unwind_reader_ops.pause for a walk that runs in the traced task */
bool unwind_pause_current(struct unwind_reader *reader, u64 since, u64 now)
{
	/*
	 * Sleep for an eighth of the time waited so far, so that polling adds at most an eighth
	 * to the length of the wait.
	 */
	s64 pause = clamp_t(s64, (now - since) / 8, MIN_PAUSE_NS, UNWIND_MAX_PAUSE_NS);

	if (!unwind_may_block(reader)) {
		/* Start table_deadline, so that side tables get only the time that is left. */
		reader->table_deadline = reader->table_deadline ?: since + UNWIND_BRIEF_NS;
		set_current_state(TASK_KILLABLE);
		return unwind_sleep_briefly(pause, UNWIND_BRIEF_NS);
	}

	/*
	 * Give up after UNWIND_STUCK_NS, less the waiting that the task has yet to make up for,
	 * and charge this wait to the task.  Otherwise, if the server of a FUSE or network file
	 * system has stopped answering, every walk would wait the whole UNWIND_STUCK_NS for it.
	 */
	if (now - since + unpaid_wait_ns(since) >= UNWIND_STUCK_NS) {
		charge_time(since, now);
		return false;
	}
	set_current_state(TASK_KILLABLE);
	sleep_ns(pause);
	return true;
}
