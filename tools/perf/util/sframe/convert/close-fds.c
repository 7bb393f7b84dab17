// SPDX-License-Identifier: GPL-2.0
/* Closing the descriptors that a child process has inherited and does not need. */
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "close-fds.h"

/* Closes every descriptor except those in @kept, which is in any order and ends with -1. */
void __sframe_close_all_but(const int *kept)
{
	for (unsigned int first = 0, end; first <= INT_MAX; first = end + 1) {
		end = INT_MAX;
		for (const int *fd = kept; *fd >= 0; fd++) {
			if ((unsigned int)*fd >= first && (unsigned int)*fd < end)
				end = *fd;
		}
		if (first < end)
			syscall(SYS_close_range, first, end - 1, 0);
	}
}
