// SPDX-License-Identifier: GPL-2.0
/* The tests of stuck.h, for a file's own table and for a stack. */
#include "../../kselftest_harness.h"
#include "stuck.h"

FIXTURE_VARIANT_ADD(stuck, files_own_table_in_fuse) { FILES_OWN_TABLE, true, true };
FIXTURE_VARIANT_ADD(stuck, stack_in_fuse) { STACK, true };
FIXTURE_VARIANT_ADD(stuck, stack_in_userfaultfd) { STACK };

TEST_HARNESS_MAIN
