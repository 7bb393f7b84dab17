// SPDX-License-Identifier: GPL-2.0
/*
 * Computes the frame at each instruction of one routine that has no CFI.
 *
 * A stripped file does not say where its routines start.  So an "attempt" assumes that one
 * starts at a likely place, and follows every path from there.  The attempt succeeds only if all
 * paths agree on the frame wherever they meet, and if one of these confirms the assumption:
 *
 * - a path returns, or makes a tail call, with the stack as it was at the start;
 * - the place is the target of a call, or has a function's symbol; or
 * - the code has a prologue: the stack is aligned at each call, or a frame is made for a switch.
 *
 * A call may never return.  So if the code after a call looks like the start of another routine,
 * continuing there is a nested attempt, which needs its own confirmation.
 *
 * The rules of a successful attempt are likely to be right.  prove.c decides which are certain.
 */
#include <linux/kernel.h>

#include "dataflow.h"

#define STACK_ALIGNMENT	16
#define MAX_NESTING	64
/* The limit on the instructions of one attempt.  The state of each takes 160 bytes. */
#define MAX_TRIED	(1 << 18)

/* The flags that an attempt sets, and takes back if it fails */
#define CODE_FINDINGS	(CODE_TRIED | CODE_FLOWS | CODE_JUMPS | CODE_EXITS | CODE_HANDS_OVER | \
			 CODE_MISALIGNED | CODE_USES_FP | CODE_DEAD_END | CODE_DETACHED)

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

static struct frame_state *state_of(const struct dataflow *f, const struct code_insn *code)
{
	return &tried_at(f, code->order)->state;
}

/*
 * Handles an instruction that leaves the routine, at which rsp must be @depth bytes below the
 * return address.  If rbp and rbx are restored too, the instruction gets the flag @finding.
 * Returns false if the stack is known to be unbalanced.
 */
static bool leave(struct dataflow *f, struct code_insn *code, const struct frame_state *state,
		  s32 depth, u32 finding)
{
	bool balanced = frame_has_depth_of(state, depth);

	if (f->in_switch_case && !frame_is_restored(state))
		return false;
	code->flags &= ~finding;
	if (balanced && frame_is_restored(state))
		code->flags |= finding;
	f->evidence.returned |= balanced;
	f->evidence.escapes = true;
	return balanced || !frame_has_depth(state);
}

/*
 * Handles a path that reaches code whose @rule is final.  If @state agrees with the rule, @from
 * gets the flag @finding.  Returns false if the two contradict each other.
 */
static bool meet(struct dataflow *f, struct code_insn *from, const struct frame_state *state,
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

static bool begin(struct dataflow *f, u32 index, const struct frame_state *state)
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
	push_index(&f->worklist, index);
	return true;
}

/*
 * Records that a path leads from @from to instruction @index, and arrives in @state.  @edge is
 * %CODE_FLOWS or %CODE_JUMPS.  Returns false if that contradicts what is known of the target.
 */
static bool reach(struct dataflow *f, struct code_insn *from, u32 edge, u32 index,
		  const struct frame_state *state)
{
	struct code_insn *code = &f->insns[index];

	if (code->flags & CODE_TRIED) {
		if (!sframe_frame__agrees(state_of(f, code), state))
			return false;
		f->evidence.oldest = min(f->evidence.oldest, code->order);
		if (sframe_frame__merge(state_of(f, code), state))
			push_index(&f->worklist, index);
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

/*
 * Whether @insn sets up a frame pointer while the routine already has a frame, or tears down a
 * frame that the routine never set up.  Either shows that the attempt has a wrong start.
 */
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

static void note_alignment(struct dataflow *f, struct code_insn *call,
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

static bool jump(struct dataflow *f, struct code_insn *code, const struct frame_state *state)
{
	const struct frame_rule *exits = (void *)f->code->exits.data;

	if (code->flags & CODE_STRAYS)
		return false;
	if (code->flags & CODE_LEAVES)
		return meet(f, code, state, &exits[code->target], CODE_HANDS_OVER);
	return code->target == NO_INSN || reach(f, code, CODE_JUMPS, code->target, state);
}

static bool step(struct dataflow *f, u32 index)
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
		/* The first entry of a PLT jumps to the resolver with two words pushed. */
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
		/*
		 * A stack probe is a loop that lowers rsp a page at a time, until rsp equals a
		 * register that holds the limit.  So after that loop, rsp has the register's
		 * value.
		 */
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

/* Whether the code at @next, after a call, is missing or has a frame that differs from @state. */
static bool is_foreign(const struct dataflow *f, const struct code_insn *next,
		       const struct frame_state *state)
{
	if (!next || next->flags & (CODE_STARTS | CODE_OUTERMOST) ||
	    next->insn.action == INSN_INVALID)
		return true;
	/* The depths differ after a call that never returns, as nothing pops its arguments. */
	if (next->flags & CODE_TRIED && frame_has_depth(state) &&
	    frame_has_depth(state_of(f, next)))
		return state->regs[X86_SP].offset != state_of(f, next)->regs[X86_SP].offset;
	if (next->flags & CODE_TRIED)
		return !sframe_frame__agrees(state_of(f, next), state);
	return next->flags & CODE_KNOWN && frame_rule_is_known(&next->rule) &&
	       !sframe_frame__obeys(state, &next->rule);
}

/*
 * Decides whether the routine continues after the call at @index, and if so follows that path.
 * The next bytes may instead be another routine, or an unrelated part of this one.  Returns
 * false if the attempt must fail.
 */
static bool return_from(struct dataflow *f, u32 index)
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
	/*
	 * Stop if the routine has nothing on the stack and the next code may be another routine.
	 * Any routine starts with an empty frame, so following that code would succeed even if the
	 * call never returns.
	 */
	if (frame_has_depth_of(&state, 0) &&
	    (doubtful || (looks_like_start(call + 1) && call->insn.action != INSN_SYSCALL &&
			  !sframe_code__is_local_call(f->code, index))))
		return true;

	if (call[1].flags & (CODE_TRIED | CODE_KNOWN) ||
	    (!doubtful && !looks_like_start(call + 1) && !(next->flags & CODE_FAR_TARGET)))
		return reach(f, call, CODE_FLOWS, index + 1, &state);
	if (f->nesting < MAX_NESTING && sframe_dataflow__explore(f, index + 1, &state))
		call->flags |= CODE_FLOWS;
	return true;
}

static bool is_confirmed(const struct dataflow *f, u32 start)
{
	const struct evidence *evidence = &f->evidence;

	if (evidence->returned || evidence->oldest < evidence->first)
		return true;
	if (f->nesting ? sframe_code__may_not_return(f->code, start - 1) : f->in_switch_case)
		return false;
	if (f->nesting && evidence->escapes && !evidence->odd)
		return true;
	return f->insns[start].flags & CODE_STARTS || has_prologue(evidence);
}

/*
 * Makes an attempt: follows every path from instruction @start, which has @state.  On success
 * the instructions that were reached stay in @f->tried.  On failure they are forgotten again.
 */
bool sframe_dataflow__explore(struct dataflow *f, u32 start, const struct frame_state *state)
{
	struct evidence outer = f->evidence, *evidence = &f->evidence;
	size_t outer_calls = f->calls.size;
	u32 index;
	bool good;

	*evidence = (struct evidence) { .first = nr_tried(f), .oldest = NO_INSN };
	f->nesting++;
	good = begin(f, start, state);
	while (good && (f->worklist.size || f->calls.size > outer_calls)) {
		if (pop_index(&f->worklist, &index))
			good = step(f, index);
		else if (pop_index(&f->calls, &index))
			good = return_from(f, index);
		good &= --*f->steps_left > 0;
	}
	f->nesting--;
	good = good && is_confirmed(f, start);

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
		f->worklist.size = 0;
		f->calls.size = outer_calls;
	}
	*evidence = outer;
	return good;
}
