// SPDX-License-Identifier: GPL-2.0
/*
 * Finds where a function's rows begin, and which of them are alike, so that libdw is seldom asked.
 *
 * For each address libdw runs a function's CFI from the start, which takes time that grows with
 * the square of its size.  But a file has only a few hundred different rows.  This file runs the
 * CFI once, and notes just which instructions are in force.  What those mean is left to libdw.
 */
#include <dwarf.h>
#include <stdlib.h>

#include <linux/kernel.h>

#include "scan.h"

#define KNOWN_ROWS_BITS	10
#define OPERAND_MASK	0x3f
/* No real register number or offset needs more. */
#define MAX_LEB_BYTES	4

void sframe_scan__begin(struct sframe_scan *scan, const struct sframe_source *source,
			const struct sframe_function *function)
{
	scan->arch = source->arch;
	scan->depth = 0;
	scan->failed = !sframe_function__program(function, source, &scan->program);
	scan->state = (struct sframe_scan_state) { .cie = scan->program.cie };
}

/* Returns the bytes of a LEB128 operand, signed or not, as one number. */
static u64 take_leb(struct sframe_scan *scan)
{
	struct sframe_program *program = &scan->program;
	u64 bytes = 0;

	for (int i = 0; i < MAX_LEB_BYTES && program->pos < program->end; i++) {
		bytes |= (u64)*program->pos << 8 * i;
		if (*program->pos++ < 0x80)
			return bytes;
	}
	scan->failed = true;
	return 0;
}

static u64 take_number(struct sframe_scan *scan, size_t size)
{
	struct sframe_program *program = &scan->program;

	if ((size_t)(program->end - program->pos) < size) {
		scan->failed = true;
		return 0;
	}
	program->pos += size;
	return sframe_arch__load(scan->arch, program->pos - size, size);
}

/* Packs a CFI instruction and its operand into one word.  The result is never 0. */
static u64 instruction(u8 opcode, u64 operand)
{
	return operand << 8 | opcode;
}

/*
 * Records @rule for the register @reg, if that is one of the tracked registers.  @reg is the raw
 * LEB128 bytes from take_leb(), which equal the register's number only below 128.
 */
static void set_rule(struct sframe_scan *scan, u64 reg, u64 rule)
{
	const u64 regs[SCAN_NR_REGS] = {
		scan->program.ra_reg, scan->arch->abi.fp, scan->arch->abi.sp, REG_RBX_NR, 0,
	};

	scan->failed |= reg >= 0x80;
	for (int i = 0; i < SCAN_NR_REGS; i++) {
		if (regs[i] == reg)
			scan->state.regs[i] = rule;
	}
}

/*
 * Runs a CFI instruction that has no operand in its opcode byte.  Returns how far it advances the
 * address, in units of the code alignment.
 */
static u64 run_extended(struct sframe_scan *scan, u8 opcode)
{
	struct sframe_scan_state *state = &scan->state;
	u64 reg;

	switch (opcode) {
	case DW_CFA_nop:
		break;
	case DW_CFA_advance_loc1:
		return take_number(scan, 1);
	case DW_CFA_advance_loc2:
		return take_number(scan, 2);
	case DW_CFA_advance_loc4:
		return take_number(scan, 4);
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		state->cfa_reg = instruction(DW_CFA_def_cfa, take_leb(scan));
		state->cfa_offset = instruction(opcode, take_leb(scan));
		break;
	case DW_CFA_def_cfa_register:
		state->cfa_reg = instruction(DW_CFA_def_cfa, take_leb(scan));
		break;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		state->cfa_offset = instruction(opcode, take_leb(scan));
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
		reg = take_leb(scan);
		set_rule(scan, reg, instruction(opcode, take_leb(scan)));
		break;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_rule(scan, take_leb(scan), instruction(opcode, 0));
		break;
	case DW_CFA_restore_extended:
		set_rule(scan, take_leb(scan), 0);
		break;
	case DW_CFA_remember_state:
		scan->failed = scan->depth == SCAN_MAX_DEPTH;
		if (!scan->failed)
			scan->saved[scan->depth++] = *state;
		break;
	case DW_CFA_restore_state:
		scan->failed = !scan->depth;
		if (!scan->failed)
			*state = scan->saved[--scan->depth];
		break;
	case DW_CFA_GNU_args_size:
		take_leb(scan);
		break;
	default:
		scan->failed = true;
	}
	return 0;
}

/**
 * sframe_scan__advance - run a function's CFI instructions up to a code address
 * @scan: From sframe_scan__begin().  Its state is then that of @addr.
 * @addr: The address, which is in the function and not below that of the last call.
 * @next: Set to where the state may next change, which can be past the function's end.
 *
 * Return: false if the scan has failed, so that the remaining rows must come from libdw.
 */
bool sframe_scan__advance(struct sframe_scan *scan, u64 addr, u64 *next)
{
	struct sframe_program *program = &scan->program;

	while (!scan->failed && program->addr <= addr && program->pos < program->end) {
		u8 opcode = *program->pos++, operand = opcode & OPERAND_MASK;
		u64 delta = 0;

		switch (opcode - operand) {
		case DW_CFA_advance_loc:
			delta = operand;
			break;
		case DW_CFA_offset:
			set_rule(scan, operand, instruction(DW_CFA_offset, take_leb(scan)));
			break;
		case DW_CFA_restore:
			set_rule(scan, operand, 0);
			break;
		default:
			delta = run_extended(scan, opcode);
		}
		program->addr += delta * program->code_alignment;
	}
	*next = program->addr > addr ? program->addr : UINT64_MAX;
	return !scan->failed;
}

/* Returns an empty cache of rows for sframe_known_rows__slot(), or NULL.  The caller frees it. */
struct sframe_known_row *sframe_known_rows__new(void)
{
	return calloc(1 << KNOWN_ROWS_BITS, sizeof(struct sframe_known_row));
}

/* Returns the one place in @rows for @state.  It may hold the row of another state. */
struct sframe_known_row *sframe_known_rows__slot(struct sframe_known_row *rows,
						 const struct sframe_scan_state *state)
{
	const u64 factor = 0x9e3779b97f4a7c15;
	u64 hash = (state->cie * factor + state->cfa_reg) * factor + state->cfa_offset;

	for (int i = 0; i < SCAN_NR_REGS; i++)
		hash = hash * factor + state->regs[i];
	return &rows[hash * factor >> (64 - KNOWN_ROWS_BITS)];
}
