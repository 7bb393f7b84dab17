/* SPDX-License-Identifier: GPL-2.0 */
/* For the BPF programs of the tests. */
#ifndef SELFTESTS_UNWIND_BPF_PROGRAMS_H
#define SELFTESTS_UNWIND_BPF_PROGRAMS_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

/* The one thread that is traced. */
__u32 tid;

static __always_inline int is_subject(void)
{
	return (__u32)bpf_get_current_pid_tgid() == tid;
}

#endif /* SELFTESTS_UNWIND_BPF_PROGRAMS_H */
