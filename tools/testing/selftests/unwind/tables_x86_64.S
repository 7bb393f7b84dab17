/* SPDX-License-Identifier: GPL-2.0 */
/*
 * void NAME(unsigned long sp, unsigned long fp) causes a sample, with any values
 * in those registers, at the instruction NAME_pc.
 */
#include <asm/unistd.h>

.macro trigger_with name, rule:vararg
	.globl	\name, \name\()_pc
	.type	\name, @function
\name:
	.ifnb	\rule
	.cfi_startproc
	.cfi_def_cfa \rule
	.cfi_offset %rbp, -16
	.endif
	xchg	%rdi, %rsp
	xchg	%rsi, %rbp
	mov	$__NR_getppid, %eax
	/* Its bytes, and the next instruction's, make NAME_pc pass for a return address. */
	mov	$0xe800, %edx
	syscall
\name\()_pc:
	mov	%rsi, %rbp
	mov	%rdi, %rsp
	ret
	.ifnb	\rule
	.cfi_endproc
	.endif
	.size	\name, . - \name
.endm

	/* Each has a frame of two words: a frame pointer and a return address. */
	.text
	trigger_with frame_at_sp, %rsp, 16
	trigger_with frame_at_fp, %rbp, 16
	trigger_with frame_without_rule

	.section .note.GNU-stack, "", @progbits
