/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A child that sleeps in read() with a pending request, so that a test can change its
 * circumstances before the walk.
 */
#ifndef SELFTESTS_UNWIND_READER_H
#define SELFTESTS_UNWIND_READER_H

#include "../expected.h"
#include "../session.h"

extern struct recorder rec;
extern struct history seen;
/* The test sets this from expected_new(). */
extern struct expected_stack *expected;

/*
 * Returns the child once it is asleep, @depth calls down, and rec has its sample.  It exits
 * with 0 after an "x" is written to *@pipe_fd.  Returns -1 on failure.
 */
pid_t start_reader(int *pipe_fd, int depth);

/* Make a RAM disk a swap device, and undo that.  Both return 0 on success. */
int swap_on(void);
int swap_off(void);

/* Pages out the child's 64 KiB below the caller's frame, where a deep reader has its calls. */
bool swap_out_stack(pid_t child);

#endif /* SELFTESTS_UNWIND_READER_H */
