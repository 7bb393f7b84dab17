// SPDX-License-Identifier: GPL-2.0
/*
 * Which processes a supplier serves.
 *
 * A rule can test any word of a process's memory, so attaching takes the rights of
 * a debugger.  As with ptrace, they are checked once, and hold for the descendants
 * until one of them gains privileges.
 */
#include <linux/cred.h>
#include <linux/ptrace.h>
#include <linux/sched/coredump.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "side.h"

struct unwind_suppliers __rcu *unwind_machine_suppliers __read_mostly;
atomic_t side_machine_changes __read_mostly;

/* Guards the replacement of any set.  Taken only to attach, and so never by a walk. */
static DEFINE_SPINLOCK(sets_lock);

void side_supplier_put(struct unwind_supplier *supplier)
{
	if (refcount_dec_and_test(&supplier->users)) {
		put_cred(supplier->cred);
		kfree(supplier);
	}
}

static void free_set(struct rcu_head *rcu)
{
	struct unwind_suppliers *set = container_of(rcu, struct unwind_suppliers, rcu);

	while (set->nr)
		side_supplier_put(set->list[--set->nr]);
	kfree(set);
}

static void put_set(struct unwind_suppliers *set)
{
	if (set && refcount_dec_and_test(&set->users))
		call_rcu(&set->rcu, free_set);
}

static bool set_has(const struct unwind_suppliers *set, const struct unwind_supplier *supplier)
{
	unsigned int i;

	for (i = 0; set && i < set->nr; i++) {
		if (set->list[i] == supplier)
			return true;
	}
	return false;
}

static void append(struct unwind_suppliers *set, struct unwind_supplier *supplier)
{
	refcount_inc(&supplier->users);
	set->list[set->nr++] = supplier;
}

/* Replaces *@where with a set that has @supplier too, and none that is closed. */
static int add_to_set(struct unwind_suppliers __rcu **where, struct unwind_supplier *supplier)
{
	struct unwind_suppliers *old, *set = kzalloc(sizeof(*set), GFP_KERNEL_ACCOUNT);
	unsigned int i;
	int err = 0;

	if (!set)
		return -ENOMEM;
	refcount_set(&set->users, 1);

	spin_lock(&sets_lock);
	old = rcu_dereference_protected(*where, lockdep_is_held(&sets_lock));
	for (i = 0; old && i < old->nr; i++) {
		if (old->list[i] != supplier && !READ_ONCE(old->list[i]->closed))
			append(set, old->list[i]);
	}
	if (set->nr < MAX_SUPPLIERS) {
		append(set, supplier);
		set->serial = old ? old->serial + 1 : 1;
		rcu_assign_pointer(*where, set);
	} else {
		err = -EBUSY;
	}
	spin_unlock(&sets_lock);

	put_set(err ? set : old);
	return err;
}

/* Lets @supplier serve the process of @task, if current may debug that. */
int side_attach(struct unwind_supplier *supplier, struct task_struct *task)
{
	struct mm_struct *mm;
	int err;

	/* Until the set is in place, the address space must be the one that was checked. */
	if (down_read_killable(&task->signal->exec_update_lock))
		return -EINTR;
	mm = get_task_mm(task);
	if (!ptrace_may_access(task, PTRACE_MODE_ATTACH_REALCREDS))
		err = -EPERM;
	else
		err = mm ? add_to_set(&mm->unwind_suppliers, supplier) : -ESRCH;
	up_read(&task->signal->exec_update_lock);

	if (mm)
		mmput(mm);
	return err;
}

int side_attach_machine(struct unwind_supplier *supplier)
{
	int err = add_to_set(&unwind_machine_suppliers, supplier);

	unwind_side_restamp_all();
	return err;
}

/**
 * unwind_side_stamp - the state of the side tables of a process
 * @mm: The process.
 *
 * Context: Any.
 * Return: A number that changes when a file in @mm may have come to have another table,
 * unless a search for that would have been provisional, or the file has a new ctime.
 */
u64 unwind_side_stamp(struct mm_struct *mm)
{
	u32 i, changes = atomic_read_acquire(&side_machine_changes);
	const struct unwind_suppliers *set;

	guard(rcu)();
	set = rcu_dereference(mm->unwind_suppliers);
	if (!set)
		return changes;

	for (i = 0; i < set->nr; i++)
		changes += atomic_read_acquire(&set->list[i]->own_changes);
	return (u64)set->serial << 33 | (u64)(get_dumpable(mm) == SUID_DUMP_USER) << 32 | changes;
}

/* Voids all that any process has in its cache. */
void unwind_side_restamp_all(void)
{
	side_count_change(&side_machine_changes);
}

/* Once the last machine-wide supplier has closed, mmap() has nothing to look at. */
void side_prune_machine(void)
{
	struct unwind_suppliers *set;
	bool in_use = false;
	unsigned int i;

	spin_lock(&sets_lock);
	set = rcu_dereference_protected(unwind_machine_suppliers, lockdep_is_held(&sets_lock));
	for (i = 0; set && i < set->nr; i++)
		in_use |= !READ_ONCE(set->list[i]->closed);
	if (!in_use) {
		RCU_INIT_POINTER(unwind_machine_suppliers, NULL);
		put_set(set);
	}
	spin_unlock(&sets_lock);
}

/* As side_may_serve(), if that needs no security module. */
bool side_surely_serves(const struct unwind_supplier *supplier, struct mm_struct *mm)
{
	/* The process may have come to hold secrets since it was attached. */
	return !READ_ONCE(supplier->closed) &&
	       (supplier->flags & UNWIND_SIDE_ALL || get_dumpable(mm) == SUID_DUMP_USER);
}

/* For a supplier in the set of @mm or of the machine.  Needs rcu_read_lock(). */
bool side_may_serve(const struct unwind_supplier *supplier, struct mm_struct *mm)
{
	return side_surely_serves(supplier, mm) ||
	       (!READ_ONCE(supplier->closed) &&
		!security_capable(supplier->cred, mm->user_ns, CAP_SYS_PTRACE, CAP_OPT_NOAUDIT));
}

/* For any supplier. */
bool side_serves(const struct unwind_supplier *supplier, struct mm_struct *mm)
{
	guard(rcu)();
	return (supplier->flags & UNWIND_SIDE_ALL ||
		set_has(rcu_dereference(mm->unwind_suppliers), supplier)) &&
	       side_may_serve(supplier, mm);
}

void __unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old)
{
	struct unwind_suppliers *set;

	guard(rcu)();
	do {
		set = rcu_dereference(old->unwind_suppliers);
	} while (set && !refcount_inc_not_zero(&set->users));
	RCU_INIT_POINTER(mm->unwind_suppliers, set);
}

void __unwind_side_detach(struct mm_struct *mm)
{
	put_set(unrcu_pointer(xchg(&mm->unwind_suppliers, NULL)));
}
