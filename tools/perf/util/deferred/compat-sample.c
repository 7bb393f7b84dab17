// SPDX-License-Identifier: GPL-2.0
/*
 * Write joined samples so that versions of perf without deferred callchains can read them.
 *
 * Those versions cannot read a stack's status, from which perf makes labels such as
 * "[incomplete:depth]" (see status.h).  So each label is written as a kernel frame at a made-up
 * address, and a PERF_RECORD_KSYMBOL gives that address the label's name.
 *
 * The frames of interpreters have made-up addresses already, and are named in the same way.
 */
#include <string.h>

#include <linux/kernel.h>

#include "callchain.h"
#include "deferred/compat-sample.h"
#include "deferred/merge.h"
#include "deferred/rewrite.h"
#include "deferred/status.h"
#include "event.h"
#include "evsel.h"
#include "interp/interp.h"
#include "sample.h"
#include "synthetic-events.h"

/* A label's address is LABEL_BASE plus its reason code.  No architecture has code there. */
#define LABEL_BASE	0xdead5f0000000000ULL

/*
 * Fill @words with the entries that label a stack with @status, to be appended to its
 * callchain.  Returns the number of entries, which is 0 if the stack needs no label.
 */
int stack_end__label_words(u16 status, u64 words[MAX_LABEL_WORDS])
{
	u8 labels[MAX_STACK_LABELS];
	int nr = stack_end__get_labels(status, labels);

	words[0] = PERF_CONTEXT_KERNEL;
	for (int i = 0; i < nr; i++)
		words[1 + i] = LABEL_BASE + labels[i];
	return nr ? 1 + nr : 0;
}

/*
 * Put each run of an interpreter's frames in the joined @chain between PERF_CONTEXT_KERNEL and
 * PERF_CONTEXT_USER.
 */
static void mark_interp_frames(struct ip_callchain *chain)
{
	u64 from = chain->nr, to = chain->nr;

	for (u64 i = 1; i < chain->nr; i++)
		to += interp__is_address(chain->ips[i]) != interp__is_address(chain->ips[i - 1]);
	if (to > DEFERRED_CHAIN_SIZE / sizeof(u64) - 1)
		return;

	for (chain->nr = to; to > from;) {
		u64 ip = chain->ips[--from];

		chain->ips[--to] = ip;
		if (interp__is_address(ip) != interp__is_address(chain->ips[from - 1]))
			chain->ips[--to] = interp__is_address(ip) ? PERF_CONTEXT_KERNEL :
								    PERF_CONTEXT_USER;
	}
}

/**
 * perf_sample__make_compat - make the event that an older reader gets for a sample
 * @sample: A sample that has been joined with its user stack.
 * @event: The event that @sample was parsed from.
 * @out: Gets the new event.  Must have %PERF_SAMPLE_MAX_SIZE bytes.
 *
 * Return: true if @out is set; the caller must then name its labels with
 * perf_event__name_label().  false if @event is to be written unchanged.
 */
bool perf_sample__make_compat(struct perf_sample *sample, const union perf_event *event,
			      union perf_event *out)
{
	const struct ip_callchain *old = sample->recorded_callchain ?: sample->callchain;
	u64 words[MAX_LABEL_WORDS], *end;
	struct ip_callchain *chain;
	size_t size;
	u16 status;

	if (!sample->stack_status && !sample->recorded_callchain)
		return false;
	if (sample->recorded_callchain)
		mark_interp_frames(sample->callchain);
	/* Truncating the stack changes its status, and the new label needs room too. */
	do {
		status = sample->stack_status;
		size = stack_end__label_words(status, words) * sizeof(u64);
		if (!perf_sample__rewrite(sample, event, out, size))
			return false;
	} while (status != sample->stack_status);

	chain = (void *)out + ((const void *)old - (const void *)event);
	end = &chain->ips[chain->nr];
	memmove((void *)end + size, end, (void *)out + out->header.size - (void *)end);
	memcpy(end, words, size);
	chain->nr += size / sizeof(u64);
	out->header.size += size;
	return true;
}

/**
 * perf_event__name_label - make an event that names one of a sample's labels
 * @out: Gets a PERF_RECORD_KSYMBOL, which must be written before the sample.
 * @named: An array, indexed by label, of the labels that have been named.  It is updated.
 * @sample: The joined sample.
 * @evsel: The event that took @sample.
 *
 * Return: true if @out is set.  A sample can have several labels, so call this until it returns
 * false.
 */
bool perf_event__name_label(union perf_event *out, bool *named, const struct perf_sample *sample,
			    const struct evsel *evsel)
{
	struct perf_record_ksymbol *symbol = &out->ksymbol;
	size_t size = offsetof(typeof(*symbol), name);
	u8 labels[MAX_STACK_LABELS];
	int nr = stack_end__get_labels(sample->stack_status, labels);

	while (nr && named[labels[nr - 1]])
		nr--;
	if (!nr)
		return false;
	named[labels[nr - 1]] = true;

	*symbol = (struct perf_record_ksymbol) {
		.header.type = PERF_RECORD_KSYMBOL,
		.addr = LABEL_BASE + labels[nr - 1],
		.len = 1,
		.ksym_type = PERF_RECORD_KSYMBOL_TYPE_OOL,
	};
	size += PERF_ALIGN(1 + strlen(stack_end__label(labels[nr - 1], symbol->name)), sizeof(u64));
	if (evsel->core.attr.sample_id_all)
		size += perf_event__synthesize_id_sample((void *)out + size,
							 evsel->core.attr.sample_type, sample);
	symbol->header.size = size;
	return true;
}

/**
 * perf_sample__name_interp_frames - write the events that name an interpreter's frames
 * @sample: The joined sample, which must be written after them.
 * @evsel: The event that took @sample.
 * @write: Writes an event.
 * @tool: Passed to @write.
 *
 * Return: 0, or the error of @write.
 */
int perf_sample__name_interp_frames(const struct perf_sample *sample, const struct evsel *evsel,
				    int (*write)(const struct perf_tool *, union perf_event *),
				    const struct perf_tool *tool)
{
	static u64 buf[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
	union perf_event *event = (void *)buf;
	int err = 0;

	for (u64 i = 0; !err && i < sample->callchain->nr; i++) {
		size_t size = interp__make_ksymbol(sample->callchain->ips[i], event);

		if (!size)
			continue;
		if (evsel->core.attr.sample_id_all)
			size += perf_event__synthesize_id_sample((void *)event + size,
								 evsel->core.attr.sample_type,
								 sample);
		event->header.size = size;
		err = write(tool, event);
	}
	return err;
}
