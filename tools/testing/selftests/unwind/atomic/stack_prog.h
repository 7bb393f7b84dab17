/* SPDX-License-Identifier: GPL-2.0 */
/* A BPF program that calls bpf_get_stack(), for tests that are built without libbpf. */
#ifndef SELFTESTS_UNWIND_STACK_PROG_H
#define SELFTESTS_UNWIND_STACK_PROG_H

#include <linux/bpf.h>

/* The result of the last call to bpf_get_stack(). */
struct prog_stack {
	__s64	size;		/* in bytes, or a negative errno */
	__u64	ips[255];
};

/*
 * Attaches the program to @event, which still gets its samples.  @flags go to
 * bpf_get_stack().  Returns where the results appear, or NULL.
 */
const volatile struct prog_stack *stack_prog_attach(int event, enum bpf_prog_type type, int flags);

#endif /* SELFTESTS_UNWIND_STACK_PROG_H */
