// SPDX-License-Identifier: GPL-2.0
/* Finding a file's .debug_frame, which may be compressed or be in a separate debug file. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef HAVE_ZLIB_SUPPORT
#include <zlib.h>
#endif
#ifdef HAVE_ZSTD_SUPPORT
#include <zstd.h>
#endif

#include <linux/kernel.h>

#include "util/dso.h"
#include "util/path.h"
#include "source.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD	2
#endif

/* zlib's best compression ratio, which is also the highest that libelf accepts */
#define MAX_RATIO	1032
/*
 * The number of discarded sections that is_discarded() tracks at once.  The functions of several
 * sections of one object file, such as .text and .text.unlikely, can alternate in .debug_frame.
 */
#define MAX_DISCARDED	4
#define MAX_PADDING	64

static Elf_Scn *find_section(Elf *elf)
{
	GElf_Shdr shdr;

	return sframe_section(elf, ".debug_frame", &shdr) ?:
	       sframe_section(elf, ".zdebug_frame", &shdr);
}

/*
 * Whether the function at @addr was in a section that the linker has discarded.  Most linkers
 * give all such functions the address 0.  gold gives that address to the section, and leaves
 * each function at its offset in the section.  So a function that directly follows a discarded
 * one is discarded too.  @ends holds the ends of the last discarded functions of the object
 * file.
 */
static bool is_discarded(u64 ends[MAX_DISCARDED], u64 addr, u64 size)
{
	if (!addr) {
		memmove(ends + 1, ends, (MAX_DISCARDED - 1) * sizeof(*ends));
		ends[0] = size;
		return true;
	}
	for (int i = 0; i < MAX_DISCARDED && ends[i]; i++) {
		if (addr - ends[i] < MAX_PADDING) {
			ends[i] = addr + size;
			return true;
		}
	}
	return false;
}

/*
 * The FDE of a discarded function can overlap real code, for which libdw would then use it.
 * Prevent that by setting the size of such FDEs to 0.
 */
static void empty_discarded_entries(const struct sframe_source *source, Elf_Data *data)
{
	u64 ends[MAX_DISCARDED] = {};
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;

	while (!dwarf_next_cfi(source->ident, data, false, offset, &offset, &entry)) {
		u8 *range;

		if (dwarf_cfi_cie_p(&entry)) {
			memset(ends, 0, sizeof(ends));
			continue;
		}
		range = (u8 *)entry.fde.start;
		if (entry.fde.end - range >= 2 * 8 &&
		    is_discarded(ends, sframe_arch__load(source->arch, range, 8),
				 sframe_arch__load(source->arch, range + 8, 8)))
			memset(range + 8, 0, 8);
	}
}

/* libelf decompresses zstd only from release 0.189 on, and only if it was built with libzstd. */
static void unpack_zstd(struct sframe_source *source __maybe_unused, Elf_Scn *scn __maybe_unused)
{
#ifdef HAVE_ZSTD_SUPPORT
	Elf_Data *data;
	GElf_Chdr chdr;
	GElf_Shdr shdr;

	if (!gelf_getshdr(scn, &shdr) || !(shdr.sh_flags & SHF_COMPRESSED) ||
	    !gelf_getchdr(scn, &chdr) || chdr.ch_type != ELFCOMPRESS_ZSTD)
		return;
	data = elf_getdata(scn, NULL);
	if (!data || data->d_size < sizeof(chdr) || chdr.ch_size / MAX_RATIO > data->d_size)
		return;
	source->unpacked = malloc(chdr.ch_size);
	if (!source->unpacked ||
	    ZSTD_decompress(source->unpacked, chdr.ch_size, (u8 *)data->d_buf + sizeof(chdr),
			    data->d_size - sizeof(chdr)) != chdr.ch_size)
		return;

	data->d_buf = source->unpacked;
	data->d_size = chdr.ch_size;
	data->d_type = ELF_T_BYTE;
	shdr.sh_flags &= ~SHF_COMPRESSED;
	shdr.sh_size = chdr.ch_size;
	gelf_update_shdr(scn, &shdr);
#endif
}

static bool use_file(struct sframe_source *source, Elf *elf)
{
	struct cfi_section *section = &source->sections[ORIGIN_DEBUG_FRAME];
	Elf_Scn *scn = find_section(elf);

	if (!scn)
		return false;
	/* libdw would read and unpack all of the debug information, which can be gigabytes. */
	sframe_hide_sections(elf, "debug", scn);
	unpack_zstd(source, scn);
	source->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	section->data = source->dwarf ? elf_getdata(scn, NULL) : NULL;
	if (section->data && section->data->d_buf && section->data->d_type == ELF_T_BYTE) {
		empty_discarded_entries(source, section->data);
		section->cfi = dwarf_getcfi(source->dwarf);
	}
	return true;
}

static bool has_linked_checksum(const struct sframe_source *source __maybe_unused,
				int fd __maybe_unused)
{
#ifdef HAVE_ZLIB_SUPPORT
	unsigned long crc = 0;
	GElf_Word wanted;
	u8 buf[65536];
	ssize_t size;

	if (!dwelf_elf_gnu_debuglink(source->elf, &wanted))
		return false;
	while ((size = read(fd, buf, sizeof(buf))) > 0)
		crc = crc32(crc, buf, size);
	return crc == wanted;
#else
	return false;
#endif
}

/*
 * Whether the debug file @elf is from the same build as @source.  The CFI of a different build
 * would give wrong rules.
 */
static bool belongs(const struct sframe_source *source, Elf *elf, int fd)
{
	struct build_id id;

	if (!source->build_id.size)
		return has_linked_checksum(source, fd);
	sframe_build_id(elf, &id);
	return id.size == source->build_id.size && !memcmp(id.data, source->build_id.data, id.size);
}

static bool use_debug_file(struct sframe_source *source, const char *path)
{
	int fd = is_regular_file(path) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	Elf *elf;

	if (fd < 0)
		return false;
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf && find_section(elf) && belongs(source, elf, fd)) {
		source->debug_fd = fd;
		source->debug_elf = elf;
		return use_file(source, elf);
	}
	elf_end(elf);
	close(fd);
	return false;
}

/* Sets up the .debug_frame of @source, if any.  Debug files are sought as they are for symbols. */
void sframe_source__find_debug_frame(struct sframe_source *source)
{
	static const enum dso_binary_type places[] = {
		DSO_BINARY_TYPE__BUILDID_DEBUGINFO,
		DSO_BINARY_TYPE__BUILD_ID_CACHE_DEBUGINFO,
		DSO_BINARY_TYPE__DEBUGLINK,
		DSO_BINARY_TYPE__FEDORA_DEBUGINFO,
		DSO_BINARY_TYPE__UBUNTU_DEBUGINFO,
	};
	char path[PATH_MAX], root[] = "";
	struct dso *dso;

	if (use_file(source, source->elf))
		return;

	dso = dso__new(realpath(source->path, path) ?: source->path);
	if (!dso)
		return;
	if (source->build_id.size)
		dso__set_build_id(dso, &source->build_id);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!dso__read_binary_type_filename(dso, places[i], root, path, sizeof(path)) &&
		    (use_debug_file(source, path) || sframe_lacked_memory()))
			break;
	}
	dso__put(dso);
}
