/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INSN_H
#define __PERF_SFRAME_INSN_H

#include <stddef.h>
#include <stdint.h>

#include <linux/types.h>

/* As instructions number them, which is not as DWARF does. */
enum { X86_BX = 3, X86_SP = 4, X86_BP = 5 };

enum insn_action {
	INSN_PLAIN,
	INSN_PADDING,
	INSN_PUSH,		/* reg, if it is a register */
	INSN_PUSH_GLOBAL,
	INSN_POP,		/* likewise */
	INSN_SET,		/* reg = base + value, where both are rsp or rbp */
	INSN_STORE,		/* *(base + value) = reg, where base is one of those */
	INSN_LOAD,		/* the reverse */
	INSN_LEAVE,
	INSN_BRANCH,		/* by value, from the instruction's end */
	/* The next instruction may never run after these: */
	INSN_CALL,		/* likewise */
	INSN_CALL_INDIRECT,
	INSN_SYSCALL,
	/* And does not after these: */
	INSN_JUMP,		/* likewise */
	INSN_JUMP_GLOBAL,	/* through a pointer at a fixed address */
	INSN_JUMP_INDIRECT,
	INSN_RETURN,
	INSN_STOP,
	INSN_INVALID,
};

/**
 * struct sframe_insn - an instruction
 * @value: See &enum insn_action.
 * @written: A bit for each general register that it writes.  Only rsp, rbp and rbx
 *	can be relied on, and rsp is not set for a push, pop, call or return.
 * @action: An &enum insn_action.
 * @size: In bytes.
 * @reg: See &enum insn_action.
 * @base: Likewise.
 * @via_fp: It has a memory operand that is rbp plus an offset.
 */
struct sframe_insn {
	s32	value;
	u16	written;
	u8	action;
	u8	size;
	s8	reg;
	s8	base;
	bool	via_fp;
};

void sframe_insn__decode(struct sframe_insn *insn, const u8 *code, size_t size);

#endif /* __PERF_SFRAME_INSN_H */
