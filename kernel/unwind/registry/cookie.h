/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_UNWIND_COOKIE_H
#define _KERNEL_UNWIND_COOKIE_H

#include <linux/types.h>

/*
 * A task takes this many consecutive cookies at a time, so that it rarely touches the global
 * counter.
 */
#define UNWIND_COOKIE_BATCH	1024UL

u64 unwind_take_cookies(void);

#endif /* _KERNEL_UNWIND_COOKIE_H */
