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

int unwind_elf_find_rule(struct unwind_elf *elf, u64 pos, struct unwind_rule *rule)
{
	return -ENOENT;
}

bool unwind_is_new_thread(const struct unwind_reader *reader, const struct unwind_frame *frame)
{
	return false;
}

bool unwind_is_first_frame(const struct unwind_reader *reader, const struct unwind_frame *frame)
{
	return false;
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
