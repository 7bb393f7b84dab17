/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the helpers in stackmap.c walk the user stack of current with SFrame tables. */
#ifndef _KERNEL_BPF_USER_STACK_H
#define _KERNEL_BPF_USER_STACK_H

#include <linux/perf_event.h>

#ifdef CONFIG_UNWIND_USER_ATOMIC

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

#endif /* CONFIG_UNWIND_USER_ATOMIC */

#endif /* _KERNEL_BPF_USER_STACK_H */
