// SPDX-License-Identifier: GPL-2.0
/*
 * Joins ftrace's events to their stacks.  A task writes these records to the ring buffer:
 *
 *	event, kernel_stack, user_unwind_cookie, ..., user_unwind_stack
 *
 * The first three belong together because they are neighbours, once the records of other tasks
 * and of interrupts are set aside.  The user stack is found by its cookie alone, because it can
 * be in another CPU's buffer, precede the event, or have another pid after an exec.
 */
#include "join.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/string.h>

#include "util/hashmap.h"

/* The bits of common_flags that mark a hard interrupt, a soft interrupt and an NMI. */
#define CONTEXT_FLAGS		(0x08 | 0x10 | 0x40)

/**
 * struct joiner - the state of one pass over the records
 * @trace: The result.
 * @instance: The instance that the records came from.
 * @latest: Maps each value of context_of() to the last entry that was written in that context.
 * @triggers: Caches the answers of has_stack_trigger(), by event.
 */
struct joiner {
	struct ftrace_trace	*trace;
	struct tracefs_instance	*instance;
	struct hashmap		latest;
	struct hashmap		triggers;
};

/*
 * Returns a key for the task and the interrupt level that wrote @record.  Among the records
 * with one key, nothing comes between an event and its kernel stack or cookie.
 */
static long context_of(const struct ftrace_trace *trace, const struct ftrace_record *record)
{
	long pid = ftrace_record__number(trace->cookie_event, record, "common_pid");
	long flags = ftrace_record__number(trace->cookie_event, record, "common_flags");

	/* Every CPU has an idle task with pid 0. */
	return (pid ?: -1 - record->cpu) * 256 + (flags & CONTEXT_FLAGS);
}

static bool has_stack_trigger(struct joiner *joiner, struct ftrace_record *record)
{
	struct tep_event *event = ftrace_record__event(joiner->trace->tep, record);
	long found = false;
	char *text;

	if (!event || hashmap__find(&joiner->triggers, event, &found))
		return found;

	text = tracefs_event_file_read(joiner->instance, event->system, event->name, "trigger",
				       NULL);
	found = text && (strstarts(text, "stacktrace:") || strstr(text, "\nstacktrace:"));
	free(text);
	hashmap__add(&joiner->triggers, event, found);
	return found;
}

/*
 * Tells whether the next kernel stack belongs to @entry.  The stacktrace option writes the kernel
 * stack before the cookie, so a stack after the cookie must come from a stacktrace trigger.  It
 * belongs to @entry only if the entry's event has such a trigger.  Otherwise the trigger is on
 * some kernel function, and the stack is unrelated to the event.
 */
static bool takes_kernel_stack(struct joiner *joiner, const struct ftrace_entry *entry)
{
	return entry->event && !entry->kernel &&
	       (!entry->cookie || has_stack_trigger(joiner, entry->event));
}

/*
 * Tells whether a cookie belongs to @entry, given that a trigger on an event of @type wrote
 * it.  If not, the trigger's event was not recorded, and the cookie gets an entry of its own.
 */
static bool takes_trigger(const struct ftrace_trace *trace, const struct ftrace_entry *entry,
			  int type)
{
	struct tep_event *event;

	if (entry->trigger_type)
		return false;
	/* An entry with only a kernel stack is from a stacktrace trigger on the same event. */
	if (!entry->event)
		return !entry->cookie;
	event = ftrace_record__event(trace->tep, entry->event);
	return event && event->id == type;
}

static struct ftrace_entry *new_entry(struct ftrace_trace *trace, struct ftrace_record *record)
{
	struct ftrace_entry *entry = &trace->entries[trace->nr_entries++];

	entry->first = record;
	return entry;
}

static int join_record(struct joiner *joiner, struct ftrace_record *record)
{
	struct ftrace_trace *trace = joiner->trace;
	struct tep_event *event = ftrace_record__event(trace->tep, record);
	long context = context_of(trace, record);
	struct ftrace_entry *entry = NULL;

	if (event == trace->user_event) {
		trace->parts[trace->nr_parts++] = (struct ftrace_part){
			.cookie = ftrace_record__number(event, record, "cookie"),
			.first = ftrace_record__number(event, record, "first"),
			.interp_first = ftrace_record__number(event, record, "interp_first"),
			.record = record,
		};
		/* The task is leaving the kernel, so no more records belong to its last entry. */
		hashmap__delete(&joiner->latest, context, NULL, NULL);
		return 0;
	}

	hashmap__find(&joiner->latest, context, &entry);
	if (event == trace->cookie_event) {
		u64 cookie = ftrace_record__number(event, record, "cookie");
		int trigger_type = ftrace_record__number(event, record, "event");

		if (!entry || (entry->cookie && entry->cookie != cookie) ||
		    (trigger_type && !takes_trigger(trace, entry, trigger_type)))
			entry = new_entry(trace, record);
		entry->cookie = cookie;
		entry->trigger_type = trigger_type ?: entry->trigger_type;
	} else if (event == trace->kernel_event) {
		if (!entry || !takes_kernel_stack(joiner, entry))
			entry = new_entry(trace, record);
		entry->kernel = record;
	} else {
		entry = new_entry(trace, record);
		entry->event = record;
	}
	return hashmap__set(&joiner->latest, context, entry, NULL, NULL);
}

static int compare_parts(const void *a, const void *b)
{
	const struct ftrace_part *x = a, *y = b;

	if (x->cookie != y->cookie)
		return x->cookie < y->cookie ? -1 : 1;
	if (x->first != y->first)
		return x->first < y->first ? -1 : 1;
	return x->interp_first - y->interp_first;
}

static bool counts_nanoseconds(struct tracefs_instance *instance)
{
	char *clock = tracefs_get_clock(instance);
	bool ticks = clock && (!strcmp(clock, "counter") || !strcmp(clock, "uptime") ||
			       !strcmp(clock, "x86-tsc"));

	free(clock);
	return !ticks;
}

static size_t hash_long(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool equal_longs(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

static int join_records(struct joiner *joiner, const struct ftrace_records *records)
{
	int err = 0;

	hashmap__init(&joiner->latest, hash_long, equal_longs, NULL);
	hashmap__init(&joiner->triggers, hash_long, equal_longs, NULL);
	for (size_t i = 0; !err && i < records->nr; i++) {
		/* The records before and after a loss are not neighbours, so never join them. */
		if (records->all[i]->after_loss)
			hashmap__clear(&joiner->latest);
		err = join_record(joiner, records->all[i]);
	}
	hashmap__clear(&joiner->triggers);
	hashmap__clear(&joiner->latest);
	return err;
}

/**
 * ftrace_trace__join - find the kernel stack and the user stack of each event
 * @trace: Receives the result.  Must be zeroed, and needs ftrace_trace__exit() even on failure.
 * @instance: The instance that the records came from.  It may be removed after this call.
 * @records: The records, sorted by time.  They must outlive @trace.
 *
 * Return: 0, -ENOTSUP if the kernel has no deferred user stacks, or another negative errno.
 */
int ftrace_trace__join(struct ftrace_trace *trace, struct tracefs_instance *instance,
		       const struct ftrace_records *records)
{
	struct joiner joiner = { .trace = trace, .instance = instance };
	int err;

	trace->tep = ftrace_formats__load(instance, records);
	if (!trace->tep)
		return -EIO;
	trace->kernel_event = tep_find_event_by_name(trace->tep, "ftrace", "kernel_stack");
	trace->cookie_event = tep_find_event_by_name(trace->tep, "ftrace", "user_unwind_cookie");
	trace->user_event = tep_find_event_by_name(trace->tep, "ftrace", "user_unwind_stack");
	if (!trace->kernel_event || !trace->cookie_event || !trace->user_event)
		return -ENOTSUP;
	trace->nanoseconds = counts_nanoseconds(instance);

	trace->entries = calloc(records->nr + 1, sizeof(*trace->entries));
	trace->parts = calloc(records->nr + 1, sizeof(*trace->parts));
	if (!trace->entries || !trace->parts)
		return -ENOMEM;

	err = join_records(&joiner, records);
	qsort(trace->parts, trace->nr_parts, sizeof(*trace->parts), compare_parts);
	return err;
}

/**
 * ftrace_trace__find_part - find where the parts of a user stack begin
 * @trace: A joined trace.
 * @cookie: The stack's cookie.
 *
 * Return: The first part whose cookie is not below @cookie, or else the end of @trace->parts.
 */
const struct ftrace_part *ftrace_trace__find_part(const struct ftrace_trace *trace, u64 cookie)
{
	size_t low = 0, high = trace->nr_parts;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (trace->parts[middle].cookie < cookie)
			low = middle + 1;
		else
			high = middle;
	}
	return &trace->parts[low];
}

/**
 * ftrace_trace__exit - free what ftrace_trace__join() has allocated
 * @trace: Zeroed, or passed to ftrace_trace__join().
 */
void ftrace_trace__exit(struct ftrace_trace *trace)
{
	free(trace->parts);
	free(trace->entries);
	tep_free(trace->tep);
}
