// SPDX-License-Identifier: GPL-2.0
/* Opening an ELF file for conversion: finding its code and its CFI, even without sections. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>

#include "../infer/infer.h"
#include "functions.h"
#include "scan.h"
#include "source.h"

/* Program headers are searched one by one, so accept no more than the kernel's loader does. */
#define MAX_PHDRS	(65536 / sizeof(Elf64_Phdr))

/*
 * Finds .eh_frame in a file without section headers, through the pointer in .eh_frame_hdr.  The
 * size of .eh_frame is not recorded, so it is assumed to extend to the end of its segment.
 */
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

/*
 * Swaps the section headers of .eh_frame and .eh_frame_hdr if .eh_frame comes first, as it does
 * with the gold linker.  In that order libdw ignores the index, and each search reads every FDE up
 * to the wanted one.
 */
static void put_index_first(Elf *elf)
{
	GElf_Shdr frames_shdr, index_shdr;
	Elf_Scn *frames = sframe_section(elf, ".eh_frame", &frames_shdr);
	Elf_Scn *index = sframe_section(elf, ".eh_frame_hdr", &index_shdr);

	if (frames && index && elf_ndxscn(frames) < elf_ndxscn(index)) {
		gelf_update_shdr(frames, &index_shdr);
		gelf_update_shdr(index, &frames_shdr);
	}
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
		/*
		 * If several sections are called .eh_frame_hdr, libdw must use the one found here.
		 * The cache's digest covers no other.
		 */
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

	/* The linker sets ELFOSABI_GNU in any file that may have IFUNCs. */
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

/* Sets @source->code.  Sections are preferred, since an executable segment can hold data too. */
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

/* libelf cannot open a file at an offset, so a member of an archive is read into memory. */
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
		       const struct sframe_member *member, bool for_parts)
{
	GElf_Ehdr ehdr;

	memset(source, 0, sizeof(*source));
	source->fd = fd;
	source->path = path;
	source->for_parts = for_parts;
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
	source->has_ifuncs = for_parts || has_ifuncs(source);
	if (for_parts)
		put_index_first(source->elf);
	find_eh_frame(source);
	source->known_rows = sframe_known_rows__new();
	/* Check now, because the search for a debug file overwrites errno. */
	if (sframe_lacked_memory())
		return -ENOMEM;
	if (!for_parts)
		sframe_source__find_debug_frame(source);
	sframe_infer__open(source, &ehdr);
	return find_code(source);
}

/*
 * Opens the ELF file @fd for conversion.  @fd and @path must outlive @source.  The caller must
 * call sframe_source__close(), even on failure.
 */
int sframe_source__open(struct sframe_source *source, int fd, const char *path)
{
	return sframe_source__open_member(source, fd, path, NULL);
}

/*
 * Works like sframe_source__open().  But if @member is not NULL, @fd is an archive and the ELF file
 * is that member.  File offsets are then relative to the member's start.
 */
int sframe_source__open_member(struct sframe_source *source, int fd, const char *path,
			       const struct sframe_member *member)
{
	int err = open_source(source, fd, path, member, false);

	return sframe_lacked_memory() ? -ENOMEM : err;
}

/* Works like sframe_source__open(), but quickly, and only for sframe_source__convert_part(). */
int sframe_source__open_for_parts(struct sframe_source *source, int fd)
{
	int err = open_source(source, fd, "", NULL, true);

	return sframe_lacked_memory() ? -ENOMEM : err;
}

void sframe_source__close(struct sframe_source *source)
{
	free(source->code);
	free(source->known_rows);
	sframe_infer__close(source);
	dwarf_cfi_end(source->sections[ORIGIN_EH_FRAME].cfi);
	dwarf_end(source->dwarf);
	elf_end(source->debug_elf);
	if (source->debug_fd >= 0)
		close(source->debug_fd);
	elf_end(source->elf);
	free(source->unpacked);
	free(source->image);
}
