/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of a walk.  walk.c has the loop, and step.c the order of one step.  For a step,
 * code.c looks at the code of a frame, and apply.c computes the caller's registers.
 */
#ifndef _KERNEL_UNWIND_WALK_H
#define _KERNEL_UNWIND_WALK_H

#include "../abi.h"
#include "../cache/cache.h"
#include "../tables/tables.h"

/* The step trusted a frame pointer, or a rule that its table calls a guess. */
#define UNWIND_STEP_GUESSED	BIT(0)
/* The step followed a table's rule, but rests on something that could not be checked. */
#define UNWIND_STEP_UNPROVEN	BIT(1)

/**
 * struct unwind_walk - the state of one walk
 * @reader: The task and its memory.
 * @trace: The frames so far.
 * @step_flags: UNWIND_STEP_*, for the step that is under way or has led to @frame.
 * @nr_descents: How often a caller's frame has been below its callee's, on another stack.
 * @regs_dropped: A rule was applied without some of the registers that it could restore.
 * @reg_missing: A rule has needed a register whose value is not known.
 * @code_pc: The pc for which @code was read, or 0.
 * @mapping: The last mapping that was looked up.  Empty if that lookup failed.
 * @lookup: The last search for a rule.  Its rule is the one that the step applies.  Its address
 *	is 0 unless the rule is an unmodified one from a table, which the next step may reuse.
 * @cache: The walk's place in the rule cache.
 * @frame: The last frame found.
 * @descent_cfa: Where one of the descents has led.  A second descent to there is a cycle.
 * @descent_nr: How many frames came before that descent.
 * @code: The instructions around @code_pc.
 * @tables: The tables of @mapping.
 *
 * Only the fields up to the flags of @lookup start out as 0.  The rest is not cleared, since it
 * is large and a short walk needs little of it.
 */
struct unwind_walk {
	struct unwind_reader	*reader;
	struct unwind_trace	*trace;
	unsigned int		step_flags;
	unsigned int		nr_descents;
	bool			regs_dropped;
	bool			reg_missing;
	unsigned long		code_pc;
	struct unwind_mapping	mapping;
	struct unwind_lookup	lookup;
	struct unwind_cache_cursor cache;
	struct unwind_frame	frame;
	unsigned long		descent_cfa;
	unsigned int		descent_nr;
	struct unwind_code	code;
	struct unwind_tables	tables;
};

/**
 * enum unwind_code_kind - what the instructions around a pc say about it
 * @UNWIND_CODE_UNKNOWN: They have not been read, or may be a signal trampoline.
 * @UNWIND_CODE_NO_CALL: The pc should be a return address, but follows no call.
 * @UNWIND_CODE_CALLED: The pc follows a call, is exact, or is in generated code.  So a
 *	frame-pointer guess may land on it, and may continue from it.
 */
enum unwind_code_kind {
	UNWIND_CODE_UNKNOWN,
	UNWIND_CODE_NO_CALL,
	UNWIND_CODE_CALLED,
};

/*
 * Returns an address within the frame's function.  A return address can lie outside the
 * function, since a call that never returns can be its last instruction.  So subtract 1 from a
 * return address.
 */
static inline unsigned long unwind_code_addr(const struct unwind_frame *frame)
{
	return frame->exact ? frame->pc : frame->pc - 1;
}

static inline bool unwind_has_code(const struct unwind_walk *walk)
{
	return walk->code_pc && walk->code_pc == walk->frame.pc;
}

/* code.c */
int unwind_enter_mapping(struct unwind_walk *walk);
void unwind_leave_mapping(struct unwind_walk *walk);
bool unwind_read_code(struct unwind_walk *walk);
enum unwind_code_kind unwind_classify_code(const struct unwind_walk *walk);
bool unwind_at_sigreturn(struct unwind_walk *walk);
bool unwind_may_follow_call(struct unwind_walk *walk);
bool unwind_cannot_follow_call(struct unwind_walk *walk);

/* Makes walk->mapping that of the frame's code.  Returns -ENOENT if the pc is not in code. */
static inline int unwind_locate(struct unwind_walk *walk)
{
	unsigned long addr = unwind_code_addr(&walk->frame);

	if (addr >= walk->mapping.start && addr < walk->mapping.end)
		return 0;
	return unwind_enter_mapping(walk);
}

/* Whether the pc may be in a signal trampoline even though its table gives an ordinary rule */
static inline bool unwind_may_hide_sigreturn(const struct unwind_walk *walk)
{
	/* The vDSO's table has no special rows for its trampolines. */
	if (walk->mapping.image)
		return true;
	/*
	 * A signal handler returns to the trampoline through the link register, so the rule of
	 * a leaf function would seem to work there.
	 */
	return UNWIND_USER_HAS_LINK && walk->frame.exact;
}

/* apply.c */
bool unwind_is_on_lower_stack(const struct unwind_walk *walk, unsigned long addr);
int unwind_apply_rule(struct unwind_walk *walk);

/* step.c */
int unwind_step(struct unwind_walk *walk);

#endif /* _KERNEL_UNWIND_WALK_H */
