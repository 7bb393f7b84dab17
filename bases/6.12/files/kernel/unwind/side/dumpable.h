/* SPDX-License-Identifier: GPL-2.0 */
/* Who may look into an address space.  Both functions can be called in any context. */
#ifndef _KERNEL_UNWIND_SIDE_DUMPABLE_H
#define _KERNEL_UNWIND_SIDE_DUMPABLE_H

#include <linux/sched/coredump.h>

/* Whether the owner of the process may debug it */
static inline bool side_is_dumpable(struct mm_struct *mm)
{
	return get_dumpable(mm) == SUID_DUMP_USER;
}

/* The namespace in which CAP_SYS_PTRACE overrides side_is_dumpable() */
static inline struct user_namespace *side_user_ns(struct mm_struct *mm)
{
	return mm->user_ns;
}

#endif /* _KERNEL_UNWIND_SIDE_DUMPABLE_H */
