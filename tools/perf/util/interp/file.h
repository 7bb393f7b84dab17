/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for inspecting an ELF file that may be an interpreter, and for filling in its layout. */
#ifndef __PERF_INTERP_FILE_H
#define __PERF_INTERP_FILE_H

#include <gelf.h>
#include <stdbool.h>

#include <linux/types.h>
#include <linux/unwind_interp.h>

/* A 64-bit ELF file in perf's own byte order */
struct interp_file {
	int	fd;
	Elf	*elf;
};

bool interp_file__section(const struct interp_file *file, const char *name, GElf_Shdr *shdr);
bool interp_file__exports(const struct interp_file *file, const char *name, GElf_Sym *sym);
bool interp_file__defines(const struct interp_file *file, const char *name, GElf_Sym *sym);
bool interp_file__read(const struct interp_file *file, u64 addr, void *buf, size_t size);
void interp_file__set_anchor(const struct interp_file *file, u64 addr,
			     struct unwind_interp_layout *layout);

struct unwind_interp_field interp_field(u32 offset, u32 size);
struct unwind_interp_field interp_field__through(u16 pointer, struct unwind_interp_field field);

#endif /* __PERF_INTERP_FILE_H */
