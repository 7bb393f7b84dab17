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
 * libdw runs a function's CFI from the start for each row, so its time grows with the square of
 * the CFI's size.  The longest function in gcc's cc1 has 20 KiB of CFI.
 */
#define MAX_FUNCTION_CFI	(128 << 10)

#define ENCODING_FORMAT		0x0f
/*
 * The limit on the length of a CIE's augmentation string.  A real one has up to five letters.  The
 * string may be read again for each FDE, which for a huge one could take hours.
 */
#define MAX_AUGMENTATION	16
#define MAX_BAD_CIES		100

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

static void add_entries(struct sframe_bytes *list, const struct sframe_source *source,
			enum sframe_origin origin)
{
	const struct cfi_section *section = &source->sections[origin];
	Dwarf_Off next, unused, cie_offset = -1;
	bool eh = origin == ORIGIN_EH_FRAME;
	u8 encoding = DW_EH_PE_omit;
	Dwarf_CFI_Entry entry, cie;
	int nr_bad = 0;

	/* After an entry that is malformed, libdw may still know where the next is. */
	for (Dwarf_Off offset = 0; section->cfi; offset = next) {
		const u8 *pos, *end;
		u64 addr, size;
		int status;

		next = offset;
		status = dwarf_next_cfi(source->ident, section->data, eh, offset, &next, &entry);
		if (status > 0 || next <= offset)
			break;
		if (status || dwarf_cfi_cie_p(&entry))
			continue;

		if (entry.fde.CIE_pointer != cie_offset) {
			cie_offset = entry.fde.CIE_pointer;
			status = cie_offset >= section->data->d_size ||
				 dwarf_next_cfi(source->ident, section->data, eh, cie_offset,
						&unused, &cie) || !dwarf_cfi_cie_p(&cie);
			encoding = status ? DW_EH_PE_omit :
				   address_encoding(source->arch, &cie.cie);
			if (encoding == DW_EH_PE_omit && ++nr_bad == MAX_BAD_CIES)
				break;
		}

		pos = entry.fde.start;
		end = entry.fde.end;
		addr = section->addr + (pos - (u8 *)section->data->d_buf);
		if (!sframe_read_pointer(source->arch, &pos, end, encoding, addr, &addr) ||
		    !sframe_read_pointer(source->arch, &pos, end, encoding & ENCODING_FORMAT, 0,
					 &size) || size > UINT32_MAX)
			continue;

		add(list, source, (struct sframe_function) {
			.addr = addr,
			.size = size,
			.origin = end - pos > MAX_FUNCTION_CFI ? GAP_TOO_LONG : origin,
		});
	}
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

	add_entries(&list, source, ORIGIN_EH_FRAME);
	sort_and_resolve(&list, 0);
	eh_size = list.size;

	/* A bad FDE in .debug_frame must not cost any function its rules from .eh_frame. */
	add_entries(&list, source, ORIGIN_DEBUG_FRAME);
	sort_and_resolve(&list, eh_size);
	prefer_first(&list, eh_size);

	add(&list, source, (struct sframe_function) {
		.addr = source->go_text.addr,
		.size = source->go_text.size,
		.origin = ORIGIN_GO,
	});
	if (list.size > eh_size)
		sort_and_resolve(&list, 0);
	*functions = (void *)list.data;
	return list.failed ? -ENOMEM : (ssize_t)(list.size / sizeof(**functions));
}
