/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the tests that try the documented limits from both sides.  Their numbers are copied
 * from the documentation and come from no header, so that a change to either one shows.
 * No other program may be asking for stacks or supplying tables.
 */
#ifndef SELFTESTS_UNWIND_LIMITED_H
#define SELFTESTS_UNWIND_LIMITED_H

#include "../jit.h"
#include "../session.h"

#define TIMEOUT		240
#define CGROUP		CGROUP_ROOT "/unwind-limits"

extern struct perf_event_attr attr;
extern struct recorder rec;
extern struct stack stack;
extern struct expected_stack *expected;

/*
 * Sets expected, sets attr to the event of trigger(), and moves the caller to CGROUP, which
 * gives it and its children 128 MiB.  Returns 0 or a negative errno.
 */
int limits_setup(void);
/* Leaves CGROUP and restores unwind_user_max_depth.  Returns 0 or a negative errno. */
int limits_teardown(void);

/*
 * Writes to @fd a library that has jit_code, its table and @nr_phdrs program headers.  With
 * @hole, all but the first two headers are a hole in the file.  Maps the library, and
 * returns the address of its function, or NULL.
 */
void *map_library(int fd, int nr_phdrs, bool hole);

#endif /* SELFTESTS_UNWIND_LIMITED_H */
