// SPDX-License-Identifier: GPL-2.0
/* Reads tables with the kernel's own decoder, so that perf shows what a walk would see. */
#include <errno.h>

#include "decode.h"

#include "../../../../../kernel/unwind/tables/sframe.c"

#ifndef PT_GNU_SFRAME
#define PT_GNU_SFRAME	0x6474e554
#endif

static int read_view(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	memcpy(dst, container_of(table, struct sframe_view, table)->data + offset, len);
	return 0;
}

/*
 * Opens the side table in @data.  Returns -ENODATA if the kernel would see no table there, and
 * -EBADMSG if the kernel would see a malformed one.
 */
int sframe_view__open(struct sframe_view *view, const struct sframe_arch *arch, const void *data,
		      size_t size, u64 addr)
{
	int err;

	*view = (struct sframe_view) {
		.table = { .read = read_view, .size = size, .abi = &arch->abi, .extended = true },
		.data = data,
		.addr = addr,
	};
	err = size ? sframe_open(&view->table) : -ENOENT;
	return !err ? 0 : err == -ENOENT ? -ENODATA : -EBADMSG;
}

/* Works like sframe_view__open() for the file's own table.  @source must outlive @view. */
int sframe_view__open_own(struct sframe_view *view, const struct sframe_source *source)
{
	const Elf64_Phdr *phdr = sframe_source__phdr(source, PT_GNU_SFRAME);
	Elf_Data *data;
	int err;

	if (!phdr || !phdr->p_filesz)
		return -ENODATA;
	data = elf_getdata_rawchunk(source->elf, phdr->p_offset, phdr->p_filesz, ELF_T_BYTE);
	if (!data)
		return -EBADMSG;
	err = sframe_view__open(view, source->arch, data->d_buf, data->d_size, phdr->p_vaddr);
	view->table.extended = false;
	return err;
}

/* Moves @cursor past one row, and sets @start to the offset at which that row starts. */
static int skip_row(struct cursor *cursor, const struct function *func, u32 *start)
{
	unsigned int width = FDE_INFO_START_WIDTH(func->info);
	const u8 *bytes;
	u8 info;

	if (width > FRE_MAX_WIDTH || take(cursor, (1 << width) + 1, &bytes))
		return -EINVAL;
	*start = load_unsigned(cursor->table->abi, bytes, width);
	info = bytes[1 << width];
	return take(cursor, FRE_INFO_NR_WORDS(info) << FRE_INFO_WORD_WIDTH(info), &bytes);
}

static int visit_rows(struct sframe_view *view, struct function *func, u64 *rows_left,
		      sframe_rule_fn fn, void *data)
{
	struct cursor cursor = { .table = &view->table, .pos = func->rows };
	u64 addr = view->addr + func->start;
	u32 start = 0, end, size;
	struct unwind_rule rule;
	u8 repeat;
	int err;

	if (view->table.version == 3 && read_attributes(&cursor, func))
		return -EINVAL;
	if (func->nr_rows > *rows_left || (func->nr_rows && skip_row(&cursor, func, &start)))
		return -EINVAL;
	*rows_left -= func->nr_rows;
	repeat = func->info & FDE_INFO_REPEATS ? func->repeat : 0;
	size = repeat ? min_t(u32, repeat, func->size) : func->size;

	for (u32 i = 1; start < size; i++, start = end) {
		end = size;
		if (i < func->nr_rows && (skip_row(&cursor, func, &end) || end < start))
			return -EINVAL;
		if (end == start)
			continue;

		err = sframe_find_rule(&view->table, func->start + start, &rule);
		if (err && err != -ENOENT)
			return err;
		if (!err)
			fn(addr, addr + start, addr + (repeat ? func->size : min(end, size)),
			   repeat, &rule, data);
	}
	return 0;
}

/* Calls @fn for each row of the table.  Stops with -EBADMSG at the first malformed one. */
int sframe_view__visit_rules(struct sframe_view *view, sframe_rule_fn fn, void *data)
{
	/*
	 * Visit no more rows than the table has bytes.  In a hostile table many FDEs can share the
	 * same rows, which could make even a small table take very long.
	 */
	u64 rows_left = view->table.size;
	struct function func;

	for (u32 i = 0; i < view->table.nr_fdes; i++) {
		if (read_fde(&view->table, i, &func) ||
		    visit_rows(view, &func, &rows_left, fn, data))
			return -EBADMSG;
	}
	return 0;
}
