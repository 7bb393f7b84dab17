/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of a table source: the arguments and results of a lookup. */
#ifndef _KERNEL_UNWIND_LOOKUP_H
#define _KERNEL_UNWIND_LOOKUP_H

#include <linux/bits.h>
#include <linux/unwind_rule.h>

#include "../access/mapping.h"

/* The table can be wrong, so the rule is proven only if its return address follows a call. */
#define UNWIND_LOOKUP_DOUBTFUL		BIT(0)
/* A linker may have written the row, and linkers get the rows of PLTs wrong. */
#define UNWIND_LOOKUP_BY_LINKER		BIT(1)
/* The answer, even "no rule", holds until the rule cache is told of a change. */
#define UNWIND_LOOKUP_CACHEABLE		BIT(2)
/* No table has a proven rule, but one has a likely rule, which is in unwind_lookup::guess. */
#define UNWIND_LOOKUP_HAS_GUESS		BIT(3)
/* The rule lacks a register that the table would restore if unwind_lookup::all_regs were set. */
#define UNWIND_LOOKUP_REGS_DROPPED	BIT(4)

/**
 * struct unwind_lookup - a search for the rule at one address
 * @addr: The address, which is within an instruction of the frame's function.
 * @all_regs: Restore every register that a table knows of, even at an extra cost.
 * @flags: UNWIND_LOOKUP_*.  The sources set and clear them.
 * @reader: The walk's access to the task.
 * @mapping: The mapping that contains @addr.
 * @rule: Set by the source that has a rule.
 * @guess: Valid with %UNWIND_LOOKUP_HAS_GUESS.
 *
 * A source is a function that takes this structure.  It returns 0 if it has set @rule,
 * -ENOENT to let the next source try, or another error to end the search.
 */
struct unwind_lookup {
	unsigned long			addr;
	bool				all_regs;
	unsigned int			flags;
	struct unwind_reader		*reader;
	const struct unwind_mapping	*mapping;
	struct unwind_rule		rule;
	struct unwind_rule		guess;
};

/* Notes that the rule comes from a table that a toolchain wrote, in this @version of SFrame. */
static inline void unwind_lookup_from_toolchain(struct unwind_lookup *lookup, u8 version)
{
	lookup->flags |= UNWIND_LOOKUP_BY_LINKER;
	/* Assemblers that wrote version 1 also got the rows of some ordinary functions wrong. */
	if (version == 1)
		lookup->flags |= UNWIND_LOOKUP_DOUBTFUL;
}

#endif /* _KERNEL_UNWIND_LOOKUP_H */
