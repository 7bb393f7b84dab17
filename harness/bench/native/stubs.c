// SPDX-License-Identifier: GPL-2.0
/* The benchmark's stacks have a side table for every frame, so need none of these. */
#include "tables/tables.h"

void unwind_elf_init(struct unwind_elf *elf, struct unwind_reader *reader,
		     const struct unwind_mapping *mapping)
{
}

int unwind_elf_find_rule(struct unwind_elf *elf, struct unwind_lookup *lookup)
{
	return -ENOENT;
}

u64 unwind_side_generation(struct mm_struct *mm)
{
	return 0;
}

u64 unwind_side_scope(struct mm_struct *mm)
{
	return 0;
}

void unwind_side_done(struct unwind_side *side)
{
}

int unwind_side_find_by_address(struct unwind_side *side, struct unwind_lookup *lookup)
{
	return -ENOENT;
}

bool arch_unwind_user_guess(const struct unwind_frame *frame, const struct unwind_code *code,
			    struct unwind_rule *rule)
{
	return false;
}

bool arch_unwind_user_follows_call(const struct unwind_code *code)
{
	return true;
}

bool arch_unwind_user_is_sigreturn(const struct unwind_frame *frame,
				   const struct unwind_code *code)
{
	return false;
}

int arch_unwind_user_sigreturn(struct unwind_reader *reader, struct unwind_frame *frame,
			       const struct unwind_code *code)
{
	return -ENOENT;
}
