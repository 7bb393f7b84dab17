// SPDX-License-Identifier: GPL-2.0
/* Programs for with-bpf.c. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define DEPTH	127

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, DEPTH * sizeof(__u64));
	__uint(max_entries, 4096);
} stacks SEC(".maps");

__u64 ips[DEPTH];
/* The last call's result */
long size;

SEC("tp/syscalls/sys_enter_getppid")
int nothing(void *ctx)
{
	return 0;
}

SEC("tp/syscalls/sys_enter_getppid")
int get_stack(void *ctx)
{
	size = bpf_get_stack(ctx, ips, sizeof(ips), BPF_F_USER_STACK);
	return 0;
}

SEC("tp/syscalls/sys_enter_getppid")
int get_stackid(void *ctx)
{
	bpf_get_stackid(ctx, &stacks, BPF_F_USER_STACK | BPF_F_REUSE_STACKID);
	return 0;
}
