// SPDX-License-Identifier: GPL-2.0
/* Prints each event of a joined trace, followed by its kernel frames and its user frames. */
#include "print.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "frame.h"
#include "interleave.h"
#include "join.h"
#include "util/escape.h"
#include "util/deferred/status.h"

/* A kernel_stack record has this value in place of an address in ftrace's own trampoline. */
#define TRAMPOLINE_MARKER	INT_MAX

struct printer {
	const struct ftrace_trace	*trace;
	struct hashmap			*files;
	bool				srcline;
	FILE				*fp;
};

static void print_event(const struct printer *printer, struct ftrace_record *record)
{
	const struct ftrace_trace *trace = printer->trace;
	struct tep_event *event = ftrace_record__event(trace->tep, record);
	struct tep_record raw = ftrace_record__to_tep(record);
	struct trace_seq text;

	if (!event) {
		fputs("[unknown event]", printer->fp);
		return;
	}

	trace_seq_init(&text);
	trace_seq_printf(&text, "%s:%s: ", event->system, event->name);
	tep_print_event(trace->tep, &text, &raw, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&text);
	if (text.state == TRACE_SEQ__GOOD)
		fputs_escaped(strim(text.buffer), printer->fp);
	trace_seq_destroy(&text);
}

static void print_heading(const struct printer *printer, const struct ftrace_entry *entry)
{
	const struct ftrace_trace *trace = printer->trace;
	const struct ftrace_record *record = entry->first;
	int pid = ftrace_record__number(trace->cookie_event, record, "common_pid");
	struct tep_event *triggered = entry->trigger_type ?
				      tep_find_event(trace->tep, entry->trigger_type) : NULL;
	FILE *fp = printer->fp;

	fputs_escaped(tep_data_comm_from_pid(trace->tep, pid), fp);
	fprintf(fp, " %d [%03d] ", pid, record->cpu);
	if (trace->nanoseconds) {
		fprintf(fp, "%" PRIu64 ".%06" PRIu64 ": ", (u64)(record->time / NSEC_PER_SEC),
			(u64)(record->time % NSEC_PER_SEC / NSEC_PER_USEC));
	} else {
		fprintf(fp, "%" PRIu64 ": ", record->time);
	}

	if (entry->event)
		print_event(printer, entry->event);
	else if (triggered)
		fprintf(fp, "%s:%s: [stack]", triggered->system, triggered->name);
	else
		fputs("[stack]", fp);
	fputc('\n', fp);
}

static void print_kernel_stack(const struct printer *printer, const struct ftrace_record *record)
{
	const struct ftrace_trace *trace = printer->trace;
	struct tep_format_field *callers = tep_find_field(trace->kernel_event, "caller");
	u64 nr = ftrace_record__number(trace->kernel_event, record, "size");

	/* The format always declares eight callers, so take their number from the size field. */
	for (size_t pos = callers ? (u32)callers->offset : record->size;
	     nr-- && pos + sizeof(u64) <= record->size; pos += sizeof(u64)) {
		u64 ip = tep_read_number(trace->tep, record->data + pos, sizeof(u64));
		const char *name = tep_find_function(trace->tep, ip);

		if (ip == TRAMPOLINE_MARKER)
			continue;
		if (name) {
			fprintf(printer->fp, "\t%s+%#llx ([kernel])\n", name,
				ip - tep_find_function_address(trace->tep, ip));
		} else {
			fprintf(printer->fp, "\t[unknown] ([kernel] %#" PRIx64 ")\n", ip);
		}
	}
}

/* Prints the user frames in @part, and returns their number. */
static size_t print_part(const struct printer *printer, const struct ftrace_part *part,
			 struct ftrace_interleaving *order)
{
	const struct ftrace_trace *trace = printer->trace;
	const struct ftrace_record *record = part->record;
	struct tep_event *event = trace->user_event;
	size_t nr, nr_offsets, nr_files, names_len;
	const char *ips = ftrace_record__array(event, record, "stack", sizeof(u64), &nr);
	const char *offsets = ftrace_record__array(event, record, "offsets", sizeof(u64),
						   &nr_offsets);
	const char *files = ftrace_record__array(event, record, "files", sizeof(u8), &nr_files);
	const char *names = ftrace_record__array(event, record, "names", sizeof(char), &names_len);
	bool in_syscall = ftrace_record__number(event, record, "syscall");
	char *copy = strndup(names, names_len), *rest = copy;
	const char *lines[UINT8_MAX + 1] = {};

	for (size_t i = 1; rest && i < ARRAY_SIZE(lines); i++)
		lines[i] = strsep(&rest, "\n");

	for (size_t i = 0; i < nr; i++) {
		struct ftrace_frame frame = {
			.ip = tep_read_number(trace->tep, ips + i * sizeof(u64), sizeof(u64)),
			.innermost = !(part->first + i),
			.after_call = part->first + i || in_syscall,
		};

		if (i < nr_offsets && i < nr_files) {
			frame.file = lines[(u8)files[i]];
			frame.offset = tep_read_number(trace->tep, offsets + i * sizeof(u64),
						       sizeof(u64));
		}
		if (ftrace_interleaving__shows(order, &frame))
			ftrace_frame__fprintf(&frame, printer->files, printer->srcline,
					      printer->fp);
		ftrace_interleaving__print_callers(order, printer->srcline, printer->fp);
	}
	free(copy);
	return nr;
}

static void print_status(u64 status, FILE *fp)
{
	char name[STACK_LABEL_SIZE];
	u8 labels[MAX_STACK_LABELS];
	int nr = stack_end__get_labels(status, labels);

	/* stack_end__get_labels() has no label for a stack without frames, so add one here. */
	if (stack_end(status) != UNWIND_USER_END_OUTERMOST && !stack_end__is_cut(status))
		labels[nr++] = stack_end(status);
	for (int i = 0; i < nr; i++)
		fprintf(fp, "\t%s %s\n", stack_end__label(labels[i], name),
			stack_end__reason(labels[i]));
}

static void print_gap(u64 from, u64 to, FILE *fp)
{
	if (from < to)
		fprintf(fp, "\t[%" PRIu64 " frames were lost]\n", to - from);
}

static void print_user_stack(const struct printer *printer, u64 cookie)
{
	const struct ftrace_trace *trace = printer->trace;
	const struct ftrace_part *part = ftrace_trace__find_part(trace, cookie);
	const struct ftrace_part *end = trace->parts + trace->nr_parts;
	const struct ftrace_record *last = NULL;
	struct ftrace_interleaving order;
	u64 next = 0;

	ftrace_interleaving__init(&order, trace, cookie);
	for (; part < end && part->cookie == cookie; part++) {
		last = part->record;
		if (part->first < next)
			continue;
		print_gap(next, part->first, printer->fp);
		next = part->first + print_part(printer, part, &order);
	}
	free(order.chain);

	if (!last) {
		fputs("\t[no user stack: the task was still in the kernel, or it was lost]\n",
		      printer->fp);
		return;
	}
	print_gap(next, ftrace_record__number(trace->user_event, last, "depth"), printer->fp);
	print_status(order.status, printer->fp);
}

/**
 * ftrace_trace__fprintf - print each event with its kernel and user stack
 * @trace: A joined trace.
 * @srcline: Whether to show the source lines and inlined functions of user frames.
 * @fp: The stream to print to.  An error on it ends the output.
 *
 * Context: As for ftrace_frame__fprintf().
 * Return: 0 or -ENOMEM.
 */
int ftrace_trace__fprintf(const struct ftrace_trace *trace, bool srcline, FILE *fp)
{
	struct printer printer = {
		.trace = trace,
		.files = ftrace_files__new(),
		.srcline = srcline,
		.fp = fp,
	};

	if (!printer.files)
		return -ENOMEM;

	for (size_t i = 0; !ferror(fp) && i < trace->nr_entries; i++) {
		const struct ftrace_entry *entry = &trace->entries[i];

		print_heading(&printer, entry);
		if (entry->kernel)
			print_kernel_stack(&printer, entry->kernel);
		if (entry->cookie)
			print_user_stack(&printer, entry->cookie);
		fputc('\n', fp);
	}
	ftrace_files__delete(printer.files);
	return 0;
}
