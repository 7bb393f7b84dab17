// SPDX-License-Identifier: GPL-2.0
/*
 * A file's own table, which its PT_GNU_SFRAME segment points to.
 *
 * Everything here is in terms of positions in the file.  So it does not matter where a
 * process has mapped the text, or whether it has mapped the table at all.
 */
#include <linux/elf.h>
#include <linux/init.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/sysctl.h>

#include "../cache/invalidate.h"
#include "elf.h"

/* The ELF loader accepts this many program headers. */
#define MAX_PHDRS	(SZ_64K / sizeof(struct elf_phdr))

/* The sysctl kernel.unwind_user_discovery: whether walks use a file's own table */
static bool discovery __read_mostly = true;

static int read_table(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	struct unwind_elf *elf = container_of(table, struct unwind_elf, table);

	return unwind_file_read(&elf->source, dst, elf->table_pos + offset, len);
}

/* Prepares for lookups in @mapping, which must outlive @elf.  Nothing needs to be released. */
void unwind_elf_init(struct unwind_elf *elf, struct unwind_reader *reader,
		     const struct unwind_mapping *mapping)
{
	unwind_file_init(&elf->source, reader, mapping);
	elf->text_size = 0;
}

/*
 * Sets @table to the PT_GNU_SFRAME header, and @text to the PT_LOAD header that covers file
 * offset @pos, if there are such headers.  Returns -EINVAL if @file is not a native ELF file.
 */
static int find_segments(struct unwind_file *file, u64 pos, struct elf_phdr *text,
			 struct elf_phdr *table)
{
	struct elf_phdr phdr;
	struct elfhdr ehdr;
	unsigned int i;
	int err;

	err = unwind_file_read(file, &ehdr, 0, sizeof(ehdr));
	if (err)
		return err;
	if (memcmp(ehdr.e_ident, ELFMAG, SELFMAG) || ehdr.e_ident[EI_CLASS] != ELF_CLASS ||
	    !elf_check_arch(&ehdr) || ehdr.e_phentsize != sizeof(phdr) ||
	    ehdr.e_phnum > MAX_PHDRS)
		return -EINVAL;

	for (i = 0; i < ehdr.e_phnum; i++) {
		err = unwind_file_read(file, &phdr, ehdr.e_phoff + i * sizeof(phdr), sizeof(phdr));
		if (err)
			return err;

		if (phdr.p_type == PT_GNU_SFRAME)
			*table = phdr;
		else if (phdr.p_type == PT_LOAD && pos - phdr.p_offset < phdr.p_filesz)
			*text = phdr;
	}
	return 0;
}

/* Reads the file's headers, and sets up @elf for the segment that contains @pos. */
static int load_segment(struct unwind_elf *elf, u64 pos)
{
	struct elf_phdr text = {}, table = {};
	int err;

	elf->text_size = 0;
	elf->has_table = false;
	err = find_segments(&elf->source, pos, &text, &table);
	if (err == -EINVAL || (!err && !table.p_filesz)) {
		/* No part of the file has a table, so the headers need not be read again. */
		elf->text_pos = 0;
		elf->text_size = U64_MAX;
		return 0;
	}
	if (err || !text.p_filesz)
		return err;

	if (table.p_offset + table.p_filesz < table.p_offset)
		return -EINVAL;
	elf->table_pos = table.p_offset;
	elf->table = (struct sframe_table) {
		.read = read_table,
		.size = table.p_filesz,
		.abi = &unwind_abi,
	};
	err = sframe_open(&elf->table);
	if (err && err != -ENOENT)
		return err;

	elf->has_table = !err;
	elf->text_pos = text.p_offset;
	elf->text_size = text.p_filesz;
	elf->text_from_table = text.p_vaddr - table.p_vaddr;
	return 0;
}

static int find_in_file(struct unwind_elf *elf, struct unwind_lookup *lookup)
{
	u64 pos = unwind_mapping_pos(lookup->mapping, lookup->addr);
	int err = 0;

	if (!elf->text_size || pos - elf->text_pos >= elf->text_size)
		err = load_segment(elf, pos);
	if (!err && !elf->has_table)
		err = -ENOENT;
	if (!err)
		err = sframe_find_rule(&elf->table, pos - elf->text_pos + elf->text_from_table,
				       &lookup->rule);

	/* The walk may go on to wait for a page of the stack, and must hold no folio then. */
	unwind_file_done(&elf->source);
	return err;
}

/* The source of rules that searches the file's own table.  See &struct unwind_lookup. */
int unwind_elf_find_rule(struct unwind_elf *elf, struct unwind_lookup *lookup)
{
	int err;

	/* The VMA could not be locked.  It may map a file with a table, so report an error. */
	if (lookup->mapping->bounds_only)
		return -EFAULT;
	/* The vDSO's table is the kernel's own, so it is trusted and cannot be turned off. */
	if (lookup->mapping->image)
		return find_in_file(elf, lookup);
	if (!lookup->mapping->file || !READ_ONCE(discovery))
		return -ENOENT;

	err = find_in_file(elf, lookup);
	if (!err)
		unwind_lookup_from_toolchain(lookup, elf->table.version);
	return err;
}

static int set_discovery(const struct ctl_table *table, int write, void *buffer, size_t *len,
			 loff_t *pos)
{
	int err = proc_dobool(table, write, buffer, len, pos);

	if (write)
		unwind_cache_invalidate_all();
	return err;
}

static struct ctl_table elf_sysctls[] = {
	{
		.procname	= "unwind_user_discovery",
		.data		= &discovery,
		.maxlen		= sizeof(discovery),
		.mode		= 0644,
		.proc_handler	= set_discovery,
	},
};

static int __init unwind_elf_sysctl_init(void)
{
	register_sysctl_init("kernel", elf_sysctls);
	return 0;
}
subsys_initcall(unwind_elf_sysctl_init);
