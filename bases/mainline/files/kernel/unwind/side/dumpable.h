/* SPDX-License-Identifier: GPL-2.0 */
/* Who may look into an address space.  Both functions can be called in any context. */
#ifndef _KERNEL_UNWIND_SIDE_DUMPABLE_H
#define _KERNEL_UNWIND_SIDE_DUMPABLE_H

#include <linux/mm_types.h>
#include <linux/sched/exec_state.h>

/* Whether the owner of the process may debug it */
static inline bool side_is_dumpable(struct mm_struct *mm)
{
	return mm->exec_state && READ_ONCE(mm->exec_state->dumpable) == TASK_DUMPABLE_OWNER;
}

/* The namespace in which CAP_SYS_PTRACE overrides side_is_dumpable() */
static inline struct user_namespace *side_user_ns(struct mm_struct *mm)
{
	return mm->exec_state ? mm->exec_state->user_ns : &init_user_ns;
}

#endif /* _KERNEL_UNWIND_SIDE_DUMPABLE_H */
