/* SPDX-License-Identifier: GPL-2.0 */
/* The handwritten frames of step_prog. x86_64/step.S explains the common ones. */
#include <asm/unistd.h>

#include "../arch.h"

.macro grow bytes
	aghi	%r15, -(\bytes)
	.cfi_adjust_cfa_offset \bytes
.endm

/* libdw takes the stack pointer to be unchanged unless it is told. */
.macro function_with_frame name
function \name
	.cfi_val_offset %r15, -160
.endm

function step_breakpoint
	svc	__NR_getpid
	lghi	%r3, 5			/* SIGTRAP */
	svc	__NR_kill
	nopr
	br	%r14
end_function step_breakpoint

function step_exit
	nopr
	svc	__NR_exit_group
end_function step_exit

function_with_frame step_many_rows
	.rept	40
	grow	8
	.endr
	.rept	40
	grow	-8
	.endr
	br	%r14
end_function step_many_rows

function_with_frame step_long
	grow	8
	jg	1f
	.skip	70000
1:	grow	16
	grow	-24
	br	%r14
end_function step_long

function_with_frame step_cfa_in_register
	lgr	%r1, %r15
	.cfi_def_cfa_register %r1
	aghi	%r15, -200
	lgr	%r15, %r1
	.cfi_def_cfa_register %r15
	br	%r14
end_function step_cfa_in_register

function step_ra_in_register
	lgr	%r4, %r14
	.cfi_register %r14, %r4
	lghi	%r14, 0
	br	%r4
end_function step_ra_in_register

/* Saves r11 and r14 in floating-point registers, as gcc does in leaf functions. */
function step_saved_in_fprs
	ldgr	%f0, %r11
	.cfi_register %r11, %f0
	ldgr	%f6, %r14
	.cfi_register %r14, %f6
	lghi	%r11, 0
	lghi	%r14, 0
	lgdr	%r11, %f0
	.cfi_restore %r11
	lgdr	%r14, %f6
	.cfi_restore %r14
	br	%r14
end_function step_saved_in_fprs

/* Only r11 is saved, so the row has a word of padding in place of the return address. */
function step_fp_alone
	stg	%r11, 88(%r15)
	.cfi_offset %r11, -72
	lghi	%r11, 0
	lg	%r11, 88(%r15)
	.cfi_restore %r11
	br	%r14
end_function step_fp_alone

function step_outermost
	.cfi_undefined %r14
	stmg	%r14, %r15, 112(%r15)
	aghi	%r15, -160
	basr	%r14, %r2
	lmg	%r14, %r15, 272(%r15)
	br	%r14
end_function step_outermost

function step_handwritten
	stmg	%r11, %r15, 88(%r15)
	.cfi_offset %r11, -72
	.cfi_offset %r14, -48
	.cfi_offset %r15, -40
	grow	160
	lgr	%r11, %r15
	.cfi_def_cfa_register %r11
	brasl	%r14, step_many_rows
	brasl	%r14, step_long
	brasl	%r14, step_cfa_in_register
	brasl	%r14, step_ra_in_register
	brasl	%r14, step_saved_in_fprs
	brasl	%r14, step_fp_alone
	brasl	%r14, step_outermost
	lmg	%r11, %r15, 248(%r11)
	.cfi_restore %r11
	.cfi_restore %r14
	.cfi_restore %r15
	.cfi_def_cfa %r15, 160
	br	%r14
end_function step_handwritten
