/* SPDX-License-Identifier: GPL-2.0 */
/* See stock_subject.h.  Both the frame pointers and the CFI lead back to the old stack. */
#include "../arch.h"

function call_on_stack
#if defined(__x86_64__)
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset DWARF_FP, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register DWARF_FP
	mov	%rsi, %rsp
	call	*%rdi
	leave
	.cfi_def_cfa DWARF_SP, 8
	ret
#elif defined(__aarch64__)
	stp	x29, x30, [sp, #-16]!
	describe_frame DWARF_SP, 16
	mov	x29, sp
	.cfi_def_cfa_register DWARF_FP
	mov	sp, x1
	blr	x0
	mov	sp, x29
	ldp	x29, x30, [sp], #16
	ret
#elif defined(__s390x__)
	stmg	%r11, %r15, 88(%r15)
	.cfi_offset DWARF_FP, 88 - CFA_BIAS
	.cfi_offset DWARF_RA, 112 - CFA_BIAS
	.cfi_offset DWARF_SP, 120 - CFA_BIAS
	lgr	%r11, %r15
	.cfi_def_cfa_register DWARF_FP
	aghi	%r3, -CFA_BIAS
	stg	%r11, 0(%r3)
	lgr	%r15, %r3
	basr	%r14, %r2
	lmg	%r11, %r15, 88(%r11)
	br	%r14
#endif
end_function call_on_stack

#ifdef __aarch64__
/*
 * widen_frame() imitates a signal frame that has an "extra context", which arm64 adds when the
 * registers do not fit in the usual space.  A real one needs long SVE vectors or SME, which few
 * CPUs have.  All that a walk sees of it is a greater distance from the signal frame to the
 * frame record above.  So move the signal frame down by EXTRA bytes, where sigreturn will find
 * it just as well.
 */
#define EXTRA	2048

function widen_frame
	sub	sp, sp, #EXTRA
	mov	x9, sp
1:	ldr	x10, [x9, #EXTRA]
	str	xzr, [x9, #EXTRA]
	str	x10, [x9], #8
	add	x10, x9, #EXTRA
	cmp	x10, x29
	b.lo	1b
	b	take_step
end_function widen_frame
#endif
