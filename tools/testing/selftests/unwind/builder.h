/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes SFrame tables, as an assembler and a linker would.  The builder shares no
 * definition with the decoder, so that a wrong constant in either one shows.  Unless the
 * format names an ABI, a test gives its rows as for x86-64, and the builder translates them
 * for this machine and for the frame that arch.h describes.
 */
#ifndef SELFTESTS_UNWIND_BUILDER_H
#define SELFTESTS_UNWIND_BUILDER_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

/* The offsets of the header's fields. */
enum {
	SF_MAGIC	= 0,
	SF_VERSION	= 2,
	SF_FLAGS	= 3,
	SF_ABI		= 4,
	SF_FP_OFFSET	= 5,
	SF_RA_OFFSET	= 6,
	SF_AUX_LEN	= 7,
	SF_NR_FDES	= 8,
	SF_FRE_LEN	= 16,
	SF_FDE_OFFSET	= 20,
	SF_FRE_OFFSET	= 24,
	SF_HEADER_SIZE	= 28,
};

struct sf_format {
	unsigned int	version;
	bool		pc_relative;
	unsigned int	aux_len;
	unsigned int	padding;	/* between the header and the FDEs */
	unsigned int	abi;
};

struct sf_row {
	__u32	start;
	bool		on_sp;
	unsigned int	nr_words;
	__s32		words[7];
};

#define SF_COUNT(type, ...)	(sizeof((type[]) { __VA_ARGS__ }) / sizeof(type))
#define SF_SP(start, ...)	{ start, true, SF_COUNT(__s32, __VA_ARGS__), { __VA_ARGS__ } }
#define SF_FP(start, ...)	{ start, false, SF_COUNT(__s32, __VA_ARGS__), { __VA_ARGS__ } }
#define SF_OUTERMOST(start)	{ start, true }
/* A flexible row names its base registers in its own words, so @on_sp does not matter. */
#define SF_FLEX			SF_FP

struct sf_func {
	__s64			start;		/* from the table's first byte */
	__u32		size;
	const struct sf_row	*rows;
	unsigned int		nr_rows;
	unsigned int		start_bytes;	/* of each row's start; 0 means 1 */
	unsigned int		word_bytes;	/* of each word; 0 means 1 */
	bool			repeats;
	__u8			repeat;
	bool			signal;
	bool			flexible;
	bool			guessed;
};

#define SF_ROWS(...) \
	.rows = (const struct sf_row[]) { __VA_ARGS__ }, \
	.nr_rows = SF_COUNT(struct sf_row, __VA_ARGS__)

/* Writes a table and returns its size.  Aborts if it needs more than @room bytes. */
size_t sf_build(void *table, size_t room, const struct sf_format *format,
		const struct sf_func *funcs, unsigned int nr_funcs);

#endif /* SELFTESTS_UNWIND_BUILDER_H */
