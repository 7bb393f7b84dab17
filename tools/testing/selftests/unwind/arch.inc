/* SPDX-License-Identifier: GPL-2.0 */
/* The assembler macros that all architectures share.  See arch.h. */

.macro label name
	.globl	\name
\name:
.endm

.macro function name
	.globl	\name
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro end_function name
	.cfi_endproc
	.size	\name, . - \name
.endm

/* Emits the CFI for the frame of "enter", whose top is @size bytes above register @base. */
.macro describe_frame base, size
	.cfi_def_cfa \base, \size + CFA_BIAS
	.cfi_offset DWARF_RA, -8 - CFA_BIAS
	.cfi_offset DWARF_FP, -16 - CFA_BIAS
.endm

	.section .note.GNU-stack, "", @progbits
	.text
