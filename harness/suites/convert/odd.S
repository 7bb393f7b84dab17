/* SPDX-License-Identifier: GPL-2.0 */
/* One byte for each rule.  Only two of them are beyond SFrame. */
	.text
odd:	.cfi_startproc
	nop
	.cfi_def_cfa %r11, 24
	nop
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8	/* *(rsp + 8) + 8 */
	nop
	.cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8	/* with r9 * 8 */
	nop
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 4	/* *(rsp + 8) + 4 */
	nop
	.cfi_escape 0x0f, 4, 0x77, 8, 0x06, 0x06	/* **(rsp + 8) */
	nop
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x06, 0x06	/* ***(rsp + 8) */
	nop
	.cfi_def_cfa %rsp, 16
	.cfi_val_offset %rbp, -16
	nop
	.cfi_undefined %rbp
	nop
	.cfi_same_value %rbp
	.cfi_val_offset %rip, 0
	nop
	.cfi_register %rip, %rdi
	.cfi_register %rsp, %r8
	nop
	.cfi_restore %rsp
	.cfi_offset %rip, -8

	/* More rows than one piece has, and offsets of every width. */
	.rept 200
	.cfi_adjust_cfa_offset 200
	nop
	.endr
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
