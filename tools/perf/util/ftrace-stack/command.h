/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_H
#define __PERF_FTRACE_STACK_H

#include <errno.h>
#include <linux/compiler.h>
#include <stdbool.h>
#include <stdio.h>

struct ftrace_buffer;

int ftrace_stacks__fprintf(const struct ftrace_buffer *buffer, bool lines, FILE *fp);

#ifdef HAVE_LIBTRACEEVENT
int cmd_ftrace_stack(int argc, const char **argv);
#else
static inline int cmd_ftrace_stack(int argc __maybe_unused, const char **argv __maybe_unused)
{
	fputs("'perf ftrace stack' needs a perf that was built with libtraceevent.\n", stderr);
	return -ENOTSUP;
}
#endif

#endif /* __PERF_FTRACE_STACK_H */
