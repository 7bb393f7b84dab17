/* SPDX-License-Identifier: GPL-2.0 */
/* The handwritten frames of step_prog. x86_64/step.S explains the common ones. */
#include <asm/unistd.h>

#include "../arch.h"

.macro grow bytes
	sub	sp, sp, #\bytes
	.cfi_adjust_cfa_offset \bytes
.endm

function step_breakpoint
	system_call __NR_getpid
	mov	x1, #5			/* SIGTRAP */
	system_call __NR_kill
	nop
	ret
end_function step_breakpoint

function step_exit
	system_call __NR_exit_group
end_function step_exit

function step_many_rows
	.rept	40
	grow	16
	.endr
	.rept	40
	grow	-16
	.endr
	ret
end_function step_many_rows

function step_long
	grow	16
	b	1f
	.skip	70000
1:	grow	32
	grow	-48
	ret
end_function step_long

function step_cfa_in_register
	mov	x9, sp
	.cfi_def_cfa_register x9
	sub	sp, sp, #208
	mov	sp, x9
	.cfi_def_cfa_register sp
	ret
end_function step_cfa_in_register

function step_ra_in_register
	mov	x15, x30
	.cfi_register x30, x15
	mov	x30, #0
	ret	x15
end_function step_ra_in_register

/* Only the return address is saved. */
function step_no_record
	str	x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_offset x30, -16
	bl	step_many_rows
	ldr	x30, [sp], #16
	.cfi_restore x30
	.cfi_adjust_cfa_offset -16
	ret
end_function step_no_record

function step_outermost
	.cfi_undefined x30
	str	x30, [sp, #-16]!
	blr	x0
	ldr	x30, [sp], #16
	ret
end_function step_outermost

function step_handwritten
	stp	x29, x30, [sp, #-16]!
	describe_frame DWARF_SP, 16
	mov	x29, sp
	.cfi_def_cfa_register x29
	bl	step_no_record
	bl	step_long
	bl	step_cfa_in_register
	bl	step_ra_in_register
	bl	step_outermost
	ldp	x29, x30, [sp], #16
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa sp, 0
	ret
end_function step_handwritten
