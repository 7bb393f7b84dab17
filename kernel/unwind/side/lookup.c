// SPDX-License-Identifier: GPL-2.0
/* How a walk uses side tables: it finds the table for a mapping, then a rule in that table. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>

#include "../access/wait.h"
#include "../interp/interp.h"
#include "range.h"
#include "scope.h"
#include "search.h"
#include "side.h"
#include "table.h"
#include "wait.h"

static void find_table(struct unwind_side *side, struct unwind_reader *reader, struct file *file,
		       unsigned long part)
{
	struct side_search search = {
		.task = reader->task,
		.mm = reader->mm,
		.file = file,
		.part = part,
		.for_layout = side->for_layout,
		.atomic = unwind_is_atomic(reader),
		.may_wait = reader->mode == UNWIND_MODE_WAIT_TABLES || unwind_is_remote(reader),
		.remote = unwind_is_remote(reader),
	};

	/*
	 * In exec and exit a task may not wait for a whole table, but may wait briefly for a
	 * partial one: see side_wait().
	 */
	search.may_wait |= reader->mode == UNWIND_MODE_WAIT_PAGES && part != SIDE_NO_PART;
	side_search_all(&search);
	if (search.awaited && !search.table) {
		if (search.remote && !reader->wait_limit_ns) {
			reader->gave_up = true;
		} else if (!side->waited_in_vain && !unwind_charge_wait(reader)) {
			side_wait(search.awaited, file, part, reader);
			side_search_all(&search);
			side->waited_in_vain = !search.table;
		}
	}
	if (search.awaited)
		side_supplier_put(search.awaited);
	side->provisional = search.provisional;
	reader->gave_up |= search.atomic && search.provisional;

	side->part = part;
	side->is_part = search.is_part;
	side->table = search.table;
	if (side->table) {
		side->source = (struct unwind_file) { .reader = reader, .file = side->table->file };
		side->main = side->table->main;
	}
}

/**
 * unwind_side_done - release the table that the lookups in one mapping have used
 * @side: The state of those lookups.
 *
 * Context: That of the walk.
 */
void unwind_side_done(struct unwind_side *side)
{
	if (side->table && !unwind_is_atomic(side->source.reader))
		side_table_put(side->table);
}

static bool has_several_suppliers(struct mm_struct *mm)
{
	guard(rcu)();
	return side_nth_supplier(mm, 1);
}

/*
 * Waits for the suppliers that may still give an interpreter layout for @file.  A supplier
 * sends the layout before any table, so waiting for its table normally covers the layout too.
 * But if another supplier has provided the table, the walk has not waited for this one, and the
 * stack would lack the interpreter's frames.
 */
static void wait_for_layout(struct unwind_reader *reader, struct file *file, unsigned long part)
{
	struct unwind_side side = { .for_layout = true };

	find_table(&side, reader, file, part);
	unwind_side_done(&side);
}

/*
 * Adds the register that the extra table tracks to the rule that was just found for @pos.
 * Few frames need that register, so it is looked up only for a walk that asks for all
 * registers.  Otherwise the rule marks the register as lost.
 */
static void add_register(struct unwind_side *side, u64 pos, struct unwind_lookup *lookup)
{
	const struct unwind_expr unchanged = { .base = side->table->extra_reg };
	struct unwind_expr saved = { .base = UNWIND_NO_REG };
	struct unwind_rule *rule = &lookup->rule;
	struct unwind_rule extra;
	int err;

	if (!side->table->extra.size)
		return;
	lookup->flags |= UNWIND_LOOKUP_REGS_DROPPED;
	if (lookup->all_regs) {
		side->extra = side->table->extra;
		err = sframe_find_rule(&side->extra, pos, &extra);
		unwind_file_done(&side->source);
		if (err || extra.flags & UNWIND_RULE_OUTERMOST)
			return;
		saved = extra.nr_saved ? extra.saved[0] : unchanged;
	}
	rule->saved_reg[rule->nr_saved] = side->table->extra_reg;
	rule->saved[rule->nr_saved++] = saved;
}

static int find_in_table(struct unwind_side *side, u64 pos, struct unwind_lookup *lookup)
{
	int err;

	if (!side->table)
		return -ENOENT;
	err = sframe_find_rule(&side->main, pos, &lookup->rule);
	unwind_file_done(&side->source);
	if (!err)
		add_register(side, pos, lookup);
	return err;
}

/*
 * Finds the rule for file offset @pos when @side holds a table for only one part of the file.
 * Fetches another part, or the whole table, if necessary, and leaves that table in @side.
 */
static int find_in_parts(struct unwind_side *side, u64 pos, struct unwind_lookup *lookup)
{
	int err;

	if (side->part != side_part_index(pos)) {
		unwind_side_done(side);
		find_table(side, lookup->reader, lookup->mapping->file, side_part_index(pos));
	}
	err = find_in_table(side, pos, lookup);
	if (err != -ENOENT || !side->is_part)
		return err;

	/* A partial table may omit rules that can only be derived from the whole file. */
	unwind_side_done(side);
	find_table(side, lookup->reader, lookup->mapping->file, SIDE_NO_PART);
	return find_in_table(side, pos, lookup);
}

/**
 * unwind_side_find_by_file - find a rule in the side table of the mapped file
 * @side: The state for @lookup->mapping, from unwind_side_init().
 * @lookup: The address to look up.  Also receives the rule and its flags.
 *
 * The first lookup in a mapping searches the suppliers, and may wait for one of them.
 *
 * Context: That of @lookup->reader.
 * Return: As for any table source: see &struct unwind_lookup.
 */
int unwind_side_find_by_file(struct unwind_side *side, struct unwind_lookup *lookup)
{
	const struct unwind_mapping *mapping = lookup->mapping;
	u64 pos = unwind_mapping_pos(mapping, lookup->addr);
	int err = -ENOENT;

	if (!mapping->file)
		return -ENOENT;
	if (!side->searched) {
		side->searched = true;
		find_table(side, lookup->reader, mapping->file, side_part_index(pos));
		if (IS_ENABLED(CONFIG_UNWIND_USER_INTERP) && side->table &&
		    !unwind_is_atomic(lookup->reader) && has_several_suppliers(lookup->reader->mm))
			wait_for_layout(lookup->reader, mapping->file, side_part_index(pos));
		/* A layout may have come while the walk was waiting for the table. */
		unwind_interp_see_mapping(lookup->reader, mapping);
	}
	if (side->is_part)
		err = find_in_parts(side, pos, lookup);
	else if (!side->by_address)
		err = find_in_table(side, pos, lookup);
	if (side->provisional)
		lookup->flags &= ~UNWIND_LOOKUP_CACHEABLE;
	/*
	 * There is no table yet for this address, but the next frame in this file may be in a
	 * part that has one.  So search the suppliers again for that frame.
	 */
	if (side->provisional && !side->table && !side->by_address)
		side->searched = false;
	return err;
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

/* Returns the placeholder file for the code at @addr, with a reference, or NULL. */
static struct file *make_placeholder(struct unwind_reader *reader, unsigned long addr)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	if (reader->mode < UNWIND_MODE_PREFETCH || unwind_lock_mm(reader))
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
		if (!any_takes_ranges(rcu_dereference(mm->unwind.suppliers)) &&
		    !any_takes_ranges(rcu_dereference(unwind_machine_suppliers)))
			return;
		file = side_range_find(mm, mapping->start, mapping->end);
		if (file)
			unwind_get_file(reader, file);
	}
	if (!file && side_range_has_room(mm)) {
		file = make_placeholder(reader, mapping->start);
		side->provisional = !file;
		reader->gave_up |= !file && unwind_is_atomic(reader);
	}
	if (file && side_range_is_current(file, mapping->file))
		find_table(side, reader, file, SIDE_NO_PART);
	unwind_put_file(reader, file);
}

/**
 * unwind_side_find_by_address - find a rule in the side table for a range of addresses
 * @side: The state for @lookup->mapping, from unwind_side_init().
 * @lookup: The address to look up.  Also receives the rule and its flags.
 *
 * Call unwind_side_find_by_file() first.  Suppliers are asked about a range only if the
 * mapped file has no side table, and none is expected.
 *
 * Context: That of @lookup->reader.
 * Return: As for any table source: see &struct unwind_lookup.
 */
int unwind_side_find_by_address(struct unwind_side *side, struct unwind_lookup *lookup)
{
	if (!lookup->mapping->nameless)
		return -ENOENT;
	if (!side->by_address && !side->table && !side->provisional) {
		side->searched = true;
		side->by_address = true;
		find_range_table(side, lookup->reader, lookup->mapping);
	}
	if (side->provisional)
		lookup->flags &= ~UNWIND_LOOKUP_CACHEABLE;
	return side->by_address ? find_in_table(side, lookup->addr, lookup) : -ENOENT;
}
