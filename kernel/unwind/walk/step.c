// SPDX-License-Identifier: GPL-2.0
/* One step of a walk, from a frame to its caller.  find_caller() lists the ways that are tried. */
#include <linux/bitops.h>

#include "../generated/generated.h"
#include "cached.h"
#include "stack_base.h"
#include "uprobe.h"
#include "walk.h"

void __weak arch_unwind_user_fix_plt_rule(const struct unwind_code *code, struct unwind_rule *rule)
{
}

bool __weak arch_unwind_user_back_chain(struct unwind_rule *rule)
{
	return false;
}

/* Sets walk->lookup.rule for the frame.  Returns -ENOENT if no table has a proven rule. */
static int find_rule(struct unwind_walk *walk)
{
	unsigned long addr = unwind_code_addr(&walk->frame);
	struct unwind_lookup *lookup = &walk->lookup;
	int err;

	if (unwind_cached(walk))
		return unwind_cached_rule(walk);
	/* Reuse the last rule if the address is the same, as it is in a deep recursion. */
	if (lookup->addr && lookup->addr == addr)
		return 0;
	/* SFrame has no 32-bit ABI. */
	if (walk->frame.word_size != sizeof(u64)) {
		lookup->addr = 0;
		lookup->flags = 0;
		return -ENOENT;
	}

	lookup->addr = addr;
	err = unwind_find_rule(&walk->tables, lookup);
	walk->regs_dropped |= !!(lookup->flags & UNWIND_LOOKUP_REGS_DROPPED);
	if (err)
		lookup->addr = 0;
	/* A PLT entry calls nothing, so only an exact pc can be in one. */
	else if (lookup->flags & UNWIND_LOOKUP_BY_LINKER && walk->frame.exact &&
		 unwind_read_code(walk))
		arch_unwind_user_fix_plt_rule(&walk->code, &lookup->rule);
	return err;
}

/*
 * Turns the lookup error @err into "no rule", so that the walk falls back on frame pointers.  With
 * trust_fp, a corrupt or unreadable table must not end a stack that frame pointers could continue.
 */
static int do_without_table(struct unwind_walk *walk, int err)
{
	/* A later walk that can wait might read the table, unless the table is malformed. */
	walk->reader->gave_up |= err != -EINVAL;
	walk->lookup.flags &= ~UNWIND_LOOKUP_CACHEABLE;
	return -ENOENT;
}

/* Checks a frame that a step has just produced.  Returns -ENOENT if its pc is not in code. */
static int check_pc(struct unwind_walk *walk)
{
	if (unwind_uprobe_fix(walk->reader, &walk->frame))
		return -ENOENT;
	if (unwind_cached_lookup(walk))
		return 0;
	return unwind_locate(walk);
}

/*
 * Returns whether to check the frame's code for a signal trampoline before using its rule.
 * Trampolines are recognized by their code, since C libraries differ in what their tables say
 * there, and no table restores every register.  But reading the code of each frame would be
 * slow, so a frame that has an ordinary rule is at first assumed to be an ordinary frame.
 */
static bool may_be_signal_frame(const struct unwind_walk *walk, int lookup_err)
{
	if (lookup_err == -ENOENT ||
	    (!lookup_err && walk->lookup.rule.flags & (UNWIND_RULE_SIGNAL | UNWIND_RULE_OUTERMOST)))
		return true;
	/* A pc that might be in a trampoline is cached only once its code has been read. */
	if (unwind_cached(walk))
		return false;
	return unwind_may_hide_sigreturn(walk);
}

static int step_over_signal(struct unwind_walk *walk)
{
	int err = arch_unwind_user_sigreturn(walk->reader, &walk->frame, &walk->code);

	return err ?: check_pc(walk);
}

/*
 * After a frame record that can lie anywhere in its frame, as on arm64, the stack pointer
 * is not known, so a rule that is based on it cannot be applied.  But if the rule shows that
 * this function saves a record too, the frame pointer points to that record, and the rule
 * tells how far the record is from the CFA.
 */
static void rebase_on_fp(struct unwind_walk *walk)
{
	const struct unwind_frame *frame = &walk->frame;
	struct unwind_rule *rule = &walk->lookup.rule;
	const struct unwind_expr *ra = &rule->ra, *fp = &rule->saved[0];

	if (frame->known & BIT(UNWIND_SP) || rule->cfa.base != UNWIND_SP)
		return;
	walk->step_flags |= UNWIND_STEP_GUESSED;
	if (rule->cfa.deref || !rule->nr_saved || rule->saved_reg[0] != UNWIND_FP ||
	    fp->base != UNWIND_BASE_CFA || ra->base != UNWIND_BASE_CFA || fp->offset >= 0 ||
	    fp->offset == S32_MIN || ra->offset != fp->offset + (int)frame->word_size ||
	    frame->regs[UNWIND_FP] - fp->offset - rule->cfa.offset < frame->regs[UNWIND_SP])
		return;

	rule->cfa = (struct unwind_expr) { .base = UNWIND_FP, .offset = -fp->offset };
	walk->lookup.addr = 0;
}

static int step_by_rule(struct unwind_walk *walk)
{
	const struct unwind_rule *rule = &walk->lookup.rule;
	struct unwind_frame *frame = &walk->frame;
	unsigned long pc = frame->pc, sp = frame->regs[UNWIND_SP];
	bool exact = frame->exact, had_sp = frame->known & BIT(UNWIND_SP);
	int err;

	rebase_on_fp(walk);
	/*
	 * A signal rule that is based on fp marks a switch of stacks.  There fp may belong to
	 * any outer frame, not only to the caller, so the step is a guess.
	 */
	if (rule->flags & UNWIND_RULE_SIGNAL && rule->cfa.base == UNWIND_FP)
		walk->step_flags |= UNWIND_STEP_GUESSED;

	err = unwind_apply_rule(walk) ?: check_pc(walk);
	/*
	 * After a doubtful rule or a move to a lower address, the new pc may be a function
	 * pointer that happened to be on the stack.  So check that it follows a call.
	 */
	if (!err && (walk->lookup.flags & UNWIND_LOOKUP_DOUBTFUL || frame->regs[UNWIND_SP] < sp) &&
	    unwind_cannot_follow_call(walk))
		walk->step_flags |= UNWIND_STEP_UNPROVEN;
	if (!err || err == -E2BIG)
		return err;

	/*
	 * The step failed, so restore the frame that it started from.  That frame may be a
	 * signal trampoline whose rule treated the saved context as an ordinary frame.
	 */
	frame->pc = pc;
	frame->regs[UNWIND_SP] = sp;
	__assign_bit(UNWIND_SP, &frame->known, had_sp);
	frame->exact = exact;
	if (!check_pc(walk) && unwind_at_sigreturn(walk))
		return step_over_signal(walk);
	if (err == -ENOENT && unwind_is_stack_base(walk->reader, frame))
		return UNWIND_USER_END_OUTERMOST;
	return err;
}

/* Sets walk->lookup.rule for a frame that has no proven rule.  False if there is no guess. */
static bool guess_rule(struct unwind_walk *walk)
{
	struct unwind_lookup *lookup = &walk->lookup;

	if (unwind_cached(walk))
		return lookup->rule.flags != UNWIND_RULE_OUTERMOST;

	unwind_read_code(walk);
	if (lookup->flags & UNWIND_LOOKUP_HAS_GUESS)
		lookup->rule = lookup->guess;
	else if (!arch_unwind_user_guess(&walk->frame, &walk->code, &lookup->rule))
		lookup->rule.flags = UNWIND_RULE_OUTERMOST;
	unwind_cached_note_guess(walk);
	return lookup->rule.flags != UNWIND_RULE_OUTERMOST;
}

/* Whether the frame pointer can point to a frame record of the frame's function */
static bool may_have_record(const struct unwind_walk *walk)
{
	const struct unwind_frame *frame = &walk->frame;
	unsigned long fp = frame->regs[UNWIND_FP], lowest = frame->regs[UNWIND_SP];

	if (unwind_is_on_lower_stack(walk, fp))
		return true;
	/*
	 * A record may lie just below an exact sp.  But if sp is only a lower bound, it is the
	 * end of the callee's record, and this frame's record cannot be below that.
	 */
	if (frame->known & BIT(UNWIND_SP))
		lowest -= UNWIND_USER_RECORD_BELOW_SP;
	return unwind_fp_is_plausible(fp, lowest, frame->word_size);
}

/*
 * Sets the walk's rule to follow the back chain, if allowed.  The rule is never cached, since
 * only some walks may use it.
 */
static bool guess_back_chain(struct unwind_walk *walk)
{
	return walk->trace->back_chain && walk->frame.word_size == sizeof(long) &&
	       arch_unwind_user_back_chain(&walk->lookup.rule);
}

static int step_by_guess(struct unwind_walk *walk)
{
	const struct unwind_rule *rule = &walk->lookup.rule;
	int err;

	walk->step_flags |= UNWIND_STEP_GUESSED;
	/*
	 * A return address that follows no call marks the bottom of a coroutine's stack.  The
	 * frame pointer there is left over from another stack.
	 */
	if ((!guess_rule(walk) && !guess_back_chain(walk)) || !unwind_may_follow_call(walk))
		return -ENOENT;
	if (rule->cfa.base == UNWIND_FP && walk->frame.known & BIT(UNWIND_FP) &&
	    !may_have_record(walk))
		return -ENOENT;

	err = unwind_apply_rule(walk) ?: check_pc(walk);
	if (err || unwind_may_follow_call(walk) || unwind_at_sigreturn(walk))
		return err;
	/* The new pc follows no call.  Accept it only if a table marks its frame as outermost. */
	return !find_rule(walk) && rule->flags & UNWIND_RULE_OUTERMOST ? 0 : -ENOENT;
}

/* Moves to the caller and returns 0.  Or returns UNWIND_USER_END_OUTERMOST, or an error. */
static int find_caller(struct unwind_walk *walk)
{
	/* First, ask the tables for a rule. */
	int err = find_rule(walk);

	/* For generated code, a supplier may have a rule that no table has. */
	if (IS_ENABLED(CONFIG_UNWIND_USER_GENERATED) && err == -ENOENT && !unwind_cached(walk))
		err = unwind_generated_find_rule(walk);
	if (err && err != -ENOENT && walk->trace->trust_fp)
		err = do_without_table(walk, err);

	/* Second, for a signal's frame the saved context takes the place of any rule. */
	if (may_be_signal_frame(walk, err) && unwind_at_sigreturn(walk))
		return step_over_signal(walk);
	if (err && err != -ENOENT)
		return err;

	/* Third, follow the rule if there is one. */
	if (!err) {
		unwind_cached_note_rule(walk);
		if (walk->lookup.rule.flags & UNWIND_RULE_OUTERMOST)
			return UNWIND_USER_END_OUTERMOST;
		return step_by_rule(walk);
	}

	/* Fourth, entry code often has no rule, but the kernel knows where the task began. */
	if (unwind_is_stack_base(walk->reader, &walk->frame)) {
		/* Make the guess all the same, so that the cache learns that there is no rule. */
		if (unwind_cached_wants_rule(walk))
			guess_rule(walk);
		return UNWIND_USER_END_OUTERMOST;
	}

	/* Last, guess. */
	return step_by_guess(walk);
}

static enum unwind_user_end end_for_error(const struct unwind_walk *walk, int err)
{
	if (err == -E2BIG)
		return UNWIND_USER_END_RESOURCES;
	/* A wrong guess can fail in any way.  The cause is that there was no table. */
	if (walk->step_flags & UNWIND_STEP_GUESSED)
		return UNWIND_USER_END_NO_TABLE;
	if (err == -EINVAL)
		return UNWIND_USER_END_BAD_TABLE;
	return err == -ENOENT ? UNWIND_USER_END_BAD_FRAME : UNWIND_USER_END_UNREADABLE;
}

/**
 * unwind_step - replace the walk's last frame with its caller
 * @walk: The walk.  Its step flags tell afterwards whether the caller is proven.
 *
 * Flattened, since its helpers are so short that calls to them would cost more than their work.
 *
 * Context: That of the walk's reader.
 * Return: 0, or the &enum unwind_user_end that says why there is no caller to be had.
 */
__flatten int unwind_step(struct unwind_walk *walk)
{
	int ret;

	walk->step_flags = 0;
	unwind_cached_begin_step(walk);
	ret = find_caller(walk);
	if (ret < 0)
		ret = end_for_error(walk, ret);
	unwind_cached_end_step(walk, ret);
	return ret;
}
