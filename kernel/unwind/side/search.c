// SPDX-License-Identifier: GPL-2.0
/* The search for a file's table among the suppliers of a process. */
#include <linux/cred.h>
#include <linux/fs.h>

#include "range.h"
#include "request.h"
#include "scope.h"
#include "search.h"
#include "side.h"
#include "store.h"

/*
 * Returns whether a walk should wait for an answer from @supplier.  @attached is true if the
 * supplier is attached to the walked process, rather than machine-wide.  @remote is true if a
 * tracer is walking another task's stack.
 */
bool side_is_worth_waiting(const struct unwind_supplier *supplier, bool attached, bool remote)
{
	if (!READ_ONCE(supplier->timeout) || READ_ONCE(supplier->stuck))
		return false;
	/* One user's supplier must not be able to delay another user's tracer. */
	if (remote)
		return uid_eq(supplier->cred->euid, current_euid());
	return attached || READ_ONCE(supplier->all_wait);
}

/*
 * Sets @search->table if @supplier has made the part that is wanted, and otherwise asks for it.
 * Returns whether there is a table.
 */
static bool find_part(struct side_search *search, struct unwind_supplier *supplier)
{
	struct side_request *request;

	if (search->part == SIDE_NO_PART)
		return false;
	request = side_request_find(supplier, search->file);
	if (!request) {
		/*
		 * The whole table may have replaced the parts since the caller looked for it.
		 * The barrier pairs with the one in end_claim().
		 */
		smp_rmb();
		side_store_find(supplier->store, search->file, &search->table);
		if (search->table)
			refcount_inc(&search->table->users);
		return search->table;
	}
	search->table = side_parts_get(&request->parts, search->part);
	search->is_part = search->table;
	side_request_put(request);
	return search->is_part;
}

/*
 * Stops at the first supplier in @set that has a table.  On the way, queues a request with
 * each supplier that does not know the file.  @attached is false for the machine-wide set.
 */
static void search_set(struct side_search *search, const struct unwind_suppliers *set,
		       bool attached)
{
	struct unwind_supplier *supplier;
	enum side_state state;
	bool was_provisional;
	unsigned int i;

	for (i = 0; set && i < set->nr && !search->table; i++) {
		supplier = set->list[i];
		if (side_is_range(file_inode(search->file)) &&
		    !(supplier->flags & UNWIND_SIDE_RANGES))
			continue;
		if (search->for_layout &&
		    (!rcu_access_pointer(supplier->name_queue) ||
		     side_store_find(supplier->store, search->file, NULL) == SIDE_RESOLVED))
			continue;
		if (search->atomic && !side_may_serve_atomic(supplier, search->mm)) {
			search->provisional |= !READ_ONCE(supplier->closed);
			continue;
		}
		if ((search->early && !READ_ONCE(supplier->early)) ||
		    (!search->atomic && !side_may_serve(supplier, search->mm)))
			continue;

		was_provisional = search->provisional;
		state = side_store_find(supplier->store, search->file, &search->table);
		if (state != SIDE_RESOLVED && supplier->flags & UNWIND_SIDE_REQUESTS)
			search->provisional = true;
		if (search->atomic)
			continue;
		if (search->table)
			refcount_inc(&search->table->users);
		if (side_needs_request(state) && side_request(supplier, search->file, search->task))
			continue;
		if (state != SIDE_UNKNOWN && state != SIDE_CLAIMED)
			continue;
		/* The whole table will agree with a partial one, so a part's rules are final. */
		if (find_part(search, supplier)) {
			search->provisional = was_provisional;
			break;
		}

		if (search->may_wait && !search->awaited &&
		    side_is_worth_waiting(supplier, attached, search->remote)) {
			refcount_inc(&supplier->users);
			search->awaited = supplier;
		}
	}
}

/*
 * Returns whether a supplier in @set makes tasks wait for its full timeout.  Sets *@brief on
 * meeting a supplier that asks for brief waits.
 */
static bool has_long_timeout(const struct unwind_suppliers *set, bool attached, bool *brief)
{
	const struct unwind_supplier *supplier;
	unsigned int i;

	for (i = 0; set && i < set->nr; i++) {
		supplier = set->list[i];
		if (READ_ONCE(supplier->closed))
			continue;
		if (READ_ONCE(supplier->brief))
			*brief = true;
		else if (READ_ONCE(supplier->timeout) &&
			 (attached || READ_ONCE(supplier->all_wait)))
			return true;
	}
	return false;
}

/**
 * unwind_side_wants_brief - decide whether walks in a process wait only briefly
 * @mm: The process.
 * @brief: Whether the tracers of the process ask for brief waits.
 *
 * The result applies to all of a walk's waits, including those for the pages of files.
 *
 * Context: Any.
 * Return: True if the tracers or a supplier ask for brief waits, and no other supplier makes
 * the process wait for its full timeout.
 */
bool unwind_side_wants_brief(struct mm_struct *mm, bool brief)
{
	guard(rcu)();
	return !has_long_timeout(rcu_dereference(mm->unwind.suppliers), true, &brief) &&
	       !has_long_timeout(rcu_dereference(unwind_machine_suppliers), false, &brief) &&
	       brief;
}

/**
 * side_search_all - look for a file's table among all the suppliers that serve a process
 * @search: The file to look for, and how to search.  Also receives the results.
 *
 * Machine-wide suppliers come first, so that a process cannot mislead the administrator's
 * tracer by supplying a table for itself.
 *
 * Context: Does not sleep.  Safe in an NMI if @search->atomic is set.
 */
void side_search_all(struct side_search *search)
{
	guard(rcu)();
	search->provisional = false;
	search_set(search, rcu_dereference(unwind_machine_suppliers), false);
	search_set(search, rcu_dereference(search->mm->unwind.suppliers), true);
}
