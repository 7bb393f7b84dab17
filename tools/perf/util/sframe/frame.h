/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of an x86-64 routine's frame at one instruction. */
#ifndef __PERF_SFRAME_FRAME_H
#define __PERF_SFRAME_FRAME_H

#include "insn.h"
#include "internal.h"

/* What a value counts from */
enum {
	VALUE_UNKNOWN,
	VALUE_CALLERS_FP,
	VALUE_CALLERS_RBX,
	VALUE_ENTRY_SP,		/* the address of the return address */
	VALUE_MOVED_SP,		/* plus the index of an instruction: rsp as that has left it */
};

struct frame_value {
	u32	base;
	s32	offset;
};

enum { SLOT_FP, SLOT_RBX, SLOT_POINTER, NR_SLOTS };

/**
 * struct frame_state - what holds before an instruction
 * @regs: The general registers.
 * @slots: The addresses at which the caller's rbp and rbx are saved, and that of a pointer
 *	from a frame that was aligned or moved back to the first one.
 * @pointer: That pointer's offset from %VALUE_ENTRY_SP.
 * @stale: The registers that are as @regs says only if a callee has left them alone.
 */
struct frame_state {
	struct frame_value	regs[X86_NR_REGS];
	struct frame_value	slots[NR_SLOTS];
	s32			pointer;
	u16			stale;
};

/* As in a &struct unwind_rule.  A register that is still in place is its own base. */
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
