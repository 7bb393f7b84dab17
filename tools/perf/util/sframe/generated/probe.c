// SPDX-License-Identifier: GPL-2.0
/*
 * The rule for one instruction in code of which nothing is known, not even where functions begin.
 *
 * A return instruction reveals where the return address is.  So execute the code symbolically up to
 * a return, tracking each register as an expression of the registers and the memory at the starting
 * instruction.  In correct code, every path to a return gives the same rule.
 */
#include <stdlib.h>

#include <linux/kernel.h>

#include "probe.h"

#define MAX_STORES	8
#define MAX_PATHS	256

/* A symbolic value: @expr plus @addend.  The value is unknown if @expr.reg is %GEN_NO_REG. */
struct term {
	struct unwind_generated_expr	expr;
	s32				addend;
};

/**
 * struct path - the symbolic state at the end of one path through the code
 * @at: The offset of its next instruction.
 * @nr_calls: How many calls it has passed.
 * @misaligned: For sp and for fp, a bit for each offset of the CFA from that register, modulo
 *	%GEN_ALIGNMENT, with which the stack would not have been aligned at one of those calls.
 * @regs: The registers.
 * @nr_stores: How many of @stores are used.  Only the first %MAX_STORES relevant stores are kept.
 * @stores: Their addresses and contents.
 * @written: For sp and for fp, the lowest and the highest offset that the path has stored to.  A
 *	load from that range is unknown unless it is found in @stores.
 */
struct path {
	u32		at;
	u32		nr_calls;
	u16		misaligned[2];
	struct term	regs[NR_GEN_REGS];
	u32		nr_stores;
	struct {
		struct term	addr, content;
	} stores[MAX_STORES];
	s32		written[2][2];
};

static const struct term unknown = { .expr.reg = GEN_NO_REG };

static struct term plus(struct term value, s32 offset)
{
	s32 *sum = value.expr.deref ? &value.addend : &value.expr.offset;

	return __builtin_add_overflow(*sum, offset, sum) ? unknown : value;
}

static bool is_on_stack(struct term addr)
{
	return !addr.expr.deref && (addr.expr.reg == GEN_SP || addr.expr.reg == GEN_FP);
}

static struct term load(const struct path *path, struct term addr)
{
	const s32 *written = path->written[addr.expr.reg == GEN_FP];

	if (!is_on_stack(addr))
		return unknown;
	for (u32 age = 1; age <= min_t(u32, path->nr_stores, MAX_STORES); age++) {
		u32 i = (path->nr_stores - age) % MAX_STORES;

		if (path->stores[i].addr.expr.reg == addr.expr.reg &&
		    path->stores[i].addr.expr.offset == addr.expr.offset)
			return path->stores[i].content;
	}
	if (addr.expr.offset >= written[0] && addr.expr.offset <= written[1])
		return unknown;
	addr.expr.deref = true;
	return addr;
}

/*
 * Records a store to the stack.  @path has room for only a few, so the content is kept only if it
 * could be a return address or a frame pointer.
 */
static void store(struct path *path, struct term addr, struct term content)
{
	s32 *written = path->written[addr.expr.reg == GEN_FP];
	bool matters = content.expr.reg != GEN_NO_REG &&
		       (content.expr.deref || content.expr.reg == GEN_FP ||
			content.expr.reg == GEN_LINK || addr.expr.offset < 0);

	if (!is_on_stack(addr))
		return;
	written[0] = min(written[0], addr.expr.offset);
	written[1] = max(written[1], addr.expr.offset);
	for (u32 i = 0; i < MAX_STORES; i++) {
		if (path->stores[i].addr.expr.reg == addr.expr.reg &&
		    path->stores[i].addr.expr.offset == addr.expr.offset)
			path->stores[i].addr = unknown;
	}
	/*
	 * When the array is full, keep the earliest stores: those come from the prologue, and later
	 * ones are mostly register spills.
	 */
	if (matters && path->nr_stores < MAX_STORES) {
		path->stores[path->nr_stores].addr = addr;
		path->stores[path->nr_stores++].content = content;
	}
}

static void apply(struct path *path, const struct gen_op *op)
{
	for (const struct gen_move *move = op->moves; move < op->moves + op->nr_moves; move++) {
		struct term addr = plus(path->regs[move->base], move->offset);

		if (move->kind == GEN_STORE)
			store(path, addr,
			      move->reg == GEN_NO_REG ? unknown : path->regs[move->reg]);
		else
			path->regs[move->reg] = move->kind == GEN_LOAD ? load(path, addr) : addr;
	}
	for (u32 left = op->clobbered; left; left &= left - 1)
		path->regs[__builtin_ctz(left)] = unknown;
}

static void pass_call(struct path *path)
{
	struct term sp = path->regs[GEN_SP];
	u16 aligned = 1 << (u32)sp.expr.offset % GEN_ALIGNMENT;

	path->nr_calls++;
	if (is_on_stack(sp))
		path->misaligned[sp.expr.reg == GEN_FP] |= ~aligned;
}

static struct unwind_generated_expr expr_of(struct term value)
{
	return value.addend || value.expr.reg == GEN_NO_REG ? unknown.expr : value.expr;
}

/* Returns the rule that follows from a @path that is about to return. */
static struct gen_rule conclude(const struct path *path)
{
	struct term sp = path->regs[GEN_SP];
	struct gen_rule rule = {
		.cfa = expr_of(plus(sp, gen_rule__at_entry.cfa.offset)),
		.ra = expr_of(GEN_HAS_LINK ? path->regs[GEN_LINK % NR_GEN_REGS] : load(path, sp)),
		.fp = expr_of(path->regs[GEN_FP]),
	};

	if (rule.cfa.reg == GEN_NO_REG || rule.ra.reg == GEN_NO_REG ||
	    (!rule.ra.deref && (rule.ra.offset || rule.ra.reg == GEN_SP)) ||
	    (rule.cfa.reg == GEN_SP && !rule.cfa.deref && rule.cfa.offset < 0))
		return gen_rule__none;
	return rule;
}

/*
 * Whether the stack is aligned as the ABI requires at each call on @path, if @rule holds at the
 * start of the path.
 */
static bool is_aligned(const struct path *path, const struct gen_rule *rule)
{
	return !is_on_stack((struct term) { .expr = rule->cfa }) ||
	       !(path->misaligned[rule->cfa.reg == GEN_FP] >>
		 (u32)rule->cfa.offset % GEN_ALIGNMENT & 1);
}

/**
 * struct probe - the search for a return
 * @code: The code.
 * @flags: As for gen_probe().
 * @seen: For each byte of the code, whether some path has visited an instruction that begins there.
 * @nr: How many of @paths there are.
 * @paths: The paths that have yet to be followed.
 */
struct probe {
	const struct gen_code	*code;
	unsigned int		flags;
	u8			*seen;
	u32			nr;
	struct path		paths[MAX_PATHS];
};

static void postpone(struct probe *probe, const struct path *path, s64 at)
{
	if (at < 0 || at >= probe->code->size || probe->seen[at] || probe->nr == MAX_PATHS)
		return;
	probe->paths[probe->nr] = *path;
	probe->paths[probe->nr++].at = at;
}

/*
 * Takes the pending path that has passed the fewest calls, and follows it up to its next call or
 * return.  Returns the rule if the path reaches a return, or else gen_rule__none.
 *
 * Calls are avoided because a path can run past a call that never returns, into the next function.
 * is_aligned() detects that case: the resulting rule implies a misaligned stack at the call.
 */
static struct gen_rule follow_best(struct probe *probe)
{
	u32 best = probe->nr - 1;
	struct gen_rule rule;
	struct path path;
	struct gen_op op;
	s64 at;

	for (u32 i = 0; i < probe->nr; i++) {
		if (probe->paths[i].nr_calls < probe->paths[best].nr_calls)
			best = i;
	}
	path = probe->paths[best];
	probe->paths[best] = probe->paths[--probe->nr];

	for (at = path.at; at >= 0 && at < probe->code->size && !probe->seen[at];
	     at += op.control == GEN_JUMP ? op.target : op.size) {
		probe->seen[at] = true;
		gen_op__decode(&op, probe->code, at);
		if (op.control == GEN_RETURN) {
			probe->seen[at] = false;
			rule = conclude(&path);
			return probe->flags & GEN_CALLS_RETURN || is_aligned(&path, &rule) ?
			       rule : gen_rule__none;
		}
		apply(&path, &op);
		if (op.control == GEN_BRANCH)
			postpone(probe, &path, at + op.target);
		if (op.control == GEN_CALL) {
			pass_call(&path);
			postpone(probe, &path, at + op.size);
		}
		if (op.control == GEN_CALL || op.control > GEN_RETURN)
			break;
	}
	return gen_rule__none;
}

/**
 * gen_probe - find the rule for an instruction
 * @code: The code around it.
 * @at: Its offset.
 * @flags: %GEN_AFTER_CALL and %GEN_CALLS_RETURN.
 *
 * Return: The rule, or gen_rule__none if no path proves one.
 */
struct gen_rule gen_probe(const struct gen_code *code, u32 at, unsigned int flags)
{
	bool after_call = flags & GEN_AFTER_CALL;
	struct path start = { .written = { { INT32_MAX, INT32_MIN }, { INT32_MAX, INT32_MIN } } };
	struct gen_rule rule = gen_rule__none;
	static struct probe probe;

	for (int reg = 0; reg < NR_GEN_REGS; reg++)
		start.regs[reg].expr.reg = after_call && GEN_SCRATCH >> reg & 1 ? GEN_NO_REG : reg;
	if (after_call)
		pass_call(&start);
	probe.code = code;
	probe.flags = flags;
	probe.seen = calloc(code->size, 1);
	probe.nr = 0;
	if (probe.seen)
		postpone(&probe, &start, at);
	while (probe.nr && !gen_rule__is_known(&rule))
		rule = follow_best(&probe);
	free(probe.seen);
	return rule;
}
