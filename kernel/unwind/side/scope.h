/* SPDX-License-Identifier: GPL-2.0 */
/* Which processes a supplier serves. */
#ifndef _KERNEL_UNWIND_SIDE_SCOPE_H
#define _KERNEL_UNWIND_SIDE_SCOPE_H

#include <linux/sched.h>
#include <linux/unwind_side.h>

#include "supplier.h"

#define MAX_SUPPLIERS	16

/**
 * struct unwind_suppliers - the set of suppliers that serve one process, or the whole machine
 * @users: The reference count.  A child shares its parent's set.
 * @rcu: Delays the freeing, since walks take no reference.
 * @nr: How many entries of @list are in use.
 * @serial: A number that identifies this set and is never reused.  Never 0.
 * @list: The suppliers, oldest first, each with a reference.  Some may be closed.
 *
 * A set never changes.  Attaching a supplier replaces the whole set.
 */
struct unwind_suppliers {
	refcount_t		users;
	struct rcu_head		rcu;
	unsigned int		nr;
	u64			serial;
	struct unwind_supplier	*list[MAX_SUPPLIERS];
};

/*
 * Returns the @n-th supplier for @mm, counting the machine-wide suppliers first, or NULL if
 * there are fewer.  Needs RCU.
 */
static inline struct unwind_supplier *side_nth_supplier(struct mm_struct *mm, unsigned int n)
{
	const struct unwind_suppliers *set = rcu_dereference(unwind_machine_suppliers);

	if (set && n < set->nr)
		return set->list[n];
	n -= set ? set->nr : 0;
	set = rcu_dereference(mm->unwind.suppliers);
	return set && n < set->nr ? set->list[n] : NULL;
}

int side_attach(struct unwind_supplier *supplier, struct task_struct *task);
int side_attach_machine(struct unwind_supplier *supplier);
void side_prune_machine(void);
bool side_may_serve_atomic(const struct unwind_supplier *supplier, struct mm_struct *mm);
bool side_may_serve(const struct unwind_supplier *supplier, struct mm_struct *mm);
bool side_serves(const struct unwind_supplier *supplier, struct mm_struct *mm);

#endif /* _KERNEL_UNWIND_SIDE_SCOPE_H */
