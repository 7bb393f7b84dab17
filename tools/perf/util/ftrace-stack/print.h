/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_PRINT_H
#define __PERF_FTRACE_STACK_PRINT_H

#include <stdbool.h>
#include <stdio.h>

struct ftrace_trace;

int ftrace_trace__fprintf(const struct ftrace_trace *trace, bool srcline, FILE *fp);

#endif /* __PERF_FTRACE_STACK_PRINT_H */
