// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the places at which a routine may start, and has dataflow.c make an attempt at each.
 * (dataflow.c explains attempts.)
 *
 * Routines at higher addresses are tried first.  The bytes after a call that never returns are
 * then already known to belong to another routine.  Code that is still without a rule afterwards
 * is tried as a case of a switch statement, with the frame that one of the preceding indirect
 * jumps has.
 */
#include <errno.h>
#include <stdlib.h>

#include <linux/kernel.h>

#include "dataflow.h"

#define MAX_DISPATCHES	(1 << 18)
/* A case of a switch is tried with the frames of at most this many indirect jumps. */
#define MAX_CANDIDATES	6

/*
 * Failed attempts can cover the same code again and again, so the number of steps is limited.  A
 * step is one visit to an instruction by dataflow.c.  The limit starts at STEPS_AT_FIRST, and
 * grows by STEPS_PER_INSN for each instruction that the search passes.  Real code needs fewer than
 * 4 steps for each instruction.
 */
#define STEPS_AT_FIRST	(1 << 20)
#define STEPS_PER_INSN	16

/*
 * A "dispatch" is an indirect jump that may lead to the cases of a switch, and @state is the frame
 * at that jump.  The dispatches of a routine form a list: @previous is the index in
 * &dataflow.dispatches of the routine's preceding one, which has another frame, or %NO_INSN.
 */
struct dispatch {
	struct frame_state	state;
	u32			previous;
};

static struct dispatch *dispatch_at(const struct dataflow *f, u32 index)
{
	return (struct dispatch *)f->dispatches.data + index;
}

/*
 * Adds @state to the list of dispatches whose head is @last, unless a recent entry has the same
 * frame.  Returns the new head.
 */
static u32 add_dispatch(struct dataflow *f, u32 last, const struct frame_state *state)
{
	struct dispatch dispatch = { *state, last };
	u32 index = f->dispatches.size / sizeof(dispatch);
	struct frame_rule rule;

	/* A jump without a frame needs no entry, since its cases are found as routines anyway. */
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

/*
 * Turns the states of a successful attempt into final rules.  @dispatch is the head of the list
 * of indirect jumps that the routine had before this attempt, or %NO_INSN.
 */
static void commit_attempt(struct dataflow *f, u32 dispatch)
{
	for (u32 i = 0; i < nr_tried(f); i++) {
		const struct tried *tried = tried_at(f, i);
		struct code_insn *code = &f->insns[tried->index];
		int stale = sframe_frame__rule(&tried->state, &code->rule);

		/*
		 * The CFA is based on a register that a callee may have changed.  Trust the
		 * register only if the routine itself restores rsp from it, which shows that the
		 * callees preserve it.
		 */
		if (stale != X86_NO_REG && !(f->evidence.restorers & 1 << stale))
			code->flags |= CODE_STALE;
		if (code->insn.action == INSN_JUMP_INDIRECT || code->flags & CODE_DETACHED)
			dispatch = add_dispatch(f, dispatch, &tried->state);
		/*
		 * Assembly may call its own subroutine with a misaligned stack, and then fall
		 * through into that subroutine.  Such a call does return.
		 */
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

static void try_routine(struct dataflow *f, u32 start)
{
	bool good;

	f->evidence = (struct evidence) {};
	f->could_detach = false;
	good = sframe_dataflow__explore(f, start, &sframe_frame_at_entry);
	/* The routine may jump into code that it shares with a routine that has another frame. */
	if (!good && f->could_detach && f->insns[start].flags & (CODE_STARTS | CODE_ADDRESSED)) {
		f->detaching = true;
		good = sframe_dataflow__explore(f, start, &sframe_frame_at_entry);
		f->detaching = false;
	}
	if (!good)
		return;
	if (f->evidence.escapes)
		f->insns[start].flags |= CODE_RETURNS;
	if (has_prologue(&f->evidence))
		f->insns[start].flags |= CODE_PROLOGUE;
	commit_attempt(f, NO_INSN);
}

/* Tries @start as a target of each indirect jump in the list whose head is @last. */
static void try_case(struct dataflow *f, u32 start, u32 last)
{
	for (u32 n = 0, i = last; n < MAX_CANDIDATES && i != NO_INSN; n++) {
		f->evidence = (struct evidence) {};
		if (sframe_dataflow__explore(f, start, &dispatch_at(f, i)->state))
			return commit_attempt(f, last);
		i = dispatch_at(f, i)->previous;
	}
}

/*
 * Whether an attempt should start at instruction @index.  That is so if the instruction is known
 * to start a routine, or if the preceding code does not run on into it and it has none of the
 * flags in @unless.
 */
static bool may_be_start(const struct dataflow *f, u32 index, u32 unless)
{
	const struct code_insn *code = &f->insns[index];
	u32 before = index;

	if (code->flags & (CODE_KNOWN | CODE_OUTERMOST))
		return false;
	if (code->flags & CODE_STARTS)
		return !f->in_switch_case;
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
		(f->in_switch_case && f->insns[before].flags & CODE_KNOWN));
}

/*
 * Whether the file's entry point, instruction @start, is where a process begins and so has no
 * caller.  That is so if the code pops or copies rsp before it has pushed anything, as _start does
 * to find argc and argv.  If the code branches or calls before it touches the stack, it counts
 * only in a program, since a library's entry point can be an ordinary function.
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

/* Marks a program's entry code as outermost.  Such code runs to a call without branching. */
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

/* Gives %CODE_KNOWN or %CODE_OUTERMOST to every instruction that it can.  Returns 0 or -ENOMEM. */
int sframe_code__find_frames(struct sframe_code *code)
{
	struct dataflow f = { .code = code, .insns = code->insns };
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
	/*
	 * There are two limits on the number of steps.  Attempts at the target of a call or at a
	 * function's symbol (CODE_STARTS) draw on budgets[1], and attempts at places that only
	 * look like a start draw on budgets[0].  A long routine can contain many such places,
	 * whose attempts fail.  They must not use up the steps that the routine's real start
	 * needs.
	 */
	for (u32 i = code->nr; i--; budgets[0] += STEPS_PER_INSN, budgets[1] += STEPS_PER_INSN) {
		f.steps_left = &budgets[!!(insns[i].flags & CODE_STARTS)];
		if (may_be_start(&f, i, CODE_SKIPPED_TO))
			try_routine(&f, i);
	}

	/* The code that still has no rule may be the cases of a switch. */
	f.in_switch_case = true;
	f.steps_left = &budgets[1];
	for (u32 i = 0; i < code->nr; i++, *f.steps_left += STEPS_PER_INSN) {
		if (dispatch != NO_INSN && may_be_start(&f, i, 0))
			try_case(&f, i, dispatch);
		if (insns[i].flags & CODE_KNOWN && insns[i].dispatch != NO_INSN)
			dispatch = insns[i].dispatch;
	}

	free(f.tried.data);
	free(f.worklist.data);
	free(f.calls.data);
	free(f.dispatches.data);
	if (f.tried.failed || f.worklist.failed || f.calls.failed || f.dispatches.failed)
		return -ENOMEM;
	return 0;
}
