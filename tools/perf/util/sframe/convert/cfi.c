// SPDX-License-Identifier: GPL-2.0
/* Reduces the rules that libdw gives for one address to a row that SFrame can express. */
#include <dwarf.h>
#include <stdint.h>
#include <string.h>

#include <linux/kernel.h>

#include "cfi.h"

/* The base of an expression that is a constant.  The expression's offset is the value. */
#define BASE_CONSTANT	0xfe

/*
 * With one of these flags, &unwind_rule.cfa alone does not give the CFA.  It also takes an index
 * register or a second load.
 */
#define COMPLEX_CFA	(UNWIND_RULE_INDEXED | UNWIND_RULE_CHAINED)

enum found {
	FOUND_UNDEFINED,
	FOUND_UNCHANGED,
	FOUND_EXPR,
	FOUND_OTHER,
};

static bool add_offset(struct unwind_expr *expr, u64 addend)
{
	s64 sum = (expr->deref ? expr->addend : expr->offset) + addend;

	if (expr->deref)
		expr->addend = sum;
	else
		expr->offset = sum;
	return sum == (expr->deref ? expr->addend : expr->offset);
}

static bool set_base(struct unwind_expr *expr, u8 base, u64 offset)
{
	*expr = (struct unwind_expr) { .base = base };
	return add_offset(expr, offset);
}

static bool set_register(const struct sframe_arch *arch, struct unwind_expr *expr, u64 reg,
			 u64 offset)
{
	return reg < arch->nr_regs && set_base(expr, reg, offset);
}

static bool dereference(struct unwind_expr *expr)
{
	bool was = expr->deref;

	expr->deref = true;
	return !was;
}

/* Sets @expr to the value that the DWARF operation @op pushes.  Returns false for any other @op. */
static bool push(const struct sframe_arch *arch, struct unwind_expr *expr, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return set_base(expr, UNWIND_BASE_CFA, 0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return set_register(arch, expr, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return set_register(arch, expr, op->number, op->number2);
	case DW_OP_lit0 ... DW_OP_lit31:
		return set_base(expr, BASE_CONSTANT, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return set_base(expr, BASE_CONSTANT, op->number);
	default:
		return false;
	}
}

/*
 * Reduces a DWARF expression to "base + offset" or "*(base + offset) + addend".  Returns false
 * if the expression has neither form.
 */
static bool evaluate(const struct sframe_arch *arch, const Dwarf_Op *ops, size_t nr,
		     struct unwind_expr *result)
{
	struct unwind_expr stack[4], *top = NULL;
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; op < ops + nr; op++) {
		s64 operand;
		bool ok;

		switch (op->atom) {
		case DW_OP_plus_uconst:
			ok = top && add_offset(top, op->number);
			break;
		case DW_OP_plus:
		case DW_OP_minus:
			if (depth < 2 || top->base != BASE_CONSTANT || top->deref)
				return false;
			operand = top->offset;
			top = &stack[--depth - 1];
			ok = add_offset(top, op->atom == DW_OP_plus ? operand : -operand);
			break;
		case DW_OP_deref:
			ok = top && dereference(top);
			break;
		default:
			if (depth == ARRAY_SIZE(stack))
				return false;
			top = &stack[depth++];
			ok = push(arch, top, op);
		}
		if (!ok)
			return false;
	}

	if (!top || top->base == BASE_CONSTANT)
		return false;
	*result = *top;
	return true;
}

/* Finds how to recover the caller's value of @reg.  @expr is valid if the result is FOUND_EXPR. */
static enum found find_register(const struct sframe_arch *arch, Dwarf_Frame *frame, int reg,
				struct unwind_expr *expr)
{
	Dwarf_Op room[3], *ops;
	size_t nr;
	bool ok;

	if (dwarf_frame_register(frame, reg, room, &ops, &nr))
		return FOUND_OTHER;
	if (!nr)
		return ops ? FOUND_UNDEFINED : FOUND_UNCHANGED;

	if (nr == 1 && ops->atom == DW_OP_regx)
		ok = set_register(arch, expr, ops->number, 0);
	else if (ops[nr - 1].atom == DW_OP_stack_value)
		ok = evaluate(arch, ops, nr - 1, expr);
	else
		ok = evaluate(arch, ops, nr, expr) && dereference(expr);
	return ok && !expr->addend ? FOUND_EXPR : FOUND_OTHER;
}

/* Matches the linker's CFA for a PLT: rsp + 8 + ((rip & 15) >= N) * 8.  Returns N, or else 0. */
static u8 match_plt(const Dwarf_Op *ops, size_t nr)
{
	if (nr != 9 || ops[0].atom != DW_OP_breg0 + REG_SP_NR || ops[0].number != 8 ||
	    ops[1].atom != DW_OP_breg0 + REG_RA_NR || ops[1].number ||
	    ops[2].atom != DW_OP_lit15 || ops[3].atom != DW_OP_and ||
	    ops[4].atom <= DW_OP_lit0 || ops[4].atom > DW_OP_lit15 || ops[5].atom != DW_OP_ge ||
	    ops[6].atom != DW_OP_lit3 || ops[7].atom != DW_OP_shl || ops[8].atom != DW_OP_plus)
		return 0;
	return ops[4].atom - DW_OP_lit0;
}

/*
 * Matches the CFA expression of OpenSSL's assembly code, which saves the CFA above an array of
 * variable length: *(base + offset + index * 8) + addend.
 */
static bool match_indexed(struct unwind_rule *rule, const Dwarf_Op *ops, size_t nr)
{
	const struct sframe_arch *arch = &sframe_x86_64;
	struct unwind_expr index;
	Dwarf_Op rest[3];

	if (nr != 7 || !push(arch, &index, &ops[1]) || index.base >= arch->nr_regs ||
	    index.offset ||
	    ops[2].atom != DW_OP_lit8 || ops[3].atom != DW_OP_mul || ops[4].atom != DW_OP_plus ||
	    ops[5].atom != DW_OP_deref)
		return false;

	rest[0] = ops[0];
	rest[1] = ops[5];
	rest[2] = ops[6];
	rule->flags |= UNWIND_RULE_INDEXED;
	rule->cfa_index = index.base;
	return evaluate(arch, rest, ARRAY_SIZE(rest), &rule->cfa) && rule->cfa.deref;
}

/*
 * Matches a CFA that takes two loads: *(*(base + offset) + field) + addend.  OCaml has such a
 * rule for the step from a fiber to its parent.
 */
static bool match_chained(struct unwind_rule *rule, const struct sframe_arch *arch,
			  const Dwarf_Op *ops, size_t nr)
{
	Dwarf_Op rest[8] = { { .atom = DW_OP_breg0 } };
	struct unwind_expr second;
	size_t first = 0;

	while (first < nr && ops[first++].atom != DW_OP_deref)
		;
	if (nr - first >= ARRAY_SIZE(rest))
		return false;
	memcpy(rest + 1, ops + first, (nr - first) * sizeof(*ops));
	if (!evaluate(arch, ops, first, &rule->cfa) || !rule->cfa.deref ||
	    !evaluate(arch, rest, 1 + nr - first, &second) || second.base || !second.deref ||
	    second.offset != (u16)second.offset)
		return false;

	rule->flags |= UNWIND_RULE_CHAINED;
	rule->cfa_field = second.offset;
	rule->cfa.addend = second.addend;
	return true;
}

static bool find_cfa(struct sframe_row *row, const struct sframe_arch *arch, Dwarf_Frame *frame,
		     u64 addr)
{
	bool x86 = arch == &sframe_x86_64;
	Dwarf_Op *ops;
	size_t nr;

	if (dwarf_frame_cfa(frame, &ops, &nr))
		return false;
	row->plt_push = x86 ? match_plt(ops, nr) : 0;
	/* The DWARF expression assumes aligned entries, but SFrame counts them from @addr. */
	if (row->plt_push)
		return addr % PLT_ENTRY_SIZE == 0;
	return (evaluate(arch, ops, nr, &row->rule.cfa) ||
		match_chained(&row->rule, arch, ops, nr) ||
		(x86 && match_indexed(&row->rule, ops, nr))) &&
	       row->rule.cfa.base != UNWIND_BASE_CFA;
}

/* If @expr is based on the CFA, rewrites it in terms of @cfa.  Returns false if it cannot. */
static bool substitute_cfa(struct unwind_expr *expr, const struct unwind_expr *cfa)
{
	struct unwind_expr new = *cfa;

	if (expr->base != UNWIND_BASE_CFA)
		return true;
	if (!add_offset(&new, (s64)expr->offset) || (expr->deref && !dereference(&new)) ||
	    new.addend)
		return false;
	*expr = new;
	return true;
}

/*
 * On s390x the CFA of DWARF lies a fixed distance, the bias, above the caller's stack pointer,
 * whatever the CFI says about that register.  Rebases @rule on the stack pointer.
 */
static bool remove_bias(struct unwind_rule *rule, const struct sframe_abi *abi)
{
	return add_offset(&rule->cfa, -(s64)abi->cfa_bias) &&
	       rule->cfa.addend == (rule->cfa.deref ? -abi->cfa_bias : 0) &&
	       rule->cfa.offset % (1 << abi->cfa_shift) == 0 &&
	       rule->cfa.offset > INT32_MIN + abi->cfa_bias &&
	       (rule->ra.base != UNWIND_BASE_CFA ||
		!__builtin_add_overflow(rule->ra.offset, abi->cfa_bias, &rule->ra.offset)) &&
	       (rule->saved->base != UNWIND_BASE_CFA ||
		!__builtin_add_overflow(rule->saved->offset, abi->cfa_bias, &rule->saved->offset));
}

/*
 * The kernel takes the CFA as the caller's stack pointer.  CFI can give the stack pointer a rule
 * of its own, as in longjmp(), and then that rule has to become the CFA.
 */
static bool make_cfa_the_stack_pointer(struct sframe_row *row, const struct sframe_arch *arch,
				       Dwarf_Frame *frame)
{
	struct unwind_rule *rule = &row->rule;
	struct unwind_expr sp;

	if (arch->abi.cfa_bias)
		return remove_bias(rule, &arch->abi);
	if (find_register(arch, frame, arch->abi.sp, &sp) != FOUND_EXPR)
		return false;
	if (sp.base == UNWIND_BASE_CFA && !sp.offset && !sp.deref)
		return true;

	if (row->plt_push || rule->flags & COMPLEX_CFA ||
	    !substitute_cfa(&sp, &rule->cfa) || !substitute_cfa(&rule->ra, &rule->cfa) ||
	    (rule->nr_saved && !substitute_cfa(rule->saved, &rule->cfa)))
		return false;
	if (row->rbx_rule.nr_saved && !substitute_cfa(row->rbx_rule.saved, &rule->cfa))
		row->has_rbx_rule = false;
	rule->cfa = sp;
	return true;
}

/*
 * SFrame cannot say that a register's value is the CFA plus an offset.  Rewrites such an @expr in
 * terms of the register that the CFA is based on.  Returns false if it cannot.
 */
static bool avoid_plain_cfa(struct unwind_expr *expr, const struct sframe_row *row)
{
	return expr->base != UNWIND_BASE_CFA || expr->deref ||
	       (!row->plt_push && !(row->rule.flags & COMPLEX_CFA) &&
		substitute_cfa(expr, &row->rule.cfa));
}

/*
 * Whether SFrame can express the CFA of @rule.  SFrame has no field for a constant that is added
 * to a loaded CFA, so fold_addend() encodes that addend in the offset of the return address.  The
 * return address must therefore either be in its usual slot, or be where the decoder cannot
 * mistake its offset for an addend.
 */
static bool can_encode_cfa(const struct unwind_rule *rule, const struct sframe_arch *arch)
{
	bool ra_at_cfa = rule->ra.base == UNWIND_BASE_CFA;

	if (!arch->ra_offset)
		return !rule->cfa.deref || rule->cfa.addend == -arch->abi.cfa_bias;
	if (!rule->cfa.addend)
		return !(rule->cfa.deref && ra_at_cfa && rule->ra.offset >= 0);
	return rule->cfa.addend >= -RA_OFFSET && ra_at_cfa && rule->ra.offset == RA_OFFSET &&
	       rule->saved->offset < INT32_MAX - INT16_MAX;
}

/*
 * Sets the rules of @row from libdw's @frame, for the code at @addr.  Returns false if SFrame
 * cannot express them.
 */
bool sframe_row__from_frame(struct sframe_row *row, const struct sframe_arch *arch,
			    Dwarf_Frame *frame, u64 addr)
{
	struct unwind_rule *rule = &row->rule;
	enum found ra, fp, rbx;
	bool signal;
	int ra_reg;

	*rule = sframe_arch__entry_rule(arch);
	row->rbx_rule = *rule;
	row->has_rbx_rule = false;
	row->plt_push = 0;

	ra_reg = dwarf_frame_info(frame, NULL, NULL, &signal);
	ra = ra_reg < 0 ? FOUND_OTHER : find_register(arch, frame, ra_reg, &rule->ra);
	/*
	 * With a link register, the return address may still be in the register ra_reg.  libdw
	 * then reports that register as unchanged, or as undefined if it is caller-saved.  Only an
	 * undefined link register marks the outermost frame.
	 */
	if (!arch->ra_offset &&
	    (ra == FOUND_UNCHANGED || (ra == FOUND_UNDEFINED && ra_reg != arch->abi.link)))
		ra = set_register(arch, &rule->ra, ra_reg, 0) ? FOUND_EXPR : FOUND_OTHER;
	if (ra == FOUND_UNDEFINED) {
		*rule = (struct unwind_rule) { .flags = UNWIND_RULE_OUTERMOST };
		return true;
	}

	if (ra != FOUND_EXPR)
		return false;

	fp = find_register(arch, frame, arch->abi.fp, rule->saved);
	if (fp == FOUND_UNDEFINED || fp == FOUND_OTHER)
		rule->saved[0] = sframe_lost();
	rule->nr_saved = fp != FOUND_UNCHANGED;
	rule->flags = signal ? UNWIND_RULE_SIGNAL : 0;

	/*
	 * Some releases of libdw report rbx as undefined until the function has saved it, so treat
	 * undefined as unchanged.
	 */
	rbx = arch != &sframe_x86_64 ? FOUND_OTHER :
	      find_register(arch, frame, REG_RBX_NR, row->rbx_rule.saved);
	row->rbx_rule.nr_saved = rbx == FOUND_EXPR;
	row->has_rbx_rule = rbx != FOUND_OTHER;

	if (!find_cfa(row, arch, frame, addr) || !make_cfa_the_stack_pointer(row, arch, frame))
		return false;
	if (row->rbx_rule.nr_saved && !avoid_plain_cfa(row->rbx_rule.saved, row))
		row->has_rbx_rule = false;
	return avoid_plain_cfa(&rule->ra, row) &&
	       (!rule->nr_saved || avoid_plain_cfa(rule->saved, row)) &&
	       can_encode_cfa(rule, arch);
}

/* Whether @frame has rax saved.  Only a function that enters exception handlers saves rax. */
bool sframe_frame__saves_rax(Dwarf_Frame *frame)
{
	struct unwind_expr expr;

	return find_register(&sframe_x86_64, frame, 0, &expr) == FOUND_EXPR;
}
