// SPDX-License-Identifier: GPL-2.0
/*
 * MiniDebugInfo: a stripped file's .gnu_debugdata is an ELF file, compressed with
 * xz, whose symbol table has the functions that .dynsym lacks.
 */
#include <lzma.h>
#include <stdlib.h>

#include "debug.h"
#include "symbol.h"
#include "symsrc.h"

/*
 * Limits both the decompressed image and the decoder's memory.  The symbols of a web browser
 * take about half as much.
 */
#define MAX_SIZE	(256 << 20)

/* Returns NULL if @packed is damaged or would exceed MAX_SIZE. */
static void *unpack(const Elf_Data *packed, size_t *size)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret ret = lzma_stream_decoder(&stream, MAX_SIZE, 0);
	u8 *image = NULL;

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	for (size_t room = 1 << 16; ret == LZMA_OK && room <= MAX_SIZE; room *= 2) {
		u8 *grown = realloc(image, room);

		if (!grown)
			break;
		image = grown;
		stream.next_out = image + stream.total_out;
		stream.avail_out = room - stream.total_out;
		ret = lzma_code(&stream, LZMA_FINISH);
	}
	*size = stream.total_out;
	lzma_end(&stream);

	if (ret == LZMA_STREAM_END)
		return image;
	free(image);
	return NULL;
}

/* Validate what dso__load_sym() does not: the size of an entry and the offsets of names. */
static bool is_sound(struct symsrc *ss)
{
	Elf_Data *syms = elf_getdata(ss->symtab, NULL);
	Elf_Data *names = elf_getdata(elf_getscn(ss->elf, ss->symshdr.sh_link), NULL);
	GElf_Sym sym;

	if (ss->symshdr.sh_type != SHT_SYMTAB || (ss->symshdr.sh_flags & SHF_COMPRESSED) ||
	    ss->symshdr.sh_entsize != gelf_fsize(ss->elf, ELF_T_SYM, 1, EV_CURRENT) ||
	    !syms || !names || !names->d_buf || !names->d_size ||
	    ((char *)names->d_buf)[names->d_size - 1])
		return false;

	for (int i = 0; gelf_getsym(syms, i, &sym); i++) {
		GElf_Shdr shdr;

		if (sym.st_name >= names->d_size)
			return false;
		if (gelf_getshdr(elf_getscn(ss->elf, sym.st_shndx), &shdr) &&
		    !elf_strptr(ss->elf, ss->ehdr.e_shstrndx, shdr.sh_name))
			return false;
	}
	return true;
}

/**
 * symsrc__init_mini - open the MiniDebugInfo of a file
 * @mini: Initialized here.  Only its symbol table may be used.
 * @outer: The file that may have a .gnu_debugdata section.
 *
 * Return: The decompressed image, which the caller must free after elf_end(@mini->elf), or NULL
 * if @outer has no valid MiniDebugInfo.
 */
void *symsrc__init_mini(struct symsrc *mini, struct symsrc *outer)
{
	Elf_Data *packed;
	GElf_Shdr shdr;
	void *image;
	size_t size;

	packed = elf_rawdata(elf_section_by_name(outer->elf, &outer->ehdr, &shdr, ".gnu_debugdata",
						 NULL), NULL);
	if (!packed || !packed->d_buf)
		return NULL;

	image = unpack(packed, &size);
	*mini = (struct symsrc) {
		.elf = image ? elf_memory(image, size) : NULL,
		.fd = -1,
		.adjust_symbols = outer->adjust_symbols,
	};
	if (gelf_getehdr(mini->elf, &mini->ehdr))
		mini->symtab = elf_section_by_name(mini->elf, &mini->ehdr, &mini->symshdr,
						   ".symtab", NULL);
	if (mini->symtab && is_sound(mini))
		return image;

	pr_debug("%s: cannot read .gnu_debugdata\n", outer->name);
	elf_end(mini->elf);
	free(image);
	return NULL;
}
