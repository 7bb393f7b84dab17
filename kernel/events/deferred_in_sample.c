// SPDX-License-Identifier: GPL-2.0
/* PERF_DEFERRED_FORMAT_IN_SAMPLE: put the user stack in the sample if deferring costs more. */
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/trace_events.h>
#include <linux/unwind_interp.h>

#include "deferred_session.h"

/*
 * The stack starts with two PERF_CONTEXT_USER markers, so that tools can distinguish it from a
 * stack that was walked by frame pointers.
 */
#define NR_MARKERS	2

static_assert(sizeof(u64) == sizeof(long));

/* Whether the sample is at a point where the kernel cannot be updating the user registers */
static bool regs_are_settled(const struct perf_event *event, struct pt_regs *regs)
{
	if (user_mode(regs))
		return regs == current_pt_regs();
#ifdef CONFIG_EVENT_TRACING
	/* Of the kernel's own tracepoints, only those of system calls have this flag. */
	if (event->tp_event && event->tp_event->flags & TRACE_EVENT_FL_CAP_ANY)
		return true;
	/*
	 * A probe can fire between any two instructions.  So can the tracepoints in the entry
	 * of an interrupt, and those in the scheduler if the kernel is preemptible.
	 */
	if (event->tp_event && event->tp_event->flags & TRACE_EVENT_FL_TRACEPOINT)
		return in_task() && !irqs_disabled() && !preempt_model_preemptible();
#endif
	return false;
}

static bool add_user_stack(const struct perf_event *event, struct perf_callchain_entry *entry)
{
	/* PERF_CONTEXT_KERNEL counts as a frame here, which errs on the safe side. */
	int room = min_t(int, sysctl_perf_event_max_stack - entry->nr,
			 event->attr.sample_max_stack);
	u64 *markers = &entry->ip[entry->nr];
	unsigned int nr;

	nr = room > 0 ? unwind_deferred_shortcut((unsigned long *)markers + NR_MARKERS, room) : 0;
	if (!nr)
		return false;
	markers[0] = PERF_CONTEXT_USER;
	markers[1] = PERF_CONTEXT_USER;
	entry->nr += NR_MARKERS + nr;
	return true;
}

/* Not inline, so that a sample which is deferred does not pay for this function's frame */
static noinline struct perf_callchain_entry *
walk_both_halves(struct perf_event *event, struct pt_regs *regs, bool kernel, u32 max_stack)
{
	struct perf_callchain_entry_ctx ctx = { .max_stack = max_stack };
	bool whole;
	int rctx;

	/* Hold the entry across both walks, so that a nested event cannot overwrite it. */
	ctx.entry = get_callchain_entry(&rctx);
	if (!ctx.entry)
		return NULL;
	ctx.entry->nr = 0;
	if (kernel && !user_mode(regs)) {
		perf_callchain_store_context(&ctx, PERF_CONTEXT_KERNEL);
		perf_callchain_kernel(&ctx, regs);
	}
	whole = add_user_stack(event, ctx.entry);
	put_callchain_entry(rctx);
	return whole ? ctx.entry : NULL;
}

/**
 * perf_deferred_in_sample - make a sample's whole callchain at once, if that is cheap
 * @event: An event with attr.defer_callchain that is sampling current.
 * @regs: The registers of the sample.
 * @kernel: Whether to include the kernel's frames.
 * @max_stack: The most kernel frames to include.
 *
 * Context: As for perf_callchain().  The caller has checked that there is room for the markers.
 * Return: The per-CPU entry, or NULL if the user stack has to be deferred.
 */
struct perf_callchain_entry *perf_deferred_in_sample(struct perf_event *event, struct pt_regs *regs,
						     bool kernel, u32 max_stack)
{
	if (!(READ_ONCE(perf_deferred_parent(event)->deferred_format) &
	      PERF_DEFERRED_FORMAT_IN_SAMPLE) ||
	    !regs_are_settled(event, regs) || !unwind_deferred_can_shortcut())
		return NULL;
	/* A callchain has no place for the frames of an interpreter. */
	if (unwind_interp_is_in(current->mm) &&
	    READ_ONCE(perf_deferred_parent(event)->deferred_session->tracer.name_queue))
		return NULL;
	return walk_both_halves(event, regs, kernel, max_stack);
}
