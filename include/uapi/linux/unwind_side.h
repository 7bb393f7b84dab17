/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Supplying SFrame tables for files.  See Documentation/userspace-api/unwind-side.rst. */
#ifndef _UAPI_LINUX_UNWIND_SIDE_H
#define _UAPI_LINUX_UNWIND_SIDE_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Flags of prctl(PR_SUPPLY_SFRAME) */
#define UNWIND_SIDE_ALL		0x1	/* serve every process */
#define UNWIND_SIDE_REQUESTS	0x2	/* be told of the files that lack a table */
#define UNWIND_SIDE_RANGES	0x10	/* and of code that is in no file with a name */

/**
 * struct unwind_side_claim - a file for which the supplier owes an answer
 * @fd: The file, open for reading.
 * @id: Names the file's present contents, for &struct unwind_side_answer.
 */
struct unwind_side_claim {
	__s32	fd;
	__u32	id;
};

/**
 * struct unwind_side_answer - the table for a file, or that there is none
 * @claim: As the kernel gave it, with the file still open.
 * @table: The address of an SFrame table, which is copied.  It is read as if it
 *	stood at offset 0 of the file, and its functions at their own offsets.
 * @table_size: Its size; 0 if there is none.
 * @extra: The address of a second such table.  What that says of the frame
 *	pointer holds for @extra_reg, and the rest of its rules is ignored.
 * @extra_size: Its size; 0 if there is none.
 * @extra_reg: The DWARF number of the register that @extra is about, or 0.
 */
struct unwind_side_answer {
	struct unwind_side_claim claim;
	__aligned_u64	table;
	__aligned_u64	table_size;
	__aligned_u64	extra;
	__aligned_u64	extra_size;
	__aligned_u64	extra_reg;
};

/**
 * struct unwind_side_range - code that is wanted by its addresses, not as a file
 * @start: Its first address.  Offsets in its descriptor and in its table are addresses.
 * @end: The address after its last.
 * @since: A time at which it was mapped, and since when it has not changed if it can
 *	still be read.  By the default clock of perf events.
 * @tid: A thread that has it, in the caller's PID namespace; 0 if there is none.
 * @pid: The process of that thread.
 */
struct unwind_side_range {
	__aligned_u64	start;
	__aligned_u64	end;
	__aligned_u64	since;
	__s32		tid;
	__s32		pid;
};

/* So many ranges of one address space are ever asked for. */
#define UNWIND_SIDE_MAX_RANGES	64

/**
 * struct unwind_side_wait - whether tasks wait for a table that they lack
 * @patience_ms: How long the supplier may make no call before it counts as
 *	stuck.  With 0, which is the default, nobody waits.
 * @flags: %UNWIND_SIDE_ALL if tasks that are not attached wait too,
 *	%UNWIND_SIDE_EARLY if they wait as soon as they have mapped a file's code, and
 *	%UNWIND_SIDE_BRIEF if they wait %UNWIND_SIDE_BRIEF_MS at most, whatever for.
 */
struct unwind_side_wait {
	__u32	patience_ms;
	__u32	flags;
};

/* A file that finds the queue full is asked for by a later walk. */
#define UNWIND_SIDE_MAX_REQUESTS	512

#define UNWIND_SIDE_EARLY	0x4
#define UNWIND_SIDE_BRIEF	0x8
#define UNWIND_SIDE_BRIEF_MS	30
#define UNWIND_SIDE_MAX_WAIT_MS	60000

/**
 * struct unwind_side_status - what has happened since the supplier was made
 * @waits: How often a task has waited.
 * @waited_ns: For how long, in all.
 * @unreadable: Files that were wanted, but that the supplier may not read.
 * @flags: %UNWIND_SIDE_STUCK if a wait has run out of patience.
 */
struct unwind_side_status {
	__aligned_u64	waits;
	__aligned_u64	waited_ns;
	__aligned_u64	unreadable;
	__aligned_u64	flags;
};

#define UNWIND_SIDE_STUCK	0x1

#define UNWIND_SIDE_IOC_ATTACH	_IO(0xBF, 1)	/* a thread's id */
#define UNWIND_SIDE_IOC_SCAN	_IO(0xBF, 2)	/* a thread's id */
#define UNWIND_SIDE_IOC_CLAIM	_IOWR(0xBF, 3, struct unwind_side_claim)
#define UNWIND_SIDE_IOC_NEXT	_IOR(0xBF, 4, struct unwind_side_claim)
#define UNWIND_SIDE_IOC_ANSWER	_IOW(0xBF, 5, struct unwind_side_answer)
#define UNWIND_SIDE_IOC_WAIT	_IOW(0xBF, 6, struct unwind_side_wait)
#define UNWIND_SIDE_IOC_STATUS	_IOR(0xBF, 7, struct unwind_side_status)
/* On a descriptor from UNWIND_SIDE_IOC_NEXT.  ENOTTY if that is a file's. */
#define UNWIND_SIDE_IOC_RANGE	_IOR(0xBF, 8, struct unwind_side_range)

#endif /* _UAPI_LINUX_UNWIND_SIDE_H */
