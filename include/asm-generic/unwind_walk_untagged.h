/* SPDX-License-Identifier: GPL-2.0 */
/* For the <asm/unwind_walk.h> of an architecture whose pointers are plain addresses. */
#ifndef _ASM_GENERIC_UNWIND_WALK_UNTAGGED_H
#define _ASM_GENERIC_UNWIND_WALK_UNTAGGED_H

#include <linux/compiler.h>
#include <linux/types.h>

/**
 * arch_unwind_user_address - strip a pointer of its memory tag and its signature
 * @word: A value from a user register or from the user stack.
 *
 * Context: Any, also within a user-access window.
 * Return: The plain address.  A kernel address never turns into a user address.
 */
static __always_inline unsigned long arch_unwind_user_address(unsigned long word)
{
	return word;
}

/**
 * arch_unwind_user_stop_tag_checks - let the walk read user memory whatever its tags
 *
 * Context: Any.  The caller must not sleep until it has resumed the checks.
 * Return: The argument for arch_unwind_user_resume_tag_checks().
 */
static __always_inline bool arch_unwind_user_stop_tag_checks(void)
{
	return false;
}

/**
 * arch_unwind_user_resume_tag_checks - undo arch_unwind_user_stop_tag_checks()
 * @checked: The value which that function returned.
 *
 * Context: Any.
 */
static __always_inline void arch_unwind_user_resume_tag_checks(bool checked)
{
}

#endif /* _ASM_GENERIC_UNWIND_WALK_UNTAGGED_H */
