// SPDX-License-Identifier: GPL-2.0
/*
 * Find and open the file that has a DSO's DWARF.
 *
 * That need not be the file that has the DSO's symbols: "strip -g" removes the DWARF from a
 * program but leaves its symbol table.
 */
#include <dwarf.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef HAVE_ZSTD_SUPPORT
#include <zstd.h>
#endif

#include <elfutils/libdwelf.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "accessors.h"
#include "build-id.h"
#include "debug.h"
#include "dso.h"
#include "names/debuginfod-fetch.h"
#include "names/dwarf-index.h"
#include "namespaces.h"
#include "path.h"
#include "symbol.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD	2
#endif

/* The highest compression ratio accepted, as in libelf for zlib.  Real DWARF stays far below it. */
#define MAX_COMPRESSION		1032

/*
 * If @scn is a debug section with contents, return its name without the ".debug_" or
 * ".zdebug_".  Otherwise return NULL.
 */
static const char *debug_section(Elf *elf, Elf_Scn *scn, GElf_Shdr *shdr)
{
	const char *name = NULL;
	size_t names;

	if (gelf_getshdr(scn, shdr) && shdr->sh_type != SHT_NOBITS &&
	    !elf_getshdrstrndx(elf, &names))
		name = elf_strptr(elf, names, shdr->sh_name);
	if (!name || (!strstarts(name, ".debug_") && !strstarts(name, ".zdebug_")))
		return NULL;
	return strchr(name, '_') + 1;
}

/*
 * libdw decompresses every section that it knows as soon as it opens a file.  To save that
 * work, hide the sections that do not describe functions, and the line table too unless @lines
 * is set.  Returns whether the file has any DWARF.
 */
static bool hide_unused_sections(Elf *elf, bool lines)
{
	static const char * const unused[] = {
		"aranges", "frame", "loc", "loclists", "macinfo", "macro", "pubnames", "types",
	};
	bool has_dwarf = false;
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;

	while ((scn = elf_nextscn(elf, scn))) {
		const char *name = debug_section(elf, scn, &shdr);
		size_t i = 0;

		if (!name)
			continue;
		while (i < ARRAY_SIZE(unused) && strcmp(name, unused[i]))
			i++;
		if (i < ARRAY_SIZE(unused) || (!lines && !strcmp(name, "line"))) {
			shdr.sh_name = 0;
			gelf_update_shdr(scn, &shdr);
		}
		/*
		 * Count .debug_str too: the dwz tool moves DWARF that several files share to a
		 * file of its own, which may contain nothing but strings.
		 */
		has_dwarf |= !strcmp(name, "info") || !strcmp(name, "line") || !strcmp(name, "str");
	}
	return has_dwarf;
}

#ifdef HAVE_ZSTD_SUPPORT
/* The size of a debug section's contents if zstd has compressed it, or else 0. */
static size_t zstd_size(Elf *elf, Elf_Scn *scn, GElf_Shdr *shdr)
{
	GElf_Chdr chdr;

	if (!debug_section(elf, scn, shdr) || !(shdr->sh_flags & SHF_COMPRESSED) ||
	    !gelf_getchdr(scn, &chdr) || chdr.ch_type != ELFCOMPRESS_ZSTD ||
	    chdr.ch_size / MAX_COMPRESSION > shdr->sh_size || chdr.ch_size > UINT_MAX)
		return 0;
	return chdr.ch_size;
}

/*
 * Decompress the debug sections that are compressed with zstd.  libelf can do so only from
 * version 0.189 on, and libdw ignores a section that stays compressed.
 */
static void unpack_zstd(struct dwarf_file *file)
{
	size_t header = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT), room = 0;
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;
	char *out;

	while ((scn = elf_nextscn(file->elf, scn))) {
		if (__builtin_add_overflow(room, zstd_size(file->elf, scn, &shdr), &room))
			return;
	}
	file->unpacked = room ? malloc(room) : NULL;

	for (out = file->unpacked; out && (scn = elf_nextscn(file->elf, scn));) {
		size_t size = zstd_size(file->elf, scn, &shdr);
		Elf_Data *data = size ? elf_getdata(scn, NULL) : NULL;

		if (!data || size > room ||
		    ZSTD_decompress(out, size, data->d_buf + header, data->d_size - header) != size)
			continue;
		data->d_buf = out;
		data->d_size = size;
		data->d_type = ELF_T_BYTE;
		shdr.sh_flags &= ~SHF_COMPRESSED;
		gelf_update_shdr(scn, &shdr);
		out += size;
		room -= size;
	}
}
#else
static void unpack_zstd(struct dwarf_file *file __maybe_unused) { }
#endif

static bool has_build_id(Elf *elf, const struct build_id *id)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	/* perf keeps only the start of a long ID, and old recordings pad a short one. */
	size = min_t(ssize_t, size, BUILD_ID_SIZE);
	return size > 0 && (size_t)size <= id->size && !memcmp(bytes, id->data, size) &&
	       !memchr_inv(id->data + size, 0, id->size - size);
}

/* Open @path, if its build ID is @id or @id is NULL.  Returns as dwarf_file__open() does. */
static int open_path(struct dwarf_file *file, const char *path, const struct build_id *id)
{
	int fd = path && is_regular_file(path) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	int err = -ENOENT;

	if (fd < 0)
		return err;

	/* Map the file privately, since its section headers are edited in memory. */
	file->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (elf_kind(file->elf) != ELF_K_ELF) {
		err = -EOPNOTSUPP;
	} else if ((!id || has_build_id(file->elf, id)) &&
		   hide_unused_sections(file->elf, file->lines)) {
		unpack_zstd(file);
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		err = file->dwarf && !elf_cntl(file->elf, ELF_C_FDREAD) ? 0 : -ENOENT;
		pr_debug("DWARF from %s: %s\n", path, err ? dwarf_errmsg(-1) : "opened");
	}
	close(fd);
	if (err)
		dwarf_file__close(file);
	return err;
}

static int open_fetched(struct dwarf_file *file, struct dso *dso, const struct build_id *id,
			char *path)
{
	char *fetched = dso__fetch(dso, id, FETCH_DEBUGINFO);
	int err = open_path(file, fetched, id);

	if (!err)
		strlcpy(path, fetched, PATH_MAX);
	free(fetched);
	return err;
}

/*
 * Search the same places as dso__load().  Sets @path, which has PATH_MAX bytes, to the file
 * that was opened.
 */
static int open_local(struct dwarf_file *file, struct dso *dso, char *path)
{
	static const enum dso_binary_type places[] = {
		DSO_BINARY_TYPE__BUILD_ID_CACHE_DEBUGINFO,
		DSO_BINARY_TYPE__BUILDID_DEBUGINFO,
		DSO_BINARY_TYPE__DEBUGLINK,
		DSO_BINARY_TYPE__FEDORA_DEBUGINFO,
		DSO_BINARY_TYPE__UBUNTU_DEBUGINFO,
		DSO_BINARY_TYPE__MIXEDUP_UBUNTU_DEBUGINFO,
		DSO_BINARY_TYPE__OPENEMBEDDED_DEBUGINFO,
		DSO_BINARY_TYPE__BUILD_ID_CACHE,
		DSO_BINARY_TYPE__SYSTEM_PATH_DSO,
	};
	const struct build_id *id = dso__has_build_id(dso) ? dso__bid(dso) : NULL;
	char root[] = "";
	int err;

	strlcpy(path, dso__symsrc_filename(dso) ?: "", PATH_MAX);
	err = open_path(file, path, id);

	/*
	 * Search further only if there is a build ID, which can prove that a file is from the same
	 * build.
	 */
	for (size_t i = 0; id && err == -ENOENT && i < ARRAY_SIZE(places); i++) {
		if (!dso__read_binary_type_filename(dso, places[i], root, path, PATH_MAX))
			err = open_path(file, path, id) ? -ENOENT : 0;
	}
	return err;
}

/* Set @path to @name.  A relative @name is taken from the directory of the file @beside. */
static void path_from(char *path, const char *beside, const char *name)
{
	char real[PATH_MAX];

	if (name[0] != '/' && realpath(beside, real))
		path__join(path, PATH_MAX, dirname(real), name);
	else
		strlcpy(path, name, PATH_MAX);
}

/*
 * Open the file that .gnu_debugaltlink names.  libdw would do so by itself, but would accept
 * anything at that path, even a file of another build or a FIFO.
 */
static int open_alt(struct dwarf_file *file, struct dso *dso, const char *own_path)
{
	char path[PATH_MAX], text[SBUILD_ID_SIZE], by_id[64 + SBUILD_ID_SIZE];
	struct build_id id;
	const void *bytes;
	const char *name;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &bytes);
	int err;

	if (size <= 0)
		return 0;
	file->alt = zalloc(sizeof(*file->alt));
	if (!file->alt)
		return -ENOMEM;
	file->alt->lines = file->lines;

	build_id__init(&id, bytes, min_t(size_t, size, BUILD_ID_SIZE));
	build_id__snprintf(&id, text, sizeof(text));
	scnprintf(by_id, sizeof(by_id), "/usr/lib/debug/.build-id/%.2s/%s.debug", text, text + 2);
	symbol__join_symfs(path, by_id);
	err = open_path(file->alt, path, &id);
	if (err && name[0] == '/') {
		symbol__join_symfs(path, name);
		err = open_path(file->alt, path, &id);
	}
	if (err) {
		path_from(path, own_path, name);
		err = open_path(file->alt, path, &id);
	}
	if (err && dso)
		err = open_fetched(file->alt, dso, &id, path);

	/* dwz never makes a shared file that refers to another, so refuse one that does. */
	if (!err && dwelf_dwarf_gnu_debugaltlink(file->alt->dwarf, &name, &bytes) > 0)
		err = -ENOENT;
	if (err) {
		dwarf_file__close(file);
		return -ENOENT;
	}
	dwarf_setalt(file->dwarf, file->alt->dwarf);
	return 0;
}

/**
 * dwarf_file__open - open the debug information of a user DSO
 * @file: Must be zeroed except for @file->lines, and is left that way on failure.
 * @dso: The DSO, whose symbols must have been loaded.
 *
 * Return: 0, -ENOENT if there is no DWARF that libdw can read, -EOPNOTSUPP if the DSO is not an
 * ELF file, or -ENOMEM.
 */
int dwarf_file__open(struct dwarf_file *file, struct dso *dso)
{
	bool elsewhere = dso__nsinfo(dso) && nsinfo__need_setns(dso__nsinfo(dso));
	char path[PATH_MAX];
	struct nscookie nsc;
	int err = -ENOENT;

	elf_version(EV_CURRENT);
	if (elsewhere) {
		nsinfo__mountns_enter(dso__nsinfo(dso), &nsc);
		err = open_local(file, dso, path) ?: open_alt(file, /*dso=*/NULL, path);
		nsinfo__mountns_exit(&nsc);
	}
	if (err == -ENOENT && (!elsewhere || dso__has_build_id(dso)))
		err = open_local(file, dso, path) ?: open_alt(file, dso, path);
	if (err == -ENOENT && dso__has_build_id(dso))
		err = open_fetched(file, dso, dso__bid(dso), path) ?: open_alt(file, dso, path);

	if (!err) {
		file->path = strdup(path);
		err = file->path ? 0 : -ENOMEM;
	}
	if (err)
		dwarf_file__close(file);
	return err;
}

void dwarf_file__close(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	if (file->alt)
		dwarf_file__close(file->alt);
	free(file->alt);
	free(file->unpacked);
	free(file->path);
	*file = (struct dwarf_file) { .lines = file->lines };
}

static bool is_special(const char *path)
{
	struct stat st;

	return !stat(path, &st) && !S_ISREG(st.st_mode);
}

/*
 * With -gsplit-dwarf, @skeleton only refers to a unit in a .dwo file.  Set @split to that unit,
 * and return whether it was found.
 */
bool dwarf_file__split_unit(struct dwarf_file *file, Dwarf_Die *skeleton, Dwarf_Die *split)
{
	char path[PATH_MAX], in_dir[PATH_MAX];
	const char *name, *dir;
	Dwarf_Attribute attr;

	name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attr) ?:
				dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attr));
	if (!name)
		return false;
	dir = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attr));

	/*
	 * libdw looks for the .dwo file beside the debug file and in the compilation directory.
	 * It would wait for ever at a FIFO, so check both paths first.
	 */
	path_from(path, file->path, name);
	if (is_special(path))
		return false;
	path__join(in_dir, sizeof(in_dir), dir ?: ".", name);
	path_from(path, file->path, in_dir);
	if (is_special(path))
		return false;

	return !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) &&
	       split->addr;
}
