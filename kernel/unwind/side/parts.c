// SPDX-License-Identifier: GPL-2.0
/*
 * Tables for single pages of a file, which stand in until the table of the whole file is ready.
 *
 * A large library takes seconds to convert, and a walk needs the rules of a few functions.  So
 * a walk notes the page that it lacks, and the supplier can answer for that page first.
 */
#include <linux/poll.h>
#include <linux/timekeeping.h>

#include "../access/wait.h"
#include "parts.h"
#include "table.h"

/* On a part that a walk has asked for, until the supplier has been told */
#define UNTOLD		XA_MARK_0
/* How long a supplier that makes parts may take for one, before tasks stop waiting briefly */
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
 * side_parts_deadline - tell for how long a part is worth a brief wait
 * @parts: The parts of the file.
 * @index: The part, which side_parts_get() has been asked for.
 * @only_if_served: No wait is worth it unless the supplier is known to make parts.
 *
 * Context: Task context.  Does not sleep.
 * Return: A time by ktime_get_ns(), which may be past.  0 if the part has come.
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

/* Whether side_parts_next() has a part to give */
bool side_parts_any_wanted(struct side_parts *parts)
{
	return xa_marked(&parts->tables, UNTOLD);
}

/* Tells the supplier of one part that is wanted.  Returns 0, or -EAGAIN if there is none. */
int side_parts_next(struct side_parts *parts, unsigned long *index)
{
	bool found;

	xa_lock(&parts->tables);
	/* The walks that asked for older parts have most likely gone on without them. */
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

/* Gives a wanted part its table, and takes over the caller's reference.  Or returns -ENOENT. */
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
