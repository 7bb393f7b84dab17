/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_NAMES_DWARF_INDEX_H
#define __PERF_NAMES_DWARF_INDEX_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

struct dso;
struct symbol;

/* Called with a function and its source line.  @file may be NULL.  Returns nonzero to stop. */
typedef int (*source_frame_fn)(struct symbol *sym, const char *file, unsigned int line,
			       void *data);

#ifdef HAVE_LIBDW_SUPPORT
#include <elfutils/libdw.h>

/**
 * struct dwarf_file - an ELF file that is open for its DWARF, without a file descriptor
 * @path: The path of the file.  NULL in the struct that @alt points to.
 * @elf: libelf's handle.
 * @dwarf: libdw's handle.
 * @unpacked: A buffer with the contents of the sections that libelf could not decompress.
 * @alt: The file to which dwz has moved shared debug information, or NULL.
 * @lines: Whether to read line tables.  Set this before opening; closing does not clear it.
 */
struct dwarf_file {
	char			*path;
	Elf			*elf;
	Dwarf			*dwarf;
	void			*unpacked;
	struct dwarf_file	*alt;
	bool			lines;
};

/* Defined in dwarf-file.c */
int dwarf_file__open(struct dwarf_file *file, struct dso *dso);
void dwarf_file__close(struct dwarf_file *file);
bool dwarf_file__split_unit(struct dwarf_file *file, Dwarf_Die *skeleton, Dwarf_Die *split);

/* Defined in dwarf-index.c */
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

#endif /* __PERF_NAMES_DWARF_INDEX_H */
