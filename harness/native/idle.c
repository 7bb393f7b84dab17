// SPDX-License-Identifier: GPL-2.0
/* Stands in for the kernel's cache/idle.c and share.c, with one thread and no other process. */
#include <linux/unwind_cache.h>

#include "cache/region.h"
#include "cache/share.h"

struct unwind_rule_set *unwind_set_get_shared(const struct unwind_region *region,
					      const struct file *file, u64 offset, u64 scope,
					      bool may_sleep)
{
	return unwind_set_alloc(may_sleep);
}

void unwind_set_put(struct unwind_rule_set *set, bool keep)
{
	if (!--set->users.counter)
		unwind_set_free(set);
}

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
