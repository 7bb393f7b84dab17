/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of an SFrame table, for the decoder and for perf's encoder. */
#ifndef _KERNEL_UNWIND_SFRAME_FORMAT_H
#define _KERNEL_UNWIND_SFRAME_FORMAT_H

#include <linux/compiler.h>
#include <linux/sframe.h>
#include <linux/types.h>

/* The kernel reads only tables in its own byte order, but perf can be given any. */
static inline bool sframe_is_swapped(const struct sframe_abi *abi)
{
#ifdef __KERNEL__
	return false;
#else
	return abi->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
#endif
}

/* Turns an integer from the byte order of @abi to ours, or back. */
#define sframe_order(abi, x)								\
	((typeof(x))(sframe_is_swapped(abi) ?						\
		     __builtin_bswap64(x) >> (64 - 8 * sizeof(x)) : (u64)(x)))

#define SFRAME_MAGIC		0xdee2

#define SFRAME_F_SORTED		0x1
#define SFRAME_F_FRAME_POINTER	0x2
#define SFRAME_F_PC_RELATIVE	0x4

struct sframe_header {
	u16	magic;
	u8	version;
	u8	flags;
	u8	abi;
	s8	fp_offset;
	s8	ra_offset;
	u8	aux_len;
	u32	nr_fdes;
	u32	nr_fres;
	u32	fre_len;
	u32	fde_offset;
	u32	fre_offset;
} __packed;

/* An FDE of version 1 is the same, but lacks the last two fields. */
struct sframe_fde_v2 {
	s32	start;
	u32	size;
	u32	fre_offset;
	u32	nr_fres;
	u8	info;
	u8	repeat;
	u16	padding;
} __packed;

struct sframe_fde_v3 {
	s64	start;
	u32	size;
	u32	fre_offset;
} __packed;

/* Version 3 keeps these with the function's rows, just before them. */
struct sframe_attr_v3 {
	u16	nr_fres;
	u8	info;
	u8	type;
	u8	repeat;
} __packed;

#define FDE_INFO_START_WIDTH(info)	((info) & 0xf)	/* log2 */
#define FDE_INFO_REPEATS		0x10		/* as in a PLT */
#define FDE_INFO_SIGNAL			0x80		/* version 3 */
#define FDE_TYPE(type)			((type) & 0x1f)
#define FDE_TYPE_FLEXIBLE		1
/* An extension, in a bit that SFrame leaves unused: the function's rows are guesses. */
#define FDE_TYPE_GUESSED		0x80
#define FDE_V1_REPEAT			16

#define FRE_INFO_CFA_ON_SP		0x1
#define FRE_INFO_NR_WORDS(info)		((info) >> 1 & 0xf)
#define FRE_INFO_WORD_WIDTH(info)	((info) >> 5 & 0x3)	/* log2 */
#define FRE_INFO(nr_words, width)	((nr_words) << 1 | (width) << 5)
#define FRE_MAX_WIDTH			2			/* log2 */
#define FRE_MAX_WORDS			6
#define FRE_V2_REGISTER			0x1			/* in a word */

/* The control word of a flexible row */
#define FLEX_REGISTER			0x1
#define FLEX_DEREF			0x2
#define FLEX_CONTROL(reg)		((reg) << 3 | FLEX_REGISTER)
#define FLEX_REGISTER_NR(control)	((control) >> 3)
/* An extension, in a bit that SFrame leaves unused: the CFA has an index register. */
#define FLEX_INDEXED			0x4
#define FLEX_INDEX_SHIFT		8
/* If the index register is UNWIND_NO_REG, the CFA is loaded a second time, from this offset. */
#define FLEX_FIELD_SHIFT		16

#endif /* _KERNEL_UNWIND_SFRAME_FORMAT_H */
