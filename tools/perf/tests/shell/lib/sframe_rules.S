/* SPDX-License-Identifier: GPL-2.0 */
/* x86-64 code whose rules are known.  The numbers on the right are offsets in .text. */

#ifdef DEBUG_FRAME
	.cfi_sections .debug_frame
#endif
	.text
#ifndef NO_CFI
with_frame_pointer:
	.cfi_startproc
	push	%rbp			/* 0 */
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp		/* 1 */
	.cfi_def_cfa_register %rbp
	leave				/* 4 */
	.cfi_def_cfa %rsp, 8
	.cfi_same_value %rbp
	ret				/* 5 */
	.cfi_endproc

with_large_frame:
	.cfi_startproc
	sub	$70000, %rsp		/* 6 */
	.cfi_adjust_cfa_offset 70000
	add	$70000, %rsp		/* 13 */
	.cfi_adjust_cfa_offset -70000
	ret				/* 20 */
	.cfi_endproc

with_expressions:
	.cfi_startproc
	/* The CFA is *(rbp - 8), as in a function that aligns its stack. */
	.cfi_escape 0x0f, 3, 0x76, 0x78, 0x06
	cld				/* 21 */
	/* The CFA is rsp * 2, which SFrame cannot express. */
	.cfi_escape 0x0f, 4, 0x77, 0, 0x32, 0x1e
	cld				/* 22 */
	.cfi_def_cfa %rsp, 8
	ret				/* 23 */
	.cfi_endproc

outermost:
	.cfi_startproc
	.cfi_undefined %rip
	hlt				/* 24 */
	.cfi_endproc
#else
	.globl	no_cfi
	.type	no_cfi, @function
no_cfi:
	push	%rbx			/* 0 */
	sub	$FRAME, %rsp		/* 1 */
	add	$FRAME, %rsp		/* 5 */
	pop	%rbx			/* 9 */
	ret				/* 10 */
#endif

	.section .note.GNU-stack, "", @progbits
