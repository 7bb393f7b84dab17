// SPDX-License-Identifier: GPL-2.0
/*
 * Set up events for "--call-graph sframe" and "--call-graph fp,defer".
 *
 * Both modes ask the kernel for deferred user callchains.  They differ only on a kernel that
 * cannot unwind with SFrame: there "sframe" fails, and "fp,defer" falls back to frame pointers.
 */
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "callchain.h"
#include "debug.h"
#include "deferred/config.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "evsel_config.h"
#include "perf-sys.h"
#include "record.h"
#include "util.h"

#define DEFAULT_DEPTH	1024

/**
 * parse_callchain_sframe - select the mode "sframe"
 * @depth: The text after "sframe,", or NULL for the default depth.
 * @param: Gets the mode and the depth.
 *
 * The depth is not yet checked against the running kernel's limit, because every command parses
 * the perfconfig, including those that record nothing.
 *
 * Return: 0, or -1 after printing an error.
 */
int parse_callchain_sframe(const char *depth, struct callchain_param *param)
{
	unsigned long frames = 0;

	if (depth) {
		char *end;

		frames = strtoul(depth, &end, 0);
		if (!isdigit(*depth) || *end || !frames || frames > UINT16_MAX) {
			pr_err("callchain: Incorrect sframe depth (1 to kernel.unwind_user_max_depth): %s\n",
			       depth);
			return -1;
		}
	}

	param->record_mode = CALLCHAIN_SFRAME;
	param->sframe_depth = frames;
	return 0;
}

/* Return "sframe" or "fp,defer" if @param selects that mode, and NULL for any other mode. */
const char *callchain_param__deferred_mode(const struct callchain_param *param)
{
	if (!param->enabled)
		return NULL;
	if (param->record_mode == CALLCHAIN_SFRAME)
		return "sframe";
	return param->record_mode == CALLCHAIN_FP && param->defer ? "fp,defer" : NULL;
}

/*
 * Put the requested mode and depth in the event's attr.  evlist__config_deferred() later checks
 * them against the running kernel.
 */
void evsel__config_deferred(struct evsel *evsel, const struct callchain_param *param)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	if (!callchain_param__deferred_mode(param) || attr->exclude_callchain_user)
		return;

	evsel->needs_sframe = param->record_mode == CALLCHAIN_SFRAME;
	attr->defer_callchain = 1;
	attr->sample_max_stack = evsel->needs_sframe ? param->sframe_depth : 0;
}

/*
 * Return the depth that the user chose, or 0.  A max-stack term is read directly, because a
 * value that is too large would have been truncated in the attr's 16-bit field.
 */
static unsigned int evsel__chosen_depth(struct evsel *evsel)
{
	struct evsel_config_term *term = evsel__get_config_term(evsel, MAX_STACK);

	return term && term->val.max_stack ? term->val.max_stack :
					     evsel->core.attr.sample_max_stack;
}

static bool kernel_can_defer(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.size = sizeof(attr),
		.disabled = 1,
		.exclude_kernel = 1,
		.defer_callchain = 1,
	};
	int fd = sys_perf_event_open(&attr, 0, -1, -1, 0);

	/*
	 * EINVAL means that the kernel does not know defer_callchain.  Leave any other error to
	 * be reported when the real events are opened.
	 */
	if (fd < 0)
		return errno != EINVAL;
	close(fd);
	return true;
}

/* Configure for a kernel that cannot read SFrame, but may defer frame-pointer walks. */
static int evlist__config_without_sframe(struct evlist *evlist)
{
	bool can_defer = kernel_can_defer();
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		struct perf_event_attr *attr = &evsel->core.attr;

		if (!attr->defer_callchain)
			continue;

		if (evsel->needs_sframe) {
			ui__error("This kernel cannot unwind user stacks with SFrame: it %s.\n"
				  "Boot one that can, or choose another --call-graph mode:\n"
				  "  fp     for programs built with frame pointers\n"
				  "  dwarf  for any program; copies part of the stack into each sample\n"
				  "  lbr    for CPUs that record calls in hardware\n",
				  can_defer ? "has no kernel.unwind_user_max_depth sysctl" :
					      "lacks CONFIG_UNWIND_USER");
			return -EOPNOTSUPP;
		}

		attr->defer_callchain = can_defer;
		attr->sample_max_stack = min_t(unsigned int, evsel__chosen_depth(evsel),
					       sysctl__max_stack());
	}

	if (!can_defer)
		pr_warning("WARNING: This kernel cannot defer callchains (no CONFIG_UNWIND_USER).\n"
			   "Falling back to --call-graph fp: code without frame pointers will have bad stacks.\n");
	return 0;
}

static int evlist__config_depths(struct evlist *evlist, const struct record_opts *opts,
				 unsigned int limit)
{
	size_t ring_size = evlist__mmap_size(opts->mmap_pages) - page_size;
	unsigned int deepest = 0;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		unsigned int depth;

		if (!evsel->core.attr.defer_callchain)
			continue;

		depth = evsel__chosen_depth(evsel) ?: min_t(unsigned int, DEFAULT_DEPTH, limit);
		if (depth > limit) {
			ui__error("%s wants %u frames; kernel.unwind_user_max_depth is %u.\n",
				  evsel__name(evsel), depth, limit);
			return -EOVERFLOW;
		}

		/* Store even the default depth, so that readers of the file know the limit. */
		evsel->core.attr.sample_max_stack = depth;
		deepest = max(deepest, depth);
	}

	if (ring_size <= sizeof(struct perf_record_callchain_deferred) + deepest * sizeof(u64))
		pr_warning("WARNING: A stack of %u frames will not fit in the ring buffer. Raise -m/--mmap-pages.\n",
			   deepest);
	return 0;
}

/* Choose the event that is to receive the records of the user stacks, or NULL if none defers. */
static struct evsel *evlist__stack_receiver(struct evlist *evlist)
{
	struct evsel *evsel, *tracking = evlist__get_tracking_event(evlist);

	/*
	 * Prefer the tracking event, which receives the MMAP and COMM records.  But if the
	 * samples go to an overwritable ring buffer and the tracking event does not, the stacks
	 * must go with the samples, so that both are overwritten together.
	 */
	evlist__for_each_entry(evlist, evsel) {
		if (evsel->core.attr.defer_callchain &&
		    evsel->core.attr.write_backward == tracking->core.attr.write_backward)
			return tracking;
	}
	return evlist__first_deferring(evlist);
}

/*
 * Have perf woken when the default ring buffer is a quarter full, and not half.  These stacks
 * take more room than those of "fp", so in a burst the rest of the buffer would fill sooner.
 */
static void evsel__wake_early(struct evsel *evsel, const struct record_opts *opts)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	if (opts->mmap_pages != UINT_MAX || attr->watermark || attr->wakeup_events)
		return;
	attr->watermark = 1;
	attr->wakeup_watermark = (evlist__mmap_size(opts->mmap_pages) - page_size) / 4;
}

/**
 * evlist__config_deferred - adapt the deferring events to the running kernel
 * @evlist: The events, after evlist__config() and before they are opened.
 * @opts: Gives the size of the ring buffers.
 *
 * Return: 0, or a negative error, which has been explained to the user.
 */
int evlist__config_deferred(struct evlist *evlist, const struct record_opts *opts)
{
	struct evsel *evsel, *receiver;
	int err, limit;

	if (!evlist__first_deferring(evlist))
		return 0;

	if (sysctl__read_int("kernel/unwind_user_max_depth", &limit))
		err = evlist__config_without_sframe(evlist);
	else
		err = evlist__config_depths(evlist, opts, limit);

	/* Every event with defer_output gets a copy of each stack, so set it on only one. */
	receiver = evlist__stack_receiver(evlist);
	evlist__for_each_entry(evlist, evsel) {
		evsel->core.attr.defer_output = evsel == receiver;
		evsel__wake_early(evsel, opts);
	}
	return err;
}

/* Whether evlist__config() will set up a deferred mode for some event. */
bool evlist__will_defer(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		struct evsel_config_term *term = evsel__get_config_term(evsel, CALLGRAPH);
		const char *mode = term ? term->val.str : NULL;

		if (mode ? strstarts(mode, "sframe") || !strcmp(mode, "fp,defer") :
		    !!callchain_param__deferred_mode(&callchain_param))
			return true;
	}
	return false;
}
