/* SPDX-License-Identifier: GPL-2.0 */
/* The assembler macros of this architecture. See arch.h and x86_64/macros.inc. */

.macro enter size
	sub	sp, sp, #\size
	stp	x29, x30, [sp, #(\size) - 16]
.endm

.macro leave_and_return size
	ldp	x29, x30, [sp, #(\size) - 16]
	add	sp, sp, #\size
	ret
.endm

.macro return
	ret
.endm

.macro save_extra offset
	str	x19, [sp, #\offset]
.endm

.macro load_extra offset
	ldr	x19, [sp, #\offset]
.endm

.macro clear_fp
	mov	x29, #0
.endm

.macro clear_extra
	mov	x19, #0
.endm

.macro point_fp offset
	add	x29, sp, #\offset
.endm

.macro hide_sp_in_extra
	mov	x19, sp
	sub	sp, sp, #64
.endm

.macro take_sp_from_extra
	mov	sp, x19
.endm

.macro system_call nr
	mov	x8, #\nr
	svc	#0
.endm

.macro system_call_keeping_arguments nr
	mov	x10, x0
	system_call \nr
.endm

.macro take_back_arguments
	mov	x0, x10
.endm

.macro call_label target
	bl	\target
.endm

.macro call_second_argument
	blr	x1
.endm

.macro load_result offset
	ldr	x0, [sp, #\offset]
.endm

.macro forge offset, address
	cbz	x0, 9f
	adr	x0, \address
	mvn	x0, x0
	str	x0, [sp, #\offset]
9:
.endm

.macro swap_sp_and_fp_with_arguments
	mov	x9, sp
	mov	sp, x0
	mov	x0, x9
	mov	x9, x29
	mov	x29, x1
	mov	x1, x9
.endm
