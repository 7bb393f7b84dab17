/* SPDX-License-Identifier: GPL-2.0 */
/* For the <asm/unwind_user.h> of an architecture whose pointers are plain addresses. */
#ifndef _ASM_GENERIC_UNWIND_USER_UNTAGGED_H
#define _ASM_GENERIC_UNWIND_USER_UNTAGGED_H

#include <linux/compiler.h>
#include <linux/types.h>

/**
 * arch_unwind_user_address - strip a word of its tag and signature
 * @word: From a user register or stack.
 *
 * Context: Any, also within a user-access window.
 * Return: The address.  It is a user's only if @word was.
 */
static __always_inline unsigned long arch_unwind_user_address(unsigned long word)
{
	return word;
}

/**
 * arch_unwind_user_stop_tag_checks - let the walk read user memory whatever its tags
 *
 * Context: Any.  The caller does not sleep until it has resumed them.
 * Return: The argument for arch_unwind_user_resume_tag_checks().
 */
static __always_inline bool arch_unwind_user_stop_tag_checks(void)
{
	return false;
}

static __always_inline void arch_unwind_user_resume_tag_checks(bool checked)
{
}

#endif /* _ASM_GENERIC_UNWIND_USER_UNTAGGED_H */
