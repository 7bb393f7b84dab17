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
	__u64 cookies[MAX_COOKIES];	/* the first MAX_COOKIES of them */
	int nr_stacks;			/* a stack in parts counts once */
	struct stack stack;		/* the last one; has only frames printed as addresses */
};

/* Reads and parses the trace, replacing what @trace held.  @trace must start as all zeroes. */
int trace_read(const char *dir, struct trace *trace);
/* Counts the occurrences of @needle in the trace's text. */
int trace_count(const struct trace *trace, const char *needle);

#endif /* SELFTESTS_UNWIND_TRACEFS_H */
