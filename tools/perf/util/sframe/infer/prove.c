// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which of the rules from the dataflow analysis are certain.
 *
 * Suppose that one instruction can run right after another, and that both rules fit what the
 * first instruction does.  Then either both rules are right or both are wrong.  Such edges
 * divide the code into sets, which are kept in a union-find forest.  A set is proven if it
 * contains an anchor, which is an instruction whose frame is known by other means:
 *
 * - the entry of a routine: the target of a call, a function's symbol, or a pointer to code that
 *   has a prologue;
 * - a return or a tail call, where the return address must be on top of the stack; or
 * - a jump to code whose CFI agrees.
 *
 * The edge from a call to the next instruction counts only if nothing hints that the callee may
 * not return.  An edge through a jump table never counts, so each case needs its own anchor.
 *
 * A compiler emits no code for a path that cannot be taken.  A jump to such a path, or the fall
 * through into it, then leads to whatever code comes next.  So an edge that may be of this kind
 * does not count either.
 */
#include "code.h"

/*
 * The fewest accesses through the caller's rbp for which has_foreign_convention() is true.  Data
 * that was mistaken for code does not have this many by accident.
 */
#define MIN_FOREIGN_USES	64
/* The most instructions between the bounds check of a switch and its indirect jump */
#define MAX_DISPATCH_INSNS	16

static bool has_rule(const struct code_insn *code)
{
	return code->flags & CODE_KNOWN && frame_rule_is_known(&code->rule);
}

static bool has_entry_rule(const struct code_insn *code)
{
	const struct frame_rule *rule = &code->rule;

	return has_rule(code) && rule->cfa.base == REG_SP_NR && !rule->cfa.deref &&
	       rule->cfa.offset == -RA_OFFSET && !rule->fp.deref && !rule->rbx.deref;
}

/* Returns the representative of the set of instruction @index.  It carries the set's flags. */
static struct code_insn *root(struct code_insn *insns, u32 index)
{
	while (insns[index].parent != index) {
		insns[index].parent = insns[insns[index].parent].parent;
		index = insns[index].parent;
	}
	return &insns[index];
}

static void unite(struct code_insn *insns, u32 a, u32 b)
{
	struct code_insn *first = root(insns, a), *second = root(insns, b);

	if (!has_rule(&insns[a]) || !has_rule(&insns[b]))
		return;
	if (first > second)
		first->parent = second->parent;
	else
		second->parent = first->parent;
}

/*
 * Whether the code ignores the ABI, as the output of the Haskell compiler GHC does.  Such code
 * never returns.  It runs on the frame of its scheduler, keeps its own stack in rbp, and goes from
 * function to function by jumps.  The rules that were inferred for it would all be wrong.
 */
static bool has_foreign_convention(const struct sframe_code *code)
{
	u32 nr_uses = 0, nr_returns = 0;

	for (u32 i = 0; i < code->nr; i++) {
		if (code->insns[i].flags & CODE_KNOWN) {
			nr_uses += !!(code->insns[i].flags & CODE_USES_FP);
			nr_returns += code->insns[i].insn.action == INSN_RETURN;
		}
	}
	return nr_uses >= MIN_FOREIGN_USES && nr_uses > 2 * nr_returns;
}

static bool surely_returns(const struct sframe_code *code, u32 index)
{
	const struct code_insn *next = sframe_code__after_padding(code, index);
	const struct code_insn *call = &code->insns[index];

	if (!(call->flags & CODE_FLOWS) || !next || sframe_code__may_not_return(code, index) ||
	    next->flags & (CODE_FAR_TARGET | CODE_CONTESTED | CODE_ADDRESSED))
		return false;
	/*
	 * Within a routine, padding comes only before the target of a jump.  So if no jump leads
	 * to the aligned code after this call's padding, that code is another routine.
	 */
	if (next != call + 1 && !(next->flags & CODE_JUMPED_TO) &&
	    next->pos % CODE_ALIGNMENT == 0)
		return false;
	/*
	 * If the code after the call were really another routine, its own calls would seem
	 * misaligned by 8 bytes, and its set would have CODE_SUSPECT.  That says nothing if this
	 * call is misaligned too.
	 */
	return call->flags & CODE_MISALIGNED ||
	       !(root(code->insns, index + 1)->flags & CODE_SUSPECT);
}

/* Whether instruction @index branches to the default of a switch, which is often unreachable. */
static bool is_bounds_check(const struct sframe_code *code, u32 index)
{
	if (!code->insns[index].insn.if_above)
		return false;
	for (u32 i = index; i - index < MAX_DISPATCH_INSNS && code_has_next(code, i); i++) {
		if (code->insns[i + 1].insn.action >= INSN_BRANCH)
			return code->insns[i + 1].insn.action == INSN_JUMP_INDIRECT;
	}
	return false;
}

/* Whether the instruction after @index may be the first of another routine. */
static bool may_run_off(const struct sframe_code *code, u32 index)
{
	const struct code_insn *insn = &code->insns[index], *next = insn + 1;

	if (!has_entry_rule(next))
		return false;
	return next->flags & CODE_ADDRESSED ||
	       (insn->insn.action == INSN_PADDING && next->pos % CODE_ALIGNMENT == 0 &&
		!(next->flags & CODE_JUMPED_TO));
}

/*
 * Removes the edges that the dataflow analysis has followed, but that the program may never
 * take.
 */
static void drop_doubtful_edges(struct sframe_code *code, bool foreign)
{
	for (u32 i = 0; i < code->nr; i++) {
		struct code_insn *insn = &code->insns[i];

		if (insn->target != NO_INSN && insn->insn.action != INSN_CALL &&
		    !(insn->flags & (CODE_LEAVES | CODE_KNOWN)))
			code->insns[insn->target].flags |= CODE_CONTESTED;
		if (is_bounds_check(code, i))
			insn->flags &= ~(CODE_JUMPS | CODE_HANDS_OVER | CODE_FAR_JUMP);
		if (foreign && insn->flags & CODE_JUMPS && sframe_code__is_stub(code, insn->target))
			insn->flags &= ~CODE_JUMPS;
		if (insn->flags & CODE_FLOWS && may_run_off(code, i))
			insn->flags &= ~CODE_FLOWS;
	}
}

static void unite_across_calls(struct sframe_code *code)
{
	struct code_insn *insns = code->insns;

	for (u32 i = 0; i < code->nr; i++) {
		if (insns[i].flags & CODE_MISALIGNED && !sframe_code__is_local_call(code, i))
			root(insns, i)->flags |= CODE_SUSPECT;
	}
	for (u32 i = 0; i < code->nr; i++) {
		if (sframe_insn__is_call(&insns[i].insn) && !surely_returns(code, i))
			insns[i].flags &= ~CODE_FLOWS;
	}
	for (u32 i = 0; i < code->nr; i++) {
		if (insns[i].flags & CODE_FLOWS && sframe_insn__is_call(&insns[i].insn))
			unite(insns, i, i + 1);
	}
}

/*
 * Unites the sets at both ends of a jump that crosses the start of a routine, but only if the
 * target's set can return or jump away (%CODE_OPEN).  A rarely run block that only traps or aborts
 * would fit any frame, and so may belong to another routine.
 */
static void unite_far(struct sframe_code *code)
{
	struct code_insn *insns = code->insns;

	for (u32 i = 0; i < code->nr; i++) {
		u8 action = insns[i].insn.action;

		if (insns[i].flags & (CODE_FAR_JUMP | CODE_HANDS_OVER) ||
		    (action >= INSN_JUMP_GLOBAL && action <= INSN_RETURN))
			root(insns, i)->flags |= CODE_OPEN;
		if (insns[i].flags & CODE_MISALIGNED)
			root(insns, i)->flags |= CODE_ODD;
		root(insns, i)->flags |= insns[i].flags & CODE_USES_FP;
	}
	for (u32 i = 0; i < code->nr; i++)
		insns[i].flags |= root(insns, i)->flags & (CODE_OPEN | CODE_ODD | CODE_USES_FP);
	for (u32 i = 0; i < code->nr; i++) {
		if (insns[i].flags & CODE_JUMPS && (insns[insns[i].target].flags & CODE_OPEN ||
						    insns[i].insn.action == INSN_JUMP_INDIRECT))
			unite(insns, i, insns[i].target);
	}
}

static void divide(struct sframe_code *code)
{
	struct code_insn *insns = code->insns;

	for (u32 i = 0; i < code->nr; i++)
		insns[i].parent = i;
	for (u32 i = 0; i < code->nr; i++) {
		if (insns[i].flags & CODE_FLOWS && !sframe_insn__is_call(&insns[i].insn))
			unite(insns, i, i + 1);
		if ((insns[i].flags & (CODE_JUMPS | CODE_FAR_JUMP)) == CODE_JUMPS)
			unite(insns, i, insns[i].target);
	}
	unite_across_calls(code);
	unite_far(code);
}

/*
 * Whether @code can be trusted as a routine's entry.  An empty function shares its address with
 * whatever follows it, which can be a cold block of another routine.
 */
static bool may_be_entry(const struct code_insn *code)
{
	return has_entry_rule(code) &&
	       (code->flags & (CODE_OPEN | CODE_RETURNS) ||
		!(code->flags & (CODE_ODD | CODE_CONTESTED)));
}

static bool is_anchor(const struct code_insn *code, bool foreign)
{
	const u32 flags = code->flags;

	if (flags & CODE_EXITS)
		return true;
	if (foreign)
		return false;
	/* Code that uses a frame pointer without setting it up is only a part of some routine. */
	return (flags & (CODE_HANDS_OVER | CODE_USES_FP)) == CODE_HANDS_OVER ||
	       (may_be_entry(code) &&
		(flags & CODE_FUNCTION || (flags & CODE_ADDRESSED && flags & CODE_PROLOGUE)));
}

/* Sets %CODE_PROVEN for each instruction whose rule is certain. */
void sframe_code__prove(struct sframe_code *code)
{
	bool foreign = has_foreign_convention(code);
	struct code_insn *insns = code->insns;

	drop_doubtful_edges(code, foreign);
	divide(code);
	for (u32 i = 0; i < code->nr; i++) {
		const struct code_insn *insn = &insns[i];

		if (has_rule(insn) && is_anchor(insn, foreign))
			root(insns, i)->flags |= CODE_PROVEN;
		if (!foreign && insn->flags & (CODE_KNOWN | CODE_OUTERMOST) &&
		    insn->insn.action == INSN_CALL && insn->target != NO_INSN &&
		    may_be_entry(&insns[insn->target]))
			root(insns, insn->target)->flags |= CODE_PROVEN;
	}
	for (u32 i = 0; foreign && i < code->nr; i++) {
		if (insns[i].flags & CODE_USES_FP ||
		    (has_rule(&insns[i]) && (insns[i].rule.fp.base == UNWIND_NO_REG ||
					     insns[i].rule.rbx.base == UNWIND_NO_REG)))
			root(insns, i)->flags |= CODE_FOREIGN;
	}
	for (u32 i = 0; i < code->nr; i++) {
		insns[i].flags |= root(insns, i)->flags & (CODE_PROVEN | CODE_FOREIGN);
		if (foreign && (insns[i].flags & (CODE_PROVEN | CODE_FOREIGN)) != CODE_PROVEN)
			insns[i].flags &= ~CODE_KNOWN;
	}
}
