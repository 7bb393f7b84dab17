/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Inferring rules for x86-64 code that has no CFI.  A "hole" is a range of such code, and a
 * "routine" is what the analysis takes to be a function.  The steps are:
 *
 *   no-cfi.c    decodes the instructions of all holes into one array
 *   entries.c   finds the calls, jumps and pointers that lead to each instruction
 *   routines.c  picks likely starts of routines, and dataflow.c computes their frames
 *   shared.c    finds the code that two routines enter with different frames
 *   prove.c     decides which rules are certain; the others become guesses
 *
 * frame.c models what one instruction does to a frame, and callees.c tracks which calls return.
 */
#ifndef __PERF_SFRAME_CODE_H
#define __PERF_SFRAME_CODE_H

#include "../convert/functions.h"
#include "frame.h"

#define NO_INSN		UINT32_MAX
#define CODE_ALIGNMENT	16

enum {
	/* What leads to the instruction: */
	CODE_CALLED	= 1 << 0,	/* a call in a hole, or data that decodes as one */
	CODE_FUNCTION	= 1 << 1,	/* a function's symbol, or a reference from code with CFI */
	CODE_ADDRESSED	= 1 << 2,	/* a pointer, which may be to a label within a routine */
	CODE_JUMPED_TO	= 1 << 3,
	CODE_SKIPPED_TO	= 1 << 4,	/* a jump from a lower address */
	CODE_FAR_TARGET	= 1 << 5,	/* a jump across the start of a routine */
	CODE_ENTRY	= 1 << 6,	/* the program's entry point */
	/* Where the instruction jumps to: */
	CODE_LEAVES	= 1 << 7,	/* to code that has CFI */
	CODE_STRAYS	= 1 << 8,	/* into code for which nothing is known */
	CODE_FAR_JUMP	= 1 << 9,	/* across the start of a routine */
	/* What the dataflow analysis has found about the instruction: */
	CODE_TRIED	= 1 << 10,	/* the present attempt (see dataflow.c) has reached it */
	CODE_KNOWN	= 1 << 11,	/* it has its final rule */
	CODE_OUTERMOST	= 1 << 12,	/* it is in the outermost frame, and so has no caller */
	CODE_RETURNS	= 1 << 13,	/* it starts a routine that can return or jump away */
	CODE_FLOWS	= 1 << 14,	/* its frame carries on to the next instruction */
	CODE_JUMPS	= 1 << 15,	/* its frame carries on to the target of its jump */
	CODE_EXITS	= 1 << 16,	/* it returns, with rsp, rbp and rbx restored */
	CODE_HANDS_OVER	= 1 << 17,	/* it is a tail call, or agrees with its target's CFI */
	CODE_PROLOGUE	= 1 << 18,	/* it starts a routine that makes a frame as the ABI says */
	CODE_MISALIGNED	= 1 << 19,	/* it is a call whose stack is not aligned */
	CODE_STALE	= 1 << 20,	/* its rule needs a register that a callee may change */
	CODE_USES_FP	= 1 << 21,	/* it accesses memory through the caller's rbp */
	CODE_DEAD_END	= 1 << 22,	/* it is a call, and what follows has another frame */
	CODE_DETACHED	= 1 << 23,	/* it jumps into another routine, and was not followed */
	/* What shared.c has found: */
	CODE_SHARED	= 1 << 24,	/* another routine reaches it with a different frame */
	/*
	 * What prove.c has found.  A set is a group of instructions whose rules are either all
	 * right or all wrong.
	 */
	CODE_PROVEN	= 1 << 25,
	CODE_SUSPECT	= 1 << 26,	/* its set has a misaligned call out of the holes */
	CODE_OPEN	= 1 << 27,	/* its set has a return, or a jump to other code */
	CODE_ODD	= 1 << 28,	/* its set has a call whose stack is not aligned */
	CODE_CONTESTED	= 1 << 29,	/* code that has no rule jumps to the instruction */
	CODE_FOREIGN	= 1 << 30,	/* its set does not keep rbp and rbx for a caller */
};

/* With either of these flags, a routine is taken to start at the instruction. */
#define CODE_STARTS	(CODE_CALLED | CODE_FUNCTION)

/**
 * struct code_insn - an instruction in a hole
 * @pos: The instruction's position, which is its offset in the file.
 * @insn: The decoded instruction.
 * @target: The index of the instruction that this one jumps to or calls, or %NO_INSN.  With
 *	%CODE_LEAVES, it is an index into &sframe_code.exits instead.
 * @order: With %CODE_TRIED, the instruction's index in &dataflow.tried.
 * @dispatch: With %CODE_KNOWN, the index in &dataflow.dispatches of the last indirect jump
 *	of the instruction's routine, or %NO_INSN.
 * @parent: In prove.c, the instruction's parent in the union-find forest of sets.
 * @flags: The CODE_* flags.
 * @rule: The instruction's rule.  It is valid with %CODE_KNOWN.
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
 * struct sframe_code - the instructions of all the holes of a file
 * @source: The file.
 * @functions: The ranges that do have unwind information, which lie between the holes.
 * @nr_functions: The number of @functions.
 * @insns: The instructions, sorted by position.
 * @nr: The number of @insns.
 * @exits: For each jump out of the holes, the &struct frame_rule that the CFI has at the target.
 * @dead_ends: A bitmap, indexed by the hash of a callee.  A bit is set if some call to that callee
 *	has been seen not to return.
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

/*
 * Returns the position that a relative operand refers to.  Within a segment, the distance
 * between two addresses is also the distance between their positions.
 */
static inline u64 code_destination(const struct code_insn *code)
{
	return code->pos + code->insn.size + code->insn.value;
}

/* Whether another instruction of the same hole directly follows instruction @index. */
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

/* routines.c */
int sframe_code__find_frames(struct sframe_code *code);

/* shared.c */
int sframe_code__find_shared(struct sframe_code *code);

/* prove.c */
void sframe_code__prove(struct sframe_code *code);

#endif /* __PERF_SFRAME_CODE_H */
