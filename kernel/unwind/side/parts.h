/* SPDX-License-Identifier: GPL-2.0 */
/* Tables for 4 KiB parts of a file, which are used until the table for the whole file is ready. */
#ifndef _KERNEL_UNWIND_SIDE_PARTS_H
#define _KERNEL_UNWIND_SIDE_PARTS_H

#include <linux/limits.h>
#include <linux/wait.h>
#include <linux/xarray.h>
#include <uapi/linux/unwind_side.h>

struct side_table;

/* Passed instead of the index of a part, to ask for the table of the whole file only. */
#define SIDE_NO_PART	ULONG_MAX

/**
 * struct side_parts - the parts of one requested file
 * @tables: Indexed by part.  An entry is the part's table, with a reference, or an XArray value
 *	if a walk has asked for the part and no table has come.  The XArray's lock also protects
 *	the other fields.
 * @nr: How many entries @tables has.
 * @newest: The index of the part that a walk has asked for last.
 * @served: The supplier has called UNWIND_SIDE_IOC_NEXT_PART, which shows that it makes partial
 *	tables for this file.
 * @busy: A part has been requested, and the supplier has not found the queue of parts empty
 *	since then.
 * @progress_at: When the supplier last asked which part is wanted or delivered one, or when a
 *	walk made a request while @busy was clear.  By ktime_get_ns().
 * @wanted: Where the supplier polls for parts that are wanted.
 *
 * All functions need task context, and none sleeps.
 */
struct side_parts {
	struct xarray		tables;
	unsigned int		nr;
	unsigned long		newest;
	bool			served;
	bool			busy;
	u64			progress_at;
	wait_queue_head_t	wanted;
};

/* The index of the part that has the code at offset @pos of a file */
static inline unsigned long side_part_index(u64 pos)
{
	return pos / UNWIND_SIDE_PART_SIZE;
}

void side_parts_init(struct side_parts *parts);
void side_parts_destroy(struct side_parts *parts);
struct side_table *side_parts_get(struct side_parts *parts, unsigned long index);
u64 side_parts_deadline(struct side_parts *parts, unsigned long index, bool only_if_served);
bool side_parts_any_wanted(struct side_parts *parts);
int side_parts_next(struct side_parts *parts, unsigned long *index);
int side_parts_add(struct side_parts *parts, unsigned long index, struct side_table *table);

#endif /* _KERNEL_UNWIND_SIDE_PARTS_H */
