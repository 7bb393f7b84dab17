// SPDX-License-Identifier: GPL-2.0
/* What a walk may wait for, and for how long. */
#include <linux/freezer.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>

#include "internal.h"

/* A file or a lock that takes this long is taken to be stuck. */
#define MAX_WAIT_NS	NSEC_PER_SEC
#define MIN_PAUSE_NS	(50 * NSEC_PER_USEC)
/* A task makes up for a wait by running this many times as long without one. */
#define REST_FACTOR	32

/* A program locks its memory, or takes a real-time policy, so that it never has to wait. */
bool unwind_is_time_critical(void)
{
	const struct mm_struct *mm = current->mm;

	if (rt_or_dl_task_policy(current))
		return true;
	/* A stale answer costs one wait.  mlockall(MCL_CURRENT) leaves no flag. */
	return mm && data_race(mm->def_flags & VM_LOCKED || mm->locked_vm > mm->total_vm / 2);
}

/*
 * A task that is already dying cannot be killed out of a wait.  One that has set
 * PR_SET_IO_FLUSHER serves I/O, perhaps the very I/O that we would wait for.  And
 * one that is about to be frozen could be waiting for a server that already is.
 */
bool unwind_may_await_pages(void)
{
	return !(current->flags & (PF_EXITING | PF_MEMALLOC_NOIO)) &&
	       !fatal_signal_pending(current) && !freezing(current) &&
	       !(READ_ONCE(current->jobctl) & JOBCTL_TRAP_FREEZE) &&
	       !(READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT) &&
	       !READ_ONCE(current->signal->group_exec_task) && !unwind_is_time_critical();
}

/* ptrace's stops run the task's work in the middle of an exec or an exit. */
bool unwind_may_await_tables(void)
{
	return !current->in_execve && !(current->flags & PF_POSTCOREDUMP);
}

/* A freezer wakes only those sleeps that any signal would end, so a wait has to ask. */
bool unwind_may_go_on_waiting(const struct unwind_reader *reader)
{
	return reader->yields ? unwind_may_await_pages() : !fatal_signal_pending(current);
}

/* Returns 0 if the walk may wait once more, for a page or a supplier. */
int unwind_charge_wait(struct unwind_reader *reader)
{
	if (!reader->may_sleep || !unwind_may_go_on_waiting(reader))
		return -EFAULT;
	if (!reader->waits_left)
		return -E2BIG;
	reader->waits_left--;
	return 0;
}

/* How much of its waiting current has yet to make up for */
static s64 recent_wait_ns(u64 now)
{
	return max_t(s64, current->unwind.rested_at - now, 0) / REST_FACTOR;
}

static void add_wait(u64 since, u64 now)
{
	u64 *rested_at = &current->unwind.rested_at;

	*rested_at = max(*rested_at, since) + (now - since) * REST_FACTOR;
}

static void sleep_ns(s64 ns)
{
	ktime_t timeout = ns_to_ktime(ns);

	schedule_hrtimeout(&timeout, HRTIMER_MODE_REL);
}

/**
 * unwind_sleep_briefly - sleep, within the allowance of current for brief waits
 * @ns: The longest to sleep.  A wakeup ends the sleep earlier.
 *
 * The allowance is %UNWIND_BRIEF_NS, and grows back at 1/%REST_FACTOR of the time that
 * passes.  So no run of waits adds up to a long one.
 *
 * Context: The caller has set its task state, as for schedule().
 * Return: False if the allowance or @ns was too little to sleep at all.
 */
bool unwind_sleep_briefly(s64 ns)
{
	u64 since = ktime_get_ns();

	ns = min(ns, UNWIND_BRIEF_NS - recent_wait_ns(since));
	if (ns < MIN_PAUSE_NS) {
		__set_current_state(TASK_RUNNING);
		return false;
	}
	sleep_ns(ns);
	add_wait(since, ktime_get_ns());
	return true;
}

static bool poll_outside(struct unwind_reader *reader, u64 waited)
{
	if (waited > MAX_WAIT_NS)
		reader->patience = 0;
	if (!reader->patience)
		return false;
	reader->patience--;
	schedule_timeout_killable(1);
	return true;
}

/* A wait that has timed out shortens the next, or each walk would lose a second. */
static bool poll_own(const struct unwind_reader *reader, u64 since, u64 now)
{
	s64 pause = clamp_t(s64, (now - since) / 8, MIN_PAUSE_NS, UNWIND_MAX_PAUSE_NS);

	if (!reader->brief && now - since + recent_wait_ns(since) >= MAX_WAIT_NS) {
		add_wait(since, now);
		return false;
	}
	set_current_state(TASK_KILLABLE);
	if (reader->brief)
		return unwind_sleep_briefly(pause);
	sleep_ns(pause);
	return true;
}

/* Returns 0 after a pause, unless a wait that began at @since, by ktime_get_ns(), must end. */
int unwind_poll(struct unwind_reader *reader, u64 since)
{
	u64 now = ktime_get_ns();

	if (unwind_may_go_on_waiting(reader) &&
	    (reader->outside ? poll_outside(reader, now - since) : poll_own(reader, since, now)))
		return 0;
	reader->gave_up = true;
	return -EFAULT;
}

/* Takes mmap_lock for reading, or returns -EFAULT. */
int unwind_lock_mm(struct unwind_reader *reader)
{
	u64 since = 0;

	if (reader->may_sleep && !reader->outside && !reader->brief)
		return mmap_read_lock_killable(reader->mm) ? -EFAULT : 0;

	while (!mmap_read_trylock(reader->mm)) {
		if (!reader->may_sleep)
			return -EFAULT;
		since = since ?: ktime_get_ns();
		if (unwind_poll(reader, since))
			return -EFAULT;
	}
	return 0;
}
