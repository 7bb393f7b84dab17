// SPDX-License-Identifier: GPL-2.0
/*
 * The SFrame decoder: from a table's bytes and a pc to a rule.
 *
 * A table is a header, a sorted array of function descriptors (FDEs) and an area of rows (FREs)
 * that vary in size.  No field is aligned.  The table is untrusted and may change at any time,
 * so each field is copied before it is checked and used.
 *
 * This file also builds in user space.
 */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/sframe.h>
#include <linux/string.h>

#include "sframe_format.h"

/* The most FDEs of size 0 that a search skips.  Real tables have at most two per address. */
#define MAX_EMPTY_FDES			64

/* An FDE of any version.  Positions count from the start of the table. */
struct function {
	s64	start;
	u64	rows;
	u32	size;
	u32	nr_rows;
	u8	info;
	u8	repeat;
	bool	signal;
	bool	flexible;
	bool	guessed;
};

struct row {
	const struct sframe_abi *abi;
	bool	extended;
	u8	info;
	u8	words[FRE_MAX_WORDS << FRE_MAX_WIDTH];
};

/* How many bytes of rows are read at a time.  All the rows of most functions fit. */
#define WINDOW	128

/* Reads a function's rows.  @window is padded, since find_row() always copies a full-size row. */
struct cursor {
	struct sframe_table *table;
	u64	pos;
	u32	used;
	u32	filled;
	u8	window[WINDOW + (FRE_MAX_WORDS << FRE_MAX_WIDTH)];
};

/**
 * sframe_open - check a table's header
 * @table: With its public fields set.
 *
 * Context: Any in which @table->read may be called.
 * Return: 0; -ENOENT if the header is all zeros, or of a later version; -EINVAL
 * if the header is malformed; or the error of @table->read.
 */
int sframe_open(struct sframe_table *table)
{
	const struct sframe_abi *abi = table->abi;
	struct sframe_header header;
	u64 base;
	int err;

	if (table->size < sizeof(header))
		return -EINVAL;
	err = table->read(table, &header, 0, sizeof(header));
	if (err)
		return err;

	/* The linker leaves zeros if the assembler has skipped every function. */
	if (!header.magic && !header.version)
		return -ENOENT;
	if (sframe_order(abi, header.magic) != SFRAME_MAGIC)
		return -EINVAL;

	switch (header.version) {
	case 0:
		return -EINVAL;
	case 1:
		table->fde_size = offsetof(struct sframe_fde_v2, repeat);
		break;
	case 2:
		table->fde_size = sizeof(struct sframe_fde_v2);
		break;
	case 3:
		table->fde_size = sizeof(struct sframe_fde_v3);
		break;
	default:
		return -ENOENT;
	}

	table->version = header.version;
	table->pc_relative = header.flags & SFRAME_F_PC_RELATIVE;
	if (header.flags & ~(SFRAME_F_SORTED | SFRAME_F_FRAME_POINTER | SFRAME_F_PC_RELATIVE) ||
	    !(header.flags & SFRAME_F_SORTED) || (table->pc_relative && header.version == 1))
		return -EINVAL;

	/* The header gives a fixed offset for the return address only if calls push it. */
	if (header.abi != abi->id || !header.ra_offset != sframe_abi_has_link(abi) ||
	    header.fp_offset)
		return -EINVAL;
	table->ra_offset = header.ra_offset;

	/* These are 64-bit sums of 32-bit values, so they cannot overflow. */
	base = sizeof(header) + header.aux_len;
	table->nr_fdes = sframe_order(abi, header.nr_fdes);
	table->nr_marks = 0;
	table->fde_start = base + sframe_order(abi, header.fde_offset);
	table->fre_start = base + sframe_order(abi, header.fre_offset);
	table->fre_end = table->fre_start + sframe_order(abi, header.fre_len);
	if (table->fde_start + (u64)table->nr_fdes * table->fde_size > table->size ||
	    table->fre_end > table->size)
		return -EINVAL;
	return 0;
}

static int read_fde(struct sframe_table *table, u32 index, struct function *func)
{
	u64 pos = table->fde_start + (u64)index * table->fde_size;
	union {
		struct sframe_fde_v2 v2;
		struct sframe_fde_v3 v3;
	} fde;
	int err;

	err = table->read(table, &fde, pos, table->fde_size);
	if (err)
		return err;

	if (table->version == 3) {
		*func = (struct function) {
			.start = sframe_order(table->abi, fde.v3.start),
			.size = sframe_order(table->abi, fde.v3.size),
			.rows = table->fre_start + sframe_order(table->abi, fde.v3.fre_offset),
		};
	} else {
		*func = (struct function) {
			.start = sframe_order(table->abi, fde.v2.start),
			.size = sframe_order(table->abi, fde.v2.size),
			.rows = table->fre_start + sframe_order(table->abi, fde.v2.fre_offset),
			.nr_rows = sframe_order(table->abi, fde.v2.nr_fres),
			.info = fde.v2.info,
			.repeat = table->version == 1 ? FDE_V1_REPEAT : fde.v2.repeat,
		};
	}
	if (table->pc_relative)
		func->start = (u64)func->start + pos;
	return 0;
}

/* Reads only a function's start, which is the first field of an FDE in every version. */
static int read_start(struct sframe_table *table, u32 index, s64 *start)
{
	u64 pos = table->fde_start + (u64)index * table->fde_size;
	s32 narrow = 0;
	int err;

	if (table->version == 3) {
		err = table->read(table, start, pos, sizeof(*start));
		*start = sframe_order(table->abi, *start);
	} else {
		err = table->read(table, &narrow, pos, sizeof(narrow));
		*start = sframe_order(table->abi, narrow);
	}
	if (!err && table->pc_relative)
		*start = (u64)*start + pos;
	return err;
}

/**
 * sframe_index - make searches in a table read less of it
 * @table: Opened by sframe_open().  If its bytes change later, a search can miss a rule.
 * @marks: Takes the starts of evenly spaced functions.  Must last as long as @table.
 * @room: How many entries @marks has.  Must not be 0.
 *
 * Context: Any in which @table->read may be called.
 * Return: 0, or @table->read's error, which leaves the table with no index.
 */
int sframe_index(struct sframe_table *table, s64 *marks, u32 room)
{
	u32 nr, stride = table->nr_fdes ? (table->nr_fdes - 1) / room + 1 : 1;
	int err;

	table->nr_marks = 0;
	for (nr = 0; (u64)nr * stride < table->nr_fdes; nr++) {
		err = read_start(table, nr * stride, &marks[nr]);
		if (err)
			return err;
	}
	table->marks = marks;
	table->nr_marks = nr;
	table->stride = stride;
	return 0;
}

/* How many of the functions in the index, @table->marks, start at or before @pc */
static u32 count_marks(const struct sframe_table *table, s64 pc)
{
	u32 low = 0, high = table->nr_marks;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (table->marks[middle] <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int find_function(struct sframe_table *table, s64 pc, struct function *func)
{
	u32 low = 0, high = table->nr_fdes;
	int err, tries;
	s64 start;

	if (table->nr_marks) {
		u64 marks = count_marks(table, pc);

		if (!marks)
			return -ENOENT;
		low = (marks - 1) * table->stride + 1;
		high = min_t(u64, marks * table->stride, high);
	}

	/* Count, in low, the functions that start at or before pc. */
	while (low < high) {
		u32 middle = low + (high - low) / 2;

		err = read_start(table, middle, &start);
		if (err)
			return err;
		if (start <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	err = low ? read_fde(table, low - 1, func) : -ENOENT;
	if (err)
		return err;

	/* An empty function can sort after the real one at the same address. */
	for (tries = 0; !func->size && low > 1 && tries < MAX_EMPTY_FDES; tries++) {
		err = read_fde(table, --low - 1, func);
		if (err)
			return err;
	}

	return func->start <= pc && (u64)pc - func->start < func->size ? 0 : -ENOENT;
}

static int refill(struct cursor *cursor, u32 len)
{
	struct sframe_table *table = cursor->table;

	cursor->pos += cursor->used;
	if (cursor->pos + len > table->fre_end)
		return -EINVAL;
	cursor->used = 0;
	cursor->filled = min_t(u64, WINDOW, table->fre_end - cursor->pos);
	return table->read(table, cursor->window, cursor->pos, cursor->filled);
}

/* Points @bytes at the next @len bytes, which stay valid until the next call. */
static __always_inline int take(struct cursor *cursor, u32 len, const u8 **bytes)
{
	int err = len > cursor->filled - cursor->used ? refill(cursor, len) : 0;

	if (err)
		return err;
	*bytes = cursor->window + cursor->used;
	cursor->used += len;
	return 0;
}

static u32 load_unsigned(const struct sframe_abi *abi, const u8 *bytes, unsigned int width)
{
	u32 four;
	u16 two;

	switch (width) {
	case 0:
		return *bytes;
	case 1:
		memcpy(&two, bytes, sizeof(two));
		return sframe_order(abi, two);
	default:
		memcpy(&four, bytes, sizeof(four));
		return sframe_order(abi, four);
	}
}

static u32 unsigned_word(const struct row *row, unsigned int index)
{
	unsigned int width = FRE_INFO_WORD_WIDTH(row->info);

	return load_unsigned(row->abi, row->words + (index << width), width);
}

static s32 signed_word(const struct row *row, unsigned int index)
{
	unsigned int shift = 32 - (8 << FRE_INFO_WORD_WIDTH(row->info));

	return (s32)(unsigned_word(row, index) << shift) >> shift;
}

static int read_attributes(struct cursor *cursor, struct function *func)
{
	struct sframe_attr_v3 attr;
	const u8 *bytes;
	int err;

	err = take(cursor, sizeof(attr), &bytes);
	if (err)
		return err;
	memcpy(&attr, bytes, sizeof(attr));
	if (FDE_TYPE(attr.type) > FDE_TYPE_FLEXIBLE)
		return -EINVAL;

	func->nr_rows = sframe_order(cursor->table->abi, attr.nr_fres);
	func->info = attr.info;
	func->repeat = attr.repeat;
	func->signal = attr.info & FDE_INFO_SIGNAL;
	func->flexible = FDE_TYPE(attr.type) == FDE_TYPE_FLEXIBLE;
	func->guessed = cursor->table->extended && attr.type & FDE_TYPE_GUESSED;
	return 0;
}

/* Finds the last row that starts at or before @offset in the function. */
static int find_row(struct cursor *cursor, const struct function *func, u32 offset,
		    struct row *row)
{
	unsigned int width = FDE_INFO_START_WIDTH(func->info);
	u32 i, start, len, previous = 0;
	const u8 *bytes;
	int err;

	if (width > FRE_MAX_WIDTH || func->nr_rows > SFRAME_MAX_ROWS)
		return -EINVAL;
	if (func->info & FDE_INFO_REPEATS) {
		if (!func->repeat)
			return -EINVAL;
		offset %= func->repeat;
	}

	for (i = 0; i < func->nr_rows; i++) {
		err = take(cursor, (1 << width) + 1, &bytes);
		if (err)
			return err;
		start = load_unsigned(row->abi, bytes, width);
		if (start > offset)
			break;

		row->info = bytes[1 << width];
		if (start < previous || FRE_INFO_NR_WORDS(row->info) > FRE_MAX_WORDS ||
		    FRE_INFO_WORD_WIDTH(row->info) > FRE_MAX_WIDTH)
			return -EINVAL;
		previous = start;

		len = FRE_INFO_NR_WORDS(row->info) << FRE_INFO_WORD_WIDTH(row->info);
		err = take(cursor, len, &bytes);
		if (err)
			return err;
		memcpy(row->words, bytes, sizeof(row->words));
	}
	return i ? 0 : -ENOENT;
}

/* Decodes where a plain row says that a register is saved.  Returns 1, or 0 if it is not saved. */
static int decode_word(const struct sframe_table *table, s32 word, struct unwind_expr *expr)
{
	if (table->abi->saves_in_regs && !word)
		return 0;
	if (!table->abi->saves_in_regs || table->version != 2 || !(word & FRE_V2_REGISTER))
		*expr = unwind_saved_at(word);
	else if ((u32)word >> 1 < UNWIND_NR_REGS)
		*expr = (struct unwind_expr) { .base = word >> 1 };
	else
		return -EINVAL;
	return 1;
}

static int decode_default(const struct sframe_table *table, const struct row *row,
			  struct unwind_rule *rule)
{
	unsigned int index = 1, nr_words = FRE_INFO_NR_WORDS(row->info);
	int found = 0;

	rule->cfa.base = row->info & FRE_INFO_CFA_ON_SP ? table->abi->sp : table->abi->fp;
	rule->cfa.offset = signed_word(row, 0);
	if (!table->ra_offset && index < nr_words &&
	    decode_word(table, signed_word(row, index++), &rule->ra) < 0)
		return -EINVAL;
	if (index < nr_words)
		found = decode_word(table, signed_word(row, index++), &rule->saved[0]);
	if (found < 0 || index != nr_words)
		return -EINVAL;
	rule->nr_saved = found;
	return 0;
}

static int decode_expr(const struct row *row, u32 control, s32 offset, struct unwind_expr *expr)
{
	if (FLEX_REGISTER_NR(control) >= UNWIND_NR_REGS)
		return -EINVAL;
	if (!row->extended &&
	    (control & FLEX_INDEXED || FLEX_REGISTER_NR(control) == UNWIND_NO_REG))
		return -EINVAL;

	*expr = (struct unwind_expr) {
		.base = control & FLEX_REGISTER ? FLEX_REGISTER_NR(control) : UNWIND_BASE_CFA,
		.offset = offset,
		.deref = control & FLEX_DEREF,
	};
	return 0;
}

/* Decodes a control word and an offset at *@index.  Returns 1, 0 for no rule, or -EINVAL. */
static int decode_pair(const struct row *row, unsigned int *index, struct unwind_expr *expr)
{
	unsigned int nr_words = FRE_INFO_NR_WORDS(row->info);
	u32 control;

	if (*index == nr_words)
		return 0;
	control = unsigned_word(row, (*index)++);
	if (!control)
		return 0;
	if (*index == nr_words)
		return -EINVAL;
	return decode_expr(row, control, signed_word(row, (*index)++), expr) ?: 1;
}

static int decode_cfa(const struct row *row, struct unwind_rule *rule)
{
	u32 control = unsigned_word(row, 0);

	if (FRE_INFO_NR_WORDS(row->info) < 2 || !(control & FLEX_REGISTER))
		return -EINVAL;
	if (row->extended && control & FLEX_INDEXED) {
		rule->cfa_index = control >> FLEX_INDEX_SHIFT;
		rule->cfa_field = control >> FLEX_FIELD_SHIFT;
		if (rule->cfa_index >= UNWIND_NR_REGS || !(control & FLEX_DEREF) ||
		    (rule->cfa_field && rule->cfa_index != UNWIND_NO_REG))
			return -EINVAL;
		rule->flags |= rule->cfa_index == UNWIND_NO_REG ? UNWIND_RULE_CHAINED :
								  UNWIND_RULE_INDEXED;
		control &= (1 << FLEX_INDEX_SHIFT) - 1;
	}
	return decode_expr(row, control, signed_word(row, 1), &rule->cfa);
}

/*
 * Some code saves its initial stack pointer in memory, and then realigns the stack.  Its CFA
 * is that saved value plus a constant, but SFrame cannot add to a value that it has loaded.
 * So such a row gives the saved value as the CFA, with the return address at or above it.
 * Move the CFA to where the caller's stack pointer really is: just above the return address.
 */
static int move_cfa_past_ra(const struct sframe_table *table, struct unwind_rule *rule)
{
	s64 addend = (s64)rule->ra.offset - table->ra_offset;
	s64 saved = rule->saved[0].offset - addend;

	if (!rule->cfa.deref || rule->ra.base != UNWIND_BASE_CFA || !rule->ra.deref ||
	    rule->ra.offset < 0 || !table->ra_offset)
		return 0;
	if (addend != (s16)addend || saved != (s32)saved)
		return -EINVAL;

	rule->cfa.addend = addend;
	rule->ra.offset = table->ra_offset;
	if (rule->saved[0].base == UNWIND_BASE_CFA)
		rule->saved[0].offset = saved;
	return 0;
}

static int decode_flexible(const struct sframe_table *table, const struct row *row,
			   struct unwind_rule *rule)
{
	unsigned int index = 2;
	int found;

	if (decode_cfa(row, rule) || decode_pair(row, &index, &rule->ra) < 0)
		return -EINVAL;
	found = decode_pair(row, &index, &rule->saved[0]);
	if (found < 0 || index != FRE_INFO_NR_WORDS(row->info))
		return -EINVAL;
	rule->nr_saved = found;
	return row->extended ? move_cfa_past_ra(table, rule) : 0;
}

static bool set_offset(struct unwind_expr *expr, s64 offset)
{
	expr->offset = offset;
	return expr->offset == offset;
}

/* Makes the CFA the caller's stack pointer, so that a walk need not know of a bias. */
static int remove_bias(const struct sframe_abi *abi, struct unwind_rule *rule)
{
	struct unwind_expr *cfa = &rule->cfa, *ra = &rule->ra, *fp = &rule->saved[0];
	s64 bias = abi->cfa_bias, offset = (s64)cfa->offset * (1 << abi->cfa_shift);

	if (!bias)
		return 0;
	cfa->addend = cfa->deref ? -bias : 0;
	if (!set_offset(cfa, offset - cfa->addend) ||
	    (ra->base == UNWIND_BASE_CFA && !set_offset(ra, ra->offset + bias)) ||
	    (fp->base == UNWIND_BASE_CFA && !set_offset(fp, fp->offset + bias)))
		return -EINVAL;
	return 0;
}

/**
 * sframe_find_rule - look up how to unwind the frame at a pc
 * @table: Opened by sframe_open().
 * @pc: The address, relative to the table's first byte.  For a return address, subtract
 *	1, since a call can be the last instruction of its function.
 * @rule: Set on success.
 *
 * Reads O(log n) function descriptors, and the rows of one function up to @pc.
 *
 * Context: Any in which @table->read may be called.
 * Return: 0; -ENOENT if the table has no rule for @pc; -EINVAL if it is
 * malformed; or @table->read's error.
 */
int sframe_find_rule(struct sframe_table *table, s64 pc, struct unwind_rule *rule)
{
	struct function func = {};
	struct cursor cursor;
	struct row row = { .abi = table->abi, .extended = table->extended };
	int err;

	err = find_function(table, pc, &func);
	if (err)
		return err;

	cursor.table = table;
	cursor.pos = func.rows;
	cursor.used = 0;
	cursor.filled = 0;
	if (table->version == 3) {
		err = read_attributes(&cursor, &func);
		if (err)
			return err;
	}

	/* In version 3, a plain function with no rows is outermost, as an empty row is. */
	if (func.nr_rows || table->version < 3 || func.signal || func.flexible) {
		err = find_row(&cursor, &func, (u64)pc - func.start, &row);
		if (err)
			return err;
	}

	if (!FRE_INFO_NR_WORDS(row.info)) {
		*rule = (struct unwind_rule) { .flags = UNWIND_RULE_OUTERMOST };
		/* An outermost frame makes the stack count as whole, which no guess may do. */
		return func.guessed ? -ENOENT : 0;
	}

	*rule = (struct unwind_rule) {
		.ra = unwind_saved_at(table->ra_offset),
		.saved_reg = { table->abi->fp },
		.flags = (func.signal ? UNWIND_RULE_SIGNAL : 0) |
			 (func.guessed ? UNWIND_RULE_GUESSED : 0),
	};
	if (!table->ra_offset)
		rule->ra = (struct unwind_expr) { .base = table->abi->link };
	err = func.flexible ? decode_flexible(table, &row, rule) :
			      decode_default(table, &row, rule);
	return err ?: remove_bias(table->abi, rule);
}
