// SPDX-License-Identifier: GPL-2.0
/* Takes stacks both ways, on the spot and deferred, wherever it is attached. */
#include <linux/bpf.h>
#include <linux/unwind_bpf.h>
#include <bpf/bpf_helpers.h>

#define DEPTH	32

struct bpf_unwinder {
	__s64 lost;
};

struct bpf_unwinder *bpf_unwinder_create(void *ring, __u32 depth) __ksym;
void bpf_unwinder_release(struct bpf_unwinder *unwinder) __ksym;
__s64 bpf_unwind_request(struct bpf_unwinder *unwinder) __ksym;

char LICENSE[] SEC("license") = "GPL";
static struct bpf_unwinder __kptr *kept SEC(".data.unwinder");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 17);
} deferred SEC(".maps"), immediate SEC(".maps");

SEC("syscall")
int setup(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_unwinder_create(&deferred, DEPTH);

	if (!unwinder)
		return -1;
	unwinder = bpf_kptr_xchg(&kept, unwinder);
	if (unwinder)
		bpf_unwinder_release(unwinder);
	return 0;
}

static __always_inline int take_stacks(void *ctx)
{
	struct bpf_unwinder *unwinder = kept;
	__u64 *ips;

	if (unwinder)
		bpf_unwind_request(unwinder);
	ips = bpf_ringbuf_reserve(&immediate, DEPTH * sizeof(*ips), 0);
	if (!ips)
		return 0;
	if (bpf_get_stack(ctx, ips, DEPTH * sizeof(*ips), BPF_F_USER_STACK) > 0)
		bpf_ringbuf_submit(ips, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(ips, BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("raw_tp/sched_switch")
int on_switch(void *ctx)
{
	return take_stacks(ctx);
}

SEC("raw_tp/nmi_handler")
int on_nmi(void *ctx)
{
	return take_stacks(ctx);
}
