// SPDX-License-Identifier: GPL-2.0
/*
 * The interpreters that a process has loaded.
 *
 * An interpreter is added to the process's list when a walk enters a mapping of a file for
 * which a supplier has given a layout.  The rule cache gets a region for the mapping only after
 * that, and a new layout invalidates all regions.  So a walk that finds all its rules in the
 * cache cannot miss an interpreter.
 */
#include <linux/random.h>
#include <linux/rculist.h>

#include "../side/request.h"
#include "../side/scope.h"
#include "../side/store.h"
#include "memory.h"
#include "process.h"
#include "queue.h"

/* The most interpreters that one process can have for each supplier */
#define MAX_INTERPS	64

/* Serializes changes to the list of interpreters, for all processes. */
static DEFINE_SPINLOCK(interps_lock);

#define for_each_interp(interp, mm) \
	hlist_for_each_entry_rcu(interp, &(mm)->unwind.interps, node, \
				 lockdep_is_held(&interps_lock))

/**
 * interp_next_queue - find a name queue whose supplier may read a process's memory
 * @mm: The process.
 * @after: The queue's id must be above this.
 * @last: The queue's id must not be above this.
 *
 * Context: Task context.
 * Return: The queue with the lowest such id, with a reference, or NULL.
 */
struct unwind_name_queue *interp_next_queue(struct mm_struct *mm, u64 after, u64 last)
{
	struct unwind_name_queue *queue, *found = NULL;
	struct unwind_supplier *supplier;
	unsigned int n;
	u64 id;

	guard(rcu)();
	for (n = 0; (supplier = side_nth_supplier(mm, n)); n++) {
		queue = rcu_dereference(supplier->name_queue);
		id = queue ? interp_queue_id(queue) : 0;
		if (id > after && id <= last && side_may_serve(supplier, mm)) {
			found = queue;
			last = id;
		}
	}
	return found && interp_queue_tryget(found) ? found : NULL;
}

/* Returns the index of the innermost native frame in @interp's code, or the number of frames. */
static unsigned int first_frame_in(const struct unwind_interp *interp,
				   const struct unwind_native *native)
{
	unsigned int i;

	for (i = 0; i < native->nr; i++) {
		if (native->ips[i] >= interp->text_start && native->ips[i] < interp->text_end)
			break;
	}
	return i;
}

/**
 * interp_get - choose the interpreter whose frames go with a native stack
 * @mm: The process.
 * @queue: The id of the name queue that the frames are for.
 * @native: The stack.
 *
 * Context: Task context.
 * Return: The interpreter whose code has the innermost frame of @native, with a reference.  If
 * no frame is in any interpreter's code, the result is NULL, unless @native is incomplete.
 * Then the missing frames could be in an interpreter, so any of them is returned.
 */
struct unwind_interp *interp_get(struct mm_struct *mm, u64 queue,
				 const struct unwind_native *native)
{
	unsigned int index, best = native->nr + native->is_cut;
	struct unwind_interp *interp, *found = NULL;

	guard(rcu)();
	for_each_interp(interp, mm) {
		index = interp->queue == queue ? first_frame_in(interp, native) : best;
		if (index < best) {
			best = index;
			found = interp;
		}
	}
	return found && refcount_inc_not_zero(&found->users) ? found : NULL;
}

/* Drops a reference to @interp.  Does not sleep. */
void interp_put(struct unwind_interp *interp)
{
	if (refcount_dec_and_test(&interp->users))
		kfree_rcu(interp, rcu);
}

static void remove_interp(struct unwind_interp *interp)
{
	lockdep_assert_held(&interps_lock);
	hlist_del_init_rcu(&interp->node);
	interp_put(interp);
}

void __unwind_interp_unmap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct unwind_interp *interp;

	/*
	 * Such processes unmap memory very often, so take the lock only if an interpreter's
	 * anchor is in the range.
	 */
	guard(rcu)();
	for_each_interp(interp, mm) {
		if (interp->anchor < start || interp->anchor >= end)
			continue;
		spin_lock(&interps_lock);
		if (!hlist_unhashed(&interp->node))
			remove_interp(interp);
		spin_unlock(&interps_lock);
	}
}

static bool is_known(struct mm_struct *mm, u64 queue, unsigned long anchor)
{
	struct unwind_interp *interp;

	for_each_interp(interp, mm) {
		if (interp->queue == queue && interp->anchor == anchor)
			return true;
	}
	return false;
}

static bool has_queue(struct mm_struct *mm, u64 id)
{
	struct unwind_name_queue *queue;
	struct unwind_supplier *supplier;
	unsigned int n;

	for (n = 0; (supplier = side_nth_supplier(mm, n)); n++) {
		queue = rcu_dereference(supplier->name_queue);
		if (queue && interp_queue_id(queue) == id)
			return true;
	}
	return false;
}

/* Adds @new to @mm, and drops the interpreters of closed queues.  False if @new was not added. */
static bool add_interp(struct mm_struct *mm, struct unwind_interp *new)
{
	struct unwind_interp *interp;
	unsigned int nr = 0;
	bool add;

	guard(rcu)();
	spin_lock(&interps_lock);
	for_each_interp(interp, mm) {
		if (has_queue(mm, interp->queue))
			nr += interp->queue == new->queue;
		else
			remove_interp(interp);
	}
	add = nr < MAX_INTERPS && !is_known(mm, new->queue, new->anchor);
	if (add)
		hlist_add_head_rcu(&new->node, &mm->unwind.interps);
	spin_unlock(&interps_lock);
	return add;
}

/* Returns the address of @layout's anchor, given a mapping of its file, or 0. */
static unsigned long find_anchor(const struct unwind_interp_layout *layout,
				 const struct unwind_mapping *mapping)
{
	u64 end = unwind_mapping_pos(mapping, mapping->end);
	const struct unwind_interp_text *text;

	for (text = layout->texts; text < layout->texts + UNWIND_INTERP_MAX_TEXTS; text++) {
		if (text->size && text->offset < end && mapping->offset < text->offset + text->size)
			return mapping->start - mapping->offset + text->offset + text->anchor;
	}
	return 0;
}

static void init_interp(struct unwind_interp *interp, const struct unwind_interp_layout *layout,
			u64 queue, unsigned long anchor)
{
	const struct unwind_interp_text *text;
	unsigned long start;

	refcount_set(&interp->users, 1);
	interp->queue = queue;
	interp->anchor = anchor;
	interp->keys[0] = get_random_u64();
	interp->keys[1] = get_random_u64();
	interp->layout = *layout;
	interp->text_start = ULONG_MAX;
	interp->text_end = 0;
	for (text = layout->texts; text < layout->texts + UNWIND_INTERP_MAX_TEXTS; text++) {
		if (!text->size)
			continue;
		start = anchor - text->anchor;
		interp->text_start = min(interp->text_start, start);
		interp->text_end = max_t(unsigned long, interp->text_end, start + text->size);
	}
}

/*
 * Returns whether, by some supplier's layout, @mapping belongs to an interpreter that is not yet
 * in the process's list.  If so, and if @interp is not NULL, initializes @interp to describe it.
 */
static bool find_new(struct unwind_reader *reader, const struct unwind_mapping *mapping,
		     struct unwind_interp *interp)
{
	const struct unwind_interp_layout *layout;
	struct unwind_name_queue *queue;
	struct unwind_supplier *supplier;
	unsigned long anchor;
	unsigned int n;

	guard(rcu)();
	for (n = 0; (supplier = side_nth_supplier(reader->mm, n)); n++) {
		queue = rcu_dereference(supplier->name_queue);
		if (!queue || (!n && !READ_ONCE(supplier->has_layouts)) ||
		    !side_may_serve(supplier, reader->mm))
			continue;

		/*
		 * The search for a side table stops at the first supplier that has one, so a
		 * later supplier may never have heard of this file.  Ask that supplier now, so
		 * that it can give a layout.
		 */
		if (n && side_needs_request(side_store_find(supplier->store, mapping->file, NULL)))
			side_request(supplier, mapping->file, reader->task);
		layout = side_store_find_layout(supplier->store, mapping->file);
		anchor = layout ? find_anchor(layout, mapping) : 0;
		if (!anchor || anchor >= TASK_SIZE_MAX ||
		    is_known(reader->mm, interp_queue_id(queue), anchor))
			continue;
		if (interp)
			init_interp(interp, layout, interp_queue_id(queue), anchor);
		return true;
	}
	return false;
}

/**
 * unwind_interp_see_mapping - note the interpreter that a mapping belongs to, if any
 * @reader: The walk's reader.
 * @mapping: The mapping that the walk is in.
 *
 * If memory is short, a later walk that misses in the rule cache tries again.
 *
 * Context: That of @reader.  The VMA may be locked.
 */
void unwind_interp_see_mapping(struct unwind_reader *reader, const struct unwind_mapping *mapping)
{
	struct unwind_interp *interp;

	if (!mapping->file || unwind_is_atomic(reader))
		return;
	while (find_new(reader, mapping, NULL)) {
		interp = kmalloc(sizeof(*interp), interp_gfp(reader));
		if (!interp || !find_new(reader, mapping, interp) ||
		    !add_interp(reader->mm, interp)) {
			kfree(interp);
			return;
		}
	}
}
