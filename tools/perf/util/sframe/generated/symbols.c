// SPDX-License-Identifier: GPL-2.0
/*
 * Looks up the symbols that a process's loaded files export, by reading their dynamic symbol tables
 * from the process's memory.  This needs no access to the files, which can be in a container or
 * deleted.
 */
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "memory.h"
#include "symbols.h"
#include "util/sframe/convert/bytes.h"

#define MAX_OBJECTS	4096
#define MAX_ENTRIES	4096
#define MAX_MAPS_SIZE	(64 << 20)

/* A loaded ELF file.  @bias turns its addresses into the process's. */
static struct object {
	u64	bias, symbols, strings, hash, gnu_hash;
	u64	data, data_size;
} objects[MAX_OBJECTS];
static size_t nr_objects;

static void read_dynamic(struct object *object, u64 addr, u64 base)
{
	Elf64_Dyn dyn;

	for (int i = 0; i < MAX_ENTRIES; i++, addr += sizeof(dyn)) {
		if (!gen_memory__read(addr, &dyn, sizeof(dyn)) || dyn.d_tag == DT_NULL)
			break;
		/* glibc adds the bias to these in place, and musl does not. */
		if (dyn.d_un.d_ptr < base)
			dyn.d_un.d_ptr += object->bias;
		if (dyn.d_tag == DT_SYMTAB)
			object->symbols = dyn.d_un.d_ptr;
		else if (dyn.d_tag == DT_STRTAB)
			object->strings = dyn.d_un.d_ptr;
		else if (dyn.d_tag == DT_HASH)
			object->hash = dyn.d_un.d_ptr;
		else if (dyn.d_tag == DT_GNU_HASH)
			object->gnu_hash = dyn.d_un.d_ptr;
	}
}

static void add_object(u64 base)
{
	struct object object = {};
	Elf64_Ehdr ehdr;
	Elf64_Phdr phdr;

	if (nr_objects == MAX_OBJECTS || !gen_memory__read(base, &ehdr, sizeof(ehdr)) ||
	    memcmp(ehdr.e_ident, ELFMAG, SELFMAG) || ehdr.e_ident[EI_CLASS] != ELFCLASS64)
		return;
	for (int i = 0; i < min_t(int, ehdr.e_phnum, MAX_ENTRIES); i++) {
		if (!gen_memory__read(base + ehdr.e_phoff + i * sizeof(phdr), &phdr, sizeof(phdr)))
			break;
		if (phdr.p_type == PT_LOAD && !phdr.p_offset)
			object.bias = base - phdr.p_vaddr;
		if (phdr.p_type == PT_LOAD && phdr.p_flags & PF_W) {
			object.data = object.bias + phdr.p_vaddr;
			object.data_size = phdr.p_memsz;
		}
		if (phdr.p_type == PT_DYNAMIC)
			read_dynamic(&object, object.bias + phdr.p_vaddr, base);
	}
	if (object.symbols && object.strings)
		objects[nr_objects++] = object;
}

/* Finds the loaded files anew.  @maps_fd is the process's /proc/PID/maps. */
void gen_symbols__scan(int maps_fd)
{
	struct sframe_bytes text = {};
	u64 start, offset, inode, last_start = 0, last_inode = 0;
	char buf[4096], modes[5], *rest, *line;
	ssize_t size;

	while (text.size < MAX_MAPS_SIZE && !text.failed &&
	       (size = pread(maps_fd, buf, sizeof(buf), text.size)) > 0)
		sframe_bytes__put(&text, buf, size);
	sframe_bytes__put(&text, "", 1);

	/* Only files with code are read, since reading a mapping of data can do I/O. */
	nr_objects = 0;
	for (rest = text.failed ? NULL : (char *)text.data; (line = strsep(&rest, "\n"));) {
		if (sscanf(line, "%" SCNx64 "-%*x %4s %" SCNx64 " %*s %" SCNu64, &start, modes,
			   &offset, &inode) != 4 || !inode)
			continue;
		if (!offset) {
			last_start = start;
			last_inode = inode;
		}
		if (inode == last_inode && strchr(modes, 'x')) {
			add_object(last_start);
			last_inode = 0;
		}
	}
	free(text.data);
}

static u32 u32_at(u64 table, u64 index)
{
	return gen_memory__number(table + index * sizeof(u32), sizeof(u32));
}

static u64 try_symbol(const struct object *object, u32 index, const char *name)
{
	char found[128];
	Elf64_Sym sym;

	if (!gen_memory__read(object->symbols + index * sizeof(sym), &sym, sizeof(sym)) ||
	    sym.st_shndx == SHN_UNDEF ||
	    strcmp(gen_memory__string(object->strings + sym.st_name, found, sizeof(found)), name))
		return 0;
	return object->bias + sym.st_value;
}

static u64 find_by_gnu_hash(const struct object *object, const char *name)
{
	u32 nr_buckets = u32_at(object->gnu_hash, 0), first = u32_at(object->gnu_hash, 1);
	u64 buckets = object->gnu_hash + 16 + u32_at(object->gnu_hash, 2) * sizeof(u64), addr = 0;
	u32 index, entry = 0, hash = 5381;

	for (const char *c = name; *c; c++)
		hash = hash * 33 + *c;
	index = nr_buckets ? u32_at(buckets, hash % nr_buckets) : 0;
	for (int i = 0; index && !addr && !(entry & 1) && i < MAX_ENTRIES; i++, index++) {
		entry = u32_at(buckets, (u64)nr_buckets + index - first);
		if ((entry | 1) == (hash | 1))
			addr = try_symbol(object, index, name);
	}
	return addr;
}

static u64 find_by_hash(const struct object *object, const char *name)
{
	u32 index, nr_buckets = u32_at(object->hash, 0), hash = 0;
	u64 addr = 0;

	for (const char *c = name; *c; c++) {
		hash = (hash << 4) + *c;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	index = nr_buckets ? u32_at(object->hash, 2 + hash % nr_buckets) : 0;
	for (int i = 0; index && !addr && i < MAX_ENTRIES; i++) {
		addr = try_symbol(object, index, name);
		index = u32_at(object->hash, 2ULL + nr_buckets + index);
	}
	return addr;
}

/* Returns the address of the next definition of @name, or 0. */
u64 gen_symbols__next(struct gen_search *search, const char *name)
{
	u64 addr = 0;

	while (!addr && search->next < nr_objects) {
		const struct object *object = &objects[search->next++];

		addr = (object->gnu_hash ? find_by_gnu_hash : find_by_hash)(object, name);
		search->data = object->data;
		search->data_size = object->data_size;
	}
	return addr;
}

/* Returns the address of the first definition of @name, or 0. */
u64 gen_symbols__find(const char *name)
{
	return gen_symbols__next(&(struct gen_search) {}, name);
}
