// SPDX-License-Identifier: GPL-2.0
/* The instructions of arm64.  The masks are those of the architecture's encoding index. */
#include <endian.h>
#include <string.h>

#include "op.h"

/* Where an instruction cannot name the stack pointer, this number is the zero register. */
#define ZERO_OR_SP	31

static u32 bits(u32 insn, int low, int width)
{
	return insn >> low & ((1U << width) - 1);
}

static s32 signed_bits(u32 insn, int low, int width)
{
	return (s32)(insn << (32 - low - width)) >> (32 - width);
}

static void clobber(struct gen_op *op, u32 reg)
{
	if (reg != ZERO_OR_SP)
		op->clobbered |= 1U << reg;
}

static void branch(struct gen_op *op, enum gen_control control, s32 nr_insns)
{
	op->control = control;
	op->target = (s64)nr_insns * op->size;
}

static void decode_control(struct gen_op *op, u32 insn)
{
	if ((insn & 0x7c000000) == 0x14000000) {
		branch(op, insn >> 31 ? GEN_CALL : GEN_JUMP, signed_bits(insn, 0, 26));
	} else if ((insn & 0xff000000) == 0x54000000 || (insn & 0x7e000000) == 0x34000000) {
		branch(op, GEN_BRANCH, signed_bits(insn, 5, 19));
	} else if ((insn & 0x7e000000) == 0x36000000) {
		branch(op, GEN_BRANCH, signed_bits(insn, 5, 14));
	} else if ((insn & 0xfe000000) == 0xd6000000) {
		if (bits(insn, 21, 3) == 1)
			op->control = GEN_CALL;
		else if (insn == 0xd65f03c0 || (insn & ~0x400) == 0xd65f0bff)
			op->control = GEN_RETURN;
		else
			op->control = GEN_LEAVE;
	} else if ((insn & 0xffe0001f) == 0xd4000001) {
		clobber(op, 0);			/* svc */
	} else if ((insn & 0xff000000) == 0xd4000000) {
		op->control = GEN_LEAVE;	/* brk, hlt and the like */
	} else if ((insn & 0xffe00000) == 0xd5200000) {
		clobber(op, bits(insn, 0, 5));	/* mrs */
	}
	if (op->control == GEN_CALL)
		op->clobbered |= GEN_SCRATCH;
}

/*
 * Adds to @op the load or store of one register, @reg.  @whole says that all 64 bits of a general
 * register are transferred.
 */
static void transfer(struct gen_op *op, u32 insn, bool load, bool whole, u32 reg, s32 offset)
{
	u32 base = bits(insn, 5, 5);

	if (!load)
		gen_op__move(op, GEN_STORE, whole && reg != ZERO_OR_SP ? reg : GEN_NO_REG, base,
			     offset);
	else if (whole && reg != ZERO_OR_SP && reg != base)
		gen_op__move(op, GEN_LOAD, reg, base, offset);
	else if (!bits(insn, 26, 1))
		clobber(op, reg);
}

static void decode_pair(struct gen_op *op, u32 insn)
{
	u32 form = bits(insn, 23, 2), size = insn >> 30, base = bits(insn, 5, 5);
	bool vector = bits(insn, 26, 1), load = bits(insn, 22, 1), whole = !vector && size == 2;
	s32 width = 4 << (vector ? size : size >> 1), offset = signed_bits(insn, 15, 7) * width;
	s32 first = form == 1 ? 0 : offset;

	transfer(op, insn, load, whole, bits(insn, 0, 5), first);
	transfer(op, insn, load, whole, bits(insn, 10, 5), first + width);
	if (form & 1)
		gen_op__move(op, GEN_SET, base, base, offset);
}

static void decode_memory(struct gen_op *op, u32 insn)
{
	u32 reg = bits(insn, 0, 5), base = bits(insn, 5, 5), kind = bits(insn, 22, 2);
	bool vector = bits(insn, 26, 1), load = vector ? kind & 1 : kind;
	bool whole = !vector && insn >> 30 == 3 && kind < 2;

	if ((insn & 0x3a000000) == 0x28000000) {
		decode_pair(op, insn);
	} else if ((insn & 0x3b000000) == 0x39000000) {
		if (!vector)
			transfer(op, insn, load, whole, reg, bits(insn, 10, 12) << (insn >> 30));
	} else if ((insn & 0x3b200000) == 0x38000000) {
		s32 offset = signed_bits(insn, 12, 9);

		transfer(op, insn, load, whole, reg, bits(insn, 10, 2) == 1 ? 0 : offset);
		if (bits(insn, 10, 1))
			gen_op__move(op, GEN_SET, base, base, offset);
	} else if (vector) {
		/* ld1 and st1 with post-indexing modify their base register. */
		if ((insn & 0xbe800000) == 0x0c800000)
			op->clobbered |= 1U << base;
	} else if ((insn & 0x3b200c00) != 0x38200800 || load) {
		clobber(op, reg);
		/* An exclusive access writes its status, or a second register. */
		if ((insn & 0x3f000000) == 0x08000000) {
			clobber(op, bits(insn, 16, 5));
			clobber(op, bits(insn, 10, 5));
		}
	}
}

/* Whether a floating-point or vector instruction writes a general register */
static bool writes_general(u32 insn)
{
	return ((insn & 0x5f20fc00) == 0x1e200000 && (0x73 >> bits(insn, 16, 3) & 1)) ||
	       (insn & 0xbfe0ec00) == 0x0e002c00 || (insn & 0xff20c000) == 0x0420c000;
}

static void decode_data(struct gen_op *op, u32 insn)
{
	u32 reg = bits(insn, 0, 5);

	if ((insn & 0xbf800000) == 0x91000000) {
		s32 value = bits(insn, 10, 12) << 12 * bits(insn, 22, 1);

		gen_op__move(op, GEN_SET, reg, bits(insn, 5, 5), insn & 1 << 30 ? -value : value);
	} else if ((insn & 0xffe0ffe0) == 0xaa0003e0 && reg != ZERO_OR_SP &&
		   bits(insn, 16, 5) != ZERO_OR_SP) {
		gen_op__move(op, GEN_SET, reg, bits(insn, 16, 5), 0);
	} else if ((insn & 0x3f200000) == 0x0b200000 || (insn & 0x3f800000) == 0x11000000 ||
		   ((insn & 0x1f800000) == 0x12000000 && bits(insn, 29, 2) != 3)) {
		/* These can write the stack pointer. */
		op->clobbered |= 1U << reg;
	} else if ((insn & 0x1fe00000) != 0x1a400000) {
		/* All but a conditional comparison */
		clobber(op, reg);
	}
}

void gen_op__decode(struct gen_op *op, const struct gen_code *code, u32 at)
{
	u32 insn = 0;

	*op = (struct gen_op) { .size = sizeof(insn) };
	if (code->size - at >= sizeof(insn) && !(at % sizeof(insn)))
		memcpy(&insn, code->bytes + at, sizeof(insn));
	insn = le32toh(insn);

	if ((insn & 0x1c000000) == 0x14000000)
		decode_control(op, insn);
	else if ((insn & 0x0a000000) == 0x08000000)
		decode_memory(op, insn);
	else if ((insn & 0x1c000000) == 0x10000000 || (insn & 0x0e000000) == 0x0a000000)
		decode_data(op, insn);
	else if ((insn & 0xffa0f800) == 0x04205000)
		op->clobbered |= 1U << bits(insn, 0, 5);	/* addvl and addpl */
	else if (writes_general(insn))
		clobber(op, bits(insn, 0, 5));
	else if ((insn & 0x0e000000) != 0x0e000000 && (insn & 0x1e000000) != 0x04000000)
		op->control = GEN_INVALID;
}
