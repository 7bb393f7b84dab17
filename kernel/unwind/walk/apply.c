// SPDX-License-Identifier: GPL-2.0
/*
 * Applying a rule, whatever its source, in one order: the CFA, the proof that the walk has
 * advanced, the return address, and the saved registers.
 */
#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/sizes.h>

#include "cached.h"
#include "walk.h"

static int load_word(struct unwind_walk *walk, unsigned long addr, unsigned long *value)
{
	struct unwind_reader *reader = walk->reader;
	u32 narrow = 0;
	int err;

	if (walk->frame.word_size == sizeof(*value))
		return reader->ops->read(reader, value, addr, sizeof(*value), UNWIND_MEMORY_STACK);
	err = unwind_read_stack(reader, &narrow, addr, sizeof(narrow));
	*value = narrow;
	return err;
}

/* Returns false if the frame's value of @reg is not known. */
static bool get_reg(const struct unwind_frame *frame, unsigned int reg, unsigned long *value)
{
	if (!(frame->known & BIT(reg)))
		return false;
	*value = frame->regs[array_index_nospec(reg, UNWIND_NR_REGS)];
	return true;
}

/* Computes @expr into *@value.  Returns -ENOENT if it needs a register that is not known. */
static int evaluate(struct unwind_walk *walk, const struct unwind_expr *expr, unsigned long cfa,
		    unsigned long *value)
{
	unsigned long base = cfa;
	int err;

	if (expr->base != UNWIND_BASE_CFA && !get_reg(&walk->frame, expr->base, &base))
		return -ENOENT;
	*value = base + expr->offset;
	if (!expr->deref)
		return 0;
	err = load_word(walk, *value, value);
	*value += expr->addend;
	return err;
}

/*
 * Marks the step as unproven if the rule uses a scratch (caller-saved) register at a return
 * address.  The callee may have changed that register, whatever the rule's author assumed.
 */
static void check_scratch(struct unwind_walk *walk, unsigned int reg)
{
	if (!walk->frame.exact && reg < UNWIND_NR_REGS && UNWIND_USER_SCRATCH_REGS & BIT(reg))
		walk->step_flags |= UNWIND_STEP_UNPROVEN;
}

/*
 * Computes the CFA for an indexed or chained rule.  Only a table that uses this kernel's
 * extensions to SFrame can have those.
 */
static int find_extended_cfa(struct unwind_walk *walk, unsigned long *cfa)
{
	const struct unwind_rule *rule = &walk->lookup.rule;
	unsigned long base, index = 0;
	int err;

	if (rule->flags & UNWIND_RULE_INDEXED) {
		if (!get_reg(&walk->frame, rule->cfa_index, &index))
			return -ENOENT;
		check_scratch(walk, rule->cfa_index);
	}
	if (!get_reg(&walk->frame, rule->cfa.base, &base))
		return -ENOENT;

	err = load_word(walk, base + rule->cfa.offset + 8 * index, cfa);
	if (!err && rule->flags & UNWIND_RULE_CHAINED)
		err = load_word(walk, *cfa + rule->cfa_field, cfa);
	*cfa += rule->cfa.addend;
	return err;
}

static int find_cfa(struct unwind_walk *walk, unsigned long *cfa)
{
	const struct unwind_rule *rule = &walk->lookup.rule;

	check_scratch(walk, rule->cfa.base);
	check_scratch(walk, rule->ra.base);
	if (rule->flags & (UNWIND_RULE_INDEXED | UNWIND_RULE_CHAINED))
		return find_extended_cfa(walk, cfa);
	return evaluate(walk, &rule->cfa, 0, cfa);
}

/*
 * Returns whether to accept @addr as a frame on another stack, far below the current one.  That
 * is allowed only in a guessed step, and only with unwind_trace::trust_fp.  Go's runtime links
 * its stacks by frame pointers in this way.
 */
bool unwind_is_on_lower_stack(const struct unwind_walk *walk, unsigned long addr)
{
	unsigned long sp = walk->frame.regs[UNWIND_SP];

	return walk->trace->trust_fp && walk->step_flags & UNWIND_STEP_GUESSED && addr < sp &&
	       sp - addr > SZ_1M && unwind_fp_is_plausible(addr, PAGE_SIZE, walk->frame.word_size);
}

/*
 * Returns whether the walk may move to a @cfa that is not above the stack pointer.  A table can
 * lead from a coroutine's stack back to its parent's, which may be at a lower address.  But
 * then a corrupt stack could form a cycle.  Brent's method detects that: the 1st, 2nd, 4th, 8th
 * and so on of these descents is remembered, and compared with the later ones.
 */
static bool may_descend(struct unwind_walk *walk, unsigned long cfa)
{
	const struct unwind_expr *from = &walk->lookup.rule.cfa;

	/* A guess or an offset from sp cannot switch stacks, and a CFA in page 0 has wrapped. */
	if (walk->step_flags & UNWIND_STEP_GUESSED || (from->base == UNWIND_SP && !from->deref) ||
	    cfa < PAGE_SIZE)
		return false;
	if (walk->nr_descents && cfa == walk->descent_cfa) {
		walk->trace->nr = walk->descent_nr;
		return false;
	}
	if (is_power_of_2(++walk->nr_descents)) {
		walk->descent_cfa = cfa;
		walk->descent_nr = walk->trace->nr;
	}
	return true;
}

/* Whether a caller can have its stack pointer at @cfa.  On one stack it is above the callee's. */
static bool advances(struct unwind_walk *walk, unsigned long cfa)
{
	const struct unwind_rule *rule = &walk->lookup.rule;
	unsigned long sp = walk->frame.regs[UNWIND_SP];

	/* A signal handler can run on another stack. */
	if (cfa > sp || rule->flags & UNWIND_RULE_SIGNAL)
		return true;
	if (unwind_is_on_lower_stack(walk, cfa))
		return true;
	/* HotSpot's interpreter on arm64 runs a callee in the unused part of the caller's frame. */
	if (cfa < sp || (walk->mapping.generated && rule->cfa.deref && !walk->frame.exact))
		return may_descend(walk, cfa);
	/* A leaf may use no stack at all, if its return address is not in its frame. */
	return walk->frame.exact && (UNWIND_USER_HAS_LINK || rule->ra.base != UNWIND_BASE_CFA);
}

/* The registers that have the same value in the caller, unless the rule restores them */
static unsigned long kept_regs(const struct unwind_walk *walk, unsigned long cfa)
{
	unsigned long frame_size = cfa + unwind_abi.cfa_bias - walk->frame.regs[UNWIND_SP];

	/* A cache entry does not say which other registers the function has saved. */
	if (unwind_cached(walk))
		return BIT(UNWIND_SP) | BIT(UNWIND_FP);
	/*
	 * A function whose frame has no room to save a register cannot have changed any
	 * callee-saved register.
	 */
	if (!(walk->step_flags & UNWIND_STEP_GUESSED) && frame_size <= walk->frame.word_size)
		return ~BIT(UNWIND_LINK);
	/* A caller's rule names a scratch register only if it expects this callee to keep it. */
	return BIT(UNWIND_FP) | UNWIND_USER_SCRATCH_REGS;
}

/**
 * unwind_apply_rule - replace the walk's frame with its caller's
 * @walk: The walk.  The rule in @walk->lookup is applied to @walk->frame.
 *
 * Flattened, since its helpers are so short that calls to them would cost more than their work.
 *
 * Context: That of the walk's reader.
 * Return: 0, -ENOENT if the rule leads to no plausible frame, or the error of a read.  The
 * frame is changed only on success.
 */
__flatten int unwind_apply_rule(struct unwind_walk *walk)
{
	unsigned long cfa = 0, pc, saved[UNWIND_RULE_MAX_SAVED], lost = 0;
	const struct unwind_rule *rule = &walk->lookup.rule;
	struct unwind_frame *frame = &walk->frame;
	unsigned int i;
	int err;

	err = find_cfa(walk, &cfa);
	cfa = arch_unwind_user_address(cfa);
	if (!err && !advances(walk, cfa))
		return -ENOENT;
	err = err ?: evaluate(walk, &rule->ra, cfa, &pc);
	/*
	 * The rule needs a register that is not known.  A second walk that tracks all registers
	 * may recover it, unless it is the stack pointer.
	 */
	if (err == -ENOENT && (frame->known & BIT(UNWIND_SP) || rule->cfa.base != UNWIND_SP))
		walk->reg_missing = true;
	if (err)
		return err;

	/* A register that cannot be restored matters only if a caller's rule needs it. */
	for (i = 0; i < rule->nr_saved; i++) {
		err = evaluate(walk, &rule->saved[i], cfa, &saved[i]);
		if (err)
			lost |= BIT(rule->saved_reg[i]);
		walk->reg_missing |= err == -ENOENT && rule->saved_reg[i] == UNWIND_FP;
	}

	frame->known &= kept_regs(walk, cfa) & ~lost;
	for (i = 0; i < rule->nr_saved; i++) {
		if (lost & BIT(rule->saved_reg[i]))
			continue;
		frame->regs[rule->saved_reg[i]] = saved[i];
		frame->known |= BIT(rule->saved_reg[i]);
	}
	frame->regs[UNWIND_FP] = arch_unwind_user_address(frame->regs[UNWIND_FP]);
	frame->regs[UNWIND_SP] = cfa;
	frame->known |= BIT(UNWIND_SP);
	if (rule->flags & UNWIND_RULE_SP_LOWER_BOUND)
		frame->known &= ~BIT(UNWIND_SP);
	frame->pc = arch_unwind_user_address(pc);
	frame->exact = rule->flags & UNWIND_RULE_SIGNAL;
	return 0;
}
