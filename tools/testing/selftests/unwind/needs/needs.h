/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program's .mk file names the Kconfig symbols that it needs.  For each symbol, the
 * Makefile links in this folder's file of that name, which probes the running kernel.
 */
#ifndef SELFTESTS_UNWIND_NEEDS_H
#define SELFTESTS_UNWIND_NEEDS_H

#include <fnmatch.h>
#include <stdbool.h>

#include "../../kselftest.h"

/* Returns false only if the kernel clearly lacks the option.  Other errors fail the tests. */
static bool is_present(void);

static void __attribute__((__constructor__)) skip_unless_present(int argc, char **argv)
{
	/* Some tests run their program again under another name, which must not probe. */
	if (!fnmatch("*_test", argv[0], 0) && !is_present())
		ksft_exit_skip("the kernel lacks CONFIG_" OPTION "\n");
}

#endif /* SELFTESTS_UNWIND_NEEDS_H */
