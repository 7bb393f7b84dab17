// SPDX-License-Identifier: GPL-2.0
/* What the walk asks of the rest of the kernel, in a process that has none of these things. */
#include "cache.h"

u64 unwind_side_stamp(struct mm_struct *mm)
{
	return 0;
}

void unwind_side_restamp_all(void)
{
}

void unwind_side_done(struct unwind_side *side)
{
}

bool unwind_side_add_register(struct unwind_side *side, u64 pos, struct unwind_rule *rule,
			      bool look_up)
{
	return false;
}

int unwind_range_find_rule(struct unwind_reader *reader, unsigned long pc,
			   struct unwind_rule *rule, struct unwind_range_lookup *lookup)
{
	return -ENOENT;
}

bool unwind_cache_exchange(struct mm_struct *mm, struct unwind_cache *old,
			   struct unwind_cache *new)
{
	return try_cmpxchg(&mm->unwind_cache, &old, new);
}

int unwind_side_find_range_rule(struct unwind_side *side, struct unwind_reader *reader,
				const struct unwind_mapping *mapping, unsigned long addr,
				struct unwind_rule *rule)
{
	return -ENOENT;
}
