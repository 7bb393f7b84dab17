// SPDX-License-Identifier: GPL-2.0
/*
 * The immediate walk for BPF's stack helpers, when they are given BPF_F_USER_STACK.
 * If a function here returns NULL, the helper falls back on perf's frame-pointer walker.
 */
#include <linux/bpf.h>
#include <linux/perf_regs.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/sysctl.h>
#include <linux/unwind_immediate.h>

#include "user_stack.h"

static bool enabled __read_mostly = true;

/*
 * Returns whether the immediate walk applies.  It does not for a 32-bit task, which has no
 * SFrame ABI, or for a sample in a guest, which is not about current's stack.
 */
static bool can_walk(u64 flags)
{
	return flags & BPF_F_USER_STACK && READ_ONCE(enabled) && is_user_task(current) &&
	       perf_reg_abi(current) == PERF_SAMPLE_REGS_ABI_64 && !perf_guest_state();
}

/* Returns the number of frames stored in @ips. */
static u32 walk(u64 *ips, u32 room, bool may_sleep, unsigned int *status)
{
	return unwind_user_immediate((unsigned long *)ips, room, may_sleep, status);
}

/* Whether a walk has ended early with room to spare, so that perf's walker may find more */
static bool is_cut_short(u32 nr, u32 room, unsigned int status)
{
	return nr && nr < room && (status & UNWIND_USER_STATUS_END) != UNWIND_USER_END_OUTERMOST;
}

static u32 extend(u64 *ips, u32 nr, u32 room, const u64 *chain, u32 nr_chain)
{
	return unwind_user_extend((unsigned long *)ips, nr, room, (const unsigned long *)chain,
				  nr_chain);
}

/* Appends the further frames that perf's walker finds.  Needs RCU, and preemption off. */
static void extend_by_perf(struct perf_callchain_entry *entry, u32 room, unsigned int status)
{
	const struct perf_callchain_entry *chain;

	/* A walk that has followed frame pointers may have come to the end of their chain. */
	if (status & UNWIND_USER_STATUS_GUESSED &&
	    !unwind_user_may_extend((unsigned long *)entry->ip, entry->nr))
		return;
	chain = get_perf_callchain(current_pt_regs(), false, true, room, false, false);
	if (chain)
		entry->nr = extend(entry->ip, entry->nr, room, chain->ip, chain->nr);
}

/**
 * bpf_user_stack - walk the user stack of current, using only resident pages
 * @flags: The flags that the program passed to the helper.
 * @max_depth: The most frames to return, at most sysctl_perf_event_max_stack.
 *
 * Context: Any, with preemption off and under RCU.
 * Return: NULL, or a per-CPU entry that stays valid as long as an entry from
 * get_perf_callchain() would.
 */
struct perf_callchain_entry *bpf_user_stack(u64 flags, u32 max_depth)
{
	struct perf_callchain_entry *entry;
	unsigned int status;
	int rctx;

	entry = max_depth && can_walk(flags) ? get_callchain_entry(&rctx) : NULL;
	if (!entry)
		return NULL;
	entry = perf_callchain_spare(entry);
	entry->nr = walk(entry->ip, max_depth, false, &status);
	put_callchain_entry(rctx);

	if (is_cut_short(entry->nr, max_depth, status))
		extend_by_perf(entry, max_depth, status);
	return entry->nr ? entry : NULL;
}

/**
 * bpf_user_stack_sleepable - walk the user stack of current, waiting for pages
 * @flags: The flags that the program passed to the helper.
 * @max_depth: The most frames to return, at most sysctl_perf_event_max_stack.
 *
 * Context: Task context, with no lock that a page fault or a read from a file takes.
 * Return: NULL, or an entry for the caller to kfree().
 */
struct perf_callchain_entry *bpf_user_stack_sleepable(u64 flags, u32 max_depth)
{
	struct perf_callchain_entry *entry;
	unsigned int status;

	if (!max_depth || !can_walk(flags))
		return NULL;
	entry = kmalloc(struct_size(entry, ip, max_depth),
			GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!entry)
		return NULL;

	entry->nr = walk(entry->ip, max_depth, true, &status);
	if (is_cut_short(entry->nr, max_depth, status)) {
		guard(preempt)();
		guard(rcu)();
		extend_by_perf(entry, max_depth, status);
	}
	if (entry->nr)
		return entry;
	kfree(entry);
	return NULL;
}

/**
 * bpf_user_stack_beside_sample - walk the user stack without overwriting a sample's callchain
 * @event: An event with PERF_SAMPLE_CALLCHAIN, whose sample occupies perf's per-CPU entry.
 * @sample: The callchain of the sample, or NULL.
 * @flags: The flags that the program passed to the helper.
 *
 * Context: The BPF program that is attached to @event.
 * Return: NULL, or a per-CPU entry that starts with PERF_CONTEXT_USER, as the sample's
 * user part does.
 */
struct perf_callchain_entry *
bpf_user_stack_beside_sample(struct perf_event *event, const struct perf_callchain_entry *sample,
			     u64 flags)
{
	u32 nr, room = min_t(u32, event->attr.sample_max_stack, sysctl_perf_event_max_stack), i = 0;
	struct perf_callchain_entry *entry;
	unsigned int status;
	int rctx;

	/*
	 * If perf reserves no room for context markers, PERF_CONTEXT_USER takes the place of a
	 * frame.
	 */
	room -= room && !sysctl_perf_event_max_contexts_per_stack;
	entry = room && sample && can_walk(flags) ? get_callchain_entry(&rctx) : NULL;
	if (!entry)
		return NULL;
	entry = perf_callchain_spare(entry);
	entry->ip[0] = PERF_CONTEXT_USER;
	nr = walk(entry->ip + 1, room, false, &status);
	put_callchain_entry(rctx);

	while (is_cut_short(nr, room, status) && i < sample->nr) {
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
