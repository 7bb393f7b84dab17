// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the deferred walks of samples within kernel.perf_cpu_time_max_percent.
 *
 * When its interrupt handler is slow, perf lowers perf_event_max_sample_rate for all users
 * and never raises it again.  But the cost of a walk depends on one program's stack.  So
 * this file asks to throttle only an event with attr.defer_callchain, only on one CPU, and
 * only while its walks are expensive.
 */
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <linux/unwind_deferred.h>

#include "deferred.h"

/*
 * Throttle only once walk_budget::repaid_at is this far in the future.  That allows for a
 * program's first walks, which are slow because the caches are cold.
 */
#define BURST_NS	(20 * NSEC_PER_MSEC)
/*
 * Charge each walk this percentage of its measured time.  The excess covers bursts, and the
 * return to user space, which is not measured.
 */
#define CHARGE_PERCENT	112

/**
 * struct walk_budget - the time that deferred walks have taken on one CPU
 * @counted: The value of unwind_deferred_walk_time() when @repaid_at was last updated.
 * @last_sample: When the last sample was taken, by local_clock().
 * @repaid_at: The time, by local_clock(), at which the walks so far will be back within
 *	their share of the CPU.
 *
 * If an NMI interrupts an update, one walk may count twice or not at all.
 */
struct walk_budget {
	u64	counted;
	u64	last_sample;
	u64	repaid_at;
};

static DEFINE_PER_CPU(struct walk_budget, budgets);

/* The slow path of perf_deferred_must_throttle().  Also arranges to time the sample's walk. */
bool __perf_deferred_must_throttle(struct pt_regs *regs)
{
	unsigned int percent = READ_ONCE(sysctl_perf_cpu_time_max_percent);
	struct walk_budget *budget = this_cpu_ptr(&budgets);
	u64 now, total;

	/* Both 0 and 100 turn the limit off, as they do for perf's interrupt handlers. */
	if (!percent || percent == 100)
		return false;

	now = local_clock();
	total = unwind_deferred_walk_time();
	budget->repaid_at = max(budget->repaid_at, budget->last_sample) +
			  (total - budget->counted) * CHARGE_PERCENT / percent;
	budget->counted = total;
	if (budget->repaid_at > now + BURST_NS)
		return true;

	budget->last_sample = now;
	unwind_deferred_time_walk(user_mode(regs));
	return false;
}
