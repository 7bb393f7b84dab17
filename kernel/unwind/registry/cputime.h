/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_UNWIND_CPUTIME_H
#define _KERNEL_UNWIND_CPUTIME_H

#include <linux/types.h>

/**
 * struct unwind_timer - measures the CPU time of current, over a span in which it may sleep
 * @clock: local_clock() at the start.
 * @runtime: The task's run time at the start, as the scheduler had counted it.
 * @switches: How often the task had been switched out by the start.
 */
struct unwind_timer {
	u64		clock;
	u64		runtime;
	unsigned long	switches;
};

void unwind_timer_start(struct unwind_timer *timer);
void unwind_timer_stop(const struct unwind_timer *timer);

#endif /* _KERNEL_UNWIND_CPUTIME_H */
