// SPDX-License-Identifier: GPL-2.0
/* A supplier's answer, from its arguments to the end of the waits for it. */
#include <linux/err.h>
#include <linux/jiffies.h>

#include "side.h"

/* As side_store_answer(), with no lock held.  -ENOENT also if the supplier has been closed. */
int side_settle(struct unwind_supplier *supplier, u32 id, const struct inode *read,
		struct side_table *table)
{
	int err = -ENOENT;

	scoped_guard(mutex, &supplier->lock) {
		if (!READ_ONCE(supplier->closed))
			err = side_store_answer(supplier->store, id, read, table);
	}
	if (err == -ENOENT)
		return err;

	/* If it takes requests, walks have cached nothing for a file that it had not answered. */
	if (!(supplier->flags & UNWIND_SIDE_REQUESTS))
		side_count_change(supplier->changes);
	WRITE_ONCE(supplier->last_call, jiffies);
	WRITE_ONCE(supplier->stuck, false);
	wake_up_all(&supplier->answered);
	return err;
}

/* UNWIND_SIDE_IOC_ANSWER.  @read is as for side_store_answer(). */
int side_answer(struct unwind_supplier *supplier, const struct unwind_side_answer *answer,
		const struct inode *read)
{
	struct side_table *table = side_table_create(answer);
	int err;

	if (IS_ERR(table))
		return PTR_ERR(table);
	err = side_settle(supplier, answer->claim.id, read, table);
	side_table_put(table);
	return err;
}
