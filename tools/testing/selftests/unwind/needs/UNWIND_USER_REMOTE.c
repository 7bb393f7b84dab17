// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#define OPTION "UNWIND_USER_REMOTE"
#include "needs.h"

static bool is_present(void)
{
	return !access("/proc/self/callchain", F_OK);
}
