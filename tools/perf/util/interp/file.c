// SPDX-License-Identifier: GPL-2.0
/* Helpers for inspecting an ELF file that may be an interpreter, and for filling in its layout. */
#include <string.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>

#include "file.h"
#include "util/util.h"

#define WORD_BITS	64

/* Sets @shdr and returns true if the file has a section called @name. */
bool interp_file__section(const struct interp_file *file, const char *name, GElf_Shdr *shdr)
{
	Elf_Scn *scn = NULL;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return false;
	while ((scn = elf_nextscn(file->elf, scn)) && gelf_getshdr(scn, shdr)) {
		if (!strcmp(elf_strptr(file->elf, names, shdr->sh_name) ?: "", name))
			return true;
	}
	return false;
}

static Elf_Scn *section_of_type(const struct interp_file *file, u32 type, GElf_Shdr *shdr)
{
	Elf_Scn *scn = NULL;

	while ((scn = elf_nextscn(file->elf, scn))) {
		if (gelf_getshdr(scn, shdr) && shdr->sh_type == type)
			break;
	}
	return scn;
}

static bool search_table(const struct interp_file *file, u32 type, const char *name, GElf_Sym *sym)
{
	GElf_Shdr shdr;
	Elf_Scn *scn = section_of_type(file, type, &shdr);
	Elf_Data *data = scn ? elf_getdata(scn, NULL) : NULL;

	for (int i = 0; data && gelf_getsym(data, i, sym); i++) {
		if (sym->st_shndx != SHN_UNDEF &&
		    !strcmp(elf_strptr(file->elf, shdr.sh_link, sym->st_name) ?: "", name))
			return true;
	}
	return false;
}

/*
 * Returns false if the file certainly does not export @name.  This checks the Bloom filter of
 * .gnu.hash, which takes two small reads however large the file is.
 */
static bool may_export(const struct interp_file *file, const char *name)
{
	struct { u32 nr_buckets, first_symbol, nr_words, shift; } head;
	u32 hash = elf_gnu_hash(name);
	GElf_Shdr shdr;
	u64 word;

	if (!section_of_type(file, SHT_GNU_HASH, &shdr))
		return true;
	if (preadn(file->fd, &head, sizeof(head), shdr.sh_offset) != sizeof(head) ||
	    !head.nr_words || head.shift >= 32)
		return false;
	shdr.sh_offset += sizeof(head) + hash / WORD_BITS % head.nr_words * sizeof(word);
	return preadn(file->fd, &word, sizeof(word), shdr.sh_offset) == sizeof(word) &&
	       (word >> hash % WORD_BITS) & (word >> (hash >> head.shift) % WORD_BITS) & 1;
}

/* Sets @sym and returns true if the file exports @name.  This is quick for a file that does not. */
bool interp_file__exports(const struct interp_file *file, const char *name, GElf_Sym *sym)
{
	return may_export(file, name) && search_table(file, SHT_DYNSYM, name, sym);
}

/*
 * Like interp_file__exports(), but also finds a symbol that is not exported.  This may read the
 * whole symbol table.
 */
bool interp_file__defines(const struct interp_file *file, const char *name, GElf_Sym *sym)
{
	return interp_file__exports(file, name, sym) || search_table(file, SHT_SYMTAB, name, sym);
}

/* Reads the @size bytes that are loaded at @addr.  Returns whether the file has them all. */
bool interp_file__read(const struct interp_file *file, u64 addr, void *buf, size_t size)
{
	GElf_Phdr phdr;

	for (int i = 0; gelf_getphdr(file->elf, i, &phdr); i++) {
		u64 skip = addr - phdr.p_vaddr;

		if (phdr.p_type == PT_LOAD && skip < phdr.p_filesz && size <= phdr.p_filesz - skip)
			return preadn(file->fd, buf, size, phdr.p_offset + skip) == (ssize_t)size;
	}
	return false;
}

/*
 * Fills in @layout->texts with the file's executable segments, and the distance from each to the
 * anchor: the variable, at the link-time address @addr, from which a walk finds the frames.
 */
void interp_file__set_anchor(const struct interp_file *file, u64 addr,
			     struct unwind_interp_layout *layout)
{
	size_t nr = 0;
	GElf_Phdr phdr;

	for (int i = 0; nr < ARRAY_SIZE(layout->texts) && gelf_getphdr(file->elf, i, &phdr); i++) {
		if (phdr.p_type == PT_LOAD && phdr.p_flags & PF_X && phdr.p_filesz)
			layout->texts[nr++] = (struct unwind_interp_text) {
				phdr.p_offset, phdr.p_filesz, addr - phdr.p_vaddr,
			};
	}
}

/* Returns the field for an unsigned integer of @size bytes at @offset, which is aligned for it. */
struct unwind_interp_field interp_field(u32 offset, u32 size)
{
	u32 skip = offset % sizeof(u64);
	u8 shift = 8 * (host_is_bigendian() ? sizeof(u64) - skip - size : skip) % WORD_BITS;

	return (struct unwind_interp_field) {
		.offset = offset - skip,
		.mask = ~0ULL >> (WORD_BITS - 8 * size) << shift,
		.shift = shift,
	};
}

/*
 * Returns an indirect version of @field.  The kernel first loads the pointer at the offset
 * @pointer, and then reads @field from the object that it points to.
 */
struct unwind_interp_field interp_field__through(u16 pointer, struct unwind_interp_field field)
{
	field.flags = UNWIND_INTERP_INDIRECT;
	field.pointer = pointer;
	return field;
}
