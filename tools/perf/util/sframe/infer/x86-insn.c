// SPDX-License-Identifier: GPL-2.0
/* What an x86-64 instruction does to the flow of control, the stack and the registers. */
#include <string.h>

#include <linux/kernel.h>

#include "../../../../arch/x86/include/asm/insn.h"

#include "x86-insn.h"

#define NO_REG		X86_NO_REG
#define BASE_RIP	16

/* The fields of an instruction.  Register numbers include the bits from a REX or VEX prefix. */
struct parts {
	int	map;		/* 0, or 1 to 3 for the escapes 0f, 0f 38 and 0f 3a */
	u8	opcode;
	u8	group;		/* ModRM's reg field, where it extends the opcode */
	int	reg;
	int	rm;		/* ModRM's r/m operand, if it is a register */
	int	base;		/* r/m's base register, if r/m is memory and has no index */
	int	vvvv;
	int	in_opcode;	/* the register in the opcode of push, pop and the like */
	bool	wide;
	bool	high_bytes;	/* byte registers 4 to 7 are ah, ch, dh and bh */
	s32	displacement;
	s32	immediate;
};

static void take_apart(struct insn *insn, struct parts *parts)
{
	u8 rex = insn->rex_prefix.value, modrm = insn->modrm.value, sib = insn->sib.value;
	const insn_byte_t *vex = insn->vex_prefix.bytes, *opcode = insn->opcode.bytes;
	int nr = insn->opcode.nbytes, mode = X86_MODRM_MOD(modrm), rm = X86_MODRM_RM(modrm), b;

	*parts = (struct parts) {
		.map = nr < 3 ? nr - 1 : opcode[1] == 0x38 ? 2 : 3,
		.opcode = opcode[nr - 1],
		.group = X86_MODRM_REG(modrm),
		.reg = NO_REG, .rm = NO_REG, .base = NO_REG, .vvvv = NO_REG,
		.wide = insn->opnd_bytes == 8,
		.high_bytes = !rex,
		.displacement = insn->displacement.value,
		.immediate = insn->immediate.value,
	};
	if (insn->vex_prefix.nbytes) {
		bool brief = insn->vex_prefix.nbytes == 2;

		parts->map = brief ? 1 : X86_EVEX_M(vex[1]) ?: 1;
		parts->vvvv = X86_VEX_V(~vex[brief ? 1 : 2]);
		rex = ~vex[1] >> 5 & (brief ? 4 : 7);
	}

	b = X86_REX_B(rex) ? 8 : 0;
	parts->in_opcode = (parts->opcode & 7) + b;
	if (!insn->modrm.nbytes)
		return;
	parts->reg = parts->group + (X86_REX_R(rex) ? 8 : 0);
	if (mode == 3)
		parts->rm = rm + b;
	else if (insn->addr_bytes != 8)
		parts->base = NO_REG;
	else if (!insn->sib.nbytes)
		parts->base = !mode && rm == 5 ? BASE_RIP : rm + b;
	else if (X86_SIB_INDEX(sib) == 4 && !X86_REX_X(rex) && (mode || X86_SIB_BASE(sib) != 5))
		parts->base = X86_SIB_BASE(sib) + b;
}

static u16 bit(int reg)
{
	return reg == NO_REG ? 0 : 1 << reg;
}

static u16 byte_bit(const struct parts *parts, int reg)
{
	return bit(parts->high_bytes && reg >= 4 ? reg - 4 : reg);
}

/* Where opcodes come in pairs, the even one has byte operands. */
static u16 sized_bit(const struct parts *parts, int reg)
{
	return parts->opcode & 1 ? bit(reg) : byte_bit(parts, reg);
}

static u16 written_by_one_byte(const struct parts *p)
{
	switch (p->opcode) {
	case 0x00 ... 0x37:
		if (p->opcode & 4)
			return bit(X86_AX);
		fallthrough;
	case 0x88 ... 0x8b:
		return sized_bit(p, p->opcode & 2 ? p->reg : p->rm);
	case 0x63: case 0x69: case 0x6b: case 0x8d:
		return bit(p->reg);
	case 0x80 ... 0x83:
		return p->group == 7 ? 0 : sized_bit(p, p->rm);
	case 0x86: case 0x87:
		return sized_bit(p, p->reg) | sized_bit(p, p->rm);
	case 0x8c: case 0x8f:
		return bit(p->rm);
	case 0x90 ... 0x97:
		return p->in_opcode ? bit(p->in_opcode) | bit(X86_AX) : 0;
	case 0x98: case 0x9f: case 0xa0: case 0xa1: case 0xcd: case 0xd7:
	case 0xe4: case 0xe5: case 0xec: case 0xed:
		return bit(X86_AX);
	case 0x99:
		return bit(X86_DX);
	case 0x6c ... 0x6f:	/* string instructions, such as movs */
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf:
		return bit(X86_AX) | bit(X86_CX) | bit(X86_SI) | bit(X86_DI);
	case 0xdf:		/* fnstsw */
		return p->group == 4 && p->rm != NO_REG ? bit(X86_AX) : 0;
	case 0xe0 ... 0xe2:	/* loop */
		return bit(X86_CX);
	case 0x58 ... 0x5f:
	case 0xb8 ... 0xbf:
		return bit(p->in_opcode);
	case 0xb0 ... 0xb7:
		return byte_bit(p, p->in_opcode);
	case 0xc0: case 0xc1: case 0xc6: case 0xc7:
	case 0xd0 ... 0xd3:
		return sized_bit(p, p->rm);
	case 0xc8:	/* enter */
		return bit(X86_SP) | bit(X86_BP);
	case 0xf6: case 0xf7:
		if (p->group >= 4)
			return bit(X86_AX) | bit(X86_DX);
		return p->group >= 2 ? sized_bit(p, p->rm) : 0;
	case 0xfe: case 0xff:
		return p->group < 2 ? sized_bit(p, p->rm) : 0;
	default:
		return 0;
	}
}

/* Returns a bit for each general register that the instruction may write. */
static u16 written(const struct parts *p, bool vex, bool f3)
{
	switch (p->map << 8 | p->opcode) {
	case 0x000 ... 0x0ff:
		return written_by_one_byte(p);
	case 0x140 ... 0x14f:	/* cmov */
		return vex ? 0 : bit(p->reg);
	case 0x190 ... 0x19f:	/* set, and kmov */
		return vex ? p->opcode == 0x93 ? bit(p->reg) : 0 : byte_bit(p, p->rm);
	case 0x101: case 0x131: case 0x133:	/* xgetbv, rdtsc and the like */
		return bit(X86_AX) | bit(X86_CX) | bit(X86_DX);
	case 0x105:		/* syscall */
		return bit(X86_AX) | bit(X86_CX) | bit(X86_R11);
	case 0x11e:		/* rdssp */
		return f3 && p->group == 1 ? bit(p->rm) : 0;
	case 0x1ae:		/* rdfsbase */
		return f3 && p->group < 2 ? bit(p->rm) : 0;
	case 0x178: case 0x179:	/* vcvtsd2usi and the like */
		return vex && p->reg != X86_SP ? bit(p->reg) : 0;
	case 0x1b0: case 0x1b1: case 0x1c7:	/* cmpxchg, rdrand */
		return sized_bit(p, p->rm) | bit(X86_AX) | bit(X86_DX);
	case 0x361: case 0x363:	/* pcmpestri */
		return bit(X86_CX);
	case 0x102: case 0x103:
	case 0x12c: case 0x12d: case 0x150: case 0x1af: case 0x1c5: case 0x1d7:
	case 0x1b6 ... 0x1b8:
	case 0x1bc ... 0x1bf:
	case 0x2f0 ... 0x2f2:
	case 0x2f5: case 0x2f7: case 0x3f0:
		return bit(p->reg);
	case 0x17e:		/* movd */
		return f3 ? 0 : bit(p->rm);
	case 0x100: case 0x1a4: case 0x1a5: case 0x1b3: case 0x1bb:
	case 0x1ab ... 0x1ad:
	case 0x314 ... 0x317:
		return bit(p->rm);
	case 0x1ba:		/* bt, bts, btr and btc */
		return p->group == 4 ? 0 : bit(p->rm);
	case 0x1c0: case 0x1c1:	/* xadd */
		return sized_bit(p, p->reg) | sized_bit(p, p->rm);
	case 0x1c8 ... 0x1cf:	/* bswap */
		return bit(p->in_opcode);
	case 0x1a2:		/* cpuid */
		return bit(X86_AX) | bit(X86_BX) | bit(X86_CX) | bit(X86_DX);
	case 0x2f3:		/* blsr, blsmsk and blsi */
		return bit(p->vvvv);
	case 0x2f6:		/* mulx, adcx and adox */
		return bit(p->reg) | bit(p->vvvv);
	default:
		return 0;
	}
}

static void act(struct sframe_insn *insn, enum insn_action action, int reg, int base, s32 value)
{
	insn->action = action;
	insn->reg = reg;
	insn->base = base;
	insn->value = value;
}

static void classify_move(const struct parts *p, struct sframe_insn *insn)
{
	bool to_reg = p->opcode != 0x89, lea = p->opcode == 0x8d;

	if (p->rm != NO_REG && !lea)
		act(insn, INSN_SET, to_reg ? p->reg : p->rm, to_reg ? p->rm : p->reg, 0);
	else if (p->base == BASE_RIP && lea)
		act(insn, INSN_ADDRESS, NO_REG, NO_REG, p->displacement);
	else if (p->base != BASE_RIP && p->base != NO_REG)
		act(insn, lea ? INSN_SET : to_reg ? INSN_LOAD : INSN_STORE, p->reg, p->base,
		    p->displacement);
}

static void classify(const struct parts *p, struct sframe_insn *insn)
{
	switch (p->map << 8 | p->opcode) {
	case 0x50 ... 0x57:
		return act(insn, INSN_PUSH, p->in_opcode, NO_REG, 0);
	case 0x58 ... 0x5f:
		return act(insn, INSN_POP, p->in_opcode, NO_REG, 0);
	case 0x68: case 0x6a: case 0x9c: case 0x1a0: case 0x1a8:
		return act(insn, INSN_PUSH, NO_REG, NO_REG, 0);
	case 0x8f: case 0x9d: case 0x1a1: case 0x1a9:
		return act(insn, INSN_POP, p->rm, NO_REG, 0);
	case 0x81: case 0x83:
		if (p->wide && p->rm != NO_REG && (p->group == 0 || p->group == 5) &&
		    p->immediate != INT32_MIN)
			act(insn, INSN_SET, p->rm, p->rm, p->group ? -p->immediate : p->immediate);
		return;
	case 0x39: case 0x3b:
		if (p->wide && p->rm != NO_REG && (p->rm == X86_SP || p->reg == X86_SP))
			act(insn, INSN_COMPARE_SP, p->rm + p->reg - X86_SP, NO_REG, 0);
		return;
	case 0xb8 ... 0xbf:
		return act(insn, INSN_CONSTANT, NO_REG, NO_REG, p->immediate);
	case 0xc7:
		/* With a register operand this opcode is mov, or xbegin if the group is not 0. */
		if (p->rm != NO_REG)
			act(insn, p->group ? INSN_BRANCH : INSN_CONSTANT, NO_REG, NO_REG,
			    p->immediate);
		return;
	case 0x89: case 0x8b: case 0x8d:
		if (p->wide)
			classify_move(p, insn);
		return;
	case 0xc9:
		return act(insn, INSN_LEAVE, X86_BP, NO_REG, 0);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		insn->if_unequal = (p->opcode & 15) == 5;
		insn->if_above = (p->opcode & 15) == 7;
		return act(insn, INSN_BRANCH, NO_REG, NO_REG, p->immediate);
	case 0xe8:
		return act(insn, INSN_CALL, NO_REG, NO_REG, p->immediate);
	case 0xe9: case 0xeb:
		return act(insn, INSN_JUMP, NO_REG, NO_REG, p->immediate);
	case 0xc2: case 0xc3:
		return act(insn, INSN_RETURN, NO_REG, NO_REG, 0);
	case 0xca: case 0xcb: case 0xcf: case 0xf4: case 0x10b: case 0x1b9: case 0x1ff:
		return act(insn, INSN_STOP, NO_REG, NO_REG, 0);
	case 0xcc:
	case 0x11f:
		insn->traps = p->opcode == 0xcc;
		return act(insn, INSN_PADDING, NO_REG, NO_REG, 0);
	case 0x90:
		return act(insn, p->in_opcode ? INSN_PLAIN : INSN_PADDING, NO_REG, NO_REG, 0);
	case 0x105:
		return act(insn, INSN_SYSCALL, NO_REG, NO_REG, 0);
	case 0xff:
		if (p->group == 2)
			act(insn, p->base == BASE_RIP ? INSN_CALL_GLOBAL : INSN_CALL_INDIRECT,
			    NO_REG, NO_REG, p->displacement);
		else if (p->group == 4)
			act(insn, p->base == BASE_RIP ? INSN_JUMP_GLOBAL : INSN_JUMP_INDIRECT,
			    p->rm, NO_REG, 0);
		else if (p->group == 6)
			act(insn, p->base == BASE_RIP ? INSN_PUSH_GLOBAL : INSN_PUSH, p->rm, NO_REG,
			    0);
		return;
	default:
		return;
	}
}

/*
 * The kernel's decoder lacks AMD's XOP and FMA4, and the newest AVX instructions.  But within
 * each of their opcode maps, all instructions have the same form.  So the length can be found by
 * decoding a copy whose opcode is replaced with that of pshufb or palignr.
 */
static bool decode_unknown_vector(struct insn *raw, const u8 *code, size_t size)
{
	bool xop = code[0] == 0x8f, evex = code[0] == 0x62;
	u8 copy[MAX_INSN_SIZE], map;

	if (size < 5 || (!xop && !evex && code[0] != 0xc4))
		return false;
	memcpy(copy, code, size);
	map = code[1] & (evex ? 0x07 : 0x1f);
	if (xop) {
		map = map == 8 ? 3 : map == 9 ? 2 : 0;
		copy[0] = 0xc4;
		copy[1] = (copy[1] & 0xe0) | map;
	}
	copy[2] = (copy[2] & ~3) | 1;
	copy[evex ? 4 : 3] = map == 3 ? 0x0f : 0x00;
	return (map == 2 || map == 3) && insn_decode(raw, copy, size, INSN_MODE_64) >= 0;
}

/* Decodes the instruction at @code.  Bytes that are no instruction give INSN_INVALID, of size 1. */
void sframe_insn__decode(struct sframe_insn *insn, const u8 *code, size_t size)
{
	struct parts parts;
	struct insn raw;
	bool vex, xop;

	*insn = (struct sframe_insn) {
		.action = INSN_INVALID, .size = 1, .reg = NO_REG, .base = NO_REG,
	};
	size = min_t(size_t, size, MAX_INSN_SIZE);
	/* The linker fills the space between sections with zeroes. */
	if (!size || (!code[0] && (size == 1 || !code[1])))
		return;
	xop = size > 1 && code[0] == 0x8f && X86_MODRM_REG(code[1]);
	if ((xop || insn_decode(&raw, code, size, INSN_MODE_64) < 0) &&
	    !decode_unknown_vector(&raw, code, size))
		return;

	take_apart(&raw, &parts);
	vex = raw.vex_prefix.nbytes;
	insn->action = INSN_PLAIN;
	insn->size = raw.length;
	insn->via_fp = parts.base == X86_BP;
	insn->written = written(&parts, vex, insn_last_prefix_id(&raw) == INAT_PFX_REPE);
	if (vex)
		return;
	if (parts.base != BASE_RIP)
		act(insn, INSN_PLAIN, NO_REG, parts.base, parts.displacement);
	classify(&parts, insn);
}
