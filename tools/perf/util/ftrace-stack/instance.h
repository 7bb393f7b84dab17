/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_INSTANCE_H
#define __PERF_FTRACE_STACK_INSTANCE_H

#include <stdbool.h>

struct evlist;
struct target;
struct tracefs_instance;

#define FTRACE_MAX_SOURCES	64
#define FTRACE_MAX_NAME		48

/**
 * struct ftrace_source - something to trace
 * @kind: An event, a probe or a function.  The value is the letter of the command's option.
 * @text: The argument of that option.
 * @filter: The filter for the event or probe, or NULL.
 * @probe: The probe's "group/name" once the probe has been created, and empty until then.
 */
struct ftrace_source {
	enum { SOURCE_EVENT = 'e', SOURCE_PROBE = 'P', SOURCE_FUNCTION = 'T' } kind;
	const char	*text;
	const char	*filter;
	char		probe[2 * FTRACE_MAX_NAME];
};

/**
 * struct ftrace_instance - the instance that perf creates for one run
 * @sources: What to trace.  Set by the caller.
 * @nr_sources: The number of sources.  Set by the caller.
 * @buffer_kib: The size of each CPU's ring buffer.  Set by the caller.
 * @tracefs: The instance, from ftrace_instance__create() until ftrace_instance__remove().
 * @reset_func_stack_trace: perf has switched on the global option func_stack_trace, and must
 *	switch it off again.
 */
struct ftrace_instance {
	struct ftrace_source	sources[FTRACE_MAX_SOURCES];
	int			nr_sources;
	unsigned long		buffer_kib;
	struct tracefs_instance	*tracefs;
	bool			reset_func_stack_trace;
};

int ftrace_instance__create(struct ftrace_instance *instance, struct target *target,
			    struct evlist *evlist);
int ftrace_instance__set_tracing(struct ftrace_instance *instance, bool on);
void ftrace_instance__remove(struct ftrace_instance *instance);

#endif /* __PERF_FTRACE_STACK_INSTANCE_H */
