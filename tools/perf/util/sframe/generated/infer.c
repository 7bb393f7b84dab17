// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for the code of a runtime that perf knows nothing about.
 *
 * probe.c derives the unwind rule at the requested address, and flow.c propagates that rule to
 * every instruction that is reachable from there.  The block's guards are the bytes of those
 * instructions, so the block becomes invalid when the code is overwritten.
 */
#include <linux/kernel.h>

#include "infer.h"
#include "memory.h"
#include "probe.h"
#include "util/siphash.h"

#define NR_SEEDS	256
/* How far before an address a prologue is looked for */
#define PROLOGUE_REACH	4096

/*
 * An address that the kernel has asked about, and the range of the block that was made for it.  The
 * kernel drops that block when it gets an overlapping one.  So recent seeds are remembered, to let
 * a later block include the rules that follow from them.
 */
static struct seed {
	u64	pc;
	bool	after_call, is_jvm, found;
	u64	start, end;
	u64	hash;
} seeds[NR_SEEDS];
static unsigned int nr_seeds;

static u64 address_of(const struct seed *seed)
{
	return seed->pc - seed->after_call;
}

static bool explore_at(struct gen_flow *flow, u32 at, unsigned int flags)
{
	struct gen_rule rule = gen_probe(flow->code, at, flags);

	return gen_rule__is_known(&rule) && gen_flow__explore(flow, at, &rule);
}

/* Whether the two instructions at the offset @at save the frame pointer and set a new one */
static bool is_prologue(const struct gen_code *code, u32 at)
{
	struct gen_op op;

	gen_op__decode(&op, code, at);
	if (!op.nr_moves || op.moves[0].kind != GEN_STORE || op.moves[0].reg != GEN_FP ||
	    op.moves[0].base != GEN_SP || at + op.size >= code->size)
		return false;
	gen_op__decode(&op, code, at + op.size);
	return op.nr_moves == 1 && op.moves[0].kind == GEN_SET && op.moves[0].reg == GEN_FP &&
	       op.moves[0].base == GEN_SP;
}

/*
 * Finds the rule at @seed, and propagates it.  Probing from the seed can fail, because the code
 * there may end in an error path or reload the frame pointer.  In that case, start from the nearest
 * preceding prologue instead, and check that the seed is reachable from it.
 */
static bool explore(struct gen_flow *flow, const struct seed *seed)
{
	unsigned int flags = seed->is_jvm ? GEN_CALLS_RETURN : 0;
	u64 at = seed->pc - flow->code->start;

	if (at >= flow->code->size)
		return false;
	if (explore_at(flow, at, flags | (seed->after_call ? GEN_AFTER_CALL : 0)))
		return true;
	for (u32 back = 1; back <= min_t(u64, at, PROLOGUE_REACH); back++) {
		if (is_prologue(flow->code, at - back))
			return explore_at(flow, at - back, flags) && gen_flow__at(flow, at);
	}
	return false;
}

static void find_bounds(const struct gen_flow *flow, struct seed *seed)
{
	const struct gen_insn *insn = (void *)flow->insns.data;

	for (size_t i = 0; i < flow->insns.size / sizeof(*insn); i++, insn++) {
		seed->start = min(seed->start, flow->code->start + insn->at);
		seed->end = max(seed->end, flow->code->start + insn->at + insn->op.size);
	}
	seed->end = min(seed->end, flow->code->start + flow->code->size);
}

static u64 hash_of(const struct gen_code *code, const struct seed *seed)
{
	static const u64 key[2];

	return siphash13(code->bytes + (seed->start - code->start), seed->end - seed->start, key);
}

/*
 * Whether the code in the block of the earlier seed @old is unchanged.  Only then is its pc still
 * known to be the start of an instruction.
 */
static bool is_alive(const struct gen_code *code, const struct seed *old)
{
	return old->start >= code->start && old->end <= code->start + code->size &&
	       old->hash == hash_of(code, old);
}

/*
 * Explores from each earlier seed whose block overlaps the block of @new, and widens the range of
 * @new to cover those blocks.
 */
static void add_neighbours(struct gen_flow *flow, struct seed *new)
{
	for (unsigned int i = 0; i < min_t(unsigned int, nr_seeds, NR_SEEDS); i++) {
		const struct seed *old = &seeds[i];

		if (old->start < new->end && new->start < old->end &&
		    is_alive(flow->code, old)) {
			if (old->found && !gen_flow__at(flow, address_of(old) - flow->code->start))
				explore(flow, old);
			new->start = min(new->start, old->start);
			new->end = max(new->end, old->end);
		}
	}
	find_bounds(flow, new);
}

/*
 * Among the addresses that the kernel has asked about (the seeds), returns the lowest in
 * [@addr, @end) whose code has not changed since then.  Returns NULL if there is none.
 */
static const struct seed *next_seed(const struct gen_code *code, u64 addr, u64 end)
{
	const struct seed *next = NULL;

	for (unsigned int i = 0; i < min_t(unsigned int, nr_seeds, NR_SEEDS); i++) {
		if (address_of(&seeds[i]) >= addr && address_of(&seeds[i]) < end &&
		    is_alive(code, &seeds[i])) {
			next = &seeds[i];
			end = address_of(next);
		}
	}
	return next;
}

/*
 * Adds the rows of the block.  Code that the analysis has not reached is marked
 * %UNWIND_GENERATED_ASK, so that the kernel asks when a walk gets there.  A seed's address is never
 * marked so, or the kernel would ask about it again.  If a seed is in a call that has not been
 * reached, it gets the rule of the instruction that the call returns to.
 */
static void add_rows(struct gen_answer *answer, const struct gen_flow *flow)
{
	const struct seed *seed = next_seed(flow->code, answer->block.start, answer->block.end);
	const struct gen_insn *insn = NULL, *after;
	struct gen_rule rule = gen_rule__none;
	u64 start = flow->code->start;

	for (u64 addr = answer->block.start; addr < answer->block.end; addr++) {
		enum unwind_generated_naming naming = UNWIND_GENERATED_BY_PC;

		if (insn && addr == start + insn->at + insn->op.size)
			insn = NULL;
		insn = gen_flow__at(flow, addr - start) ?: insn;
		if (!insn) {
			rule = gen_rule__none;
			naming = UNWIND_GENERATED_ASK;
		} else if (addr == start + insn->at) {
			rule = gen_insn__rule(insn);
		}
		if (seed && addr == address_of(seed)) {
			after = seed->found && seed->pc - start < flow->code->size ?
				gen_flow__at(flow, seed->pc - start) : NULL;
			if (!insn && after)
				rule = gen_state__rule(&after->state);
			naming = UNWIND_GENERATED_BY_PC;
			seed = next_seed(flow->code, addr + 1, answer->block.end);
		}
		gen_answer__add_row(answer, addr, &rule, naming);
	}
}

/*
 * Guards the instructions that the analysis has reached, and the requested address @asked.  The
 * bytes between them are not guarded, since they can be data that changes, such as counters.
 */
static void add_guards(struct gen_answer *answer, const struct gen_flow *flow, u64 asked)
{
	for (u64 addr = answer->block.start; addr < answer->block.end; addr++) {
		const struct gen_insn *insn = gen_flow__at(flow, addr - flow->code->start);

		if (insn || addr == asked)
			gen_answer__guard_code(answer, flow->code, addr,
					       min_t(u64, addr + (insn ? insn->op.size : 1),
						     answer->block.end));
	}
}

/**
 * gen_infer - answer a request from the instructions alone
 * @request: The request.  Only the code from its start to its end is looked at.
 * @is_jvm: The code is a stub of the JVM, for which the caller adds the guards.
 * @answer: Covers only the requested address so far, and has no rows.
 *
 * Return: Whether that address has got a rule.
 */
bool gen_infer(const struct unwind_generated_request *request, bool is_jvm,
	       struct gen_answer *answer)
{
	struct seed new = {
		.after_call = request->kind == UNWIND_GENERATED_CALL,
		.is_jvm = is_jvm,
		.start = request->addr,
		.end = request->addr + 1,
	};
	struct gen_flow flow;
	struct gen_code code;

	new.pc = request->addr + new.after_call;
	gen_code__read_around(&code, request->addr, request->start, request->end);
	if (gen_flow__init(&flow, &code) && request->addr - code.start < code.size) {
		new.found = explore(&flow, &new);
		find_bounds(&flow, &new);
		add_neighbours(&flow, &new);
		new.hash = hash_of(&code, &new);
		seeds[nr_seeds++ % NR_SEEDS] = new;

		answer->block.start = new.start;
		answer->block.end = new.end;
		add_rows(answer, &flow);
		if (!is_jvm) {
			answer->block.flags = UNWIND_GENERATED_INFERRED;
			add_guards(answer, &flow, request->addr);
		}
	} else if (!is_jvm) {
		gen_answer__guard(answer, request->addr, 1);
	}
	gen_flow__exit(&flow);
	gen_code__exit(&code);
	return new.found;
}
