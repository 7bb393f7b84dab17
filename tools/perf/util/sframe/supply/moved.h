/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_MOVED_H
#define __PERF_SFRAME_MOVED_H

#include <linux/unwind_side.h>
#include <perf/event.h>

#include "../convert/convert.h"

/**
 * struct sframe_moved_note - a worker's report that a mapping holds a copy of a file's code
 * @range: The mapping.
 * @checked_at: A time, by rdclock(), at which the mapping is known to have held that code.
 * @mmap2: The record that the kernel would have written if the file had been mapped there.  It
 *	still lacks its header.size and its sample_id.
 */
struct sframe_moved_note {
	struct unwind_side_range	range;
	u64				checked_at;
	struct perf_record_mmap2	mmap2;
};

/**
 * struct sframe_moved_log - a memfd to which workers append notes, and which perf reads
 * @fd: The memfd.
 * @nr_read: The number of notes that perf has read for the present output file.
 * @nr_old: The number of notes that were read for an earlier output file.  Their mappings may have
 *	gone since.
 * @record: The last record that sframe_moved_log__next() made, with room for any sample_id.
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
