// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the deferred walks of samples within kernel.perf_cpu_time_max_percent.
 *
 * A slow interrupt handler lowers perf_event_max_sample_rate, for everyone and for good.
 * But the cost of a walk is that of one program's stack, so this throttles only the
 * deferring events of one CPU, and only while their walks are dear.
 */
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <linux/unwind_deferred.h>

#include "deferred.h"

/* Walks may use their share of this much time ahead, as the first in a process need to. */
#define BURST_NS	(20 * NSEC_PER_MSEC)
/* A walk counts for an eighth more, to make up for that and for the return to user space. */
#define CHARGE_PERCENT	112

/**
 * struct walk_budget - the walks of one CPU
 * @counted: How much of unwind_deferred_walk_time() is in @even_at.
 * @last_sample: When the last sample was taken, by local_clock().
 * @even_at: When so much time will have passed that the walks had no more than their share.
 *
 * If an NMI interrupts an update, one walk may count twice or not at all.
 */
struct walk_budget {
	u64	counted;
	u64	last_sample;
	u64	even_at;
};

static DEFINE_PER_CPU(struct walk_budget, budgets);

bool __perf_deferred_must_throttle(struct pt_regs *regs)
{
	unsigned int percent = READ_ONCE(sysctl_perf_cpu_time_max_percent);
	struct walk_budget *budget = this_cpu_ptr(&budgets);
	u64 now, total;

	/* As for interrupts, either turns the limit off. */
	if (!percent || percent == 100)
		return false;

	now = local_clock();
	total = unwind_deferred_walk_time();
	budget->even_at = max(budget->even_at, budget->last_sample) +
			  (total - budget->counted) * CHARGE_PERCENT / percent;
	budget->counted = total;
	if (budget->even_at > now + BURST_NS)
		return true;

	budget->last_sample = now;
	unwind_deferred_time_walk(user_mode(regs));
	return false;
}
