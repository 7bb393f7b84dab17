/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_FUNCTIONS_H
#define __PERF_SFRAME_CONVERT_FUNCTIONS_H

#include "source.h"

/*
 * A range of code whose rules all come from one &enum sframe_origin; usually one DWARF FDE.  @fde
 * is the offset of that FDE in its section, or 0 unless there is exactly one.
 */
struct sframe_function {
	u64	pos;
	u64	addr;
	u32	size;
	u32	origin;
	u64	fde;
};

/**
 * struct sframe_program - the CFI instructions of one FDE
 * @pos: The first instruction.
 * @end: The end of the last.
 * @addr: The address of the code that the first instruction is for.
 * @code_alignment: The unit in which instructions advance the address.
 * @ra_reg: The register whose rule is that of the return address.
 * @cie: A nonzero number that identifies the FDE's CIE within the file.
 */
struct sframe_program {
	const u8	*pos;
	const u8	*end;
	u64		addr;
	u64		code_alignment;
	u64		ra_reg;
	u64		cie;
};

/**
 * struct sframe_fde - where an FDE is, and which code it is for
 * @offset: Its offset in its section.
 * @end: The offset after it.
 * @addr: The address of its code.
 * @size: The size of that code.
 * @is_too_long: It has so many CFI instructions that libdw would take too long to run them.
 */
struct sframe_fde {
	u64	offset, end;
	u64	addr;
	u32	size;
	bool	is_too_long;
};

/**
 * struct sframe_fde_reader - an iterator over the FDEs of a section
 * @arch: The file's architecture.
 * @ident: The e_ident of the file's header.
 * @data: The section.
 * @addr: Its address.
 * @is_eh_frame: It is .eh_frame, and not .debug_frame.
 * @next: The offset of the next entry.  The caller sets the fields up to this one, and zeroes the
 *	others.
 * @has_cie: @cie and @encoding are valid.
 * @cie: The offset of the last FDE's CIE.
 * @encoding: How that CIE's FDEs encode addresses.
 * @nr_bad_cies: How many CIEs have been malformed.
 */
struct sframe_fde_reader {
	const struct sframe_arch	*arch;
	const unsigned char		*ident;
	Elf_Data			*data;
	u64				addr;
	bool				is_eh_frame;
	Dwarf_Off			next;
	bool				has_cie;
	Dwarf_Off			cie;
	u8				encoding;
	int				nr_bad_cies;
};

bool sframe_fde_reader__next(struct sframe_fde_reader *reader, struct sframe_fde *fde);
bool sframe_read_pointer(const struct sframe_arch *arch, const u8 **pos, const u8 *end,
			 u8 encoding, u64 addr, u64 *value);
bool sframe_function__program(const struct sframe_function *function,
			      const struct sframe_source *source, struct sframe_program *program);
ssize_t sframe_source__functions(const struct sframe_source *source,
				 struct sframe_function **functions);
ssize_t sframe_source__functions_near(const struct sframe_source *source, u64 pos, u64 size,
				      struct sframe_function **functions);

#endif /* __PERF_SFRAME_CONVERT_FUNCTIONS_H */
