/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Deferred user stacks for BPF programs.  See Documentation/bpf/user-stacks.rst. */
#ifndef _UAPI_LINUX_UNWIND_BPF_H
#define _UAPI_LINUX_UNWIND_BPF_H

#include <linux/types.h>

/**
 * struct bpf_unwind_record - a user stack in a ring buffer map
 * @cookie: The value that bpf_unwind_request() returned, or 0 from bpf_unwind_now().
 * @tid: The id of the thread, as in the low half of bpf_get_current_pid_tgid().
 * @pid: The id of the thread's process, as in the high half.
 * @status: Why the walk ended: see UNWIND_USER_STATUS_* in <linux/unwind_user.h>.
 * @nr: The number of entries in @ips, which may be 0.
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
