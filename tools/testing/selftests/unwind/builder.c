// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "arch.h"
#include "builder.h"

enum { ABI_X86_64 = 3, ABI_S390X };

struct output {
	__u8	*bytes;
	size_t	room;
	size_t	pos;
	bool	big_endian;
};

static void put(struct output *out, __u64 value, size_t len)
{
	assert(out->pos + len <= out->room);
	for (size_t i = 0; i < len; i++, value >>= 8)
		out->bytes[out->pos + (out->big_endian ? len - 1 - i : i)] = value;
	out->pos += len;
}

/* SFrame's code for a field's width: 0 for one byte (or the default), 1 for two, 2 for four. */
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
	if (format->version == 2) {
		put(out, func->repeat, 1);
		put(out, 0, 2);
	}
}

/*
 * Translates an x86-64 row for a machine with a link register.  There the header has no fixed
 * offset for the return address, so each row needs words that say where it is saved.
 */
static struct sf_row translate(struct sf_row row, bool flexible)
{
	const __s32 *words = row.words, ra = -8 - CFA_BIAS;

	if (flexible) {
		assert(row.nr_words == 2);
		return (struct sf_row)SF_FLEX(row.start, words[0], words[1] / CFA_SCALE, 2, ra);
	}
	if (row.nr_words) {
		row = (struct sf_row) { row.start, row.on_sp, row.nr_words + 1,
					{ words[0] / CFA_SCALE, ra, words[1] - CFA_BIAS } };
	}
	return row;
}

static void put_rows(struct output *out, const struct sf_format *format,
		     const struct sf_func *func)
{
	bool translated = !format->abi && HAS_LINK_REGISTER;
	unsigned int bytes = translated && func->word_bytes < 2 ? 2 : func->word_bytes ?: 1;

	if (format->version == 3) {
		put(out, func->nr_rows, 2);
		put(out, func_info(func), 1);
		put(out, func->flexible | func->guessed << 7, 1);
		put(out, func->repeat, 1);
	}

	for (unsigned int i = 0; i < func->nr_rows; i++) {
		struct sf_row row = translated ? translate(func->rows[i], func->flexible) :
						 func->rows[i];

		put(out, row.start, func->start_bytes ?: 1);
		put(out, row.on_sp | row.nr_words << 1 | width_code(bytes) << 5, 1);
		for (unsigned int word = 0; word < row.nr_words; word++)
			put(out, row.words[word], bytes);
	}
}

size_t sf_build(void *table, size_t room, const struct sf_format *format,
		const struct sf_func *funcs, unsigned int nr_funcs)
{
	static const size_t fde_size[] = { [1] = 17, [2] = 20, [3] = 16 };
	size_t base = SF_HEADER_SIZE + format->aux_len;
	size_t rows_start = base + format->padding + nr_funcs * fde_size[format->version];
	unsigned int abi = format->abi ?: SFRAME_ABI;
	struct output fdes = { table, room, SF_HEADER_SIZE, abi == ABI_S390X };
	struct output rows = { table, room, rows_start, abi == ABI_S390X };
	struct output header = { table, room, 0, abi == ABI_S390X };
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
	put(&header, abi, 1);
	put(&header, 0, 1);					/* no fixed offset for the FP */
	put(&header, abi == ABI_X86_64 ? -8 : 0, 1);		/* the fixed offset of the RA */
	put(&header, format->aux_len, 1);
	put(&header, nr_funcs, 4);
	put(&header, nr_rows, 4);
	put(&header, rows.pos - rows_start, 4);
	put(&header, format->padding, 4);
	put(&header, rows_start - base, 4);
	return rows.pos;
}
