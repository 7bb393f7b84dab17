/* SPDX-License-Identifier: GPL-2.0 */
/* The user stack of current, for a tracer that cannot wait for it. */
#ifndef _LINUX_UNWIND_NOW_H
#define _LINUX_UNWIND_NOW_H

#include <linux/types.h>
#include <uapi/linux/unwind_user.h>

unsigned int unwind_user_now(unsigned long *ips, unsigned int room, bool may_sleep,
			     unsigned int *status);
unsigned int unwind_user_extend(unsigned long *ips, unsigned int nr, unsigned int room,
				const unsigned long *chain, unsigned int nr_chain);

#endif /* _LINUX_UNWIND_NOW_H */
