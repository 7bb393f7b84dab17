// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#define OPTION "UNWIND_USER_ATOMIC"
#include "needs.h"

static bool is_present(void)
{
	return !access("/proc/sys/kernel/unwind_user_bpf", F_OK);
}
