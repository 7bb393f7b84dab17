/* SPDX-License-Identifier: GPL-2.0 */
/* A little of each thing that the converter treats apart, for its fuzzer to start from. */
	.text
	.globl	swapcontext, _start
	.type	swapcontext, @gnu_indirect_function
swapcontext:
	.cfi_startproc
	push	%rbp
	.cfi_def_cfa %rbp, 16
	.cfi_offset %rbp, -16
	.cfi_offset %rax, -24
	.cfi_offset %rbx, -32
	call	puts@plt
	mov	0xa0(%rdx), %rsp
	.cfi_def_cfa %rbx, 8
	mov	%rcx, %rsp
	pop	%rcx
	jmp	*%rcx
	.cfi_endproc

	/* These have no CFI. */
_start:	xor	%ebp, %ebp
	call	1f
	hlt
1:	push	%rbp
	mov	%rsp, %rbp
	sub	$40, %rsp
	test	%edi, %edi
	jz	2f
	and	$-32, %rsp
	call	*%rax
2:	leave
	ret

go:	sub	$24, %rsp
	mov	%rbp, 16(%rsp)
	lea	16(%rsp), %rbp
	add	$24, %rsp
	ret
go2:	push	%rbp
	mov	%rsp, %rbp
	pop	%rbp
	ret
go_end:

	.section .gopclntab, "a"
table:	.long	0xfffffff1, 0x08010000
	.quad	2, 0, go, names - table, 0, 0, steps - table, index - table
names:	.asciz	"runtime.mstart0"
name2:	.asciz	"runtime.systemstack"
steps:	.byte	0, 2, 4, 48, 14, 47, 1, 0
index:	.long	0, 1f - index, go2 - go, 2f - index, go_end - go, 0
1:	.long	0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0
2:	.long	go2 - go, name2 - names, 0, 0, 1, 0, 0, 0, 0, 0, 0x200

	.section .note.GNU-stack, "", @progbits
