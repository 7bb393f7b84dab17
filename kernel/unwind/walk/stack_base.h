/* SPDX-License-Identifier: GPL-2.0 */
/* The stack base: the frame in which the kernel started a task. */
#ifndef _KERNEL_UNWIND_STACK_BASE_H
#define _KERNEL_UNWIND_STACK_BASE_H

#include <linux/minmax.h>
#include <linux/mm_types.h>
#include <linux/sched.h>

#include "../abi.h"

/* After clone(), the child branches away from its parent's code within this many bytes. */
#define UNWIND_FORK_CODE	16

/*
 * Returns whether @frame is that of a new thread that has just returned from clone().  The
 * table's rule for that code is right only for the parent.
 */
static inline bool unwind_is_new_thread(const struct unwind_reader *reader,
					const struct unwind_frame *frame)
{
	const struct unwind_walk_task *info = &reader->task->unwind_walk;

	return frame->exact && frame->regs[UNWIND_SP] == info->start_sp && info->start_sp &&
	       frame->pc - info->start_pc < UNWIND_FORK_CODE;
}

/* The lowest stack pointer, from @sp upwards, at which a frame could be a stack base */
static __always_inline unsigned long unwind_next_stack_base(const struct unwind_reader *reader,
							    unsigned long sp)
{
	unsigned long thread = reader->task->unwind_walk.start_sp;
	unsigned long program = READ_ONCE(reader->mm->start_stack);

	return min(thread + UNWIND_USER_START_STACK >= sp ? thread : ULONG_MAX,
		   program >= sp ? program : ULONG_MAX) - UNWIND_USER_START_STACK;
}

bool unwind_is_stack_base(const struct unwind_reader *reader, const struct unwind_frame *frame);

#endif /* _KERNEL_UNWIND_STACK_BASE_H */
