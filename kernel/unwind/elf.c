// SPDX-License-Identifier: GPL-2.0
/*
 * A file's own table: the PT_GNU_SFRAME segment.
 *
 * All is in terms of positions in the file.  Where a process has mapped the
 * text, and whether it has mapped the table at all, does not matter.
 */
#include <linux/elf.h>
#include <linux/init.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/sysctl.h>

#include <asm/unwind_user.h>

#include "internal.h"

/* As many as the ELF loader accepts. */
#define MAX_PHDRS	(SZ_64K / sizeof(struct elf_phdr))

static bool discovery __read_mostly = true;

static int read_table(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	struct unwind_elf *elf = container_of(table, struct unwind_elf, table);

	return unwind_file_read(&elf->source, dst, elf->table_pos + offset, len);
}

/* @mapping must outlive the use of @elf.  Nothing needs to be released. */
void unwind_elf_init(struct unwind_elf *elf, struct unwind_reader *reader,
		     const struct unwind_mapping *mapping)
{
	unwind_file_init(&elf->source, reader, mapping);
	elf->text_size = 0;
}

/* Finds the table's segment and the one that holds @pos.  -EINVAL if not ELF. */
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

/* Learns what there is to know for the code at @pos. */
static int load(struct unwind_elf *elf, u64 pos)
{
	struct elf_phdr text = {}, table = {};
	int err;

	elf->text_size = 0;
	elf->has_table = false;
	err = find_segments(&elf->source, pos, &text, &table);
	if (err == -EINVAL || (!err && !table.p_filesz)) {
		/* There is no table for any of the file. */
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
		.abi = &abi,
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

/* Finds the rule for the code at @pos in the file. */
int unwind_elf_find_rule(struct unwind_elf *elf, u64 pos, struct unwind_rule *rule)
{
	int err = 0;

	if (!READ_ONCE(discovery) && !elf->source.image)
		return -ENOENT;

	if (!elf->text_size || pos - elf->text_pos >= elf->text_size)
		err = load(elf, pos);
	if (!err && !elf->has_table)
		err = -ENOENT;
	if (!err)
		err = sframe_find_rule(&elf->table, pos - elf->text_pos + elf->text_from_table,
				       rule);

	/* The walk may go on to wait for the stack, and must pin no page then. */
	unwind_file_done(&elf->source);
	return err;
}

static int set_discovery(const struct ctl_table *table, int write, void *buffer, size_t *len,
			 loff_t *pos)
{
	int err = proc_dobool(table, write, buffer, len, pos);

	if (write)
		unwind_side_restamp_all();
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
