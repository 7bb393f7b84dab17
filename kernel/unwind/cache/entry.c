// SPDX-License-Identifier: GPL-2.0
/* Packing a rule into a cache entry, and unpacking it. */
#include <linux/string.h>

#include "entry.h"

static struct unwind_expr ra_of(u64 entry)
{
	return unwind_entry_ra(entry) ? unwind_saved_at(unwind_entry_ra(entry)) :
					(struct unwind_expr) { .base = UNWIND_LINK };
}

static bool is_same(const struct unwind_expr *expr, struct unwind_expr wanted)
{
	return !memcmp(expr, &wanted, sizeof(wanted));
}

/**
 * unwind_entry_from_rule - pack a rule
 * @rule: The rule.  What it says of registers other than sp and fp is dropped.
 * @flags: UNWIND_ENTRY_* to add.  For an exact pc, they must include %UNWIND_ENTRY_EXACT.
 *
 * Context: Any.
 * Return: The entry, or 0 if an entry cannot express @rule.
 */
u64 unwind_entry_from_rule(const struct unwind_rule *rule, u64 flags)
{
	bool may_be_leaf = UNWIND_USER_HAS_LINK && flags & UNWIND_ENTRY_EXACT;
	const struct unwind_expr *cfa = &rule->cfa;
	u64 entry = flags | UNWIND_ENTRY_VALID;
	u8 fp;

	if (rule->flags == UNWIND_RULE_OUTERMOST)
		return entry | UNWIND_ENTRY_OUTERMOST;
	/*
	 * The CFA must be a positive offset from sp or fp, so that each step of the fast path
	 * moves up the stack.  Only a leaf function, which may use no stack, can have an offset
	 * of 0.
	 */
	if (rule->flags & ~UNWIND_RULE_SP_LOWER_BOUND || cfa->deref || cfa->offset < !may_be_leaf ||
	    cfa->offset > FIELD_MAX(UNWIND_ENTRY_CFA) ||
	    (cfa->base != UNWIND_SP && cfa->base != UNWIND_FP))
		return 0;
	entry |= FIELD_PREP(UNWIND_ENTRY_CFA, cfa->offset) |
		 (cfa->base == UNWIND_FP ? UNWIND_ENTRY_ON_FP : 0) |
		 (rule->flags ? UNWIND_ENTRY_SP_LOWER_BOUND : 0);

	/*
	 * Pack the offsets of the saved return address and frame pointer.  To see whether each
	 * has fitted in its field, unpack it again and compare it with the rule.
	 */
	if (UNWIND_USER_HAS_LINK)
		entry |= ((s64)rule->ra.offset / sizeof(long) % BIT(UNWIND_ENTRY_RA_BITS)) << 32;
	if (!is_same(&rule->ra, ra_of(entry)) || (!rule->ra.deref && !may_be_leaf))
		return 0;

	if (!rule->nr_saved || rule->saved_reg[0] != UNWIND_FP)
		return entry;
	fp = (unwind_entry_ra(entry) - rule->saved[0].offset) / sizeof(long) + 1;
	entry |= FIELD_PREP(UNWIND_ENTRY_FP, fp);
	return fp && is_same(&rule->saved[0], unwind_saved_at(unwind_entry_fp(entry))) ? entry : 0;
}

void unwind_entry_to_rule(u64 entry, struct unwind_rule *rule)
{
	rule->flags = (entry & UNWIND_ENTRY_OUTERMOST ? UNWIND_RULE_OUTERMOST : 0) |
		      (entry & UNWIND_ENTRY_SP_LOWER_BOUND ? UNWIND_RULE_SP_LOWER_BOUND : 0);
	rule->cfa = (struct unwind_expr) {
		.base = entry & UNWIND_ENTRY_ON_FP ? UNWIND_FP : UNWIND_SP,
		.offset = FIELD_GET(UNWIND_ENTRY_CFA, entry),
	};
	rule->ra = ra_of(entry);
	rule->saved[0] = unwind_saved_at(unwind_entry_fp(entry));
	rule->saved_reg[0] = UNWIND_FP;
	rule->nr_saved = !!(entry & UNWIND_ENTRY_FP);
}
