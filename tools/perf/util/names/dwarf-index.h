/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DSO_DWARF_H
#define __PERF_DSO_DWARF_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct dso;
struct symbol;

/* Gets a function and its place in the source.  @file can be NULL.  Nonzero means stop. */
typedef int (*source_frame_fn)(struct symbol *sym, const char *file, unsigned int line,
			       void *data);

#ifdef HAVE_DWARF_SUPPORT
#include <elfutils/libdw.h>

/**
 * struct dwarf_file - an ELF file that is open for its DWARF, and holds no descriptor
 * @path: Where it is.  Not set in @alt.
 * @elf: The file.
 * @dwarf: Its debug information.
 * @unpacked: The sections that libelf could not decompress, one after another.
 * @alt: What dwz has moved to a file of its own, or NULL.
 * @lines: Whether to read line tables.  Set it before opening; closing keeps it.
 */
struct dwarf_file {
	char			*path;
	Elf			*elf;
	Dwarf			*dwarf;
	void			*unpacked;
	struct dwarf_file	*alt;
	bool			lines;
};

/* dso-dwarf-file.c */
int dwarf_file__open(struct dwarf_file *file, struct dso *dso);
void dwarf_file__close(struct dwarf_file *file);
bool dwarf_file__split_unit(struct dwarf_file *file, Dwarf_Die *skeleton, Dwarf_Die *split);

/* dso-dwarf.c */
int dso__dwarf_line(struct dso *dso, u64 addr, char **file, unsigned int *line);
int dso__dwarf_frames(struct dso *dso, u64 addr, struct symbol *sym, bool lines,
		      source_frame_fn fn, void *data);
void dso__free_dwarf(struct dso *dso);
#else
static inline int dso__dwarf_line(struct dso *dso __maybe_unused, u64 addr __maybe_unused,
				  char **file __maybe_unused, unsigned int *line __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline int dso__dwarf_frames(struct dso *dso __maybe_unused, u64 addr __maybe_unused,
				    struct symbol *sym __maybe_unused, bool lines __maybe_unused,
				    source_frame_fn fn __maybe_unused, void *data __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline void dso__free_dwarf(struct dso *dso __maybe_unused) { }
#endif

#endif /* __PERF_DSO_DWARF_H */
