/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The SFrame decoder, for format versions 1 to 3.  This header and
 * kernel/unwind/tables/sframe.c also build in user space, against tools/include.
 */
#ifndef _LINUX_SFRAME_H
#define _LINUX_SFRAME_H

#include <linux/types.h>
#include <linux/unwind_rule.h>

/**
 * struct sframe_abi - what the format leaves to an architecture
 * @id: The ABI identifier in the header.
 * @sp: The DWARF number of the stack pointer.
 * @fp: The DWARF number of the frame pointer.
 * @link: The number of the register in which a call leaves the return address, or
 *	%UNWIND_NO_REG if it goes on the stack.
 * @cfa_bias: How far a table's CFA is above the caller's stack pointer.  A callee
 *	may save registers in between.
 * @cfa_shift: A table stores a CFA's offset as (offset - @cfa_bias) >> @cfa_shift.
 * @saves_in_regs: A function can save a register in another register.  In a plain row, 0
 *	then means "not saved", and in version 2 an odd value is a register's number.
 * @big_endian: The byte order.
 */
struct sframe_abi {
	u8	id;
	u8	sp;
	u8	fp;
	u8	link;
	u8	cfa_bias;
	u8	cfa_shift;
	bool	saves_in_regs;
	bool	big_endian;
};

#define SFRAME_ABI_ARM64	{ .id = 2, .sp = 31, .fp = 29, .link = 30 }
#define SFRAME_ABI_X86_64	{ .id = 3, .sp = 7, .fp = 6, .link = UNWIND_NO_REG }
#define SFRAME_ABI_S390X	{ .id = 4, .sp = 15, .fp = 11, .link = 14, .cfa_bias = 160, \
				  .cfa_shift = 3, .saves_in_regs = true, .big_endian = true }

static inline bool sframe_abi_has_link(const struct sframe_abi *abi)
{
	return abi->link != UNWIND_NO_REG;
}

/* The most rows in one function; version 3 has 16 bits for the count. */
#define SFRAME_MAX_ROWS		0xffff

/**
 * struct sframe_table - an SFrame table, and the callback that reads its bytes
 * @read: Copies @len bytes from @offset in the table.  Returns 0, or a negative
 *	error that the decoder passes on.  The decoder keeps within @size.
 * @size: An upper bound on the size of the table.
 * @abi: The architecture that the table must be for.
 * @extended: The table may use this kernel's extensions to SFrame.  Never set this for a
 *	table from an assembler, since SFrame may yet give those bits another meaning.
 *
 * The caller sets the fields above, and embeds the structure in whatever @read
 * needs.  sframe_open() sets the rest.  Nothing needs to be released.
 */
struct sframe_table {
	int	(*read)(struct sframe_table *table, void *dst, u64 offset, size_t len);
	u64	size;
	const struct sframe_abi *abi;
	bool	extended;
	/* private: what sframe_open() has read from the header, and any index of the FDEs */
	u64	fde_start;
	u64	fre_start;
	u64	fre_end;
	const s64 *marks;
	u32	nr_marks;
	u32	stride;
	u32	nr_fdes;
	u8	fde_size;
	u8	version;
	bool	pc_relative;
	s8	ra_offset;
};

int sframe_open(struct sframe_table *table);
int sframe_index(struct sframe_table *table, s64 *marks, u32 room);
int sframe_find_rule(struct sframe_table *table, s64 pc, struct unwind_rule *rule);

#endif /* _LINUX_SFRAME_H */
