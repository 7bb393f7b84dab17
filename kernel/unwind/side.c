// SPDX-License-Identifier: GPL-2.0
/* A file's side table, as a walk finds and reads it. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "side.h"

/**
 * struct search - a pass over the suppliers of a process
 * @task: The thread.
 * @mm: Its process.
 * @file: What it has mapped.
 * @table: The first table found, with a reference unless @atomic.
 * @atomic: Ask nobody, and leave out the suppliers that it would take a lock to be sure of.
 * @may_wait: Whether to set @awaited.
 * @outside: It would be a tracer that waits, not the process.
 * @early: No walk needs the table yet, so only suppliers that ask for that count.
 * @awaited: The first supplier that is worth waiting for, with a reference.
 * @provisional: Some supplier that comes first has yet to answer.
 */
struct search {
	struct task_struct	*task;
	struct mm_struct	*mm;
	struct file		*file;
	struct side_table	*table;
	bool			atomic;
	bool			may_wait;
	bool			outside;
	bool			early;
	struct unwind_supplier	*awaited;
	bool			provisional;
};

static bool is_worth_waiting(const struct search *search, const struct unwind_supplier *supplier,
			     bool attached)
{
	if (!READ_ONCE(supplier->patience) || READ_ONCE(supplier->stuck))
		return false;
	/* One user must not hold up another's tracer. */
	if (search->outside)
		return uid_eq(supplier->cred->euid, current_euid());
	return attached || READ_ONCE(supplier->all_wait);
}

/* Asks those that do not know the file, up to the first that has a table. */
static void search_set(struct search *search, const struct unwind_suppliers *set, bool attached)
{
	struct unwind_supplier *supplier;
	enum side_state state;
	unsigned int i;

	for (i = 0; set && i < set->nr && !search->table; i++) {
		supplier = set->list[i];
		if (side_is_range(file_inode(search->file)) &&
		    !(supplier->flags & UNWIND_SIDE_RANGES))
			continue;
		if (search->atomic && !side_surely_serves(supplier, search->mm)) {
			search->provisional |= !READ_ONCE(supplier->closed);
			continue;
		}
		if ((search->early && !READ_ONCE(supplier->early)) ||
		    (!search->atomic && !side_may_serve(supplier, search->mm)))
			continue;

		state = side_store_find(supplier->store, search->file, &search->table);
		if (state != SIDE_SETTLED && supplier->flags & UNWIND_SIDE_REQUESTS)
			search->provisional = true;
		if (search->atomic)
			continue;
		if (search->table)
			refcount_inc(&search->table->users);
		if (side_needs_request(state) && side_request(supplier, search->file, search->task))
			continue;
		if (state != SIDE_UNKNOWN && state != SIDE_CLAIMED)
			continue;

		if (search->may_wait && !search->awaited &&
		    is_worth_waiting(search, supplier, attached)) {
			refcount_inc(&supplier->users);
			search->awaited = supplier;
		}
	}
}

/* Sets *@brief if a supplier in @set asks for that.  Returns whether one has tasks wait long. */
static bool has_patient_supplier(const struct unwind_suppliers *set, bool attached, bool *brief)
{
	const struct unwind_supplier *supplier;
	unsigned int i;

	for (i = 0; set && i < set->nr; i++) {
		supplier = set->list[i];
		if (READ_ONCE(supplier->closed))
			continue;
		if (READ_ONCE(supplier->brief))
			*brief = true;
		else if (READ_ONCE(supplier->patience) &&
			 (attached || READ_ONCE(supplier->all_wait)))
			return true;
	}
	return false;
}

/*
 * Whether walks in @mm wait only briefly, for files too.  They do if their tracers ask for
 * that, which is @brief, or if a supplier does; but not if another supplier has them wait long.
 */
bool unwind_side_is_brief(struct mm_struct *mm, bool brief)
{
	guard(rcu)();
	return !has_patient_supplier(rcu_dereference(mm->unwind_suppliers), true, &brief) &&
	       !has_patient_supplier(rcu_dereference(unwind_machine_suppliers), false, &brief) &&
	       brief;
}

/* The machine's come first, so that a process cannot mislead its administrator with one. */
static void search_all(struct search *search)
{
	guard(rcu)();
	search->provisional = false;
	search_set(search, rcu_dereference(unwind_machine_suppliers), false);
	search_set(search, rcu_dereference(search->mm->unwind_suppliers), true);
}

static void find_table(struct unwind_side *side, struct unwind_reader *reader, struct file *file)
{
	struct search search = {
		.task = reader->task,
		.mm = reader->mm,
		.file = file,
		.atomic = unwind_is_atomic(reader),
		.may_wait = reader->may_await_tables || reader->outside,
		.outside = reader->outside,
	};

	search_all(&search);
	if (search.awaited && !search.table) {
		if (reader->outside && !reader->patience) {
			reader->gave_up = true;
		} else if (!unwind_charge_wait(reader)) {
			side_wait(search.awaited, file, reader);
			search_all(&search);
		}
	}
	if (search.awaited)
		side_supplier_put(search.awaited);
	side->provisional = search.provisional;
	reader->gave_up |= search.atomic && search.provisional;

	side->table = search.table;
	if (side->table) {
		side->source = (struct unwind_file) { .reader = reader, .file = side->table->file };
		side->main = side->table->main;
	}
}

/**
 * struct early_wait - a wait for the table of a file that has just been mapped
 * @work: Runs once the mmap() or exec has let go of its locks.
 * @supplier: With a reference.
 * @file: With a reference.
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

	unwind_reader_init_current(&reader, true);
	reader.yields = true;
	if (unwind_may_await_tables())
		side_wait(wait->supplier, wait->file, &reader);
	side_supplier_put(wait->supplier);
	fput(wait->file);
	kfree(wait);
}

/* The first walk may be that of an exit or an exec, which cannot wait. */
static void ask_early(struct file *file)
{
	struct search search = {
		.task = current, .mm = current->mm, .file = file, .may_wait = true, .early = true,
	};
	struct early_wait *wait;

	search_all(&search);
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
	/* It fails only late in an exit, where the work just drops its references. */
	if (task_work_add(current, &wait->work, TWA_RESUME))
		wait_early(&wait->work);
}

void __unwind_side_mmap_code(struct file *file)
{
	const struct unwind_suppliers *set;
	struct unwind_supplier *supplier;
	unsigned int i;

	if (!unwind_is_plain_file(file))
		return;
	ask_early(file);

	guard(rcu)();
	set = rcu_dereference(unwind_machine_suppliers);
	for (i = 0; set && i < set->nr; i++) {
		supplier = set->list[i];
		if (!READ_ONCE(supplier->closed) &&
		    side_needs_request(side_store_find(supplier->store, file, NULL)))
			side_request(supplier, file, current);
	}
}

/* Prepares for the rules of one file. */
void unwind_side_init(struct unwind_side *side)
{
	side->table = NULL;
	side->searched = false;
	side->by_address = false;
	side->provisional = false;
}

void unwind_side_done(struct unwind_side *side)
{
	if (side->table && !unwind_is_atomic(side->source.reader))
		side_table_put(side->table);
}

/*
 * Adds the register of the extra table to @rule, which was just found for @pos.  Unless
 * @look_up finds a rule it is lost, which matters only to a caller that needs it.
 * Returns whether there is such a table.
 */
bool unwind_side_add_register(struct unwind_side *side, u64 pos, struct unwind_rule *rule,
			      bool look_up)
{
	const struct unwind_expr unchanged = { .base = side->table->extra_reg };
	struct unwind_expr saved = { .base = UNWIND_NO_REG };
	struct unwind_rule extra;
	int err;

	if (!side->table->extra.size)
		return false;
	if (look_up) {
		side->extra = side->table->extra;
		err = sframe_find_rule(&side->extra, pos, &extra);
		unwind_file_done(&side->source);
		if (err || extra.flags & UNWIND_RULE_OUTERMOST)
			return true;
		saved = extra.nr_saved ? extra.saved[0] : unchanged;
	}
	rule->saved_reg[rule->nr_saved] = side->table->extra_reg;
	rule->saved[rule->nr_saved++] = saved;
	return true;
}

static int find_in_table(struct unwind_side *side, u64 pos, struct unwind_rule *rule)
{
	int err = side->table ? sframe_find_rule(&side->main, pos, rule) : -ENOENT;

	if (side->table)
		unwind_file_done(&side->source);
	return err;
}

/* Finds the rule for the code at @pos in @file, which is the same since unwind_side_init(). */
int unwind_side_find_rule(struct unwind_side *side, struct unwind_reader *reader,
			  struct file *file, u64 pos, struct unwind_rule *rule)
{
	if (!side->searched) {
		side->searched = true;
		find_table(side, reader, file);
	}
	return side->by_address ? -ENOENT : find_in_table(side, pos, rule);
}

static bool any_takes_ranges(const struct unwind_suppliers *set)
{
	unsigned int i;

	for (i = 0; set && i < set->nr; i++) {
		if (set->list[i]->flags & UNWIND_SIDE_RANGES && !READ_ONCE(set->list[i]->closed))
			return true;
	}
	return false;
}

/* With a reference, or NULL. */
static struct file *make_stand_in(struct unwind_reader *reader, unsigned long addr)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	if (!(reader->may_sleep || reader->prefetches) || unwind_lock_mm(reader))
		return NULL;
	vma = vma_lookup(reader->mm, addr);
	if (vma && unwind_is_nameless_code(vma))
		file = side_range_get(vma);
	if (file)
		get_file(file);
	mmap_read_unlock(reader->mm);
	return file;
}

static void find_range_table(struct unwind_side *side, struct unwind_reader *reader,
			     const struct unwind_mapping *mapping)
{
	struct mm_struct *mm = reader->mm;
	struct file *file;

	scoped_guard(rcu) {
		if (!any_takes_ranges(rcu_dereference(mm->unwind_suppliers)) &&
		    !any_takes_ranges(rcu_dereference(unwind_machine_suppliers)))
			return;
		file = side_range_find(mm, mapping->start, mapping->end);
		if (file)
			unwind_get_file(reader, file);
	}
	if (!file && side_range_has_room(mm)) {
		file = make_stand_in(reader, mapping->start);
		side->provisional = !file;
		reader->gave_up |= !file && unwind_is_atomic(reader);
	}
	if (file && side_range_is_current(file, mapping->file))
		find_table(side, reader, file);
	unwind_put_file(reader, file);
}

/*
 * Finds the rule at @addr in @mapping, in a table for its addresses.  If it maps a file,
 * unwind_side_find_rule() must have been called for that.
 */
int unwind_side_find_range_rule(struct unwind_side *side, struct unwind_reader *reader,
				const struct unwind_mapping *mapping, unsigned long addr,
				struct unwind_rule *rule)
{
	if (!side->by_address) {
		if (side->table || side->provisional)
			return -ENOENT;
		side->searched = true;
		side->by_address = true;
		find_range_table(side, reader, mapping);
	}
	return find_in_table(side, addr, rule);
}
