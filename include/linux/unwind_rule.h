/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A rule says how to get from a user frame to its caller's, independently of any table format.
 * Registers go by their DWARF numbers.  This header also builds in user space.
 */
#ifndef _LINUX_UNWIND_RULE_H
#define _LINUX_UNWIND_RULE_H

#include <linux/types.h>

/* Rules can name the registers below this number. */
#define UNWIND_NR_REGS		33
/* Stands for "no register".  It is the highest number, and a walk never has a value for it. */
#define UNWIND_NO_REG		(UNWIND_NR_REGS - 1)
/* A value for unwind_expr::base: the canonical frame address (CFA), rather than a register */
#define UNWIND_BASE_CFA		0xff

/**
 * struct unwind_expr - a value: base + offset, or the word at that address plus an addend
 * @offset: Added to the base.
 * @addend: Added after the dereference.
 * @base: A register of the frame being left, or %UNWIND_BASE_CFA.
 * @deref: Whether to load a word from base + offset.
 */
struct unwind_expr {
	s32	offset;
	s16	addend;
	u8	base;
	bool	deref;
};

/* The word at @offset from the CFA */
static inline struct unwind_expr unwind_saved_at(s32 offset)
{
	return (struct unwind_expr) { .base = UNWIND_BASE_CFA, .offset = offset, .deref = true };
}

/* The most registers that a rule restores: fp, and others on which a caller may base its CFA */
#define UNWIND_RULE_MAX_SAVED	4

/* The frame has no caller.  The rest of the rule is not set. */
#define UNWIND_RULE_OUTERMOST	0x1
/* The "caller" was interrupted, as by a signal: its pc is exact, and may use another stack. */
#define UNWIND_RULE_SIGNAL	0x2
/* 8 times the register @cfa_index is added to the CFA's base, before the dereference. */
#define UNWIND_RULE_INDEXED	0x4
/* The caller's stack pointer is not known, but is at or above the CFA. */
#define UNWIND_RULE_SP_LOWER_BOUND	0x8
/* @cfa loads a pointer to a structure, and the CFA is loaded from its offset @cfa_field. */
#define UNWIND_RULE_CHAINED	0x10
/* The table's producer could not prove the rule, so it counts as a guess, like a frame pointer. */
#define UNWIND_RULE_GUESSED	0x20

/**
 * struct unwind_rule - how to unwind the frame at one pc
 * @cfa: The caller's stack pointer.  On s390 this differs from DWARF's CFA, which is higher.
 * @ra: The return address.
 * @saved: The caller's values of the registers in @saved_reg.
 * @saved_reg: The registers that the rule restores.  The frame pointer comes first, or is not
 *	listed and is unchanged in the caller.  Any other unlisted register may have changed.
 * @nr_saved: How many entries of @saved and @saved_reg are set.
 * @flags: ``UNWIND_RULE_*``.
 * @cfa_index: With %UNWIND_RULE_INDEXED, the register whose value times 8 is added to the
 *	address that @cfa loads from.
 * @cfa_field: With %UNWIND_RULE_CHAINED, the offset for the second load.  The CFA is then
 *	``*(*(base + offset) + cfa_field) + addend``.
 */
struct unwind_rule {
	struct unwind_expr	cfa;
	struct unwind_expr	ra;
	struct unwind_expr	saved[UNWIND_RULE_MAX_SAVED];
	u8			saved_reg[UNWIND_RULE_MAX_SAVED];
	u8			nr_saved;
	u8			flags;
	u8			cfa_index;
	u16			cfa_field;
};

#endif /* _LINUX_UNWIND_RULE_H */
