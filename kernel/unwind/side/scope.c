// SPDX-License-Identifier: GPL-2.0
/*
 * Which processes a supplier serves.
 *
 * A crafted rule can use a walk to probe any word of a process's memory, so attaching a
 * supplier requires the rights of a debugger.  As with ptrace, the rights are checked once.
 * They then extend to the descendants of the process, except to those that gain privileges.
 */
#include <linux/cred.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "../cache/invalidate.h"
#include "dumpable.h"
#include "scope.h"
#include "side.h"

struct unwind_suppliers __rcu *unwind_machine_suppliers __read_mostly;

/* Serializes the replacement of any set of suppliers.  A walk never takes this lock. */
static DEFINE_SPINLOCK(sets_lock);
static u64 last_serial;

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

/* Replaces the set at @where with a copy that adds @supplier and omits closed suppliers. */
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
		set->serial = ++last_serial;
		rcu_assign_pointer(*where, set);
	} else {
		err = -EBUSY;
	}
	spin_unlock(&sets_lock);

	put_set(err ? set : old);
	return err;
}

/**
 * side_attach - let a supplier serve a process
 * @supplier: The supplier.
 * @task: A thread of the process.  Current must have the right to ptrace it.
 *
 * Context: System call.  Takes the exec_update_lock of @task.
 * Return: 0, -EPERM, -ESRCH, -EINTR, -ENOMEM, or -EBUSY if the process has too many suppliers.
 */
int side_attach(struct unwind_supplier *supplier, struct task_struct *task)
{
	struct mm_struct *mm;
	int err;

	/* Keep exec from replacing the address space between the check and the attachment. */
	if (down_read_killable(&task->signal->exec_update_lock))
		return -EINTR;
	mm = get_task_mm(task);
	if (!ptrace_may_access(task, PTRACE_MODE_ATTACH_REALCREDS))
		err = -EPERM;
	else
		err = mm ? add_to_set(&mm->unwind.suppliers, supplier) : -ESRCH;
	up_read(&task->signal->exec_update_lock);

	if (mm)
		mmput(mm);
	return err;
}

/* Lets @supplier serve every process.  May sleep.  Returns 0, -ENOMEM or -EBUSY. */
int side_attach_machine(struct unwind_supplier *supplier)
{
	int err = add_to_set(&unwind_machine_suppliers, supplier);

	unwind_cache_invalidate_all();
	return err;
}

/**
 * unwind_side_generation - get a version number for the side tables of a process
 * @mm: The process.
 *
 * Machine-wide suppliers do not count here: they call unwind_cache_invalidate_all().
 *
 * Context: Any.
 * Return: A number that changes whenever a file in @mm may have got another table.  It need not
 * change when an awaited answer arrives, since walks cache nothing that such an answer could
 * override.  Nor need it change when a file gets a new ctime, which the rule cache checks
 * itself.  0 if no supplier was ever attached.
 */
u64 unwind_side_generation(struct mm_struct *mm)
{
	const struct unwind_suppliers *set;
	u32 i, changes = 0;

	guard(rcu)();
	set = rcu_dereference(mm->unwind.suppliers);
	if (!set)
		return 0;

	for (i = 0; i < set->nr; i++)
		changes += atomic_read_acquire(&set->list[i]->generation);
	return set->serial << 33 | (u64)side_is_dumpable(mm) << 32 | changes;
}

/*
 * Drops the machine-wide set if all its suppliers are closed, so that mmap() is back on its
 * fast path.  Task context; does not sleep.
 */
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

/*
 * The part of side_may_serve() that calls no security module, and so is safe in any context.
 * A false result may only mean that a security module would have to decide.
 */
bool side_may_serve_atomic(const struct unwind_supplier *supplier, struct mm_struct *mm)
{
	/*
	 * A non-dumpable process may hold secrets that it lacked when the supplier was attached.
	 */
	return !READ_ONCE(supplier->closed) &&
	       (supplier->flags & UNWIND_SIDE_ALL || side_is_dumpable(mm));
}

/*
 * Returns whether @supplier may still serve @mm.  @supplier must be from the set of @mm or
 * from the machine-wide set.  Needs rcu_read_lock().
 */
bool side_may_serve(const struct unwind_supplier *supplier, struct mm_struct *mm)
{
	return side_may_serve_atomic(supplier, mm) ||
	       (!READ_ONCE(supplier->closed) &&
		!security_capable(supplier->cred, side_user_ns(mm), CAP_SYS_PTRACE,
				  CAP_OPT_NOAUDIT));
}

/**
 * unwind_side_scope - identify the set of suppliers that are attached to a process
 * @mm: The process.
 *
 * Context: Task context.
 * Return: A number that only processes with the same suppliers have, or 0 if there are none.
 * %UNWIND_SCOPE_PRIVATE if one of the suppliers may no longer serve @mm, since that supplier's
 * rules must not reach @mm by way of another process.
 */
u64 unwind_side_scope(struct mm_struct *mm)
{
	const struct unwind_suppliers *set;
	unsigned int i;

	guard(rcu)();
	set = rcu_dereference(mm->unwind.suppliers);
	for (i = 0; set && i < set->nr; i++) {
		if (!side_may_serve(set->list[i], mm) && !READ_ONCE(set->list[i]->closed))
			return UNWIND_SCOPE_PRIVATE;
	}
	return set ? set->serial : 0;
}

/* Returns whether @supplier is machine-wide or attached to @mm, and may still serve @mm. */
bool side_serves(const struct unwind_supplier *supplier, struct mm_struct *mm)
{
	guard(rcu)();
	return (supplier->flags & UNWIND_SIDE_ALL ||
		set_has(rcu_dereference(mm->unwind.suppliers), supplier)) &&
	       side_may_serve(supplier, mm);
}

void __unwind_side_inherit(struct mm_struct *mm, struct mm_struct *old)
{
	struct unwind_suppliers *set;

	guard(rcu)();
	do {
		set = rcu_dereference(old->unwind.suppliers);
	} while (set && !refcount_inc_not_zero(&set->users));
	RCU_INIT_POINTER(mm->unwind.suppliers, set);
}

void __unwind_side_detach(struct mm_struct *mm)
{
	put_set(unrcu_pointer(xchg(&mm->unwind.suppliers, NULL)));
}
