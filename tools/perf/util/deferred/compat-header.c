// SPDX-License-Identifier: GPL-2.0
/*
 * What older readers need of a recording whose callchains have been merged.
 *
 * They know no status.  So the labels of a stack that is not whole become frames of the
 * kernel, and a PERF_RECORD_KSYMBOL gives each its name.
 *
 * Up to Linux 6.2, perf refuses an attr that is longer than its own.  So the fields
 * that came later are left out, if they are unused.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "callchain.h"
#include "deferred-merge.h"
#include "deferred-plain.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "header.h"
#include "sample.h"
#include "session.h"
#include "sframe/sframe.h"
#include "stack-end.h"
#include "synthetic-events.h"

#define OLD_SIZE	PERF_ATTR_SIZE_VER7
/* Plus the reason.  No architecture has code there. */
#define LABEL_BASE	0xdead5f0000000000ULL
/* "deferred" in ASCII.  It goes in sig_data, which nothing reads unless sigtrap is set. */
#define MERGED_MARK	0x6465666572726564ULL

/* Returns how many words are to end the callchain of a stack with @status. */
int stack_end__label_words(u16 status, u64 words[MAX_LABEL_WORDS])
{
	u8 labels[MAX_STACK_LABELS];
	int nr = stack_end__get_labels(status, labels);

	words[0] = PERF_CONTEXT_KERNEL;
	for (int i = 0; i < nr; i++)
		words[1 + i] = LABEL_BASE + labels[i];
	return nr ? 1 + nr : 0;
}

/**
 * perf_sample__make_plain - make the event that an older reader is to get for a sample
 * @sample: Has been merged with its stack.
 * @event: What it was parsed from.
 * @out: %PERF_SAMPLE_MAX_SIZE bytes.
 *
 * Return: Whether @out is set.  If so, and the stack is labelled, that needs its name.
 */
bool perf_sample__make_plain(struct perf_sample *sample, const union perf_event *event,
			     union perf_event *out)
{
	const struct ip_callchain *old = sample->recorded_callchain ?: sample->callchain;
	u64 words[MAX_LABEL_WORDS], *end;
	struct ip_callchain *chain;
	size_t size;
	u16 status;

	if (!sample->stack_status && !sample->recorded_callchain)
		return false;
	/* A stack that has to be cut needs room for one more label. */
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
 * perf_event__name_label - make an event that names a label, to be written before its sample
 * @out: Takes it.
 * @named: By label: whether the file has such an event.  Is kept up to date.
 * @sample: Has a status.
 * @evsel: Its event.
 *
 * Return: Whether @out is set.  If so, the sample may have another label that needs a name.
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

static bool is_old_enough(const void *attr, size_t size)
{
	return size > OLD_SIZE && !memchr_inv(attr + OLD_SIZE, 0, size - OLD_SIZE);
}

static void clear_deferral(struct perf_event_attr *attr)
{
	if (attr->defer_callchain && !attr->sigtrap)
		attr->sig_data = MERGED_MARK;
	attr->defer_callchain = 0;
	attr->defer_output = 0;
}

/* Whether its user callchains were deferred, until perf inject merged them. */
bool evsel__was_merged(const struct evsel *evsel)
{
	return evsel->core.attr.sig_data == MERGED_MARK && !evsel->core.attr.sigtrap;
}

/* Has a merged file's stripped functions named.  Call it before the first sample. */
void perf_session__name_merged(struct perf_session *session)
{
	struct evsel *evsel;

	if (!session->evlist)
		return;
	evlist__for_each_entry(session->evlist, evsel) {
		if (evsel__was_merged(evsel))
			sframe_symbols__enable();
	}
}

/* For the PERF_RECORD_HEADER_ATTR of a pipe.  @out has room for any event. */
void perf_event__make_attr_plain(const union perf_event *event, union perf_event *out)
{
	struct perf_event_attr *attr = &out->attr.attr;
	size_t room = event->header.size - sizeof(event->header);

	memcpy(out, event, event->header.size);
	if (room < PERF_ATTR_SIZE_VER0 || attr->size > room)
		return;

	clear_deferral(attr);
	if (is_old_enough(attr, attr->size)) {
		memmove((void *)attr + OLD_SIZE, (void *)attr + attr->size, room - attr->size);
		out->header.size -= attr->size - OLD_SIZE;
		attr->size = OLD_SIZE;
	}
}

/* After the last event, and before the header is written. */
void perf_session__make_header_plain(struct perf_session *session)
{
	struct evsel *evsel;

	evlist__for_each_entry(session->evlist, evsel)
		clear_deferral(&evsel->core.attr);
	perf_header__clear_feat(&session->header, HEADER_COMPRESSED);
	perf_header__clear_feat(&session->header, HEADER_DIR_FORMAT);
}

struct file_attr {
	struct perf_event_attr		attr;
	struct perf_file_section	ids;
};

static int transfer(ssize_t done, size_t wanted)
{
	return done == (ssize_t)wanted ? 0 : done < 0 ? -errno : -EIO;
}

static int read_attr(int fd, const struct perf_file_header *header, u64 i, struct file_attr *entry)
{
	off_t pos = header->attrs.offset + i * sizeof(*entry);

	return transfer(pread(fd, entry, sizeof(*entry), pos), sizeof(*entry));
}

/* For a file whose header this perf has just written.  Nothing else in it moves. */
int perf_file__shorten_attrs(int fd)
{
	const size_t size = OLD_SIZE + sizeof(struct perf_file_section);
	struct perf_file_header header;
	struct file_attr entry;
	u64 i, nr;
	int err;

	/* Such as /dev/null. */
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return 0;

	nr = header.attrs.size / sizeof(entry);
	for (i = 0; i < nr; i++) {
		err = read_attr(fd, &header, i, &entry);
		if (err || !is_old_enough(&entry.attr, sizeof(entry.attr)))
			return err;
	}

	for (i = 0; i < nr; i++) {
		err = read_attr(fd, &header, i, &entry);
		entry.attr.size = OLD_SIZE;
		memmove((void *)&entry + OLD_SIZE, &entry.ids, sizeof(entry.ids));
		err = err ?: transfer(pwrite(fd, &entry, size, header.attrs.offset + i * size),
				      size);
		if (err)
			return err;
	}

	header.attr_size = size;
	header.attrs.size = nr * size;
	return transfer(pwrite(fd, &header, sizeof(header), 0), sizeof(header));
}
