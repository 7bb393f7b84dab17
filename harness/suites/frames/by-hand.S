/* SPDX-License-Identifier: GPL-2.0 */
	.text

#ifdef __x86_64__
/* Only its last row has a frame. */
	.type	before_trap, @function
before_trap:
	.cfi_startproc
	sub	$72, %rsp
	.cfi_adjust_cfa_offset 72
	hlt
	.cfi_endproc
	.size	before_trap, . - before_trap

	.globl	trap_at_entry
	.type	trap_at_entry, @function
trap_at_entry:
	.cfi_startproc
	ud2
	ret
	.cfi_endproc
	.size	trap_at_entry, . - trap_at_entry

/* It has no CFI.  Calls *%rdi with %rsi in %rbp. */
	.globl	overwrite_fp
	.type	overwrite_fp, @function
	.p2align 4
overwrite_fp:
	push	%rbx
	push	%rbp
	sub	$24, %rsp
	mov	%rsi, %rbp
	call	*%rdi
	add	$24, %rsp
	pop	%rbp
	pop	%rbx
	ret
	.size	overwrite_fp, . - overwrite_fp
#else
	.globl	trap_at_entry
	.type	trap_at_entry, @function
trap_at_entry:
	.cfi_startproc
#ifdef __aarch64__
	udf	#0
	ret
#else
	.short	0
	br	%r14
#endif
	.cfi_endproc
	.size	trap_at_entry, . - trap_at_entry
#endif

	.section .note.GNU-stack, "", @progbits
