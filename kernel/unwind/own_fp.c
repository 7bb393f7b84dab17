// SPDX-License-Identifier: GPL-2.0
/*
 * Whether to trust a frame pointer where a table could tell, but is out of reach.
 *
 * A function that keeps none leaves that of some caller in the register, and following
 * it would skip frames.  But then the stack below it holds a return address into that
 * caller, for the call that is in progress.
 */
#include <linux/mm.h>
#include <linux/sizes.h>

#include "internal.h"

/* How far a pc is taken to be from the start of its function, at most. */
#define MAX_FUNCTION	SZ_64K
/* A file that is built without frame pointers has one here and there, but not such a run. */
#define TELLING_RUN	3

static bool is_code(struct unwind_reader *reader, unsigned long word, unsigned long low,
		    unsigned long high)
{
	word = arch_unwind_user_address(word);
	return word >= low && word <= high && unwind_peek_code(reader->mm, word, NULL);
}

/* Whether none of the words from @addr to @end is code from @low to @high. */
static bool has_no_code(struct unwind_reader *reader, unsigned long addr, unsigned long end,
			unsigned long low, unsigned long high)
{
	unsigned long words[8];
	size_t i, len;

	for (; addr < end; addr += len) {
		len = min3(sizeof(words), end - addr, PAGE_SIZE - offset_in_page(addr));
		if (unwind_charge_work(reader, sizeof(words)))
			return false;
		/* A large array may never have been touched. */
		if (reader->read(reader, words, addr, len, UNWIND_MEMORY_STACK)) {
			len = PAGE_SIZE - offset_in_page(addr);
			continue;
		}
		for (i = 0; i < len / sizeof(*words); i++) {
			if (is_code(reader, words[i], low, high))
				return false;
		}
	}
	return true;
}

/* The return address in the frame at @fp, or 0. */
static unsigned long find_return(struct unwind_reader *reader, unsigned long fp)
{
	unsigned long ra;

	if (reader->read(reader, &ra, fp + sizeof(ra), sizeof(ra), UNWIND_MEMORY_STACK))
		return 0;
	return arch_unwind_user_address(ra);
}

/* The function that returns to @ra, if a call names it.  Else 0. */
static unsigned long find_owner(struct unwind_reader *reader, unsigned long ra)
{
	struct unwind_code code = {};

	if (!unwind_peek_code(reader->mm, ra, NULL) ||
	    reader->read(reader, &code, ra - UNWIND_CODE_REACH, UNWIND_CODE_REACH,
			 UNWIND_MEMORY_STACK))
		return 0;
	return arch_unwind_user_callee(&code, ra);
}

/**
 * unwind_fp_is_own - whether a frame's function has set the frame pointer itself
 * @reader: The walk's.
 * @frame: The frame.
 * @run: How many frames in a row before this one, in its mapping, have been seen to.
 *
 * Context: That of an atomic @reader.
 * Return: False also if there is no telling.
 */
bool unwind_fp_is_own(struct unwind_reader *reader, const struct unwind_frame *frame,
		      unsigned int run)
{
	unsigned long sp = frame->regs[abi.sp], fp = frame->regs[abi.fp];
	unsigned long ra, owner, low = PAGE_SIZE, high = TASK_SIZE_MAX;

	if (!(frame->known & BIT(abi.fp)) || !unwind_may_have_record(frame))
		return false;

	/* Stale return addresses are common in a frame, but few are into its own function. */
	ra = find_return(reader, fp);
	owner = find_owner(reader, ra);
	if (owner && frame->pc - owner < MAX_FUNCTION) {
		low = owner + 1;
		high = frame->pc;
	} else if (run >= TELLING_RUN) {
		return true;
	}

	/* A leaf has that return address in a register. */
	if (frame->known & BIT(abi.link) && arch_unwind_user_address(frame->regs[abi.link]) != ra &&
	    is_code(reader, frame->regs[abi.link], low, high))
		return false;
	return has_no_code(reader, sp, fp, low, high);
}
