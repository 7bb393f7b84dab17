// SPDX-License-Identifier: GPL-2.0
/* Requests the table of a file as soon as its code is mapped, ahead of the first walk. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/unwind_side.h>

#include "../access/mapping.h"
#include "request.h"
#include "scope.h"
#include "search.h"
#include "store.h"
#include "wait.h"

/**
 * struct early_wait - a wait for the table of a file that has just been mapped
 * @work: Runs on the return to user space, when mmap() or exec holds no more locks.
 * @supplier: The supplier to wait for, with a reference.
 * @file: The mapped file, with a reference.
 */
struct early_wait {
	struct callback_head	work;
	struct unwind_supplier	*supplier;
	struct file		*file;
};

static void wait_early(struct callback_head *work)
{
	struct early_wait *wait = container_of(work, struct early_wait, work);
	struct unwind_reader reader;

	/* unwind_reader_init() lowers the mode if current must not wait. */
	unwind_reader_init(&reader, UNWIND_MODE_WAIT_TABLES);
	if (reader.mode == UNWIND_MODE_WAIT_TABLES)
		side_wait(wait->supplier, wait->file, SIDE_NO_PART, &reader);
	side_supplier_put(wait->supplier);
	fput(wait->file);
	kfree(wait);
}

/*
 * Requests the table of @file from the suppliers that have set UNWIND_SIDE_EARLY, and makes
 * current wait for the answer on its return to user space.  Otherwise the first walk in @file
 * might happen during an exit or an exec, where it cannot wait for a table.
 */
static void request_early(struct file *file)
{
	struct side_search search = {
		.task = current, .mm = current->mm, .file = file, .may_wait = true, .early = true,
		.part = SIDE_NO_PART,
	};
	struct early_wait *wait;

	side_search_all(&search);
	side_table_put(search.table);
	if (!search.awaited)
		return;

	wait = search.table ? NULL : kmalloc(sizeof(*wait), GFP_KERNEL_ACCOUNT);
	if (!wait) {
		side_supplier_put(search.awaited);
		return;
	}
	*wait = (struct early_wait) { .supplier = search.awaited, .file = get_file(file) };
	init_task_work(&wait->work, wait_early);
	/* task_work_add() fails only late in an exit, where wait_early() does not wait. */
	if (task_work_add(current, &wait->work, TWA_RESUME))
		wait_early(&wait->work);
}

/* The slow path of unwind_side_mmap_code(), for a process that has suppliers */
void __unwind_side_mmap_code(struct file *file)
{
	const struct unwind_suppliers *set;
	struct unwind_supplier *supplier;
	unsigned int i;

	if (!unwind_is_plain_file(file))
		return;
	request_early(file);

	guard(rcu)();
	set = rcu_dereference(unwind_machine_suppliers);
	for (i = 0; set && i < set->nr; i++) {
		supplier = set->list[i];
		if (!READ_ONCE(supplier->closed) &&
		    side_needs_request(side_store_find(supplier->store, file, NULL)))
			side_request(supplier, file, current);
	}
}
