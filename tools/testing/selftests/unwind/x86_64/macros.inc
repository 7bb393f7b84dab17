/* SPDX-License-Identifier: GPL-2.0 */
/* The assembler macros of x86-64.  See arch.h for the frame and the "extra" register. */

.macro enter size
	push	%rbp
	{disp32} lea 16 - (\size)(%rsp), %rsp
.endm

.macro leave_and_return size
	{disp32} lea (\size) - 16(%rsp), %rsp
	pop	%rbp
	ret
.endm

.macro return
	ret
.endm

.macro save_extra offset
	mov	%rbx, \offset(%rsp)
.endm

.macro load_extra offset
	mov	\offset(%rsp), %rbx
.endm

.macro clear_fp
	xor	%ebp, %ebp
.endm

.macro clear_extra
	xor	%ebx, %ebx
.endm

.macro point_fp offset
	lea	\offset(%rsp), %rbp
.endm

/* Moves the stack pointer, so that only the extra register tells where the frame is. */
.macro hide_sp_in_extra
	mov	%rsp, %rbx
	sub	$64, %rsp
.endm

.macro take_sp_from_extra
	mov	%rbx, %rsp
.endm

.macro system_call nr
	mov	$\nr, %eax
	syscall
.endm

/* A system call after which take_back_arguments restores the first two arguments. */
.macro system_call_keeping_arguments nr
	system_call \nr
.endm

.macro take_back_arguments
.endm

.macro call_label target
	call	\target
.endm

.macro call_second_argument
	call	*%rsi
.endm

.macro load_result offset
	mov	\offset(%rsp), %rax
.endm

/* Puts an address on the stack with its top bit set, if the first argument is not 0. */
.macro forge offset, address
	test	%rdi, %rdi
	jz	9f
	lea	\address(%rip), %rdi
	bts	$63, %rdi
	mov	%rdi, \offset(%rsp)
9:
.endm

.macro swap_sp_and_fp_with_arguments
	xchg	%rdi, %rsp
	xchg	%rsi, %rbp
.endm
