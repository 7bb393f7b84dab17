// SPDX-License-Identifier: GPL-2.0
/* Gets the status of user stacks from the kernel, and puts it into words. */
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>

#include <internal/xyarray.h>
#include <linux/kernel.h>

#include "callchain.h"
#include "dso.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "map.h"
#include "stack-end.h"
#include "symbol.h"
#include "thread.h"

bool stack_end__labels = true;

/* The last stands for the reasons of later kernels. */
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

const char *stack_end__name(u16 status)
{
	return find_end(status)->name;
}

const char *stack_end__reason(u16 status)
{
	return find_end(status)->reason;
}

/* The whole status with no space in it, in @buf. */
const char *stack_end__word(u16 status, char *buf, size_t size)
{
	scnprintf(buf, size, "%s%s", status ? stack_end__name(status) : "-",
		  status & UNWIND_USER_STATUS_GUESSED ? ",guessed" : "");
	return buf;
}

/* From "REASON" or "REASON guessed", as in /proc/PID/callchain. */
u16 stack_end__parse(const char *text)
{
	size_t len = strcspn(text, " ");
	const struct end *end = ends;

	while (end->end && (strlen(end->name) != len || strncmp(end->name, text, len)))
		end++;
	return (end->end ?: STACK_END_UNKNOWN) |
	       (strstr(text + len, " guessed") ? UNWIND_USER_STATUS_GUESSED : 0);
}

/* For open events.  A kernel that has no status to give refuses, which does no harm. */
void evlist__ask_for_stack_ends(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		struct xyarray *fds = evsel->core.fd;

		for (size_t i = 0; evsel->core.attr.defer_output && fds && i < fds->entries; i++) {
			const int *fd = xyarray__entry(fds, i / fds->max_y, i % fds->max_y);

			if (*fd >= 0)
				ioctl(*fd, PERF_EVENT_IOC_DEFERRED_FORMAT,
				      PERF_DEFERRED_FORMAT_STATUS);
		}
	}
}

/* @record has been parsed, so its frames are within it. */
u16 evlist__stack_status(struct evlist *evlist,
			 const struct perf_record_callchain_deferred *record)
{
	struct evsel *evsel = evlist__event2evsel(evlist, (union perf_event *)record);
	size_t size = sizeof(*record) + (record->nr + 1) * sizeof(u64);

	if (!evsel)
		return 0;
	if (evsel->core.attr.sample_id_all)
		size += evsel__id_hdr_size(evsel);
	if (size > record->header.size)
		return 0;
	return record->ips[record->nr] & (UNWIND_USER_STATUS_END | UNWIND_USER_STATUS_GUESSED);
}

/* Returns how many labels a stack with @status gets.  The innermost comes first. */
int stack_end__get_labels(u16 status, u8 labels[MAX_STACK_LABELS])
{
	int nr = 0;

	if (stack_end__labels && status & UNWIND_USER_STATUS_GUESSED)
		labels[nr++] = STACK_END_GUESSED;
	if (stack_end__labels && stack_end__is_cut(status))
		labels[nr++] = stack_end(status);
	return nr;
}

const char *stack_end__label(u8 label, char buf[STACK_LABEL_SIZE])
{
	scnprintf(buf, STACK_LABEL_SIZE, "[%s%s]", label == STACK_END_GUESSED ? "" : "incomplete:",
		  stack_end__name(label));
	return buf;
}

/* A label is a symbol of one byte, in a file that does not exist.  They last until exit. */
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

/* A traced program can give its functions any name, so a label is told by its map. */
bool stack_end__is_label(const struct map *map)
{
	return map && RC_CHK_EQUAL(map, label_map);
}

/* Adds the frames that say why, if @status is not that of a whole stack. */
int stack_end__append_label(u16 status, struct thread *thread, struct callchain_cursor *cursor)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct map_symbol ms = { .maps = thread__maps(thread) };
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
