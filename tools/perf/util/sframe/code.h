/* SPDX-License-Identifier: GPL-2.0 */
/*
 * x86-64 code that has no CFI.  holes.c lists its instructions, entries.c finds what leads
 * to them, follow.c finds their frames, and shared.c and prove.c tell which are certain.
 */
#ifndef __PERF_SFRAME_CODE_H
#define __PERF_SFRAME_CODE_H

#include "frame.h"

#define NO_INSN		UINT32_MAX
#define CODE_ALIGNMENT	16

enum {
	/* What leads to the instruction: */
	CODE_CALLED	= 1 << 0,	/* a call in some hole, or data that looks like one */
	CODE_FUNCTION	= 1 << 1,	/* a function's symbol, or code that has CFI */
	CODE_ADDRESSED	= 1 << 2,	/* a pointer, which may be to a label */
	CODE_JUMPED_TO	= 1 << 3,
	CODE_SKIPPED_TO	= 1 << 4,	/* a forward jump */
	CODE_FAR_TARGET	= 1 << 5,	/* a jump across the start of a routine */
	CODE_ENTRY	= 1 << 6,	/* the program's entry point */
	/* Where it leads: */
	CODE_LEAVES	= 1 << 7,	/* to code that has CFI */
	CODE_STRAYS	= 1 << 8,	/* into code for which nothing is known */
	CODE_FAR_JUMP	= 1 << 9,	/* across the start of a routine */
	/* What follow.c has found: */
	CODE_TRIED	= 1 << 10,	/* it has a state in the present attempt */
	CODE_KNOWN	= 1 << 11,	/* it has a rule for good */
	CODE_OUTERMOST	= 1 << 12,	/* it needs none */
	CODE_RETURNS	= 1 << 13,	/* it starts a routine that has a way out */
	CODE_FLOWS	= 1 << 14,	/* its frame carries on to the next instruction */
	CODE_JUMPS	= 1 << 15,	/* and to its target */
	CODE_EXITS	= 1 << 16,	/* it returns, with all as the caller had it */
	CODE_HANDS_OVER	= 1 << 17,	/* likewise for a tail call, or a jump to CFI */
	CODE_PROLOGUE	= 1 << 18,	/* a frame is made from there on, as the ABI demands */
	CODE_MISALIGNED	= 1 << 19,	/* it is a call whose stack is not aligned */
	CODE_STALE	= 1 << 20,	/* its rule needs a register that a callee may change */
	CODE_USES_FP	= 1 << 21,	/* it takes the caller's rbp for a pointer */
	CODE_DEAD_END	= 1 << 22,	/* it is a call, and what follows has another frame */
	CODE_DETACHED	= 1 << 23,	/* it is a jump that was not followed */
	/* shared.c: */
	CODE_SHARED	= 1 << 24,	/* some routine gets there with another frame */
	/* And prove.c: */
	CODE_PROVEN	= 1 << 25,
	CODE_SUSPECT	= 1 << 26,	/* its set has a call that the ABI forbids */
	CODE_OPEN	= 1 << 27,	/* its set has a way out, other than a call or a trap */
	CODE_ODD	= 1 << 28,	/* its set has a call whose stack is not aligned */
	CODE_CONTESTED	= 1 << 29,	/* code that has no rule jumps to it */
	CODE_FOREIGN	= 1 << 30,	/* its set does not keep rbp and rbx for a caller */
};

#define CODE_STARTS	(CODE_CALLED | CODE_FUNCTION)

/**
 * struct code_insn - an instruction in a hole
 * @pos: Its position.
 * @insn: What it does.
 * @target: The index of the one that it jumps to or calls, or %NO_INSN.  With %CODE_LEAVES,
 *	an index in &sframe_code.exits.
 * @order: With %CODE_TRIED, how many were tried before it.
 * @dispatch: With %CODE_KNOWN, the last indirect jump that was met in its routine.
 * @parent: In prove.c, an instruction whose rule is right if and only if this one's is.
 * @flags: CODE_*.
 * @rule: With %CODE_KNOWN.
 */
struct code_insn {
	u64			pos;
	struct sframe_insn	insn;
	u32			target;
	union {
		u32		order;
		u32		dispatch;
		u32		parent;
	};
	u32			flags;
	struct frame_rule	rule;
};

#define DEAD_END_BITS	20

/**
 * struct sframe_code - all the holes of a file
 * @source: The file.
 * @functions: What is between the holes.
 * @nr_functions: How many.
 * @insns: The instructions, in order.
 * @nr: How many.
 * @exits: A &struct frame_rule from the CFI for each jump out of the holes.
 * @dead_ends: A bit for the hash of each callee from which some call does not return.
 */
struct sframe_code {
	const struct sframe_source	*source;
	const struct sframe_function	*functions;
	size_t				nr_functions;
	struct code_insn		*insns;
	u32				nr;
	struct sframe_bytes		exits;
	u8				dead_ends[(1 << DEAD_END_BITS) / 8];
};

/* A distance between addresses is one between positions too, within a segment. */
static inline u64 code_destination(const struct code_insn *code)
{
	return code->pos + code->insn.size + code->insn.value;
}

static inline bool code_has_next(const struct sframe_code *code, u32 index)
{
	const struct code_insn *insn = &code->insns[index];

	return index + 1 < code->nr && insn[1].pos == insn->pos + insn->insn.size;
}

/* entries.c */
int sframe_code__link(struct sframe_code *code);

/* callees.c */
const struct code_insn *sframe_code__after_padding(const struct sframe_code *code, u32 index);
void sframe_code__note_dead_end(struct sframe_code *code, u32 call);
bool sframe_code__may_not_return(const struct sframe_code *code, u32 call);
bool sframe_code__is_local_call(const struct sframe_code *code, u32 call);
bool sframe_code__is_stub(const struct sframe_code *code, u32 index);

/* follow.c */
int sframe_code__follow(struct sframe_code *code);

/* shared.c */
int sframe_code__find_shared(struct sframe_code *code);

/* prove.c */
void sframe_code__prove(struct sframe_code *code);

#endif /* __PERF_SFRAME_CODE_H */
