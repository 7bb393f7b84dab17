/* SPDX-License-Identifier: GPL-2.0 */
/* For stackmap.c: the stack of current by SFrame tables, in place of frame pointers. */
#ifndef _KERNEL_BPF_USER_STACK_H
#define _KERNEL_BPF_USER_STACK_H

#include <linux/perf_event.h>

#ifdef CONFIG_UNWIND_USER_NOW

struct perf_callchain_entry *bpf_user_stack(u64 flags, u32 max_depth);
struct perf_callchain_entry *bpf_user_stack_sleepable(u64 flags, u32 max_depth);
struct perf_callchain_entry *
bpf_user_stack_beside_sample(struct perf_event *event, const struct perf_callchain_entry *sample,
			     u64 flags);

#else

static inline struct perf_callchain_entry *bpf_user_stack(u64 flags, u32 max_depth)
{
	return NULL;
}

static inline struct perf_callchain_entry *bpf_user_stack_sleepable(u64 flags, u32 max_depth)
{
	return NULL;
}

static inline struct perf_callchain_entry *
bpf_user_stack_beside_sample(struct perf_event *event, const struct perf_callchain_entry *sample,
			     u64 flags)
{
	return NULL;
}

#endif /* CONFIG_UNWIND_USER_NOW */

#endif /* _KERNEL_BPF_USER_STACK_H */
