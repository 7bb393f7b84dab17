/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Dataflow analysis of generated code.  It starts from seeds, which are instructions whose unwind
 * rules are known, and computes the state (see state.h) at each instruction that they can reach.
 */
#ifndef __PERF_GENERATED_FLOW_H
#define __PERF_GENERATED_FLOW_H

#include "state.h"
#include "util/sframe/convert/bytes.h"

/**
 * struct gen_insn - an instruction that has been reached
 * @op: What it does.
 * @at: Its offset in the code.
 * @from: The offset of its only predecessor, %GEN_MANY if it has several, or %GEN_SEED if an
 *	exploration started here.
 * @state: The state before it runs.
 */
struct gen_insn {
	struct gen_op		op;
	u32			at;
	u32			from;
	struct gen_state	state;
};

#define GEN_MANY	UINT32_MAX
#define GEN_SEED	(UINT32_MAX - 1)

/**
 * struct gen_flow - the analysis of some code
 * @code: The code.
 * @index: For each byte, 0 or one more than the index of the instruction that begins there.
 * @dirty: For each byte of the code, whether an instruction begins there whose state has yet to be
 *	propagated to its successors.
 * @insns: The &struct gen_insn entries.
 * @steps_left: How many more visits to instructions may be made.
 */
struct gen_flow {
	const struct gen_code	*code;
	u32			*index;
	u8			*dirty;
	struct sframe_bytes	insns;
	long			steps_left;
};

bool gen_flow__init(struct gen_flow *flow, const struct gen_code *code);
void gen_flow__exit(struct gen_flow *flow);
bool gen_flow__explore(struct gen_flow *flow, u32 at, const struct gen_rule *rule);
void gen_flow__fill(struct gen_flow *flow, u32 at, u32 end, const struct gen_rule *rule);
struct gen_rule gen_insn__rule(const struct gen_insn *insn);

/* Returns the instruction that begins at the offset @at, if that has been reached. */
static inline struct gen_insn *gen_flow__at(const struct gen_flow *flow, u32 at)
{
	return flow->index[at] ? (struct gen_insn *)flow->insns.data + flow->index[at] - 1 : NULL;
}

#endif /* __PERF_GENERATED_FLOW_H */
