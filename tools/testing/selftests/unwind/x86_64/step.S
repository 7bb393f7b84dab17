/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of step_prog that a compiler does not make. */
#include <asm/unistd.h>

#include "../arch.h"

.macro grow bytes
	sub	$\bytes, %rsp
	.cfi_adjust_cfa_offset \bytes
.endm

function step_breakpoint
	int3
	nop
	ret
end_function step_breakpoint

function step_exit
	mov	$__NR_exit_group, %eax
	syscall
end_function step_exit

/* The rows' start offsets take two bytes, and the decoder needs several reads for the rows. */
function step_many_rows
	.rept	40
	grow	8
	.endr
	.rept	40
	grow	-8
	.endr
	ret
end_function step_many_rows

/* The rows' start offsets take four bytes. */
function step_long
	grow	8
	jmp	1f
	.skip	70000, 0xcc
1:	grow	16
	grow	-24
	ret
end_function step_long

/* The CFA is in a scratch register, as in handwritten cryptographic code. */
function step_cfa_in_register
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	$200, %rsp
	and	$-64, %rsp
	mov	%rax, %rsp
	.cfi_def_cfa_register %rsp
	ret
end_function step_cfa_in_register

/* The return address is in a register, as in vfork(). */
function step_ra_in_register
	pop	%rsi
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %rsi
	movq	$0, -8(%rsp)
	push	%rsi
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rip, -8
	ret
end_function step_ra_in_register

/* The frame pointer is saved in a register, as in longjmp(). */
function step_fp_in_register
	mov	%rbp, %r9
	.cfi_register %rbp, %r9
	xor	%ebp, %ebp
	mov	%r9, %rbp
	.cfi_restore %rbp
	ret
end_function step_fp_in_register

/* The return address is undefined, as at the start of a thread.  Calls *%rdi. */
function step_outermost
	grow	8
	.cfi_undefined %rip
	call	*%rdi
	grow	-8
	ret
end_function step_outermost

function step_signal_frame
	.cfi_signal_frame
	nop
	ret
end_function step_signal_frame

/* Resumes at an exact pc, whose rule differs from that of the instruction before. */
function step_interrupted
	lea	1f(%rip), %rax
	push	%rax
	.cfi_adjust_cfa_offset 8
	jmp	step_signal_frame
	.cfi_adjust_cfa_offset -8
1:	ret
end_function step_interrupted

/* The walk finds this frame only if the rule of each callee restores %rbp. */
function step_handwritten
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	call	step_many_rows
	call	step_long
	call	step_cfa_in_register
	call	step_ra_in_register
	call	step_fp_in_register
	call	step_interrupted
	call	step_outermost
	pop	%rbp
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
end_function step_handwritten
