/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as its walk, cache and decoder need, for one thread in user space.
 * This comes first in each file.  The headers that they ask for are empty, or from tools/.
 */
#ifndef NATIVE_KERNEL_H
#define NATIVE_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <linux/bitops.h>
#include <linux/kconfig.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/types.h>

#define CONFIG_UNWIND_USER		1
#define CONFIG_UNWIND_USER_CACHE	1
#define CONFIG_UNWIND_USER_SIDE_TABLES	1
#define SZ_1K				(1 << 10)
#define SZ_32K				(1 << 15)
#define SZ_64K				(1 << 16)
#define SZ_256K				(1 << 18)
#define SZ_1M				(1 << 20)
#define SZ_8M				(1 << 23)
#define SZ_32M				(1 << 25)
#define PAGE_SIZE			4096UL
#define TASK_SIZE_MAX			((1UL << 47) - PAGE_SIZE)
#define HZ				100
#define TICK_NSEC			0
#define NSEC_PER_SEC			1000000000L
#define NSEC_PER_MSEC			1000000L
#define U16_MAX				0xffff
#define S32_MAX				INT32_MAX
#define S32_MIN				INT32_MIN
#define U64_MAX				UINT64_MAX
#define AT_VECTOR_SIZE			4

#define ALIGN(x, a)			round_up(x, a)
#define __counted_by(member)
#define __init
#define __rcu
#define __read_mostly
#define offsetofend(type, member)	(offsetof(type, member) + sizeof(((type *)0)->member))
#define __uninitialized
#define __flatten	__attribute__((flatten))
#define DECLARE_PER_CPU(type, name)	extern type name
#define array_index_nospec(index, size)	((index) < (size) ? (index) : 0)
#define data_race(expression)		(expression)
#define struct_size(p, member, count)	(sizeof(*(p)) + sizeof(*(p)->member) * (count))
#define abs_diff(a, b)			((a) > (b) ? (a) - (b) : (b) - (a))
#define sign_extend64(value, bit)	((s64)((u64)(value) << (63 - (bit))) >> (63 - (bit)))
#define __assign_bit(nr, p, value)	((value) ? __set_bit(nr, p) : __clear_bit(nr, p))
#undef max_t
#define max_t(type, a, b)		max((type)(a), (type)(b))
#undef min_t
#define min_t(type, a, b)		min((type)(a), (type)(b))
#undef for_each_set_bit
#define for_each_set_bit(bit, p, size)	for ((bit) = 0; (bit) < (size); (bit)++) \
						if (*(p) & BIT(bit))

/* x86 orders these by itself, apart from the full barrier. */
#define smp_load_acquire(p)		READ_ONCE(*(p))
#define smp_store_release(p, value)	WRITE_ONCE(*(p), value)
#define smp_mb__before_atomic()
#define atomic_read_acquire		atomic_read
#define smp_mb()			__sync_synchronize()
#define try_cmpxchg(p, old, new)	__atomic_compare_exchange_n(p, old, new, false, 5, 5)
#define atomic_read(v)			READ_ONCE((v)->counter)
#define atomic_set(v, i)		WRITE_ONCE((v)->counter, i)
#define atomic_add(i, v)		__sync_fetch_and_add(&(v)->counter, i)
#define atomic_add_return(i, v)		__sync_add_and_fetch(&(v)->counter, i)
#define refcount_set			atomic_set
#define refcount_inc			atomic_inc
#define refcount_inc_not_zero(v)	atomic_inc(v)
#define atomic_inc(v)			atomic_add(1, v)
#define atomic_inc_return(v)		(atomic_inc(v) + 1)
#define atomic_fetch_add_unless(v, i, u) (atomic_read(v) == (u) ? (u) : atomic_add(i, v))
#define test_and_set_bit_lock(nr, p)	__sync_lock_test_and_set(p, 1)
#define clear_bit_unlock(nr, p)		__sync_lock_release(p)

/* With one thread there is nobody to wait for. */
#define guard(kind)			barrier
#define scoped_guard(kind)
#define rcu_access_pointer		READ_ONCE
#define rcu_dereference			READ_ONCE
#define rcu_dereference_raw		READ_ONCE
#define rcu_dereference_protected(p, c)	(p)
#define rcu_assign_pointer		WRITE_ONCE
#define RCU_INIT_POINTER		WRITE_ONCE
#define call_rcu(head, func)		func(head)
#define mmap_assert_write_locked(mm)
#define this_cpu_inc(counter)

#define GFP_KERNEL			1
#define GFP_NOWAIT			0
#define __GFP_ACCOUNT			0
#define __GFP_NORETRY			0
#define __GFP_NOWARN			0
#define kvfree				free
#define kvrealloc(p, size, gfp)		realloc(p, size)
#define __free(how)			__attribute__((__cleanup__(free_variable)))
#define mul_u64_u64_shr(a, b, shift)	((u64)((__uint128_t)(a) * (b) >> (shift)))
#define jiffies				0UL
#define ktime_get_real_fast_ns()	LONG_MAX
#define mapping_writably_mapped(m)	false
#define mapping_can_writeback(m)	true
#define d_real_inode(dentry)		((struct inode *)NULL)
#define inode_peek_iversion(inode)	0
#define inode_query_iversion(inode)	0
#define inode_maybe_inc_iversion(i, f)	((void)0)
#define task_uid(task)			0
#define __kuid_val(uid)			(uid)
#define task_pt_regs(task)		((struct pt_regs *)NULL)

#define elf_check_arch(ehdr)		((ehdr)->e_machine == EM_X86_64)
#define elfhdr				elf64_hdr
#define elf_phdr			elf64_phdr
#define ELF_CLASS			ELFCLASS64
#define PT_GNU_SFRAME			0x6474e554

#define proc_dobool(...)		0
#define register_sysctl_init(path, t)	((void)(t))
#define subsys_initcall(func)		static void __attribute__((__constructor__)) \
					initcall(void) { func(); }

/* The kernel also has two instructions for SMAP, which user space cannot run. */
#define can_do_masked_user_access()	true
#define mask_user_address(p)		((void *)min((unsigned long)(p), TASK_SIZE_MAX))
#define masked_user_access_begin(p)	({ barrier(); (p); })
#define user_read_access_begin(p, size)	true
#define user_read_access_end		barrier
#define nmi_uaccess_okay()		true
#define pagefault_disable		barrier
#define pagefault_enable		barrier

#ifndef NATIVE_MADE_UP_PROCESS
#define mmap_read_trylock(mm)		true
#define mmap_read_unlock(mm)
#define might_sleep_if(condition)
#define need_resched()			true
#define cond_resched			barrier
#define kvzalloc(size, gfp)		((void)(gfp), calloc(size, 1))
#define vma_is_anonymous(vma)		(!(vma)->vm_file)
#define offset_in_page(addr)		((addr) % PAGE_SIZE)
#define copy_from_user_nofault(d, s, n)	(!memcpy(d, s, n))
#define get_file(file)			(file)
#define fput(file)			barrier()

/* As the kernel has it for gcc 12.2, which miscompiles the outputs of an asm goto. */
#define unsafe_get_user(x, p, label) do {					\
	int faulted = 0;							\
										\
	asm volatile("mov %2, %0" : "=r" (x), "+r" (faulted) : "m" (*(p)));	\
	if (unlikely(faulted))							\
		goto label;							\
} while (0)
#endif

typedef atomic_t refcount_t;
typedef long time64_t;
typedef unsigned long pgoff_t;

struct pt_regs;
struct vfsmount;

#include <linux/unwind_mm_types.h>
#include <linux/unwind_walk_types.h>

struct rcu_head {
};

static inline void free_variable(void *variable)
{
	free(*(void **)variable);
}

struct super_block {
	u32			s_time_gran;
	void			*s_bdev;
};

struct address_space {
	struct inode		*host;
	const struct {
		void		*read_folio;
	} *a_ops;
};

struct inode {
	unsigned int		i_nlink;
	time64_t		i_ctime_sec;
	u32			i_ctime_nsec;
	atomic_t		i_writecount;
	mode_t			i_mode;
	loff_t			i_size;
	struct super_block	*i_sb;
	struct address_space	i_data, *i_mapping;
};

#define inode_get_ctime_nsec(inode)	((inode)->i_ctime_nsec)

struct iov_iter;
struct kiocb;

struct file_operations {
	void			*read;
	ssize_t			(*read_iter)(struct kiocb *kiocb, struct iov_iter *iter);
};

struct file {
	struct address_space	*f_mapping;
	const struct file_operations *f_op;
	unsigned int		f_mode;
};

struct vm_area_struct {
	unsigned long		vm_start;
	unsigned long		vm_end;
	unsigned long		vm_flags;
	unsigned long		vm_pgoff;
	struct file		*vm_file;
	struct mm_struct	*vm_mm;
	void			*anon_vma;
	int			readers;
};

struct mm_struct {
	struct unwind_mm	unwind;
	unsigned long		start_stack;
	unsigned long		def_flags, locked_vm, total_vm;
	unsigned long		saved_auxv[AT_VECTOR_SIZE];
	struct {
		unsigned long	vdso_base;
	} context;
};

struct task_struct {
	struct unwind_walk_task	unwind_walk;
	struct {
		const struct pt_regs *regs;
	} unwind;
	struct mm_struct	*mm;
	unsigned long		flags, jobctl;
	bool			in_execve, real_time;
	struct signal_struct {
		unsigned long	flags;
		void		*group_exec_task;
	} *signal;
	struct {
		unsigned long	arch_data;
	} restart_block;
	struct {
		int		ufpu_flags;
		struct {
			struct {
				u64 high;
			} vxrs[8];
		} ufpu;
	} thread;
};

extern struct task_struct *current;

struct ctl_table {
	const char		*procname;
	void			*data, *proc_handler;
	int			maxlen, mode;
};

#ifdef NATIVE_MADE_UP_PROCESS
#include "process.h"
#endif

#endif /* NATIVE_KERNEL_H */
