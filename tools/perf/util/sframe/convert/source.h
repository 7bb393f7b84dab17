/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_SOURCE_H
#define __PERF_SFRAME_CONVERT_SOURCE_H

#include <elfutils/libdw.h>
#include <errno.h>
#include <gelf.h>

#include "util/build-id.h"
#include "bytes.h"
#include "row.h"

/* .eh_frame or .debug_frame, and its address.  @cfi is NULL if the file lacks the section. */
struct cfi_section {
	Dwarf_CFI	*cfi;
	Elf_Data	*data;
	u64		addr;
};

/* A range of bytes that is loaded from position @pos of the file to the address @addr */
struct sframe_range {
	u64	pos;
	u64	addr;
	u64	size;
};

/* The record of one call of sframe_source__read(), with a keyed digest of the bytes it read */
struct sframe_read {
	u64	addr;
	u64	size;
	u64	digest;
};

/* Where a file lies within an archive */
struct sframe_member {
	u64	start;
	u64	size;
};

/**
 * struct sframe_source - an ELF file that is open for conversion
 * @fd: The file, or the archive that contains it.  The caller keeps it open and closes it.
 * @path: The file's name, for messages and for finding its debug file.
 * @base: For a member of an archive, the offset in @fd at which it starts.
 * @for_parts: The file is open only for sframe_source__convert_part().  Whatever takes long to
 *	find out about a large file is then left unknown.
 * @image: For a member of an archive, a copy of all its bytes.
 * @elf: The handle for libelf.  It reads with pread() and never maps the file, which another
 *	process could truncate at any time.
 * @ident: The e_ident of the ELF header.
 * @arch: The file's architecture.
 * @build_id: The file's build ID, whose size is 0 if there is none.
 * @phdrs: The program headers.
 * @nr_phdrs: The number of @phdrs.
 * @sections: The sections of CFI, indexed by &enum sframe_origin.
 * @known_rows: The rows that libdw has given so far; see scan.c.
 * @eh_frame_hdr: The index with which libdw searches .eh_frame, or NULL.
 * @eh_frame_hdr_addr: The address of that index if a section header gives it, or else 0.
 * @debug_fd: The separate debug file, or -1.
 * @debug_elf: The handle of @debug_fd for libelf.
 * @unpacked: The contents of a compressed .debug_frame that libelf could not decompress.
 * @dwarf: The handle that owns the CFI of .debug_frame.
 * @has_ifuncs: The file defines IFUNCs, whose resolvers the dynamic loader's lazy binding calls.
 * @code: The executable sections, or without any the executable segments, sorted by position.
 * @nr_code: The number of ranges in @code.
 * @reads: If not NULL, sframe_source__read() appends a &struct sframe_read for each call.
 * @key: The key for the digests in @reads.
 * @is_fixed: The file is not position-independent.
 * @is_program: The file is not position-independent, or it names a dynamic loader.
 * @entry: The address of the entry point, or 0 if no process can start there.
 * @symbols: An array of u64, with the address of each function that has a symbol.
 * @swapcontext: The address of glibc's swapcontext(), or 0.
 * @plt: The .plt section, whose size is 0 if there is none.
 * @go_table: Go's .gopclntab, whose size is 0 if there is none.
 * @go_text: The code that @go_table describes.
 * @go: What has been read of the table and the code, which is kept from one part to the next.
 *
 * Whatever can change the result of a conversion must count in the cache's digest.  See
 * digest_inputs().
 */
struct sframe_source {
	int			fd;
	const char		*path;
	u64			base;
	bool			for_parts;
	void			*image;
	Elf			*elf;
	unsigned char		ident[EI_NIDENT];
	const struct sframe_arch *arch;
	struct build_id		build_id;
	Elf64_Phdr		*phdrs;
	size_t			nr_phdrs;
	struct cfi_section	sections[NR_CFI_KINDS];
	struct sframe_known_row	*known_rows;
	Elf_Data		*eh_frame_hdr;
	u64			eh_frame_hdr_addr;
	int			debug_fd;
	Elf			*debug_elf;
	void			*unpacked;
	Dwarf			*dwarf;
	bool			has_ifuncs;
	struct sframe_range	*code;
	size_t			nr_code;
	struct sframe_bytes	*reads;
	const u64		*key;
	/* sframe_infer__open() sets the remaining fields. */
	bool			is_fixed;
	bool			is_program;
	u64			entry;
	struct sframe_bytes	symbols;
	u64			swapcontext;
	struct sframe_range	plt;
	struct sframe_range	go_table;
	struct sframe_range	go_text;
	struct sframe_go	*go;
};

/* open.c */
int sframe_source__open(struct sframe_source *source, int fd, const char *path);
int sframe_source__open_member(struct sframe_source *source, int fd, const char *path,
			       const struct sframe_member *member);
int sframe_source__open_for_parts(struct sframe_source *source, int fd);
void sframe_source__close(struct sframe_source *source);

/* source.c */
const Elf64_Phdr *sframe_source__phdr(const struct sframe_source *source, u32 type);
const Elf64_Phdr *sframe_source__segment(const struct sframe_source *source, u64 addr, u32 flags);
bool sframe_source__range(const struct sframe_source *source, u64 addr, u64 size,
			  struct sframe_range *range);
size_t sframe_source__read(const struct sframe_source *source, u64 addr, void *buf, size_t size);
Elf_Scn *sframe_section(Elf *elf, const char *name, GElf_Shdr *shdr);
void sframe_hide_sections(Elf *elf, const char *text, Elf_Scn *keep);
void sframe_build_id(Elf *elf, struct build_id *id);

/* functions.c */
bool sframe_source__has_parts(const struct sframe_source *source);

/* debug-frame.c */
void sframe_source__find_debug_frame(struct sframe_source *source);

/*
 * Whether libelf or libdw has run out of memory.  They report that in the same way as a malformed
 * section.  Only errno distinguishes the two, so callers clear errno before they use those
 * libraries.
 */
static inline bool sframe_lacked_memory(void)
{
	return errno == ENOMEM;
}

#endif /* __PERF_SFRAME_CONVERT_SOURCE_H */
