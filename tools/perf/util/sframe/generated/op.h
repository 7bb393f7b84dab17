/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An instruction, reduced to what matters for finding a frame's caller.  Registers are identified
 * by their DWARF numbers.
 */
#ifndef __PERF_GENERATED_OP_H
#define __PERF_GENERATED_OP_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>
#include <linux/unwind_generated.h>

#define NR_GEN_REGS	UNWIND_GENERATED_NO_REG
#define GEN_NO_REG	UNWIND_GENERATED_NO_REG
#define GEN_WORD	((s32)sizeof(u64))
/* The stack pointer is a multiple of this at each call. */
#define GEN_ALIGNMENT	16

/* A call leaves its return address in GEN_LINK or else on the stack, and clobbers GEN_SCRATCH. */
#ifdef __aarch64__
#define GEN_MACHINE	EM_AARCH64
#define GEN_SP		31
#define GEN_FP		29
#define GEN_HAS_LINK	true
#define GEN_LINK	30
#define GEN_SCRATCH	(0x7ffffU | 1U << GEN_LINK)
#else
#define GEN_MACHINE	EM_X86_64
#define GEN_SP		7
#define GEN_FP		6
#define GEN_HAS_LINK	false
#define GEN_LINK	GEN_NO_REG
#define GEN_SCRATCH	0xf37U
#endif

enum gen_control {
	GEN_NEXT,
	GEN_CALL,	/* continues with the next instruction, if the callee returns */
	GEN_BRANCH,	/* continues with the next instruction or with the target */
	GEN_JUMP,	/* continues with the target */
	GEN_RETURN,
	GEN_LEAVE,	/* continues somewhere unknown, or traps */
	GEN_INVALID,
};

enum gen_move_kind {
	GEN_SET,	/* reg = base + offset */
	GEN_LOAD,	/* reg = *(base + offset) */
	GEN_STORE,	/* *(base + offset) = reg, which may be GEN_NO_REG */
};

struct gen_move {
	u8	kind;
	u8	reg;
	u8	base;
	s32	offset;
};

/**
 * struct gen_op - a decoded instruction
 * @size: Its length.
 * @control: An &enum gen_control.
 * @nr_moves: How many of @moves there are.
 * @target: The distance from the instruction's start to its target.
 * @clobbered: A bit for each register that has an unknown value after the moves.
 * @moves: What it does, in order.
 */
struct gen_op {
	u8		size;
	u8		control;
	u8		nr_moves;
	s64		target;
	u32		clobbered;
	struct gen_move	moves[3];
};

static inline void gen_op__move(struct gen_op *op, enum gen_move_kind kind, int reg, int base,
				s32 offset)
{
	op->moves[op->nr_moves++] = (struct gen_move) { kind, reg, base, offset };
}

/* A copy of the code from the address @start on */
struct gen_code {
	u64		start;
	u32		size;
	const u8	*bytes;
};

/* Decodes the instruction at the offset @at, which must be within @code. */
void gen_op__decode(struct gen_op *op, const struct gen_code *code, u32 at);

#endif /* __PERF_GENERATED_OP_H */
