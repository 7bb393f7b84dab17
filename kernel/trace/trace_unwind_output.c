// SPDX-License-Identifier: GPL-2.0
/*
 * The formats and the text of the user_unwind_cookie and user_unwind_stack events.  They are
 * not defined in trace_entries.h, because its macros cannot describe __data_loc fields.
 */
#include <linux/init.h>
#include <linux/stringify.h>
#include <linux/unwind_interp.h>
#include <linux/unwind_walk.h>

#include "trace_output.h"
#include "trace_unwind.h"

static void print_trigger_event(struct trace_seq *s, u16 type)
{
	struct trace_event_call *call;

	/* Whoever prints a trace holds trace_event_sem, which guards this list. */
	list_for_each_entry(call, &ftrace_events, list) {
		if (call->event.type == type) {
			trace_seq_printf(s, " event=%s:%s", call->class->system,
					 trace_event_name(call));
			return;
		}
	}
	trace_seq_printf(s, " event=%u", type);
}

static enum print_line_t print_cookie(struct trace_iterator *iter, int flags,
				      struct trace_event *event)
{
	const struct user_unwind_cookie_entry *entry = (void *)iter->ent;

	trace_seq_printf(&iter->seq, "cookie=%llx", entry->cookie);
	/* A persistent buffer from another kernel can have cookies without the event field. */
	if (iter->ent_size >= sizeof(*entry) && entry->event)
		print_trigger_event(&iter->seq, entry->event);
	trace_seq_putc(&iter->seq, '\n');
	return trace_handle_return(&iter->seq);
}

/*
 * Returns the bytes of a __data_loc field.  Checks their bounds, because a persistent buffer
 * from an earlier boot can hold anything.
 */
static const void *get_data(const struct trace_iterator *iter, u32 loc, size_t *len)
{
	size_t offset = loc & 0xffff;

	*len = loc >> 16;
	if (offset + *len > iter->ent_size)
		*len = 0;
	return (void *)iter->ent + offset;
}

/*
 * Prints the file and offset of frame @i, and returns false if the entry does not have them.
 * A file's build ID is printed only with the first frame in that file.
 */
static bool print_location(struct trace_iterator *iter, size_t i)
{
	const struct user_unwind_stack_entry *entry = (void *)iter->ent;
	size_t offsets_len, files_len, names_len;
	const u64 *offsets = get_data(iter, entry->offsets, &offsets_len);
	const u8 *files = get_data(iter, entry->files, &files_len);
	const char *line = get_data(iter, entry->names, &names_len);
	const char *end = line + names_len, *newline, *space;
	unsigned int file;

	if (i >= files_len || i >= offsets_len / sizeof(*offsets) || !files[i])
		return false;

	for (file = 1; (newline = memchr(line, '\n', end - line)) && file < files[i]; file++)
		line = newline + 1;
	space = newline ? memchr(line, ' ', newline - line) : NULL;
	if (!space)
		return false;

	trace_seq_printf(&iter->seq, "%.*s[+0x%llx]", (int)(newline - space), space, offsets[i]);
	if (*line != '-' && !memchr(files, files[i], i))
		trace_seq_printf(&iter->seq, " build-id=%.*s", (int)(space - line), line);
	return true;
}

/*
 * A stack can span several events.  If the present event holds an interpreter's frames, prints
 * them and returns true.
 */
static bool print_interp(struct trace_iterator *iter)
{
	const struct user_unwind_stack_entry *entry = (void *)iter->ent;
	const struct unwind_interp_stack *interp;
	size_t i, len = 0;

	/*
	 * A persistent buffer from another kernel may lack this field, and have the entry's
	 * arrays at that offset instead.
	 */
	if (iter->ent_size >= sizeof(*entry) && (u16)entry->stack >= sizeof(*entry))
		interp = get_data(iter, entry->interp, &len);
	if (len < sizeof(*interp))
		return false;

	trace_seq_printf(&iter->seq, "<interpreter frames>\ncookie=%llx end=%s first=%u depth=%u\n",
			 entry->cookie,
			 unwind_user_end_name(interp->status & UNWIND_USER_STATUS_END),
			 entry->interp_first, entry->interp_depth);
	for (i = 0; i < (len - sizeof(*interp)) / sizeof(*interp->frames); i++)
		trace_seq_printf(&iter->seq, " => function=%llx position=%d native=%u kind=%u\n",
				 interp->frames[i].function,
				 UNWIND_INTERP_POSITION(interp->frames[i].where),
				 UNWIND_INTERP_NATIVE(interp->frames[i].where),
				 UNWIND_INTERP_KIND(interp->frames[i].where));
	return true;
}

static enum print_line_t print_stack(struct trace_iterator *iter, int flags,
				     struct trace_event *event)
{
	const struct user_unwind_stack_entry *entry = (void *)iter->ent;
	struct trace_seq *s = &iter->seq;
	const unsigned long *ips;
	size_t i, nr;

	if (print_interp(iter))
		return trace_handle_return(s);

	ips = get_data(iter, entry->stack, &nr);
	nr /= sizeof(*ips);

	trace_seq_printf(s, "<user stack unwind>\ncookie=%llx end=%s", entry->cookie,
			 unwind_user_end_name(entry->status & UNWIND_USER_STATUS_END));
	if (entry->status & UNWIND_USER_STATUS_GUESSED)
		trace_seq_puts(s, " guessed");
	if (nr != entry->depth)
		trace_seq_printf(s, " first=%u depth=%u", entry->first, entry->depth);
	trace_seq_putc(s, '\n');

	for (i = 0; i < nr; i++) {
		trace_seq_puts(s, " =>");
		if (!print_location(iter, i) || flags & TRACE_ITER(SYM_ADDR))
			trace_seq_printf(s, " <%016lx>", ips[i]);
		trace_seq_putc(s, '\n');
	}
	return trace_handle_return(s);
}

#define FIELD_AS(_description, _type, _name) {				\
	.type = _description, .name = #_name, .size = sizeof(_type),	\
	.align = __alignof__(_type), .filter_type = FILTER_OTHER }
#define FIELD(_type, _name)	FIELD_AS(#_type, _type, _name)
#define ARRAY(_type, _name)	FIELD_AS("__data_loc " #_type "[]", u32, _name)

static struct trace_event_fields cookie_fields[] = {
	FIELD(u64, cookie),
	FIELD(u16, event),
	{}
};

static struct trace_event_fields stack_fields[] = {
	FIELD(u64, cookie),
	ARRAY(unsigned long, stack),
	ARRAY(u64, offsets),
	ARRAY(u8, files),
	ARRAY(char, names),
	FIELD(u16, first),
	FIELD(u16, depth),
	FIELD(u16, status),
	FIELD(u16, syscall),
	ARRAY(u64, interp),
	FIELD(u16, interp_first),
	FIELD(u16, interp_depth),
	{}
};

static struct trace_event_class cookie_class = {
	.system		= "ftrace",
	.fields_array	= cookie_fields,
	.fields		= LIST_HEAD_INIT(cookie_class.fields),
};

static struct trace_event_class stack_class = {
	.system		= "ftrace",
	.fields_array	= stack_fields,
	.fields		= LIST_HEAD_INIT(stack_class.fields),
};

static struct trace_event_functions cookie_funcs = { .trace = print_cookie };
static struct trace_event_functions stack_funcs = { .trace = print_stack };

static struct trace_event_call cookie_call = {
	.class		= &cookie_class,
	.name		= "user_unwind_cookie",
	.event		= { .type = TRACE_USER_UNWIND_COOKIE, .funcs = &cookie_funcs },
	.flags		= TRACE_EVENT_FL_IGNORE_ENABLE,
	.print_fmt	= "\"cookie=%llx event=%u\", REC->cookie, REC->event",
};

#define PRINT_ARRAY(name, size)						\
	"__print_array(__get_dynamic_array(" #name "), "		\
	"__get_dynamic_array_len(" #name ") / " #size ", " #size ")"

/*
 * User space parses print_fmt and knows no enums, so print_fmt below has the values of enum
 * unwind_user_end as plain numbers.
 */
static_assert(UNWIND_USER_END_OUTERMOST == 1 && UNWIND_USER_END_EXEC == 8);
static_assert(sizeof(long) == 8);

static struct trace_event_call stack_call = {
	.class		= &stack_class,
	.name		= "user_unwind_stack",
	.event		= { .type = TRACE_USER_UNWIND_STACK, .funcs = &stack_funcs },
	.flags		= TRACE_EVENT_FL_IGNORE_ENABLE,
	.print_fmt	= "\"cookie=%llx end=%s%s first=%u depth=%u "
			  "stack=%s offsets=%s files=%s\\n%s\", REC->cookie, "
			  "__print_symbolic(REC->status & " __stringify(UNWIND_USER_STATUS_END) ", "
			  "{ 1, \"outermost\" }, { 2, \"depth\" }, { 3, \"no_table\" }, "
			  "{ 4, \"unreadable\" }, { 5, \"bad_table\" }, { 6, \"bad_frame\" }, "
			  "{ 7, \"resources\" }, { 8, \"exec\" }), "
			  "REC->status & " __stringify(UNWIND_USER_STATUS_GUESSED)
			  " ? \" guessed\" : \"\", REC->first, REC->depth, "
			  PRINT_ARRAY(stack, 8) ", " PRINT_ARRAY(offsets, 8) ", "
			  PRINT_ARRAY(files, 1) ", __get_str(names)",
};

static struct trace_event_call *cookie_call_ptr __used __section("_ftrace_events") = &cookie_call;
static struct trace_event_call *stack_call_ptr __used __section("_ftrace_events") = &stack_call;

static int __init trace_unwind_output_init(void)
{
	if (!register_trace_event(&cookie_call.event) || !register_trace_event(&stack_call.event))
		return -EBUSY;
	return 0;
}
early_initcall(trace_unwind_output_init);
