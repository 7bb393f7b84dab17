/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Many loads from the memory of current, within one user-access window.  The caller turns page
 * faults off, loads with unsafe_get_user(), and ends with user_read_access_end().
 */
#ifndef _KERNEL_UNWIND_WINDOW_H
#define _KERNEL_UNWIND_WINDOW_H

#include <linux/minmax.h>
#include <linux/uaccess.h>

/* Turns an address that is not a user's into one that faults, even in speculation. */
static __always_inline unsigned long __user *unwind_words_at(unsigned long addr)
{
	if (can_do_masked_user_access())
		return mask_user_address((void __user *)addr);
	/* On s390, no address that a user access is given can reach the kernel. */
	if (IS_ENABLED(CONFIG_ALTERNATE_USER_ADDRESS_SPACE))
		return (unsigned long __user *)addr;
	return (unsigned long __user *)min(addr, TASK_SIZE_MAX);
}

/* Opens a window on the user addresses from @start on.  Returns whether it could. */
static __always_inline bool unwind_open_window(unsigned long start)
{
	if (can_do_masked_user_access()) {
		(void)masked_user_access_begin((void __user *)start);
		return true;
	}
	return user_read_access_begin((void __user *)start, TASK_SIZE_MAX - start);
}

#endif /* _KERNEL_UNWIND_WINDOW_H */
