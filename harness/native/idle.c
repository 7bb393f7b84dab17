// SPDX-License-Identifier: GPL-2.0
/* Stands in for the kernel's cache/idle.c, in a process that has one thread and no timers. */
#include <linux/unwind_cache.h>

#include "cache/table.h"

bool unwind_cache_exchange(struct mm_struct *mm, struct unwind_rule_cache *old,
			   struct unwind_rule_cache *new)
{
	return try_cmpxchg(&mm->unwind.cache, &old, new);
}

void __unwind_cache_exit_mm(struct mm_struct *mm)
{
	unwind_cache_free(mm->unwind.cache);
	mm->unwind.cache = NULL;
}
