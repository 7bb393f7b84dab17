// SPDX-License-Identifier: GPL-2.0
/* A file's .debug_frame, which may be in a separate debug file. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef HAVE_ZLIB_SUPPORT
#include <zlib.h>
#endif

#include <linux/kernel.h>

#include "util/dso.h"
#include "util/path.h"
#include "internal.h"

static Elf_Scn *find_section(Elf *elf)
{
	GElf_Shdr shdr;

	return sframe_section(elf, ".debug_frame", &shdr) ?:
	       sframe_section(elf, ".zdebug_frame", &shdr);
}

/*
 * The linker moves the entries of discarded functions to address 0.  A long one
 * reaches real code, and libdw would use it there, unless its size is 0 too.
 */
static void empty_discarded_entries(const struct sframe_source *source, Elf_Data *data)
{
	static const u8 zeroes[sizeof(u64)];
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;

	while (!dwarf_next_cfi(source->ident, data, false, offset, &offset, &entry)) {
		if (!dwarf_cfi_cie_p(&entry) && entry.fde.end - entry.fde.start >= 2 * 8 &&
		    !memcmp(entry.fde.start, zeroes, sizeof(zeroes)))
			memset((u8 *)entry.fde.start + sizeof(u64), 0, sizeof(u64));
	}
}

static bool use_file(struct sframe_source *source, Elf *elf)
{
	struct cfi_section *section = &source->sections[ORIGIN_DEBUG_FRAME];
	Elf_Scn *scn = find_section(elf);

	if (!scn)
		return false;
	/* libdw would read and unpack all of the debug information, which can be gigabytes. */
	sframe_hide_sections(elf, "debug", scn);
	source->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	section->data = source->dwarf ? elf_getdata(scn, NULL) : NULL;
	if (section->data && section->data->d_buf) {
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

/* A debug file from another build would give wrong rules. */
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

/* Looks where perf looks for symbols. */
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
