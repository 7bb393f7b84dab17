/* SPDX-License-Identifier: GPL-2.0 */
/* The user stack of current, for a tracer that cannot wait until the return to user space. */
#ifndef _LINUX_UNWIND_IMMEDIATE_H
#define _LINUX_UNWIND_IMMEDIATE_H

#include <linux/types.h>
#include <uapi/linux/unwind_user.h>

unsigned int unwind_user_immediate(unsigned long *ips, unsigned int room, bool may_sleep,
				   unsigned int *status);
bool unwind_user_may_extend(const unsigned long *ips, unsigned int nr);
unsigned int unwind_user_extend(unsigned long *ips, unsigned int nr, unsigned int room,
				const unsigned long *chain, unsigned int nr_chain);

#endif /* _LINUX_UNWIND_IMMEDIATE_H */
