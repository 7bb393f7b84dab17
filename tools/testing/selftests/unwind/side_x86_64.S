/* SPDX-License-Identifier: GPL-2.0 */
/* The contents of a file of code: a function for each enum entry. */
#include <sys/syscall.h>

/* Its frame is 40 bytes, with rbp at the top and rbx below that. */
.macro call_kernel nr
	push	%rbp
	push	%rbx
	sub	$16, %rsp
	xor	%ebp, %ebp
	xor	%ebx, %ebx
	mov	$\nr, %eax
	syscall
	add	$16, %rsp
	pop	%rbx
	pop	%rbp
	ret
	.balign	64
.endm

	.section .rodata
	.balign	256
	.globl	side_code
side_code:
1:	call_kernel SYS_getppid

	push	%rbx
	mov	%rsp, %rbx
	and	$-64, %rsp
	call	1b
	mov	%rbx, %rsp
	pop	%rbx
	ret
	.balign	64

	call_kernel SYS_exit_group
	call_kernel SYS_execve

	.section .note.GNU-stack, "", @progbits
