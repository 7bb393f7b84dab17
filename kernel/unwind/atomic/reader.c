// SPDX-License-Identifier: GPL-2.0
/*
 * The reader for a walk that may have interrupted anything, as from an NMI.
 *
 * A trylock is safe in any context, but a release may not be.  Releasing a lock that a writer
 * waits for wakes the writer, and dropping the last reference to a folio frees the folio.  Such
 * releases are left to an irq_work.  Until the irq_work has run, no walk in the same context on
 * that CPU takes another VMA or folio.  Nothing here spins until a writer is done, since the
 * writer may be the interrupted code.
 */
#include <linux/highmem.h>
#include <linux/init.h>
#include <linux/irq_work.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>

#include "../access/mapping.h"
#include "reader.h"

/*
 * The most bytes of tables that an atomic walk may read, which bounds the time with interrupts
 * off.  It is twice what a stack of perf's default depth, 127 frames, needs.
 */
#define MAX_WORK	SZ_256K
/* Task, softirq, hardirq and NMI, as interrupt_context_level() numbers them */
#define NR_CONTEXTS	4

/**
 * struct unwind_late_puts - what a walk in one context of one CPU could not release
 * @work: Releases @vma and @folio.
 * @busy: A walk is using this structure, or @work has yet to run.
 * @vma: NULL, or a VMA that is locked for reading while a writer waits for it.
 * @folio: NULL, or a folio to which the walk had the last reference.
 */
struct unwind_late_puts {
	struct irq_work		work;
	bool			busy;
	struct vm_area_struct	*vma;
	struct folio		*folio;
};

static DEFINE_PER_CPU(struct unwind_late_puts, late_puts[NR_CONTEXTS]);

static struct unwind_atomic_reader *to_atomic(struct unwind_reader *reader)
{
	return container_of(reader, struct unwind_atomic_reader, reader);
}

/*
 * Reserves this context's struct unwind_late_puts for the walk.  Returns NULL if it is not
 * available.  The walk must then take no lock and no reference, as it could not release them.
 */
static struct unwind_late_puts *reserve_late_puts(struct unwind_atomic_reader *atomic)
{
	struct unwind_late_puts *late = this_cpu_ptr(&late_puts[interrupt_context_level()]);

	/* With PREEMPT_RT even a trylock can sleep. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return NULL;
	/* No atomic operation is needed: a walk that interrupts this one finishes first. */
	if (!atomic->late && late->work.func && !READ_ONCE(late->busy)) {
		WRITE_ONCE(late->busy, true);
		barrier();
		atomic->late = late;
	}
	return atomic->late;
}

static void unreserve(struct unwind_late_puts *late)
{
	barrier();
	WRITE_ONCE(late->busy, false);
}

static void run_late_puts(struct irq_work *work)
{
	struct unwind_late_puts *late = container_of(work, struct unwind_late_puts, work);

	if (late->vma)
		vma_end_read_non_owner(late->vma);
	if (late->folio)
		folio_put(late->folio);
	late->vma = NULL;
	late->folio = NULL;
	unreserve(late);
}

static void release_vma(struct unwind_atomic_reader *atomic)
{
	if (atomic->vma && !vma_try_end_read_atomic(atomic->vma))
		atomic->late->vma = atomic->vma;
	atomic->vma = NULL;
}

/**
 * unwind_peek_code - tell whether code is mapped at an address, without taking a lock
 * @mm: The address space.
 * @addr: The address.
 * @start: Set on success to the start of the mapping.
 * @end: Set on success to its end.
 *
 * Context: Any, under rcu_read_lock().
 * Return: Whether there is code.  The answer is a hint, since the VMA may be changing.
 */
bool unwind_peek_code(struct mm_struct *mm, unsigned long addr, unsigned long *start,
		      unsigned long *end)
{
	MA_STATE(mas, &mm->mm_mt, addr, addr);
	const struct vm_area_struct *vma = mas_walk(&mas);

	if (!vma)
		return false;
	/* If the VMA has just been freed and reused, its flags say nothing about @addr. */
	if (data_race(!(vma->vm_flags & VM_EXEC) && vma->vm_mm == mm &&
		      vma->vm_start <= addr && addr < vma->vm_end))
		return false;
	*start = mas.index;
	*end = mas.last + 1;
	return true;
}

static int lock_vma(struct unwind_reader *reader, unsigned long addr,
		    struct unwind_mapping *mapping)
{
	struct unwind_atomic_reader *atomic = to_atomic(reader);
	struct unwind_late_puts *late;
	unsigned long start, end;
	bool stable = false;

	/* The walk has left its last mapping by now. */
	release_vma(atomic);
	if (!unwind_peek_code(reader->mm, addr, &start, &end))
		return -ENOENT;

	late = reserve_late_puts(atomic);
	if (late && !late->vma)
		atomic->vma = lock_vma_atomic(reader->mm, addr, &stable);
	if (stable) {
		mapping->vma = atomic->vma;
		return 0;
	}
	release_vma(atomic);
	*mapping = (struct unwind_mapping) { .start = start, .end = end, .bounds_only = true };
	return 0;
}

/* The VMA in fact stays locked until the walk leaves it: see &struct unwind_atomic_reader. */
static void unlock_vma(struct unwind_reader *reader, struct unwind_mapping *mapping)
{
	mapping->vma = NULL;
}

static bool may_take_folio(struct unwind_reader *reader)
{
	struct unwind_late_puts *late = reserve_late_puts(to_atomic(reader));

	return late && !late->folio;
}

static void put_folio(struct unwind_reader *reader, struct folio *folio)
{
	if (!folio_ref_add_unless(folio, -1, 1))
		to_atomic(reader)->late->folio = folio;
}

static struct folio *peek_folio(struct address_space *pages, pgoff_t index)
{
	XA_STATE(xas, &pages->i_pages, index);
	void *entry = xas_load(&xas);

	return xa_is_value(entry) || xa_is_internal(entry) ? NULL : entry;
}

/*
 * filemap_get_folio() retries while a folio's reference count is frozen at 0, as during a split
 * or migration.  The walk may have interrupted the code that froze it, so try only once.
 */
static struct folio *get_folio(struct unwind_reader *reader, struct address_space *pages,
			       unsigned long index)
{
	struct folio *folio = may_take_folio(reader) ? peek_folio(pages, index) : NULL;

	if (!folio || !folio_try_get(folio))
		return NULL;
	if (folio == peek_folio(pages, index))
		return folio;
	put_folio(reader, folio);
	return NULL;
}

static __always_inline int read_page(struct unwind_reader *reader, void *dst, unsigned long addr,
				     size_t len, enum unwind_memory what)
{
	struct page *page;

	if (!unwind_copy_resident(dst, addr, len))
		return 0;

	/* The page may be mapped, but marked as old: see copy_from_old_page(). */
	if (!may_take_folio(reader) || !get_user_page_fast_only(addr & PAGE_MASK, 0, &page))
		return -EFAULT;
	memcpy_from_page(dst, page, offset_in_page(addr), len);
	put_folio(reader, page_folio(page));
	return 0;
}

static int read_atomic(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
		       enum unwind_memory what)
{
	addr = untagged_addr(addr);
	if (addr > TASK_SIZE_MAX - len)
		return -EFAULT;
	return unwind_read_by_page(reader, dst, addr, len, what, read_page);
}

static const struct unwind_reader_ops atomic_ops = {
	.read		= read_atomic,
	.lock_vma	= lock_vma,
	.unlock_vma	= unlock_vma,
	.get_folio	= get_folio,
	.put_folio	= put_folio,
};

/**
 * unwind_atomic_reader_init - prepare to walk the stack of current without sleeping
 * @atomic: Good for one walk, after which it needs unwind_atomic_reader_done().
 *
 * Context: Any, with preemption off and under rcu_read_lock() until the reader is done.
 */
void unwind_atomic_reader_init(struct unwind_atomic_reader *atomic)
{
	unwind_reader_init(&atomic->reader, UNWIND_MODE_ATOMIC);
	atomic->reader.ops = &atomic_ops;
	atomic->reader.work_left = MAX_WORK;
	atomic->late = NULL;
	atomic->vma = NULL;
}

/**
 * unwind_atomic_reader_done - release what a walk in atomic mode still holds
 * @atomic: The walk's reader.
 *
 * Context: That of unwind_atomic_reader_init().
 */
void unwind_atomic_reader_done(struct unwind_atomic_reader *atomic)
{
	struct unwind_late_puts *late = atomic->late;

	if (!late)
		return;
	release_vma(atomic);
	if (late->vma || late->folio)
		irq_work_queue(&late->work);
	else
		unreserve(late);
}

static int __init unwind_late_puts_init(void)
{
	int cpu, level;

	for_each_possible_cpu(cpu) {
		for (level = 0; level < NR_CONTEXTS; level++)
			init_irq_work(&per_cpu(late_puts[level], cpu).work, run_late_puts);
	}
	return 0;
}
early_initcall(unwind_late_puts_init);
