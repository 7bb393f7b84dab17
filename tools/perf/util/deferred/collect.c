// SPDX-License-Identifier: GPL-2.0
/* Getting the user stacks of the threads that are still in the kernel. */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <internal/lib.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/unwind_user.h>

#include "deferred-collect.h"
#include "evlist.h"
#include "evsel.h"
#include "mmap.h"
#include "time-utils.h"

/* A buffer that samples keep full may never have room. */
#define MAX_SECONDS	10
/* Until then the buffers are read while side tables are made. */
#define NOWAIT_SECONDS	2

static int evsel__any_fd(struct evsel *evsel)
{
	struct xyarray *fds = evsel->core.fd;

	for (size_t i = 0; fds && i < fds->entries; i++) {
		const int *fd = xyarray__entry(fds, i / fds->max_y, i % fds->max_y);

		if (*fd >= 0)
			return *fd;
	}
	return -1;
}

static int flush(struct evlist *evlist, unsigned long flags)
{
	struct evsel *evsel, *last = NULL;

	evlist__for_each_entry(evlist, evsel) {
		int fd = evsel->core.attr.defer_callchain ? evsel__any_fd(evsel) : -1;

		/* One call serves all the events with the same cgroup. */
		if (fd < 0 || (last && last->cgrp == evsel->cgrp))
			continue;
		if (ioctl(fd, PERF_EVENT_IOC_DEFERRED_FLUSH, flags))
			return -errno;
		last = evsel;
	}
	return 0;
}

/**
 * evlist__collect_stacks - have the kernel write the stacks that are outstanding
 * @evlist: Open and mapped.
 *
 * Return: 0, or else:
 * * -ENOBUFS - the rest must wait until the ring buffers have been read.
 * * -EAGAIN  - some must wait for a side table, a file or a lock.
 * * -ENOTTY  - this kernel cannot do it.
 */
int evlist__collect_stacks(struct evlist *evlist)
{
	return flush(evlist, PERF_DEFERRED_FLUSH_NOWAIT);
}

/**
 * evlist__collect_all_stacks - the same, for more stacks than the buffers may hold
 * @evlist: Open and mapped.
 * @drain: Reads the ring buffers.  Not called after the last stacks are written.
 * @data: For @drain.
 *
 * Stacks that cannot be had are no error: readers count their samples.
 *
 * Return: 0, or the negative result of @drain.
 */
int evlist__collect_all_stacks(struct evlist *evlist, int (*drain)(void *data), void *data)
{
	u64 start = rdclock(), seconds = 0;

	while (seconds < MAX_SECONDS) {
		int err = flush(evlist, seconds < NOWAIT_SECONDS ? PERF_DEFERRED_FLUSH_NOWAIT : 0);

		if (err == -EAGAIN)
			usleep(10 * USEC_PER_MSEC);
		else if (err != -ENOBUFS)
			break;

		err = drain(data);
		if (err < 0)
			return err;
		seconds = (rdclock() - start) / NSEC_PER_SEC;
	}
	return 0;
}

static int mmap__peek_stacks(struct mmap *map, int (*write)(void *data, void *buf, size_t size),
			     void *data)
{
	u64 head = perf_mmap__read_head(&map->core), pos = map->core.prev;
	void *ring = map->core.base + page_size;
	int err = 0;

	while (!err && pos < head) {
		size_t offset = pos & map->core.mask;
		struct perf_event_header *header = ring + offset;
		size_t first = min_t(size_t, header->size, map->core.mask + 1 - offset);

		if (!header->size)
			break;
		if (header->type == PERF_RECORD_CALLCHAIN_DEFERRED) {
			err = write(data, header, first);
			if (!err && first < header->size)
				err = write(data, ring, header->size - first);
		}
		pos += header->size;
	}
	return err;
}

/**
 * evlist__peek_stacks - copy the unread stacks, and leave the ring buffers as they are
 * @evlist: Open and mapped.
 * @write: Takes the records' bytes.
 * @data: For @write.
 *
 * For a file that is being closed while sampling goes on.  To read everything would
 * bring in more samples whose stacks are still to come.
 *
 * Return: 0, or the error of @write.
 */
int evlist__peek_stacks(struct evlist *evlist, int (*write)(void *data, void *buf, size_t size),
			void *data)
{
	int err = 0;

	for (int i = 0; !err && evlist->mmap && i < evlist->core.nr_mmaps; i++) {
		if (evlist->mmap[i].core.base)
			err = mmap__peek_stacks(&evlist->mmap[i], write, data);
	}
	return err;
}
