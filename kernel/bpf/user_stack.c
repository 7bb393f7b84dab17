// SPDX-License-Identifier: GPL-2.0
/* The walk behind BPF_F_USER_STACK.  With NULL from here, the caller asks perf instead. */
#include <linux/bpf.h>
#include <linux/perf_regs.h>
#include <linux/slab.h>
#include <linux/sysctl.h>
#include <linux/unwind_now.h>

#include "user_stack.h"

static bool enabled __read_mostly = true;

/* SFrame has no 32-bit ABI, and a guest's stack is not current's. */
bool bpf_user_stack_wanted(u64 flags)
{
	return flags & BPF_F_USER_STACK && READ_ONCE(enabled) && is_user_task(current) &&
	       perf_reg_abi(current) == PERF_SAMPLE_REGS_ABI_64 && !perf_guest_state();
}

static bool fill(struct perf_callchain_entry *entry, u32 max_depth, bool may_sleep)
{
	entry->nr = unwind_user_now((unsigned long *)entry->ip, max_depth, may_sleep);
	return entry->nr;
}

/**
 * bpf_user_stack - walk with what is cached or resident
 * @flags: The helper's.
 * @max_depth: At most sysctl_perf_event_max_stack.
 *
 * Context: Any, with preemption off and under RCU.
 * Return: NULL, or a per-CPU entry that lasts as one from get_perf_callchain() does.
 */
struct perf_callchain_entry *bpf_user_stack(u64 flags, u32 max_depth)
{
	struct perf_callchain_entry *entry;
	bool filled;
	int rctx;

	entry = max_depth && bpf_user_stack_wanted(flags) ? get_callchain_entry(&rctx) : NULL;
	if (!entry)
		return NULL;
	filled = fill(entry, max_depth, false);
	put_callchain_entry(rctx);
	return filled ? entry : NULL;
}

/**
 * bpf_user_stack_sleepable - walk, and wait for pages
 * @flags: The helper's.
 * @max_depth: The most frames wanted.
 *
 * Context: Task context, with no lock that a page fault or a read from a file takes.
 * Return: NULL, or an entry for the caller to kfree().
 */
struct perf_callchain_entry *bpf_user_stack_sleepable(u64 flags, u32 max_depth)
{
	struct perf_callchain_entry *entry;

	if (!max_depth || !bpf_user_stack_wanted(flags))
		return NULL;
	entry = kmalloc(struct_size(entry, ip, max_depth),
			GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (entry && fill(entry, max_depth, true))
		return entry;
	kfree(entry);
	return NULL;
}

static struct ctl_table user_stack_sysctls[] = {
	{
		.procname	= "unwind_user_bpf",
		.data		= &enabled,
		.maxlen		= sizeof(enabled),
		.mode		= 0644,
		.proc_handler	= proc_dobool,
	},
};

static int __init bpf_user_stack_init(void)
{
	register_sysctl_init("kernel", user_stack_sysctls);
	return 0;
}
subsys_initcall(bpf_user_stack_init);
