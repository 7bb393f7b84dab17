/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_UNWIND_DEFERRED_TYPES_H
#define _LINUX_UNWIND_DEFERRED_TYPES_H

#include <linux/types.h>

/* The most tracers that can ask for one cookie.  Any number of tracers can be registered. */
#define UNWIND_DEFERRED_SLOTS	16

struct pt_regs;
struct unwind_buffer;

/**
 * struct unwind_task - a task's requests for its user stack
 * @state: The cookie, with flags in the bits below it.
 * @slots: One for each tracer that has asked for this cookie.
 * @nr_slots: How many of @slots the task has ever needed.  The rest are free.
 * @timed: The CPU time of answering the present requests is to be counted.
 * @shortcut_skips: How many more times unwind_deferred_may_shortcut() returns false.
 * @shortcut_backoff: The value to which the next failed shortcut sets that count.
 * @work: Answers the requests before the return to user space.
 * @buffer: The result of the last walk.  Only the task changes it, in task context.
 * @regs: NULL, or what takes the place of the task's user registers: a copy while a
 *	ptracer may change them, or an error pointer while exec has no program loaded.
 * @trace_snapshots: For ftrace: how many snapshots had been taken when ftrace first asked
 *	for the present cookie.
 *
 * The first three fields are changed by the task and by whatever interrupts it, NMIs
 * included.  kernel/unwind/registry/registry.h has their layout.  All zeroes is the
 * initial state.
 */
struct unwind_task {
	atomic_long_t		state;
	atomic_long_t		slots[UNWIND_DEFERRED_SLOTS];
	atomic_t		nr_slots;
	bool			timed;
	u8			shortcut_skips;
	u8			shortcut_backoff;
	struct callback_head	work;
	struct unwind_buffer	*buffer;
	const struct pt_regs	*regs;
	unsigned long		trace_snapshots;
};

#endif /* _LINUX_UNWIND_DEFERRED_TYPES_H */
