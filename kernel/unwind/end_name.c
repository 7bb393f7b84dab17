// SPDX-License-Identifier: GPL-2.0
/* The names of the reasons why a walk ends, as sysfs, procfs and ftrace show them. */
#include <linux/kernel.h>
#include <linux/unwind_walk.h>

/**
 * unwind_user_end_name - name the reason why a walk ended
 * @end: The reason.
 *
 * Context: Any.
 * Return: A static string in lower case, with no spaces.
 */
const char *unwind_user_end_name(enum unwind_user_end end)
{
	static const char * const names[] = {
		[UNWIND_USER_END_OUTERMOST]	= "outermost",
		[UNWIND_USER_END_DEPTH]		= "depth",
		[UNWIND_USER_END_NO_TABLE]	= "no_table",
		[UNWIND_USER_END_UNREADABLE]	= "unreadable",
		[UNWIND_USER_END_BAD_TABLE]	= "bad_table",
		[UNWIND_USER_END_BAD_FRAME]	= "bad_frame",
		[UNWIND_USER_END_RESOURCES]	= "resources",
		[UNWIND_USER_END_EXEC]		= "exec",
	};

	return end && end < ARRAY_SIZE(names) ? names[end] : "unknown";
}
