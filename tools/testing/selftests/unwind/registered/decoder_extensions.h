/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Including this file makes the decoder accept this kernel's extensions to SFrame, as it
 * does for a registered table or a side table.
 */
#ifndef SELFTESTS_UNWIND_DECODER_EXTENSIONS_H
#define SELFTESTS_UNWIND_DECODER_EXTENSIONS_H

#include "../core/decoder.h"

/* Set to decode the table as the decoder does one from an assembler. */
static bool plain_table;

static int open_extended(struct sframe_table *table)
{
	table->extended = !plain_table;
	return sframe_open(table);
}

static char *print_cfa_extensions(char *out, const struct unwind_rule *rule)
{
	if (rule->flags & UNWIND_RULE_INDEXED)
		out += sprintf(out, " index=r%u", rule->cfa_index);
	if (rule->flags & UNWIND_RULE_CHAINED)
		out += sprintf(out, " field=%u", rule->cfa_field);
	return out;
}

static char *print_guessed(char *out, const struct unwind_rule *rule)
{
	return stpcpy(out, rule->flags & UNWIND_RULE_GUESSED ? " guessed" : "");
}

static void __attribute__((__constructor__)) enable_extensions(void)
{
	open_table = open_extended;
	print_more_of_cfa = print_cfa_extensions;
	print_more_flags = print_guessed;
}

#endif /* SELFTESTS_UNWIND_DECODER_EXTENSIONS_H */
