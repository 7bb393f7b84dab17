// SPDX-License-Identifier: GPL-2.0
/*
 * Collect the user stacks of threads that are still in the kernel.
 *
 * A thread normally writes its stack when it returns to user space.  A thread that sleeps may
 * not return before the recording ends, so perf asks the kernel to walk its stack remotely.
 */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <internal/lib.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/unwind_user.h>

#include "accessors.h"
#include "deferred/collect.h"
#include "deferred/tally.h"
#include "evlist.h"
#include "evsel.h"
#include "mmap.h"
#include "time-utils.h"

/*
 * Stop retrying a collection after this long.  If new samples keep a ring buffer full, it may
 * never have room for the stacks.
 */
#define MAX_SECONDS	10
/*
 * For the first seconds of retrying, tell the ioctl not to wait for a side table that is still
 * being made, so that perf can read the ring buffers in the meantime.
 */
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

		/* One ioctl collects the stacks for all the events with the same cgroup. */
		if (fd < 0 || (last && last->cgrp == evsel->cgrp))
			continue;
		if (ioctl(fd, PERF_EVENT_IOC_DEFERRED_FLUSH, flags))
			return -errno;
		last = evsel;
	}
	return 0;
}

/**
 * evlist__collect_stacks - have the kernel write the pending user stacks, without blocking
 * @evlist: The events, which must be open and mapped.
 *
 * Return: 0 if all the stacks were written, or else:
 * * -ENOBUFS - the remaining stacks do not fit until the ring buffers have been read.
 * * -EAGAIN - some stacks must wait for a side table, a file or a lock.
 * * -ENOTTY - this kernel cannot collect stacks.
 */
int evlist__collect_stacks(struct evlist *evlist)
{
	return flush(evlist, PERF_DEFERRED_FLUSH_NOWAIT);
}

/**
 * evlist__collect_all_stacks - collect the pending user stacks, retrying until all are written
 * @evlist: The events, which must be open and mapped.
 * @drain: Reads the ring buffers between attempts.  It is not called after the last stacks
 *	are written.
 * @data: Passed to @drain.
 *
 * It is no error if some stacks cannot be collected: readers report their samples as lacking a
 * stack.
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
			stack_tally__add(map, pos);
			err = write(data, header, first);
			if (!err && first < header->size)
				err = write(data, ring, header->size - first);
		}
		pos += header->size;
	}
	return err;
}

/**
 * evlist__peek_stacks - copy the unread records of user stacks without consuming anything
 * @evlist: The events, which must be open and mapped.
 * @write: Gets the bytes of each record, in two pieces if the record wraps around.
 * @data: Passed to @write.
 *
 * When perf record switches to a new output file, this adds the stacks that the old file's
 * samples still lack.  Reading the whole ring buffers instead would add more samples whose stacks
 * are still to come.
 *
 * Return: 0, or the error of @write.
 */
int evlist__peek_stacks(struct evlist *evlist, int (*write)(void *data, void *buf, size_t size),
			void *data)
{
	struct mmap *rings = evlist__ring_buffers(evlist);
	int err = 0;

	for (int i = 0; !err && rings && i < evlist__core(evlist)->nr_mmaps; i++) {
		if (rings[i].core.base)
			err = mmap__peek_stacks(&rings[i], write, data);
	}
	return err;
}
