// SPDX-License-Identifier: GPL-2.0
/* Accepts a supplier's answer for a file, and wakes the tasks that wait for that answer. */
#include <linux/err.h>

#include "answer.h"
#include "request.h"
#include "store.h"

/**
 * side_finish_claim - end a claim, with or without a table
 * @supplier: The supplier that made the claim.
 * @id: The id of the claim.
 * @read: As for side_store_answer().
 * @table: As for side_store_answer().
 *
 * Context: May sleep.  Takes @supplier->lock.
 * Return: As side_store_answer(), or -ENOENT if @supplier has been closed.
 */
int side_finish_claim(struct unwind_supplier *supplier, u32 id, const struct inode *read,
		      struct side_table *table)
{
	int err = -ENOENT;

	scoped_guard(mutex, &supplier->lock) {
		if (!READ_ONCE(supplier->closed))
			err = side_store_answer(supplier->store, id, read, table);
	}
	if (err == -ENOENT)
		return err;

	/*
	 * Walks may have cached rules that the new table overrides, so invalidate the rule
	 * cache.  That is not needed if the supplier takes requests: until such a supplier has
	 * answered, walks cache only the rules from its partial tables, and the whole table
	 * agrees with those.
	 */
	if (!(supplier->flags & UNWIND_SIDE_REQUESTS))
		side_supplier_changed(supplier);
	side_supplier_called(supplier);
	WRITE_ONCE(supplier->stuck, false);
	wake_up_all(&supplier->answer_wait);
	return err;
}

/**
 * side_answer - handle UNWIND_SIDE_IOC_ANSWER
 * @supplier: The supplier that answers.
 * @answer: The kernel's copy of the ioctl's argument.
 * @read: As for side_store_answer().
 *
 * Context: System call.  Takes @supplier->lock.
 * Return: 0, or an error of side_table_create() or side_finish_claim().
 */
int side_answer(struct unwind_supplier *supplier, const struct unwind_side_answer *answer,
		const struct inode *read)
{
	struct side_table *table = side_table_create(answer);
	int err;

	if (IS_ERR(table))
		return PTR_ERR(table);
	err = side_finish_claim(supplier, answer->claim.id, read, table);
	side_table_put(table);
	return err;
}

/**
 * side_answer_part - handle UNWIND_SIDE_IOC_ANSWER_PART
 * @request: The request that belongs to the proxy file on which the ioctl was made.
 * @part: The kernel's copy of the ioctl's argument.
 *
 * Context: System call.
 * Return: 0, -ENOENT if no walk is asking for the part, or an error of side_table_create().
 */
int side_answer_part(struct side_request *request, const struct unwind_side_part *part)
{
	struct side_table *table;
	int err;

	if (part->start % UNWIND_SIDE_PART_SIZE || !part->answer.table_size)
		return -EINVAL;
	table = side_table_create(&part->answer);
	if (IS_ERR(table))
		return PTR_ERR(table);

	err = side_parts_add(&request->parts, side_part_index(part->start), table);
	if (err)
		side_table_put(table);
	side_supplier_called(request->supplier);
	wake_up_all(&request->supplier->answer_wait);
	return err;
}
