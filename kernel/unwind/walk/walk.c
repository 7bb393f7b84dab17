// SPDX-License-Identifier: GPL-2.0
/* The loop of a walk: start from the user registers, then step and record until the end. */
#include <linux/sched.h>

#include "cached.h"
#include "stack_base.h"
#include "uprobe.h"
#include "walk.h"

/* Adds the walk's frame to the trace.  Returns 0, or the reason to end the walk. */
static int append(struct unwind_walk *walk)
{
	struct unwind_trace *trace = walk->trace;
	int end;

	if (trace->nr == trace->room) {
		end = trace->make_room ? trace->make_room(trace) : UNWIND_USER_END_DEPTH;
		if (end)
			return end;
	}
	if (walk->step_flags)
		trace->nr_sure = min(trace->nr_sure, trace->nr);
	if (IS_ENABLED(CONFIG_UNWIND_USER_INTERP) && trace->sps)
		trace->sps[trace->nr] = walk->frame.regs[UNWIND_SP];
	trace->ips[trace->nr++] = walk->frame.pc;
	return 0;
}

static int walk_from(struct unwind_walk *walk, const struct pt_regs *regs)
{
	struct unwind_reader *reader = walk->reader;
	int end;

	walk->trace->nr = 0;
	walk->trace->nr_sure = UINT_MAX;

	arch_unwind_user_start(&walk->frame, reader, regs);
	if (unwind_uprobe_fix(reader, &walk->frame))
		return UNWIND_USER_END_BAD_FRAME;
	/* sigreturn and ptrace can put anything in the pc. */
	if (walk->frame.pc >= TASK_SIZE_MAX)
		return UNWIND_USER_END_BAD_FRAME;

	for (end = append(walk); !end; end = unwind_step(walk) ?: append(walk)) {
		if (unwind_is_new_thread(reader, &walk->frame))
			return UNWIND_USER_END_OUTERMOST;
		if (unwind_cached_fast_path(walk))
			return UNWIND_USER_END_OUTERMOST;
		/*
		 * Go on even if the first pc is not in code: a call through a bad pointer still
		 * has a caller.
		 */
		if (!unwind_cached(walk) && unwind_locate(walk) == -EFAULT)
			return UNWIND_USER_END_UNREADABLE;
		if (need_resched() && !unwind_is_atomic(reader))
			cond_resched();
	}
	return end;
}

/*
 * To save time, a walk tracks only the stack and frame pointers through most frames.  A few
 * functions, such as the dynamic linker's lazy resolver, have their CFA in another register.
 * That is rare enough to be worth a second walk, which tracks every register that it can.
 */
static noinline int walk_again_with_all_regs(struct unwind_walk *walk, const struct pt_regs *regs)
{
	walk->lookup.all_regs = true;
	walk->lookup.addr = 0;
	walk->cache.entry = 0;
	walk->nr_descents = 0;
	walk->step_flags = 0;
	return walk_from(walk, regs);
}

/**
 * unwind_user_walk - walk a user stack
 * @reader: Whose stack, and how to read it.  Good for this one walk.
 * @regs: The task's user registers.
 * @trace: Takes the frames, innermost first.
 *
 * No frame is a kernel address, so none can be mistaken for one of perf's context markers.
 *
 * Flattened, since its helpers are so short that calls to them would cost more than their work.
 *
 * Context: As the mode of @reader says.  If that mode may sleep, the caller must hold no
 * lock that a page fault or a read from a file takes.
 * Return: Why the walk ended.
 */
__flatten enum unwind_user_end
unwind_user_walk(struct unwind_reader *reader, const struct pt_regs *regs,
		 struct unwind_trace *trace)
{
	struct unwind_walk walk __uninitialized;
	int end;

	might_sleep_if(unwind_may_sleep(reader));
	memset(&walk, 0, offsetofend(struct unwind_walk, lookup.flags));
	walk.reader = reader;
	walk.trace = trace;
	unwind_cached_begin(&walk);

	end = walk_from(&walk, regs);
	if (unlikely(walk.regs_dropped && walk.reg_missing))
		end = walk_again_with_all_regs(&walk, regs);

	unwind_leave_mapping(&walk);
	trace->nr_sure = min(trace->nr_sure, trace->nr);
	return end;
}
