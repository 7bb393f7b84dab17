// SPDX-License-Identifier: GPL-2.0
/*
 * Function names for code that a program has replaced with a copy in anonymous memory.
 *
 * The kernel records such a mapping as anonymous.  Once a worker has found the original file,
 * perf writes an ordinary MMAP2 record for that file, so that any reader of the recording has
 * the names.  The record's time is later than that of the kernel's record, and earlier than that
 * of any mapping that replaces the code.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/synthetic-events.h"
#include "util/time-utils.h"
#include "../sframe.h"
#include "moved.h"

/* Creates the log.  Returns the descriptor to which workers append, or -1 with errno set. */
int sframe_moved_log__open(struct sframe_moved_log *log)
{
	log->fd = memfd_create("perf-sframe", MFD_CLOEXEC);
	return log->fd < 0 || fcntl(log->fd, F_SETFL, O_APPEND) ? -1 : log->fd;
}

static u64 time_of(const struct sframe_moved_note *note, const struct perf_event_attr *attr)
{
	struct timespec now;

	if (!attr->use_clockid || clock_gettime(attr->clockid, &now))
		return note->range.since;
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec - (rdclock() - note->checked_at);
}

/**
 * sframe_moved_log__next - make the record for the next note
 * @log: From sframe_supply__moved().  May be NULL.
 * @evlist: The record gets the sample_id of its first event.  With NULL it gets none.
 *
 * Return: The record, which lasts until the next call; or NULL.
 */
union perf_event *sframe_moved_log__next(struct sframe_moved_log *log, struct evlist *evlist)
{
	const struct perf_event_attr *attr = evlist ? &evlist__first(evlist)->core.attr : NULL;
	struct sframe_moved_note note;
	union perf_event *event;
	size_t size;

	do {
		if (!log || preadn(log->fd, &note, sizeof(note),
				   log->nr_read * sizeof(note)) != sizeof(note))
			return NULL;
	} while (log->nr_read++ < log->nr_old && !sframe_moved__is_mapped(&note.range));

	event = (void *)log->record;
	event->mmap2 = note.mmap2;
	size = offsetof(struct perf_record_mmap2, filename) +
	       PERF_ALIGN(strlen(note.mmap2.filename) + 1, sizeof(u64));
	if (attr && attr->sample_id_all) {
		const struct perf_sample id = {
			.pid = note.mmap2.pid, .tid = note.mmap2.tid, .time = time_of(&note, attr),
		};

		size += perf_event__synthesize_id_sample((void *)event + size, attr->sample_type,
							 &id);
	}
	event->header.size = size;
	return event;
}

/*
 * Starts again from the first note, for a new output file.  Notes whose mappings have gone are
 * then skipped.  @log may be NULL.
 */
void sframe_moved_log__rewind(struct sframe_moved_log *log)
{
	if (!log)
		return;
	log->nr_old = max(log->nr_old, log->nr_read);
	log->nr_read = 0;
}
