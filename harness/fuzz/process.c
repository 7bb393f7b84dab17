// SPDX-License-Identifier: GPL-2.0
/*
 * A made-up process, and the kernel's locks and pages for it.  Each function checks that
 * the walk's context allows what the real one does.
 */
#include <linux/auxvec.h>
#include <linux/elf.h>
#include <linux/unwind_cache.h>
#include <linux/unwind_remote.h>

#include "access/readahead.h"
#include "fuzz.h"
#include "process.h"

/* The table follows the text, and crosses into the next page early. */
#define TABLE_POS	(3 * PAGE_SIZE - 100)
#define MAX_TABLE	SZ_64K
#define MAX_FILE	(TABLE_POS + MAX_TABLE)

struct task_struct *current;

static const struct input *input;
static enum context context;
static unsigned int troubles;
static u32 luck;
static struct usage usage;
static struct irq_work *queued;
static int mm_readers, mm_users, file_users;

static u8 memory[STACK_END], contents[MAX_FILE];
static struct folio user_pages[STACK_END / PAGE_SIZE], file_pages[MAX_FILE / PAGE_SIZE + 1];
static struct sframe_table side_table;
static int side_error;
static s64 marks[8];

static ssize_t read_iter(struct kiocb *kiocb, struct iov_iter *iter)
{
	abort();
}

static const struct file_operations file_ops = { .read_iter = read_iter };
static struct super_block super;
static struct inode inode = { .i_sb = &super, .i_mode = S_IFREG, .i_data.host = &inode };
static struct file file = { &inode.i_data, &file_ops, FMODE_READ };
static struct signal_struct signals;
static struct task_struct task;
static struct pt_regs regs;
static struct mm_struct mm;
static struct vm_area_struct vmas[] = {
	{ FILE_TEXT, VDSO_TEXT, VM_READ | VM_EXEC, FILE_TEXT / PAGE_SIZE, &file },
	/* Its image is that of the file. */
	{ VDSO_TEXT, JIT_TEXT, VM_READ | VM_EXEC, FILE_TEXT / PAGE_SIZE },
	{ JIT_TEXT, TEXT_END, VM_READ | VM_EXEC },
	{ TEXT_END, STACK_END, VM_READ },
};

static bool strikes(enum trouble trouble)
{
	if (!(troubles & BIT(trouble)))
		return false;
	luck = luck >> 1 | luck << 31;
	usage.troubles += !(luck & 1);
	return !(luck & 1);
}

void might_sleep(void)
{
	REQUIRE(context == MAY_SLEEP);
}

void needs_task_context(void)
{
	REQUIRE(context != ATOMIC);
}

void irq_work_queue(struct irq_work *work)
{
	REQUIRE(!queued);
	queued = work;
}

int unwind_deferred_request(struct unwind_tracer *tracer, u64 *cookie)
{
	usage.requests++;
	return 0;
}

bool deny_memory;

void *kvzalloc(size_t size, gfp_t gfp)
{
	needs_task_context();
	might_sleep_if(gfp & GFP_KERNEL);
	return deny_memory || strikes(NO_MEMORY) ? NULL : calloc(size, 1);
}

static struct vm_area_struct *find_vma(unsigned long addr)
{
	usage.accesses++;
	for (struct vm_area_struct *vma = vmas; vma < vmas + ARRAY_SIZE(vmas); vma++) {
		if (range_in_vma(vma, addr, addr + 1) && addr < STACK_END)
			return vma;
	}
	return NULL;
}

struct vm_area_struct *mas_walk(struct ma_state *mas)
{
	struct vm_area_struct *vma = find_vma(mas->index);

	if (vma)
		*mas = (struct ma_state) { vma->vm_start, vma->vm_end - 1 };
	return vma;
}

struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long addr)
{
	REQUIRE(mm_readers);
	return find_vma(addr);
}

struct vm_area_struct *lock_vma_under_rcu(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma = find_vma(addr);

	needs_task_context();
	return vma && !strikes(VMA_LOCKED) && ++vma->readers ? vma : NULL;
}

struct vm_area_struct *lock_vma_atomic(struct mm_struct *mm, unsigned long addr, bool *stable)
{
	struct vm_area_struct *vma = find_vma(addr);

	*stable = false;
	if (!vma || strikes(VMA_LOCKED))
		return NULL;
	vma->readers++;
	*stable = !strikes(VMA_DETACHED) && !strikes(VMA_CHANGING);
	return vma;
}

/* The last reader may have a writer to wake. */
void vma_end_read(struct vm_area_struct *vma)
{
	REQUIRE(vma->readers > 0);
	if (!--vma->readers)
		needs_task_context();
}

bool vma_try_end_read_atomic(struct vm_area_struct *vma)
{
	REQUIRE(vma->readers > 0);
	if (strikes(VMA_WANTED))
		return false;
	vma->readers--;
	return true;
}

bool mmap_read_trylock(struct mm_struct *mm)
{
	needs_task_context();
	return !strikes(MM_LOCKED) && ++mm_readers;
}

int mmap_read_lock_killable(struct mm_struct *mm)
{
	might_sleep();
	REQUIRE(!mm_readers++);
	return 0;
}

void mmap_read_unlock(struct mm_struct *mm)
{
	REQUIRE(mm_readers-- > 0);
}

void mmget(struct mm_struct *mm)
{
	mm_users++;
}

void mmput_async(struct mm_struct *mm)
{
	needs_task_context();
	REQUIRE(mm_users-- > 0);
}

struct file *get_file(struct file *file)
{
	file_users++;
	return file;
}

void fput(struct file *file)
{
	needs_task_context();
	REQUIRE(file_users-- > 0);
}

static struct folio *find_folio(pgoff_t index)
{
	REQUIRE(index * PAGE_SIZE < inode.i_size);
	return strikes(FOLIO_ABSENT) ? NULL : &file_pages[index];
}

void *xas_load(pgoff_t *index)
{
	return strikes(FOLIO_SHADOW) ? (void *)1 : find_folio(*index);
}

/* That spins while a folio is being freed, perhaps by whoever was interrupted. */
struct folio *filemap_get_folio(struct address_space *mapping, pgoff_t index)
{
	struct folio *folio = find_folio(index);

	needs_task_context();
	return folio && folio_try_get(folio) ? folio : ERR_PTR(-ENOENT);
}

const void *folio_address(const struct folio *folio)
{
	REQUIRE(folio->refs);
	return folio->bytes;
}

bool folio_test_uptodate(const struct folio *folio)
{
	REQUIRE(folio->refs);
	return !strikes(FOLIO_UNREAD);
}

bool folio_try_get(struct folio *folio)
{
	return !strikes(FOLIO_FREED) && ++folio->refs;
}

bool folio_ref_add_unless(struct folio *folio, int nr, int unless)
{
	REQUIRE(folio->refs);
	if (strikes(FOLIO_EVICTED))
		return false;
	folio->refs += nr;
	return true;
}

void folio_put(struct folio *folio)
{
	needs_task_context();
	REQUIRE(folio->refs-- > 0);
}

long copy_from_user_nofault(void *dst, const void *src, size_t len)
{
	unsigned long addr = (unsigned long)src;

	if (!find_vma(addr) || addr + len > STACK_END || strikes(PAGE_ABSENT) || strikes(PAGE_OLD))
		return -EFAULT;
	memcpy(dst, memory + addr, len);
	return 0;
}

bool get_user_page_fast_only(unsigned long addr, unsigned int flags, struct page **page)
{
	if (!find_vma(addr) || strikes(PAGE_ABSENT))
		return false;
	user_pages[addr / PAGE_SIZE].refs++;
	*page = (struct page *)&user_pages[addr / PAGE_SIZE];
	return true;
}

long get_user_pages_remote(struct mm_struct *mm, unsigned long addr, unsigned long nr,
			   unsigned int flags, struct page **pages, int *locked)
{
	might_sleep();
	REQUIRE(mm_readers);
	return pages ? get_user_page_fast_only(addr, flags, pages) : !!find_vma(addr);
}

int fixup_user_fault(struct mm_struct *mm, unsigned long addr, unsigned int flags, bool *unlocked)
{
	might_sleep();
	return vma_lookup(mm, addr) ? 0 : -EFAULT;
}

const void *arch_unwind_user_vdso(const struct vm_area_struct *vma, size_t *size)
{
	*size = inode.i_size;
	return vma->vm_start == VDSO_TEXT ? contents : NULL;
}

bool unwind_file_has_server(const struct file *file)
{
	return false;
}

bool unwind_may_block_on(const struct unwind_reader *reader, const struct file *file)
{
	return true;
}

void unwind_start_read(struct file *file, u64 pos, size_t len)
{
	might_sleep();
}

int unwind_worker_read(struct unwind_reader *reader, struct file *file, u64 pos, size_t len)
{
	might_sleep();
	return 0;
}

void unwind_worker_prefetch(struct file *file, u64 pos, size_t len)
{
	needs_task_context();
}

void unwind_call_on_task(struct task_struct *task,
			 void (*func)(struct task_struct *task, void *data), void *data)
{
	func(task, data);
}

/* The linker sends the walk's calls of these two here. */
typeof(unwind_file_read) __real_unwind_file_read;
typeof(unwind_mapping_read) __real_unwind_mapping_read;

int __wrap_unwind_file_read(struct unwind_file *file, void *dst, u64 pos, size_t len)
{
	int err = __real_unwind_file_read(file, dst, pos, len);

	usage.bytes += err ? 0 : len;
	return err;
}

int __wrap_unwind_mapping_read(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			       void *dst, unsigned long addr, size_t len)
{
	REQUIRE(addr >= mapping->start && addr + len <= mapping->end);
	REQUIRE(!mapping->file || file_users || vmas[0].readers);
	return __real_unwind_mapping_read(reader, mapping, dst, addr, len);
}

static int read_given(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	REQUIRE(offset <= table->size && len <= table->size - offset);
	memcpy(dst, input->table + offset, len);
	return 0;
}

static int read_kept(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	struct unwind_side *side = container_of(table, struct unwind_side, main);

	REQUIRE(offset <= table->size && len <= table->size - offset);
	return unwind_file_read(&side->source, dst, TABLE_POS + offset, len);
}

u64 unwind_side_generation(struct mm_struct *mm)
{
	return 0;
}

u64 unwind_side_scope(struct mm_struct *mm)
{
	return 0;
}

void unwind_side_done(struct unwind_side *side)
{
}

int unwind_side_find_by_address(struct unwind_side *side, struct unwind_lookup *lookup)
{
	return -ENOENT;
}

int unwind_side_find_by_file(struct unwind_side *side, struct unwind_lookup *lookup)
{
	const struct unwind_mapping *mapping = lookup->mapping;
	struct unwind_reader *reader = lookup->reader;
	size_t cost;
	int err;

	if (!mapping->file)
		return -ENOENT;
	cost = strikes(TABLE_DEAR) ? input->dearness * SZ_1K : 0;
	REQUIRE(file_users || vmas[0].readers);
	if (unwind_charge_work(reader, cost))
		return -E2BIG;
	usage.bytes += cost;

	/* Any other walk would take the file to have no table, and so have another stack. */
	if (!side->searched && input->side && context == ATOMIC)
		side->provisional = strikes(TABLE_PENDING);
	side->searched = true;
	if (side->provisional)
		lookup->flags &= ~UNWIND_LOOKUP_CACHEABLE;
	if (!input->side || side->provisional)
		return -ENOENT;

	side->source = (struct unwind_file) { .reader = reader, .file = mapping->file };
	side->main = side_table;
	side->main.read = read_kept;
	err = side_error ?: sframe_find_rule(&side->main, unwind_mapping_pos(mapping, lookup->addr),
					     &lookup->rule);
	unwind_file_done(&side->source);
	return err;
}

static unsigned long expand(u16 brief)
{
	unsigned long word = brief & (STACK_END - 1);

	switch (brief / STACK_END) {
	case 1:
		return ~word;
	case 2:
		return word | 0x5aUL << 56;
	case 3:
		return word | (word + 8) << 32;
	}
	return word;
}

static void make_memory(void)
{
	unsigned long stack[ARRAY_SIZE(input->stack)], addr;

	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = expand(input->stack[i]);
	for (addr = FILE_TEXT; addr < TEXT_END; addr += sizeof(input->code))
		memcpy(memory + addr, input->code, sizeof(input->code));
	for (addr = STACK; addr < STACK_END; addr += sizeof(stack))
		memcpy(memory + addr, stack, sizeof(stack));
	for (size_t i = 0; i < ARRAY_SIZE(user_pages); i++)
		user_pages[i].bytes = memory + i * PAGE_SIZE;
	for (size_t i = 0; i < ARRAY_SIZE(vmas); i++)
		vmas[i].vm_mm = &mm;
}

/* Either kind of table is read as if it stood at the start of the file. */
static void make_file(size_t table_size)
{
	const struct {
		Elf64_Ehdr	file;
		Elf64_Phdr	text, table;
	} headers = {
		{ ELFMAG "\2", .e_machine = EM_X86_64, .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = input->side ? 1 : 2 },
		{ PT_LOAD, .p_offset = FILE_TEXT, .p_vaddr = FILE_TEXT, .p_filesz = PAGE_SIZE },
		{ PT_GNU_SFRAME, .p_offset = TABLE_POS, .p_filesz = table_size },
	};

	memcpy(contents, &headers, sizeof(headers));
	memcpy(contents + FILE_TEXT, memory + FILE_TEXT, PAGE_SIZE);
	memcpy(contents + TABLE_POS, input->table, table_size);
	inode.i_size = TABLE_POS + table_size;
	for (size_t i = 0; i < ARRAY_SIZE(file_pages); i++)
		file_pages[i] = (struct folio) { contents + i * PAGE_SIZE, i * PAGE_SIZE };

	side_table = (struct sframe_table) { read_given, table_size, &unwind_abi, true };
	side_error = sframe_open(&side_table);
	if (!side_error && input->nr_marks)
		side_error = sframe_index(&side_table, marks,
					  1 + input->nr_marks % ARRAY_SIZE(marks));
}

void process_create(const struct input *from, size_t table_size)
{
	unsigned long words[sizeof(regs) / sizeof(long)];

	input = from;
	luck = input->luck;
	make_memory();
	make_file(min_t(size_t, table_size, MAX_TABLE));

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = expand(input->regs[i]);
	memcpy(&regs, words, sizeof(regs));
	instruction_pointer(&regs) = expand(input->pc);
	user_stack_pointer(&regs) = expand(input->sp);

	mm = (struct mm_struct) {
		.start_stack = input->start_stack,
		.saved_auxv = { AT_ENTRY, input->entry },
	};
	task = (struct task_struct) {
		.unwind_walk = { input->start_pc, input->start_sp },
		.unwind.regs = &regs,
		.mm = &mm,
		.signal = &signals,
		/* Otherwise, on s390, a remote walk would know fewer registers. */
		.thread.ufpu_flags = -1,
	};
	current = &task;
}

static void finish_walks(void)
{
	if (queued)
		queued->func(queued);
	queued = NULL;

	REQUIRE(!mm_readers && !mm_users && !file_users);
	for (size_t i = 0; i < ARRAY_SIZE(vmas); i++)
		REQUIRE(!vmas[i].readers);
	for (size_t i = 0; i < ARRAY_SIZE(user_pages); i++)
		REQUIRE(!user_pages[i].refs);
	for (size_t i = 0; i < ARRAY_SIZE(file_pages); i++)
		REQUIRE(!file_pages[i].refs);
}

void process_destroy(void)
{
	finish_walks();
	unwind_cache_exit_mm(&mm);
}

void process_enter(enum context new, bool troubled)
{
	troubles = troubled && new != MAY_SLEEP ? input->troubles : 0;
	usage = (struct usage) {};
	if (!strikes(WORK_LATE))
		finish_walks();
	context = new;
	task.real_time = new == REAL_TIME;
}

struct usage process_leave(void)
{
	context = MAY_SLEEP;
	troubles = 0;
	return usage;
}
