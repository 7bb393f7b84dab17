// SPDX-License-Identifier: GPL-2.0
/* Where a file's headers and symbols say that a process or a function starts. */
#include <limits.h>
#include <string.h>

#include <linux/kernel.h>

#include "starts.h"

#define MAX_DYNAMIC_ENTRIES	512

/* Sets @value from the first dynamic entry that has @tag.  Returns false if there is none. */
bool sframe_source__dynamic(const struct sframe_source *source, s64 tag, u64 *value)
{
	const Elf64_Phdr *phdr = sframe_source__phdr(source, PT_DYNAMIC);
	u8 entries[MAX_DYNAMIC_ENTRIES][2][sizeof(u64)];
	size_t size;

	size = !phdr ? 0 : sframe_source__read(source, phdr->p_vaddr, entries,
					       min_t(u64, phdr->p_filesz, sizeof(entries)));
	for (size_t i = 0; i < size / sizeof(*entries); i++) {
		s64 found = sframe_arch__load(source->arch, entries[i][0], sizeof(u64));

		*value = sframe_arch__load(source->arch, entries[i][1], sizeof(u64));
		if (found == tag || found == DT_NULL)
			return found == tag;
	}
	return false;
}

/*
 * Whether @name may be that of a part of a function, such as f.cold, which is entered with the
 * frame of f.  Two dots in a row do not count, since Rust mangles "::" that way.
 */
static bool may_be_part(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && (dot == name || dot[-1] != '.');
}

static void add_symbols(struct sframe_source *source)
{
	GElf_Shdr shdr;
	Elf_Scn *scn = sframe_section(source->elf, ".symtab", &shdr) ?:
		       sframe_section(source->elf, ".dynsym", &shdr);
	Elf_Data *data = scn ? elf_getdata(scn, NULL) : NULL;
	GElf_Sym sym;

	for (int i = 0; data && gelf_getsym(data, i, &sym); i++) {
		const char *name = NULL;

		if (GELF_ST_TYPE(sym.st_info) == STT_FUNC && sym.st_shndx != SHN_UNDEF)
			name = elf_strptr(source->elf, shdr.sh_link, sym.st_name);
		if (!name || strnlen(name, PATH_MAX) == PATH_MAX || may_be_part(name))
			continue;
		sframe_bytes__put(&source->symbols, &sym.st_value, sizeof(sym.st_value));
		if (source->ident[EI_OSABI] == ELFOSABI_GNU && !strcmp(name, "swapcontext"))
			source->swapcontext = sym.st_value;
	}
}

/* Sets the kind of file, the entry point and the addresses of the function symbols in @source. */
void sframe_source__find_starts(struct sframe_source *source, const GElf_Ehdr *ehdr)
{
	u64 needed;

	source->is_fixed = ehdr->e_type == ET_EXEC;
	source->is_program = source->is_fixed || sframe_source__phdr(source, PT_INTERP);
	/* A library's entry point is ignored, since older linkers set it to the start of .text. */
	if (source->is_program || !sframe_source__dynamic(source, DT_NEEDED, &needed))
		source->entry = ehdr->e_entry;
	if (source->arch == &sframe_x86_64 && !source->for_parts)
		add_symbols(source);
}
