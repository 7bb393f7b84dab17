/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_SCAN_H
#define __PERF_SFRAME_CONVERT_SCAN_H

#include "functions.h"

/* The registers that sframe_row__from_frame() and sframe_frame__saves_rax() ask libdw about */
#define SCAN_NR_REGS	5
/* Compilers nest DW_CFA_remember_state only one deep. */
#define SCAN_MAX_DEPTH	4

/**
 * struct sframe_scan_state - the CFI instructions that decide a row
 * @cie: Identifies the CIE, which supplies the rules that no instruction has changed.  Never 0.
 * @cfa_reg: The last instruction that has set the CFA's register, or 0.
 * @cfa_offset: The last instruction that has set the CFA's offset, or 0.
 * @regs: The last instruction that has set each register's rule, or 0.
 *
 * Two addresses with equal states have equal rows.
 */
struct sframe_scan_state {
	u64	cie;
	u64	cfa_reg;
	u64	cfa_offset;
	u64	regs[SCAN_NR_REGS];
};

/**
 * struct sframe_scan - one pass over the CFI instructions of a function
 * @arch: The file's architecture.
 * @program: The instructions that are left, and the address that they have reached.
 * @failed: The scan has met an instruction that it cannot handle, so libdw must be asked.
 * @depth: How many of @saved are in use.
 * @state: The state that the instructions so far have led to.
 * @saved: The stack of DW_CFA_remember_state.
 */
struct sframe_scan {
	const struct sframe_arch	*arch;
	struct sframe_program		program;
	bool				failed;
	unsigned int			depth;
	struct sframe_scan_state	state;
	struct sframe_scan_state	saved[SCAN_MAX_DEPTH];
};

/**
 * struct sframe_known_row - a cached row from libdw, valid for any address with the same state
 * @state: The state.
 * @row: The row.  Its rules and its origin are set, but not its range.
 * @saves_rax: The result of sframe_frame__saves_rax().
 */
struct sframe_known_row {
	struct sframe_scan_state	state;
	struct sframe_row		row;
	bool				saves_rax;
};

void sframe_scan__begin(struct sframe_scan *scan, const struct sframe_source *source,
			const struct sframe_function *function);
bool sframe_scan__advance(struct sframe_scan *scan, u64 addr, u64 *next);
struct sframe_known_row *sframe_known_rows__new(void);
struct sframe_known_row *sframe_known_rows__slot(struct sframe_known_row *rows,
						 const struct sframe_scan_state *state);

#endif /* __PERF_SFRAME_CONVERT_SCAN_H */
