/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_RULES_H
#define __PERF_SFRAME_INFER_RULES_H

#include "../convert/row.h"

/* Marks the rule of @row as likely but not proven. */
static inline void sframe_row__make_guess(struct sframe_row *row)
{
	row->origin = ORIGIN_GUESS;
	row->rule.flags |= UNWIND_RULE_GUESSED;
}

/* The x86-64 rule in which the CFA is @offset above rsp and no register is saved */
static inline struct unwind_rule sframe_plain_rule(s32 offset)
{
	struct unwind_rule rule = sframe_arch__entry_rule(&sframe_x86_64);

	rule.cfa.offset = offset;
	return rule;
}

#endif /* __PERF_SFRAME_INFER_RULES_H */
