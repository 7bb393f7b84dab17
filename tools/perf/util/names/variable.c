// SPDX-License-Identifier: GPL-2.0
/*
 * Name the static variable at an address.
 *
 * A recording seldom has the mappings of data, and most of .bss is anonymous memory anyway.  But a
 * file's data follows its code, at the distance that the program headers give.
 */
#include <gelf.h>
#include <sys/mman.h>

#include "accessors.h"
#include "map.h"
#include "maps.h"
#include "names/variable.h"

/* Linkers put the program headers right after the ELF header.  This has room for some 70. */
#define HEADERS_SIZE	4096

struct search {
	u64		addr;
	struct map	*code;
};

static int find_code_below(struct map *map, void *data)
{
	struct search *search = data;

	if ((map__prot(map) & PROT_EXEC) && map__start(map) <= search->addr &&
	    (!search->code || map__start(map) > map__start(search->code))) {
		map__put(search->code);
		search->code = map__get(map);
	}
	return 0;
}

/* Finds the segment of code that overlaps @size bytes at the file offset @start. */
static bool find_code_segment(Elf *elf, u64 start, u64 size, GElf_Phdr *phdr)
{
	for (int i = 0; gelf_getphdr(elf, i, phdr); i++) {
		if (phdr->p_type == PT_LOAD && (phdr->p_flags & PF_X) &&
		    phdr->p_offset < start + size && start < phdr->p_offset + phdr->p_filesz)
			return true;
	}
	return false;
}

/*
 * Sets *@offset to the file offset for the data address @addr.  perf looks symbols up by file
 * offset, and computes one even for a symbol in .bss, which takes no space in the file.
 */
static bool find_offset_in(Elf *elf, struct map *code, u64 addr, u64 *offset)
{
	GElf_Phdr phdr;
	u64 vaddr;

	if (!find_code_segment(elf, map__pgoff(code), map__size(code), &phdr))
		return false;
	vaddr = addr - map__start(code) + map__pgoff(code) - phdr.p_offset + phdr.p_vaddr;

	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_type == PT_LOAD && (phdr.p_flags & PF_W) &&
		    vaddr - phdr.p_vaddr < phdr.p_memsz) {
			*offset = vaddr - phdr.p_vaddr + phdr.p_offset;
			return true;
		}
	}
	return false;
}

static bool find_offset(struct thread *thread, struct map *code, u64 addr, u64 *offset)
{
	char headers[HEADERS_SIZE] __aligned(8);
	ssize_t size = dso__data_read_offset(map__dso(code), maps__machine(thread__maps(thread)), 0,
					     (u8 *)headers, sizeof(headers));
	Elf *elf = size > 0 ? elf_memory(headers, size) : NULL;
	bool found = elf && find_offset_in(elf, code, addr, offset);

	elf_end(elf);
	return found;
}

/**
 * thread__find_variable - find the static variable that contains an address
 * @thread: Has the address space.
 * @addr: The address.
 * @offset: Gets the distance of @addr from the variable's start.
 *
 * Return: The variable's symbol, which its DSO owns, or NULL.
 */
struct symbol *thread__find_variable(struct thread *thread, u64 addr, u64 *offset)
{
	struct search search = { .addr = addr };
	struct symbol *sym = NULL;

	maps__for_each_map(thread__maps(thread), find_code_below, &search);
	if (search.code && map__load(search.code) >= 0 &&
	    find_offset(thread, search.code, addr, offset))
		sym = map__find_symbol(search.code, *offset);
	map__put(search.code);
	if (!sym || symbol__type(sym) != STT_OBJECT)
		return NULL;
	*offset -= sym->start;
	return sym;
}
