// SPDX-License-Identifier: GPL-2.0
/*
 * Where a stack begins.  The code there tends to have no rule, or one that is for
 * another thread, but the kernel knows with which registers it started the task.
 */
#include <linux/auxvec.h>
#include <linux/math.h>
#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unwind_deferred.h>

#include <asm/unwind_user.h>

#include "internal.h"

/* The bytes of code in which a new thread finds out that it is not its parent. */
#define FORK_CODE	16
/* By its first call, start-up code has come this far. */
#define START_CODE	64

/**
 * unwind_deferred_new_stack - note where the stack of a new task begins
 * @child: Not yet running, and with a user stack that is not its parent's.
 *
 * Context: Any, after copy_thread().
 */
void unwind_deferred_new_stack(struct task_struct *child)
{
	child->unwind.start_pc = instruction_pointer(task_pt_regs(child));
	child->unwind.start_sp = arch_unwind_user_address(user_stack_pointer(task_pt_regs(child)));
}

/* Whether @frame has just come out of clone(), where a table speaks of the parent. */
bool unwind_is_new_thread(const struct unwind_reader *reader, const struct unwind_frame *frame)
{
	const struct unwind_task *info = &reader->task->unwind;

	return frame->exact && frame->regs[abi.sp] == info->start_sp && info->start_sp &&
	       frame->pc - info->start_pc < FORK_CODE;
}

/* prctl(PR_SET_MM) can rewrite the vector at any time, which only misleads the task's tracer. */
static unsigned long program_entry(const struct mm_struct *mm, unsigned int word_size)
{
	const unsigned long *wide = mm->saved_auxv;
	const u32 *narrow = (const u32 *)wide;
	unsigned int i;

	for (i = 0; i < AT_VECTOR_SIZE - 1; i += 2) {
		if (word_size == sizeof(*wide) && READ_ONCE(wide[i]) == AT_ENTRY)
			return READ_ONCE(wide[i + 1]);
		if (word_size == sizeof(*narrow) && READ_ONCE(narrow[i]) == AT_ENTRY)
			return READ_ONCE(narrow[i + 1]);
	}
	return 0;
}

/* Whether start-up code that began with the stack pointer @start can have made @frame. */
static bool is_near(const struct unwind_frame *frame, unsigned long start)
{
	if (frame->known & BIT(abi.sp))
		return abs_diff(frame->regs[abi.sp], start) <= UNWIND_USER_START_STACK;
	/* It ends the chain of frame records. */
	return frame->regs[abi.sp] <= start && frame->known & BIT(abi.fp) && !frame->regs[abi.fp];
}

/* Whether @frame, from which no rule leads on, is the one that the task started in. */
bool unwind_is_first_frame(const struct unwind_reader *reader, const struct unwind_frame *frame)
{
	unsigned long sp = frame->regs[abi.sp], start_stack = READ_ONCE(reader->mm->start_stack);
	const struct unwind_task *info = &reader->task->unwind;

	/* There is only argc above it. */
	if (sp == start_stack && (frame->known & BIT(abi.sp) || !frame->exact))
		return true;
	if (frame->exact)
		return false;

	if (is_near(frame, info->start_sp) && frame->pc - info->start_pc < START_CODE)
		return true;
	return sp <= start_stack && is_near(frame, start_stack) &&
	       frame->pc - program_entry(reader->mm, frame->word_size) < START_CODE;
}
