/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Supplying SFrame tables for files.  See Documentation/userspace-api/unwind-side.rst. */
#ifndef _UAPI_LINUX_UNWIND_SIDE_H
#define _UAPI_LINUX_UNWIND_SIDE_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Flags of prctl(PR_SUPPLY_SFRAME) */
#define UNWIND_SIDE_ALL		0x1	/* serve every process */
#define UNWIND_SIDE_REQUESTS	0x2	/* receive requests for files that lack a table */
#define UNWIND_SIDE_RANGES	0x10	/* also receive requests for code in no named file */

/**
 * struct unwind_side_claim - a file for which the supplier is expected to answer
 * @fd: The file, open for reading.
 * @id: Identifies the file's present contents in &struct unwind_side_answer.
 */
struct unwind_side_claim {
	__s32	fd;
	__u32	id;
};

/**
 * struct unwind_side_answer - the table for a file, or the answer that there is none
 * @claim: The claim as the kernel returned it.  Its file must still be open.
 * @table: The address of an SFrame table, which the kernel copies.  The table is read as if
 *	it were at offset 0 of the file, so it locates each function by file offset.
 * @table_size: The size of @table, or 0 if the file has no table.
 * @extra: The address of a second such table, which tracks one more register.  Its rules for
 *	the frame pointer apply to @extra_reg, and its other rules are ignored.
 * @extra_size: The size of @extra, or 0 if there is no second table.
 * @extra_reg: The DWARF number of the register that @extra tracks, or 0 without @extra.
 */
struct unwind_side_answer {
	struct unwind_side_claim claim;
	__aligned_u64	table;
	__aligned_u64	table_size;
	__aligned_u64	extra;
	__aligned_u64	extra_size;
	__aligned_u64	extra_reg;
};

/* The size of a part of a file, in bytes.  A part's offset is a multiple of this size. */
#define UNWIND_SIDE_PART_SIZE	4096
/* Walks ask for at most this many parts of a file. */
#define UNWIND_SIDE_MAX_PARTS	4096

/**
 * struct unwind_side_part - a table for one part of a file, ahead of that for the whole file
 * @answer: As for the whole file, but there must be a table.  It is used only for the code in
 *	the part.  It may lack rules, but those that it has must be the whole table's.
 * @start: The offset of the part, from %UNWIND_SIDE_IOC_NEXT_PART.
 */
struct unwind_side_part {
	struct unwind_side_answer answer;
	__aligned_u64	start;
};

/**
 * struct unwind_side_range - code that is requested by its addresses, not as a file
 * @start: The first address of the code.  Offsets in its descriptor and table are addresses.
 * @end: The address after the end of the code.
 * @since: A time at which the code was mapped, by the default clock of perf events.  As long
 *	as the descriptor can be read, the code has not changed since that time.
 * @tid: A thread that has the code mapped, in the caller's PID namespace, or 0 if none.
 * @pid: The process of that thread.
 */
struct unwind_side_range {
	__aligned_u64	start;
	__aligned_u64	end;
	__aligned_u64	since;
	__s32		tid;
	__s32		pid;
};

/* At most this many ranges are requested in the lifetime of one address space. */
#define UNWIND_SIDE_MAX_RANGES	64

/**
 * struct unwind_side_wait - whether tasks wait for a table that they lack
 * @patience_ms: The timeout: how long the supplier may make no call before it counts as
 *	stuck.  With 0, which is the default, no task waits.
 * @flags: With %UNWIND_SIDE_ALL, tasks wait even if the supplier is not attached to them.
 *	With %UNWIND_SIDE_EARLY, tasks wait as soon as they have mapped a file's code.  With
 *	%UNWIND_SIDE_BRIEF, a walk waits at most %UNWIND_SIDE_BRIEF_MS, for tables and pages
 *	alike.
 */
struct unwind_side_wait {
	__u32	patience_ms;
	__u32	flags;
};

/* The length of a supplier's queue.  If the queue is full, a later walk repeats the request. */
#define UNWIND_SIDE_MAX_REQUESTS	512

/* Flags and limits for struct unwind_side_wait */
#define UNWIND_SIDE_EARLY	0x4
#define UNWIND_SIDE_BRIEF	0x8
#define UNWIND_SIDE_BRIEF_MS	30
#define UNWIND_SIDE_ALLOWANCE_MS	200
#define UNWIND_SIDE_MAX_WAIT_MS	60000

/**
 * struct unwind_side_status - what has happened since the supplier was created
 * @waits: How often a task has waited for the supplier.
 * @waited_ns: The total length of those waits.
 * @unreadable: How many requested files the supplier was not allowed to read.
 * @flags: %UNWIND_SIDE_STUCK if a wait has timed out.
 */
struct unwind_side_status {
	__aligned_u64	waits;
	__aligned_u64	waited_ns;
	__aligned_u64	unreadable;
	__aligned_u64	flags;
};

#define UNWIND_SIDE_STUCK	0x1

#define UNWIND_SIDE_IOC_ATTACH	_IO(0xBF, 1)	/* the argument is a thread id */
#define UNWIND_SIDE_IOC_SCAN	_IO(0xBF, 2)	/* the argument is a thread id */
#define UNWIND_SIDE_IOC_CLAIM	_IOWR(0xBF, 3, struct unwind_side_claim)
#define UNWIND_SIDE_IOC_NEXT	_IOR(0xBF, 4, struct unwind_side_claim)
#define UNWIND_SIDE_IOC_ANSWER	_IOW(0xBF, 5, struct unwind_side_answer)
#define UNWIND_SIDE_IOC_WAIT	_IOW(0xBF, 6, struct unwind_side_wait)
#define UNWIND_SIDE_IOC_STATUS	_IOR(0xBF, 7, struct unwind_side_status)
/* For a descriptor from UNWIND_SIDE_IOC_NEXT.  Fails with ENOTTY if that stands for a file. */
#define UNWIND_SIDE_IOC_RANGE	_IOR(0xBF, 8, struct unwind_side_range)
/* These two are for a descriptor from UNWIND_SIDE_IOC_NEXT that stands for a file. */
#define UNWIND_SIDE_IOC_NEXT_PART	_IOR(0xBF, 9, __u64)
#define UNWIND_SIDE_IOC_ANSWER_PART	_IOW(0xBF, 10, struct unwind_side_part)

#endif /* _UAPI_LINUX_UNWIND_SIDE_H */
