// SPDX-License-Identifier: GPL-2.0
/*
 * Recognizing the outermost frame of a stack.  The entry code of a program or thread often has
 * no rule, or, after clone(), a rule that is right only for the parent thread.  But the kernel
 * knows with which registers it started the task.
 */
#include <linux/auxvec.h>
#include <linux/math.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "stack_base.h"

/* Entry code makes its first call within this many bytes. */
#define START_CODE	64

/**
 * unwind_walk_fork - set up the walk's state in a new task
 * @child: Not yet running.  It has a copy of its parent's state.
 * @new_stack: The child was given a user stack of its own.
 *
 * Context: Any, after copy_thread().
 */
void unwind_walk_fork(struct task_struct *child, bool new_stack)
{
	struct unwind_walk_task *info = &child->unwind_walk;

	info->waits_repaid_at = 0;
	if (!new_stack)
		return;
	info->start_pc = instruction_pointer(task_pt_regs(child));
	info->start_sp = arch_unwind_user_address(user_stack_pointer(task_pt_regs(child)));
}

/**
 * unwind_walk_exec - forget the stack that current had in its last program
 *
 * Context: Any, before the new program's stack can be walked.
 */
void unwind_walk_exec(void)
{
	current->unwind_walk.start_sp = 0;
}

/* Returns AT_ENTRY from the auxiliary vector.  Forging it can only mislead a tracer. */
static unsigned long program_entry(const struct mm_struct *mm, unsigned int word_size)
{
	const unsigned long *wide = mm->saved_auxv, *end = wide + AT_VECTOR_SIZE - 1;
	const u32 *narrow = (const u32 *)wide;

	for (; word_size == sizeof(*wide) && wide < end; wide += 2)
		if (READ_ONCE(*wide) == AT_ENTRY)
			return READ_ONCE(wide[1]);
	for (; word_size == sizeof(*narrow) && narrow < (const u32 *)end; narrow += 2)
		if (READ_ONCE(*narrow) == AT_ENTRY)
			return READ_ONCE(narrow[1]);
	return 0;
}

/* Whether entry code that began with the stack pointer @start can have made @frame */
static __always_inline bool is_near(const struct unwind_frame *frame, unsigned long start)
{
	/*
	 * If sp is only a lower bound, its distance from @start is not known.  Look instead for
	 * the null frame pointer with which entry code ends the chain of frame records.
	 */
	if (!(frame->known & BIT(UNWIND_SP)))
		return frame->regs[UNWIND_SP] <= start && frame->known & BIT(UNWIND_FP) &&
		       !frame->regs[UNWIND_FP];
	return abs_diff(frame->regs[UNWIND_SP], start) <= UNWIND_USER_START_STACK;
}

/* Whether @frame, for which no rule gives a caller, is the one that the task started in */
bool unwind_is_stack_base(const struct unwind_reader *reader, const struct unwind_frame *frame)
{
	unsigned long sp = frame->regs[UNWIND_SP], start_stack = READ_ONCE(reader->mm->start_stack);
	const struct unwind_walk_task *info = &reader->task->unwind_walk;

	/* Above start_stack lie only the program's arguments, so there can be no caller. */
	if (sp == start_stack && (frame->known & BIT(UNWIND_SP) || !frame->exact))
		return true;
	if (frame->exact)
		return false;

	if (is_near(frame, info->start_sp) && frame->pc - info->start_pc < START_CODE)
		return true;
	return sp <= start_stack && is_near(frame, start_stack) &&
	       frame->pc - program_entry(reader->mm, frame->word_size) < START_CODE;
}
