// SPDX-License-Identifier: GPL-2.0
/*
 * GDB's JIT interface.  The variable __jit_debug_descriptor heads a list of in-memory ELF files
 * with the symbols and the CFI of generated code.  Their section headers give the addresses of that
 * code.
 */
#include <elf.h>
#include <string.h>

#include <linux/kernel.h>

#include "../memory.h"
#include "../symbols.h"
#include "sources.h"

#define MAX_DESCRIPTORS	8
#define MAX_SYMBOLS	(1 << 20)
/* The offset of first_entry in the descriptor */
#define FIRST_ENTRY	16

/* GDB's struct jit_code_entry */
struct entry {
	u64	next, prev;
	u64	file, size;
};

/* An ELF file at the address @at */
struct file {
	u64		at;
	Elf64_Ehdr	ehdr;
};

static u64 descriptors[MAX_DESCRIPTORS];

/* Finds the process's JIT descriptors.  There can be several, one for each copy of LLVM. */
void gen_gdb__locate(void)
{
	struct gen_search search = {};

	for (int i = 0; i < MAX_DESCRIPTORS; i++)
		descriptors[i] = gen_symbols__next(&search, "__jit_debug_descriptor");
}

/* Returns the header of section @index, or all zeroes if it cannot be read. */
static Elf64_Shdr section(const struct file *file, unsigned int index)
{
	Elf64_Shdr shdr;

	if (index < file->ehdr.e_shnum &&
	    gen_memory__read(file->at + file->ehdr.e_shoff + index * sizeof(shdr), &shdr,
			     sizeof(shdr)))
		return shdr;
	return (Elf64_Shdr) {};
}

static bool open_file(struct file *file, const struct entry *entry)
{
	file->at = entry->file;
	return gen_memory__read(file->at, &file->ehdr, sizeof(file->ehdr)) &&
	       !memcmp(file->ehdr.e_ident, ELFMAG, SELFMAG) &&
	       file->ehdr.e_ident[EI_CLASS] == ELFCLASS64 && file->ehdr.e_shoff <= entry->size &&
	       file->ehdr.e_shnum <= (entry->size - file->ehdr.e_shoff) / sizeof(Elf64_Shdr);
}

/* Whether a section of code has @addr.  Sets @range to the addresses of all such sections. */
static bool has_code_at(const struct file *file, u64 addr, struct gen_range *range)
{
	bool found = false;

	for (unsigned int i = 1; i < file->ehdr.e_shnum; i++) {
		Elf64_Shdr shdr = section(file, i);

		if (!(shdr.sh_flags & SHF_EXECINSTR) || !shdr.sh_addr)
			continue;
		gen_range__include(range, shdr.sh_addr, shdr.sh_size);
		found |= addr - shdr.sh_addr < shdr.sh_size;
	}
	return found;
}

static void find_symbol(const struct file *file, const Elf64_Shdr *table, u64 addr,
			struct gen_function *function, struct gen_answer *answer)
{
	Elf64_Sym sym;
	u64 name;

	for (u64 i = 0; i < min_t(u64, table->sh_size / sizeof(sym), MAX_SYMBOLS); i++) {
		if (!gen_memory__read(file->at + table->sh_offset + i * sizeof(sym), &sym,
				      sizeof(sym)))
			return;
		if (ELF64_ST_TYPE(sym.st_info) != STT_FUNC || sym.st_shndx == SHN_UNDEF)
			continue;
		if (file->ehdr.e_type == ET_REL)
			sym.st_value += section(file, sym.st_shndx).sh_addr;
		if (addr - sym.st_value >= sym.st_size)
			continue;

		name = file->at + section(file, table->sh_link).sh_offset + sym.st_name;
		gen_memory__string(name, function->name, sizeof(function->name));
		gen_answer__guard(answer, name, strlen(function->name) + 1);
		function->code = (struct gen_range) { sym.st_value, sym.st_value + sym.st_size };
		return;
	}
}

static bool has_relocations(const struct file *file, unsigned int index)
{
	for (unsigned int i = 1; i < file->ehdr.e_shnum; i++) {
		Elf64_Shdr shdr = section(file, i);

		if (shdr.sh_type == SHT_RELA && shdr.sh_info == index)
			return true;
	}
	return false;
}

static void read_file(const struct file *file, u64 addr, struct gen_cfi *cfi,
		      struct gen_function *function, struct gen_answer *answer)
{
	u64 names = file->at + section(file, file->ehdr.e_shstrndx).sh_offset;
	bool has_symbols = false, has_cfi = false;
	char name[16];

	for (unsigned int i = 1; i < file->ehdr.e_shnum; i++) {
		Elf64_Shdr shdr = section(file, i);
		u64 own = file->at + shdr.sh_offset;

		if (shdr.sh_type == SHT_SYMTAB && !has_symbols) {
			has_symbols = true;
			find_symbol(file, &shdr, addr, function, answer);
		}
		gen_memory__string(names + shdr.sh_name, name, sizeof(name));
		if (has_cfi || strcmp(name, ".eh_frame"))
			continue;
		has_cfi = true;
		/* LLVM relocates only the copy of a section that it has loaded. */
		gen_cfi__read(cfi, shdr.sh_addr ?: own,
			      has_relocations(file, i) ? shdr.sh_addr : own, shdr.sh_size);
	}
}

/*
 * Finds the registered ELF file that has code at @addr.  Sets @cfi to its .eh_frame and @function
 * to the symbol at @addr, if it has them.
 */
void gen_gdb__find(u64 addr, struct gen_cfi *cfi, struct gen_function *function,
		   struct gen_answer *answer)
{
	for (int i = 0; i < MAX_DESCRIPTORS && descriptors[i]; i++) {
		u64 at, key, link = descriptors[i] + FIRST_ENTRY;
		struct entry entry;
		struct file file;

		for (unsigned int age = 0; age < GEN_MAX_OBJECTS; age++, link = at) {
			struct gen_range range = {};

			at = gen_memory__word(link);
			if (!at || !gen_memory__read(at, &entry, sizeof(entry)))
				break;
			key = at ^ entry.file << 16 ^ entry.size << 40;
			if (!gen_ranges__may_have(key, age, addr))
				continue;
			if (!open_file(&file, &entry) || !has_code_at(&file, addr, &range)) {
				gen_ranges__remember(key, range);
				continue;
			}

			/*
			 * Detect the removal of this entry from the list.  Normally that changes
			 * the pointer at @link.  But if the previous entry is removed first, @link
			 * is stale, so also guard this entry's prev pointer, which changes in that
			 * case.
			 */
			gen_answer__guard(answer, link, sizeof(u64));
			gen_answer__guard(answer, at + offsetof(struct entry, prev),
					  sizeof(entry) - offsetof(struct entry, prev));
			return read_file(&file, addr, cfi, function, answer);
		}
	}
}
