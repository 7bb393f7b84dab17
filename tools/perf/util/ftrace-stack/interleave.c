// SPDX-License-Identifier: GPL-2.0
/*
 * Merges an interpreter's frames into the native frames of a traced stack.  The interpreter's
 * frames come in additional user_unwind_stack records (parts) with the same cookie.
 */
#include "interleave.h"

#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/unwind_interp.h>

#include "util/deferred/status.h"
#include "util/dso.h"
#include "util/interp/interp.h"
#include "util/map.h"
#include "util/srcline.h"
#include "util/symbol.h"

/* The size of the buffers in words, enough for any stack's native frames or interpreter frames */
#define MAX_WORDS	(65536 / sizeof(u64))

/*
 * The frames from all the parts of one stack, from the innermost up to the first part that was
 * lost.
 */
struct gathered {
	size_t				nr_native;
	u64				native[MAX_WORDS];
	struct unwind_interp_stack	*interp;
	u64				interp_words[MAX_WORDS];
};

static void gather_native(struct gathered *all, struct tep_event *event,
			  const struct ftrace_part *part)
{
	size_t nr;
	const char *ips = ftrace_record__array(event, part->record, "stack", sizeof(u64), &nr);

	if (part->first != all->nr_native || nr > MAX_WORDS - all->nr_native)
		return;
	memcpy(all->native + all->nr_native, ips, nr * sizeof(u64));
	all->nr_native += nr;
}

/*
 * Appends the interpreter frames in @record to @all.  Returns false if @record has none, or if they
 * do not directly follow the frames gathered so far.
 */
static bool gather_interp(struct gathered *all, struct tep_event *event,
			  const struct ftrace_record *record)
{
	struct unwind_interp_stack *interp = all->interp;
	u64 had = interp->nr;
	size_t size, nr;
	const char *part = ftrace_record__array(event, record, "interp", 1, &size);

	if (size < sizeof(*interp) || ftrace_record__number(event, record, "interp_first") != had)
		return false;
	nr = min_t(size_t, (size - sizeof(*interp)) / sizeof(*interp->frames),
		   UNWIND_INTERP_MAX_FRAMES - had);
	memcpy(interp, part, sizeof(*interp));
	memcpy(interp->frames + had, part + sizeof(*interp), nr * sizeof(*interp->frames));
	interp->nr = had + nr;
	return true;
}

/**
 * ftrace_interleaving__init - work out which frames of a user stack to show, and in which order
 * @order: Gets the result.  The caller frees @order->chain.
 * @trace: A joined trace.
 * @cookie: The cookie of the stack.
 */
void ftrace_interleaving__init(struct ftrace_interleaving *order, const struct ftrace_trace *trace,
			       u64 cookie)
{
	const struct ftrace_part *part = ftrace_trace__find_part(trace, cookie);
	const struct ftrace_part *end = trace->parts + trace->nr_parts;
	struct tep_event *event = trace->user_event;
	u64 depth = 0, interp_depth = 0;
	static struct gathered all;

	*order = (struct ftrace_interleaving) {};
	all.nr_native = 0;
	all.interp = memset(all.interp_words, 0, sizeof(*all.interp));
	for (; part < end && part->cookie == cookie; part++) {
		order->status = ftrace_record__number(event, part->record, "status");
		depth = ftrace_record__number(event, part->record, "depth");
		interp_depth = ftrace_record__number(event, part->record, "interp_depth");
		if (!gather_interp(&all, event, part->record))
			gather_native(&all, event, part);
	}
	if (!interp__enabled || (!all.interp->status && !interp_depth))
		return;

	if (all.interp->nr < interp_depth)
		all.interp->status = UNWIND_USER_END_UNREADABLE;
	if (depth && all.nr_native == depth)
		order->chain = calloc(INTERP_MAX_MERGED, sizeof(*order->chain));
	if (order->chain)
		order->nr = interp_stack__merge(all.interp, all.interp->nr, all.native, depth,
						order->chain, &order->status);
	else if (!stack_end__is_cut(order->status))
		stack_end__set(&order->status, STACK_END_INTERPRETER);
}

/*
 * Whether to print the native @frame.  Call this once for each native frame, innermost first, since
 * it advances @order.
 */
bool ftrace_interleaving__shows(struct ftrace_interleaving *order, const struct ftrace_frame *frame)
{
	size_t at = order->next;

	if (!order->chain)
		return true;
	/* interp_stack__merge() may have subtracted 1 from the first address in the chain. */
	if (at == order->nr || frame->ip - order->chain[at] > (at ? 0 : 1))
		return false;
	order->next++;
	/*
	 * As in interp__is_stub(), omit Python's trampolines: frames that are in no file and
	 * directly follow a Python frame.
	 */
	return frame->file || interp__hide || !at || !interp__is_python(order->chain[at - 1]);
}

/* Prints the interpreter frames that follow the native frame that was printed last. */
void ftrace_interleaving__print_callers(struct ftrace_interleaving *order, bool srcline, FILE *fp)
{
	while (order->next < order->nr && interp__is_address(order->chain[order->next])) {
		u64 ip = order->chain[order->next++];
		struct map *map = interp__map(ip);
		struct symbol *sym = map ? map__find_symbol(map, map__map_ip(map, ip)) : NULL;
		char *source = sym && srcline ? interp__srcline(map__map_ip(map, ip)) : NULL;

		/* Both names are escaped already. */
		fprintf(fp, "\t%s", sym ? sym->name : "[unknown]");
		if (source && source != SRCLINE_UNKNOWN)
			fprintf(fp, " at %s", source);
		fprintf(fp, " (%s)\n", map ? dso__long_name(map__dso(map)) : "[unknown]");
		zfree_srcline(&source);
	}
}
