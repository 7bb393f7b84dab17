/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Supplying rules and names for code that a process generates.
 * See Documentation/userspace-api/unwind-generated.rst.
 */
#ifndef _UAPI_LINUX_UNWIND_GENERATED_H
#define _UAPI_LINUX_UNWIND_GENERATED_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * enum unwind_generated_kind - what a walk has found at the address of a request
 * @UNWIND_GENERATED_PC: The next instruction to run.
 * @UNWIND_GENERATED_CALL: The last byte of a call, which is one before its return address.
 * @UNWIND_GENERATED_FUNCTION: The object that &unwind_generated_block.function has led to.
 */
enum unwind_generated_kind {
	UNWIND_GENERATED_PC,
	UNWIND_GENERATED_CALL,
	UNWIND_GENERATED_FUNCTION,
};

/**
 * struct unwind_generated_request - an address for which a walk has no valid block
 * @addr: The address.
 * @start: The first address of the mapping with the code that the walk is in.
 * @end: The address after its last.
 * @kind: An &enum unwind_generated_kind.
 * @pid: The process, in the caller's PID namespace, or 0 if it is not in that.
 */
struct unwind_generated_request {
	__aligned_u64	addr;
	__aligned_u64	start;
	__aligned_u64	end;
	__u32		kind;
	__s32		pid;
};

/**
 * struct unwind_generated_expr - a register plus an offset, or the word at that address
 * @offset: The offset.
 * @reg: The register's DWARF number, or %UNWIND_GENERATED_NO_REG if the value is not known.
 * @deref: 1 to load the word, or else 0.
 */
struct unwind_generated_expr {
	__s32	offset;
	__u16	reg;
	__u16	deref;
};

#define UNWIND_GENERATED_NO_REG		32

/**
 * enum unwind_generated_naming - how to tell what a frame is running
 * @UNWIND_GENERATED_BY_PC: The frame has the block's name.  Its position comes from its pc.
 * @UNWIND_GENERATED_BY_SAVED_PC: The same, but &unwind_generated_block.position gives a return
 *	address to use instead, since the runtime has replaced the real one.
 * @UNWIND_GENERATED_BY_FUNCTION: The code is an interpreter.  The frame has the name of the block
 *	for &unwind_generated_block.function, and &unwind_generated_block.position in that.
 * @UNWIND_GENERATED_ASK: The supplier has not looked at this code, so walks ask about it.
 */
enum unwind_generated_naming {
	UNWIND_GENERATED_BY_PC,
	UNWIND_GENERATED_BY_SAVED_PC,
	UNWIND_GENERATED_BY_FUNCTION,
	UNWIND_GENERATED_ASK,
};

/**
 * struct unwind_generated_row - the rule from some address in a block up to the next row
 * @start: The distance of that address from the start of the block.
 * @naming: An &enum unwind_generated_naming.
 * @cfa: The caller's stack pointer.  If that is not known, the code has no rule.
 * @ra: The return address.
 * @fp: The caller's frame pointer.
 */
struct unwind_generated_row {
	__u32				start;
	__u32				naming;
	struct unwind_generated_expr	cfa;
	struct unwind_generated_expr	ra;
	struct unwind_generated_expr	fp;
};

/*
 * A block is valid only while the aligned word that has the byte at @addr is @value.  The bytes
 * before @addr in that word do not count.
 */
struct unwind_generated_guard {
	__aligned_u64	addr;
	__aligned_u64	value;
};

/**
 * struct unwind_generated_block - what is known about a range of addresses
 * @start: The first address.
 * @end: The address after the last.
 * @origin: A position is an address minus this.
 * @rows: The address of the rows, which are sorted.  The first starts at 0.
 * @guards: The address of the guards.  A block that has rows or a name needs at least one.
 * @name: The address of bytes for the name queue, where they are the function's only string.
 * @nr_rows: How many rows there are.
 * @nr_guards: How many guards there are.
 * @name_size: The size of @name, or 0 if the frames have no name.
 * @tag: Goes with @name, like that of an interpreter's layout.
 * @function: Identifies a frame's function, in the way that &enum unwind_generated_naming says.
 * @position: Gives a frame's position in its function, in the way that the same enum says.
 * @position_reg: A register in which the interpreter keeps a newer position than @position, or
 *	%UNWIND_GENERATED_NO_REG.  It counts at an exact pc, if it is within the function's @span.
 * @span: For a function: the number of its positions.
 * @flags: 0 or %UNWIND_GENERATED_INFERRED.
 */
struct unwind_generated_block {
	__aligned_u64			start;
	__aligned_u64			end;
	__aligned_u64			origin;
	__aligned_u64			rows;
	__aligned_u64			guards;
	__aligned_u64			name;
	__u32				nr_rows;
	__u32				nr_guards;
	__u32				name_size;
	__u32				tag;
	struct unwind_generated_expr	function;
	struct unwind_generated_expr	position;
	__u32				position_reg;
	__u32				span;
	__aligned_u64			flags;
};

/*
 * The block's rules are inferred from its code.  A step by such a rule counts as a guess if it
 * leads to a return address in a file, and no call instruction comes before that address.
 */
#define UNWIND_GENERATED_INFERRED	0x1

#define UNWIND_GENERATED_MAX_ROWS	65536
#define UNWIND_GENERATED_MAX_GUARDS	16384
#define UNWIND_GENERATED_MAX_NAME	(63 * 1024)

/* For a supplier: from now on, make a code map for each process that needs one. */
#define UNWIND_GENERATED_IOC_ENABLE	_IO(0xBF, 0x20)
/* For a supplier: returns the descriptor of the next new code map. */
#define UNWIND_GENERATED_IOC_NEXT	_IO(0xBF, 0x21)
/* These two are for a code map. */
#define UNWIND_GENERATED_IOC_REQUEST	_IOR(0xBF, 0x22, struct unwind_generated_request)
#define UNWIND_GENERATED_IOC_ANSWER	_IOW(0xBF, 0x23, struct unwind_generated_block)

#endif /* _UAPI_LINUX_UNWIND_GENERATED_H */
