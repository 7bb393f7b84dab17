/* SPDX-License-Identifier: GPL-2.0 */
/* The interpreters that a process has loaded. */
#ifndef _KERNEL_UNWIND_INTERP_PROCESS_H
#define _KERNEL_UNWIND_INTERP_PROCESS_H

#include <linux/refcount.h>

#include "interp.h"

/**
 * struct unwind_interp - an interpreter in one process, as one supplier has described it
 * @node: In &unwind_mm.interps.
 * @rcu: Delays the freeing, since a walk searches that list under RCU.
 * @users: The reference count: one for the list, and one for each walk that uses this.
 * @queue: The id of the supplier's name queue.
 * @anchor: The address at which the search for frames begins.
 * @text_start: The lowest address of the interpreter's code.
 * @text_end: The address after the highest.
 * @keys: Random keys for the hash that gives a function its id.  They keep a process from
 *	forging the id, and thereby the name, of a function in another process.
 * @layout: A copy of the supplier's layout.
 *
 * Only the first three fields change.
 */
struct unwind_interp {
	struct hlist_node		node;
	struct rcu_head			rcu;
	refcount_t			users;
	u64				queue;
	unsigned long			anchor;
	unsigned long			text_start;
	unsigned long			text_end;
	u64				keys[2];
	struct unwind_interp_layout	layout;
};

struct unwind_name_queue *interp_next_queue(struct mm_struct *mm, u64 after, u64 last);
struct unwind_interp *interp_get(struct mm_struct *mm, u64 queue,
				 const struct unwind_native *native);
void interp_put(struct unwind_interp *interp);

#endif /* _KERNEL_UNWIND_INTERP_PROCESS_H */
