// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/prctl.h>

#define OPTION "UNWIND_USER_PRCTL"
#include "needs.h"

static bool is_present(void)
{
	/* A kernel that has the option answers ENOENT. */
	return !prctl(PR_REMOVE_SFRAME, 0L, 0L, 0L, 0L) || errno != EINVAL;
}
