/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of the analysis just before an instruction runs: which registers and stack slots hold
 * the CFA, the return address and the caller's frame pointer.
 */
#ifndef __PERF_GENERATED_STATE_H
#define __PERF_GENERATED_STATE_H

#include "op.h"

/* A &struct gen_value stands for "base + offset".  These are the bases. */
enum {
	GEN_UNKNOWN,
	GEN_CFA,
	GEN_RA,
	GEN_CALLERS_FP,
	GEN_SEED_REG,			/* plus N: register N where the analysis has begun */
	GEN_MOVED_SP = GEN_SEED_REG + NR_GEN_REGS,	/* plus N: a new sp at the offset N */
};

struct gen_value {
	u32	base;
	s32	offset;
};

#define NR_GEN_SLOTS	6

/* A word on the stack.  It is unused if its address is unknown. */
struct gen_slot {
	struct gen_value	addr;
	struct gen_value	content;
};

struct gen_state {
	struct gen_value	regs[NR_GEN_REGS];
	struct gen_slot		slots[NR_GEN_SLOTS];
};

/* How to find a frame's caller */
struct gen_rule {
	struct unwind_generated_expr	cfa, ra, fp;
};

extern const struct gen_rule gen_rule__none, gen_rule__at_entry;

static inline bool gen_rule__is_known(const struct gen_rule *rule)
{
	return rule->cfa.reg != GEN_NO_REG;
}

static inline bool gen_value__equal(struct gen_value a, struct gen_value b)
{
	return a.base == b.base && a.offset == b.offset;
}

void gen_state__from_rule(struct gen_state *state, const struct gen_rule *rule);
struct gen_rule gen_state__rule(const struct gen_state *state);
void gen_state__apply(struct gen_state *state, const struct gen_op *op, u32 at);
bool gen_state__join(struct gen_state *into, const struct gen_state *other, u32 at);

#endif /* __PERF_GENERATED_STATE_H */
