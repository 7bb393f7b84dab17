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
static bool is_wanted(u64 flags)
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

	entry = max_depth && is_wanted(flags) ? get_callchain_entry(&rctx) : NULL;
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

	if (!max_depth || !is_wanted(flags))
		return NULL;
	entry = kmalloc(struct_size(entry, ip, max_depth),
			GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (entry && fill(entry, max_depth, true))
		return entry;
	kfree(entry);
	return NULL;
}

/**
 * bpf_user_stack_beside_sample - walk, and leave the sample's own callchain alone
 * @event: It has PERF_SAMPLE_CALLCHAIN, so perf's entry for this context is in use.
 * @flags: The helper's.
 *
 * Context: A perf event's program.  bpf_prog_active keeps those from nesting.
 * Return: A per-CPU entry, which starts with PERF_CONTEXT_USER as the sample's user
 * part does.  NULL if the sample's could be the longer.
 */
struct perf_callchain_entry *bpf_user_stack_beside_sample(struct perf_event *event, u64 flags)
{
	/* The count, the mark and the frames */
	static DEFINE_PER_CPU(u64[2 + PERF_MAX_STACK_DEPTH], room);
	struct perf_callchain_entry *entry = (void *)this_cpu_ptr(&room);
	unsigned int nr;

	if (!is_wanted(flags) ||
	    (event->attr.sample_max_stack > PERF_MAX_STACK_DEPTH && !event->attr.defer_callchain))
		return NULL;
	entry->ip[0] = PERF_CONTEXT_USER;
	nr = unwind_user_now((unsigned long *)entry->ip + 1, PERF_MAX_STACK_DEPTH, false);
	entry->nr = 1 + nr;
	return nr ? entry : NULL;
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
