/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_COMMAND_H
#define __PERF_FTRACE_STACK_COMMAND_H

#include <linux/compiler.h>
#include <stdio.h>

#ifdef HAVE_LIBTRACEFS_SUPPORT
int cmd_ftrace_stack(int argc, const char **argv);
#else
static inline int cmd_ftrace_stack(int argc __maybe_unused, const char **argv __maybe_unused)
{
	fputs("'perf ftrace stack' needs libtraceevent, and libtracefs 1.6 or later.\n"
	      "Install libtracefs-dev or libtracefs-devel, and build perf again.\n", stderr);
	return 1;
}
#endif

#endif /* __PERF_FTRACE_STACK_COMMAND_H */
