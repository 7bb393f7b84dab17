// SPDX-License-Identifier: GPL-2.0
/* The stack helpers, as any program uses them, from each kind of program. */
#include "programs.h"

#define DEPTH	256

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(key_size, sizeof(__u32));
	/* The test sets its value_size, which kernel.perf_event_max_stack limits. */
	__uint(max_entries, 64);
} stacks SEC(".maps");

__u64 skip;
/* The test sets armed.  The next event clears it, and fills in the results below. */
int armed;
long size, id, build_id_size;
__u64 ips[DEPTH];
struct bpf_stack_build_id build_ids[DEPTH];

static __always_inline int take(void *ctx, int may_sleep)
{
	__u64 flags = BPF_F_USER_STACK | skip;

	if (!is_subject() || !armed)
		return 0;
	armed = 0;
	size = bpf_get_stack(ctx, ips, sizeof(ips), flags);
	/*
	 * A sleepable program would read build IDs under mmap_lock, which lockdep reports on
	 * some file systems.
	 */
	if (may_sleep)
		return 0;
	build_id_size = bpf_get_stack(ctx, build_ids, sizeof(build_ids),
				      flags | BPF_F_USER_BUILD_ID);
	id = bpf_get_stackid(ctx, &stacks, flags | BPF_F_REUSE_STACKID);
	return 0;
}

SEC("tp/syscalls/sys_enter_getppid")
int on_getppid(void *ctx)
{
	return take(ctx, 0);
}

/* sched_switch also fires when the thread is preempted, so check that it is going to sleep. */
SEC("raw_tp/sched_switch")
int on_sleep(struct bpf_raw_tracepoint_args *ctx)
{
	return ctx->args[0] || !ctx->args[3] ? 0 : take(ctx, 0);
}

SEC("raw_tp/vm_unmapped_area")
int under_mmap_lock(void *ctx)
{
	return take(ctx, 0);
}

long irq_works;

SEC("raw_tp/irq_work_exit")
int after_irq_work(void *ctx)
{
	static __u64 ignored[DEPTH];

	if (is_subject() && ++irq_works < 1000)
		bpf_get_stack(ctx, ignored, sizeof(ignored), BPF_F_USER_STACK);
	return 0;
}

SEC("perf_event")
int on_event(void *ctx)
{
	return take(ctx, 0);
}

__u64 kernel_ips[2][DEPTH];

SEC("perf_event")
int between_kernel_stacks(void *ctx)
{
	bpf_get_stack(ctx, kernel_ips[0], sizeof(kernel_ips[0]), 0);
	take(ctx, 0);
	bpf_get_stack(ctx, kernel_ips[1], sizeof(kernel_ips[1]), 0);
	return 0;
}

SEC("uprobe")
int on_uprobe(void *ctx)
{
	return take(ctx, 0);
}

/* The program stays armed, so the results are those of the last trap. */
SEC("raw_tp/notifier_run")
int on_trap(void *ctx)
{
	if (is_subject() && armed) {
		take(ctx, 0);
		armed = 1;
	}
	return 0;
}

SEC("uretprobe")
int disarm(void *ctx)
{
	armed = 0;
	return 0;
}

SEC("uprobe.s")
int on_uprobe_sleepable(void *ctx)
{
	return take(ctx, 1);
}
