// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/unwind_generated.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#define OPTION "UNWIND_USER_GENERATED"
#include "needs.h"

static bool is_present(void)
{
	int supplier = prctl(PR_SUPPLY_SFRAME, 0L, 0L, 0L, 0L);
	bool present;

	if (supplier < 0)
		return errno != EINVAL;
	present = !ioctl(supplier, UNWIND_GENERATED_IOC_ENABLE, 0);
	close(supplier);
	return present;
}
