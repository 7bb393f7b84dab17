/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A block without CFI that has main()'s frame and never returns.  Only a symbol tells that the
 * code after it is another function.
 */
	.text
	.globl	main
	.type	main, @function
main:
	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset 8
	/* Keeps the block away from the page of the start files, whose rules it would cost. */
	.nops	8192
	jmp	.Lcold
	.cfi_endproc

.Lcold:
	.rept	8
	xor	%eax, %eax
	.endr
	call	abort

	.type	other, @function
other:
	xor	%eax, %eax
	ret

	.cfi_startproc
	.nops	8192
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
