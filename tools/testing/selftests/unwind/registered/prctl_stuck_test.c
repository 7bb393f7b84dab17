// SPDX-License-Identifier: GPL-2.0
/* The tests of stuck.h, for a registered table. */
#include "../../kselftest_harness.h"
#include "../extras/stuck.h"
#include "registered.h"

FIXTURE_VARIANT_ADD(stuck, registered_table_in_fuse) {
	REGISTERED_TABLE, true, true, .register_table = jit_add
};

FIXTURE_VARIANT_ADD(stuck, registered_table_in_userfaultfd) {
	REGISTERED_TABLE, .register_table = jit_add
};

TEST_HARNESS_MAIN
