// SPDX-License-Identifier: GPL-2.0
/* The tests of stuck.h, with an ftrace instance that is removed while the task is stuck. */
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../extras/stuck.h"
#include "../registered/registered.h"
#include "tracefs.h"

#define INSTANCE	TRACEFS "/instances/unwind-stuck"
#define WITH_FTRACE	.start_tracer = start_ftrace, .stop_tracer = stop_ftrace

static int start_ftrace(void)
{
	return mkdir(INSTANCE, 0700) ?:
	       append_line(INSTANCE, "events/syscalls/sys_enter_getppid/trigger",
			   "userstacktrace_delay");
}

static int stop_ftrace(void)
{
	int err = append_line(INSTANCE, "tracing_on", "0");

	return rmdir(INSTANCE) ?: err;
}

FIXTURE_VARIANT_ADD(stuck, files_own_table_in_fuse) { FILES_OWN_TABLE, true, true, WITH_FTRACE };
FIXTURE_VARIANT_ADD(stuck, stack_in_fuse) { STACK, true, WITH_FTRACE };
FIXTURE_VARIANT_ADD(stuck, stack_in_userfaultfd) { STACK, WITH_FTRACE };

FIXTURE_VARIANT_ADD(stuck, registered_table_in_fuse) {
	REGISTERED_TABLE, true, true, .register_table = jit_add, WITH_FTRACE
};

FIXTURE_VARIANT_ADD(stuck, registered_table_in_userfaultfd) {
	REGISTERED_TABLE, .register_table = jit_add, WITH_FTRACE
};

TEST_HARNESS_MAIN
