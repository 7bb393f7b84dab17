/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INSN_H
#define __PERF_SFRAME_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/types.h>

/* The registers, numbered as instructions encode them.  DWARF numbers them differently. */
enum {
	X86_NO_REG = -1,
	X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI,
	X86_R11 = 11,
	X86_NR_REGS = 16,
};

/*
 * What an instruction does.  "reg", "base" and "value" are the fields of &struct sframe_insn,
 * and "target" is the address that lies "value" bytes after the end of the instruction.  The
 * analysis compares actions with < and >, so their order matters.
 */
enum insn_action {
	INSN_PLAIN,		/* none of those below; may access memory at base + value */
	INSN_PADDING,
	INSN_PUSH,		/* pushes reg, or another operand if there is no reg */
	INSN_PUSH_GLOBAL,
	INSN_POP,		/* pops into reg, or elsewhere if there is no reg */
	INSN_SET,		/* reg = base + value */
	INSN_STORE,		/* *(base + value) = reg */
	INSN_LOAD,		/* reg = *(base + value) */
	INSN_LEAVE,
	INSN_ADDRESS,		/* puts the target's address in a register */
	INSN_CONSTANT,		/* puts value in a register */
	INSN_COMPARE_SP,	/* compares rsp with reg */
	INSN_BRANCH,		/* may jump to the target */
	/* The calls.  If the callee does not return, the next instruction never runs. */
	INSN_CALL,		/* calls the target */
	INSN_CALL_GLOBAL,	/* calls through the pointer at the target */
	INSN_CALL_INDIRECT,
	INSN_SYSCALL,
	/* The remaining actions never continue with the next instruction. */
	INSN_JUMP,		/* jumps to the target */
	INSN_PUSH_JUMP,		/* pushes and jumps to the target: the call in a retpoline */
	INSN_JUMP_GLOBAL,	/* jumps through a pointer at a fixed address */
	INSN_JUMP_INDIRECT,	/* jumps through reg, or through memory if there is no reg */
	INSN_POP_JUMP,		/* the return in a retpoline */
	INSN_RETURN,
	INSN_STOP,
	INSN_INVALID,
};

/**
 * struct sframe_insn - a decoded instruction
 * @value: An immediate or a displacement.  See &enum insn_action.
 * @written: A bit for each general register that the instruction may write.  The bit of rsp is not
 *	set for a push, pop, call or return.
 * @action: An &enum insn_action.
 * @size: The instruction's length in bytes.
 * @reg: The register operand, or %X86_NO_REG.  See &enum insn_action.
 * @base: The base register, or %X86_NO_REG.  See &enum insn_action.
 * @via_fp: The instruction has a memory operand that is rbp plus an offset.
 * @traps: The instruction is int3, which serves as padding and also ends a path.
 * @if_unequal: The instruction is jne.
 * @if_above: The instruction is ja.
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
