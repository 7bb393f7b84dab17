/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For x86-64: FUNCTIONS functions, each with ROWS rows and then PADDING bytes of CFI that say
 * nothing.  Or, with INSNS, that many instructions without CFI, of which the last three are a
 * routine with a frame.
 */
	.text
#ifdef INSNS
	.fill	INSNS - 3, 1, 0xc3
	push	%rbx
	pop	%rbx
	ret
#else
	.rept	FUNCTIONS
	.cfi_startproc
	.if	ROWS
	/* DW_CFA_val_offset for r12, which perf's quick scan leaves to libdw, row by row */
	.cfi_escape 0x14, 12, 1
	.endif
	.rept	ROWS
	.cfi_escape 0x41	/* DW_CFA_advance_loc 1 */
	.endr
	.rept	PADDING
	.cfi_escape 0x40	/* DW_CFA_advance_loc 0, since ld drops a nop */
	.endr
	.fill	ROWS, 1, 0x90
	ret
	.cfi_endproc
	.endr
#endif
	.section .note.GNU-stack, "", @progbits
