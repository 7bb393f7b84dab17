/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel below the walk's access to memory, for a process that is made up.  The
 * functions are in harness/fuzz/process.c.
 */
#include <linux/err.h>

#define CONFIG_UNWIND_USER_ATOMIC	1
#define CONFIG_UNWIND_USER_REMOTE	1
#define PAGE_SHIFT			12
#define PAGE_MASK			(~(PAGE_SIZE - 1))
#define NSEC_PER_USEC			1000L
#define clamp_t(type, value, low, high)	clamp((type)(value), (type)(low), (type)(high))
#define early_initcall			subsys_initcall

/* Each of these fails the test if the walk's context does not allow it. */
void might_sleep(void);
void needs_task_context(void);

#define might_sleep_if(condition)	((condition) ? might_sleep() : (void)0)
#define need_resched()			true
#define cond_resched			needs_task_context

/* One CPU */
#define rcu_read_lock			barrier
#define rcu_read_unlock			barrier
#define DEFINE_PER_CPU(type, name)	type name
#define per_cpu(variable, cpu)		(variable)
#define this_cpu_ptr(p)			(p)
#define for_each_possible_cpu(cpu)	for ((cpu) = 0; (cpu) < 1; (cpu)++)
#define interrupt_context_level()	3
#define init_irq_work(work, function)	((work)->func = (function))

struct irq_work {
	void	(*func)(struct irq_work *work);
};

void irq_work_queue(struct irq_work *work);

/* One task, which nobody kills or freezes */
#define PF_EXITING			0x1
#define PF_MEMALLOC_NOIO		0x2
#define PF_POSTCOREDUMP			0x4
#define JOBCTL_TRAP_FREEZE		0x1
#define SIGNAL_GROUP_EXIT		0x1
#define is_user_task(task)		true
#define fatal_signal_pending(task)	false
#define freezing(task)			false
#define rt_or_dl_task_policy(task)	((task)->real_time)
#define current_pt_regs()		(current->unwind.regs)
#define set_current_state(state)	might_sleep()
#define __set_current_state(state)
#define schedule_hrtimeout(time, mode)	((void)(time), might_sleep())
#define schedule_timeout_killable(time)	might_sleep()
#define ktime_get_ns()			1
#define ktime_t				s64
#define ns_to_ktime(ns)			(ns)

/* As much of <linux/unwind_deferred.h> as immediate.c needs */
#define UNWIND_DEFAULT_DEPTH		1024
#define unwind_deferred_register(tracer) ((tracer)->id = 1, 0)

struct unwind_stack;

struct unwind_tracer {
	void		(*deliver)(struct unwind_tracer *tracer, const struct unwind_stack *stack);
	unsigned int	max_depth, id;
	bool		brief, trust_fp;
};

int unwind_deferred_request(struct unwind_tracer *tracer, u64 *cookie);

/* Mappings */
#define VM_READ				0x1
#define VM_EXEC				0x2
#define VM_WRITE			0x100
#define VM_IO				0x4
#define VM_PFNMAP			0x8
#define VM_LOCKED			0x10
#define vma_is_anonymous(vma)		(!(vma)->vm_file)
#define userfaultfd_missing(vma)	false
#define userfaultfd_minor(vma)		false
#define userfaultfd_rwp(vma)		false
#define range_in_vma(vma, start, end)	((vma)->vm_start <= (start) && (end) <= (vma)->vm_end)
#define vma_end_read_non_owner		vma_end_read
#define MA_STATE(name, tree, from, to)	struct ma_state name = { from, to }

struct ma_state {
	unsigned long	index, last;
};

struct vm_area_struct *mas_walk(struct ma_state *mas);
struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long addr);
struct vm_area_struct *lock_vma_under_rcu(struct mm_struct *mm, unsigned long addr);
struct vm_area_struct *lock_vma_atomic(struct mm_struct *mm, unsigned long addr, bool *stable);
void vma_end_read(struct vm_area_struct *vma);
bool vma_try_end_read_atomic(struct vm_area_struct *vma);
bool mmap_read_trylock(struct mm_struct *mm);
int mmap_read_lock_killable(struct mm_struct *mm);
void mmap_read_unlock(struct mm_struct *mm);
void mmget(struct mm_struct *mm);
void mmput_async(struct mm_struct *mm);

/* Pages.  Each is a folio. */
#define FOLL_DUMP			0x1
#define FOLL_NOFAULT			0x2
#define untagged_addr(addr)		(addr)
#define untagged_addr_remote(mm, addr)	(addr)
#define offset_in_page(addr)		((addr) % PAGE_SIZE)
#define offset_in_folio(folio, pos)	offset_in_page(pos)
#define page_folio(page)		((struct folio *)(page))
#define put_page(page)			folio_put(page_folio(page))
#define folio_pos(folio)		((folio)->pos)
#define folio_size(folio)		((void)(folio), PAGE_SIZE)
#define filemap_cancel_readahead(m, i)	needs_task_context()
#define folio_test_locked(folio)	false
#define folio_wait_locked_killable(f)	(might_sleep(), 0)
#define folio_mark_accessed(folio)	needs_task_context()
#define folio_contain_hwpoisoned_page(f) false
#define memcpy_from_page(dst, page, offset, len) \
	memcpy(dst, folio_address(page_folio(page)) + (offset), len)
#define XA_STATE(name, array, index)	pgoff_t name = index
#define xa_is_value(entry)		((unsigned long)(entry) & 1)
#define xa_is_internal(entry)		false
#define unsafe_get_user(x, p, label) do {					\
	if (copy_from_user_nofault(&(x), p, sizeof(x)))				\
		goto label;							\
} while (0)

struct folio {
	const u8		*bytes;
	u64			pos;
	int			refs;
	struct address_space	*mapping;
};

void *kvzalloc(size_t size, gfp_t gfp);
void *xas_load(pgoff_t *index);
struct folio *filemap_get_folio(struct address_space *mapping, pgoff_t index);
const void *folio_address(const struct folio *folio);
bool folio_test_uptodate(const struct folio *folio);
bool folio_try_get(struct folio *folio);
bool folio_ref_add_unless(struct folio *folio, int nr, int unless);
void folio_put(struct folio *folio);
long copy_from_user_nofault(void *dst, const void *src, size_t len);
bool get_user_page_fast_only(unsigned long addr, unsigned int flags, struct page **page);
long get_user_pages_remote(struct mm_struct *mm, unsigned long addr, unsigned long nr,
			   unsigned int flags, struct page **pages, int *locked);
int fixup_user_fault(struct mm_struct *mm, unsigned long addr, unsigned int flags, bool *unlocked);

/* Files */
#define FMODE_READ			0x1
#define IOCB_NOWAIT			0x1
#define IS_DAX(inode)			false
#define shmem_file(file)		false
#define is_file_hugepages(file)		false
#define file_inode(file)		((file)->f_mapping->host)
#define i_size_read(inode)		((inode)->i_size)
#define init_sync_kiocb(iocb, file)	(*(iocb) = (struct kiocb) {})
#define iov_iter_kvec(iter, way, vec, nr, len) ((iter)->kvec = (vec))

struct kvec {
	void	*iov_base;
	size_t	iov_len;
};

struct iov_iter {
	const struct kvec *kvec;
};

struct kiocb {
	loff_t	ki_pos;
	int	ki_flags;
};

struct file *get_file(struct file *file);
void fput(struct file *file);
