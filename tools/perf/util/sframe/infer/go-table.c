// SPDX-License-Identifier: GPL-2.0
/* Finding Go's .gopclntab in an ELF file, and the code that it describes. */
#include <linux/kernel.h>

#include "go-format.h"
#include "go.h"
#include "starts.h"

/* The first eight bytes of a table for x86-64 */
#define FIRST_WORD(magic)	((magic) | 0x0801ULL << 48)
#define MAX_FALSE_HEADERS	8
/* The offset of the field "text" in the runtime's struct moduledata */
#define MODULE_TEXT		(22 * sizeof(u64))

/* Returns the word at @addr after relocation.  lld stores the value only in the relocation. */
static u64 read_relocated(const struct sframe_source *source, u64 addr)
{
	u64 value = 0, table, size;
	Elf64_Rela relas[1024];
	size_t got = 1;

	sframe_source__read(source, addr, &value, sizeof(value));
	if (value || !sframe_source__dynamic(source, DT_RELA, &table) ||
	    !sframe_source__dynamic(source, DT_RELASZ, &size))
		return value;
	for (u64 at = 0; got && at < min_t(u64, size, GO_MAX_SIZE); at += sizeof(relas)) {
		got = sframe_source__read(source, table + at, relas,
					  min_t(u64, size - at, sizeof(relas)));
		for (size_t i = 0; i < got / sizeof(*relas); i++) {
			if (relas[i].r_offset == addr)
				return relas[i].r_addend;
		}
	}
	return 0;
}

/*
 * Returns the address of Go's code.  The header of the @table has it before Go 1.26.  From then
 * on, it is only in the runtime's struct moduledata.
 */
static u64 find_text(const struct sframe_source *source, u64 table)
{
	u64 text = read_relocated(source, table + offsetof(struct go_header, text));
	GElf_Shdr shdr;

	if (!text && sframe_section(source->elf, ".go.module", &shdr))
		text = read_relocated(source, shdr.sh_addr + MODULE_TEXT);
	return text;
}

static bool is_header(const struct go_header *header, u64 room)
{
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->zero[0] &&
	       !header->zero[1] && header->min_insn_size == 1 &&
	       header->pointer_size == sizeof(u64) && header->names < header->steps &&
	       header->steps < header->index && header->index < room &&
	       header->nr_functions < (room - header->index) / sizeof(struct go_entry);
}

/* If there is a valid table of at most @size bytes at @addr, records it and returns true. */
static bool use_table(struct sframe_source *source, u64 addr, u64 size)
{
	struct go_header header;
	struct go_entry last;
	u64 text;

	if (size > GO_MAX_SIZE ||
	    sframe_source__read(source, addr, &header, sizeof(header)) != sizeof(header) ||
	    !is_header(&header, size) ||
	    sframe_source__read(source, addr + header.index + header.nr_functions * sizeof(last),
				&last, sizeof(last)) != sizeof(last))
		return false;

	text = find_text(source, addr);
	if (last.start > GO_MAX_SIZE || !text ||
	    !sframe_source__range(source, text, last.start, &source->go_text))
		return false;
	source->go_table = (struct sframe_range) { .addr = addr, .size = size };
	return true;
}

/*
 * Searches a section for the table.  In a position-independent file, an external linker merges
 * the table with other data.
 */
static void search_section(struct sframe_source *source, const GElf_Shdr *shdr)
{
	u64 end = shdr->sh_addr + min_t(u64, shdr->sh_size, GO_MAX_SIZE);
	int nr_tried = 0;
	u64 words[8192];
	size_t got;

	for (u64 addr = shdr->sh_addr; addr < end; addr += got) {
		got = sframe_source__read(source, addr, words,
					  min_t(u64, end - addr, sizeof(words)));
		if (got < sizeof(*words))
			return;
		for (size_t i = 0; i < got / sizeof(*words); i++) {
			u64 at = addr + i * sizeof(*words);

			if ((words[i] == FIRST_WORD(MAGIC_1_18) ||
			     words[i] == FIRST_WORD(MAGIC_1_20)) &&
			    (use_table(source, at, end - at) || ++nr_tried == MAX_FALSE_HEADERS))
				return;
		}
	}
}

/* Whether the file contains Go code, even if its table cannot be used. */
bool sframe_source__has_go(const struct sframe_source *source)
{
	GElf_Shdr shdr;

	return sframe_section(source->elf, ".note.go.buildid", &shdr) ||
	       sframe_section(source->elf, ".go.buildinfo", &shdr);
}

/* Sets @source->go_table and @source->go_text, if the file has a table that we know. */
void sframe_source__find_go(struct sframe_source *source)
{
	GElf_Shdr shdr;

	if (sframe_section(source->elf, ".gopclntab", &shdr) ||
	    sframe_section(source->elf, ".data.rel.ro.gopclntab", &shdr))
		use_table(source, shdr.sh_addr, shdr.sh_size);
	else if (sframe_source__has_go(source) &&
		 sframe_section(source->elf, ".data.rel.ro", &shdr))
		search_section(source, &shdr);
}
