/* SPDX-License-Identifier: GPL-2.0 */
/* A BPF program that calls bpf_get_stack(), for tests that are built without libbpf. */
#ifndef SELFTESTS_UNWIND_STACK_PROG_H
#define SELFTESTS_UNWIND_STACK_PROG_H

#include <linux/bpf.h>

/* What the last call gave. */
struct prog_stack {
	__s64	size;		/* in bytes, or a negative errno */
	__u64	ips[255];
};

/* @flags are the helper's.  The event keeps its samples.  Returns NULL if it fails. */
const volatile struct prog_stack *stack_prog_attach(int event, enum bpf_prog_type type, int flags);

#endif /* SELFTESTS_UNWIND_STACK_PROG_H */
