/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_UNWIND_DEFERRED_TYPES_H
#define _LINUX_UNWIND_DEFERRED_TYPES_H

#include <linux/types.h>

/* How many tracers can ask for one cookie.  Any number can be registered. */
#define UNWIND_DEFERRED_SLOTS	16

struct pt_regs;
struct unwind_buffer;

/**
 * struct unwind_task - a task's requests for its user stack
 * @state: The cookie, and flags below it.
 * @slots: One for each tracer that has asked for this cookie.
 * @nr_slots: How many of them the task has ever needed.  The rest are free.
 * @timed: The CPU time of serving the present requests is to be counted.
 * @work: Serves the requests.
 * @buffer: The last stack walked.  Belongs to the task, in task context.
 * @regs: NULL, or what stands for the task's user registers: a copy while a
 *	ptracer may change them, or an error pointer while exec has no program.
 * @start_pc: Where the task first returned to user space, if @start_sp is set.
 * @start_sp: Its stack pointer then, or 0 if it kept its parent's.
 * @rested_at: When the task will have made up for the time that its walks have waited,
 *	by ktime_get_ns().
 * @trace_snapshots: For ftrace: how many snapshots had been taken when it first asked
 *	for the present cookie.
 *
 * The first three are changed by the task and by whatever interrupts it, NMIs
 * included, so only atomically.  Their layout is private to
 * kernel/unwind/deferred.c.  All zeroes is the initial state.
 */
struct unwind_task {
	atomic_long_t		state;
	atomic_long_t		slots[UNWIND_DEFERRED_SLOTS];
	atomic_t		nr_slots;
	bool			timed;
	struct callback_head	work;
	struct unwind_buffer	*buffer;
	const struct pt_regs	*regs;
	unsigned long		start_pc;
	unsigned long		start_sp;
	u64			rested_at;
	unsigned long		trace_snapshots;
};

#endif /* _LINUX_UNWIND_DEFERRED_TYPES_H */
