/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Deferred user stacks.  See Documentation/userspace-api/unwind-user.rst. */
#ifndef _UAPI_LINUX_UNWIND_USER_H
#define _UAPI_LINUX_UNWIND_USER_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * enum unwind_user_end - why the walk of a user stack ended
 * @UNWIND_USER_END_OUTERMOST: A table marks the last frame as the outermost, or
 *	the last frame is the one in which the kernel started the thread.
 *	Only this reason means that the stack is whole.
 * @UNWIND_USER_END_DEPTH: There are more frames than the tracer asked for.
 * @UNWIND_USER_END_NO_TABLE: No table covers the last frame, and the frame
 *	pointer, if the architecture has one, leads to no caller.
 * @UNWIND_USER_END_UNREADABLE: The stack or a table could not be read.
 * @UNWIND_USER_END_BAD_TABLE: The table for the last frame is malformed.
 * @UNWIND_USER_END_BAD_FRAME: The table's rule leads to no plausible caller.
 * @UNWIND_USER_END_RESOURCES: The walk ran out of memory, or reached a limit
 *	on the work that one walk may do.
 * @UNWIND_USER_END_EXEC: There are no frames, since exec has taken the old
 *	program away and the new one has not started.
 *
 * More reasons may be added.  All of them will mean an incomplete stack.
 */
enum unwind_user_end {
	UNWIND_USER_END_OUTERMOST	= 1,
	UNWIND_USER_END_DEPTH		= 2,
	UNWIND_USER_END_NO_TABLE	= 3,
	UNWIND_USER_END_UNREADABLE	= 4,
	UNWIND_USER_END_BAD_TABLE	= 5,
	UNWIND_USER_END_BAD_FRAME	= 6,
	UNWIND_USER_END_RESOURCES	= 7,
	UNWIND_USER_END_EXEC		= 8,
};

/* The status word of a stack.  Readers must ignore the bits that are not named here. */
#define UNWIND_USER_STATUS_END		0xff	/* mask for the enum unwind_user_end */
#define UNWIND_USER_STATUS_GUESSED	0x100	/* at least one frame is a guess */

/* Choose what follows ips[] in an event's PERF_RECORD_CALLCHAIN_DEFERRED. */
#define PERF_EVENT_IOC_DEFERRED_FORMAT	_IO('$', 0x53)
#define PERF_DEFERRED_FORMAT_STATUS	0x1	/* the status word, as a __u64 */
/*
 * Let the kernel put a whole and proven stack in the event's sample, if that is cheaper than
 * to defer it.  Its frames then follow two PERF_CONTEXT_USER markers, and it has no cookie.
 */
#define PERF_DEFERRED_FORMAT_IN_SAMPLE	0x2

/* Write the stacks of the tasks that were sampled and are still in the kernel. */
#define PERF_EVENT_IOC_DEFERRED_FLUSH	_IO('$', 0x54)
#define PERF_DEFERRED_FLUSH_NOWAIT	0x1	/* fail with EAGAIN rather than wait */

#endif /* _UAPI_LINUX_UNWIND_USER_H */
