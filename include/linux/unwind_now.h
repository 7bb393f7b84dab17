/* SPDX-License-Identifier: GPL-2.0 */
/* The user stack of current, for a tracer that cannot wait for it. */
#ifndef _LINUX_UNWIND_NOW_H
#define _LINUX_UNWIND_NOW_H

#include <linux/types.h>

unsigned int unwind_user_now(unsigned long *ips, unsigned int room, bool may_sleep);

#endif /* _LINUX_UNWIND_NOW_H */
