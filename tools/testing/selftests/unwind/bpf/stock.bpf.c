// SPDX-License-Identifier: GPL-2.0
/*
 * For stock_test.c: calls bpf_get_stack() and bpf_get_stackid() when the traced program faults
 * on @page.
 */
#include <linux/bpf_perf_event.h>

#include "programs.h"

#define DEPTH	127

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, DEPTH * sizeof(__u64));
	__uint(max_entries, 16);
} stacks SEC(".maps");

__u64 page;
/*
 * If set, on_sample() calls the helpers, and otherwise on_fault() does.  The event of
 * on_sample() also records perf's own callchain, which sends the helpers down another path in
 * the kernel.
 */
int beside_sample;
/* Selects which helper runs first, since the first fills the rule cache for the second. */
int id_first;
/* The test sets armed.  The next event clears it, and fills in the results below. */
int armed;
long size, id;
__u64 ips[DEPTH];

static __always_inline void take(void *ctx)
{
	const __u64 id_flags = BPF_F_USER_STACK | BPF_F_REUSE_STACKID;

	armed = 0;
	if (id_first)
		id = bpf_get_stackid(ctx, &stacks, id_flags);
	size = bpf_get_stack(ctx, ips, sizeof(ips), BPF_F_USER_STACK);
	if (!id_first)
		id = bpf_get_stackid(ctx, &stacks, id_flags);
}

SEC("perf_event")
int on_fault(struct bpf_perf_event_data *ctx)
{
	if (ctx->addr == page && armed && !beside_sample)
		take(ctx);
	return 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	if (ctx->addr != page)
		return 0;
	if (armed && beside_sample)
		take(ctx);
	/* Lets perf record its own callchain. */
	return 1;
}
