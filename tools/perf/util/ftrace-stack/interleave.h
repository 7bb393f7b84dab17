/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_INTERLEAVE_H
#define __PERF_FTRACE_STACK_INTERLEAVE_H

#include "frame.h"
#include "join.h"

/**
 * struct ftrace_interleaving - a user stack with an interpreter's frames, as it is being printed
 * @chain: The merged frames to show, or NULL to show just the native frames.
 * @nr: The number of frames in @chain.
 * @next: The index of the first that has not been printed.
 * @status: The status of the whole stack.
 */
struct ftrace_interleaving {
	u64	*chain;
	size_t	nr;
	size_t	next;
	u16	status;
};

void ftrace_interleaving__init(struct ftrace_interleaving *order, const struct ftrace_trace *trace,
			       u64 cookie);
bool ftrace_interleaving__shows(struct ftrace_interleaving *order,
				const struct ftrace_frame *frame);
void ftrace_interleaving__print_callers(struct ftrace_interleaving *order, bool srcline, FILE *fp);

#endif /* __PERF_FTRACE_STACK_INTERLEAVE_H */
