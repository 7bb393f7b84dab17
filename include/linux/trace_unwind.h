/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks of ftrace's deferred user stacks that are called from outside kernel/trace. */
#ifndef _LINUX_TRACE_UNWIND_H
#define _LINUX_TRACE_UNWIND_H

#include <linux/types.h>

#if defined(CONFIG_TRACING) && defined(CONFIG_UNWIND_USER)
void trace_unwind_change_pid(pid_t old_pid);
#else
static inline void trace_unwind_change_pid(pid_t old_pid) { }
#endif

#endif /* _LINUX_TRACE_UNWIND_H */
