// SPDX-License-Identifier: GPL-2.0
/* An ELF file's code and its .eh_frame, with or without section headers. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>

#include "util/siphash.h"
#include "util/util.h"
#include "internal.h"

/* As many as the kernel's loader accepts.  They are searched one by one. */
#define MAX_PHDRS	(65536 / sizeof(Elf64_Phdr))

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

/* The first program header of @type, or NULL. */
const Elf64_Phdr *sframe_source__phdr(const struct sframe_source *source, u32 type)
{
	for (size_t i = 0; i < source->nr_phdrs; i++) {
		if (source->phdrs[i].p_type == type)
			return &source->phdrs[i];
	}
	return NULL;
}

/* The segment that loads @addr from the file, if it has all of @flags.  Or NULL. */
const Elf64_Phdr *sframe_source__segment(const struct sframe_source *source, u64 addr, u32 flags)
{
	for (size_t i = 0; i < source->nr_phdrs; i++) {
		const Elf64_Phdr *phdr = &source->phdrs[i];

		if (phdr->p_type == PT_LOAD && addr - phdr->p_vaddr < phdr->p_filesz)
			return (phdr->p_flags & flags) == flags ? phdr : NULL;
	}
	return NULL;
}

/* Sets @range, if the bytes at @addr are all within one executable segment. */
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

/* Returns how many bytes it got of those that are loaded at @addr. */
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
		read.digest = siphash(buf, got, source->key);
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

/* The first section of that name that has contents.  Or NULL. */
Elf_Scn *sframe_section(Elf *elf, const char *name, GElf_Shdr *shdr)
{
	Elf_Scn *scn = NULL;

	while ((scn = elf_nextscn(elf, scn))) {
		if (!strcmp(section_name(elf, scn, shdr), name) && shdr->sh_type != SHT_NOBITS)
			break;
	}
	return scn;
}

/* Takes their names from the sections whose names contain @text, except from @keep. */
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

void sframe_build_id(Elf *elf, struct build_id *id)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	*id = (struct build_id) {};
	if (size > 0)
		build_id__init(id, bytes, min_t(size_t, size, BUILD_ID_SIZE));
}

/* .eh_frame_hdr tells where .eh_frame starts.  It ends with its segment, or before. */
static void find_eh_frame_by_index(struct sframe_source *source, struct cfi_section *section)
{
	const Elf64_Phdr *segment, *phdr = sframe_source__phdr(source, PT_GNU_EH_FRAME);
	Elf_Data *index = NULL;
	const u8 *start, *pos;
	u64 skip;

	if (phdr && phdr->p_filesz > 4)
		index = elf_getdata_rawchunk(source->elf, phdr->p_offset, phdr->p_filesz,
					     ELF_T_BYTE);
	if (!index)
		return;
	source->eh_frame_hdr = index;

	start = index->d_buf;
	pos = start + 4;
	if (start[0] != 1 || !sframe_read_pointer(source->arch, &pos, start + index->d_size,
						  start[1], phdr->p_vaddr + 4, &section->addr))
		return;
	segment = sframe_source__segment(source, section->addr, 0);
	if (!segment)
		return;

	skip = section->addr - segment->p_vaddr;
	section->data = elf_getdata_rawchunk(source->elf, segment->p_offset + skip,
					     segment->p_filesz - skip, ELF_T_BYTE);
}

static void find_eh_frame(struct sframe_source *source)
{
	struct cfi_section *section = &source->sections[ORIGIN_EH_FRAME];
	GElf_Shdr shdr;
	Elf_Scn *scn = sframe_section(source->elf, ".eh_frame", &shdr);

	if (scn) {
		section->data = elf_rawdata(scn, NULL);
		section->addr = shdr.sh_addr;
		scn = sframe_section(source->elf, ".eh_frame_hdr", &shdr);
		source->eh_frame_hdr = scn ? elf_rawdata(scn, NULL) : NULL;
		source->eh_frame_hdr_addr = scn ? shdr.sh_addr : 0;
		/* libdw must not use another of that name, which the cache would not see. */
		sframe_hide_sections(source->elf, ".eh_frame_hdr", scn);
	} else {
		find_eh_frame_by_index(source, section);
	}
	if (section->data && section->data->d_buf)
		section->cfi = dwarf_getcfi_elf(source->elf);
}

static bool has_ifuncs(const struct sframe_source *source)
{
	Elf_Data *data = NULL;
	GElf_Shdr shdr;
	GElf_Sym sym;
	Elf_Scn *scn;

	/* The linker says so if there may be any. */
	if (source->ident[EI_OSABI] != ELFOSABI_GNU)
		return false;
	scn = sframe_section(source->elf, ".dynsym", &shdr);
	if (scn)
		data = elf_getdata(scn, NULL);

	for (int i = 0; data && gelf_getsym(data, i, &sym); i++) {
		if (GELF_ST_TYPE(sym.st_info) == STT_GNU_IFUNC && sym.st_shndx != SHN_UNDEF)
			return true;
	}
	return false;
}

static int compare_ranges(const void *a, const void *b)
{
	const struct sframe_range *x = a, *y = b;

	return x->pos < y->pos ? -1 : x->pos > y->pos;
}

/* An executable segment can hold data too, which section headers tell apart. */
static int find_code(struct sframe_source *source)
{
	struct sframe_bytes code = {};
	struct sframe_range range;
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;
	bool none;

	while ((scn = elf_nextscn(source->elf, scn))) {
		if (gelf_getshdr(scn, &shdr) && shdr.sh_flags & SHF_EXECINSTR &&
		    sframe_source__range(source, shdr.sh_addr, shdr.sh_size, &range))
			sframe_bytes__put(&code, &range, sizeof(range));
	}
	none = !code.size;
	for (size_t i = 0; none && i < source->nr_phdrs; i++) {
		const Elf64_Phdr *p = &source->phdrs[i];

		if (p->p_type == PT_LOAD &&
		    sframe_source__range(source, p->p_vaddr, p->p_filesz, &range))
			sframe_bytes__put(&code, &range, sizeof(range));
	}

	source->code = (void *)code.data;
	source->nr_code = code.size / sizeof(range);
	if (source->nr_code)
		qsort(source->code, source->nr_code, sizeof(range), compare_ranges);
	return code.failed ? -ENOMEM : 0;
}

/* libelf can read a file only from its start. */
static Elf *open_image(struct sframe_source *source, const struct sframe_member *member)
{
	source->base = member->start;
	source->image = malloc(member->size);
	if (!source->image ||
	    preadn(source->fd, source->image, member->size, member->start) != (ssize_t)member->size)
		return NULL;
	return elf_memory(source->image, member->size);
}

static int open_source(struct sframe_source *source, int fd, const char *path,
		       const struct sframe_member *member)
{
	GElf_Ehdr ehdr;
	GElf_Shdr shdr;

	memset(source, 0, sizeof(*source));
	source->fd = fd;
	source->path = path;
	source->debug_fd = -1;

	elf_version(EV_CURRENT);
	errno = 0;
	source->elf = member ? open_image(source, member) : elf_begin(fd, ELF_C_READ, NULL);
	if (!source->elf || !gelf_getehdr(source->elf, &ehdr) ||
	    (ehdr.e_type != ET_EXEC && ehdr.e_type != ET_DYN))
		return -ENOEXEC;
	source->arch = sframe_arch__find(ehdr.e_ident, ehdr.e_machine);
	if (!source->arch)
		return -EOPNOTSUPP;

	if (elf_getphdrnum(source->elf, &source->nr_phdrs) || source->nr_phdrs > MAX_PHDRS)
		return -ENOEXEC;
	source->phdrs = elf64_getphdr(source->elf);
	if (!source->phdrs)
		return -ENOEXEC;

	memcpy(source->ident, ehdr.e_ident, EI_NIDENT);
	sframe_build_id(source->elf, &source->build_id);
	source->has_ifuncs = has_ifuncs(source);
	find_eh_frame(source);
	/* Before the search for a debug file sets errno again */
	if (sframe_lacked_memory())
		return -ENOMEM;
	sframe_source__find_debug_frame(source);
	if (sframe_section(source->elf, ".plt", &shdr))
		sframe_source__range(source, shdr.sh_addr, shdr.sh_size, &source->plt);
	sframe_source__find_starts(source, &ehdr);
	if (source->arch == &sframe_x86_64 && !host_is_bigendian())
		sframe_source__find_go(source);
	return find_code(source);
}

/* Finds all that a conversion reads.  @source is to be closed even if this fails. */
int sframe_source__open(struct sframe_source *source, int fd, const char *path)
{
	return sframe_source__open_member(source, fd, path, NULL);
}

/* The same for @member of the archive @fd, if that is not NULL.  Positions are the member's. */
int sframe_source__open_member(struct sframe_source *source, int fd, const char *path,
			       const struct sframe_member *member)
{
	int err = open_source(source, fd, path, member);

	return sframe_lacked_memory() ? -ENOMEM : err;
}

void sframe_source__close(struct sframe_source *source)
{
	free(source->code);
	free(source->symbols.data);
	dwarf_cfi_end(source->sections[ORIGIN_EH_FRAME].cfi);
	dwarf_end(source->dwarf);
	elf_end(source->debug_elf);
	if (source->debug_fd >= 0)
		close(source->debug_fd);
	elf_end(source->elf);
	free(source->unpacked);
	free(source->image);
}
