/* SPDX-License-Identifier: GPL-2.0 */
/* One side table, in memory that the kernel owns. */
#ifndef _KERNEL_UNWIND_SIDE_TABLE_H
#define _KERNEL_UNWIND_SIDE_TABLE_H

#include <linux/refcount.h>
#include <linux/sframe.h>
#include <linux/types.h>
#include <uapi/linux/unwind_side.h>

struct file;

/**
 * struct side_table - the table that a supplier has given for a file
 * @users: Counts the entry in the store, and the walks that are not atomic.
 * @rcu: Delays the freeing, since an atomic walk takes no reference.
 * @file: A shmem file that holds the main table, followed by the extra table.
 * @main: The decoder's state for the main table.  A walk must copy this into its &struct
 *	unwind_side before use, since the read callback looks for the reader there.
 * @extra: The same for the extra table.  Its size is 0 if there is no extra table.
 * @extra_reg: The register that the extra table tracks.
 * @index: The index of the main table, from sframe_index().
 *
 * A side table never changes after side_table_create().
 */
struct side_table {
	refcount_t		users;
	struct rcu_head		rcu;
	struct file		*file;
	struct sframe_table	main;
	struct sframe_table	extra;
	u8			extra_reg;
	s64			index[];
};

struct side_table *side_table_create(const struct unwind_side_answer *answer);
void side_table_put(struct side_table *table);

#endif /* _KERNEL_UNWIND_SIDE_TABLE_H */
