/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frames of interpreters: what tracers and mm need.
 * See Documentation/core-api/unwind/interp.rst.
 */
#ifndef _LINUX_UNWIND_INTERP_H
#define _LINUX_UNWIND_INTERP_H

#include <linux/limits.h>
#include <linux/list.h>
#include <linux/mm_types.h>
#include <uapi/linux/unwind_interp.h>

struct unwind_stack;

/* For &unwind_tracer.name_queue, in a tracer that works for several processes */
#define UNWIND_INTERP_ANY_QUEUE	U64_MAX

#ifdef CONFIG_UNWIND_USER_INTERP

u64 unwind_interp_own_queue(void);
const struct unwind_interp_stack *unwind_interp_frames(const struct unwind_stack *stack, u64 queue);
void __unwind_interp_unmap(struct mm_struct *mm, unsigned long start, unsigned long end);

/**
 * unwind_interp_is_in - tell whether walks have found an interpreter in a process
 * @mm: The process.
 *
 * Context: Any.
 * Return: True if @mm has a known interpreter.  Walks find an interpreter before they cache
 * rules for its code, so on false, no fully cached stack of @mm has interpreter frames.
 */
static inline bool unwind_interp_is_in(const struct mm_struct *mm)
{
	return unlikely(!hlist_empty(&mm->unwind.interps));
}

/**
 * unwind_interp_unmap - forget the interpreters whose anchor variable has been unmapped
 * @mm: The address space.
 * @start: The first address that has been unmapped.
 * @end: The address after the last.
 *
 * Context: Task context.  Does not sleep.
 */
static inline void unwind_interp_unmap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	if (unwind_interp_is_in(mm))
		__unwind_interp_unmap(mm, start, end);
}

#else /* !CONFIG_UNWIND_USER_INTERP */

static inline u64 unwind_interp_own_queue(void) { return 0; }
static inline bool unwind_interp_is_in(const struct mm_struct *mm) { return false; }
static inline void unwind_interp_unmap(struct mm_struct *mm, unsigned long start,
				       unsigned long end) { }

static inline const struct unwind_interp_stack *
unwind_interp_frames(const struct unwind_stack *stack, u64 queue)
{
	return NULL;
}

#endif /* CONFIG_UNWIND_USER_INTERP */

#endif /* _LINUX_UNWIND_INTERP_H */
