// SPDX-License-Identifier: GPL-2.0
/* A second file, with a table of its own, in the middle of step_prog's stack. */
#include "step_prog.h"

long step_lib_leaf(long n)
{
	return n + 1;
}

long step_lib_call(long (*callback)(long), long n)
{
	return callback(n) * callback(n + 1) + n;
}
