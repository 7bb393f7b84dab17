// SPDX-License-Identifier: GPL-2.0
/* What a walk may wait for, and for how long. */
#include <linux/freezer.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "internal.h"

/* After a wait this long, whatever a task is stuck on holds up its tracer no more. */
#define MAX_POLL	HZ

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
	       !READ_ONCE(current->signal->group_exec_task);
}

/* ptrace's stops run the task's work in the middle of an exec or an exit. */
bool unwind_may_await_tables(void)
{
	return unwind_may_await_pages() && !current->in_execve &&
	       !(current->flags & PF_POSTCOREDUMP);
}

static bool may_go_on_waiting(const struct unwind_reader *reader)
{
	return reader->yields ? unwind_may_await_pages() : !fatal_signal_pending(current);
}

/* Returns 0 if the walk may wait once more, for a page or a supplier. */
int unwind_charge_wait(struct unwind_reader *reader)
{
	if (!reader->may_sleep || !may_go_on_waiting(reader))
		return -EFAULT;
	if (!reader->waits_left)
		return -E2BIG;
	reader->waits_left--;
	return 0;
}

/*
 * Returns 0 after a pause, unless the walk must give up.  One from outside does so in
 * time.  A task's own goes on until it is killed or frozen, and a freezer wakes only
 * those sleeps that any signal would end.
 */
int unwind_poll(struct unwind_reader *reader, unsigned long since)
{
	if (!reader->outside) {
		schedule_timeout_killable(clamp_val((jiffies - since) / 8, 1, UNWIND_MAX_PAUSE));
		return may_go_on_waiting(reader) ? 0 : -EFAULT;
	}

	if (time_after(jiffies, since + MAX_POLL))
		reader->patience = 0;
	if (!reader->patience || fatal_signal_pending(current)) {
		reader->gave_up = true;
		return -EFAULT;
	}
	reader->patience--;
	schedule_timeout_killable(1);
	return 0;
}

/* Takes mmap_lock for reading, or returns -EFAULT. */
int unwind_lock_mm(struct unwind_reader *reader)
{
	unsigned long since = jiffies;

	if (reader->may_sleep && !reader->outside)
		return mmap_read_lock_killable(reader->mm) ? -EFAULT : 0;

	while (!mmap_read_trylock(reader->mm)) {
		if (!reader->outside || unwind_poll(reader, since))
			return -EFAULT;
	}
	return 0;
}
