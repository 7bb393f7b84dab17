// SPDX-License-Identifier: GPL-2.0
/* The instructions of x86-64. */
#include <linux/kernel.h>

#include "op.h"
#include "util/sframe/infer/x86-insn.h"

static int dwarf_reg(int reg)
{
	static const u8 low[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return reg == X86_NO_REG ? GEN_NO_REG : reg < (int)ARRAY_SIZE(low) ? low[reg] : reg;
}

static void push(struct gen_op *op, int reg)
{
	gen_op__move(op, GEN_STORE, reg, GEN_SP, -GEN_WORD);
	gen_op__move(op, GEN_SET, GEN_SP, GEN_SP, -GEN_WORD);
}

static void add_moves(struct gen_op *op, const struct sframe_insn *insn)
{
	int reg = dwarf_reg(insn->reg), base = dwarf_reg(insn->base);

	switch (insn->action) {
	case INSN_PUSH:
	case INSN_PUSH_GLOBAL:
		return push(op, reg);
	case INSN_POP:
		if (reg != GEN_NO_REG)
			gen_op__move(op, GEN_LOAD, reg, GEN_SP, 0);
		if (reg != GEN_SP)
			gen_op__move(op, GEN_SET, GEN_SP, GEN_SP, GEN_WORD);
		return;
	case INSN_LEAVE:
		gen_op__move(op, GEN_SET, GEN_SP, GEN_FP, GEN_WORD);
		return gen_op__move(op, GEN_LOAD, GEN_FP, GEN_FP, 0);
	case INSN_SET:
		return gen_op__move(op, GEN_SET, reg, base, insn->value);
	case INSN_LOAD:
		return gen_op__move(op, GEN_LOAD, reg, base, insn->value);
	case INSN_STORE:
		return gen_op__move(op, GEN_STORE, reg, base, insn->value);
	case INSN_CALL:
		/* A call whose target is the next instruction only pushes that address. */
		if (!insn->value)
			push(op, GEN_NO_REG);
		return;
	default:
		return;
	}
}

static enum gen_control control_of(const struct sframe_insn *insn)
{
	switch (insn->action) {
	case INSN_BRANCH:
		return GEN_BRANCH;
	case INSN_CALL:
		return insn->value ? GEN_CALL : GEN_NEXT;
	case INSN_CALL_GLOBAL:
	case INSN_CALL_INDIRECT:
		return GEN_CALL;
	case INSN_JUMP:
		return GEN_JUMP;
	case INSN_RETURN:
		return GEN_RETURN;
	case INSN_INVALID:
		return GEN_INVALID;
	default:
		return insn->action > INSN_JUMP || insn->traps ? GEN_LEAVE : GEN_NEXT;
	}
}

void gen_op__decode(struct gen_op *op, const struct gen_code *code, u32 at)
{
	struct sframe_insn insn;

	sframe_insn__decode(&insn, code->bytes + at, code->size - at);
	*op = (struct gen_op) {
		.size = insn.size,
		.control = control_of(&insn),
		.target = (s64)insn.size + insn.value,
	};
	/*
	 * "ret N" also pops the arguments, so the sp after it is not the caller's sp at the call.
	 * Do not derive a rule from such a return.
	 */
	if (op->control == GEN_RETURN && insn.size > 2)
		op->control = GEN_LEAVE;

	add_moves(op, &insn);
	for (u32 left = insn.written; left; left &= left - 1)
		op->clobbered |= 1U << dwarf_reg(__builtin_ctz(left));
	for (int i = 0; i < op->nr_moves; i++) {
		if (op->moves[i].kind != GEN_STORE)
			op->clobbered &= ~(1U << op->moves[i].reg);
	}
	if (op->control == GEN_CALL)
		op->clobbered |= GEN_SCRATCH;
}
