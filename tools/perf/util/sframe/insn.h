/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INSN_H
#define __PERF_SFRAME_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/types.h>

/* As instructions number them, which is not as DWARF does. */
enum {
	X86_NO_REG = -1,
	X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI,
	X86_R11 = 11,
	X86_NR_REGS = 16,
};

/* "By value" is a distance from the end of the instruction. */
enum insn_action {
	INSN_PLAIN,		/* base + value is its memory operand, if there is a base */
	INSN_PADDING,
	INSN_PUSH,		/* reg, if it is a register */
	INSN_PUSH_GLOBAL,
	INSN_POP,		/* likewise */
	INSN_SET,		/* reg = base + value */
	INSN_STORE,		/* *(base + value) = reg */
	INSN_LOAD,		/* the reverse */
	INSN_LEAVE,
	INSN_ADDRESS,		/* takes an address, by value */
	INSN_CONSTANT,		/* puts value in a register */
	INSN_COMPARE_SP,	/* with reg */
	INSN_BRANCH,		/* by value */
	/* The next instruction may never run after these: */
	INSN_CALL,		/* likewise */
	INSN_CALL_GLOBAL,	/* through the pointer that is there */
	INSN_CALL_INDIRECT,
	INSN_SYSCALL,
	/* And does not after these: */
	INSN_JUMP,		/* by value */
	INSN_PUSH_JUMP,		/* likewise: the call in a retpoline, which nothing returns to */
	INSN_JUMP_GLOBAL,	/* through a pointer at a fixed address */
	INSN_JUMP_INDIRECT,	/* through reg, if it is a register */
	INSN_POP_JUMP,		/* the return in a retpoline */
	INSN_RETURN,
	INSN_STOP,
	INSN_INVALID,
};

/**
 * struct sframe_insn - an instruction
 * @value: See &enum insn_action.
 * @written: A bit for each general register that it may write.  That of rsp is not
 *	set for a push, pop, call or return.
 * @action: An &enum insn_action.
 * @size: In bytes.
 * @reg: See &enum insn_action.
 * @base: Likewise.
 * @via_fp: It has a memory operand that is rbp plus an offset.
 * @traps: It is int3, which pads and also ends a path.
 * @if_unequal: It is jne.
 * @if_above: It is ja.
 */
struct sframe_insn {
	s32	value;
	u16	written;
	u8	action;
	u8	size;
	s8	reg;
	s8	base;
	bool	via_fp:1;
	bool	traps:1;
	bool	if_unequal:1;
	bool	if_above:1;
};

void sframe_insn__decode(struct sframe_insn *insn, const u8 *code, size_t size);

static inline bool sframe_insn__is_call(const struct sframe_insn *insn)
{
	return insn->action >= INSN_CALL && insn->action <= INSN_SYSCALL;
}

#endif /* __PERF_SFRAME_INSN_H */
