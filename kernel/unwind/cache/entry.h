/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache entry: the rule for one pc, and what is known of the code there, in one word.  The
 * value 0 means that there is no entry.  The fields are placed so that the fast path can
 * extract them with the fewest instructions.
 */
#ifndef _KERNEL_UNWIND_ENTRY_H
#define _KERNEL_UNWIND_ENTRY_H

#include <linux/bitfield.h>
#include <linux/bitops.h>

#include "../abi.h"

/* Set in every entry */
#define UNWIND_ENTRY_VALID		BIT_ULL(0)
/* The rule is from a table that can be wrong at times: see UNWIND_LOOKUP_DOUBTFUL. */
#define UNWIND_ENTRY_DOUBTFUL		BIT_ULL(1)
/* The entry is for an exact pc, not for a return address. */
#define UNWIND_ENTRY_EXACT		BIT_ULL(2)
/* The CFA is based on the frame pointer, not on the stack pointer. */
#define UNWIND_ENTRY_ON_FP		BIT_ULL(3)
/* The frame has no caller.  With UNWIND_ENTRY_GUESS: no table has a rule, and no guess exists. */
#define UNWIND_ENTRY_OUTERMOST		BIT_ULL(4)
/* No table has a proven rule for the pc, so the entry's rule is a guess. */
#define UNWIND_ENTRY_GUESS		BIT_ULL(5)
/* The rule has UNWIND_RULE_SP_LOWER_BOUND: the caller's sp is at or above the CFA. */
#define UNWIND_ENTRY_SP_LOWER_BOUND	BIT_ULL(6)
/* The code at the pc has been read, and is no signal trampoline. */
#define UNWIND_ENTRY_CODE_READ		BIT_ULL(16)
/* With UNWIND_ENTRY_CODE_READ: the code is of the kind UNWIND_CODE_CALLED. */
#define UNWIND_ENTRY_CALLED		BIT_ULL(17)
/* The frame pointer is saved this many words below the end of the return address; 0 if not. */
#define UNWIND_ENTRY_FP			GENMASK_ULL(31, 24)
/*
 * On an architecture with a link register, the width of a field at bit 32.  The field holds the
 * signed offset from the CFA to the saved return address, in words.
 */
#define UNWIND_ENTRY_RA_BITS		14
/* The distance from the CFA's base to the CFA, in bytes */
#define UNWIND_ENTRY_CFA	GENMASK_ULL(63, 32 + UNWIND_USER_HAS_LINK * UNWIND_ENTRY_RA_BITS)

/* The offset from the CFA to the return address, or 0 if that is still in the link register */
static __always_inline long unwind_entry_ra(u64 entry)
{
	if (!UNWIND_USER_HAS_LINK)
		return -(long)sizeof(long);
	return sign_extend64(entry >> 32, UNWIND_ENTRY_RA_BITS - 1) * (long)sizeof(long);
}

/* The offset from the CFA to the saved frame pointer, for an entry that has one */
static __always_inline long unwind_entry_fp(u64 entry)
{
	/* The same result as the general formula below, for which gcc emits one more instruction */
	if (!UNWIND_USER_HAS_LINK)
		return -(FIELD_GET(UNWIND_ENTRY_FP, entry) * sizeof(long));
	return unwind_entry_ra(entry) + (1 - FIELD_GET(UNWIND_ENTRY_FP, entry)) * sizeof(long);
}

u64 unwind_entry_from_rule(const struct unwind_rule *rule, u64 flags);
void unwind_entry_to_rule(u64 entry, struct unwind_rule *rule);

#endif /* _KERNEL_UNWIND_ENTRY_H */
