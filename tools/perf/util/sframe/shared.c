// SPDX-License-Identifier: GPL-2.0
/*
 * Code that two routines enter with different frames.  Assembly shares code in that way, and
 * goes on from it through a register.  No rule is right for both.
 */
#include <errno.h>
#include <stdlib.h>

#include "code.h"

/* From a routine's start to the code that it shares */
#define MAX_LEAD_IN	64

/* The known instruction that the routine at @start gets to with another frame, or %NO_INSN. */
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
	/* A pointer may be to a label, and then the true frame is larger still. */
	if (code->insns[start].flags & CODE_STARTS)
		return frame_has_depth_of(&state, rule->cfa.offset + RA_OFFSET) ? NO_INSN : i;
	return state.regs[X86_SP].offset < -RA_OFFSET - rule->cfa.offset ? i : NO_INSN;
}

/* Likewise for a jump that follow.c has left alone. */
static u32 find_detached_conflict(const struct sframe_code *code, const struct code_insn *jump)
{
	const struct unwind_expr *from = &jump->rule.cfa, *to = &code->insns[jump->target].rule.cfa;

	return from->base == to->base && from->offset == to->offset ? NO_INSN : jump->target;
}

static void mark(struct sframe_code *code, u32 index, struct sframe_bytes *due)
{
	if (index == NO_INSN || code->insns[index].flags & CODE_SHARED)
		return;
	code->insns[index].flags |= CODE_SHARED;
	sframe_bytes__put(due, &index, sizeof(index));
}

/* Sets %CODE_SHARED on such code, up to its indirect jumps.  Returns 0 or -ENOMEM. */
int sframe_code__find_shared(struct sframe_code *code)
{
	struct sframe_bytes due = {};

	for (u32 i = 0; i < code->nr; i++) {
		u32 flags = code->insns[i].flags;

		if (flags & (CODE_STARTS | CODE_ADDRESSED) && !(flags & CODE_KNOWN))
			mark(code, find_conflict(code, i), &due);
		if (flags & CODE_DETACHED)
			mark(code, find_detached_conflict(code, &code->insns[i]), &due);
	}
	for (size_t done = 0; done < due.size / sizeof(u32); done++) {
		u32 index = ((u32 *)due.data)[done];
		const struct code_insn *insn = &code->insns[index];

		if (insn->flags & CODE_FLOWS)
			mark(code, index + 1, &due);
		if (insn->flags & CODE_JUMPS && insn->insn.action != INSN_JUMP_INDIRECT)
			mark(code, insn->target, &due);
	}
	free(due.data);
	return due.failed ? -ENOMEM : 0;
}
