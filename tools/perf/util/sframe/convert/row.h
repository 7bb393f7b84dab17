/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_ROW_H
#define __PERF_SFRAME_CONVERT_ROW_H

#include "arch.h"

/* Where the rule for some code comes from, or why it has none.  An earlier origin is preferred. */
enum sframe_origin {
	ORIGIN_EH_FRAME,
	ORIGIN_DEBUG_FRAME,
	ORIGIN_GO,		/* Go's .gopclntab */
	ORIGIN_CODE,		/* proven from the instructions */
	ORIGIN_GUESS,		/* inferred but not proven; the rule has UNWIND_RULE_GUESSED */
	GAP_INEXPRESSIBLE,	/* SFrame cannot express what the CFI says */
	GAP_BAD_CFI,
	GAP_TOO_LONG,		/* the function has too much CFI */
	NR_ORIGINS,
};

/* The origins below this number are sections of DWARF CFI. */
#define NR_CFI_KINDS	(ORIGIN_DEBUG_FRAME + 1)

/**
 * struct sframe_row - a range of code in which one rule holds
 * @start: The position of its first byte.
 * @end: The position after its last byte.
 * @origin: Where the rule comes from.  For a GAP_* origin, the rules are not valid.
 * @rule: How to find the caller.  It restores no callee-saved register but the frame pointer.
 * @rbx_rule: The rule for &sframe_tables.rbx, which restores rbx in place of the frame pointer.
 * @has_rbx_rule: @rbx_rule is valid.  Otherwise the caller's rbx cannot be recovered.
 * @first: The row is the first of a function.
 * @plt_push: If not 0, the range is a run of PLT entries.  Each entry pushes a word, so from
 *	this offset in an entry onwards the CFA is one word further from the stack pointer.
 */
struct sframe_row {
	u64			start;
	u64			end;
	enum sframe_origin	origin;
	struct unwind_rule	rule;
	struct unwind_rule	rbx_rule;
	bool			has_rbx_rule;
	bool			first;
	u8			plt_push;
};

typedef void (*sframe_row_fn)(const struct sframe_row *row, void *data);

static inline bool sframe_row__is_gap(const struct sframe_row *row)
{
	return row->origin >= GAP_INEXPRESSIBLE;
}

/* The expression for a value that cannot be recovered */
static inline struct unwind_expr sframe_lost(void)
{
	return (struct unwind_expr) { .base = UNWIND_NO_REG };
}

#endif /* __PERF_SFRAME_CONVERT_ROW_H */
