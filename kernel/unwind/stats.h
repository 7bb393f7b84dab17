/* SPDX-License-Identifier: GPL-2.0 */
/* The counters in /sys/kernel/unwind_user. */
#ifndef _KERNEL_UNWIND_STATS_H
#define _KERNEL_UNWIND_STATS_H

#include <linux/percpu.h>
#include <uapi/linux/unwind_user.h>

enum unwind_stat {
	UNWIND_STAT_REQUESTS,
	UNWIND_STAT_REFUSALS,
	UNWIND_STAT_GUESSED,
	UNWIND_STAT_COLLECTED,
	UNWIND_STAT_SEARCHES,
	UNWIND_STAT_IMMEDIATE,
	UNWIND_STAT_SHORTCUTS,
	UNWIND_STAT_WALKS,
	/* Then comes a counter for each enum unwind_user_end, whose values start at 1. */
	UNWIND_NR_STATS = UNWIND_STAT_WALKS + UNWIND_USER_END_EXEC + 1
};

DECLARE_PER_CPU(unsigned long, unwind_stats[UNWIND_NR_STATS]);

static __always_inline void unwind_count(unsigned int stat)
{
	this_cpu_inc(unwind_stats[stat]);
}

unsigned long unwind_stat_total(unsigned int stat);

#endif /* _KERNEL_UNWIND_STATS_H */
