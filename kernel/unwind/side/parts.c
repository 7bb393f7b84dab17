// SPDX-License-Identifier: GPL-2.0
/*
 * Partial tables.  Each covers one 4 KiB part of a file, and is used until the table for the
 * whole file is ready.
 *
 * A supplier takes seconds to make the table for a large library, but a walk needs the rules of
 * only a few functions.  So a walk records which part it lacks, and the supplier can answer for
 * that part first.
 */
#include <linux/poll.h>
#include <linux/timekeeping.h>

#include "../access/wait.h"
#include "parts.h"
#include "table.h"

/* Marks a part that a walk has asked for, until side_parts_next() reports it to the supplier. */
#define UNTOLD		XA_MARK_0
/*
 * Brief waits for a part stop once a supplier that is known to make partial tables has shown no
 * progress for this long.
 */
#define PATIENCE_NS	(100 * NSEC_PER_MSEC)

void side_parts_init(struct side_parts *parts)
{
	*parts = (struct side_parts) {};
	xa_init_flags(&parts->tables, XA_FLAGS_ACCOUNT);
	init_waitqueue_head(&parts->wanted);
}

void side_parts_destroy(struct side_parts *parts)
{
	struct side_table *table;
	unsigned long index;

	xa_for_each(&parts->tables, index, table) {
		if (!xa_is_value(table))
			side_table_put(table);
	}
	xa_destroy(&parts->tables);
}

static bool note_wanted(struct side_parts *parts, unsigned long index)
{
	if (parts->nr == UNWIND_SIDE_MAX_PARTS ||
	    __xa_insert(&parts->tables, index, xa_mk_value(0), GFP_NOWAIT))
		return false;
	__xa_set_mark(&parts->tables, index, UNTOLD);
	parts->nr++;
	parts->newest = index;
	if (!parts->busy)
		parts->progress_at = ktime_get_ns();
	parts->busy = true;
	return true;
}

/* Returns a part's table, with a reference.  If there is none, asks for it and returns NULL. */
struct side_table *side_parts_get(struct side_parts *parts, unsigned long index)
{
	struct side_table *table;
	bool asked;

	xa_lock(&parts->tables);
	table = xa_load(&parts->tables, index);
	asked = !table && note_wanted(parts, index);
	xa_unlock(&parts->tables);

	if (asked)
		wake_up_interruptible_poll(&parts->wanted, EPOLLIN);
	if (!table || xa_is_value(table))
		return NULL;
	refcount_inc(&table->users);
	return table;
}

/**
 * side_parts_deadline - get the time at which a brief wait for a part should end
 * @parts: The parts of the file.
 * @index: The part, which side_parts_get() has been asked for.
 * @only_if_served: Allow a wait only if the supplier is known to make partial tables for this file.
 *
 * Context: Task context.  Does not sleep.
 * Return: A time by ktime_get_ns(), which is in the past if the caller should not wait.  0 if
 * the part's table has arrived.
 */
u64 side_parts_deadline(struct side_parts *parts, unsigned long index, bool only_if_served)
{
	u64 deadline = 1;
	void *entry;

	xa_lock(&parts->tables);
	entry = xa_load(&parts->tables, index);
	if (entry && !xa_is_value(entry))
		deadline = 0;
	else if (entry && (parts->served || !only_if_served))
		deadline = parts->progress_at + (parts->served ? PATIENCE_NS : UNWIND_BRIEF_NS);
	xa_unlock(&parts->tables);
	return deadline;
}

/* Returns whether some requested part has not been reported to the supplier yet. */
bool side_parts_any_wanted(struct side_parts *parts)
{
	return xa_marked(&parts->tables, UNTOLD);
}

/*
 * Sets *@index to a requested part that the supplier does not know of yet, and marks the part
 * as reported.  Returns 0, or -EAGAIN if there is no such part.
 */
int side_parts_next(struct side_parts *parts, unsigned long *index)
{
	bool found;

	xa_lock(&parts->tables);
	/*
	 * Prefer the newest request.  The walks that asked for older parts have most likely
	 * stopped waiting.
	 */
	*index = xa_get_mark(&parts->tables, parts->newest, UNTOLD) ? parts->newest : 0;
	found = xa_find(&parts->tables, index, ULONG_MAX, UNTOLD);
	if (found)
		__xa_clear_mark(&parts->tables, *index, UNTOLD);
	parts->served = true;
	parts->busy = found;
	parts->progress_at = ktime_get_ns();
	xa_unlock(&parts->tables);
	return found ? 0 : -EAGAIN;
}

/*
 * Stores @table for the part @index, and takes over the caller's reference.  Returns -ENOENT,
 * and leaves the reference to the caller, if the part was not requested or already has a table.
 */
int side_parts_add(struct side_parts *parts, unsigned long index, struct side_table *table)
{
	bool wanted;

	xa_lock(&parts->tables);
	/* Replacing an entry allocates nothing. */
	wanted = __xa_cmpxchg(&parts->tables, index, xa_mk_value(0), table, 0) == xa_mk_value(0);
	if (wanted) {
		__xa_clear_mark(&parts->tables, index, UNTOLD);
		parts->progress_at = ktime_get_ns();
	}
	xa_unlock(&parts->tables);
	return wanted ? 0 : -ENOENT;
}
