// SPDX-License-Identifier: GPL-2.0
/* The name, the file and the lines of a CPython code object. */
#include <string.h>

#include <linux/kernel.h>

#include "python.h"

#define CODE_UNIT	2
#define MAX_CHARACTER	0x10ffff

/*
 * co_linetable has an entry for each run of one to eight code units.  An entry's first byte has the
 * top bit set, then four bits for its kind, then the length of the run minus one.  No other byte
 * has the top bit set.  An entry whose kind is less than KIND_NEXT_LINES does not change the line.
 */
#define ENTRY_START	0x80
enum { KIND_NEXT_LINES = 10, KIND_NO_COLUMNS = 13, KIND_LONG, KIND_NO_LINE };

struct entry {
	int	kind;
	int	units;
	s64	delta;
};

static void add_character(struct interp_text *text, u32 c)
{
	int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
	u8 bytes[4];

	/* Python keeps a byte of a path that is not UTF-8 as a lone surrogate. */
	if (c >= 0xdc80 && c <= 0xdcff)
		more = 0;
	for (int i = more; i; i--, c >>= 6)
		bytes[i] = 0x80 | (c & 0x3f);
	bytes[0] = more ? 0xff80 >> more | c : c;
	interp_text__add(text, bytes, more + 1);
}

static bool decode_str(struct interp_text *text, const u8 *bytes, size_t size, int form)
{
	size_t width = form == PYTHON_UCS4 ? sizeof(u32) : form == PYTHON_UCS2 ? sizeof(u16) : 1;

	if (form >= PYTHON_NR_FORMS)
		return false;
	for (const u8 *end = bytes + size - size % width; bytes < end; bytes += width) {
		u32 c = *bytes;
		u16 half;

		if (form == PYTHON_UCS4) {
			memcpy(&c, bytes, sizeof(c));
		} else if (form == PYTHON_UCS2) {
			memcpy(&half, bytes, sizeof(half));
			c = half;
		}
		if (c > (form == PYTHON_ASCII ? 0x7f : MAX_CHARACTER))
			return false;
		add_character(text, c);
	}
	return true;
}

/* Reads a signed number: six bits from each byte, lowest first, with the sign in bit 0. */
static s64 read_delta(const u8 *pos, const u8 *end)
{
	u64 value = 0;

	for (int shift = 0; pos < end && shift < 36; shift += 6) {
		value |= (u64)(*pos & 0x3f) << shift;
		if (!(*pos++ & 0x40))
			break;
	}
	return value & 1 ? -(s64)(value >> 1) : (s64)(value >> 1);
}

/* Reads the entry at *@pos, and moves on.  Returns false at the end, or at a malformed entry. */
static bool read_entry(const u8 **pos, const u8 *end, struct entry *entry)
{
	const u8 *first = *pos, *next = first + 1;
	size_t size;

	if (first == end || !(*first & ENTRY_START))
		return false;
	while (next < end && !(*next & ENTRY_START))
		next++;
	size = next - first;
	*pos = next;

	*entry = (struct entry) { .kind = *first >> 3 & 0xf, .units = (*first & 7) + 1 };
	if (entry->kind == KIND_NO_LINE)
		return size == 1;
	if (entry->kind >= KIND_NO_COLUMNS) {
		entry->delta = read_delta(first + 1, next);
		return size >= (entry->kind == KIND_LONG ? 5 : 2);
	}
	if (entry->kind >= KIND_NEXT_LINES)
		entry->delta = entry->kind - KIND_NEXT_LINES;
	return size == (entry->kind >= KIND_NEXT_LINES ? 3 : 2);
}

/*
 * Returns the position of the first instruction that comes from the function's source code.  The
 * instructions before it are a prologue that sets up cells or a generator, and CPython's own
 * tracebacks omit a frame that is still in the prologue.  Prologue entries are recognized by having
 * no columns or, if the table has no columns at all, by having no line.
 */
static s64 find_body(const u8 *pos, const u8 *end)
{
	s64 at = 0, first_line = -1;
	struct entry entry;

	for (; read_entry(&pos, end, &entry); at += entry.units * CODE_UNIT) {
		if (entry.kind != KIND_NO_LINE && entry.kind != KIND_NO_COLUMNS)
			return at;
		if (entry.kind == KIND_NO_COLUMNS && first_line < 0)
			first_line = at;
	}
	return max_t(s64, first_line, 0);
}

static void add_lines(struct interp_description *out, const u8 *pos, size_t size, s64 line)
{
	const u8 *end = pos + size;
	s64 at = 0, body = find_body(pos, end);
	struct entry entry;

	/* Up to 3.12, a frame that has not started points just before its code. */
	interp_description__add_row(out, -CODE_UNIT, INTERP_LINE_PROLOGUE);
	for (; read_entry(&pos, end, &entry); at += entry.units * CODE_UNIT) {
		u32 value = INTERP_LINE_UNKNOWN;

		line += entry.delta;
		if (entry.kind != KIND_NO_LINE && line > 0 && line < INTERP_LINE_IS_POSITION)
			value = line;
		if (at < body)
			value |= INTERP_LINE_PROLOGUE;
		interp_description__add_row(out, at, value);
	}
	interp_description__add_row(out, at, INTERP_LINE_UNKNOWN);
}

static bool text_is(const struct interp_text *text, const char *string)
{
	return text->size == strlen(string) && !memcmp(text->bytes, string, text->size);
}

/* &interp_runtime.describe */
bool python__describe(const struct unwind_interp_function *entry, const u8 * const *strings,
		      struct interp_description *out)
{
	if (!decode_str(&out->name, strings[PYTHON_QUALNAME], entry->sizes[PYTHON_QUALNAME],
			entry->forms[PYTHON_QUALNAME]) ||
	    !decode_str(&out->file, strings[PYTHON_FILENAME], entry->sizes[PYTHON_FILENAME],
			entry->forms[PYTHON_FILENAME]))
		return false;

	/* From 3.13 on, a hidden frame with this code checks what __init__() returns. */
	if (text_is(&out->name, "__init__") && text_is(&out->file, "__init__"))
		interp_description__add_row(out, -CODE_UNIT, INTERP_LINE_PROLOGUE);
	else
		add_lines(out, strings[PYTHON_LINETABLE], entry->sizes[PYTHON_LINETABLE],
			  (s32)entry->detail);
	return true;
}
