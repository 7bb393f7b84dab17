// SPDX-License-Identifier: GPL-2.0
/*
 * The ranges of code that a file describes.
 *
 * libdw splits the CFI into entries, and gives the rules for an address.  But it
 * leaves an entry's own address encoded, so that much is read here.
 */
#include <dwarf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "internal.h"

/*
 * libdw runs a function's CFI from its start for each row, so its time grows with
 * the square of this.  The longest in gcc's cc1 has 20 KiB.
 */
#define MAX_FUNCTION_CFI	(128 << 10)

#define ENCODING_FORMAT		0x0f
/* Real ones have up to five letters.  Reading a long one again and again takes hours. */
#define MAX_AUGMENTATION	16
#define MAX_BAD_CIES		100

/* Takes a DW_EH_PE_* value from *@pos, which is loaded at @addr. */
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

/* How the entries of @cie encode their addresses; DW_EH_PE_omit if that is unknown. */
static u8 address_encoding(const struct sframe_arch *arch, const Dwarf_CIE *cie)
{
	const u8 *pos = cie->augmentation_data, *end = pos + cie->augmentation_data_size;
	u64 skipped;

	if (strlen(cie->augmentation) > MAX_AUGMENTATION)
		return DW_EH_PE_omit;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		/* A signal frame, and on arm64 the key B and tags on the stack */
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

/* Ignores what is not all within one executable segment, and the CFI of Go's code. */
static void add(struct sframe_bytes *list, const struct sframe_source *source,
		struct sframe_function function)
{
	struct sframe_range range;

	if (!sframe_source__range(source, function.addr, function.size, &range))
		return;
	function.pos = range.pos;
	if (function.origin == ORIGIN_GO || range.pos - source->go_text.pos >= source->go_text.size)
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

/* Leaves in @last what holds for it and for @next, which starts within it. */
static void resolve_overlap(struct sframe_function *last, const struct sframe_function *next)
{
	u64 end = max(last->pos + last->size, next->pos + next->size);

	if (last->origin != next->origin && last->origin != GAP_BAD_CFI) {
		if (next->origin < last->origin)
			*last = *next;
	} else if (last->pos != next->pos || last->size != next->size) {
		/* There is no telling which of the two libdw would use. */
		last->origin = GAP_BAD_CFI;
		last->size = min_t(u64, end - last->pos, UINT32_MAX);
	}
}

/* Puts in order what @list has after its first @skip bytes, and leaves no overlaps there. */
static void tidy(struct sframe_bytes *list, size_t skip)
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

/* Of the entries after the first @size bytes, drops those that overlap one of the first. */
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

/* Returns how many there are, in order and with no overlaps.  The caller frees them. */
ssize_t sframe_source__functions(const struct sframe_source *source,
				 struct sframe_function **functions)
{
	struct sframe_bytes list = {};
	size_t eh_size;

	add_entries(&list, source, ORIGIN_EH_FRAME);
	tidy(&list, 0);
	eh_size = list.size;

	/* What is wrong with .debug_frame must cost no function its rules from .eh_frame. */
	add_entries(&list, source, ORIGIN_DEBUG_FRAME);
	tidy(&list, eh_size);
	prefer_first(&list, eh_size);

	add(&list, source, (struct sframe_function) {
		.addr = source->go_text.addr,
		.size = source->go_text.size,
		.origin = ORIGIN_GO,
	});
	if (list.size > eh_size)
		tidy(&list, 0);
	*functions = (void *)list.data;
	return list.failed ? -ENOMEM : (ssize_t)(list.size / sizeof(**functions));
}
