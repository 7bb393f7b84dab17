// SPDX-License-Identifier: GPL-2.0
/* Get the status of user stacks from the kernel, and turn it into names and labels. */
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>

#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/unwind_interp.h>

#include "accessors.h"
#include "callchain.h"
#include "deferred/status.h"
#include "dso.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "interp/interp.h"
#include "map.h"
#include "symbol.h"
#include "thread.h"

bool stack_end__labels = true;

/* The last entry matches any other reason, such as one that a later kernel adds. */
static const struct end {
	u8		end;
	const char	*name;
	const char	*reason;
} ends[] = {
	{ UNWIND_USER_END_OUTERMOST, "outermost", "the last frame has no caller" },
	{ UNWIND_USER_END_DEPTH, "depth", "the depth limit was reached" },
	{ UNWIND_USER_END_NO_TABLE, "no_table", "the last frame has no SFrame table" },
	{ UNWIND_USER_END_UNREADABLE, "unreadable", "the stack or a table was unreadable" },
	{ UNWIND_USER_END_BAD_TABLE, "bad_table", "the last frame's SFrame table is malformed" },
	{ UNWIND_USER_END_BAD_FRAME, "bad_frame", "the last frame leads to no caller" },
	{ UNWIND_USER_END_RESOURCES, "resources", "the walk ran out of memory or time" },
	{ UNWIND_USER_END_EXEC, "exec", "no program was loaded" },
	{ STACK_END_MISSING, "missing", "the record of the stack never came" },
	{ STACK_END_IMMEDIATE, "not_deferred", "the kernel could only follow frame pointers" },
	{ STACK_END_INTERPRETER, "interpreter", "some of the interpreter's frames are unknown" },
	{ STACK_END_GUESSED, "guessed", "a step is a guess, and may have skipped callers" },
	{ 0, "unknown", "for an unknown reason" },
};

static const struct end *find_end(u16 status)
{
	const struct end *end = ends;

	while (end->end && end->end != stack_end(status))
		end++;
	return end;
}

/* Return the one-word name of the reason in @status, such as "no_table". */
const char *stack_end__name(u16 status)
{
	return find_end(status)->name;
}

/* Return a phrase that explains the reason in @status to the user. */
const char *stack_end__reason(u16 status)
{
	return find_end(status)->reason;
}

/* Format @status as one word, such as "no_table,guessed", or "-" for 0.  Returns @buf. */
const char *stack_end__word(u16 status, char *buf, size_t size)
{
	scnprintf(buf, size, "%s%s", status ? stack_end__name(status) : "-",
		  status & UNWIND_USER_STATUS_GUESSED ? ",guessed" : "");
	return buf;
}

/* Parse a status as /proc/PID/callchain shows it: "REASON" or "REASON guessed". */
u16 stack_end__parse(const char *text)
{
	size_t len = strcspn(text, " ");
	const struct end *end = ends;

	while (end->end && (strlen(end->name) != len || strncmp(end->name, text, len)))
		end++;
	return (end->end ?: STACK_END_UNKNOWN) |
	       (strstr(text + len, " guessed") ? UNWIND_USER_STATUS_GUESSED : 0);
}

static void set_format(struct evsel *evsel, unsigned long format)
{
	struct xyarray *fds = evsel->core.fd;

	for (size_t i = 0; fds && i < fds->entries; i++) {
		const int *fd = xyarray__entry(fds, i / fds->max_y, i % fds->max_y);

		if (*fd >= 0)
			ioctl(*fd, PERF_EVENT_IOC_DEFERRED_FORMAT, format);
	}
}

/*
 * Ask the kernel to add a status to the record of each stack.  The events must be open.  A
 * kernel without this feature refuses the ioctl, and its stacks then have the status 0.
 */
void evlist__ask_for_stack_ends(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		unsigned long format = 0;

		if (evsel->core.attr.defer_output)
			format = PERF_DEFERRED_FORMAT_STATUS;
		if (format)
			set_format(evsel, format);
		/*
		 * Use a separate ioctl, so that a kernel that rejects this flag still gives the
		 * status.
		 */
		if (evsel->needs_sframe)
			set_format(evsel, format | PERF_DEFERRED_FORMAT_IN_SAMPLE);
	}
	interp_queue__attach(evlist);
}

/*
 * Return the number of bytes between the frames of @record and its sample_id.  The record has no
 * flags for its optional fields, so only this size shows which are present.  The caller must have
 * parsed @record, which checks that the frames lie within it.
 */
static size_t trailer_size(struct evlist *evlist,
			   const struct perf_record_callchain_deferred *record)
{
	struct evsel *evsel = evlist__event2evsel(evlist, (union perf_event *)record);
	size_t size = sizeof(*record) + record->nr * sizeof(u64);

	if (!evsel)
		return 0;
	if (evsel->core.attr.sample_id_all)
		size += evsel__id_hdr_size(evsel);
	return size < record->header.size ? record->header.size - size : 0;
}

/* Return the status of the stack in @record, which has been parsed, or 0 if it has none. */
u16 evlist__stack_status(struct evlist *evlist,
			 const struct perf_record_callchain_deferred *record)
{
	if (trailer_size(evlist, record) < sizeof(u64))
		return 0;
	return record->ips[record->nr] & (UNWIND_USER_STATUS_END | UNWIND_USER_STATUS_GUESSED);
}

/* Return the frames of an interpreter that follow the status in @record, or NULL. */
const struct unwind_interp_stack *
evlist__interp_stack(struct evlist *evlist, const struct perf_record_callchain_deferred *record)
{
	const struct unwind_interp_stack *stack = (const void *)&record->ips[record->nr + 1];
	size_t size = trailer_size(evlist, record);

	return size > sizeof(u64) && interp_stack__fits(stack, size - sizeof(u64)) ? stack : NULL;
}

/* Fill @labels, innermost first, for a stack with @status.  Returns the number of labels. */
int stack_end__get_labels(u16 status, u8 labels[MAX_STACK_LABELS])
{
	int nr = 0;

	if (stack_end__labels && status & UNWIND_USER_STATUS_GUESSED)
		labels[nr++] = STACK_END_GUESSED;
	if (stack_end__labels && stack_end__is_cut(status))
		labels[nr++] = stack_end(status);
	return nr;
}

/* Format the text of @label, such as "[incomplete:depth]".  Returns @buf. */
const char *stack_end__label(u8 label, char buf[STACK_LABEL_SIZE])
{
	scnprintf(buf, STACK_LABEL_SIZE, "[%s%s]", label == STACK_END_GUESSED ? "" : "incomplete:",
		  stack_end__name(label));
	return buf;
}

/*
 * In a resolved callchain, each label is a one-byte symbol in a made-up DSO named "[perf]".
 * The symbols and their map are created on first use and never freed.
 */
static struct symbol *label_symbols[ARRAY_SIZE(ends)];
static struct map *label_map;

static void make_labels(void)
{
	struct dso *dso = dso__new("[perf]");
	char name[STACK_LABEL_SIZE];

	if (!dso)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		label_symbols[i] = symbol__new(i, 1, STB_LOCAL, STT_FUNC,
					       stack_end__label(ends[i].end, name));
		if (label_symbols[i])
			symbols__insert(dso__symbols(dso), label_symbols[i]);
	}
	dso__set_loaded(dso);
	label_map = map__new2(0, dso);
	if (label_map)
		map__set_end(label_map, ARRAY_SIZE(ends));
	dso__put(dso);
}

/*
 * Whether a frame in @map is a label.  The frame's name would not prove that, since a traced
 * program can give its functions any name.
 */
bool stack_end__is_label(const struct map *map)
{
	return map && RC_CHK_EQUAL(map, label_map);
}

/**
 * stack_end__append_label - add the frames that say why a stack is not whole
 * @status: The status of the stack.  Nothing is added for a whole stack, or for 0.
 * @thread: The thread that the stack belongs to.
 * @cursor: Gets the frames, in the order that callchain_param.order selects.
 *
 * Return: 0 or -ENOMEM.
 */
int stack_end__append_label(u16 status, struct thread *thread, struct callchain_cursor *cursor)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct map_symbol ms = thread__empty_frame(thread);
	u8 labels[MAX_STACK_LABELS];
	int err = 0, nr = stack_end__get_labels(status, labels);

	for (int i = 0; !err && i < nr; i++) {
		u8 label = labels[callchain_param.order == ORDER_CALLEE ? i : nr - 1 - i];

		pthread_once(&once, make_labels);
		ms.map = label_map;
		ms.sym = label_symbols[find_end(label) - ends];
		if (!ms.map || !ms.sym)
			return -ENOMEM;
		err = callchain_cursor_append(cursor, ms.sym->start, &ms, /*branch=*/false, NULL, 0,
					      0, 0, NULL);
	}
	return err;
}
