// SPDX-License-Identifier: GPL-2.0
/*
 * VMAs and folios for a walk that may have interrupted anything.
 *
 * Trying a lock is safe anywhere, but dropping one that is wanted wakes a task, and the last
 * put of a folio frees it.  Those two are left to an irq_work, and until then no walk in this
 * context takes another.  Nothing here loops until a writer is done, since that writer may
 * be the one who was interrupted.
 */
#include <linux/init.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>

#include "internal.h"

/* Task, softirq, hardirq and NMI, as interrupt_context_level() numbers them. */
#define NR_CONTEXTS	4

/**
 * struct unwind_hold - what a walk in one context of one CPU could not release
 * @work: Does that.
 * @busy: A walk is using the rest, or @work has yet to.
 * @vma: NULL, or one that is locked for reading, and for which a writer waits.
 * @folio: NULL, or one to which this has the last reference.
 */
struct unwind_hold {
	struct irq_work		work;
	bool			busy;
	struct vm_area_struct	*vma;
	struct folio		*folio;
};

static DEFINE_PER_CPU(struct unwind_hold, holds[NR_CONTEXTS]);

static struct unwind_hold *get_hold(struct unwind_reader *reader)
{
	struct unwind_hold *hold = this_cpu_ptr(&holds[interrupt_context_level()]);

	/* There even a trylock can sleep. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return NULL;
	/* Whatever interrupts this has finished before it goes on. */
	if (!reader->hold && hold->work.func && !READ_ONCE(hold->busy)) {
		WRITE_ONCE(hold->busy, true);
		barrier();
		reader->hold = hold;
	}
	return reader->hold;
}

static void end_use(struct unwind_hold *hold)
{
	barrier();
	WRITE_ONCE(hold->busy, false);
}

static void release(struct irq_work *work)
{
	struct unwind_hold *hold = container_of(work, struct unwind_hold, work);

	if (hold->vma) {
		struct mm_struct *mm = hold->vma->vm_mm;

		/* As in vma_end_read(). */
		scoped_guard(rcu)
			up_read_non_owner(&hold->vma->vm_lock->lock);
		mmput_async(mm);
	}
	if (hold->folio)
		folio_put(hold->folio);
	hold->vma = NULL;
	hold->folio = NULL;
	end_use(hold);
}

/* Ends a walk's use of @hold. */
void unwind_hold_end(struct unwind_hold *hold)
{
	if (hold->vma || hold->folio)
		irq_work_queue(&hold->work);
	else
		end_use(hold);
}

/* As lock_vma_under_rcu().  A walk has one VMA at a time. */
struct vm_area_struct *unwind_hold_vma(struct unwind_reader *reader, unsigned long addr)
{
	MA_STATE(mas, &reader->mm->mm_mt, addr, addr);
	struct unwind_hold *hold = get_hold(reader);
	struct vm_area_struct *vma = hold && !hold->vma ? mas_walk(&mas) : NULL;

	if (!vma || !down_read_trylock(&vma->vm_lock->lock))
		return NULL;
	/* It may be released in another context, which lockdep cannot follow. */
	rwsem_release(&vma->vm_lock->lock.dep_map, _RET_IP_);

	/* Locked twice, so that neither of these is the last reader, who wakes a writer. */
	if (vma_start_read(vma)) {
		vma_end_read(vma);
		if (!vma->detached && range_in_vma(vma, addr, addr + 1))
			return vma;
	}
	unwind_hold_put_vma(reader, vma);
	return NULL;
}

void unwind_hold_put_vma(struct unwind_reader *reader, struct vm_area_struct *vma)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT) && !up_read_unless_waiters(&vma->vm_lock->lock)) {
		/* exit_mmap() frees VMAs with no grace period. */
		mmget(reader->mm);
		reader->hold->vma = vma;
	}
}

/* Whether code is mapped at @addr, as far as can be told with no lock.  Sets its bounds. */
bool unwind_peek_code(struct mm_struct *mm, unsigned long addr, struct unwind_mapping *mapping)
{
	MA_STATE(mas, &mm->mm_mt, addr, addr);
	const struct vm_area_struct *vma = mas_walk(&mas);

	/* Without the lock, since the answer is only a hint. */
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

/* The page of current that is mapped at @addr, or NULL.  It counts as the walk's one folio. */
struct page *unwind_hold_user_page(struct unwind_reader *reader, unsigned long addr)
{
	struct unwind_hold *hold = get_hold(reader);
	struct page *page;

	if (!hold || hold->folio || !get_user_page_fast_only(addr & PAGE_MASK, 0, &page))
		return NULL;
	return page;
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
		for (level = 0; level < NR_CONTEXTS; level++)
			init_irq_work(&per_cpu(holds[level], cpu).work, release);
	}
	return 0;
}
early_initcall(unwind_hold_init);
