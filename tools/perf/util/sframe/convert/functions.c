// SPDX-License-Identifier: GPL-2.0
/*
 * Lists the ranges of code for which a file has unwind information.
 *
 * libdw splits the CFI into its entries (CIEs and FDEs), and gives the rules for an address.
 * But it does not decode the address range of an FDE, so this file does.
 */
#include <dwarf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "functions.h"

/*
 * If scan.c cannot follow a function's CFI, libdw runs it from the start for each row, in time
 * that grows with the square of its size.  The longest function in gcc's cc1 has 20 KiB of CFI.
 */
#define MAX_FUNCTION_CFI	(128 << 10)

#define ENCODING_FORMAT		0x0f
/*
 * The limit on the length of a CIE's augmentation string.  A real one has up to five letters.  The
 * string may be read again for each FDE, which for a huge one could take hours.
 */
#define MAX_AUGMENTATION	16
#define MAX_BAD_CIES		100

/* .eh_frame_hdr as every linker writes it: after the header come pairs of 32-bit offsets. */
#define INDEX_VERSION		1
#define INDEX_HEADER_SIZE	12
#define INDEX_ENTRY_SIZE	8
/* With less CFI than this, the whole table takes about as long to make as a few parts. */
#define MIN_CFI_FOR_PARTS	(16 << 10)

/*
 * Decodes the pointer at *@pos, whose DW_EH_PE_* @encoding is given, and advances *@pos.  @addr
 * is the address at which those bytes are loaded.  Returns false if the pointer cannot be
 * decoded.
 */
bool sframe_read_pointer(const struct sframe_arch *arch, const u8 **pos, const u8 *end,
			 u8 encoding, u64 addr, u64 *value)
{
	static const u8 sizes[ENCODING_FORMAT + 1] = {
		[DW_EH_PE_absptr] = 8,
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8,
		[DW_EH_PE_sdata2] = 2, [DW_EH_PE_sdata4] = 4, [DW_EH_PE_sdata8] = 8,
	};
	int size = sizes[encoding & ENCODING_FORMAT], unused = 64 - 8 * size;

	if (!size || end - *pos < size || encoding & ~(ENCODING_FORMAT | DW_EH_PE_pcrel))
		return false;

	*value = sframe_arch__load(arch, *pos, size);
	*pos += size;
	if (encoding & DW_EH_PE_signed)
		*value = (s64)(*value << unused) >> unused;
	if (encoding & DW_EH_PE_pcrel)
		*value += addr;
	return true;
}

/* Returns the encoding of addresses in the FDEs of @cie, or DW_EH_PE_omit if it is unknown. */
static u8 address_encoding(const struct sframe_arch *arch, const Dwarf_CIE *cie)
{
	const u8 *pos = cie->augmentation_data, *end = pos + cie->augmentation_data_size;
	u64 skipped;

	if (strlen(cie->augmentation) > MAX_AUGMENTATION)
		return DW_EH_PE_omit;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		/* These letters have no data: S is a signal frame, and B and G are arm64's. */
		if (strchr("zSBG", *letter))
			continue;
		if (!strchr("LPR", *letter) || pos == end)
			return DW_EH_PE_omit;
		if (*letter == 'R')
			return *pos;

		pos++;
		if (*letter == 'P' &&
		    !sframe_read_pointer(arch, &pos, end, pos[-1] & ENCODING_FORMAT, 0, &skipped))
			return DW_EH_PE_omit;
	}
	return DW_EH_PE_absptr;
}

/* Sets @reader->encoding for the FDEs of the CIE at @offset. */
static void use_cie(struct sframe_fde_reader *reader, Dwarf_Off offset)
{
	Dwarf_CFI_Entry cie;
	Dwarf_Off unused;

	if (reader->has_cie && reader->cie == offset)
		return;
	reader->has_cie = true;
	reader->cie = offset;
	reader->encoding = DW_EH_PE_omit;
	if (offset < reader->data->d_size &&
	    !dwarf_next_cfi(reader->ident, reader->data, reader->is_eh_frame, offset, &unused,
			    &cie) && dwarf_cfi_cie_p(&cie))
		reader->encoding = address_encoding(reader->arch, &cie.cie);
	reader->nr_bad_cies += reader->encoding == DW_EH_PE_omit;
}

/* As sframe_fde_reader__next(), for the FDEs that start at the offset @last or before it. */
static bool read_fde(struct sframe_fde_reader *reader, Dwarf_Off last, struct sframe_fde *fde)
{
	while (reader->next <= last && reader->nr_bad_cies < MAX_BAD_CIES) {
		Dwarf_CFI_Entry entry;
		const u8 *pos, *end;
		int status;
		u64 size;

		/* After an entry that is malformed, libdw may still know where the next is. */
		fde->offset = reader->next;
		status = dwarf_next_cfi(reader->ident, reader->data, reader->is_eh_frame,
					fde->offset, &reader->next, &entry);
		if (status > 0 || reader->next <= fde->offset)
			break;
		if (status || dwarf_cfi_cie_p(&entry))
			continue;

		use_cie(reader, entry.fde.CIE_pointer);
		pos = entry.fde.start;
		end = entry.fde.end;
		if (!sframe_read_pointer(reader->arch, &pos, end, reader->encoding,
					 reader->addr + (pos - (u8 *)reader->data->d_buf),
					 &fde->addr) ||
		    !sframe_read_pointer(reader->arch, &pos, end,
					 reader->encoding & ENCODING_FORMAT, 0, &size) ||
		    size > UINT32_MAX)
			continue;
		fde->size = size;
		fde->end = reader->next;
		fde->is_too_long = end - pos > MAX_FUNCTION_CFI;
		return true;
	}
	return false;
}

/* Sets @fde to the next FDE that is well formed.  Returns false if there is none. */
bool sframe_fde_reader__next(struct sframe_fde_reader *reader, struct sframe_fde *fde)
{
	return read_fde(reader, reader->data->d_size, fde);
}

/* Appends @function to @list, unless it does not lie wholly within one executable segment. */
static void add(struct sframe_bytes *list, const struct sframe_source *source,
		struct sframe_function function)
{
	struct sframe_range range;

	if (!sframe_source__range(source, function.addr, function.size, &range))
		return;
	function.pos = range.pos;
	/* Go's own table says more about Go's code than its CFI does. */
	if (function.origin != ORIGIN_GO && range.pos - source->go_text.pos < source->go_text.size)
		return;
	sframe_bytes__put(list, &function, sizeof(function));
}

/* Adds all of Go's code as one function. */
static void add_go(struct sframe_bytes *list, const struct sframe_source *source)
{
	add(list, source, (struct sframe_function) {
		.addr = source->go_text.addr,
		.size = source->go_text.size,
		.origin = ORIGIN_GO,
	});
}

/* Adds the FDEs that start at the offsets from @first to @last in the section of @origin. */
static void add_entries(struct sframe_bytes *list, const struct sframe_source *source,
			enum sframe_origin origin, Dwarf_Off first, Dwarf_Off last)
{
	const struct cfi_section *section = &source->sections[origin];
	struct sframe_fde_reader reader = {
		.arch = source->arch,
		.ident = source->ident,
		.data = section->data,
		.addr = section->addr,
		.is_eh_frame = origin == ORIGIN_EH_FRAME,
		.next = first,
	};
	struct sframe_fde fde;

	while (section->cfi && read_fde(&reader, last, &fde)) {
		add(list, source, (struct sframe_function) {
			.addr = fde.addr,
			.size = fde.size,
			.origin = fde.is_too_long ? GAP_TOO_LONG : origin,
			.fde = fde.offset,
		});
	}
}

/* Finds the instructions of @function, whose origin is CFI.  Returns false if it cannot. */
bool sframe_function__program(const struct sframe_function *function,
			      const struct sframe_source *source, struct sframe_program *program)
{
	const struct cfi_section *section = &source->sections[function->origin];
	bool eh = function->origin == ORIGIN_EH_FRAME;
	Dwarf_CFI_Entry fde, cie;
	Dwarf_Off unused;
	u8 encoding;
	u64 size;

	*program = (struct sframe_program) {};
	/* add_entries() has checked both entries. */
	if (!function->fde ||
	    dwarf_next_cfi(source->ident, section->data, eh, function->fde, &unused, &fde) ||
	    dwarf_next_cfi(source->ident, section->data, eh, fde.fde.CIE_pointer, &unused, &cie))
		return false;

	*program = (struct sframe_program) {
		.pos = fde.fde.start,
		.end = fde.fde.end,
		.code_alignment = cie.cie.code_alignment_factor,
		.ra_reg = cie.cie.return_address_register,
		.cie = (fde.fde.CIE_pointer + 1) * NR_CFI_KINDS + function->origin,
	};
	encoding = address_encoding(source->arch, &cie.cie);
	if (!sframe_read_pointer(source->arch, &program->pos, program->end, encoding,
				 section->addr + (program->pos - (u8 *)section->data->d_buf),
				 &program->addr) ||
	    !sframe_read_pointer(source->arch, &program->pos, program->end,
				 encoding & ENCODING_FORMAT, 0, &size))
		return false;

	/* With "z", augmentation data comes first.  Its length is one byte in real files. */
	if (*cie.cie.augmentation != 'z')
		return !*cie.cie.augmentation;
	if (program->pos == program->end || *program->pos >= 0x80 ||
	    *program->pos >= program->end - program->pos)
		return false;
	program->pos += 1 + *program->pos;
	return true;
}

static int compare(const void *a, const void *b)
{
	const struct sframe_function *x = a, *y = b;

	if (x->pos != y->pos)
		return x->pos < y->pos ? -1 : 1;
	return x->origin - y->origin;
}

/* @next starts within @last.  Changes @last into the one range that replaces both. */
static void resolve_overlap(struct sframe_function *last, const struct sframe_function *next)
{
	u64 end = max(last->pos + last->size, next->pos + next->size);

	if (last->origin != next->origin && last->origin != GAP_BAD_CFI) {
		if (next->origin < last->origin)
			*last = *next;
	} else if (last->pos != next->pos || last->size != next->size) {
		/* Two FDEs overlap, and libdw might use either, so their code gets no rules. */
		last->origin = GAP_BAD_CFI;
		last->size = min_t(u64, end - last->pos, UINT32_MAX);
	} else {
		last->fde = 0;
	}
}

/* Sorts the functions that follow the first @skip bytes of @list, and resolves their overlaps. */
static void sort_and_resolve(struct sframe_bytes *list, size_t skip)
{
	size_t nr = (list->size - skip) / sizeof(struct sframe_function);
	struct sframe_function *all, *last;

	if (!nr)
		return;
	all = (void *)(list->data + skip);
	last = all;
	qsort(all, nr, sizeof(*all), compare);
	for (size_t i = 1; i < nr; i++) {
		if (all[i].pos < last->pos + last->size)
			resolve_overlap(last, &all[i]);
		else
			*++last = all[i];
	}
	list->size = (u8 *)(last + 1) - list->data;
}

static int compare_overlap(const void *a, const void *b)
{
	const struct sframe_function *x = a, *y = b;

	return x->pos + x->size <= y->pos ? -1 : x->pos >= y->pos + y->size;
}

/* The first @size bytes of @list are sorted.  Drops each later function that overlaps those. */
static void prefer_first(struct sframe_bytes *list, size_t size)
{
	struct sframe_function *all = (void *)list->data;
	size_t nr_first = size / sizeof(*all), nr = nr_first;

	for (size_t i = nr_first; i < list->size / sizeof(*all); i++) {
		if (!bsearch(&all[i], all, nr_first, sizeof(*all), compare_overlap))
			all[nr++] = all[i];
	}
	list->size = nr * sizeof(*all);
}

/*
 * Lists the functions of @source, sorted and without overlaps.  Returns their number, or
 * -ENOMEM.  The caller frees *@functions in either case.
 */
ssize_t sframe_source__functions(const struct sframe_source *source,
				 struct sframe_function **functions)
{
	struct sframe_bytes list = {};
	size_t eh_size;

	add_entries(&list, source, ORIGIN_EH_FRAME, 0, UINT64_MAX);
	sort_and_resolve(&list, 0);
	eh_size = list.size;

	/* A bad FDE in .debug_frame must not cost any function its rules from .eh_frame. */
	add_entries(&list, source, ORIGIN_DEBUG_FRAME, 0, UINT64_MAX);
	sort_and_resolve(&list, eh_size);
	prefer_first(&list, eh_size);

	add_go(&list, source);
	if (list.size > eh_size)
		sort_and_resolve(&list, 0);
	*functions = (void *)list.data;
	return list.failed ? -ENOMEM : (ssize_t)(list.size / sizeof(**functions));
}

/* Returns the number of entries in .eh_frame_hdr, or 0 if that does not have the usual form. */
static size_t index_length(const struct sframe_source *source)
{
	const Elf_Data *index = source->eh_frame_hdr;
	const u8 *header = index ? index->d_buf : NULL;

	if (!header || index->d_size < INDEX_HEADER_SIZE || header[0] != INDEX_VERSION ||
	    (header[1] & ENCODING_FORMAT & ~DW_EH_PE_signed) != DW_EH_PE_udata4 ||
	    header[2] != DW_EH_PE_udata4 || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    !sframe_source__phdr(source, PT_GNU_EH_FRAME))
		return 0;
	return min_t(u64, sframe_arch__load(source->arch, header + 8, sizeof(u32)),
		     (index->d_size - INDEX_HEADER_SIZE) / INDEX_ENTRY_SIZE);
}

/*
 * Returns an address from entry @nr of .eh_frame_hdr: that of the function if @field is 0, and that
 * of its FDE if @field is 1.
 */
static u64 index_address(const struct sframe_source *source, size_t nr, int field)
{
	const u8 *entry = source->eh_frame_hdr->d_buf + INDEX_HEADER_SIZE + nr * INDEX_ENTRY_SIZE;

	return sframe_source__phdr(source, PT_GNU_EH_FRAME)->p_vaddr +
	       (s32)sframe_arch__load(source->arch, entry + field * sizeof(u32), sizeof(u32));
}

/*
 * Whether @source can be converted in parts.  That needs an index in which to look up single
 * functions, and enough CFI for parts to be quicker than converting the whole file.
 */
bool sframe_source__has_parts(const struct sframe_source *source)
{
	const struct cfi_section *section = &source->sections[ORIGIN_EH_FRAME];

	/* Go's own table has an index too. */
	if (source->go_text.size)
		return !source->image && (!section->cfi || index_length(source));
	return !source->image && section->cfi && section->data->d_size >= MIN_CFI_FOR_PARTS &&
	       index_length(source);
}

/* Adds the functions that .eh_frame_hdr has for the @size bytes at @addr, and the one before. */
static void add_indexed(struct sframe_bytes *list, const struct sframe_source *source, u64 addr,
			u64 size)
{
	const struct cfi_section *section = &source->sections[ORIGIN_EH_FRAME];
	size_t nr = index_length(source), low = 0, high = nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index_address(source, middle, 0) < addr)
			low = middle + 1;
		else
			high = middle;
	}
	/*
	 * Limit the number of entries, since a hostile index can repeat an address.  Real code has
	 * at most one function per byte.
	 */
	for (size_t i = low - !!low; i < min_t(u64, nr, low + size); i++) {
		u64 fde = index_address(source, i, 1) - section->addr;

		if (i >= low && index_address(source, i, 0) - addr >= size)
			break;
		if (section->cfi && fde < section->data->d_size)
			add_entries(list, source, ORIGIN_EH_FRAME, fde, fde);
	}
}

/*
 * Works like sframe_source__functions(), but lists only the indexed functions around the @size
 * bytes at position @pos.  sframe_source__has_parts() must be true.
 */
ssize_t sframe_source__functions_near(const struct sframe_source *source, u64 pos, u64 size,
				      struct sframe_function **functions)
{
	struct sframe_bytes list = {};

	for (const Elf64_Phdr *p = source->phdrs; p < source->phdrs + source->nr_phdrs; p++) {
		if (p->p_type == PT_LOAD && p->p_flags & PF_X && pos + size > p->p_offset &&
		    pos < p->p_offset + p->p_filesz) {
			u64 skip = pos < p->p_offset ? p->p_offset - pos : 0;

			add_indexed(&list, source, p->p_vaddr + pos + skip - p->p_offset,
				    size - skip);
		}
	}
	add_go(&list, source);
	sort_and_resolve(&list, 0);
	*functions = (void *)list.data;
	return list.failed ? -ENOMEM : (ssize_t)(list.size / sizeof(**functions));
}
