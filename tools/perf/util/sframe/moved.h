/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_MOVED_H
#define __PERF_SFRAME_MOVED_H

#include <perf/event.h>

#include "internal.h"

/**
 * struct sframe_moved_note - a worker's word to perf that some code is a copy of a file's
 * @range: The mapping that has the code.
 * @checked_at: A time, by rdclock(), until after which that did not change.
 * @mmap2: The record that mapping the file there would have made, but for its size and its end.
 */
struct sframe_moved_note {
	struct unwind_side_range	range;
	u64				checked_at;
	struct perf_record_mmap2	mmap2;
};

/**
 * struct sframe_moved_log - a file in memory, to which workers append notes
 * @fd: The file.
 * @nr_read: How many notes perf has had.
 * @nr_old: How many of those were for an earlier output file, and may be out of date.
 * @record: The one that was made last, with room for any sample_id.
 */
struct sframe_moved_log {
	int	fd;
	u64	nr_read;
	u64	nr_old;
	u64	record[sizeof(struct perf_record_mmap2) / sizeof(u64) + 6];
};

/* moved-log.c */
int sframe_moved_log__open(struct sframe_moved_log *log);

/* moved.c */
int sframe_moved__get(int fd, const struct unwind_side_range *range, int log,
		      struct sframe_tables *tables);
bool sframe_moved__is_mapped(const struct unwind_side_range *range);

#endif /* __PERF_SFRAME_MOVED_H */
