// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "builder.h"

struct output {
	__u8	*bytes;
	size_t	room;
	size_t	pos;
};

static void put(struct output *out, __u64 value, size_t len)
{
	assert(out->pos + len <= out->room);
	for (; len; len--, value >>= 8)
		out->bytes[out->pos++] = value;
}

/* 0 and 1 give 0, 2 gives 1, and 4 gives 2. */
static unsigned int width_code(unsigned int bytes)
{
	return bytes / 2;
}

static __u8 func_info(const struct sf_func *func)
{
	return width_code(func->start_bytes) | func->repeats << 4 | func->signal << 7;
}

static void put_fde(struct output *out, const struct sf_format *format,
		    const struct sf_func *func, size_t rows_offset)
{
	put(out, func->start - (format->pc_relative ? out->pos : 0), format->version == 3 ? 8 : 4);
	put(out, func->size, 4);
	put(out, rows_offset, 4);
	if (format->version == 3)
		return;

	put(out, func->nr_rows, 4);
	put(out, func_info(func), 1);
	if (format->version == 2)
		put(out, func->repeat, 3);
}

static void put_rows(struct output *out, const struct sf_format *format,
		     const struct sf_func *func)
{
	const struct sf_row *row;
	unsigned int i;

	if (format->version == 3) {
		put(out, func->nr_rows, 2);
		put(out, func_info(func), 1);
		put(out, func->flexible, 1);
		put(out, func->repeat, 1);
	}

	for (row = func->rows; row < func->rows + func->nr_rows; row++) {
		put(out, row->start, func->start_bytes ?: 1);
		put(out, row->on_sp | row->nr_words << 1 | width_code(func->word_bytes) << 5, 1);
		for (i = 0; i < row->nr_words; i++)
			put(out, row->words[i], func->word_bytes ?: 1);
	}
}

size_t sf_build(void *table, size_t room, const struct sf_format *format,
		const struct sf_func *funcs, unsigned int nr_funcs)
{
	static const size_t fde_size[] = { [1] = 17, [2] = 20, [3] = 16 };
	size_t base = SF_HEADER_SIZE + format->aux_len;
	size_t rows_start = base + format->padding + nr_funcs * fde_size[format->version];
	struct output fdes = { table, room, SF_HEADER_SIZE };
	struct output rows = { table, room, rows_start };
	struct output header = { table, room };
	unsigned int i, nr_rows = 0;

	put(&fdes, 0, format->aux_len + format->padding);
	for (i = 0; i < nr_funcs; i++) {
		put_fde(&fdes, format, &funcs[i], rows.pos - rows_start);
		put_rows(&rows, format, &funcs[i]);
		nr_rows += funcs[i].nr_rows;
	}

	put(&header, 0xdee2, 2);
	put(&header, format->version, 1);
	put(&header, format->pc_relative ? 0x5 : 0x1, 1);	/* sorted */
	put(&header, 3, 1);					/* x86-64 */
	put(&header, 0, 1);					/* no fixed place for rbp */
	put(&header, -8, 1);					/* the return address */
	put(&header, format->aux_len, 1);
	put(&header, nr_funcs, 4);
	put(&header, nr_rows, 4);
	put(&header, rows.pos - rows_start, 4);
	put(&header, format->padding, 4);
	put(&header, rows_start - base, 4);
	return rows.pos;
}
