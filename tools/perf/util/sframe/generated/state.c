// SPDX-License-Identifier: GPL-2.0
/*
 * Following the CFA, the return address and the caller's frame pointer through instructions.
 *
 * Unlike compiled C, a runtime's code may keep the return address in any register, and may have the
 * CFA only in a stack slot.  A store through an untracked pointer is assumed not to overwrite any
 * of the three values.
 */
#include <string.h>

#include "state.h"

const struct gen_rule gen_rule__none = {
	.cfa.reg = GEN_NO_REG, .ra.reg = GEN_NO_REG, .fp.reg = GEN_NO_REG,
};

const struct gen_rule gen_rule__at_entry = {
	.cfa = { GEN_HAS_LINK ? 0 : GEN_WORD, GEN_SP, false },
	.ra = { 0, GEN_HAS_LINK ? GEN_LINK : GEN_SP, !GEN_HAS_LINK },
	.fp = { 0, GEN_FP, false },
};

static const struct gen_value unknown;

static struct gen_value plus(struct gen_value value, s32 offset)
{
	if (!value.base || __builtin_add_overflow(value.offset, offset, &value.offset))
		return unknown;
	return value;
}

static struct gen_value load(const struct gen_state *state, struct gen_value addr)
{
	const struct gen_slot *slot;

	for (slot = state->slots; slot < state->slots + NR_GEN_SLOTS; slot++) {
		if (addr.base && gen_value__equal(slot->addr, addr))
			return slot->content;
	}
	return unknown;
}

/*
 * Records a store of @content at @addr.  There are few slots, so only the CFA, the return address
 * and the caller's frame pointer are tracked.  Such a value with an offset added is tracked only if
 * it is stored from the frame pointer register, which @is_fp indicates.
 */
static void store(struct gen_state *state, struct gen_value addr, struct gen_value content,
		  bool is_fp)
{
	struct gen_slot *slot, *unused = NULL;

	if (!addr.base)
		return;
	for (slot = state->slots; slot < state->slots + NR_GEN_SLOTS; slot++) {
		s64 distance = (s64)slot->addr.offset - addr.offset;

		if (slot->addr.base == addr.base && distance > -GEN_WORD && distance < GEN_WORD)
			*slot = (struct gen_slot) {};
		if (!slot->addr.base && !unused)
			unused = slot;
	}
	if (unused && content.base >= GEN_CFA && content.base <= GEN_CALLERS_FP &&
	    (!content.offset || is_fp))
		*unused = (struct gen_slot) { addr, content };
}

static void place(struct gen_state *state, const struct unwind_generated_expr *expr, u32 base)
{
	struct gen_value *reg;

	if (expr->reg == GEN_NO_REG)
		return;
	reg = &state->regs[expr->reg];
	if (!expr->deref) {
		*reg = (struct gen_value) { base, -expr->offset };
		return;
	}
	if (!reg->base)
		reg->base = GEN_SEED_REG + expr->reg;
	store(state, plus(*reg, expr->offset), (struct gen_value) { .base = base }, false);
}

/* Sets @state to what follows from @rule. */
void gen_state__from_rule(struct gen_state *state, const struct gen_rule *rule)
{
	memset(state, 0, sizeof(*state));
	place(state, &rule->cfa, GEN_CFA);
	place(state, &rule->ra, GEN_RA);
	place(state, &rule->fp, GEN_CALLERS_FP);
	if (!state->regs[GEN_SP].base)
		state->regs[GEN_SP].base = GEN_SEED_REG + GEN_SP;
}

static bool find_in_reg(const struct gen_state *state, u32 base, int reg,
			struct unwind_generated_expr *expr)
{
	if (state->regs[reg].base != base || state->regs[reg].offset == INT32_MIN)
		return false;
	*expr = (struct unwind_generated_expr) { -state->regs[reg].offset, reg, false };
	return true;
}

static bool find_in_slot(const struct gen_state *state, u32 base, int reg,
			 struct unwind_generated_expr *expr)
{
	const struct gen_slot *slot;

	for (slot = state->slots; slot < state->slots + NR_GEN_SLOTS; slot++) {
		if (slot->content.base == base && !slot->content.offset &&
		    slot->addr.base == state->regs[reg].base) {
			*expr = (struct unwind_generated_expr) {
				(s64)slot->addr.offset - state->regs[reg].offset, reg, true,
			};
			return true;
		}
	}
	return false;
}

/*
 * Returns an expression for the value @base.  Of several locations, it prefers the one that is
 * likely to stay valid for longest, so that a function needs few different rules.
 */
static struct unwind_generated_expr find(const struct gen_state *state, u32 base)
{
	bool has_depth = state->regs[GEN_SP].base == GEN_CFA;
	struct unwind_generated_expr expr = { .reg = GEN_NO_REG };

	if (find_in_reg(state, base, GEN_SP, &expr) ||
	    (base == GEN_CFA && find_in_reg(state, base, GEN_FP, &expr)) ||
	    find_in_slot(state, base, has_depth ? GEN_SP : GEN_FP, &expr) ||
	    find_in_slot(state, base, has_depth ? GEN_FP : GEN_SP, &expr) ||
	    find_in_reg(state, base, GEN_FP, &expr))
		return expr;
	for (int reg = 0; reg < NR_GEN_REGS && !find_in_reg(state, base, reg, &expr); reg++)
		;
	return expr;
}

/* Returns the rule that @state gives, or gen_rule__none. */
struct gen_rule gen_state__rule(const struct gen_state *state)
{
	struct gen_rule rule = {
		find(state, GEN_CFA), find(state, GEN_RA), find(state, GEN_CALLERS_FP),
	};

	return rule.cfa.reg == GEN_NO_REG || rule.ra.reg == GEN_NO_REG ? gen_rule__none : rule;
}

/* Changes @state as the instruction @op does, which is at the offset @at. */
void gen_state__apply(struct gen_state *state, const struct gen_op *op, u32 at)
{
	struct gen_value *sp = &state->regs[GEN_SP];
	struct gen_slot *slot;

	for (const struct gen_move *move = op->moves; move < op->moves + op->nr_moves; move++) {
		struct gen_value addr = plus(state->regs[move->base], move->offset);

		if (move->kind == GEN_STORE)
			store(state, addr,
			      move->reg == GEN_NO_REG ? unknown : state->regs[move->reg],
			      move->reg == GEN_FP);
		else
			state->regs[move->reg] = move->kind == GEN_LOAD ? load(state, addr) : addr;
	}
	for (u32 left = op->clobbered; left; left &= left - 1)
		state->regs[__builtin_ctz(left)] = unknown;
	if (!sp->base)
		sp->base = GEN_MOVED_SP + 2 * at;

	/* A signal handler may overwrite what is below the stack pointer. */
	for (slot = state->slots; slot < state->slots + NR_GEN_SLOTS; slot++) {
		if (slot->addr.base == sp->base && slot->addr.offset < sp->offset)
			*slot = (struct gen_slot) {};
	}
}

/*
 * Merges @other into @into, the state at the offset @at where two paths meet.  Only the values on
 * which both agree are kept.  Returns whether @into has changed.
 */
bool gen_state__join(struct gen_state *into, const struct gen_state *other, u32 at)
{
	struct gen_slot *slot;
	bool changed = false;

	for (int reg = 0; reg < NR_GEN_REGS; reg++) {
		struct gen_value lost = { .base = reg == GEN_SP ? GEN_MOVED_SP + 2 * at + 1 : 0 };

		if (gen_value__equal(into->regs[reg], other->regs[reg]) ||
		    gen_value__equal(into->regs[reg], lost))
			continue;
		into->regs[reg] = lost;
		changed = true;
	}
	for (slot = into->slots; slot < into->slots + NR_GEN_SLOTS; slot++) {
		if (slot->addr.base && !gen_value__equal(slot->content, load(other, slot->addr))) {
			*slot = (struct gen_slot) {};
			changed = true;
		}
	}
	return changed;
}
