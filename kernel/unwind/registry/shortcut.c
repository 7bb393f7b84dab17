// SPDX-License-Identifier: GPL-2.0
/*
 * The shortcut: giving a tracer its stack at once, when deferring the walk would cost more.
 *
 * Deferral lets a walk fault, and lets many requests share it.  But the task_work and a second
 * trace record cost more than walking a shallow stack does.  So if the cache has every rule,
 * and no other request is likely for the same registers, a tracer can have the stack at once.
 */
#include <linux/export.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "../stats.h"
#include "registry.h"

/*
 * After a failed shortcut, some stacks are deferred without trying one.  Their number doubles
 * with each consecutive failure, up to this limit.
 */
#define MAX_SKIPS	U8_MAX
/*
 * If one entry into the kernel has made several requests, this many of the following entries do
 * not try the shortcut, since they too are likely to share one deferred walk.
 */
#define AFTER_SHARING	8

/**
 * unwind_deferred_can_shortcut - tell whether the state of current allows a shortcut
 *
 * Call this after unwind_deferred_may_shortcut() has returned true.  A second request in one
 * kernel entry is better deferred, and so are the first requests of the next few entries.
 *
 * Context: Any in which RCU is watching.  A race with an NMI can change how many attempts are
 * skipped, which is harmless.
 * Return: Whether to call unwind_deferred_shortcut().
 */
bool unwind_deferred_can_shortcut(void)
{
	struct unwind_task *info = &current->unwind;

	/* During exec and in a ptrace stop, the task's registers are not those to walk from. */
	if (!is_user_task(current) || READ_ONCE(info->regs))
		return false;
	if (unwind_deferred_active()) {
		WRITE_ONCE(info->shortcut_skips, AFTER_SHARING);
		return false;
	}
	return true;
}
EXPORT_SYMBOL_GPL(unwind_deferred_can_shortcut);

static void back_off(struct unwind_task *info)
{
	u8 skips = READ_ONCE(info->shortcut_backoff);

	WRITE_ONCE(info->shortcut_skips, skips);
	WRITE_ONCE(info->shortcut_backoff, min_t(int, 2 * skips + 1, MAX_SKIPS));
}

/**
 * unwind_deferred_shortcut - get the user stack of current at once, from the rule cache
 * @ips: Takes the pc, then the return addresses.  May be written to even on failure.
 * @room: How many entries @ips has.  Must not be 0.
 *
 * unwind_deferred_can_shortcut() must have just returned true.  On success nothing is requested
 * or delivered.  On failure the tracer goes on to unwind_deferred_request(), whose walk also
 * fills the cache for the next time.
 *
 * Context: Any in which RCU is watching, provided that the user registers of current are not in
 * the middle of a change.  The registers are stable in an interrupt of user code and at a system
 * call's tracepoint, but not where the kernel was interrupted or preempted, or at a kprobe.
 * Return: The number of frames of a stack that is whole and proven, or 0.
 */
unsigned int unwind_deferred_shortcut(unsigned long *ips, unsigned int room)
{
	struct unwind_trace trace = { .ips = ips, .room = room };
	struct unwind_task *info = &current->unwind;

	if (!unwind_user_walk_cached(current_pt_regs(), &trace)) {
		/*
		 * Do not back off if an interrupt's walk failed at the first frame.  Interrupts
		 * often hit a pc that is not cached yet.  Such a failure is cheap, and says
		 * little about the next attempt.
		 */
		if (trace.nr > 1 || in_task())
			back_off(info);
		return 0;
	}
	WRITE_ONCE(info->shortcut_backoff, 0);

	/*
	 * Start a cookie, so that unwind_deferred_can_shortcut() can recognize a second request
	 * in this kernel entry.  Skip that in an interrupt of user code, which seldom makes a
	 * second request.
	 */
	if (in_task())
		unwind_get_cookie(info);
	/* Cancel any unwind_deferred_time_walk(), since there will be no deferred walk to time. */
	WRITE_ONCE(info->timed, false);
	unwind_count(UNWIND_STAT_SHORTCUTS);
	return trace.nr;
}
EXPORT_SYMBOL_GPL(unwind_deferred_shortcut);
