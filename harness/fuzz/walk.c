// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's decoder, walk and cache, in a made-up process: an input is its registers,
 * code, stack and table.  The walk is repeated, and the cache must not change the result.
 */
#include <linux/auxvec.h>
#include <linux/unwind_cache.h>

#include "fuzz.h"
#include "internal.h"
#include "walk.h"

#define MAX_FRAMES	64

struct result {
	enum unwind_user_end	end;
	unsigned int		nr, nr_sure;
	unsigned long		ips[MAX_FRAMES];
};

static const struct input *input;
static struct sframe_table table;
static int table_error;

static struct super_block super;
static struct inode inode = { .i_sb = &super };
static struct address_space pages = { .host = &inode };
static struct file file = { .f_mapping = &pages };
static const struct vm_area_struct texts[] = {
	{ FILE_TEXT, VDSO_TEXT, &file }, { VDSO_TEXT, JIT_TEXT }, { JIT_TEXT, TEXT_END },
};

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

static bool made_up_byte(unsigned long addr, u8 *byte)
{
	if (addr >= FILE_TEXT && addr < TEXT_END)
		*byte = input->code[addr % sizeof(input->code)];
	else if (addr >= STACK && addr < STACK_END)
		*byte = expand(input->stack[addr / 8 % ARRAY_SIZE(input->stack)]) >> addr % 8 * 8;
	else
		return false;
	return true;
}

static int read_memory(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
		       enum unwind_memory what)
{
	for (size_t i = 0; i < len; i++) {
		if (!made_up_byte(addr + i, dst + i))
			return -EFAULT;
	}
	return 0;
}

bool made_up_word(unsigned long addr, unsigned long *word)
{
	return !read_memory(NULL, word, addr, sizeof(*word), UNWIND_MEMORY_STACK);
}

int unwind_mapping_read(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			void *dst, unsigned long addr, size_t len)
{
	REQUIRE(addr >= mapping->start && addr + len <= mapping->end);
	return read_memory(reader, dst, addr, len, UNWIND_MEMORY_STACK);
}

int unwind_get_mapping(struct unwind_reader *reader, unsigned long addr,
		       struct unwind_mapping *mapping)
{
	for (const struct vm_area_struct *vma = texts; vma < texts + ARRAY_SIZE(texts); vma++) {
		if (addr < vma->vm_start || addr >= vma->vm_end)
			continue;
		*mapping = (struct unwind_mapping) {
			.start = vma->vm_start,
			.end = vma->vm_end,
			.file = vma->vm_file,
			.offset = FILE_TEXT,
			.image = vma->vm_start == VDSO_TEXT ? input : NULL,
			.region = unwind_cache_region(reader, vma),
		};
		return 0;
	}
	return -ENOENT;
}

void unwind_put_mapping(struct unwind_reader *reader, struct unwind_mapping *mapping)
{
	*mapping = (struct unwind_mapping) {};
}

static int read_table(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	REQUIRE(offset <= table->size && len <= table->size - offset);
	memcpy(dst, input->table + offset, len);
	return 0;
}

int unwind_elf_find_rule(struct unwind_elf *elf, u64 pos, struct unwind_rule *rule)
{
	return table_error ?: sframe_find_rule(&table, pos, rule);
}

void unwind_side_init(struct unwind_side *side)
{
	*side = (struct unwind_side) {};
}

int unwind_side_find_rule(struct unwind_side *side, struct unwind_reader *reader,
			  struct file *file, u64 pos, struct unwind_rule *rule)
{
	return -ENOENT;
}

static bool is_code(unsigned long addr)
{
	return addr >= FILE_TEXT && addr < TEXT_END;
}

static void walk(struct task_struct *task, struct mm_struct *mm, bool cached,
		 struct result *result)
{
	struct unwind_reader reader = {
		read_memory, task, mm, .may_sleep = cached, .lenient = input->lenient,
	};
	struct unwind_trace trace = { result->ips, input->room % (MAX_FRAMES + 1) };
	unsigned long words[sizeof(struct pt_regs) / sizeof(long)];
	struct pt_regs regs;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = expand(input->regs[i]);
	memcpy(&regs, words, sizeof(regs));
	instruction_pointer(&regs) = expand(input->pc);
	user_stack_pointer(&regs) = expand(input->sp);

	reader.outside = input->outside && mm->unwind_cache;
	memset(result, 0, sizeof(*result));
	result->end = unwind_user(&reader, &regs, &trace);
	result->nr = trace.nr;
	result->nr_sure = trace.nr_sure;

	REQUIRE(strcmp(unwind_user_end_name(result->end), "unknown"));
	REQUIRE(trace.nr_sure <= trace.nr && trace.nr <= trace.room);
	REQUIRE(result->ips[0] < TASK_SIZE_MAX);
	for (unsigned int i = 1; i < trace.nr; i++)
		REQUIRE(is_code(result->ips[i]) || is_code(result->ips[i] - 1));
}

static void show(const char *title, const struct result *result)
{
	fprintf(stderr, "%s: %s, %u sure:", title, unwind_user_end_name(result->end),
		result->nr_sure);
	for (unsigned int i = 0; i < result->nr; i++)
		fprintf(stderr, " %lx", result->ips[i]);
	fputc('\n', stderr);
}

static bool agree(const struct result *cold, const struct result *warm)
{
	if (cold->end == warm->end && cold->nr == warm->nr && cold->nr_sure == warm->nr_sure &&
	    !memcmp(cold->ips, warm->ips, cold->nr * sizeof(*cold->ips)))
		return true;
	show("without the cache", cold);
	show("with it", warm);
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct task_struct task = {};
	struct mm_struct mm = {};
	struct result cold, warm;
	s64 marks[8];

	if (size < sizeof(*input))
		return -1;
	input = (const void *)data;
	task.unwind = (struct unwind_task) { input->start_pc, input->start_sp };
	mm.start_stack = input->start_stack;
	mm.saved_auxv[0] = AT_ENTRY;
	mm.saved_auxv[1] = input->entry;

	table = (struct sframe_table) { read_table, size - sizeof(*input), &abi };
	table_error = sframe_open(&table);
	if (!table_error && input->nr_marks)
		table_error = sframe_index(&table, marks, 1 + input->nr_marks % ARRAY_SIZE(marks));

	walk(&task, &mm, false, &cold);
	/* One fills the cache, one may add to what that says, and one has it all. */
	for (int i = 0; i < 3; i++) {
		walk(&task, &mm, true, &warm);
		REQUIRE(agree(&cold, &warm));
	}
	unwind_cache_exit_mm(&mm);
	return 0;
}
