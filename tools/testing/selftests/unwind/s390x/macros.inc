/* SPDX-License-Identifier: GPL-2.0 */
/* The assembler macros of this architecture. See arch.h and x86_64/macros.inc. */

.macro enter size
	aghi	%r15, -(\size)
	stg	%r11, (\size) - 16(%r15)
	stg	%r14, (\size) - 8(%r15)
.endm

.macro leave_and_return size
	lg	%r11, (\size) - 16(%r15)
	lg	%r14, (\size) - 8(%r15)
	aghi	%r15, \size
	br	%r14
.endm

.macro return
	br	%r14
.endm

.macro save_extra offset
	stg	%r12, \offset(%r15)
.endm

.macro load_extra offset
	lg	%r12, \offset(%r15)
.endm

.macro clear_fp
	lghi	%r11, 0
.endm

.macro clear_extra
	lghi	%r12, 0
.endm

.macro point_fp offset
	la	%r11, \offset(%r15)
.endm

.macro hide_sp_in_extra
	lgr	%r12, %r15
	aghi	%r15, -64
.endm

.macro take_sp_from_extra
	lgr	%r15, %r12
.endm

.macro system_call nr
	svc	\nr
.endm

.macro system_call_keeping_arguments nr
	lgr	%r0, %r2
	svc	\nr
.endm

.macro take_back_arguments
	lgr	%r2, %r0
.endm

.macro call_label target
	bras	%r14, \target
.endm

.macro call_second_argument
	basr	%r14, %r3
.endm

.macro load_result offset
	lg	%r2, \offset(%r15)
.endm

.macro forge offset, address
	ltgr	%r2, %r2
	jz	9f
	larl	%r2, \address
	oihh	%r2, 0x8000
	stg	%r2, \offset(%r15)
9:
.endm

.macro swap_sp_and_fp_with_arguments
	lgr	%r1, %r15
	lgr	%r15, %r2
	lgr	%r2, %r1
	lgr	%r1, %r11
	lgr	%r11, %r3
	lgr	%r3, %r1
.endm
