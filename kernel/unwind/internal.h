/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each layer calls only those below it:
 *
 *   requests   proc.c, outside.c, now.c, deferred.c, buffer.c
 *   the walk   walk.c, skim.c, start.c, uprobe.c
 *   tables     range.c, side*.c, elf.c, sframe.c
 *   access     reader.c, mapping.c, file.c, fetch.c
 *   the rest   cache*.c, hold.c, wait.c, pin.c, cookie.c, cputime.c, stats.c
 *
 * Below the walk, errors mean:
 *
 *   -ENOENT  no rule here, try the next source    -EFAULT  unreadable
 *   -EINVAL  malformed table                      -E2BIG   out of budget
 */
#ifndef _KERNEL_UNWIND_INTERNAL_H
#define _KERNEL_UNWIND_INTERNAL_H

#include <linux/align.h>
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/minmax.h>
#include <linux/mm_types.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/sframe.h>
#include <linux/unwind_user.h>
#include <uapi/linux/unwind_side.h>

#include <asm/unwind_user.h>

struct folio;
struct side_table;
struct unwind_buffer;
struct unwind_stack;
struct unwind_tracer;
struct vm_area_struct;

/* Each file has its own copy, whose fields the compiler can see. */
static const struct sframe_abi abi __maybe_unused = UNWIND_USER_SFRAME_ABI;

/* cache.c */

/*
 * A memo is what the cache knows of one pc, in one word; 0 if nothing.  The fields lie
 * where they are cheapest to get at.
 */
#define UNWIND_MEMO_REGION	GENMASK_ULL(11, 0)	/* the mapping that the pc is in */
#define UNWIND_MEMO_NO_RETURN	BIT_ULL(12)	/* its key is not a return address */
#define UNWIND_MEMO_ON_FP	BIT_ULL(13)	/* the base of the CFA, else the sp */
#define UNWIND_MEMO_OUTERMOST	BIT_ULL(14)	/* there is no rule, or no guess */
#define UNWIND_MEMO_GUESS	BIT_ULL(15)	/* no table covers it, so the rule is a guess */
#define UNWIND_MEMO_CODE	BIT_ULL(16)	/* the code was read, and is no signal trampoline */
#define UNWIND_MEMO_CALLED	BIT_ULL(17)	/* and a frame pointer may lead there and on */
#define UNWIND_MEMO_FLOOR	BIT_ULL(18)	/* as UNWIND_RULE_FLOOR */
#define UNWIND_MEMO_DOUBTFUL	BIT_ULL(19)	/* its rule is sure only if it leads to a call */
#define UNWIND_MEMO_FP		GENMASK_ULL(31, 24)	/* so many words below the end of the RA */
/* With a link register, bits 32 up have the RA's place: signed, in words from the CFA. */
#define UNWIND_MEMO_RA_BITS	14
/* In bytes from its base */
#define UNWIND_MEMO_CFA		GENMASK_ULL(63, 32 + UNWIND_USER_HAS_LINK * UNWIND_MEMO_RA_BITS)

/* From the CFA to the return address.  0 if that is still in the link register. */
static __always_inline long unwind_memo_ra(u64 memo)
{
	if (!UNWIND_USER_HAS_LINK)
		return -(long)sizeof(long);
	return sign_extend64(memo >> 32, UNWIND_MEMO_RA_BITS - 1) * (long)sizeof(long);
}

/* From the CFA to the saved frame pointer, if there is one. */
static __always_inline long unwind_memo_fp(u64 memo)
{
	/* The same sum, which gcc does not fold.  That would cost an instruction a frame. */
	if (!UNWIND_USER_HAS_LINK)
		return -(FIELD_GET(UNWIND_MEMO_FP, memo) * sizeof(long));
	return unwind_memo_ra(memo) + (1 - FIELD_GET(UNWIND_MEMO_FP, memo)) * sizeof(long);
}

/* A memo restores no other registers. */
#define UNWIND_MEMO_REGS	(BIT(abi.sp) | BIT(abi.fp))

/**
 * struct unwind_region_ref - a mapping's name in the cache
 * @serial: Of the cache.
 * @nr: 0 if the mapping has none, and so can have no memos.
 */
struct unwind_region_ref {
	unsigned int	serial;
	unsigned int	nr;
};

/* A pc and a return address that are equal have different rules.  0 if it has no key. */
static inline unsigned long unwind_cache_key(const struct unwind_frame *frame)
{
	if (frame->word_size != sizeof(long) || frame->pc >> (BITS_PER_LONG - 2))
		return 0;
	return frame->exact ? ~frame->pc : frame->pc;
}

u64 unwind_memo_from_rule(const struct unwind_rule *rule, u64 flags);
void unwind_memo_to_rule(u64 memo, struct unwind_rule *rule);
void unwind_cache_prepare(struct unwind_reader *reader);
struct unwind_region_ref unwind_cache_region(const struct unwind_reader *reader,
					     const struct vm_area_struct *vma);
u64 unwind_cache_find(const struct unwind_reader *reader, unsigned long key);
void unwind_cache_add(const struct unwind_reader *reader, struct unwind_region_ref region,
		      unsigned long key, u64 memo);
void unwind_cache_amend(const struct unwind_reader *reader, struct unwind_region_ref region,
			unsigned long key, u64 flags);
void unwind_cache_forget_tables(struct mm_struct *mm, unsigned long start, unsigned long end);
void unwind_cache_mmap_writable(struct inode *inode);

/* skim.c */

static __always_inline bool unwind_may_be_frame(unsigned long fp, unsigned long sp,
						unsigned int word_size)
{
	return fp >= sp && IS_ALIGNED(fp, word_size);
}

/* A stack pointer that is not known is the end of the callee's record, and a hard limit. */
static inline bool unwind_may_have_record(const struct unwind_frame *frame)
{
	unsigned long below = frame->known & BIT(abi.sp) ? UNWIND_USER_RECORD_BELOW_SP : 0;

	return unwind_may_be_frame(frame->regs[abi.fp], frame->regs[abi.sp] - below,
				   frame->word_size);
}

u64 unwind_skim(const struct unwind_reader *reader, struct unwind_frame *frame,
		struct unwind_trace *trace);

/* wait.c */

/* How long a freezer may have to wait for a walk to notice it */
#define UNWIND_MAX_PAUSE_NS	(100 * NSEC_PER_MSEC)
#define UNWIND_BRIEF_NS		((s64)UNWIND_SIDE_BRIEF_MS * NSEC_PER_MSEC)

bool unwind_is_time_critical(void);
bool unwind_may_await_pages(void);
bool unwind_may_await_tables(void);
bool unwind_may_go_on_waiting(const struct unwind_reader *reader);
int unwind_charge_wait(struct unwind_reader *reader);
bool unwind_sleep_briefly(s64 ns);
int unwind_poll(struct unwind_reader *reader, u64 since);
int unwind_lock_mm(struct unwind_reader *reader);

/* reader.c */

void unwind_reader_init_outside(struct unwind_reader *reader, struct task_struct *task,
				struct mm_struct *mm, unsigned int patience);

static inline bool unwind_is_atomic(const struct unwind_reader *reader)
{
	return IS_ENABLED(CONFIG_UNWIND_USER_NOW) && reader->atomic;
}

/* Returns 0 if the walk may read @len more bytes of tables. */
static inline int unwind_charge_work(struct unwind_reader *reader, size_t len)
{
	if (len > reader->work_left)
		return -E2BIG;
	reader->work_left -= len;
	return 0;
}

/* mapping.c */

/**
 * struct unwind_mapping - a copy of an executable VMA's bounds
 * @start: Its first address.
 * @end: The address after its last.
 * @file: The mapped file, if it is one that can be read.  See unwind_get_file().
 * @offset: Where @start is in @file.
 * @image: Stands for @file in the vDSO; else NULL.
 * @image_size: Its size.
 * @region: Its name in the cache.
 * @held: The VMA, which an atomic walk keeps locked; else NULL.
 * @unknown: The VMA could not be locked, so only the bounds are set.
 * @nameless: As unwind_is_nameless_code() says.
 */
struct unwind_mapping {
	unsigned long	start;
	unsigned long	end;
	struct file	*file;
	u64		offset;
	const void	*image;
	size_t		image_size;
	struct unwind_region_ref region;
	struct vm_area_struct *held;
	bool		unknown;
	bool		nameless;
};

bool unwind_is_plain_file(const struct file *file);
bool unwind_maps_plain_file(const struct vm_area_struct *vma);
bool unwind_is_nameless_code(struct vm_area_struct *vma);
int unwind_get_mapping(struct unwind_reader *reader, unsigned long addr,
		       struct unwind_mapping *mapping);
void unwind_put_mapping(struct unwind_reader *reader, struct unwind_mapping *mapping);

static inline u64 unwind_mapping_pos(const struct unwind_mapping *mapping, unsigned long addr)
{
	return addr - mapping->start + mapping->offset;
}

/* An atomic walk could not put the last reference.  A VMA lock keeps its file. */
static inline struct file *unwind_get_file(const struct unwind_reader *reader, struct file *file)
{
	return unwind_is_atomic(reader) ? file : get_file(file);
}

static inline void unwind_put_file(const struct unwind_reader *reader, struct file *file)
{
	if (file && !unwind_is_atomic(reader))
		fput(file);
}

/* hold.c */

struct vm_area_struct *unwind_hold_vma(struct unwind_reader *reader, unsigned long addr);
void unwind_hold_put_vma(struct unwind_reader *reader, struct vm_area_struct *vma);
struct folio *unwind_hold_folio(struct unwind_reader *reader, struct address_space *mapping,
				pgoff_t index);
struct page *unwind_hold_user_page(struct unwind_reader *reader, unsigned long addr);
void unwind_hold_put_folio(struct unwind_reader *reader, struct folio *folio);
void unwind_hold_end(struct unwind_hold *hold);
bool unwind_peek_code(struct mm_struct *mm, unsigned long addr, struct unwind_mapping *mapping);

/* fetch.c */

bool unwind_is_remote(const struct file *file);
bool unwind_may_block_on(const struct unwind_reader *reader, const struct file *file);
int unwind_fetch(struct unwind_reader *reader, struct file *file, u64 pos, size_t len);
void unwind_prefetch(struct file *file, u64 pos, size_t len);
void unwind_stop_readahead(struct file *file, u64 pos);
bool unwind_is_fetching(const struct vfsmount *mnt);

/* file.c */

/**
 * struct unwind_file - a run of reads from one file
 * @reader: The walk on whose behalf it is read.
 * @file: The caller holds the reference.
 * @folio: The last one used, until unwind_file_done().  NULL at first.
 * @window: Its bytes.
 * @window_pos: Where they are in @file.
 * @window_size: How many are within @file; 0 if there is no @folio.
 * @image: If not NULL, the bytes themselves, and there is no @file.
 * @image_size: How many.
 */
struct unwind_file {
	struct unwind_reader	*reader;
	struct file		*file;
	struct folio		*folio;
	const void		*window;
	u64			window_pos;
	size_t			window_size;
	const void		*image;
	size_t			image_size;
};

void unwind_file_init(struct unwind_file *file, struct unwind_reader *reader,
		      const struct unwind_mapping *mapping);
int unwind_file_read(struct unwind_file *file, void *dst, u64 pos, size_t len);
void unwind_file_done(struct unwind_file *file);
int unwind_mapping_read(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			void *dst, unsigned long addr, size_t len);

/* elf.c */

/**
 * struct unwind_elf - what one walk has learnt of the file that it is in
 * @source: The file.
 * @table: Its table.
 * @table_pos: Where the table is in the file.
 * @text_pos: Where the segment of the last pc is in the file.
 * @text_size: The size of that segment; 0 if nothing is known yet.
 * @text_from_table: The segment's address less the table's.
 * @has_table: If not, the fields for the table are not set.
 */
struct unwind_elf {
	struct unwind_file	source;
	struct sframe_table	table;
	u64			table_pos;
	u64			text_pos;
	u64			text_size;
	u64			text_from_table;
	bool			has_table;
};

void unwind_elf_init(struct unwind_elf *elf, struct unwind_reader *reader,
		     const struct unwind_mapping *mapping);
int unwind_elf_find_rule(struct unwind_elf *elf, u64 pos, struct unwind_rule *rule);

/* side*.c */

/**
 * struct unwind_side - the side table of the file that a walk is in
 * @table: NULL, or with a reference unless the walk is atomic.
 * @source: Reads it.
 * @main: Its rules.
 * @extra: Those for one more register.
 * @searched: If not, @table is not known yet.
 * @by_address: @table is not that of a file, but of a range of addresses.
 * @provisional: A supplier has yet to answer, and may give another.
 */
struct unwind_side {
	struct side_table	*table;
	struct unwind_file	source;
	struct sframe_table	main;
	struct sframe_table	extra;
	bool			searched;
	bool			by_address;
	bool			provisional;
};

u64 unwind_side_stamp(struct mm_struct *mm);
bool unwind_side_is_brief(struct mm_struct *mm, bool brief);
void unwind_side_restamp_all(void);
void unwind_side_init(struct unwind_side *side);
void unwind_side_done(struct unwind_side *side);
int unwind_side_find_rule(struct unwind_side *side, struct unwind_reader *reader,
			  struct file *file, u64 pos, struct unwind_rule *rule);
int unwind_side_find_range_rule(struct unwind_side *side, struct unwind_reader *reader,
				const struct unwind_mapping *mapping, unsigned long addr,
				struct unwind_rule *rule);
bool unwind_side_add_register(struct unwind_side *side, u64 pos, struct unwind_rule *rule,
			      bool look_up);

/* range.c */

/**
 * struct unwind_range_lookup - which registered tables to search, and what was found
 * @files_own: Those that a loader has registered for the file that they are in.
 * @fluid: The table could change at any time.
 * @version: Of its format.
 */
struct unwind_range_lookup {
	bool	files_own;
	bool	fluid;
	u8	version;
};

int unwind_range_find_rule(struct unwind_reader *reader, unsigned long pc,
			   struct unwind_rule *rule, struct unwind_range_lookup *lookup);

/* start.c */

/* No frame from @sp up to the result, exclusive, is the task's first. */
static __always_inline unsigned long unwind_start_above(const struct unwind_reader *reader,
							unsigned long sp)
{
	unsigned long thread = reader->task->unwind.start_sp;
	unsigned long program = READ_ONCE(reader->mm->start_stack);

	return min(thread + UNWIND_USER_START_STACK >= sp ? thread : ULONG_MAX,
		   program >= sp ? program : ULONG_MAX) - UNWIND_USER_START_STACK;
}

bool unwind_is_new_thread(const struct unwind_reader *reader, const struct unwind_frame *frame);
bool unwind_is_first_frame(const struct unwind_reader *reader, const struct unwind_frame *frame);

/* uprobe.c */

int __unwind_uprobe_fix(struct unwind_reader *reader, struct unwind_frame *frame);

static inline int unwind_uprobe_fix(struct unwind_reader *reader, struct unwind_frame *frame)
{
#ifdef CONFIG_UPROBES
	if (unlikely(READ_ONCE(reader->task->utask)))
		return __unwind_uprobe_fix(reader, frame);
#endif
	return 0;
}

/* buffer.c */

void unwind_buffer_fill(struct unwind_buffer **buffer, u64 cookie, unsigned int depth,
			struct unwind_reader *reader, const struct pt_regs *regs);
void unwind_buffer_view(const struct unwind_buffer *buffer, unsigned int depth,
			struct unwind_stack *stack);
void unwind_buffer_give_up(struct unwind_buffer **buffer);
struct unwind_buffer *unwind_buffer_alloc(void);
void unwind_buffer_copy(struct unwind_buffer *to, const struct unwind_buffer *from);
void unwind_buffer_free(struct unwind_buffer *buffer);

/* cookie.c */

#define UNWIND_COOKIE_BATCH	1024UL

u64 unwind_take_cookies(void);

/* cputime.c */

/**
 * struct unwind_timer - measures the CPU time of current, while it may sleep
 * @clock: local_clock() at the start.
 * @runtime: The scheduler's count then.
 * @switches: How often the task had been switched out by then.
 */
struct unwind_timer {
	u64		clock;
	u64		runtime;
	unsigned long	switches;
};

void unwind_timer_start(struct unwind_timer *timer);
void unwind_timer_stop(const struct unwind_timer *timer);

/* deferred.c */

/**
 * struct unwind_debt - a stack that a tracer has asked for and not had since
 * @cookie: Its name.
 * @cpu: Where the tracer asked.
 * @final: The task is exiting, and has the stack in its buffer.
 */
struct unwind_debt {
	u64		cookie;
	unsigned int	cpu;
	bool		final;
};

unsigned int unwind_tracer_depth(const struct unwind_tracer *tracer);
int unwind_request_pinned(struct unwind_tracer *tracer, struct task_struct *task, u64 *cookie);
bool unwind_get_debt(struct unwind_tracer *tracer, struct task_struct *task,
		     struct unwind_debt *debt);
void unwind_cancel_debt(struct unwind_tracer *tracer, struct task_struct *task);

/* stats.c */

enum unwind_stat {
	UNWIND_STAT_REQUESTS,
	UNWIND_STAT_REFUSALS,
	UNWIND_STAT_GUESSED,
	UNWIND_STAT_COLLECTED,
	UNWIND_STAT_SEARCHES,
	UNWIND_STAT_IMMEDIATE,
	UNWIND_STAT_WALKS,
	/* Then one for each enum unwind_user_end, which counts from 1. */
	UNWIND_NR_STATS = UNWIND_STAT_WALKS + UNWIND_USER_END_EXEC + 1
};

DECLARE_PER_CPU(unsigned long, unwind_stats[UNWIND_NR_STATS]);

static __always_inline void unwind_count(unsigned int stat)
{
	this_cpu_inc(unwind_stats[stat]);
}

unsigned long unwind_stat_total(unsigned int stat);

#endif /* _KERNEL_UNWIND_INTERNAL_H */
