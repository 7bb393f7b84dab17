// SPDX-License-Identifier: GPL-2.0
/* The walk behind BPF_F_USER_STACK.  With NULL from here, the caller asks perf instead. */
#include <linux/bpf.h>
#include <linux/perf_regs.h>
#include <linux/sched/task_stack.h>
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

/* Returns how many frames it has put in @ips.  Sets *@stopped if perf's walk may get further. */
static u32 walk(u64 *ips, u32 room, bool may_sleep, bool *stopped)
{
	unsigned int status, nr = unwind_user_now((unsigned long *)ips, room, may_sleep, &status);

	*stopped = nr && nr < room &&
		   (status & UNWIND_USER_STATUS_END) != UNWIND_USER_END_OUTERMOST;
	return nr;
}

static u32 extend(u64 *ips, u32 nr, u32 room, const u64 *chain, u32 nr_chain)
{
	return unwind_user_extend((unsigned long *)ips, nr, room, (const unsigned long *)chain,
				  nr_chain);
}

/* Needs preemption off, and RCU. */
static void extend_by_perf(struct perf_callchain_entry *entry, u32 room)
{
	const struct perf_callchain_entry *chain =
		get_perf_callchain(current_pt_regs(), false, true, room, false, false);

	if (chain)
		entry->nr = extend(entry->ip, entry->nr, room, chain->ip, chain->nr);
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
	bool stopped;
	int rctx;

	entry = max_depth && is_wanted(flags) ? get_callchain_entry(&rctx) : NULL;
	if (!entry)
		return NULL;
	entry = perf_callchain_spare(entry);
	entry->nr = walk(entry->ip, max_depth, false, &stopped);
	put_callchain_entry(rctx);

	if (stopped)
		extend_by_perf(entry, max_depth);
	return entry->nr ? entry : NULL;
}

/**
 * bpf_user_stack_sleepable - walk, and wait for pages
 * @flags: The helper's.
 * @max_depth: At most sysctl_perf_event_max_stack.
 *
 * Context: Task context, with no lock that a page fault or a read from a file takes.
 * Return: NULL, or an entry for the caller to kfree().
 */
struct perf_callchain_entry *bpf_user_stack_sleepable(u64 flags, u32 max_depth)
{
	struct perf_callchain_entry *entry;
	bool stopped;

	if (!max_depth || !is_wanted(flags))
		return NULL;
	entry = kmalloc(struct_size(entry, ip, max_depth),
			GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!entry)
		return NULL;

	entry->nr = walk(entry->ip, max_depth, true, &stopped);
	if (stopped) {
		guard(preempt)();
		guard(rcu)();
		extend_by_perf(entry, max_depth);
	}
	if (entry->nr)
		return entry;
	kfree(entry);
	return NULL;
}

/**
 * bpf_user_stack_beside_sample - walk, and leave the sample's own callchain alone
 * @event: It has PERF_SAMPLE_CALLCHAIN, so perf's entry for this context is in use.
 * @sample: That callchain, or NULL.
 * @flags: The helper's.
 *
 * Context: A perf event's program.
 * Return: NULL, or a per-CPU entry that starts with PERF_CONTEXT_USER, as the sample's
 * user part does.
 */
struct perf_callchain_entry *
bpf_user_stack_beside_sample(struct perf_event *event, const struct perf_callchain_entry *sample,
			     u64 flags)
{
	u32 nr, room = min_t(u32, event->attr.sample_max_stack, sysctl_perf_event_max_stack), i = 0;
	struct perf_callchain_entry *entry;
	bool stopped;
	int rctx;

	/* The mark takes the place of a frame if there is no room for contexts. */
	room -= room && !sysctl_perf_event_max_contexts_per_stack;
	entry = room && sample && is_wanted(flags) ? get_callchain_entry(&rctx) : NULL;
	if (!entry)
		return NULL;
	entry = perf_callchain_spare(entry);
	entry->ip[0] = PERF_CONTEXT_USER;
	nr = walk(entry->ip + 1, room, false, &stopped);
	put_callchain_entry(rctx);

	while (stopped && i < sample->nr) {
		if (sample->ip[i++] == PERF_CONTEXT_USER) {
			nr = extend(entry->ip + 1, nr, room, sample->ip + i, sample->nr - i);
			break;
		}
	}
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
