/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Driving ftrace instances, and reading the text of their traces.  @dir is an
 * instance's directory.  Unless it says otherwise, a function returns 0 or a
 * negative errno.
 */
#ifndef SELFTESTS_UNWIND_TRACEFS_H
#define SELFTESTS_UNWIND_TRACEFS_H

#include "../common.h"

#define TRACEFS		"/sys/kernel/tracing"
#define MAX_COOKIES	64

/* What one instance's trace holds. */
struct trace {
	char *text;
	int nr_cookies;
	__u64 cookies[MAX_COOKIES];	/* the first ones */
	int nr_stacks;			/* one that is in parts counts once */
	struct stack stack;		/* the last one; no frames with sym-userobj alone */
};

/* Replaces what @trace held, which starts as all zeroes. */
int trace_read(const char *dir, struct trace *trace);
/* How often @needle is in the text. */
int trace_count(const struct trace *trace, const char *needle);

#endif /* SELFTESTS_UNWIND_TRACEFS_H */
