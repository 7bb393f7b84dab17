/* SPDX-License-Identifier: GPL-2.0 */
/* What a stack must be, according to the C library's DWARF unwinder. */
#ifndef SELFTESTS_UNWIND_TRUTH_H
#define SELFTESTS_UNWIND_TRUTH_H

#include <execinfo.h>

#include "common.h"

#define TRUTH_ROOM	(MAX_DEPTH + 2)

/* It ends at the first frame outside this program, which may have no table. */
struct truth {
	int	nr;
	void	*ips[TRUTH_ROOM];
};

/* In memory that is shared with child processes.  It is never freed. */
struct truth *truth_new(void);

void truth_trim(struct truth *truth, int first);

/*
 * Sets the frames after @first to the callers of the calling function.  That
 * function must then set frame @first, which is its own, and those before it.
 */
static __always_inline void truth_take(struct truth *truth, int first)
{
	truth->nr = first + backtrace(truth->ips + first, TRUTH_ROOM - first);
	truth_trim(truth, first);
}

/*
 * Makes a system call, @depth calls down, and no other.  @truth is set before
 * it, so it need not return.  Returns its result, or a negative errno.
 */
long truth_syscall(struct truth *truth, int depth, long nr, long a, long b, long c, long d);

/* The same for trigger()'s. */
#define truth_trigger(truth, depth)	truth_syscall(truth, depth, SYS_getppid, 0, 0, 0, 0)

/* Each of these prints both stacks if it is false.  @stack may be NULL. */
bool is_whole(const struct stack *stack, const struct truth *truth);
/* Just the first @nr frames, none of them guessed, and then @end. */
bool ends_after(const struct stack *stack, const struct truth *truth, int nr,
		enum unwind_user_end end);

#endif /* SELFTESTS_UNWIND_TRUTH_H */
