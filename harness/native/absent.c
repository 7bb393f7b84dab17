// SPDX-License-Identifier: GPL-2.0
/* What the walk asks of the rest of the kernel, in a process that has none of these things. */
#include "internal.h"

u64 unwind_side_stamp(struct mm_struct *mm)
{
	return 0;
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
			   struct unwind_rule *rule, bool *fluid)
{
	return -ENOENT;
}

void unwind_elf_init(struct unwind_elf *elf, struct unwind_reader *reader,
		     const struct unwind_mapping *mapping)
{
}
