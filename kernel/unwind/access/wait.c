// SPDX-License-Identifier: GPL-2.0
/* What a walk may wait for.  The traced task did not ask for the walk, and must not suffer. */
#include <linux/freezer.h>
#include <linux/mm.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "wait.h"

/*
 * Returns whether current has a real-time policy or has locked its memory.  A program does
 * either in order to avoid delays, so its walks must not wait.
 */
bool unwind_is_time_critical(void)
{
	const struct mm_struct *mm = current->mm;

	if (rt_or_dl_task_policy(current))
		return true;
	/*
	 * mlockall(MCL_CURRENT) leaves no flag behind, so look at how much is locked.  A
	 * stale answer costs one wait at most.
	 */
	return mm && data_race(mm->def_flags & VM_LOCKED || mm->locked_vm > mm->total_vm / 2);
}

/*
 * A task that is already dying cannot be killed out of a wait.  A task that has set
 * PR_SET_IO_FLUSHER serves I/O, perhaps the very I/O that the walk would wait for.  And a
 * task that is about to be frozen could wait for a file server that is frozen already.
 */
static bool current_may_wait(void)
{
	return !(current->flags & (PF_EXITING | PF_MEMALLOC_NOIO)) &&
	       !fatal_signal_pending(current) && !freezing(current) &&
	       !(READ_ONCE(current->jobctl) & JOBCTL_TRAP_FREEZE) &&
	       !(READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT) &&
	       !READ_ONCE(current->signal->group_exec_task) && !unwind_is_time_critical();
}

/*
 * Lowers the mode that a caller's context allows to one that the state of current allows.
 *
 * Flattened, since its helpers are so short that calls to them would cost more than their work.
 */
__flatten enum unwind_mode unwind_safe_mode(enum unwind_mode wanted)
{
	if (wanted != UNWIND_MODE_WAIT_PAGES && wanted != UNWIND_MODE_WAIT_TABLES)
		return wanted;

	if (unlikely(!current_may_wait())) {
		/* Only a task that goes back to its program has a later walk to prefetch for. */
		if (wanted == UNWIND_MODE_WAIT_TABLES && unwind_is_time_critical())
			return UNWIND_MODE_PREFETCH;
		return UNWIND_MODE_NOWAIT;
	}
	/*
	 * A ptrace stop runs task_work even in the middle of an exec or an exit, where the task
	 * must not wait for a supplier.
	 */
	if (unlikely(current->in_execve || current->flags & PF_POSTCOREDUMP))
		return UNWIND_MODE_WAIT_PAGES;
	return wanted;
}

/*
 * Returns whether the walk may still wait.  The freezer does not interrupt a killable sleep, so
 * a walk has to check this before each sleep.
 */
bool unwind_may_keep_waiting(const struct unwind_reader *reader)
{
	if (reader->mode >= UNWIND_MODE_SYSCALL)
		return !fatal_signal_pending(current);
	return current_may_wait();
}

/* Takes one wait from the walk's budget.  Returns 0 if the walk may wait now. */
int unwind_charge_wait(struct unwind_reader *reader)
{
	if (!unwind_may_sleep(reader) || !unwind_may_keep_waiting(reader))
		return -EFAULT;
	if (!reader->waits_left)
		return -E2BIG;
	reader->waits_left--;
	return 0;
}

/**
 * unwind_poll - sleep for a moment, in a loop that waits for a lock or a file
 * @reader: The walk that waits.
 * @since: When the loop began, by ktime_get_ns().
 *
 * Context: May sleep.
 * Return: 0 if the caller is to look again, or -EFAULT if it has to give up.
 */
int unwind_poll(struct unwind_reader *reader, u64 since)
{
	if (unwind_may_keep_waiting(reader) && reader->ops->pause(reader, since, ktime_get_ns()))
		return 0;
	reader->gave_up = true;
	return -EFAULT;
}

/* Takes mmap_lock by polling, since there is no way to sleep on a rwsem with a timeout. */
static int poll_mmap_lock(struct unwind_reader *reader)
{
	u64 since = 0;

	while (!mmap_read_trylock(reader->mm)) {
		since = since ?: ktime_get_ns();
		if (unwind_poll(reader, since))
			return -EFAULT;
	}
	return 0;
}

/* Takes mmap_lock for reading and returns 0, or returns -EFAULT. */
int unwind_lock_mm(struct unwind_reader *reader)
{
	if (!unwind_may_sleep(reader))
		return mmap_read_trylock(reader->mm) ? 0 : -EFAULT;
	if (!unwind_may_block(reader))
		return poll_mmap_lock(reader);
	return mmap_read_lock_killable(reader->mm) ? -EFAULT : 0;
}
