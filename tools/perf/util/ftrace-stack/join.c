// SPDX-License-Identifier: GPL-2.0
/*
 * Joins ftrace's events to their stacks.  In the buffer, a task writes
 *
 *	event, kernel_stack, user_unwind_cookie, ..., user_unwind_stack
 *
 * The first three belong together because they are neighbours, once other tasks
 * and interrupts are set aside.  The last is found by its cookie alone: it can
 * be on another CPU, come first, or have another pid after an exec.
 */
#include "ftrace-stack.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <traceevent/event-parse.h>

#include "escape.h"
#include "ftrace-buffer.h"
#include "ftrace-frame.h"
#include "hashmap.h"
#include "deferred/status.h"

/* In common_flags: a hard interrupt, a soft one, an NMI. */
#define CONTEXT_FLAGS		(0x08 | 0x10 | 0x40)
/* In a kernel_stack, in place of an address in ftrace's own trampoline. */
#define TRAMPOLINE_MARKER	INT_MAX

/* What is shown under one heading.  @event is NULL if only a trigger's output was recorded. */
struct entry {
	struct ftrace_record	*first;
	struct ftrace_record	*event;
	struct ftrace_record	*kernel;
	u64			cookie;
	/* The type of the event whose trigger asked, if that event may not have been recorded */
	int			asker;
};

/* A user_unwind_stack event. */
struct part {
	u64			cookie;
	u64			first;
	struct ftrace_record	*record;
};

struct reader {
	const struct ftrace_buffer *buffer;
	struct tep_handle	*tep;
	struct tep_event	*kernel_event;
	struct tep_event	*cookie_event;
	struct tep_event	*user_event;

	struct entry		*entries;
	size_t			nr_entries;
	struct part		*parts;		/* sorted by compare_parts() */
	size_t			nr_parts;
	struct hashmap		latest;		/* from context_of() to its last entry */
	struct hashmap		triggers;	/* from an event to has_stack_trigger() */

	struct hashmap		*files;
	bool			lines;
	bool			nanoseconds;
	FILE			*fp;
};

static struct tep_record tep_record(struct ftrace_record *record)
{
	return (struct tep_record){
		.ts = record->time,
		.cpu = record->cpu,
		.size = record->size,
		.data = record->data,
	};
}

static struct tep_event *event_of(const struct reader *reader, struct ftrace_record *record)
{
	struct tep_record raw = tep_record(record);

	return tep_find_event_by_record(reader->tep, &raw);
}

/* 0 if the record does not have the field. */
static u64 get_number(struct tep_event *event, const struct ftrace_record *record,
		      const char *name)
{
	struct tep_format_field *field = tep_find_any_field(event, name);

	if (!field || (u32)(field->offset + field->size) > record->size)
		return 0;
	return tep_read_number(event->tep, record->data + field->offset, field->size);
}

/* A __data_loc field, and in *@nr how many elements of @size it has. */
static const char *get_array(struct tep_event *event, const struct ftrace_record *record,
			     const char *name, size_t size, size_t *nr)
{
	u32 loc = get_number(event, record, name);
	u32 offset = loc & 0xffff, len = loc >> 16;

	if (offset + len > record->size)
		offset = 0, len = 0;
	*nr = len / size;
	return record->data + offset;
}

/* Within one of these, nothing comes between an event and its stack or cookie. */
static long context_of(const struct reader *reader, const struct ftrace_record *record)
{
	long pid = get_number(reader->cookie_event, record, "common_pid");
	long flags = get_number(reader->cookie_event, record, "common_flags");

	/* Every CPU has an idle task with pid 0. */
	return (pid ?: -1 - record->cpu) * 256 + (flags & CONTEXT_FLAGS);
}

static bool has_stack_trigger(struct reader *reader, struct ftrace_record *record)
{
	struct tep_event *event = event_of(reader, record);
	long found = false;
	char *text;

	if (!event || hashmap__find(&reader->triggers, event, &found))
		return found;

	text = ftrace__read_file(reader->buffer->dir, "events/%s/%s/trigger", event->system,
				 event->name);
	found = text && (strstarts(text, "stacktrace:") || strstr(text, "\nstacktrace:"));
	free(text);
	hashmap__add(&reader->triggers, event, found);
	return found;
}

/*
 * A kernel stack that follows the event's cookie is from a trigger.  But that
 * could be the trigger of a function, and have nothing to do with the event.
 */
static bool takes_kernel_stack(struct reader *reader, const struct entry *entry)
{
	return entry->event && !entry->kernel &&
	       (!entry->cookie || has_stack_trigger(reader, entry->event));
}

/* Whether the cookie from a trigger on an event of @type is for @entry, not for a later event. */
static bool takes_trigger(const struct reader *reader, const struct entry *entry, int type)
{
	struct tep_event *event = entry->event ? event_of(reader, entry->event) : NULL;

	if (entry->asker)
		return false;
	/* A stacktrace trigger on the same event has written its kernel stack first. */
	return entry->event ? event && event->id == type : !entry->cookie;
}

static struct entry *new_entry(struct reader *reader, struct ftrace_record *record)
{
	struct entry *entry = &reader->entries[reader->nr_entries++];

	entry->first = record;
	return entry;
}

static int join_record(struct reader *reader, struct ftrace_record *record)
{
	struct tep_event *event = event_of(reader, record);
	long context = context_of(reader, record);
	struct entry *entry = NULL;

	if (event == reader->user_event) {
		reader->parts[reader->nr_parts++] = (struct part){
			.cookie = get_number(event, record, "cookie"),
			.first = get_number(event, record, "first"),
			.record = record,
		};
		/* The task is leaving the kernel, so its last event is complete. */
		hashmap__delete(&reader->latest, context, NULL, NULL);
		return 0;
	}

	hashmap__find(&reader->latest, context, &entry);
	if (event == reader->cookie_event) {
		u64 cookie = get_number(event, record, "cookie");
		int asker = get_number(event, record, "event");

		if (!entry || (entry->cookie && entry->cookie != cookie) ||
		    (asker && !takes_trigger(reader, entry, asker)))
			entry = new_entry(reader, record);
		entry->cookie = cookie;
		entry->asker = asker ?: entry->asker;
	} else if (event == reader->kernel_event) {
		if (!entry || !takes_kernel_stack(reader, entry))
			entry = new_entry(reader, record);
		entry->kernel = record;
	} else {
		entry = new_entry(reader, record);
		entry->event = record;
	}
	return hashmap__set(&reader->latest, context, entry, NULL, NULL);
}

static int compare_parts(const void *a, const void *b)
{
	const struct part *x = a, *y = b;

	if (x->cookie != y->cookie)
		return x->cookie < y->cookie ? -1 : 1;
	return x->first < y->first ? -1 : x->first > y->first;
}

static int join(struct reader *reader)
{
	for (size_t i = 0; i < reader->buffer->nr_records; i++) {
		struct ftrace_record *record = reader->buffer->records[i];
		int err;

		/* Records on the two sides of a gap only look like neighbours. */
		if (record->after_loss)
			hashmap__clear(&reader->latest);
		err = join_record(reader, record);
		if (err)
			return err;
	}
	qsort(reader->parts, reader->nr_parts, sizeof(*reader->parts), compare_parts);
	return 0;
}

static void print_event(const struct reader *reader, struct ftrace_record *record)
{
	struct tep_event *event = event_of(reader, record);
	struct tep_record raw = tep_record(record);
	struct trace_seq text;

	if (!event) {
		fputs("[unknown event]", reader->fp);
		return;
	}

	trace_seq_init(&text);
	trace_seq_printf(&text, "%s:%s: ", event->system, event->name);
	tep_print_event(reader->tep, &text, &raw, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&text);
	if (text.state == TRACE_SEQ__GOOD)
		fputs_escaped(strim(text.buffer), reader->fp);
	trace_seq_destroy(&text);
}

static void print_heading(const struct reader *reader, const struct entry *entry)
{
	const struct ftrace_record *record = entry->first;
	int pid = get_number(reader->cookie_event, record, "common_pid");
	struct tep_event *asker = entry->asker ? tep_find_event(reader->tep, entry->asker) : NULL;
	FILE *fp = reader->fp;

	fputs_escaped(tep_data_comm_from_pid(reader->tep, pid), fp);
	fprintf(fp, " %d [%03d] ", pid, record->cpu);
	if (reader->nanoseconds) {
		fprintf(fp, "%" PRIu64 ".%06" PRIu64 ": ", (u64)(record->time / NSEC_PER_SEC),
			(u64)(record->time % NSEC_PER_SEC / NSEC_PER_USEC));
	} else {
		fprintf(fp, "%" PRIu64 ": ", record->time);
	}

	if (entry->event)
		print_event(reader, entry->event);
	else if (asker)
		fprintf(fp, "%s:%s: [stack]", asker->system, asker->name);
	else
		fputs("[stack]", fp);
	fputc('\n', fp);
}

static void print_kernel_stack(const struct reader *reader, const struct ftrace_record *record)
{
	struct tep_format_field *callers = tep_find_field(reader->kernel_event, "caller");
	u64 nr = get_number(reader->kernel_event, record, "size");

	/* The format declares eight callers, however many there are. */
	for (size_t pos = callers ? (u32)callers->offset : record->size;
	     nr-- && pos + sizeof(u64) <= record->size; pos += sizeof(u64)) {
		u64 ip = tep_read_number(reader->tep, record->data + pos, sizeof(u64));
		const char *name = tep_find_function(reader->tep, ip);

		if (ip == TRAMPOLINE_MARKER)
			continue;
		if (name) {
			fprintf(reader->fp, "\t%s+%#llx ([kernel])\n", name,
				ip - tep_find_function_address(reader->tep, ip));
		} else {
			fprintf(reader->fp, "\t[unknown] ([kernel] %#" PRIx64 ")\n", ip);
		}
	}
}

/* Returns how many frames it has. */
static size_t print_part(const struct reader *reader, const struct part *part)
{
	const struct ftrace_record *record = part->record;
	struct tep_event *event = reader->user_event;
	size_t nr, nr_offsets, nr_files, names_len;
	const char *ips = get_array(event, record, "stack", sizeof(u64), &nr);
	const char *offsets = get_array(event, record, "offsets", sizeof(u64), &nr_offsets);
	const char *files = get_array(event, record, "files", sizeof(u8), &nr_files);
	const char *names = get_array(event, record, "names", sizeof(char), &names_len);
	char *copy = strndup(names, names_len), *rest = copy;
	const char *lines[UINT8_MAX + 1] = {};

	for (size_t i = 1; rest && i < ARRAY_SIZE(lines); i++)
		lines[i] = strsep(&rest, "\n");

	for (size_t i = 0; i < nr; i++) {
		struct ftrace_frame frame = {
			.ip = tep_read_number(reader->tep, ips + i * sizeof(u64), sizeof(u64)),
			.first = !(part->first + i),
			.after = part->first + i || get_number(event, record, "syscall"),
		};

		if (i < nr_offsets && i < nr_files) {
			frame.file = lines[(u8)files[i]];
			frame.offset = tep_read_number(reader->tep, offsets + i * sizeof(u64),
						       sizeof(u64));
		}
		ftrace_frame__fprintf(&frame, reader->files, reader->lines, reader->fp);
	}
	free(copy);
	return nr;
}

static void print_status(u64 status, FILE *fp)
{
	char name[STACK_LABEL_SIZE];
	u8 labels[MAX_STACK_LABELS];
	int nr = stack_end__get_labels(status, labels);

	/* A stack with no frames has no label elsewhere. */
	if (stack_end(status) != UNWIND_USER_END_OUTERMOST && !stack_end__is_cut(status))
		labels[nr++] = stack_end(status);
	for (int i = 0; i < nr; i++)
		fprintf(fp, "\t%s %s\n", stack_end__label(labels[i], name),
			stack_end__reason(labels[i]));
}

/* The first part whose cookie is not below @cookie. */
static const struct part *find_part(const struct reader *reader, u64 cookie)
{
	size_t low = 0, high = reader->nr_parts;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (reader->parts[middle].cookie < cookie)
			low = middle + 1;
		else
			high = middle;
	}
	return &reader->parts[low];
}

static void print_gap(u64 from, u64 to, FILE *fp)
{
	if (from < to)
		fprintf(fp, "\t[%" PRIu64 " frames were lost]\n", to - from);
}

static void print_user_stack(const struct reader *reader, u64 cookie)
{
	const struct part *part, *end = reader->parts + reader->nr_parts;
	const struct ftrace_record *last = NULL;
	u64 next = 0;

	for (part = find_part(reader, cookie); part < end && part->cookie == cookie; part++) {
		last = part->record;
		if (part->first < next)
			continue;
		print_gap(next, part->first, reader->fp);
		next = part->first + print_part(reader, part);
	}

	if (!last) {
		fputs("\t[no user stack: the task was still in the kernel, or it was lost]\n",
		      reader->fp);
		return;
	}
	print_gap(next, get_number(reader->user_event, last, "depth"), reader->fp);
	print_status(get_number(reader->user_event, last, "status"), reader->fp);
}

static bool counts_nanoseconds(const struct ftrace_buffer *buffer)
{
	char *clocks = ftrace__read_file(buffer->dir, "trace_clock");
	bool other = clocks && (strstr(clocks, "[counter]") || strstr(clocks, "[uptime]") ||
				strstr(clocks, "[x86-tsc]"));

	free(clocks);
	return !other;
}

static size_t hash_long(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool equal_longs(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

/**
 * ftrace_stacks__fprintf - print each event with its kernel and user stack
 * @buffer: After ftrace_buffer__finish().
 * @lines: Whether to show the source lines of user frames.
 * @fp: Where to.  An error on it ends the output.
 *
 * Return: 0, -ENOTSUP if the kernel has no deferred user stacks, or -ENOMEM.
 */
int ftrace_stacks__fprintf(const struct ftrace_buffer *buffer, bool lines, FILE *fp)
{
	struct reader reader = {
		.buffer = buffer,
		.tep = buffer->tep,
		.kernel_event = tep_find_event_by_name(buffer->tep, "ftrace", "kernel_stack"),
		.cookie_event = tep_find_event_by_name(buffer->tep, "ftrace", "user_unwind_cookie"),
		.user_event = tep_find_event_by_name(buffer->tep, "ftrace", "user_unwind_stack"),
		.lines = lines,
		.nanoseconds = counts_nanoseconds(buffer),
		.fp = fp,
	};
	int err = -ENOMEM;

	if (!reader.kernel_event || !reader.cookie_event || !reader.user_event)
		return -ENOTSUP;

	hashmap__init(&reader.latest, hash_long, equal_longs, NULL);
	hashmap__init(&reader.triggers, hash_long, equal_longs, NULL);
	reader.entries = calloc(buffer->nr_records + 1, sizeof(*reader.entries));
	reader.parts = calloc(buffer->nr_records + 1, sizeof(*reader.parts));
	reader.files = ftrace_files__new();
	if (reader.entries && reader.parts && reader.files)
		err = join(&reader);

	for (size_t i = 0; !err && !ferror(fp) && i < reader.nr_entries; i++) {
		const struct entry *entry = &reader.entries[i];

		print_heading(&reader, entry);
		if (entry->kernel)
			print_kernel_stack(&reader, entry->kernel);
		if (entry->cookie)
			print_user_stack(&reader, entry->cookie);
		fputc('\n', fp);
	}

	ftrace_files__delete(reader.files);
	free(reader.parts);
	free(reader.entries);
	hashmap__clear(&reader.triggers);
	hashmap__clear(&reader.latest);
	return err;
}
