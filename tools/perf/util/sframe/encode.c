// SPDX-License-Identifier: GPL-2.0
/*
 * Writes rows as SFrame version 3.
 *
 * A function there has one kind of row and no holes.  So ours is cut into as many
 * pieces as that takes, each of which is a function to a reader.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "../../../../kernel/unwind/sframe_format.h"
#include "internal.h"

void sframe_bytes__put(struct sframe_bytes *bytes, const void *data, size_t size)
{
	if (bytes->failed || !size)
		return;
	if (size > bytes->room - bytes->size) {
		size_t room = max(2 * bytes->room, bytes->size + size);
		void *bigger = realloc(bytes->data, room);

		if (!bigger) {
			bytes->failed = true;
			return;
		}
		bytes->data = bigger;
		bytes->room = room;
	}
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

static bool same_expr(const struct unwind_expr *a, const struct unwind_expr *b)
{
	return a->base == b->base && a->offset == b->offset && a->deref == b->deref &&
	       a->addend == b->addend;
}

static bool same_rule(const struct unwind_rule *a, const struct unwind_rule *b)
{
	return a->flags == b->flags && a->cfa_index == b->cfa_index &&
	       same_expr(&a->cfa, &b->cfa) && same_expr(&a->ra, &b->ra) &&
	       a->nr_saved == b->nr_saved && (!a->nr_saved || same_expr(a->saved, b->saved));
}

static bool has_usual_ra(const struct unwind_rule *rule)
{
	const struct unwind_expr usual = sframe_saved_at(RA_OFFSET);

	return same_expr(&rule->ra, &usual);
}

static bool needs_flexible(const struct unwind_rule *rule)
{
	if (rule->flags & UNWIND_RULE_OUTERMOST)
		return false;
	return rule->cfa.deref || (rule->cfa.base != REG_SP_NR && rule->cfa.base != REG_FP_NR) ||
	       !has_usual_ra(rule) ||
	       (rule->nr_saved && (rule->saved->base != UNWIND_BASE_CFA || !rule->saved->deref));
}

static int put_pair(s32 *words, const struct unwind_expr *expr)
{
	words[0] = (expr->deref ? FLEX_DEREF : 0) |
		   (expr->base == UNWIND_BASE_CFA ? 0 : FLEX_CONTROL(expr->base));
	words[1] = expr->offset;
	return 2;
}

/* The decoder takes a CFA's addend from where the return address is, and undoes this. */
static struct unwind_rule fold_addend(struct unwind_rule rule)
{
	rule.ra.offset += rule.cfa.addend;
	if (rule.saved->base == UNWIND_BASE_CFA)
		rule.saved->offset += rule.cfa.addend;
	return rule;
}

static int rule_words(const struct unwind_rule *given, s32 *words)
{
	const struct unwind_rule folded = fold_addend(*given), *rule = &folded;
	int nr = 0;

	if (rule->flags & UNWIND_RULE_OUTERMOST)
		return 0;
	if (!needs_flexible(rule)) {
		words[0] = rule->cfa.offset;
		words[1] = rule->saved->offset;
		return 1 + rule->nr_saved;
	}

	nr += put_pair(words, &rule->cfa);
	if (rule->flags & UNWIND_RULE_INDEXED)
		words[0] |= FLEX_INDEXED | rule->cfa_index << FLEX_INDEX_SHIFT;
	if (!has_usual_ra(rule))
		nr += put_pair(words + nr, &rule->ra);
	else if (rule->nr_saved)
		words[nr++] = 0;
	if (rule->nr_saved)
		nr += put_pair(words + nr, rule->saved);
	return nr;
}

static void put_row(struct sframe_bytes *bytes, u32 start, int start_width,
		    const struct unwind_rule *rule)
{
	s32 words[FRE_MAX_WORDS];
	int nr = rule_words(rule, words), width = 0;
	u8 info;

	for (int i = 0; i < nr; i++) {
		if (words[i] != (s8)words[i])
			width = max(width, words[i] == (s16)words[i] ? 1 : 2);
	}
	info = FRE_INFO(nr, width) | (rule->cfa.base == REG_SP_NR ? FRE_INFO_CFA_ON_SP : 0);

	sframe_bytes__put(bytes, &start, 1 << start_width);
	sframe_bytes__put(bytes, &info, sizeof(info));
	for (int i = 0; i < nr; i++)
		sframe_bytes__put(bytes, &words[i], 1 << width);
}

static void write_piece(struct sframe_encoder *encoder, u8 repeat)
{
	const struct unwind_rule *rules = encoder->rules;
	u64 start = encoder->starts[0], size = encoder->end - start;
	int start_width = size <= UINT8_MAX ? 0 : size <= UINT16_MAX ? 1 : 2;
	/* The index will follow the header, and an address counts from its own field. */
	const struct sframe_fde_v3 fde = {
		.start = start - sizeof(struct sframe_header) - encoder->fdes.size,
		.size = size,
		.fre_offset = encoder->fres.size,
	};
	const struct sframe_attr_v3 attr = {
		.nr_fres = encoder->nr_held,
		.info = start_width | (repeat ? FDE_INFO_REPEATS : 0) |
			(rules->flags & UNWIND_RULE_SIGNAL ? FDE_INFO_SIGNAL : 0),
		.type = needs_flexible(rules) ? FDE_TYPE_FLEXIBLE : 0,
		.repeat = repeat,
	};

	if (!encoder->nr_held)
		return;
	sframe_bytes__put(&encoder->fdes, &fde, sizeof(fde));
	sframe_bytes__put(&encoder->fres, &attr, sizeof(attr));
	for (unsigned int i = 0; i < encoder->nr_held; i++)
		put_row(&encoder->fres, encoder->starts[i] - start, start_width, &rules[i]);
	encoder->nr_rows += encoder->nr_held;
	encoder->nr_held = 0;
}

static void hold(struct sframe_encoder *encoder, u64 start, const struct unwind_rule *rule)
{
	encoder->starts[encoder->nr_held] = start;
	encoder->rules[encoder->nr_held++] = *rule;
}

static bool continues_piece(const struct sframe_encoder *encoder, const struct sframe_row *row,
			    const struct unwind_rule *rule)
{
	return encoder->nr_held && !row->first && !row->plt_push && row->start == encoder->end &&
	       row->end - encoder->starts[0] <= UINT32_MAX &&
	       needs_flexible(rule) == needs_flexible(encoder->rules) &&
	       !((rule->flags ^ encoder->rules->flags) & UNWIND_RULE_SIGNAL);
}

/* Gives the range of @row the @rule.  Rows must come in order. */
void sframe_encoder__add(struct sframe_encoder *encoder, const struct sframe_row *row,
			 const struct unwind_rule *rule)
{
	bool continues = continues_piece(encoder, row, rule);

	if (!continues || !same_rule(rule, &encoder->rules[encoder->nr_held - 1])) {
		if (!continues || encoder->nr_held == MAX_PIECE_ROWS)
			write_piece(encoder, 0);
		hold(encoder, row->start, rule);
	}
	encoder->end = row->end;

	if (row->plt_push && row->plt_push < row->end - row->start) {
		struct unwind_rule pushed = *rule;

		pushed.cfa.offset += 8;
		hold(encoder, row->start + row->plt_push, &pushed);
		write_piece(encoder, PLT_ENTRY_SIZE);
	}
}

/* Frees what @encoder holds.  @table starts empty, and stays so if there were no rows. */
int sframe_encoder__finish(struct sframe_encoder *encoder, struct sframe_bytes *table)
{
	static const struct sframe_abi abi = SFRAME_ABI_X86_64;
	struct sframe_header header = {
		.magic = SFRAME_MAGIC,
		.version = 3,
		.flags = SFRAME_F_SORTED | SFRAME_F_PC_RELATIVE,
		.abi = abi.id,
		.ra_offset = RA_OFFSET,
	};

	write_piece(encoder, 0);
	header.nr_fdes = encoder->fdes.size / sizeof(struct sframe_fde_v3);
	header.nr_fres = encoder->nr_rows;
	header.fre_len = encoder->fres.size;
	header.fre_offset = encoder->fdes.size;
	if (header.nr_fdes) {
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
