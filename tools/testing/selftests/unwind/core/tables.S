/* SPDX-License-Identifier: GPL-2.0 */
/*
 * void NAME(unsigned long sp, unsigned long fp) causes a sample at the instruction NAME_pc,
 * with the given values in the stack and frame pointers.  NAME_return follows a call
 * instruction, so it is a plausible return address, and it has the same rule.
 */
#include <asm/unistd.h>

#include "../arch.h"

.macro trigger_with name, base
label \name
	.ifnb	\base
	.cfi_startproc
	describe_frame \base, 16
	.endif
	swap_sp_and_fp_with_arguments
	system_call_keeping_arguments __NR_getppid
label \name\()_pc
	take_back_arguments
	swap_sp_and_fp_with_arguments
	return
	call_second_argument
label \name\()_return
	call_second_argument
	.ifnb	\base
	.cfi_endproc
	.endif
.endm

	/* Each function's frame is two words: a frame pointer and a return address. */
	trigger_with frame_at_sp, DWARF_SP
	trigger_with frame_at_fp, DWARF_FP
	trigger_with frame_without_rule
