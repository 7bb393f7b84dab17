// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for the PLTs and the C runtime's start files (crt*.o) on arm64 and s390x, where calls use
 * a link register.  Only the few instructions that occur in such stubs are decoded.
 *
 * A "run" is the code up to the next jump or return.  Each run is assumed to begin a function.
 * It keeps its rules only if it is in the PLT or confirms that assumption, by leaving the
 * function with the stack pointer and the link register restored.
 */
#include <string.h>

#include <linux/kernel.h>

#include "plt.h"
#include "rules.h"

enum stub_action {
	STUB_PLAIN,
	STUB_MAY_RETURN,
	STUB_RETURN,
	STUB_JUMP,
	STUB_UNKNOWN,
};

/**
 * struct stub_state - what is known just before an instruction runs
 * @depth: The distance from the stack pointer up to the caller's stack pointer.
 * @ra_slot: The offset of the saved return address from the caller's stack pointer, or 0.
 * @fp_slot: The offset of the saved frame pointer from the caller's stack pointer, or 0.
 * @link_lost: The link register has been overwritten.
 * @fp_lost: The frame pointer register has been overwritten.
 */
struct stub_state {
	s32	depth;
	s32	ra_slot;
	s32	fp_slot;
	bool	link_lost;
	bool	fp_lost;
};

/*
 * The most bytes in a run, which is enough for all of crt*.o.  The limit keeps &stub_state.depth
 * from overflowing.
 */
#define MAX_RUN		512

static s32 field(u32 word, int shift, int bits)
{
	return (s32)(word << (32 - shift - bits)) >> (32 - bits);
}

static bool is_arm64_ret(const u8 *code, size_t size, size_t at)
{
	return at <= size - 4 && !memcmp(code + at, "\xc0\x03\x5f\xd6", 4);
}

/* Applies the instruction at *@at to @state, and moves past it.  Returns an &enum stub_action. */
static int decode_arm64(const u8 *code, size_t size, size_t *at, struct stub_state *state)
{
	size_t start = *at;
	u32 insn;

	*at += 4;
	if (*at > size)
		return STUB_UNKNOWN;
	insn = code[start] | code[start + 1] << 8 | code[start + 2] << 16 |
	       (u32)code[start + 3] << 24;

	if (is_arm64_ret(code, size, start))
		return STUB_RETURN;
	/* b, br */
	if ((insn & 0xfc000000) == 0x14000000 || (insn & 0xfffffc1f) == 0xd61f0000)
		return STUB_JUMP;
	/* cbz, cbnz */
	if ((insn & 0x7e000000) == 0x34000000)
		return is_arm64_ret(code, size, start + 4 * field(insn, 5, 19)) ? STUB_MAY_RETURN :
										  STUB_PLAIN;

	if ((insn & 0xfc000000) == 0x94000000 || (insn & 0xfffffc1f) == 0xd63f0000) {
		/* bl, blr */
		state->link_lost = true;
	} else if ((insn & 0xffc07fe0) == 0xa9807be0) {
		/* stp xN, x30, [sp, #-size]! */
		state->depth -= 8 * field(insn, 15, 7);
		state->ra_slot = state->link_lost ? 0 : 8 - state->depth;
		state->fp_slot = (insn & 31) == 29 && !state->fp_lost ? -state->depth : 0;
	} else if ((insn & 0xffc07fff) == 0xa8c07bfd && state->fp_slot == -state->depth) {
		/* ldp x29, x30, [sp], #size */
		*state = (struct stub_state) { .depth = state->depth - 8 * field(insn, 15, 7) };
	} else if (insn == 0x910003fd) {
		/* mov x29, sp */
		state->fp_lost = true;
	} else if ((insn & 0xfffff01f) != 0xd503201f &&
		   ((insn & 31) >= 29 ||
		    /* Only hints, add, adrp and ldr with an offset are known to be harmless. */
		    ((insn & 0x1c000000) != 0x10000000 && (insn & 0xffc00000) != 0xf9400000))) {
		return STUB_UNKNOWN;
	}
	return STUB_PLAIN;
}

static int write_s390x(struct stub_state *state, unsigned int reg)
{
	state->fp_lost |= reg == 11;
	state->link_lost |= reg == 14;
	return reg == 15 ? STUB_UNKNOWN : STUB_PLAIN;
}

/* Decodes an s390x instruction that has a base register and a long displacement. */
static int decode_s390x_long(const u8 *insn, struct stub_state *state)
{
	s32 offset = (s8)insn[4] * 4096 + ((insn[2] & 15) << 8 | insn[3]) - state->depth;
	unsigned int first = insn[1] >> 4, op = insn[0] << 8 | insn[5];
	bool on_stack = insn[2] >> 4 == 15, all = (insn[1] & 15) == 15 && first <= 14;

	switch (op) {
	case 0xeb24: /* stmg */
		if (!on_stack || !all || state->link_lost || state->fp_lost)
			return STUB_UNKNOWN;
		state->ra_slot = offset + 8 * (14 - first);
		state->fp_slot = first <= 11 ? offset + 8 * (11 - first) : 0;
		return STUB_PLAIN;
	case 0xeb04: /* lmg */
		if (!on_stack || !all || state->ra_slot != offset + 8 * (14 - (int)first))
			return STUB_UNKNOWN;
		*state = (struct stub_state) { .fp_lost = state->fp_lost && first > 11 };
		return STUB_PLAIN;
	case 0xe371: /* lay */
		if (insn[1] != 0xf0 || !on_stack)
			return write_s390x(state, first);
		state->depth = -offset;
		return STUB_PLAIN;
	case 0xe324: /* stg */
		return STUB_PLAIN;
	case 0xe302: case 0xe304: case 0xe314: /* ltg, lg, lgf */
	case 0xeb0a: case 0xeb0c: case 0xeb0d: /* shifts */
		return write_s390x(state, first);
	default:
		return STUB_UNKNOWN;
	}
}

/* Works like decode_arm64(). */
static int decode_s390x(const u8 *code, size_t size, size_t *at, struct stub_state *state)
{
	const u8 *insn = code + *at;
	unsigned int first, second;

	*at += *insn < 0x40 ? 2 : *insn < 0xc0 ? 4 : 6;
	if (*at > size)
		return STUB_UNKNOWN;
	first = insn[1] >> 4;
	second = insn[1] & 15;

	switch (*insn) {
	case 0x07: /* bcr */
		if (!first || !second)
			return STUB_PLAIN;
		if (second == 14)
			return first == 15 ? STUB_RETURN : STUB_MAY_RETURN;
		return first == 15 ? STUB_JUMP : STUB_PLAIN;
	case 0xa7:
	case 0xc0:
		/* brc, brcl */
		if (second == 4)
			return first == 15 ? STUB_JUMP : STUB_PLAIN;
		/* aghi %r15 */
		if (*insn != 0xa7 || insn[1] != 0xfb)
			return write_s390x(state, first);
		state->depth -= (s16)(insn[2] << 8 | insn[3]);
		return STUB_PLAIN;
	case 0x0d: case 0x41: case 0xc4: /* basr, la, lgrl */
		return write_s390x(state, first);
	case 0xb9: /* operations on two registers that write only the first */
		return insn[1] <= 0x09 || insn[1] == 0x20 ? write_s390x(state, insn[3] >> 4) :
							    STUB_UNKNOWN;
	case 0x92: case 0x95: case 0xd2: case 0xd7: /* mvi, cli, mvc, xc */
		return STUB_PLAIN;
	case 0xe3:
	case 0xeb:
		return decode_s390x_long(insn, state);
	default:
		return STUB_UNKNOWN;
	}
}

static bool is_fresh(const struct stub_state *state)
{
	return !state->depth && !state->link_lost && !state->fp_lost;
}

static void add_row(const struct sframe_arch *arch, const struct stub_state *state, u64 start,
		    u64 end, struct sframe_bytes *rows)
{
	struct sframe_row row = {
		.start = start, .end = end, .origin = ORIGIN_CODE,
		.rule = { .flags = UNWIND_RULE_OUTERMOST },
	};

	if (state) {
		row.rule = sframe_arch__entry_rule(arch);
		row.rule.cfa.offset = state->depth;
		if (state->ra_slot)
			row.rule.ra = unwind_saved_at(state->ra_slot);
		else if (state->link_lost)
			row.rule.ra = sframe_lost();
		row.rule.saved[0] = state->fp_slot ? unwind_saved_at(state->fp_slot) :
						     sframe_lost();
		row.rule.nr_saved = state->fp_slot || state->fp_lost;
	}
	sframe_bytes__put(rows, &row, sizeof(row));
}

/* Adds the rows of the run at offset @start of @hole.  Returns the offset of the next run. */
static size_t add_run(const struct sframe_source *source, const struct sframe_range *hole,
		      const u8 *code, size_t start, struct sframe_bytes *rows)
{
	bool proven = hole->addr + start - source->plt.addr < source->plt.size, bad = false;
	const struct sframe_arch *arch = source->arch;
	size_t at = start, kept = rows->size, unsure = SIZE_MAX;
	bool is_entry = hole->addr + start == source->entry;
	struct stub_state state = {};
	bool had_frame = false;
	int action;

	do {
		struct stub_state before = state;
		size_t from = at;

		action = arch->machine == EM_AARCH64 ? decode_arm64(code, hole->size, &at, &state) :
						       decode_s390x(code, hole->size, &at, &state);
		at = min_t(size_t, at, hole->size);
		had_frame |= state.depth;
		bad |= action == STUB_UNKNOWN || state.depth < 0 || state.depth % 8;
		if (action == STUB_RETURN || action == STUB_MAY_RETURN)
			bad |= !is_fresh(&state);
		add_row(arch, &before, hole->pos + from, hole->pos + at, rows);
		/*
		 * This instruction has overwritten the link register, as a call does.  A call may
		 * never return, so the later rows are guesses unless the run goes on to leave the
		 * function with the stack pointer and the link register restored.
		 */
		if (state.link_lost && !before.link_lost)
			unsure = min(unsure, rows->size);
		if (action != STUB_PLAIN && is_fresh(&state)) {
			proven |= action != STUB_JUMP || had_frame;
			unsure = SIZE_MAX;
		}
	} while (action != STUB_RETURN && action != STUB_JUMP && at < hole->size &&
		 at - start < MAX_RUN && hole->addr + at != source->entry &&
		 /* An s390x PLT entry ends with data, so start afresh at the next entry. */
		 !(bad && (hole->addr + at - source->plt.addr) % 32 == 0 &&
		   hole->addr + at - source->plt.addr <= source->plt.size));

	/* A library's entry point can be an ordinary function, which is not an outermost frame. */
	if (!source->is_program && (action == STUB_RETURN || (proven && !bad)))
		is_entry = false;
	if (bad || !proven || is_entry)
		rows->size = kept;
	for (; unsure < rows->size; unsure += sizeof(struct sframe_row))
		sframe_row__make_guess((struct sframe_row *)(rows->data + unsure));
	if (is_entry)
		add_row(arch, NULL, hole->pos + start, hole->pos + at, rows);
	return at;
}

/* Adds a &struct sframe_row to @rows for each instruction of @hole that has a rule. */
void sframe_plt__add_rows(const struct sframe_source *source, const struct sframe_range *hole,
			  const u8 *code, struct sframe_bytes *rows)
{
	for (size_t at = 0; at < hole->size && !rows->failed; )
		at = add_run(source, hole, code, at, rows);
}
