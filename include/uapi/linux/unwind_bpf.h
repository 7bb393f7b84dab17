/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Deferred user stacks for BPF programs.  See Documentation/bpf/user-stacks.rst. */
#ifndef _UAPI_LINUX_UNWIND_BPF_H
#define _UAPI_LINUX_UNWIND_BPF_H

#include <linux/types.h>

/**
 * struct bpf_unwind_record - a user stack in a ring buffer map
 * @cookie: What bpf_unwind_request() returned.
 * @tid: The thread, as bpf_get_current_pid_tgid() numbers it.
 * @pid: Its process.
 * @status: UNWIND_USER_STATUS_* of <linux/unwind_user.h>.
 * @nr: How many @ips there are.  May be 0.
 * @ips: The pc, then return addresses, innermost first.
 */
struct bpf_unwind_record {
	__u64	cookie;
	__u32	tid;
	__u32	pid;
	__u32	status;
	__u32	nr;
	__u64	ips[];
};

#endif /* _UAPI_LINUX_UNWIND_BPF_H */
