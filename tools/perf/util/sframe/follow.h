/* SPDX-License-Identifier: GPL-2.0 */
/* Code that has no CFI: holes.c lists its instructions, and follow.c finds their frames. */
#ifndef __PERF_SFRAME_FOLLOW_H
#define __PERF_SFRAME_FOLLOW_H

#include "insn.h"
#include "internal.h"

/* A depth counts the bytes below the return address. */
#define NO_DEPTH	INT32_MIN
#define NO_INSN		UINT32_MAX
#define CODE_ALIGNMENT	16

/* The caller's value of a register: at depth @slot if that is not 0, and in place if @intact. */
struct saved_reg {
	s32	slot:31;
	u32	intact:1;
};

/* What holds before an instruction.  @sp and @fp are depths. */
struct frame_state {
	s32			sp;
	s32			fp;
	struct saved_reg	saved_fp;
	struct saved_reg	saved_rbx;
};

enum {
	CODE_CALLED	= 0x01,	/* the target of a call */
	CODE_SKIPPED_TO	= 0x02,	/* that of a forward jump */
	CODE_LEAVES	= 0x04,	/* it jumps to a function that has CFI */
	CODE_ENTRY	= 0x08,	/* the program starts here */
	CODE_TRIED	= 0x10,	/* it has a state in the present attempt */
	CODE_KNOWN	= 0x20,	/* it has one for good */
	CODE_OUTERMOST	= 0x40,	/* it needs none */
	CODE_DEAD_END	= 0x80,	/* some call to it is the last instruction of a routine */
};

/**
 * struct code_insn - an instruction in a hole
 * @pos: Its position.
 * @insn: What it does.
 * @target: The index of the one that it jumps to or calls, or %NO_INSN.
 * @order: With %CODE_TRIED, how many were tried before it.
 * @dispatch: With %CODE_KNOWN, the index of an indirect jump in its routine, or %NO_INSN.
 * @state: With %CODE_TRIED or %CODE_KNOWN.
 * @flags: CODE_*.
 */
struct code_insn {
	u64			pos;
	struct sframe_insn	insn;
	u32			target;
	union {
		u32		order;
		u32		dispatch;
	};
	struct frame_state	state;
	u8			flags;
};

int sframe_code__follow(struct code_insn *insns, u32 nr);

#endif /* __PERF_SFRAME_FOLLOW_H */
