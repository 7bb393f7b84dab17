// SPDX-License-Identifier: GPL-2.0
/*
 * The final walk of a task.  An exiting task never returns to user space, where deferred walks
 * normally run, so do_exit() calls these functions instead.
 */
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "buffer.h"
#include "registry.h"

/**
 * unwind_deferred_exit - make the last walk of current, if some tracer may want it
 *
 * Context: do_exit(), before the task releases its mm and its perf events.
 */
void unwind_deferred_exit(void)
{
	struct unwind_task *info = &current->unwind;
	unsigned int depth = 0;
	bool brief = true;

	if (!is_user_task(current) || !unwind_exit_is_watched(&depth)) {
		unwind_deferred_exit_done();
		return;
	}

	depth = max(depth, unwind_wanted_depth(info, &brief));
	if (depth)
		unwind_walk_current(unwind_get_cookie(info), depth, current_pt_regs(),
				    UNWIND_MODE_NOWAIT, brief);
	else
		unwind_buffer_give_up(&info->buffer);
	atomic_long_fetch_or(STATE_FINAL, &info->state);
	unwind_serve(NULL, UNWIND_MODE_NOWAIT);
}

/**
 * unwind_deferred_exit_done - answer the last requests of current, and refuse any more
 *
 * Context: do_exit(), while the task still has its pid.
 */
void unwind_deferred_exit_done(void)
{
	struct unwind_task *info = &current->unwind;

	if (atomic_long_fetch_or(STATE_DEAD, &info->state) & STATE_PENDING)
		unwind_serve(current_pt_regs(), UNWIND_MODE_NOWAIT);
	/* Once the cookie has ended nobody else looks at the buffer, so it can be freed. */
	atomic_long_fetch_andnot(UNWIND_STATE_ACTIVE, &info->state);
	unwind_buffer_free(info->buffer);
	info->buffer = NULL;
}
