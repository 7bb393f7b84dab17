// SPDX-License-Identifier: GPL-2.0
/*
 * VMAs and folios for a walk that may have interrupted anything.
 *
 * Trying a lock is safe anywhere, but dropping it can wake a task, and the last put of a
 * folio frees it.  With interrupts off both are left to an irq_work.  Nothing here loops
 * until a writer is done, since that writer may be the one who was interrupted.
 */
#include <linux/init.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/pagemap.h>

#include "internal.h"

/* Only mappings with a frame that is not cached count. */
#define MAX_VMAS	16

/**
 * struct unwind_hold - what the walks in one context of one CPU have yet to release
 * @work: Does that.
 * @busy: A walk or @work is using the rest.
 * @nr_vmas: How many @vmas there are.
 * @vmas: Locked for reading.
 * @folio: NULL, or one to which this has the last reference.
 */
struct unwind_hold {
	struct irq_work		work;
	bool			busy;
	unsigned int		nr_vmas;
	struct vm_area_struct	*vmas[MAX_VMAS];
	struct folio		*folio;
};

static DEFINE_PER_CPU(struct unwind_hold, holds[4]);

/* Whatever interrupts this has finished before it goes on. */
static bool try_use(struct unwind_hold *hold)
{
	if (READ_ONCE(hold->busy))
		return false;
	WRITE_ONCE(hold->busy, true);
	barrier();
	return true;
}

static void end_use(struct unwind_hold *hold)
{
	barrier();
	WRITE_ONCE(hold->busy, false);
}

static void release(struct unwind_hold *hold)
{
	/* As in vma_end_read(). */
	guard(rcu)();
	while (hold->nr_vmas)
		up_read_non_owner(&hold->vmas[--hold->nr_vmas]->vm_lock->lock);
	if (hold->folio)
		folio_put(hold->folio);
	hold->folio = NULL;
}

static void release_later(struct irq_work *work)
{
	struct unwind_hold *hold = container_of(work, struct unwind_hold, work);

	/* Else the walk that is using it will release all. */
	if (try_use(hold)) {
		release(hold);
		end_use(hold);
	}
}

static struct unwind_hold *get_hold(struct unwind_reader *reader)
{
	struct unwind_hold *hold = this_cpu_ptr(&holds[interrupt_context_level()]);

	/* There even a trylock can sleep. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return NULL;
	if (!reader->hold && hold->work.func && try_use(hold))
		reader->hold = hold;
	return reader->hold;
}

/* Ends a walk's use of @hold. */
void unwind_hold_end(struct unwind_hold *hold)
{
	if (!irqs_disabled())
		release(hold);
	else if (hold->nr_vmas || hold->folio)
		irq_work_queue(&hold->work);
	end_use(hold);
}

/* The VMA at @addr, locked until the walk has ended.  NULL if that cannot be had at once. */
struct vm_area_struct *unwind_hold_vma(struct unwind_reader *reader, unsigned long addr)
{
	struct unwind_hold *hold = get_hold(reader);
	struct vm_area_struct *vma;
	unsigned int i;

	if (!hold)
		return NULL;
	for (i = 0; i < hold->nr_vmas; i++) {
		vma = hold->vmas[i];
		if (vma->vm_mm == reader->mm && range_in_vma(vma, addr, addr + 1))
			return vma;
	}

	vma = i < MAX_VMAS ? lock_vma_under_rcu(reader->mm, addr) : NULL;
	if (vma) {
		rwsem_release(&vma->vm_lock->lock.dep_map, _RET_IP_);
		hold->vmas[hold->nr_vmas++] = vma;
	}
	return vma;
}

/* Whether code is mapped at @addr, as far as can be told with no lock.  Sets its bounds. */
bool unwind_peek_code(struct mm_struct *mm, unsigned long addr, struct unwind_mapping *mapping)
{
	MA_STATE(mas, &mm->mm_mt, addr, addr);
	const struct vm_area_struct *vma = mas_walk(&mas);

	if (!vma || !(data_race(vma->vm_flags) & VM_EXEC))
		return false;
	if (mapping)
		*mapping = (struct unwind_mapping) { mas.index, mas.last + 1, .unknown = true };
	return true;
}

static struct folio *peek_folio(struct address_space *mapping, pgoff_t index)
{
	XA_STATE(xas, &mapping->i_pages, index);
	void *entry = xas_load(&xas);

	return xa_is_value(entry) || xa_is_internal(entry) ? NULL : entry;
}

/* As filemap_get_folio(), but NULL for an error.  A walk has one folio at a time. */
struct folio *unwind_hold_folio(struct unwind_reader *reader, struct address_space *mapping,
				pgoff_t index)
{
	struct unwind_hold *hold = get_hold(reader);
	struct folio *folio = hold && !hold->folio ? peek_folio(mapping, index) : NULL;

	if (!folio || !folio_try_get(folio))
		return NULL;
	if (folio == peek_folio(mapping, index))
		return folio;
	unwind_hold_put_folio(reader, folio);
	return NULL;
}

void unwind_hold_put_folio(struct unwind_reader *reader, struct folio *folio)
{
	if (!folio_ref_add_unless(folio, -1, 1))
		reader->hold->folio = folio;
}

static int __init unwind_hold_init(void)
{
	int cpu, level;

	for_each_possible_cpu(cpu) {
		for (level = 0; level < ARRAY_SIZE(holds); level++)
			init_irq_work(&per_cpu(holds[level], cpu).work, release_later);
	}
	return 0;
}
early_initcall(unwind_hold_init);
