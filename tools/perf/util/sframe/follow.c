// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the frame at each instruction of code that has no CFI.
 *
 * A stripped file does not say where its routines start.  So suppose that one starts
 * at a likely place, and follow every path from there.  The attempt counts only if all
 * paths agree, and if something bears it out:
 *
 * - a path returns, or makes a tail call, with the stack as it found it;
 * - the place is the target of a call; or
 * - there are calls, and the stack is aligned at each as the ABI demands.
 *
 * Later routines go first, so that a call that never returns runs into known code.
 * If what follows a call looks like the start of another routine, going on there is
 * an attempt of its own, which needs the same kind of proof.
 */
#include <errno.h>
#include <stdlib.h>

#include <linux/kernel.h>

#include "follow.h"

#define MAX_DEPTH	(1 << 29)
#define STACK_ALIGNMENT	16
#define MAX_NESTING	64

/* Failed attempts overlap, so bound their steps.  Real code takes under 4 an instruction. */
#define STEPS_AT_FIRST	(1 << 20)
#define STEPS_AN_INSN	16

static const struct frame_state at_entry = {
	.fp = NO_DEPTH, .saved_fp.intact = true, .saved_rbx.intact = true,
};

/**
 * struct evidence - what an attempt has met
 * @first: The place in &follower.tried of its first instruction.
 * @oldest: The least such place that a path has met.  Below @first, that bears it out.
 * @returned: A path has returned, or has met known code.
 * @aligned: A call with an aligned stack.
 * @odd: A call with any other, or an access through the caller's rbp.
 */
struct evidence {
	u32	first;
	u32	oldest;
	bool	returned;
	bool	aligned;
	bool	odd;
};

/**
 * struct follower - the state of the attempts
 * @insns: All the code.
 * @nr: Its instructions.
 * @tried: The indices of those that have %CODE_TRIED.
 * @due: Of those whose state is new.
 * @calls: Of the calls whose return has yet to be followed.
 * @steps_left: For all attempts.
 * @nesting: How many attempts the present one is within.
 * @evidence: The present one's.
 * @dispatch: An indirect jump that was met.
 * @borrowed: The first state is that of @dispatch, and may be another routine's.
 */
struct follower {
	struct code_insn	*insns;
	u32			nr;
	struct sframe_bytes	tried;
	struct sframe_bytes	due;
	struct sframe_bytes	calls;
	long			steps_left;
	int			nesting;
	struct evidence		evidence;
	u32			dispatch;
	bool			borrowed;
};

static u32 nr_indices(const struct sframe_bytes *stack)
{
	return stack->size / sizeof(u32);
}

static void push_index(struct sframe_bytes *stack, u32 index)
{
	sframe_bytes__put(stack, &index, sizeof(index));
}

static bool pop_index(struct sframe_bytes *stack, u32 *index)
{
	if (!stack->size)
		return false;
	stack->size -= sizeof(*index);
	*index = ((u32 *)stack->data)[nr_indices(stack)];
	return true;
}

/* The depth that @base + @offset points at. */
static s32 depth_at(const struct frame_state *state, int base, s32 offset)
{
	s32 depth = base == X86_SP ? state->sp : state->fp;
	s64 sum = (s64)depth - offset;

	return depth == NO_DEPTH || sum > MAX_DEPTH || sum < -MAX_DEPTH ? NO_DEPTH : sum;
}

static struct saved_reg *saved_reg(struct frame_state *state, int reg)
{
	return reg == X86_BP ? &state->saved_fp : reg == X86_BX ? &state->saved_rbx : NULL;
}

static void store(struct frame_state *state, int reg, s32 depth)
{
	struct saved_reg *saved = saved_reg(state, reg);

	if (saved && saved->intact && !saved->slot && depth > 0)
		saved->slot = depth;
}

static void load(struct frame_state *state, int reg, s32 depth)
{
	struct saved_reg *saved = saved_reg(state, reg);

	if (saved)
		saved->intact = saved->slot && saved->slot == depth;
}

static struct frame_state state_after(const struct code_insn *code)
{
	const struct sframe_insn *insn = &code->insn;
	const struct frame_state *old = &code->state;
	struct frame_state new = *old;

	if (insn->written & 1 << X86_SP)
		new.sp = NO_DEPTH;
	if (insn->written & 1 << X86_BX)
		new.saved_rbx.intact = false;
	if (insn->written & 1 << X86_BP) {
		new.fp = NO_DEPTH;
		new.saved_fp.intact = false;
	}

	switch (insn->action) {
	case INSN_PUSH:
	case INSN_PUSH_GLOBAL:
		new.sp = depth_at(old, X86_SP, -8);
		store(&new, insn->reg, new.sp);
		break;
	case INSN_POP:
		load(&new, insn->reg, old->sp);
		new.sp = depth_at(&new, X86_SP, 8);
		break;
	case INSN_LEAVE:
		load(&new, X86_BP, old->fp);
		new.sp = depth_at(old, X86_BP, 8);
		new.fp = NO_DEPTH;
		break;
	case INSN_SET:
		*(insn->reg == X86_SP ? &new.sp : &new.fp) = depth_at(old, insn->base, insn->value);
		break;
	case INSN_STORE:
		store(&new, insn->reg, depth_at(old, insn->base, insn->value));
		break;
	case INSN_LOAD:
		load(&new, insn->reg, depth_at(old, insn->base, insn->value));
		break;
	default:
		break;
	}

	if (new.sp != NO_DEPTH && new.sp < new.saved_fp.slot)
		new.saved_fp.slot = 0;
	if (new.sp != NO_DEPTH && new.sp < new.saved_rbx.slot)
		new.saved_rbx.slot = 0;
	return new;
}

/* Paths may differ in the stack pointer only if they have one frame pointer, as with alloca(). */
static bool agree(const struct frame_state *a, const struct frame_state *b)
{
	return a->sp == b->sp || (a->fp == b->fp && a->fp != NO_DEPTH);
}

static bool merge_reg(struct saved_reg *into, struct saved_reg other)
{
	bool changed = (into->slot && into->slot != other.slot) || into->intact > other.intact;

	into->slot = into->slot == other.slot ? other.slot : 0;
	into->intact &= other.intact;
	return changed;
}

static bool merge_depth(s32 *into, s32 other)
{
	bool changed = *into != other && *into != NO_DEPTH;

	if (changed)
		*into = NO_DEPTH;
	return changed;
}

static bool is_restored(const struct frame_state *state)
{
	return state->saved_fp.intact && state->saved_rbx.intact;
}

/* Notes that a path gets to instruction @index in @state.  False if that cannot be. */
static bool reach(struct follower *f, u32 index, const struct frame_state *state)
{
	struct code_insn *code = &f->insns[index];
	struct frame_state *known = &code->state;
	int changes = 0;

	if (state->sp < 0 && state->sp != NO_DEPTH)
		return false;
	if (code->flags & (CODE_KNOWN | CODE_TRIED) && !agree(known, state))
		return false;
	if (code->flags & CODE_CALLED && state->sp && state->sp != NO_DEPTH)
		return false;
	/* A case stays within its routine, but for a tail call. */
	if (code->flags & CODE_KNOWN && f->borrowed && code->dispatch != f->dispatch &&
	    (state->sp || !is_restored(state)))
		return false;

	if (code->flags & CODE_KNOWN) {
		f->evidence.returned |= state->sp != NO_DEPTH || state->fp != NO_DEPTH;
		return true;
	}

	if (code->flags & CODE_TRIED) {
		f->evidence.oldest = min(f->evidence.oldest, code->order);
		changes += merge_depth(&known->sp, state->sp);
		changes += merge_depth(&known->fp, state->fp);
		changes += merge_reg(&known->saved_fp, state->saved_fp);
		changes += merge_reg(&known->saved_rbx, state->saved_rbx);
		if (!changes)
			return true;
	} else {
		code->flags |= CODE_TRIED;
		code->order = nr_indices(&f->tried);
		*known = *state;
		push_index(&f->tried, index);
	}
	push_index(&f->due, index);
	return true;
}

static bool has_next(const struct follower *f, u32 index)
{
	const struct code_insn *code = &f->insns[index];

	return index + 1 < f->nr && code[1].pos == code->pos + code->insn.size;
}

/* For an instruction that leaves the routine, and needs the stack pointer at @depth. */
static bool leave(struct follower *f, const struct frame_state *state, s32 depth)
{
	if (f->borrowed && !is_restored(state))
		return false;
	f->evidence.returned |= state->sp == depth;
	return state->sp == depth || state->sp == NO_DEPTH;
}

/* Whether it makes a frame on top of another, or leaves one that the routine never made. */
static bool misuses_fp(const struct code_insn *code, const struct sframe_insn *before)
{
	const struct sframe_insn *insn = &code->insn;

	if (insn->action == INSN_LEAVE ||
	    (insn->action == INSN_SET && insn->reg == X86_SP && insn->base == X86_BP))
		return code->state.saved_fp.intact;
	return insn->action == INSN_SET && insn->reg == X86_BP && !insn->value && before &&
	       before->action == INSN_PUSH && before->reg == X86_BP && code->state.sp != 8;
}

static bool step(struct follower *f, u32 index)
{
	const struct code_insn *code = &f->insns[index];
	const struct frame_state state = state_after(code);

	if (misuses_fp(code, index ? &code[-1].insn : NULL))
		return false;
	f->evidence.odd |= code->insn.via_fp && code->state.saved_fp.intact;

	switch (code->insn.action) {
	case INSN_INVALID:
		return false;
	case INSN_STOP:
		return true;
	case INSN_RETURN:
		return leave(f, &state, 0);
	case INSN_JUMP_GLOBAL:
		/* The head of a PLT passes the resolver two words. */
		return leave(f, &state,
			     index && code[-1].insn.action == INSN_PUSH_GLOBAL ? 16 : 0);
	case INSN_JUMP_INDIRECT:
		/* A tail call has the stack empty, and a switch has it as its cases do. */
		if (!f->borrowed && (f->dispatch == NO_INSN || state.sp))
			f->dispatch = index;
		return true;
	case INSN_CALL:
	case INSN_CALL_INDIRECT:
		if (state.sp != NO_DEPTH && (state.sp + 8) % STACK_ALIGNMENT)
			f->evidence.odd = true;
		else if (state.sp != NO_DEPTH)
			f->evidence.aligned = true;
		fallthrough;
	case INSN_SYSCALL:
		push_index(&f->calls, index);
		return true;
	case INSN_BRANCH:
	case INSN_JUMP:
		if (code->flags & CODE_LEAVES && !leave(f, &state, 0))
			return false;
		if (code->target != NO_INSN && !reach(f, code->target, &state))
			return false;
		break;
	default:
		break;
	}
	return code->insn.action == INSN_JUMP || !has_next(f, index) ||
	       reach(f, index + 1, &state);
}

static bool looks_like_start(const struct code_insn *code)
{
	const struct sframe_insn *insn = &code->insn;

	return code->pos % CODE_ALIGNMENT == 0 || insn->action == INSN_PADDING ||
	       insn->action == INSN_PUSH ||
	       (insn->action == INSN_SET && insn->reg == X86_SP && insn->value < 0);
}

/* The first instruction after @index that is not padding, or NULL. */
static const struct code_insn *next_real(struct follower *f, u32 index)
{
	while (has_next(f, index++)) {
		f->steps_left--;
		if (f->insns[index].insn.action != INSN_PADDING ||
		    f->insns[index].flags & CODE_CALLED)
			return &f->insns[index];
	}
	return NULL;
}

static bool calls_dead_end(const struct follower *f, u32 call)
{
	u32 callee = f->insns[call].target;

	return callee != NO_INSN && f->insns[callee].flags & CODE_DEAD_END;
}

static void explore(struct follower *f, u32 start, const struct frame_state *state);

/* What follows a call may be another routine, or another part of this one. */
static void return_from(struct follower *f, u32 call)
{
	const struct frame_state *state = &f->insns[call].state;
	const struct code_insn *next = next_real(f, call);

	if (!next || next->flags & (CODE_CALLED | CODE_OUTERMOST | CODE_KNOWN) ||
	    next->insn.action == INSN_INVALID ||
	    (next->flags & CODE_TRIED && !agree(&next->state, state)))
		return;
	if (!looks_like_start(&f->insns[call + 1]) && !calls_dead_end(f, call))
		reach(f, call + 1, state);
	/* From an empty frame, the next routine would bear anything out. */
	else if (state->sp && f->nesting < MAX_NESTING)
		explore(f, call + 1, state);
}

static bool is_borne_out(const struct follower *f, u32 start)
{
	const struct evidence *evidence = &f->evidence;

	if (evidence->returned || evidence->oldest < evidence->first)
		return true;
	if (f->nesting ? calls_dead_end(f, start - 1) : f->borrowed)
		return false;
	return f->insns[start].flags & CODE_CALLED || (evidence->aligned && !evidence->odd);
}

/* Follows every path from @start.  If that fails, forgets what it has reached. */
static void explore(struct follower *f, u32 start, const struct frame_state *state)
{
	struct evidence outer = f->evidence, *evidence = &f->evidence;
	size_t outer_calls = f->calls.size;
	u32 index, dispatch = f->dispatch;
	bool good;

	*evidence = (struct evidence) { .first = nr_indices(&f->tried), .oldest = NO_INSN };
	f->nesting++;
	good = reach(f, start, state);
	while (good && (f->due.size || f->calls.size > outer_calls)) {
		if (pop_index(&f->due, &index))
			good = step(f, index);
		else if (pop_index(&f->calls, &index))
			return_from(f, index);
		good &= --f->steps_left > 0;
	}
	f->nesting--;
	good = good && is_borne_out(f, start);

	if (good) {
		outer.oldest = min(outer.oldest, evidence->oldest);
		outer.returned |= evidence->returned;
		outer.aligned |= evidence->aligned;
		outer.odd |= evidence->odd;
	} else {
		while (nr_indices(&f->tried) > evidence->first &&
		       pop_index(&f->tried, &index))
			f->insns[index].flags &= ~CODE_TRIED;
		f->due.size = 0;
		f->calls.size = outer_calls;
		f->dispatch = dispatch;
	}
	*evidence = outer;
}

/* Starts in the state of the indirect jump @dispatch, or with %NO_INSN as a routine does. */
static void try_from(struct follower *f, u32 start, u32 dispatch)
{
	u32 index;

	f->dispatch = dispatch;
	f->borrowed = dispatch != NO_INSN;
	explore(f, start, f->borrowed ? &f->insns[dispatch].state : &at_entry);

	while (pop_index(&f->tried, &index)) {
		f->insns[index].flags ^= CODE_TRIED | CODE_KNOWN;
		f->insns[index].dispatch = f->dispatch;
	}
}

/* Whether only a pointer, or a table of them, can lead to the instruction. */
static bool may_be_start(const struct follower *f, u32 index)
{
	const struct code_insn *code = &f->insns[index];
	const struct sframe_insn *insn = &code->insn;
	u32 before = index;

	if (code->flags & (CODE_KNOWN | CODE_OUTERMOST))
		return false;
	if (code->flags & CODE_CALLED)
		return true;
	if (code->flags & CODE_SKIPPED_TO || insn->action == INSN_PADDING)
		return false;

	do {
		if (!before || !has_next(f, before - 1))
			return true;
	} while (f->insns[--before].insn.action == INSN_PADDING);

	if (f->insns[before].insn.action >= INSN_JUMP)
		return true;
	return f->insns[before].insn.action >= INSN_CALL &&
	       looks_like_start(&f->insns[before + 1]);
}

/* A program's entry code saves nothing, and goes straight to a call. */
static void mark_entry_code(struct follower *f, u32 start)
{
	struct code_insn *insns = f->insns;
	bool called = false;
	u32 last;

	if (insns[start].insn.action == INSN_PUSH || insns[start].insn.written & 1 << X86_SP)
		return;
	for (last = start; insns[last].insn.action < INSN_JUMP; last++) {
		if (insns[last].insn.action == INSN_BRANCH && !called)
			return;
		called |= insns[last].insn.action >= INSN_CALL;
		if (!has_next(f, last) || insns[last + 1].flags & CODE_CALLED)
			break;
	}
	while (called && insns[last].insn.action != INSN_RETURN && start <= last)
		insns[start++].flags |= CODE_OUTERMOST;
}

/* Sets %CODE_KNOWN or %CODE_OUTERMOST wherever it can.  Returns 0 or -ENOMEM. */
int sframe_code__follow(struct code_insn *insns, u32 nr)
{
	struct follower f = { .insns = insns, .nr = nr };
	u32 dispatch = NO_INSN;

	for (u32 i = 0; i < nr; i++) {
		bool calls = insns[i].insn.action == INSN_CALL && insns[i].target != NO_INSN;
		const struct code_insn *next = calls ? next_real(&f, i) : NULL;

		if (next && next->flags & CODE_CALLED)
			insns[insns[i].target].flags |= CODE_DEAD_END;
		if (insns[i].flags & CODE_ENTRY)
			mark_entry_code(&f, i);
	}
	f.steps_left = STEPS_AT_FIRST;
	for (u32 i = nr; i--; f.steps_left += STEPS_AN_INSN) {
		if (may_be_start(&f, i))
			try_from(&f, i, NO_INSN);
	}

	/* What is left within a routine may be the cases of its switch. */
	for (u32 i = 0; i < nr; i++, f.steps_left += STEPS_AN_INSN) {
		if (insns[i].flags & CODE_KNOWN && insns[i].dispatch != NO_INSN)
			dispatch = insns[i].dispatch;
		else if (dispatch != NO_INSN && may_be_start(&f, i))
			try_from(&f, i, dispatch);
	}

	free(f.tried.data);
	free(f.due.data);
	free(f.calls.data);
	return f.tried.failed || f.due.failed || f.calls.failed ? -ENOMEM : 0;
}
