/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_ARCH_H
#define __PERF_SFRAME_CONVERT_ARCH_H

#include <gelf.h>

#include <linux/sframe.h>
#include <linux/types.h>

/* The DWARF numbers of x86-64 registers */
enum {
	REG_RDX_NR	= 1,
	REG_RBX_NR	= 3,
	REG_FP_NR	= 6,
	REG_SP_NR	= 7,
	REG_RA_NR	= 16,
};

/* On x86-64: where the return address is, relative to the CFA; and the size of a PLT entry */
#define RA_OFFSET	-8
#define PLT_ENTRY_SIZE	16

/**
 * struct sframe_arch - what the converter needs to know about an architecture
 * @abi: The SFrame ABI, as the kernel's decoder describes it.
 * @machine: The e_machine of its ELF files.
 * @nr_regs: A walk can use only the registers whose DWARF numbers are below this one.
 * @ra_offset: Where a call leaves the return address, as an offset from the CFA.  It is 0 if
 *	a call uses a link register.
 * @names: The names of the registers, by DWARF number.  An entry may be NULL.
 * @prefix: A register that has no name is shown as this letter and its number.
 */
struct sframe_arch {
	struct sframe_abi	abi;
	u16			machine;
	u8			nr_regs;
	s8			ra_offset;
	const char * const	*names;
	char			prefix;
};

extern const struct sframe_arch sframe_x86_64;

const struct sframe_arch *sframe_arch__find(const unsigned char *ident, unsigned int machine);
u64 sframe_arch__load(const struct sframe_arch *arch, const u8 *bytes, size_t size);
struct unwind_rule sframe_arch__entry_rule(const struct sframe_arch *arch);

/* Returns where the return address is at the first instruction of any function. */
static inline struct unwind_expr sframe_arch__entry_ra(const struct sframe_arch *arch)
{
	return arch->ra_offset ? unwind_saved_at(arch->ra_offset) :
				 (struct unwind_expr) { .base = arch->abi.link };
}

#endif /* __PERF_SFRAME_CONVERT_ARCH_H */
