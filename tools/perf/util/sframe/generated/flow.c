// SPDX-License-Identifier: GPL-2.0
/*
 * A forward dataflow analysis that follows branches, so it never decodes data that no path reaches.
 *
 * Each call of gen_flow__explore() is an attempt.  An attempt never changes the states that earlier
 * attempts have found.  It is rolled back as a whole if it finds a contradiction, such as a return
 * with the wrong stack depth, or a depth that differs from what an earlier attempt found.
 */
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "flow.h"

#define STEPS_PER_BYTE	16
/* About 25 MiB of states.  HotSpot's largest methods have a third as many instructions. */
#define MAX_INSNS	65536

/**
 * struct attempt - one exploration
 * @flow: The analysis.
 * @first: The instructions from this index on belong to the attempt.
 * @lowest: No instruction before this offset is dirty.
 * @nr_dirty: The number of dirty instructions.
 */
struct attempt {
	struct gen_flow	*flow;
	u32		first;
	u32		lowest;
	u32		nr_dirty;
};

bool gen_flow__init(struct gen_flow *flow, const struct gen_code *code)
{
	*flow = (struct gen_flow) {
		.code = code,
		.index = calloc(code->size, sizeof(*flow->index)),
		.dirty = calloc(code->size, 1),
		.steps_left = (long)code->size * STEPS_PER_BYTE,
	};
	return flow->index && flow->dirty;
}

/* Must be called even if gen_flow__init() has failed. */
void gen_flow__exit(struct gen_flow *flow)
{
	free(flow->index);
	free(flow->dirty);
	free(flow->insns.data);
}

static u32 nr_insns(const struct gen_flow *flow)
{
	return flow->insns.size / sizeof(struct gen_insn);
}

static void mark_dirty(struct attempt *attempt, u32 at)
{
	attempt->nr_dirty += !attempt->flow->dirty[at];
	attempt->flow->dirty[at] = true;
	attempt->lowest = min(attempt->lowest, at);
}

static bool add_insn(struct attempt *attempt, u32 at, u32 from, const struct gen_state *state)
{
	struct gen_insn insn = { .at = at, .from = from, .state = *state };
	struct gen_flow *flow = attempt->flow;

	gen_op__decode(&insn.op, flow->code, at);
	if (nr_insns(flow) < MAX_INSNS)
		sframe_bytes__put(&flow->insns, &insn, sizeof(insn));
	if (flow->insns.failed || nr_insns(flow) == MAX_INSNS)
		return false;
	flow->index[at] = nr_insns(flow);
	mark_dirty(attempt, at);
	return true;
}

static bool depths_differ(const struct gen_state *a, const struct gen_state *b)
{
	return a->regs[GEN_SP].base == GEN_CFA && b->regs[GEN_SP].base == GEN_CFA &&
	       a->regs[GEN_SP].offset != b->regs[GEN_SP].offset;
}

/*
 * Propagates @state from the instruction at the offset @from to its successor at @to.  @after_call
 * means that @from is a call.  The callee may never return, so a different stack depth at @to is
 * then not an error.  Returns false on a contradiction, or if no more instructions can be stored.
 */
static bool pass_on(struct attempt *attempt, u32 from, s64 to, const struct gen_state *state,
		    bool after_call)
{
	struct gen_flow *flow = attempt->flow;
	struct gen_insn *insn;

	if (to < 0 || to >= flow->code->size)
		return true;
	insn = gen_flow__at(flow, to);
	if (!insn)
		return add_insn(attempt, to, from, state);
	if (insn->from != from && depths_differ(&insn->state, state)) {
		if (after_call)
			return true;
		if (flow->index[to] <= attempt->first || insn->from == GEN_SEED)
			return false;
	}
	if (flow->index[to] <= attempt->first)
		return true;

	if (insn->from == from) {
		if (!memcmp(&insn->state, state, sizeof(*state)))
			return true;
		insn->state = *state;
	} else {
		if (insn->from == GEN_SEED)
			return true;
		insn->from = GEN_MANY;
		if (!gen_state__join(&insn->state, state, to))
			return true;
	}
	mark_dirty(attempt, to);
	return true;
}

/*
 * Whether a return instruction is plausible in @state: the stack depth must be either unknown, or
 * the same as on entry to the function.
 */
static bool may_return(const struct gen_state *state)
{
	const struct gen_value *sp = &state->regs[GEN_SP];

	return sp->base != GEN_CFA || sp->offset == -gen_rule__at_entry.cfa.offset;
}

static bool visit(struct attempt *attempt, u32 at)
{
	const struct gen_insn *insn = gen_flow__at(attempt->flow, at);
	struct gen_state state = insn->state;
	struct gen_op op = insn->op;

	if (op.control == GEN_RETURN)
		return may_return(&state);
	/*
	 * Invalid bytes may follow a call that never returns, so they are an error only at the
	 * seed.
	 */
	if (op.control == GEN_INVALID)
		return insn->from != GEN_SEED;
	gen_state__apply(&state, &op, at);
	if (op.control <= GEN_BRANCH &&
	    !pass_on(attempt, at, at + op.size, &state, op.control == GEN_CALL))
		return false;
	return (op.control != GEN_BRANCH && op.control != GEN_JUMP) ||
	       pass_on(attempt, at, at + op.target, &state, false);
}

/**
 * gen_flow__explore - compute the state of each instruction that is reachable from a seed
 * @flow: The analysis.
 * @at: The offset of the seed instruction.
 * @rule: The unwind rule at the seed.
 *
 * Return: false if @rule leads to a contradiction, or if memory or the budget of steps has run out.
 * The instructions that this call has added to @flow are then removed again.
 */
bool gen_flow__explore(struct gen_flow *flow, u32 at, const struct gen_rule *rule)
{
	struct attempt attempt = { .flow = flow, .first = nr_insns(flow), .lowest = at };
	struct gen_insn *insn;
	struct gen_state state;
	bool good;

	if (at >= flow->code->size || flow->index[at])
		return at < flow->code->size;
	gen_state__from_rule(&state, rule);
	good = add_insn(&attempt, at, GEN_SEED, &state);

	/*
	 * Visit the lowest dirty address first, so that the states in a loop converge before the
	 * code after the loop is analysed.
	 */
	while (good && attempt.nr_dirty) {
		u8 *next = memchr(flow->dirty + attempt.lowest, true,
				  flow->code->size - attempt.lowest);

		*next = false;
		attempt.nr_dirty--;
		attempt.lowest = next - flow->dirty;
		good = --flow->steps_left > 0 && visit(&attempt, attempt.lowest);
	}
	if (good)
		return true;

	insn = (struct gen_insn *)flow->insns.data + attempt.first;
	for (u32 i = attempt.first; i < nr_insns(flow); i++, insn++) {
		flow->index[insn->at] = 0;
		flow->dirty[insn->at] = false;
	}
	flow->insns.size = attempt.first * sizeof(*insn);
	return false;
}

/* Explores with @rule from each instruction between the offsets @at and @end that has no state. */
void gen_flow__fill(struct gen_flow *flow, u32 at, u32 end, const struct gen_rule *rule)
{
	struct gen_op op;

	for (; at < min(end, flow->code->size) && flow->steps_left > 0; at += op.size) {
		if (gen_flow__explore(flow, at, rule))
			op.size = gen_flow__at(flow, at)->op.size;
		else
			gen_op__decode(&op, flow->code, at);
	}
}

/*
 * Returns the unwind rule at @insn.  A call's rule is also used while the callee runs, so it must
 * not rely on registers that the callee may clobber.
 */
struct gen_rule gen_insn__rule(const struct gen_insn *insn)
{
	struct gen_state state;

	if (insn->op.control == GEN_INVALID)
		return gen_rule__none;
	if (insn->op.control != GEN_CALL)
		return gen_state__rule(&insn->state);
	state = insn->state;
	gen_state__apply(&state, &insn->op, insn->at);
	return gen_state__rule(&state);
}
