/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_JOIN_H
#define __PERF_FTRACE_STACK_JOIN_H

#include "formats.h"

/**
 * struct ftrace_entry - an event with its stacks, which is printed under one heading
 * @first: The earliest of the entry's records.  It gives the heading its task and time.
 * @event: The event.  NULL if a trigger wrote a stack for an event that was not recorded.
 * @kernel: The kernel_stack record, or NULL.
 * @cookie: The cookie of the user stack, or 0.
 * @trigger_type: If a trigger asked for the user stack, and the trigger's event is disabled or
 *	filtered, the type of that event.  Otherwise 0.
 */
struct ftrace_entry {
	struct ftrace_record	*first;
	struct ftrace_record	*event;
	struct ftrace_record	*kernel;
	u64			cookie;
	int			trigger_type;
};

/**
 * struct ftrace_part - a user_unwind_stack record; a deep stack takes several
 * @cookie: The cookie of the stack.
 * @first: The index, within the stack, of the record's first frame.
 * @interp_first: The same for an interpreter's frames, whose records come after the others.
 * @record: The record.
 */
struct ftrace_part {
	u64			cookie;
	u64			first;
	u16			interp_first;
	struct ftrace_record	*record;
};

/**
 * struct ftrace_trace - a trace whose events have been joined to their stacks
 * @tep: The formats of all events.
 * @kernel_event: The format of kernel_stack.
 * @cookie_event: The format of user_unwind_cookie.
 * @user_event: The format of user_unwind_stack.
 * @entries: The events, in order of time.
 * @nr_entries: The number of entries.
 * @parts: The user stacks, sorted by cookie and then by first frame.
 * @nr_parts: The number of parts.
 * @nanoseconds: The time stamps are in nanoseconds, not in ticks of some counter.
 */
struct ftrace_trace {
	struct tep_handle	*tep;
	struct tep_event	*kernel_event;
	struct tep_event	*cookie_event;
	struct tep_event	*user_event;
	struct ftrace_entry	*entries;
	size_t			nr_entries;
	struct ftrace_part	*parts;
	size_t			nr_parts;
	bool			nanoseconds;
};

int ftrace_trace__join(struct ftrace_trace *trace, struct tracefs_instance *instance,
		       const struct ftrace_records *records);
const struct ftrace_part *ftrace_trace__find_part(const struct ftrace_trace *trace, u64 cookie);
void ftrace_trace__exit(struct ftrace_trace *trace);

#endif /* __PERF_FTRACE_STACK_JOIN_H */
