/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_DATAFLOW_H
#define __PERF_SFRAME_INFER_DATAFLOW_H

#include "code.h"

/**
 * struct evidence - signs that a routine does or does not start where an attempt assumes
 * @first: The index in &dataflow.tried of the attempt's first instruction.
 * @oldest: The lowest such index that any path has run into.  If it is below @first, the attempt
 *	has rejoined an enclosing attempt with a matching frame, which confirms it.
 * @restorers: A bit for each register from which rsp has been set.
 * @returned: A path has returned with a balanced stack, or has agreed with a known rule.
 * @escapes: A path has left the routine in some way other than a call.
 * @aligned: A call was made with the stack aligned as the ABI demands.
 * @framed: An indirect jump was made while the routine had a frame, as a switch does.
 * @odd: A call was made with a misaligned stack, or memory was accessed through the caller's rbp.
 *
 * The comment at the top of dataflow.c explains attempts.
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

/* An instruction that the present attempt has reached, and the state just before it runs */
struct tried {
	struct frame_state	state;
	u32			index;
};

/**
 * struct dataflow - the state of the dataflow analysis
 * @code: The code that is analysed.
 * @insns: A shorthand for @code->insns.
 * @tried: A &struct tried for each instruction that has %CODE_TRIED.
 * @worklist: The indices of the instructions whose state has changed.
 * @calls: The indices of the calls after which the analysis has yet to continue.
 * @dispatches: A &struct dispatch for each indirect jump in code that has its final rules.
 * @steps_left: Points to the number of visits to instructions that may still be made.  The
 *	present attempt fails when that reaches 0.
 * @nesting: The depth of recursion of sframe_dataflow__explore().
 * @evidence: The evidence of the present attempt.
 * @in_switch_case: The attempt is for a case of a switch.  It starts with the state of an
 *	indirect jump, which may belong to another routine.
 * @detaching: Do not follow a jump that enters another routine while this routine still has
 *	a frame.  The jump gets %CODE_DETACHED instead.
 * @could_detach: The attempt has met a jump that @detaching would apply to.
 */
struct dataflow {
	struct sframe_code	*code;
	struct code_insn	*insns;
	struct sframe_bytes	tried;
	struct sframe_bytes	worklist;
	struct sframe_bytes	calls;
	struct sframe_bytes	dispatches;
	long			*steps_left;
	int			nesting;
	struct evidence		evidence;
	bool			in_switch_case;
	bool			detaching;
	bool			could_detach;
};

bool sframe_dataflow__explore(struct dataflow *f, u32 start, const struct frame_state *state);

static inline u32 nr_tried(const struct dataflow *f)
{
	return f->tried.size / sizeof(struct tried);
}

static inline struct tried *tried_at(const struct dataflow *f, u32 order)
{
	return (struct tried *)f->tried.data + order;
}

/* Whether @code is aligned, padded or pointed to like a routine's start, or begins a frame. */
static inline bool looks_like_start(const struct code_insn *code)
{
	const struct sframe_insn *insn = &code->insn;

	return code->pos % CODE_ALIGNMENT == 0 || insn->action == INSN_PADDING ||
	       insn->action == INSN_PUSH || code->flags & CODE_ADDRESSED ||
	       (insn->action == INSN_SET && insn->reg == X86_SP && insn->value < 0);
}

/*
 * Whether the attempt behaves like a whole routine.  If its start were only a label within a
 * routine, its calls would seem misaligned by 8 bytes, and it would make no frame.
 */
static inline bool has_prologue(const struct evidence *evidence)
{
	return (evidence->aligned || evidence->framed) && !evidence->odd;
}

#endif /* __PERF_SFRAME_INFER_DATAFLOW_H */
