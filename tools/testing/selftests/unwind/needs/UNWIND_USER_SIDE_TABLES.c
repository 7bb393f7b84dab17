// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#define OPTION "UNWIND_USER_SIDE_TABLES"
#include "needs.h"

static bool is_present(void)
{
	int supplier = prctl(PR_SUPPLY_SFRAME, 0L, 0L, 0L, 0L);

	if (supplier < 0)
		return errno != EINVAL;
	close(supplier);
	return true;
}
