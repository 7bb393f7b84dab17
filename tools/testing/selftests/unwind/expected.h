/* SPDX-License-Identifier: GPL-2.0 */
/* What a stack must be, according to the C library's DWARF unwinder. */
#ifndef SELFTESTS_UNWIND_EXPECTED_H
#define SELFTESTS_UNWIND_EXPECTED_H

#include <execinfo.h>

#include "common.h"

#define EXPECTED_ROOM	(MAX_DEPTH + 2)

/* It ends at the first frame outside this program, which may have no table. */
struct expected_stack {
	int	nr;
	void	*ips[EXPECTED_ROOM];
};

/* In memory that is shared with child processes.  It is never freed. */
struct expected_stack *expected_new(void);

void expected_trim(struct expected_stack *expected, int first);

/*
 * Sets the frames after @first to the callers of the calling function.  That
 * function must then set frame @first, which is its own, and those before it.
 */
static __always_inline void expect_callers(struct expected_stack *expected, int first)
{
	expected->nr = first + backtrace(expected->ips + first, EXPECTED_ROOM - first);
	expected_trim(expected, first);
}

/*
 * Makes a system call, @depth calls down, and no other.  @expected is set before
 * it, so it need not return.  Returns its result, or a negative errno.
 */
long deep_syscall(struct expected_stack *expected, int depth, long nr,
		  long a, long b, long c, long d);

/* The same for trigger()'s. */
#define deep_trigger(expected, depth)	deep_syscall(expected, depth, SYS_getppid, 0, 0, 0, 0)

/* Each of these prints both stacks if it is false.  @stack may be NULL. */
bool is_whole(const struct stack *stack, const struct expected_stack *expected);
/* Just the first @nr frames, none of them guessed, and then @end. */
bool ends_after(const struct stack *stack, const struct expected_stack *expected, int nr,
		enum unwind_user_end end);

#endif /* SELFTESTS_UNWIND_EXPECTED_H */
