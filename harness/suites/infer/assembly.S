/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ways in which hand-written assembly keeps its frame.  A macro selects one.  The CFI is the
 * right answer, which the converter does not get to see.
 */
#define RBX	3
#define RBP	6
#define RSP	7

	.macro	routine name
	.p2align 4
	.globl	\name
	.type	\name, @function
\name:	.cfi_startproc
	.endm

	.macro	save reg
	push	\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \reg, 0
	.endm

	.macro	restore reg
	pop	\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore \reg
	.endm

	.macro	grow size
	sub	$\size, %rsp
	.cfi_adjust_cfa_offset \size
	.endm

	.macro	shrink size
	add	$\size, %rsp
	.cfi_adjust_cfa_offset -\size
	.endm

	/* The CFA is \addend above the word at \offset from \base.  Both are below 64. */
	.macro	cfa_in_slot base, offset, addend
	.cfi_escape 0x0f, 5, 0x70 + \base, \offset, 0x06, 0x23, \addend
	.endm

	.macro	work
1:	movaps	%xmm0, (%rsi)
	dec	%edi
	jnz	1b
	.endm

	.text
#if defined(SLOT_AT_RBP)
/* Like libjpeg-turbo: rbp points to the old rsp, in the aligned frame. */
routine	subject
	save	%rbp
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	$4, %rsp
	and	$-32, %rsp
	mov	%rax, (%rsp)
	mov	%rsp, %rbp
	cfa_in_slot RBP, 0, 16
	lea	-96(%rbp), %rsp
	xor	%eax, %eax
	work
	mov	%rbp, %rsp
	pop	%rsp
	.cfi_def_cfa %rsp, 16
	restore	%rbp
	ret
	.cfi_endproc

#elif defined(SLOT_AT_RSP)
/* Like x264 and dav1d, when they need every register. */
routine	subject
	save	%rbx
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	and	$-32, %rsp
	sub	$64, %rsp
	mov	%rax, 40(%rsp)
	cfa_in_slot RSP, 40, 16
	xor	%eax, %eax
	xor	%ebx, %ebx
	work
	mov	40(%rsp), %rsp
	.cfi_def_cfa %rsp, 16
	restore	%rbx
	ret
	.cfi_endproc

#elif defined(OTHER_REGISTER)
/* Like OpenBLAS, with rbx.  The codecs take any that is free. */
routine	subject
	grow	24
	mov	%OTHER_REGISTER, 8(%rsp)
	.cfi_rel_offset %OTHER_REGISTER, 8
	mov	%rsp, %OTHER_REGISTER
	.cfi_def_cfa_register %OTHER_REGISTER
	sub	$0x8080, %rsp
	and	$-4096, %rsp
	work
	mov	%OTHER_REGISTER, %rsp
	.cfi_def_cfa_register %rsp
	mov	8(%rsp), %OTHER_REGISTER
	.cfi_restore %OTHER_REGISTER
	shrink	24
	ret
	.cfi_endproc

#elif defined(TABLE)
/* Like GMP and dav1d.  Each case ends by itself, and the last has a frame of its own. */
routine	subject
	save	%rbx
	save	%rbp
	lea	9f(%rip), %rbx
	movslq	(%rbx,%rdx,4), %rbp
	add	%rbx, %rbp
	jmp	*%rbp
	.irp	case, 2, 3, 4
	.p2align 4
\case:	.cfi_remember_state
	.if	\case == 4
	grow	40
	work
	shrink	40
	.endif
	work
	restore	%rbp
	restore	%rbx
	ret
	.cfi_restore_state
	.endr
	.cfi_endproc

	.section .rodata
9:	.long	2b - 9b, 3b - 9b, 4b - 9b

#elif defined(CONTINUATION)
/* Like dav1d's transforms.  Only a pointer leads to the first pass, which never returns. */
	.p2align 4
4:	.cfi_startproc
	lea	3f(%rip), %r8
	call	2f
	movaps	%xmm0, (%rsi)
	jmp	*%r8
2:	ret
3:	work
	ret
	.cfi_endproc

	.data
	.quad	4b

#elif defined(SECOND_STAGE)
/* Like musl's start, which is on every stack of a main thread. */
	.p2align 4
1:	.cfi_startproc
	grow	8
	call	*%rdi
	.cfi_endproc

routine	subject
	lea	1b(%rip), %rax
	jmp	*%rax
	.cfi_endproc

#elif defined(SHARED)
/* Like dav1d again.  No CFI can describe the first pass, which has two frames. */
routine	subject
	lea	3f(%rip), %r8
shared:	work
	jmp	*%r8
3:	ret
	.cfi_endproc

routine	other
	grow	280
	lea	4f(%rip), %r8
	jmp	shared
4:	shrink	280
	ret
	.cfi_endproc

#elif defined(UNREACHABLE)
/* The compiler has left no code for what cannot happen, so that jump is into another routine. */
	.p2align 4
1:	.cfi_startproc
	.cfi_def_cfa_offset 32
	mov	0, %eax
	ud2
	.cfi_endproc

routine	subject
	grow	56
	test	%edi, %edi
	js	1b
	shrink	56
	ret
	.cfi_endproc

routine	owner
	grow	24
	jmp	*%rsi
	jmp	1b
	.cfi_endproc

#elif defined(NO_DEFAULT)
/* Likewise in a case that looks like a routine, and has a switch of its own. */
routine	subject
	ret
	.cfi_endproc

	.p2align 4
	.cfi_startproc
	.cfi_def_cfa_offset 32
	cmp	$4, %edi
	ja	1f
	jmp	*(%rsi,%rdi,8)
	.cfi_endproc

routine	other
1:	ret
	.cfi_endproc

#elif defined(RUNS_OFF)
/* Likewise at the end of a cold part, before a function that has no symbol. */
	.cfi_startproc
	.cfi_def_cfa_offset 32
	movaps	%xmm0, (%rsi)
	.cfi_endproc

	.p2align 4
	.cfi_startproc
	xor	%eax, %eax
	ret
	.cfi_endproc

#elif defined(NO_RETURN)
/* What follows the call is the cold part of another routine, whose frame is larger. */
routine	subject
	grow	8
	test	%edi, %edi
	jz	2f
	shrink	8
	ret
	.cfi_adjust_cfa_offset 8
2:	call	*%rsi
	.cfi_def_cfa_offset 64
3:	mov	$1, %edi
	call	*%rdx
	ud2
	.cfi_endproc

routine	other
	grow	56
	test	%edi, %edi
	jz	3b
	shrink	56
	ret
	.cfi_endproc

#elif defined(LANDING_PAD)
/* Nothing leads to the last part.  It looks like a routine, but runs in the first one's frame. */
routine	subject
	grow	24
	call	*%rsi
	shrink	24
	ret
	.cfi_adjust_cfa_offset 24
	.p2align 4
	push	%rax
	.cfi_adjust_cfa_offset 8
	call	*%rdx
	ud2
	.cfi_endproc

#elif defined(EMPTY)
/* A function that has no code, and so the address of a cold part. */
routine	subject
	.cfi_def_cfa_offset 32
	call	*%rsi
	ud2
	.cfi_endproc

#elif defined(ZERO)
/* One byte of padding, which would be decoded together with the push. */
routine	subject
	ret
	.cfi_endproc
	.byte	0
	.cfi_startproc
	save	%rbx
	mov	%rdi, %rbx
	restore	%rbx
	ret
	.cfi_endproc

#elif defined(MISLEADING)
/* For the survey to notice: a function's symbol on code that is entered with a frame. */
routine	subject
	.cfi_def_cfa_offset 32
	work
	ud2
	.cfi_endproc
#endif

	.section .note.GNU-stack, "", @progbits
