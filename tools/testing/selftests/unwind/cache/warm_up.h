/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a stack's rules into the rule cache. */
#ifndef SELFTESTS_UNWIND_WARM_UP_H
#define SELFTESTS_UNWIND_WARM_UP_H

#include <unistd.h>

#include "../common.h"

#define RW	(PROT_READ | PROT_WRITE)
#define RX	(PROT_READ | PROT_EXEC)

/*
 * Repeats @walk until it searches no table.  One walk may not be enough, since the rules of
 * a file that was just written are not cached.
 */
static inline bool warm_up(bool (*walk)(void *func), void *func)
{
	for (int i = 0; i < 100; i++) {
		long searches = read_counter("searches");

		if (searches < 0 || !walk(func))
			return false;
		if (read_counter("searches") == searches)
			return true;
		usleep(10000);
	}
	return false;
}

#endif /* SELFTESTS_UNWIND_WARM_UP_H */
