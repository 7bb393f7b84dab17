// SPDX-License-Identifier: GPL-2.0
/* PERF_DEFERRED_FORMAT_IN_SAMPLE: a user stack in its sample, where deferring would cost more. */
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/trace_events.h>

#include "deferred_session.h"

/* PERF_CONTEXT_USER comes twice, which tells such a stack from one by frame pointers. */
#define NR_MARKERS	2

static_assert(sizeof(u64) == sizeof(long));

/* Whether the user registers of current are sure not to be half changed */
static bool regs_are_settled(const struct perf_event *event, struct pt_regs *regs)
{
	if (user_mode(regs))
		return regs == current_pt_regs();
#ifdef CONFIG_EVENT_TRACING
	/* Unlike a tracepoint, a probe can fire between any two instructions. */
	if (event->tp_event && !(event->tp_event->flags & TRACE_EVENT_FL_DYNAMIC))
		return in_task();
#endif
	return false;
}

/**
 * perf_deferred_in_sample - make a sample's whole callchain at once, if that is cheap
 * @event: As for perf_deferred_callchain().
 * @regs: Likewise.
 * @kernel: Likewise.
 * @max_stack: Likewise.
 *
 * Context: As for perf_callchain().  The caller has checked that there is room for the markers.
 * Return: The per-CPU entry, or NULL if the user stack has to be deferred.
 */
struct perf_callchain_entry *perf_deferred_in_sample(struct perf_event *event, struct pt_regs *regs,
						     bool kernel, u32 max_stack)
{
	struct perf_callchain_entry *entry;
	unsigned int nr;
	u64 *markers;
	int room;

	if (!(READ_ONCE(perf_deferred_parent(event)->deferred_format) &
	      PERF_DEFERRED_FORMAT_IN_SAMPLE) ||
	    !regs_are_settled(event, regs) || !unwind_deferred_may_shortcut())
		return NULL;

	entry = get_perf_callchain(regs, kernel, false, max_stack, false, true);
	if (!entry)
		return NULL;
	/* PERF_CONTEXT_KERNEL counts as a frame here, which errs on the safe side. */
	room = min_t(int, sysctl_perf_event_max_stack - entry->nr, event->attr.sample_max_stack);
	if (room <= 0)
		return NULL;

	markers = &entry->ip[entry->nr];
	nr = unwind_deferred_shortcut((unsigned long *)markers + NR_MARKERS, room);
	if (!nr)
		return NULL;
	markers[0] = PERF_CONTEXT_USER;
	markers[1] = PERF_CONTEXT_USER;
	entry->nr += NR_MARKERS + nr;
	return entry;
}
