/* SPDX-License-Identifier: GPL-2.0 */
/* The stack that a test expects, according to the C library's DWARF unwinder. */
#ifndef SELFTESTS_UNWIND_EXPECTED_H
#define SELFTESTS_UNWIND_EXPECTED_H

#include <execinfo.h>

#include "common.h"

#define EXPECTED_ROOM	(MAX_DEPTH + 2)

/* The frames end with the first one outside this program, since libc may have no table. */
struct expected_stack {
	int	nr;
	void	*ips[EXPECTED_ROOM];
};

/* Allocates a stack in memory that is shared with child processes.  It is never freed. */
struct expected_stack *expected_new(void);

void expected_trim(struct expected_stack *expected, int first);

/*
 * Sets the frames after index @first to the callers of the calling function.  That function
 * must itself set frame @first, which is its own, and any frames before it.
 */
static __always_inline void expect_callers(struct expected_stack *expected, int first)
{
	expected->nr = first + backtrace(expected->ips + first, EXPECTED_ROOM - first);
	expected_trim(expected, first);
}

/*
 * Makes system call @nr, and no other, from @depth nested calls.  Sets @expected first, so
 * the system call need not return.  Returns the call's result or a negative errno.
 */
long deep_syscall(struct expected_stack *expected, int depth, long nr,
		  long a, long b, long c, long d);

/* Like deep_syscall(), for the system call of trigger(). */
#define deep_trigger(expected, depth)	deep_syscall(expected, depth, SYS_getppid, 0, 0, 0, 0)

/* Whether @stack, which may be NULL, starts with all of @expected.  If not, prints both. */
bool is_whole(const struct stack *stack, const struct expected_stack *expected);
/* Like is_whole(), but @stack must have just @nr frames, no guess, and the reason @end. */
bool ends_after(const struct stack *stack, const struct expected_stack *expected, int nr,
		enum unwind_user_end end);

#endif /* SELFTESTS_UNWIND_EXPECTED_H */
