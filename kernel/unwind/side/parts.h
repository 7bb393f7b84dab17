/* SPDX-License-Identifier: GPL-2.0 */
/* Tables for single pages of a file, which stand in until the table of the whole file is ready. */
#ifndef _KERNEL_UNWIND_SIDE_PARTS_H
#define _KERNEL_UNWIND_SIDE_PARTS_H

#include <linux/limits.h>
#include <linux/wait.h>
#include <linux/xarray.h>
#include <uapi/linux/unwind_side.h>

struct side_table;

/* In place of the index of a part: only the whole table will do. */
#define SIDE_NO_PART	ULONG_MAX

/**
 * struct side_parts - the parts of one requested file
 * @tables: By the index of the part: its table with a reference, or a value entry if a walk
 *	has asked for it.  Its lock protects the other fields too.
 * @nr: How many entries @tables has.
 * @newest: The index of the part that a walk has asked for last.
 * @served: The supplier has asked which part is wanted, so it makes parts of this file.
 * @busy: The supplier owes a part, and has since @progress_at.
 * @progress_at: When the supplier last asked or answered, or when a part came to be wanted
 *	while it owed none.  By ktime_get_ns().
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
