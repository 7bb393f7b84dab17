/* SPDX-License-Identifier: GPL-2.0 */
/* The handwritten frames of this architecture. x86_64/frames.S explains the common ones. */
#include <asm/unistd.h>

#include "../arch.h"

label call_with_fp
	stp	x29, x30, [sp, #-16]!
	mov	x29, x1
	blr	x0
label call_with_fp_return
	ldp	x29, x30, [sp], #16
	ret

/*
 * This sigreturn call comes right before framed(), so a task inside the call has the same pc as
 * a task at the start of framed().  The walk must tell the two apart.
 */
	system_call __NR_rt_sigreturn
label framed
	hint	#34			/* bti c */
label framed_push
	stp	x29, x30, [sp, #-32]!
label framed_set
	mov	x29, sp
label framed_body
	ldp	x29, x30, [sp], #32
label framed_ret
	ret

/* This function ends like a PLT entry, but unlike one it has made a call. */
label jumps_by_x17
	stp	x29, x30, [sp, #-32]!
	mov	x29, sp
	bl	1f
1:	adr	x17, framed_ret
label jumps_by_x17_pop
	ldp	x29, x30, [sp], #32
	br	x17

label enter_fiber
	stp	x29, x30, [sp, #-16]!
	mov	x29, x1
	adr	x30, fiber_exit
	br	x0
	nop
label fiber_exit
	ldp	x29, x30, [sp], #16
	ret

	.cfi_startproc
	describe_frame DWARF_SP, 16
	ret
	.cfi_endproc
label bare_restorer
	system_call __NR_rt_sigreturn

function start_thread
	mov	x1, x0
	mov	x0, #0x4900
	mov	x9, #__NR_getppid
	system_call __NR_clone
	cbnz	x0, 1f
	mov	x8, x9
	svc	#0
label start_thread_trigger
	system_call __NR_exit
1:	ret
end_function start_thread

/* A signal handler with no table, whose frame is larger than its frame record. */
label call_without_table
	stp	x29, x30, [sp, #-96]!
	mov	x29, sp
	adrp	x9, leaf
	add	x9, x9, :lo12:leaf
	blr	x9
	ldp	x29, x30, [sp], #96
	ret

/* Makes system call x0 from a frame like Go's, whose record starts below the stack pointer. */
label call_like_go
	str	x30, [sp, #-32]!
	stur	x29, [sp, #-8]
	sub	x29, sp, #8
	mov	x8, x0
	svc	#0
label call_like_go_trigger
	ldp	x29, x30, [sp, #-8]
	add	sp, sp, #32
	ret

/* Calls *x0 with a tag in its stack pointer, its frame pointer and its return address. */
function call_tagged
	stp	x29, x30, [sp, #-16]!
	mov	x9, #0x2a << 56
	add	x29, sp, x9
	describe_frame DWARF_FP, 16
	add	sp, sp, x9
	adr	x30, 1f
	orr	x30, x30, x9
	br	x0
label call_tagged_return
1:	mov	x9, #0x2a << 56
	sub	sp, sp, x9
	ldp	x29, x30, [sp], #16
	ret
end_function call_tagged
