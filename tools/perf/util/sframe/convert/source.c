// SPDX-License-Identifier: GPL-2.0
/* Access to the segments, sections and bytes of an ELF file that is being converted. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "util/siphash.h"
#include "../sframe.h"
#include "source.h"

/* Returns the message for a negative errno from any function of util/sframe. */
const char *sframe_strerror(int err)
{
	switch (-err) {
	case ENOEXEC:
		return "not an ELF program or library";
	case EOPNOTSUPP:
		return "not for x86-64, arm64 or s390x";
	case ENODATA:
		return "no code for which there is a rule";
	case EBADMSG:
		return "the table is malformed";
	case ETIME:
		return "its call frame information takes too long to read";
	default:
		return strerror(-err);
	}
}

/* Returns the first program header of @type, or NULL. */
const Elf64_Phdr *sframe_source__phdr(const struct sframe_source *source, u32 type)
{
	for (size_t i = 0; i < source->nr_phdrs; i++) {
		if (source->phdrs[i].p_type == type)
			return &source->phdrs[i];
	}
	return NULL;
}

/* Returns the segment that loads @addr from the file if it has all of @flags, or else NULL. */
const Elf64_Phdr *sframe_source__segment(const struct sframe_source *source, u64 addr, u32 flags)
{
	for (size_t i = 0; i < source->nr_phdrs; i++) {
		const Elf64_Phdr *phdr = &source->phdrs[i];

		if (phdr->p_type == PT_LOAD && addr - phdr->p_vaddr < phdr->p_filesz)
			return (phdr->p_flags & flags) == flags ? phdr : NULL;
	}
	return NULL;
}

/* Sets @range and returns true if the @size bytes at @addr lie within one executable segment. */
bool sframe_source__range(const struct sframe_source *source, u64 addr, u64 size,
			  struct sframe_range *range)
{
	const Elf64_Phdr *text = sframe_source__segment(source, addr, PF_X);
	u64 skip = text ? addr - text->p_vaddr : 0;

	if (!text || !size || size > text->p_filesz - skip || text->p_offset > INT64_MAX / 4 ||
	    text->p_filesz > INT64_MAX / 4)
		return false;
	*range = (struct sframe_range) { text->p_offset + skip, addr, size };
	return true;
}

/*
 * Reads up to @size bytes that are loaded at @addr, and returns the number read.  Code must be
 * read only with this function, so that the cache knows which bytes a table depends on.
 */
size_t sframe_source__read(const struct sframe_source *source, u64 addr, void *buf, size_t size)
{
	const Elf64_Phdr *segment = sframe_source__segment(source, addr, 0);
	struct sframe_read read = { addr, size, 0 };
	ssize_t got = 0;

	if (segment) {
		addr -= segment->p_vaddr;
		got = pread(source->fd, buf, min_t(u64, size, segment->p_filesz - addr),
			    source->base + segment->p_offset + addr);
		got = max_t(ssize_t, got, 0);
	}
	if (source->reads) {
		read.digest = siphash13(buf, got, source->key);
		sframe_bytes__put(source->reads, &read, sizeof(read));
	}
	return got;
}

static const char *section_name(Elf *elf, Elf_Scn *scn, GElf_Shdr *shdr)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(scn, shdr))
		return "";
	return elf_strptr(elf, names, shdr->sh_name) ?: "";
}

/* Returns the first section called @name that has contents, or NULL.  Sets @shdr to its header. */
Elf_Scn *sframe_section(Elf *elf, const char *name, GElf_Shdr *shdr)
{
	Elf_Scn *scn = NULL;

	while ((scn = elf_nextscn(elf, scn))) {
		if (!strcmp(section_name(elf, scn, shdr), name) && shdr->sh_type != SHT_NOBITS)
			break;
	}
	return scn;
}

/* Hides from libdw each section whose name contains @text, except @keep, by clearing its name. */
void sframe_hide_sections(Elf *elf, const char *text, Elf_Scn *keep)
{
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;

	while ((scn = elf_nextscn(elf, scn))) {
		if (scn != keep && strstr(section_name(elf, scn, &shdr), text)) {
			shdr.sh_name = 0;
			gelf_update_shdr(scn, &shdr);
		}
	}
}

/* Sets @id to the build ID of @elf.  Its size is 0 if there is none. */
void sframe_build_id(Elf *elf, struct build_id *id)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	*id = (struct build_id) {};
	if (size > 0)
		build_id__init(id, bytes, min_t(size_t, size, BUILD_ID_SIZE));
}
