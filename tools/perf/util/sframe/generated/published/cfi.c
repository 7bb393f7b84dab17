// SPDX-License-Identifier: GPL-2.0
/*
 * Rules from an .eh_frame section that is not in any ELF file.  libdw reads CFI only from ELF
 * files, so the section is wrapped in a minimal ELF image.
 */
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "../memory.h"
#include "sources.h"
#include "util/sframe/convert/cfi.h"
#include "util/sframe/convert/functions.h"

/*
 * The most code in one block.  A walk compares all the code of each frame's block with its guards,
 * so a long function is split into several blocks to keep that check cheap.
 */
#define BLOCK_SIZE	1024
#define PROLOGUE_SIZE	32
#define MAX_GUARDED_CFI	512

/* The made-up file.  The section follows. */
struct image {
	Elf64_Ehdr	ehdr;
	Elf64_Shdr	null, strings, eh_frame;
	char		names[16];
};

static const struct image model = {
	.ehdr = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_EXEC,
		.e_machine = GEN_MACHINE,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct image, null),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 3,
		.e_shstrndx = 1,
	},
	.strings = {
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct image, names),
		.sh_size = sizeof(model.names),
	},
	.eh_frame = { .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof(struct image) },
	.names = "\0.eh_frame",
};

static struct image *image_of(const struct gen_cfi *cfi)
{
	return (struct image *)cfi->bytes - 1;
}

void gen_cfi__exit(struct gen_cfi *cfi)
{
	if (cfi->bytes)
		free(image_of(cfi));
	*cfi = (struct gen_cfi) {};
}

/* Replaces the section in @cfi.  Returns the @size bytes for the caller to fill, or NULL. */
u8 *gen_cfi__alloc(struct gen_cfi *cfi, u64 addr, size_t size)
{
	struct image *image = size && size <= GEN_MAX_CFI ? malloc(sizeof(*image) + size) : NULL;

	gen_cfi__exit(cfi);
	if (!image)
		return NULL;
	*image = model;
	image->eh_frame.sh_addr = addr;
	image->eh_frame.sh_size = size;
	*cfi = (struct gen_cfi) { .addr = addr, .size = size, .bytes = (u8 *)(image + 1) };
	return cfi->bytes;
}

/* Returns the size of the section at @source, up to its terminator or to @limit bytes. */
static size_t measure(u64 source, size_t limit)
{
	size_t size = 0, length;

	/*
	 * A section begins with a CIE, whose id is 0.  This check rejects most memory that is not
	 * CFI.
	 */
	if (gen_memory__number(source + sizeof(u32), sizeof(u32)))
		return 0;
	while ((length = gen_memory__number(source + size, sizeof(u32))) &&
	       length + sizeof(u32) <= limit - size)
		size += length + sizeof(u32);
	return size;
}

/* Copies a section of at most @size bytes from @source.  Returns whether there is one. */
bool gen_cfi__read(struct gen_cfi *cfi, u64 addr, u64 source, size_t size)
{
	size = measure(source, min_t(size_t, size, GEN_MAX_CFI));
	if (!gen_cfi__alloc(cfi, addr, size) || !gen_memory__read(source, cfi->bytes, size)) {
		gen_cfi__exit(cfi);
		return false;
	}
	cfi->source = source;
	return true;
}

static struct sframe_fde_reader open_reader(const struct gen_cfi *cfi, Elf_Data *data)
{
	*data = (Elf_Data) { .d_buf = cfi->bytes, .d_size = cfi->size };
	return (struct sframe_fde_reader) {
		.arch = sframe_arch__find(model.ehdr.e_ident, GEN_MACHINE),
		.ident = model.ehdr.e_ident,
		.data = data,
		.addr = cfi->addr,
		.is_eh_frame = true,
	};
}

/* Returns the addresses from the first function of @cfi to the last. */
struct gen_range gen_cfi__range(const struct gen_cfi *cfi)
{
	Elf_Data data;
	struct sframe_fde_reader reader = open_reader(cfi, &data);
	struct gen_range range = {};
	struct sframe_fde fde;

	while (sframe_fde_reader__next(&reader, &fde))
		gen_range__include(&range, fde.addr, fde.size);
	return range;
}

/*
 * Converts @expr to the form that a block uses, which can have neither the CFA as its base nor an
 * addend.  So @cfa is substituted for the CFA.  The result is unknown if @expr cannot be converted.
 */
static struct unwind_generated_expr convert_expr(struct unwind_expr expr, struct unwind_expr cfa)
{
	if (expr.base == UNWIND_BASE_CFA && !cfa.deref &&
	    !__builtin_add_overflow(expr.offset, cfa.offset, &expr.offset))
		expr.base = cfa.base;
	if (expr.base >= NR_GEN_REGS || expr.addend)
		return gen_rule__none.cfa;
	return (struct unwind_generated_expr) { expr.offset, expr.base, expr.deref };
}

static struct gen_rule convert_rule(const struct unwind_rule *from)
{
	struct gen_rule rule = {
		.cfa = convert_expr(from->cfa, from->cfa),
		.ra = convert_expr(from->ra, from->cfa),
		.fp = from->nr_saved ? convert_expr(from->saved[0], from->cfa) :
				       gen_rule__at_entry.fp,
	};

	return from->flags || rule.cfa.reg == GEN_NO_REG || rule.ra.reg == GEN_NO_REG ?
	       gen_rule__none : rule;
}

/* Returns the rule for @addr, and sets *@end to the address after its row. */
static struct gen_rule find_rule(Dwarf_CFI *cfi, const struct sframe_arch *arch, u64 addr, u64 *end)
{
	struct gen_rule rule = gen_rule__none;
	struct sframe_row row = {};
	Dwarf_Frame *frame;
	Dwarf_Addr after;

	*end = UINT64_MAX;
	if (dwarf_cfi_addrframe(cfi, addr, &frame))
		return rule;
	if (dwarf_frame_info(frame, NULL, &after, NULL) >= 0 && after > addr) {
		*end = after;
		if (sframe_row__from_frame(&row, arch, frame, addr) && !row.plt_push)
			rule = convert_rule(&row.rule);
	}
	free(frame);
	return rule;
}

/*
 * Guards the bytes of @fde in the process's memory.  The expected values come from the copy in
 * @cfi, from which the rules were made, since the process may have changed the original since then.
 */
static void guard_fde(const struct gen_cfi *cfi, const struct sframe_fde *fde,
		      struct gen_answer *answer)
{
	const struct gen_code copy = { cfi->source, cfi->size, cfi->bytes };
	u64 first = cfi->source + fde->offset;
	u64 end = first + min_t(u64, fde->end - fde->offset, MAX_GUARDED_CFI);

	if (cfi->source)
		gen_answer__guard_code(answer, &copy, round_up(first, sizeof(u64)),
				       round_down(end, sizeof(u64)));
}

/*
 * Fills in @answer with the rules that @cfi has for the code around @addr.  Returns false, with
 * @answer unchanged, if there is no rule for @addr.
 */
bool gen_cfi__answer(const struct gen_cfi *cfi, u64 addr, struct gen_answer *answer)
{
	Elf_Data data;
	struct sframe_fde_reader reader = open_reader(cfi, &data);
	struct unwind_generated_block *block = &answer->block;
	struct gen_rule rule = gen_rule__none;
	struct sframe_fde fde;
	Dwarf_CFI *rules;
	bool found;
	Elf *elf;
	u64 next;

	do {
		if (!cfi->bytes || !sframe_fde_reader__next(&reader, &fde))
			return false;
	} while (addr - fde.addr >= fde.size);

	elf = elf_memory((char *)image_of(cfi), sizeof(struct image) + cfi->size);
	rules = elf && !fde.is_too_long ? dwarf_getcfi_elf(elf) : NULL;
	if (rules)
		rule = find_rule(rules, reader.arch, addr, &next);
	found = gen_rule__is_known(&rule);
	if (found) {
		block->start = addr - (addr - fde.addr) % BLOCK_SIZE;
		block->end = min_t(u64, block->start + BLOCK_SIZE, fde.addr + fde.size);
		for (addr = block->start; addr < block->end; addr = next) {
			rule = find_rule(rules, reader.arch, addr, &next);
			gen_answer__add_row(answer, addr, &rule, UNWIND_GENERATED_BY_PC);
		}
		/* A compiler may overwrite its code without withdrawing the CFI. */
		gen_answer__guard(answer, block->start, block->end - block->start);
		if (block->start != fde.addr)
			gen_answer__guard(answer, fde.addr, PROLOGUE_SIZE);
		guard_fde(cfi, &fde, answer);
	}
	dwarf_cfi_end(rules);
	elf_end(elf);
	return found;
}
