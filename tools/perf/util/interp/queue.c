// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the strings of functions from the kernel's name queue, and makes a record of each.
 *
 * The kernel queues a function before it writes a stack that refers to it.  So reading the queue
 * after the ring buffers yields every name that the stacks in those buffers need.  A process has at
 * most one queue.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/unwind_generated.h>
#include <linux/zalloc.h>

#include "functions.h"
#include "interp.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/synthetic-events.h"

/* The limit on memory for functions, in a command such as perf top that may run indefinitely */
#define MAX_LOADED	(256 << 20)

/**
 * struct queue - the open name queue
 * @fd: Its descriptor.
 * @kept: If the output will be rotated: a stream that gets a copy of each record.
 * @kept_bytes: The contents of that stream, once it has been flushed.
 * @kept_size: Their size.
 * @function: The function that is being turned into a record.
 * @record: That record.
 * @entries: What has been read from the kernel.
 */
static struct queue {
	int				fd;
	FILE				*kept;
	char				*kept_bytes;
	size_t				kept_size;
	struct interp_description	function;
	u64				record[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
	u64				entries[UNWIND_INTERP_QUEUE_SIZE / sizeof(u64)];
} *queue;

/* Opens the name queue of @supplier, if the user wants it and the kernel has such queues. */
void interp_queue__open(int supplier)
{
	int fd = interp__enabled ? ioctl(supplier, UNWIND_INTERP_IOC_QUEUE, 0) : -1;

	if (fd >= 0)
		queue = zalloc(sizeof(*queue));
	if (queue) {
		queue->fd = fd;
		return;
	}
	if (interp__enabled && errno != ENOTTY)
		pr_warning("WARNING: No Python or PHP frames: %m.\n");
	if (fd >= 0)
		close(fd);
}

void interp_queue__close(void)
{
	if (!queue)
		return;
	if (queue->kept)
		fclose(queue->kept);
	free(queue->kept_bytes);
	interp_functions__forget_records();
	close(queue->fd);
	zfree(&queue);
}

/* Returns the descriptor, which is readable when the queue needs to be read soon, or -1. */
int interp_queue__fd(void)
{
	return queue ? queue->fd : -1;
}

/* Asks for the frames of interpreters in @evlist's stacks, once it and the queue are both open. */
void interp_queue__attach(struct evlist *evlist)
{
	struct evsel *evsel;

	if (!queue)
		return;
	evlist__for_each_entry(evlist, evsel) {
		struct xyarray *fds = evsel->core.attr.defer_callchain ? evsel->core.fd : NULL;

		/* One call covers all of the event's descriptors. */
		for (size_t i = 0; fds && i < fds->entries; i++) {
			const int *fd = xyarray__entry(fds, i / fds->max_y, i % fds->max_y);

			if (*fd >= 0 && !ioctl(*fd, PERF_EVENT_IOC_DEFERRED_INTERP, 1))
				break;
		}
	}
}

/* Makes @queue->record for @entry.  Returns false if the entry is not that of a function. */
static bool make_record(const struct unwind_interp_function *entry, struct evlist *evlist)
{
	enum interp_runtime_id runtime = interp_runtime__of(entry->tag);
	struct interp_description *function = &queue->function;
	union perf_event *record = (void *)queue->record;
	const u8 *strings[UNWIND_INTERP_MAX_STRINGS];
	const struct perf_event_attr *attr;

	strings[0] = entry->bytes;
	for (size_t i = 1; i < ARRAY_SIZE(strings); i++)
		strings[i] = strings[i - 1] + entry->sizes[i - 1];
	function->name.size = 0;
	function->file.size = 0;
	function->nr_rows = 0;
	if (runtime == INTERP_UNKNOWN || (!interp_runtimes[runtime].describe &&
					  entry->sizes[0] > UNWIND_GENERATED_MAX_NAME))
		return false;
	if (!interp_runtimes[runtime].describe)
		interp_function__encode_scopes(record, entry->id, entry->bytes, entry->sizes[0]);
	else if (interp_runtimes[runtime].describe(entry, strings, function))
		interp_function__encode(record, entry->id, runtime, function);
	else
		return false;
	interp_function__abridge(record);

	/*
	 * Give the record the time 0, so that a reader processes it at once, ahead of the samples
	 * that it sorts by time.
	 */
	attr = evlist ? &evlist__first(evlist)->core.attr : NULL;
	if (attr && attr->sample_id_all) {
		const struct perf_sample id = {};

		record->header.size += perf_event__synthesize_id_sample((void *)record +
									record->header.size,
									attr->sample_type, &id);
	}
	return true;
}

/**
 * interp_queue__read - make a record of each function that the kernel has queued
 * @evlist: The records get the sample_id of its first event.  With NULL they get none.
 * @write: Gets each record.
 * @data: Passed to @write.
 *
 * Return: 0, or the error of @write.
 */
int interp_queue__read(struct evlist *evlist, interp_queue__write_t write, void *data)
{
	ssize_t size = queue ? read(queue->fd, queue->entries, sizeof(queue->entries)) : 0;
	const struct unwind_interp_function *entry;
	int err = 0;

	for (ssize_t at = 0; !err && at < size; at += entry->size) {
		union perf_event *record = (void *)queue->record;

		entry = (void *)queue->entries + at;
		if (!make_record(entry, evlist))
			continue;
		if (queue->kept)
			fwrite(record, record->header.size, 1, queue->kept);
		err = write(data, record, record->header.size);
	}
	return err;
}

/*
 * Makes the kernel queue each function again when a walk next meets it, and makes perf write a full
 * record for it rather than an alias.
 */
static void forget(void)
{
	ioctl(queue->fd, UNWIND_INTERP_IOC_FORGET, 0);
	interp_functions__forget_records();
}

/*
 * Starts keeping a copy of each record, which interp_queue__rotate() needs.  Call this before the
 * first read if the output file will be rotated.
 */
void interp_queue__expect_rotation(void)
{
	if (queue)
		queue->kept = open_memstream(&queue->kept_bytes, &queue->kept_size);
}

/**
 * interp_queue__rotate - see to it that a new output file gets the functions that it needs
 * @write: Writes to the new file.
 * @data: Passed to @write.
 *
 * After this call, the kernel queues each function again when a walk next meets it.  But the ring
 * buffers may still hold stacks from before the call, so the new file also gets a copy of the
 * function records of the previous file.
 *
 * Return: 0, or the error of @write.
 */
int interp_queue__rotate(interp_queue__write_t write, void *data)
{
	int err = 0;

	if (!queue)
		return 0;
	forget();
	if (!queue->kept || fflush(queue->kept) || ferror(queue->kept))
		return -ENOMEM;
	if (queue->kept_size)
		err = write(data, queue->kept_bytes, queue->kept_size);
	rewind(queue->kept);
	return err;
}

static int add_function(void *data __maybe_unused, void *record, size_t size __maybe_unused)
{
	return interp_function__add(record);
}

/* Reads the queue, for a command that shows stacks and writes no file.  Returns 0 or -ENOMEM. */
int interp_queue__load(void)
{
	/*
	 * Start afresh when over the limit, since most ids belong to processes that have exited.
	 * The few stacks that are still pending lose their function names.
	 */
	if (queue && interp_functions__bytes() > MAX_LOADED) {
		forget();
		interp_functions__clear();
	}
	return interp_queue__read(NULL, add_function, NULL);
}
