// SPDX-License-Identifier: GPL-2.0
/*
 * Writes rows as SFrame version 3.
 *
 * An SFrame FDE covers one contiguous range, and its rows are either all of the default type or
 * all flexible.  So one function can take several FDEs, which this file calls pieces.
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "../../../../../kernel/unwind/tables/sframe_format.h"
#include "encode.h"

static bool same_expr(const struct unwind_expr *a, const struct unwind_expr *b)
{
	return a->base == b->base && a->offset == b->offset && a->deref == b->deref &&
	       a->addend == b->addend;
}

static bool same_rule(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->flags == b->flags && a->cfa_index == b->cfa_index &&
	       a->cfa_field == b->cfa_field &&
	       same_expr(&a->cfa, &b->cfa) && same_expr(&a->ra, &b->ra) &&
	       a->nr_saved == b->nr_saved && (!a->nr_saved || same_expr(a->saved, b->saved));
}

/* Writes @value at @to in 1 << @width bytes, and returns the address after them. */
static u8 *put_number(u8 *to, const struct sframe_arch *arch, u32 value, int width)
{
	int size = 1 << width;

	for (int i = 0; i < size; i++)
		to[arch->abi.big_endian ? size - 1 - i : i] = value >> 8 * i;
	return to + size;
}

static bool has_usual_ra(const struct sframe_arch *arch, const struct unwind_rule *rule)
{
	const struct unwind_expr usual = sframe_arch__entry_ra(arch);

	return same_expr(&rule->ra, &usual);
}

/* Whether a row of the default type can express @expr, as a slot at an offset from the CFA. */
static bool is_slot(const struct sframe_abi *abi, const struct unwind_expr *expr)
{
	return expr->base == UNWIND_BASE_CFA && expr->deref &&
	       !(abi->saves_in_regs && expr->offset == abi->cfa_bias);
}

static bool needs_flexible(const struct sframe_arch *arch, const struct unwind_rule *rule)
{
	const struct sframe_abi *abi = &arch->abi;

	if (rule->flags & UNWIND_RULE_OUTERMOST)
		return false;
	if (rule->cfa.deref || (rule->cfa.base != abi->sp && rule->cfa.base != abi->fp) ||
	    (rule->nr_saved && !is_slot(abi, rule->saved)))
		return true;
	if (!has_usual_ra(arch, rule))
		return arch->ra_offset || !is_slot(abi, &rule->ra);
	/*
	 * With a link register, a row of the default type can give the frame pointer's slot only
	 * after a slot for the return address, and this rule has none.
	 */
	return !arch->ra_offset && rule->nr_saved && !abi->saves_in_regs;
}

static int put_pair(s32 *words, const struct unwind_expr *expr)
{
	words[0] = (expr->deref ? FLEX_DEREF : 0) |
		   (expr->base == UNWIND_BASE_CFA ? 0 : FLEX_CONTROL(expr->base));
	words[1] = expr->offset;
	return 2;
}

/*
 * SFrame has no field for a constant that is added to a loaded CFA.  So the CFA is written
 * without that addend, and the offsets that are based on the CFA are adjusted to match.  The
 * decoder reverses this.  It knows the addend from the ABI's bias if there is one, and otherwise
 * from the offset of the return address.
 */
static struct unwind_rule fold_addend(const struct sframe_abi *abi, struct unwind_rule rule)
{
	s32 addend = abi->cfa_bias ? -abi->cfa_bias : rule.cfa.addend;

	if (abi->cfa_bias)
		rule.cfa.offset = (rule.cfa.offset + rule.cfa.addend) / (1 << abi->cfa_shift);
	if (rule.ra.base == UNWIND_BASE_CFA)
		rule.ra.offset += addend;
	if (rule.saved->base == UNWIND_BASE_CFA)
		rule.saved->offset += addend;
	return rule;
}

static int rule_words(const struct sframe_arch *arch, const struct unwind_rule *given, s32 *words)
{
	const struct unwind_rule folded = fold_addend(&arch->abi, *given), *rule = &folded;
	int nr = 0;

	if (rule->flags & UNWIND_RULE_OUTERMOST)
		return 0;
	if (!needs_flexible(arch, given)) {
		words[nr++] = rule->cfa.offset;
		if (!arch->ra_offset && (rule->ra.deref || rule->nr_saved))
			words[nr++] = rule->ra.offset;
		words[nr] = rule->saved->offset;
		return nr + rule->nr_saved;
	}

	nr += put_pair(words, &rule->cfa);
	if (rule->flags & UNWIND_RULE_INDEXED)
		words[0] |= FLEX_INDEXED | rule->cfa_index << FLEX_INDEX_SHIFT;
	if (rule->flags & UNWIND_RULE_CHAINED)
		words[0] |= FLEX_INDEXED | UNWIND_NO_REG << FLEX_INDEX_SHIFT |
			    (u32)rule->cfa_field << FLEX_FIELD_SHIFT;
	if (!has_usual_ra(arch, rule))
		nr += put_pair(words + nr, &rule->ra);
	else if (rule->nr_saved)
		words[nr++] = 0;
	if (rule->nr_saved)
		nr += put_pair(words + nr, rule->saved);
	return nr;
}

static void put_row(struct sframe_encoder *encoder, u32 start, int start_width,
		    const struct unwind_rule *rule)
{
	const struct sframe_arch *arch = encoder->arch;
	s32 words[FRE_MAX_WORDS];
	int nr = rule_words(arch, rule, words), width = 0;
	u8 info, *end, bytes[sizeof(start) + sizeof(info) + sizeof(words)];

	for (int i = 0; i < nr; i++) {
		if (words[i] != (s8)words[i])
			width = max(width, words[i] == (s16)words[i] ? 1 : 2);
	}
	info = FRE_INFO(nr, width) | (rule->cfa.base == arch->abi.sp ? FRE_INFO_CFA_ON_SP : 0);

	end = put_number(bytes, arch, start, start_width);
	*end++ = info;
	for (int i = 0; i < nr; i++)
		end = put_number(end, arch, words[i], width);
	sframe_bytes__put(&encoder->fres, bytes, end - bytes);
}

static void write_piece(struct sframe_encoder *encoder, u8 repeat)
{
	const struct sframe_abi *abi = &encoder->arch->abi;
	const struct unwind_rule *rules = encoder->rules;
	u64 start = encoder->starts[0], size = encoder->end - start;
	int start_width = size <= UINT8_MAX ? 0 : size <= UINT16_MAX ? 1 : 2;
	/* An FDE's start is relative to the FDE itself, and the FDEs directly follow the header. */
	const struct sframe_fde_v3 fde = {
		.start = sframe_order(abi, start - sizeof(struct sframe_header) -
					   encoder->fdes.size),
		.size = sframe_order(abi, (u32)size),
		.fre_offset = sframe_order(abi, (u32)encoder->fres.size),
	};
	const struct sframe_attr_v3 attr = {
		.nr_fres = sframe_order(abi, (u16)encoder->nr_pending),
		.info = start_width | (repeat ? FDE_INFO_REPEATS : 0) |
			(rules->flags & UNWIND_RULE_SIGNAL ? FDE_INFO_SIGNAL : 0),
		.type = (needs_flexible(encoder->arch, rules) ? FDE_TYPE_FLEXIBLE : 0) |
			(rules->flags & UNWIND_RULE_GUESSED ? FDE_TYPE_GUESSED : 0),
		.repeat = repeat,
	};

	if (!encoder->nr_pending)
		return;
	sframe_bytes__put(&encoder->fdes, &fde, sizeof(fde));
	sframe_bytes__put(&encoder->fres, &attr, sizeof(attr));
	for (unsigned int i = 0; i < encoder->nr_pending; i++)
		put_row(encoder, encoder->starts[i] - start, start_width, &rules[i]);
	encoder->nr_rows += encoder->nr_pending;
	encoder->nr_pending = 0;
}

static void add_pending(struct sframe_encoder *encoder, u64 start, const struct unwind_rule *rule)
{
	encoder->starts[encoder->nr_pending] = start;
	encoder->rules[encoder->nr_pending++] = *rule;
}

static bool continues_piece(const struct sframe_encoder *encoder, const struct sframe_row *row,
			    const struct unwind_rule *rule)
{
	return encoder->nr_pending && !row->first && !row->plt_push && row->start == encoder->end &&
	       row->end - encoder->starts[0] <= UINT32_MAX &&
	       needs_flexible(encoder->arch, rule) ==
	       needs_flexible(encoder->arch, encoder->rules) &&
	       !((rule->flags ^ encoder->rules->flags) &
		 (UNWIND_RULE_SIGNAL | UNWIND_RULE_GUESSED));
}

/* Adds @rule for the range of @row.  Rows must be added in the order of their positions. */
void sframe_encoder__add(struct sframe_encoder *encoder, const struct sframe_row *row,
			 const struct unwind_rule *rule)
{
	bool continues = continues_piece(encoder, row, rule);

	if (!continues || !same_rule(rule, &encoder->rules[encoder->nr_pending - 1])) {
		if (!continues || encoder->nr_pending == MAX_PIECE_ROWS)
			write_piece(encoder, 0);
		add_pending(encoder, row->start, rule);
	}
	encoder->end = row->end;

	if (row->plt_push && row->plt_push < row->end - row->start) {
		struct unwind_rule pushed = *rule;

		pushed.cfa.offset += 8;
		add_pending(encoder, row->start + row->plt_push, &pushed);
		write_piece(encoder, PLT_ENTRY_SIZE);
	}
}

/*
 * Appends the finished table to the empty buffer @table, and frees the buffers of @encoder.
 * @table stays empty if there were no rows, unless @encoder->keep_empty is set.
 */
int sframe_encoder__finish(struct sframe_encoder *encoder, struct sframe_bytes *table)
{
	const struct sframe_abi *abi = &encoder->arch->abi;
	struct sframe_header header = {
		.magic = sframe_order(abi, (u16)SFRAME_MAGIC),
		.version = 3,
		.flags = SFRAME_F_SORTED | SFRAME_F_PC_RELATIVE,
		.abi = abi->id,
		.ra_offset = encoder->arch->ra_offset,
	};

	write_piece(encoder, 0);
	header.nr_fdes = sframe_order(abi, (u32)(encoder->fdes.size /
						 sizeof(struct sframe_fde_v3)));
	header.nr_fres = sframe_order(abi, encoder->nr_rows);
	header.fre_len = sframe_order(abi, (u32)encoder->fres.size);
	header.fre_offset = sframe_order(abi, (u32)encoder->fdes.size);
	if (header.nr_fdes || encoder->keep_empty) {
		sframe_bytes__put(table, &header, sizeof(header));
		sframe_bytes__put(table, encoder->fdes.data, encoder->fdes.size);
		sframe_bytes__put(table, encoder->fres.data, encoder->fres.size);
	}
	free(encoder->fdes.data);
	free(encoder->fres.data);

	if (encoder->fdes.failed || encoder->fres.failed || table->failed)
		return -ENOMEM;
	return table->size > UINT32_MAX ? -EFBIG : 0;
}
