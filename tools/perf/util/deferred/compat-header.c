// SPDX-License-Identifier: GPL-2.0
/*
 * Write the header of a joined recording so that older versions of perf can read it.
 *
 * The attrs must no longer ask for deferred callchains.  Also, up to Linux 6.2, perf refuses an
 * attr that is longer than its own, so the newer fields are left out if they are all zero.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "deferred/compat-header.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "header.h"
#include "session.h"
#include "sframe/sframe.h"

#define OLD_SIZE	PERF_ATTR_SIZE_VER7
/*
 * Marks an attr whose callchains were deferred before they were joined.  The value is
 * "deferred" in ASCII.  It is stored in sig_data, which nothing reads unless sigtrap is set.
 */
#define MERGED_MARK	0x6465666572726564ULL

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

/* Whether the user callchains of @evsel were deferred, and then joined by perf inject. */
bool evsel__was_merged(const struct evsel *evsel)
{
	return evsel->core.attr.sig_data == MERGED_MARK && !evsel->core.attr.sigtrap;
}

/*
 * For a recording with deferred callchains, perf makes up names for functions that have no symbol.
 * Enable those names also for the output of "perf inject --merge-callchains", whose callchains are
 * no longer deferred.  Call this before the first sample.
 */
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

/*
 * Copy the PERF_RECORD_HEADER_ATTR of a pipe to @out, in the form for older readers.  @out must
 * have room for any event.
 */
void perf_event__make_attr_compat(const union perf_event *event, union perf_event *out)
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

/*
 * Make the header describe one uncompressed file without deferred callchains.  Call this after
 * the last event, and before the header is written.
 */
void perf_session__make_header_compat(struct perf_session *session)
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

/**
 * perf_file__shorten_attrs - drop the newer fields from the attrs of a file, if all are zero
 * @fd: A file whose header this perf has just written.  Nothing else in the file moves.
 *
 * Return: 0 or a negative error.
 */
int perf_file__shorten_attrs(int fd)
{
	const size_t size = OLD_SIZE + sizeof(struct perf_file_section);
	struct perf_file_header header;
	struct file_attr entry;
	u64 i, nr;
	int err;

	/* Output that cannot be read back, such as /dev/null, is left as it is. */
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
