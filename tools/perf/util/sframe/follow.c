// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the frame at each instruction of code that has no CFI.
 *
 * A stripped file does not say where its routines start.  So suppose that one starts
 * at a likely place, and follow every path from there.  The attempt counts only if all
 * paths agree, and if something bears it out:
 *
 * - a path returns, or makes a tail call, with the stack as it found it;
 * - the place is the target of a call, or has a function's symbol; or
 * - it has a prologue: the stack is aligned at each call, or a frame is made for a switch.
 *
 * Later routines go first, so that a call that never returns runs into known code.
 * If what follows a call looks like the start of another routine, going on there is
 * an attempt of its own, which needs the same kind of proof.  So is each case of a switch.
 *
 * That makes the rules likely.  prove.c decides which are certain.
 */
#include <errno.h>
#include <stdlib.h>

#include <linux/kernel.h>

#include "code.h"

#define STACK_ALIGNMENT	16
#define MAX_NESTING	64
/* An instruction's state takes 160 bytes while it is being tried. */
#define MAX_TRIED	(1 << 18)
#define MAX_DISPATCHES	(1 << 18)
/* How many of a routine's indirect jumps a case is tried for */
#define MAX_CANDIDATES	6

/* Failed attempts overlap, so bound their steps.  Real code takes under 4 an instruction. */
#define STEPS_AT_FIRST	(1 << 20)
#define STEPS_AN_INSN	16

/* The flags that an attempt sets, and takes back if it fails */
#define CODE_FINDINGS	(CODE_TRIED | CODE_FLOWS | CODE_JUMPS | CODE_EXITS | CODE_HANDS_OVER | \
			 CODE_MISALIGNED | CODE_USES_FP | CODE_DEAD_END | CODE_DETACHED)

/**
 * struct evidence - what an attempt has met
 * @first: The place in &follower.tried of its first instruction.
 * @oldest: The least such place that a path has met.  Below @first, that bears it out.
 * @restorers: The registers from which rsp has been set.
 * @returned: A path has returned, or has met known code.
 * @escapes: A path has left in any way but by a call.
 * @aligned: A call with an aligned stack.
 * @framed: An indirect jump from within a frame.
 * @odd: A call with any other, or an access through the caller's rbp.
 */
struct evidence {
	u32	first;
	u32	oldest;
	u16	restorers;
	bool	returned;
	bool	escapes;
	bool	aligned;
	bool	framed;
	bool	odd;
};

/* An instruction of the present attempt */
struct tried {
	struct frame_state	state;
	u32			index;
};

/* An indirect jump, and the one before it in its routine that has another frame. */
struct dispatch {
	struct frame_state	state;
	u32			previous;
};

/**
 * struct follower - the state of the attempts
 * @code: All the code.
 * @insns: Its instructions.
 * @tried: A &struct tried for each that has %CODE_TRIED.
 * @due: The indices of those whose state is new.
 * @calls: Of the calls whose return has yet to be followed.
 * @dispatches: Each &struct dispatch of known code.
 * @steps_left: For this attempt and all others of its kind.
 * @nesting: How many attempts the present one is within.
 * @evidence: The present one's.
 * @borrowed: The first state is that of an indirect jump, and may be another routine's.
 * @detaching: A jump with a frame into another routine ends its path.
 * @could_detach: The attempt has met one.
 */
struct follower {
	struct sframe_code	*code;
	struct code_insn	*insns;
	struct sframe_bytes	tried;
	struct sframe_bytes	due;
	struct sframe_bytes	calls;
	struct sframe_bytes	dispatches;
	long			*steps_left;
	int			nesting;
	struct evidence		evidence;
	bool			borrowed;
	bool			detaching;
	bool			could_detach;
};

static void push_index(struct sframe_bytes *stack, u32 index)
{
	sframe_bytes__put(stack, &index, sizeof(index));
}

static bool pop_index(struct sframe_bytes *stack, u32 *index)
{
	if (!stack->size)
		return false;
	stack->size -= sizeof(*index);
	*index = ((u32 *)stack->data)[stack->size / sizeof(*index)];
	return true;
}

static u32 nr_tried(const struct follower *f)
{
	return f->tried.size / sizeof(struct tried);
}

static struct tried *tried_at(const struct follower *f, u32 order)
{
	return (struct tried *)f->tried.data + order;
}

static struct frame_state *state_of(const struct follower *f, const struct code_insn *code)
{
	return &tried_at(f, code->order)->state;
}

static struct dispatch *dispatch_at(const struct follower *f, u32 index)
{
	return (struct dispatch *)f->dispatches.data + index;
}

/* For an instruction that leaves the routine, and needs the stack pointer at @depth. */
static bool leave(struct follower *f, struct code_insn *code, const struct frame_state *state,
		  s32 depth, u32 finding)
{
	bool balanced = frame_has_depth_of(state, depth);

	if (f->borrowed && !frame_is_restored(state))
		return false;
	code->flags &= ~finding;
	if (balanced && frame_is_restored(state))
		code->flags |= finding;
	f->evidence.returned |= balanced;
	f->evidence.escapes = true;
	return balanced || !frame_has_depth(state);
}

/* For a path that gets to code whose @rule is settled. */
static bool meet(struct follower *f, struct code_insn *from, const struct frame_state *state,
		 const struct frame_rule *rule, u32 finding)
{
	f->evidence.escapes = true;
	if (!frame_rule_is_known(rule))
		return true;
	if (!sframe_frame__obeys(state, rule))
		return false;
	from->flags |= finding;
	f->evidence.returned = true;
	return true;
}

static bool begin(struct follower *f, u32 index, const struct frame_state *state)
{
	const struct tried tried = { *state, index };
	u32 order = nr_tried(f);

	if (order == MAX_TRIED)
		return false;
	sframe_bytes__put(&f->tried, &tried, sizeof(tried));
	if (f->tried.failed)
		return false;
	f->insns[index].flags |= CODE_TRIED;
	f->insns[index].order = order;
	push_index(&f->due, index);
	return true;
}

/*
 * Notes that a path gets from @from to instruction @index in @state, by the way that the flag
 * @edge stands for.  False if that cannot be.
 */
static bool reach(struct follower *f, struct code_insn *from, u32 edge, u32 index,
		  const struct frame_state *state)
{
	struct code_insn *code = &f->insns[index];

	if (code->flags & CODE_TRIED) {
		if (!sframe_frame__agrees(state_of(f, code), state))
			return false;
		f->evidence.oldest = min(f->evidence.oldest, code->order);
		if (sframe_frame__merge(state_of(f, code), state))
			push_index(&f->due, index);
	} else if (code->flags & CODE_STARTS) {
		return leave(f, from, state, 0, edge == CODE_JUMPS ? CODE_HANDS_OVER : 0);
	} else if (code->flags & CODE_KNOWN) {
		return meet(f, from, state, &code->rule, edge);
	} else if (!begin(f, index, state)) {
		return false;
	}
	from->flags |= edge;
	return true;
}

/* Whether it makes a frame on top of another, or leaves one that the routine never made. */
static bool misuses_fp(const struct sframe_insn *insn, const struct sframe_insn *before,
		       const struct frame_state *state)
{
	if (insn->action == INSN_LEAVE ||
	    (insn->action == INSN_SET && insn->reg == X86_SP && insn->base == X86_BP))
		return state->regs[X86_BP].base == VALUE_CALLERS_FP;
	return insn->action == INSN_SET && insn->reg == X86_BP && insn->base == X86_SP &&
	       !insn->value && before->action == INSN_PUSH && before->reg == X86_BP &&
	       frame_has_depth(state) && state->regs[X86_BP].base != VALUE_CALLERS_FP;
}

static void note_alignment(struct follower *f, struct code_insn *call,
			   const struct frame_state *state)
{
	if (!frame_has_depth(state) || call->insn.action == INSN_SYSCALL)
		return;
	if ((state->regs[X86_SP].offset - 8) % STACK_ALIGNMENT) {
		call->flags |= CODE_MISALIGNED;
		f->evidence.odd = true;
	} else {
		f->evidence.aligned = true;
	}
}

static bool jump(struct follower *f, struct code_insn *code, const struct frame_state *state)
{
	const struct frame_rule *exits = (void *)f->code->exits.data;

	if (code->flags & CODE_STRAYS)
		return false;
	if (code->flags & CODE_LEAVES)
		return meet(f, code, state, &exits[code->target], CODE_HANDS_OVER);
	return code->target == NO_INSN || reach(f, code, CODE_JUMPS, code->target, state);
}

static bool step(struct follower *f, u32 index)
{
	struct code_insn *code = &f->insns[index];
	const struct sframe_insn *insn = &code->insn, *before = &code[index ? -1 : 0].insn;
	struct frame_state state = *state_of(f, code);

	if (insn->via_fp && state.regs[X86_BP].base == VALUE_CALLERS_FP) {
		code->flags |= CODE_USES_FP;
		f->evidence.odd = true;
	}
	if (misuses_fp(insn, before, &state) || !sframe_frame__apply(&state, insn, index))
		return false;
	if (insn->action == INSN_SET && insn->reg == X86_SP)
		f->evidence.restorers |= 1 << insn->base;

	switch (insn->action) {
	case INSN_INVALID:
		return false;
	case INSN_STOP:
		return true;
	case INSN_RETURN:
	case INSN_POP_JUMP:
		return leave(f, code, &state, 0, CODE_EXITS);
	case INSN_JUMP_GLOBAL:
		/* The head of a PLT passes the resolver two words. */
		return leave(f, code, &state, before->action == INSN_PUSH_GLOBAL ? 16 : 0,
			     CODE_EXITS);
	case INSN_JUMP_INDIRECT:
		f->evidence.framed |= frame_has_depth(&state) && !frame_has_depth_of(&state, 0);
		f->evidence.escapes = true;
		return jump(f, code, &state);
	case INSN_CALL ... INSN_SYSCALL:
		note_alignment(f, code, &state);
		push_index(&f->calls, index);
		return true;
	case INSN_JUMP:
		if (code->flags & CODE_FAR_JUMP && frame_has_depth(&state) &&
		    !frame_has_depth_of(&state, 0)) {
			f->could_detach = true;
			code->flags |= f->detaching ? CODE_DETACHED : 0;
		}
		return code->flags & CODE_DETACHED || jump(f, code, &state);
	case INSN_PUSH_JUMP:
		return jump(f, code, &state);
	case INSN_BRANCH:
		if (!jump(f, code, &state))
			return false;
		/* The end of a loop that probes a large frame */
		if (insn->if_unequal && before->action == INSN_COMPARE_SP &&
		    !(code->flags & CODE_JUMPED_TO) &&
		    state.regs[before->reg].base == VALUE_ENTRY_SP)
			state.regs[X86_SP] = state.regs[before->reg];
		break;
	default:
		break;
	}
	return insn->traps || !code_has_next(f->code, index) ||
	       reach(f, code, CODE_FLOWS, index + 1, &state);
}

static bool looks_like_start(const struct code_insn *code)
{
	const struct sframe_insn *insn = &code->insn;

	return code->pos % CODE_ALIGNMENT == 0 || insn->action == INSN_PADDING ||
	       insn->action == INSN_PUSH || code->flags & CODE_ADDRESSED ||
	       (insn->action == INSN_SET && insn->reg == X86_SP && insn->value < 0);
}

/* Whether the code after a call is known to have another frame than @state, or none. */
static bool is_foreign(const struct follower *f, const struct code_insn *next,
		       const struct frame_state *state)
{
	if (!next || next->flags & (CODE_STARTS | CODE_OUTERMOST) ||
	    next->insn.action == INSN_INVALID)
		return true;
	/* Nothing pops the arguments of a call that never returns. */
	if (next->flags & CODE_TRIED && frame_has_depth(state) &&
	    frame_has_depth(state_of(f, next)))
		return state->regs[X86_SP].offset != state_of(f, next)->regs[X86_SP].offset;
	if (next->flags & CODE_TRIED)
		return !sframe_frame__agrees(state_of(f, next), state);
	return next->flags & CODE_KNOWN && frame_rule_is_known(&next->rule) &&
	       !sframe_frame__obeys(state, &next->rule);
}

static bool explore(struct follower *f, u32 start, const struct frame_state *state);

/* What follows a call may be another routine, or another part of this one. */
static bool return_from(struct follower *f, u32 index)
{
	const struct code_insn *next = sframe_code__after_padding(f->code, index);
	bool doubtful = sframe_code__may_not_return(f->code, index);
	struct code_insn *call = &f->insns[index];
	struct frame_state state = *state_of(f, call);

	sframe_frame__apply(&state, &call->insn, index);
	if (call->flags & CODE_FLOWS)
		return reach(f, call, CODE_FLOWS, index + 1, &state);
	if (is_foreign(f, next, &state)) {
		call->flags |= CODE_DEAD_END;
		return true;
	}
	if (doubtful && next->flags & CODE_FAR_TARGET)
		return true;
	/* From an empty frame, the next routine would bear anything out. */
	if (frame_has_depth_of(&state, 0) &&
	    (doubtful || (looks_like_start(call + 1) && call->insn.action != INSN_SYSCALL &&
			  !sframe_code__is_local_call(f->code, index))))
		return true;

	if (call[1].flags & (CODE_TRIED | CODE_KNOWN) ||
	    (!doubtful && !looks_like_start(call + 1) && !(next->flags & CODE_FAR_TARGET)))
		return reach(f, call, CODE_FLOWS, index + 1, &state);
	if (f->nesting < MAX_NESTING && explore(f, index + 1, &state))
		call->flags |= CODE_FLOWS;
	return true;
}

/* A label within a routine would have its calls 8 bytes off, and make no frame. */
static bool has_prologue(const struct evidence *evidence)
{
	return (evidence->aligned || evidence->framed) && !evidence->odd;
}

static bool is_borne_out(const struct follower *f, u32 start)
{
	const struct evidence *evidence = &f->evidence;

	if (evidence->returned || evidence->oldest < evidence->first)
		return true;
	if (f->nesting ? sframe_code__may_not_return(f->code, start - 1) : f->borrowed)
		return false;
	if (f->nesting && evidence->escapes && !evidence->odd)
		return true;
	return f->insns[start].flags & CODE_STARTS || has_prologue(evidence);
}

/* Follows every path from @start.  If that fails, forgets what it has reached. */
static bool explore(struct follower *f, u32 start, const struct frame_state *state)
{
	struct evidence outer = f->evidence, *evidence = &f->evidence;
	size_t outer_calls = f->calls.size;
	u32 index;
	bool good;

	*evidence = (struct evidence) { .first = nr_tried(f), .oldest = NO_INSN };
	f->nesting++;
	good = begin(f, start, state);
	while (good && (f->due.size || f->calls.size > outer_calls)) {
		if (pop_index(&f->due, &index))
			good = step(f, index);
		else if (pop_index(&f->calls, &index))
			good = return_from(f, index);
		good &= --*f->steps_left > 0;
	}
	f->nesting--;
	good = good && is_borne_out(f, start);

	if (good) {
		outer.oldest = min(outer.oldest, evidence->oldest);
		outer.restorers |= evidence->restorers;
		outer.returned |= evidence->returned;
		outer.escapes |= evidence->escapes;
		outer.aligned |= evidence->aligned;
		outer.framed |= evidence->framed;
		outer.odd |= evidence->odd;
	} else {
		for (u32 i = evidence->first; i < nr_tried(f); i++)
			f->insns[tried_at(f, i)->index].flags &= ~CODE_FINDINGS;
		f->tried.size = evidence->first * sizeof(struct tried);
		f->due.size = 0;
		f->calls.size = outer_calls;
	}
	*evidence = outer;
	return good;
}

/* Puts @state at the head of the list @last, unless one like it is near there. */
static u32 add_dispatch(struct follower *f, u32 last, const struct frame_state *state)
{
	struct dispatch dispatch = { *state, last };
	u32 index = f->dispatches.size / sizeof(dispatch);
	struct frame_rule rule;

	/* The cases of a routine without a frame pass for routines. */
	sframe_frame__rule(state, &rule);
	if (!frame_rule_is_known(&rule) || index == MAX_DISPATCHES ||
	    (frame_has_depth_of(state, 0) && frame_is_restored(state)))
		return last;
	for (u32 n = 0, i = last; n < MAX_CANDIDATES && i != NO_INSN; n++) {
		const struct dispatch *other = dispatch_at(f, i);

		if (other->state.regs[X86_SP].base == state->regs[X86_SP].base &&
		    other->state.regs[X86_SP].offset == state->regs[X86_SP].offset &&
		    sframe_frame__obeys(&other->state, &rule))
			return last;
		i = other->previous;
	}
	sframe_frame__distrust_saved(&dispatch.state);
	sframe_bytes__put(&f->dispatches, &dispatch, sizeof(dispatch));
	return f->dispatches.failed ? last : index;
}

/* Makes the states of the attempt rules.  @dispatch is what its routine had of those before. */
static void settle(struct follower *f, u32 dispatch)
{
	for (u32 i = 0; i < nr_tried(f); i++) {
		const struct tried *tried = tried_at(f, i);
		struct code_insn *code = &f->insns[tried->index];
		int stale = sframe_frame__rule(&tried->state, &code->rule);

		/* A routine that sets rsp from a register knows that its callees spare that. */
		if (stale != X86_NO_REG && !(f->evidence.restorers & 1 << stale))
			code->flags |= CODE_STALE;
		if (code->insn.action == INSN_JUMP_INDIRECT || code->flags & CODE_DETACHED)
			dispatch = add_dispatch(f, dispatch, &tried->state);
		/* Assembly calls its own subroutines without alignment, and runs on into them. */
		if (code->flags & CODE_DEAD_END &&
		    !(code->flags & CODE_MISALIGNED &&
		      sframe_code__is_local_call(f->code, tried->index)))
			sframe_code__note_dead_end(f->code, tried->index);
	}
	for (u32 i = 0; i < nr_tried(f); i++) {
		struct code_insn *code = &f->insns[tried_at(f, i)->index];

		code->flags ^= CODE_TRIED | CODE_KNOWN;
		code->dispatch = dispatch;
	}
	f->tried.size = 0;
}

static void try_routine(struct follower *f, u32 start)
{
	bool good;

	f->evidence = (struct evidence) {};
	f->could_detach = false;
	good = explore(f, start, &sframe_frame_at_entry);
	/* It may share code with a routine that has another frame. */
	if (!good && f->could_detach && f->insns[start].flags & (CODE_STARTS | CODE_ADDRESSED)) {
		f->detaching = true;
		good = explore(f, start, &sframe_frame_at_entry);
		f->detaching = false;
	}
	if (!good)
		return;
	if (f->evidence.escapes)
		f->insns[start].flags |= CODE_RETURNS;
	if (has_prologue(&f->evidence))
		f->insns[start].flags |= CODE_PROLOGUE;
	settle(f, NO_INSN);
}

/* Tries @start as a target of each indirect jump in the list @last. */
static void try_case(struct follower *f, u32 start, u32 last)
{
	for (u32 n = 0, i = last; n < MAX_CANDIDATES && i != NO_INSN; n++) {
		f->evidence = (struct evidence) {};
		if (explore(f, start, &dispatch_at(f, i)->state))
			return settle(f, last);
		i = dispatch_at(f, i)->previous;
	}
}

/* Whether only a pointer, or a table of them, can lead to the instruction. */
static bool may_be_start(const struct follower *f, u32 index, u32 unless)
{
	const struct code_insn *code = &f->insns[index];
	u32 before = index;

	if (code->flags & (CODE_KNOWN | CODE_OUTERMOST))
		return false;
	if (code->flags & CODE_STARTS)
		return !f->borrowed;
	if (code->flags & unless || code->insn.action == INSN_PADDING)
		return false;

	do {
		if (!before || !code_has_next(f->code, before - 1) ||
		    f->insns[before - 1].insn.traps)
			return true;
	} while (f->insns[--before].insn.action == INSN_PADDING);

	if (f->insns[before].insn.action >= INSN_JUMP)
		return true;
	return f->insns[before].insn.action >= INSN_CALL &&
	       (looks_like_start(&f->insns[before + 1]) ||
		(f->borrowed && f->insns[before].flags & CODE_KNOWN));
}

/*
 * Nothing can have called code that pops from its empty frame, or takes the address of that.
 * A library's entry point can be any function, so only such code counts there.
 */
static bool has_no_caller(const struct sframe_code *code, u32 start)
{
	for (u32 i = start; code->insns[i].insn.action < INSN_BRANCH; i++) {
		const struct sframe_insn *insn = &code->insns[i].insn;

		if (insn->action == INSN_POP || (insn->action == INSN_SET && insn->base == X86_SP))
			return insn->reg != X86_SP || code->source->is_fixed;
		if (insn->action == INSN_PUSH || !code_has_next(code, i))
			return false;
	}
	return code->source->is_program;
}

/* A program's entry code saves nothing, and goes straight to a call. */
static void mark_entry_code(struct sframe_code *code, u32 start)
{
	struct code_insn *insns = code->insns;
	bool called = false;
	u32 last;

	if (insns[start].flags & CODE_CALLED || !has_no_caller(code, start))
		return;
	for (last = start; insns[last].insn.action < INSN_JUMP; last++) {
		if (insns[last].insn.action == INSN_BRANCH && !called)
			return;
		called |= insns[last].insn.action >= INSN_CALL;
		if (!code_has_next(code, last) || insns[last + 1].flags & CODE_CALLED)
			break;
	}
	while (called && insns[last].insn.action != INSN_RETURN && start <= last)
		insns[start++].flags |= CODE_OUTERMOST;
}

/* Sets %CODE_KNOWN or %CODE_OUTERMOST wherever it can.  Returns 0 or -ENOMEM. */
int sframe_code__follow(struct sframe_code *code)
{
	struct follower f = { .code = code, .insns = code->insns };
	long budgets[2] = { STEPS_AT_FIRST, STEPS_AT_FIRST };
	struct code_insn *insns = code->insns;
	u32 dispatch = NO_INSN;

	for (u32 i = 0; i < code->nr; i++) {
		if (sframe_insn__is_call(&insns[i].insn)) {
			const struct code_insn *next = sframe_code__after_padding(code, i);

			if (next && next->flags & CODE_STARTS &&
			    (next != &insns[i + 1] || !sframe_code__is_local_call(code, i)))
				sframe_code__note_dead_end(code, i);
		}
		if (insns[i].flags & CODE_ENTRY)
			mark_entry_code(code, i);
	}
	/* The many false starts within a long routine must leave steps for its true one. */
	for (u32 i = code->nr; i--; budgets[0] += STEPS_AN_INSN, budgets[1] += STEPS_AN_INSN) {
		f.steps_left = &budgets[!!(insns[i].flags & CODE_STARTS)];
		if (may_be_start(&f, i, CODE_SKIPPED_TO))
			try_routine(&f, i);
	}

	/* What is left within a routine may be the cases of its switch. */
	f.borrowed = true;
	f.steps_left = &budgets[1];
	for (u32 i = 0; i < code->nr; i++, *f.steps_left += STEPS_AN_INSN) {
		if (dispatch != NO_INSN && may_be_start(&f, i, 0))
			try_case(&f, i, dispatch);
		if (insns[i].flags & CODE_KNOWN && insns[i].dispatch != NO_INSN)
			dispatch = insns[i].dispatch;
	}

	free(f.tried.data);
	free(f.due.data);
	free(f.calls.data);
	free(f.dispatches.data);
	if (f.tried.failed || f.due.failed || f.calls.failed || f.dispatches.failed)
		return -ENOMEM;
	return 0;
}
