// SPDX-License-Identifier: GPL-2.0
/* The CPU time of deferred walks, for a tracer that has to keep them within a limit. */
#include <linux/export.h>
#include <linux/jiffies.h>
#include <linux/sched/clock.h>
#include <linux/sched/cputime.h>
#include <linux/unwind_deferred.h>

#include "cputime.h"

static DEFINE_PER_CPU(u64, total_ns);
/* The duration of the last walk that ran with no context switch */
static DEFINE_PER_CPU(u64, last_ns);
/*
 * A timer that was started in a sampling interrupt, before the walk that the sample requested,
 * and the task that is going to make that walk.
 */
static DEFINE_PER_CPU(struct unwind_timer, early_timer);
static DEFINE_PER_CPU(struct task_struct *, early_task);

static unsigned long nr_switches(void)
{
	return READ_ONCE(current->nvcsw) + READ_ONCE(current->nivcsw);
}

static void start(struct unwind_timer *timer)
{
	timer->switches = nr_switches();
	timer->runtime = READ_ONCE(current->se.sum_exec_runtime);
	timer->clock = local_clock();
}

/**
 * unwind_deferred_time_walk - count the CPU time of the next deferred walk of current
 * @from_now: Start counting now, not when the walk begins.  Set this if the caller has
 *	interrupted user code, since all the time from here to the walk is then tracing overhead.
 *
 * Reading the clock is not free, so a walk and its deliveries are timed only on request.
 *
 * Context: Any, with preemption off.
 */
void unwind_deferred_time_walk(bool from_now)
{
	WRITE_ONCE(current->unwind.timed, true);
	*this_cpu_ptr(&early_task) = from_now ? current : NULL;
	if (from_now)
		start(this_cpu_ptr(&early_timer));
}
EXPORT_SYMBOL_GPL(unwind_deferred_time_walk);

/**
 * unwind_deferred_walk_time - the CPU time of the counted walks that ended on this CPU
 *
 * Context: Any, with preemption off.
 * Return: Nanoseconds since boot.  The time that the walks slept is left out.
 */
u64 unwind_deferred_walk_time(void)
{
	return __this_cpu_read(total_ns);
}
EXPORT_SYMBOL_GPL(unwind_deferred_walk_time);

void unwind_timer_start(struct unwind_timer *timer)
{
	guard(preempt)();
	*timer = *this_cpu_ptr(&early_timer);
	if (__this_cpu_read(early_task) != current || timer->switches != nr_switches())
		start(timer);
	__this_cpu_write(early_task, NULL);
}

void unwind_timer_stop(const struct unwind_timer *timer)
{
	s64 ns = local_clock() - timer->clock;

	guard(preempt)();
	if (likely(timer->switches == nr_switches())) {
		__this_cpu_write(last_ns, ns);
	} else {
		/*
		 * The task was switched out, so the elapsed time includes other tasks' time.  Use
		 * the scheduler's run time instead.  Its value at the start was up to a tick old,
		 * so the difference can be up to a tick too large.  Within that margin, assume
		 * that this walk took as long as the last one that ran without a switch.
		 */
		ns = task_sched_runtime(current) - timer->runtime;
		ns = clamp_t(s64, *this_cpu_ptr(&last_ns), ns - TICK_NSEC, ns);
	}
	this_cpu_add(total_ns, ns);
}
