// SPDX-License-Identifier: GPL-2.0
/* The code of a walk's last frame: its mapping, and what its instructions say about it. */
#include <linux/string.h>

#include "../interp/interp.h"
#include "cached.h"
#include "walk.h"

void unwind_leave_mapping(struct unwind_walk *walk)
{
	if (!walk->mapping.end)
		return;
	unwind_tables_leave(&walk->tables);
	unwind_put_mapping(walk->reader, &walk->mapping);
	walk->lookup.addr = 0;
	walk->code_pc = 0;
}

/* The slow path of unwind_locate(), for a frame that is not in walk->mapping */
int unwind_enter_mapping(struct unwind_walk *walk)
{
	struct unwind_mapping *mapping = &walk->mapping;
	struct unwind_reader *reader = walk->reader;
	int err;

	unwind_leave_mapping(walk);
	unwind_cached_prepare(walk);
	err = unwind_get_mapping(reader, unwind_code_addr(&walk->frame), mapping);
	unwind_interp_see_mapping(reader, mapping);
	unwind_cached_enter_mapping(walk);
	if (!err)
		reader->ops->unlock_vma(reader, mapping);

	/* Do this even after a failure: the first frame is unwound wherever its pc points. */
	unwind_tables_enter(&walk->tables, reader, mapping);
	walk->lookup.reader = reader;
	walk->lookup.mapping = mapping;
	return err;
}

/* Fills walk->code for the frame.  Returns false, and leaves zeroes, if it cannot be read. */
bool unwind_read_code(struct unwind_walk *walk)
{
	const struct unwind_mapping *mapping = &walk->mapping;
	unsigned long pc = walk->frame.pc, before, after;

	/* A frame that came from the cache has not needed its mapping until now. */
	if (unwind_cached(walk))
		unwind_locate(walk);
	if (unwind_has_code(walk))
		return true;
	walk->code_pc = 0;

	before = min_t(size_t, pc - mapping->start, UNWIND_CODE_REACH);
	after = min_t(size_t, mapping->end - pc, UNWIND_CODE_REACH);
	memset(&walk->code, 0, sizeof(walk->code));
	if (!mapping->end ||
	    unwind_mapping_read(walk->reader, mapping,
				walk->code.bytes_around + UNWIND_CODE_REACH - before, pc - before,
				before + after)) {
		memset(&walk->code, 0, sizeof(walk->code));
		/*
		 * There is code here that could not be read, so the step's rule cannot be
		 * checked against it.
		 */
		if (unwind_mapping_has_contents(mapping) || mapping->bounds_only)
			walk->step_flags |= UNWIND_STEP_UNPROVEN;
		return false;
	}
	walk->code_pc = pc;
	unwind_cached_note_code(walk);
	return true;
}

/* Classifies the code that has been read.  The answer holds for every frame at this pc. */
enum unwind_code_kind unwind_classify_code(const struct unwind_walk *walk)
{
	struct unwind_frame any;

	if (!unwind_has_code(walk))
		return UNWIND_CODE_UNKNOWN;

	/* Leave other registers unknown, so that their values cannot rule out a trampoline. */
	any = (struct unwind_frame) {
		.known = BIT(UNWIND_SP),
		.pc = walk->frame.pc,
		.word_size = walk->frame.word_size,
		.exact = walk->frame.exact,
	};
	if (arch_unwind_user_is_sigreturn(&any, &walk->code))
		return UNWIND_CODE_UNKNOWN;
	/* In code that is in no file, JIT compilers push return addresses of their own. */
	if (walk->frame.exact || !walk->mapping.file || arch_unwind_user_follows_call(&walk->code))
		return UNWIND_CODE_CALLED;
	return UNWIND_CODE_NO_CALL;
}

/* Whether the frame is in the trampoline through which a signal handler returns */
bool unwind_at_sigreturn(struct unwind_walk *walk)
{
	if (unwind_cached_knows_code(walk))
		return false;
	return unwind_read_code(walk) && arch_unwind_user_is_sigreturn(&walk->frame, &walk->code);
}

/*
 * Returns whether the frame's pc may follow a call instruction, which a guessed step requires.
 * Returns false if the code cannot be read.
 */
bool unwind_may_follow_call(struct unwind_walk *walk)
{
	/* Go pushes return addresses by hand, to preempt a goroutine and to end one. */
	if (walk->trace->trust_fp)
		return true;
	if (unwind_cached_knows_code(walk))
		return unwind_cached(walk) & UNWIND_ENTRY_CALLED;
	if (walk->frame.exact)
		return true;
	if (unwind_locate(walk))
		return false;
	return !walk->mapping.file ||
	       (unwind_read_code(walk) && arch_unwind_user_follows_call(&walk->code));
}

/* Whether the code proves that the frame's pc, which a table's rule led to, follows no call */
bool unwind_cannot_follow_call(struct unwind_walk *walk)
{
	if (unwind_cached_knows_code(walk))
		return !(unwind_cached(walk) & UNWIND_ENTRY_CALLED);
	if (walk->frame.exact || !unwind_read_code(walk))
		return false;
	/*
	 * Without the VMA, a file's code would be mistaken for generated code, which always
	 * passes.  Assume the worst instead.
	 */
	if (walk->mapping.bounds_only)
		return true;
	return unwind_classify_code(walk) == UNWIND_CODE_NO_CALL;
}
