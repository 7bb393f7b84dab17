/* SPDX-License-Identifier: GPL-2.0 */
/* What the analysis knows about the frame of an x86-64 routine at one instruction. */
#ifndef __PERF_SFRAME_FRAME_H
#define __PERF_SFRAME_FRAME_H

#include "../convert/row.h"
#include "x86-insn.h"

/* A &struct frame_value stands for "base + offset".  These are the possible bases. */
enum {
	VALUE_UNKNOWN,
	VALUE_CALLERS_FP,
	VALUE_CALLERS_RBX,
	VALUE_ENTRY_SP,		/* rsp at the routine's entry, where the return address is */
	VALUE_MOVED_SP,		/* plus N: rsp after instruction N moved it by an unknown amount */
};

struct frame_value {
	u32	base;
	s32	offset;
};

enum { SLOT_FP, SLOT_RBX, SLOT_POINTER, NR_SLOTS };

/**
 * struct frame_state - what is known just before an instruction runs
 * @regs: The values of the general registers.
 * @slots: The addresses of three stack slots, if known.  Two hold the caller's rbp and rbx.  The
 *	third is in a frame that was aligned or moved, and holds a pointer to the original frame.
 * @pointer: The value in that third slot, as an offset from %VALUE_ENTRY_SP.
 * @stale: A bit for each register whose value in @regs is right only if a callee has preserved it,
 *	which the ABI does not promise.
 */
struct frame_state {
	struct frame_value	regs[X86_NR_REGS];
	struct frame_value	slots[NR_SLOTS];
	s32			pointer;
	u16			stale;
};

/* How to recover the CFA, rbp and rbx.  A register that is unchanged has itself as its base. */
struct frame_rule {
	struct unwind_expr	cfa;
	struct unwind_expr	fp;
	struct unwind_expr	rbx;
};

extern const struct frame_state sframe_frame_at_entry;

bool sframe_frame__apply(struct frame_state *state, const struct sframe_insn *insn, u32 index);
void sframe_frame__distrust_saved(struct frame_state *state);
bool sframe_frame__agrees(const struct frame_state *a, const struct frame_state *b);
bool sframe_frame__merge(struct frame_state *into, const struct frame_state *other);
int sframe_frame__rule(const struct frame_state *state, struct frame_rule *rule);
bool sframe_frame__obeys(const struct frame_state *state, const struct frame_rule *rule);

/* Whether the distance from rsp to the return address is known. */
static inline bool frame_has_depth(const struct frame_state *state)
{
	return state->regs[X86_SP].base == VALUE_ENTRY_SP;
}

/* Whether rsp is known to be exactly @depth bytes below the return address. */
static inline bool frame_has_depth_of(const struct frame_state *state, s32 depth)
{
	return frame_has_depth(state) && state->regs[X86_SP].offset == -depth;
}

static inline bool frame_is_restored(const struct frame_state *state)
{
	return state->regs[X86_BP].base == VALUE_CALLERS_FP &&
	       state->regs[X86_BX].base == VALUE_CALLERS_RBX;
}

static inline bool frame_rule_is_known(const struct frame_rule *rule)
{
	return rule->cfa.base != UNWIND_NO_REG;
}

#endif /* __PERF_SFRAME_FRAME_H */
