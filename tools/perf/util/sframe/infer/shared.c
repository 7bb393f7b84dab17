// SPDX-License-Identifier: GPL-2.0
/*
 * Finds code that two routines enter with different frames.  Assembly shares code in that way,
 * and leaves the shared part by a jump through a register.  No rule is right for both routines.
 */
#include <errno.h>
#include <stdlib.h>

#include "code.h"

/* The most instructions that are followed from a routine's start to the code that it shares */
#define MAX_LEAD_IN	64

/*
 * Follows the straight-line code from @start to the first instruction that has a rule.  Returns
 * that instruction's index if the rule contradicts the frame, or else %NO_INSN.
 */
static u32 find_conflict(const struct sframe_code *code, u32 start)
{
	struct frame_state state = sframe_frame_at_entry;
	const struct frame_rule *rule;
	u32 i = start;

	for (int n = 0; !(code->insns[i].flags & CODE_KNOWN); n++) {
		const struct code_insn *insn = &code->insns[i];

		if (n == MAX_LEAD_IN || !sframe_frame__apply(&state, &insn->insn, i))
			return NO_INSN;
		if (insn->insn.action == INSN_JUMP && insn->target != NO_INSN &&
		    !(insn->flags & CODE_LEAVES))
			i = insn->target;
		else if (insn->insn.action < INSN_CALL && code_has_next(code, i))
			i++;
		else
			return NO_INSN;
	}

	rule = &code->insns[i].rule;
	if (!frame_has_depth(&state) || rule->cfa.base != REG_SP_NR || rule->cfa.deref)
		return NO_INSN;
	/*
	 * At a known start of a routine, any difference in stack depth is a conflict.  But if only
	 * a pointer leads to @start, it may be a label inside a routine, with more on the stack
	 * than was assumed above.  Then only a depth greater than the rule's is a conflict.
	 */
	if (code->insns[start].flags & CODE_STARTS)
		return frame_has_depth_of(&state, rule->cfa.offset + RA_OFFSET) ? NO_INSN : i;
	return state.regs[X86_SP].offset < -RA_OFFSET - rule->cfa.offset ? i : NO_INSN;
}

/* Returns the target of a %CODE_DETACHED @jump if the two have different CFAs, or else %NO_INSN. */
static u32 find_detached_conflict(const struct sframe_code *code, const struct code_insn *jump)
{
	const struct unwind_expr *from = &jump->rule.cfa, *to = &code->insns[jump->target].rule.cfa;

	return from->base == to->base && from->offset == to->offset ? NO_INSN : jump->target;
}

static void mark(struct sframe_code *code, u32 index, struct sframe_bytes *worklist)
{
	if (index == NO_INSN || code->insns[index].flags & CODE_SHARED)
		return;
	code->insns[index].flags |= CODE_SHARED;
	sframe_bytes__put(worklist, &index, sizeof(index));
}

/*
 * Sets %CODE_SHARED on each instruction that two routines reach with different frames, and on all
 * the code that follows it, up to an indirect jump.  Returns 0 or -ENOMEM.
 */
int sframe_code__find_shared(struct sframe_code *code)
{
	struct sframe_bytes worklist = {};

	for (u32 i = 0; i < code->nr; i++) {
		u32 flags = code->insns[i].flags;

		if (flags & (CODE_STARTS | CODE_ADDRESSED) && !(flags & CODE_KNOWN))
			mark(code, find_conflict(code, i), &worklist);
		if (flags & CODE_DETACHED)
			mark(code, find_detached_conflict(code, &code->insns[i]), &worklist);
	}
	for (size_t done = 0; done < worklist.size / sizeof(u32); done++) {
		u32 index = ((u32 *)worklist.data)[done];
		const struct code_insn *insn = &code->insns[index];

		if (insn->flags & CODE_FLOWS)
			mark(code, index + 1, &worklist);
		if (insn->flags & CODE_JUMPS && insn->insn.action != INSN_JUMP_INDIRECT)
			mark(code, insn->target, &worklist);
	}
	free(worklist.data);
	return worklist.failed ? -ENOMEM : 0;
}
