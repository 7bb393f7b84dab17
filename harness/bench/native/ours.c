// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the kernel's walk on this process's own stack.  Stands in for what lies below the
 * walk: each loaded object has a side table, in the file of its name in $BENCH_TABLES.
 */
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "peers.h"
#include "tables/tables.h"

struct object {
	struct file		file;
	struct address_space	mapping;
	struct inode		inode;
	struct vm_area_struct	text;
	unsigned long		offset;
	struct sframe_table	table;
	const char		*bytes;
};

static struct object objects[64];
static int nr_objects;
static struct super_block super;
static struct task_struct task;
static struct mm_struct mm;
struct task_struct *current = &task;

static int read_table(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	memcpy(dst, container_of(table, struct object, table)->bytes + offset, len);
	return 0;
}

static int add_object(struct dl_phdr_info *info, size_t size, void *data)
{
	const char *name = *info->dlpi_name ? info->dlpi_name : program_invocation_name;
	struct object *object = &objects[nr_objects];
	char path[PATH_MAX];
	struct stat st;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", getenv("BENCH_TABLES"), basename(name));
	fd = open(path, O_RDONLY);
	if (fd < 0 || fstat(fd, &st))
		return 0;
	object->bytes = mmap(NULL, st.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	object->table = (struct sframe_table) { read_table, st.st_size, &unwind_abi, true };
	if (object->bytes == MAP_FAILED || sframe_open(&object->table))
		errx(1, "cannot use %s", path);

	for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
		if (p->p_type != PT_LOAD || !(p->p_flags & PF_X))
			continue;
		object->text.vm_start = info->dlpi_addr + p->p_vaddr;
		object->text.vm_end = object->text.vm_start + p->p_memsz;
		object->offset = p->p_offset;
	}
	object->text.vm_file = &object->file;
	object->file.f_mapping = &object->mapping;
	object->mapping.host = &object->inode;
	object->inode.i_sb = &super;
	return ++nr_objects == ARRAY_SIZE(objects);
}

int unwind_get_mapping(struct unwind_reader *reader, unsigned long addr,
		       struct unwind_mapping *mapping)
{
	for (struct object *object = objects; object < objects + nr_objects; object++) {
		if (addr < object->text.vm_start || addr >= object->text.vm_end)
			continue;
		*mapping = (struct unwind_mapping) {
			.start = object->text.vm_start,
			.end = object->text.vm_end,
			.file = &object->file,
			.offset = object->offset,
			.vma = &object->text,
		};
		return 0;
	}
	return -ENOENT;
}

static void unlock_vma(struct unwind_reader *reader, struct unwind_mapping *mapping)
{
	mapping->vma = NULL;
}

int unwind_side_find_by_file(struct unwind_side *side, struct unwind_lookup *lookup)
{
	struct object *object = container_of(lookup->mapping->file, struct object, file);

	return sframe_find_rule(&object->table, unwind_mapping_pos(lookup->mapping, lookup->addr),
				&lookup->rule);
}

static int read_memory(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len,
		       enum unwind_memory what)
{
	memcpy(dst, (void *)addr, len);
	return 0;
}

int unwind_read_stack(struct unwind_reader *reader, void *dst, unsigned long addr, size_t len)
{
	return read_memory(reader, dst, addr, len, UNWIND_MEMORY_STACK);
}

int unwind_mapping_read(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			void *dst, unsigned long addr, size_t len)
{
	return read_memory(reader, dst, addr, len, UNWIND_MEMORY_STACK);
}

void arch_unwind_user_start(struct unwind_frame *frame, const struct unwind_reader *reader,
			    const struct pt_regs *regs)
{
	frame->regs[UNWIND_SP] = regs->sp;
	frame->regs[UNWIND_FP] = regs->bp;
	frame->known = BIT(UNWIND_SP) | BIT(UNWIND_FP);
	frame->pc = regs->ip;
	frame->word_size = sizeof(long);
	frame->exact = true;
}

void ours_prepare(void)
{
	dl_iterate_phdr(add_object, NULL);
}

int ours_walk(void **ips)
{
	static const struct unwind_reader_ops ops = { read_memory, .unlock_vma = unlock_vma };
	struct unwind_reader reader = { &ops, &task, &mm, UNWIND_MODE_WAIT_PAGES };
	struct unwind_trace trace = { .ips = (unsigned long *)ips, .room = MAX_FRAMES };
	struct pt_regs regs;

	asm volatile("lea (%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
		     : "=r" (regs.ip), "=r" (regs.sp), "=r" (regs.bp));
	unwind_user_walk(&reader, &regs, &trace);
	return trace.nr;
}
