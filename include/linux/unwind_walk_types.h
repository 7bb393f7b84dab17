/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_UNWIND_WALK_TYPES_H
#define _LINUX_UNWIND_WALK_TYPES_H

#include <linux/types.h>

/**
 * struct unwind_walk_task - what the walk of a user stack keeps in each task
 * @start_pc: Where the task first ran in user space.  Valid if @start_sp is not 0.
 * @start_sp: The stack pointer that clone() gave the task, or that of the nearest
 *	ancestor that got one.  0 for a task on the stack that exec has set up.
 * @waits_repaid_at: The time, by ktime_get_ns(), at which the task's allowance for waiting in
 *	walks will be full again.  See kernel/unwind/access/allowance.c.
 *
 * After fork, only the task itself writes these fields.
 */
struct unwind_walk_task {
	unsigned long	start_pc;
	unsigned long	start_sp;
	u64		waits_repaid_at;
};

#endif /* _LINUX_UNWIND_WALK_TYPES_H */
