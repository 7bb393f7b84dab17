/* SPDX-License-Identifier: GPL-2.0 */
/*
 * void NAME(unsigned long sp, unsigned long fp) causes a sample, with any values
 * in those registers, at the instruction NAME_pc.  NAME_return passes for a return
 * address, and has the same rule.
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

	/* Each has a frame of two words: a frame pointer and a return address. */
	trigger_with frame_at_sp, DWARF_SP
	trigger_with frame_at_fp, DWARF_FP
	trigger_with frame_without_rule
