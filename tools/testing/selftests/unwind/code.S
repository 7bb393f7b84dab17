/* SPDX-License-Identifier: GPL-2.0 */
/* Code that tests copy to memory or to files, and write tables for.  See code.h. */
#include <sys/syscall.h>

#include "arch.h"
#include "code.h"

/* Makes system call @nr with the frame pointer cleared, so that no guess is possible. */
.macro call_kernel nr
	enter	CODE_FRAME
	save_extra (CODE_FRAME - 24)
	clear_fp
	clear_extra
	system_call \nr
	load_extra (CODE_FRAME - 24)
	leave_and_return CODE_FRAME
	.balign	64
.endm

.macro offset name, value
	.pushsection .data
	.balign	4
label \name
	.long	\value
	.popsection
.endm

	.section .rodata
	.balign	256
label side_code
1:	call_kernel SYS_getppid

	enter	CODE_FRAME
	save_extra (CODE_FRAME - 24)
	hide_sp_in_extra
	call_label 1b
	take_sp_from_extra
	load_extra (CODE_FRAME - 24)
	leave_and_return CODE_FRAME
	.balign	64

	call_kernel SYS_exit_group
	call_kernel SYS_execve

label jit_code
	enter	CODE_FRAME
	clear_fp
	system_call SYS_getppid
1:	load_result (CODE_FRAME - 8)
	leave_and_return CODE_FRAME
	.balign	CODE_SLOT
	offset	jit_after_syscall, (1b - jit_code)

label caller_code
	enter	(CODE_FRAME + CFA_BIAS)
	point_fp (CODE_FRAME + CFA_BIAS - 16)
	call_second_argument
1:	leave_and_return (CODE_FRAME + CFA_BIAS)
	.balign	CODE_SLOT
	offset	caller_after_call, (1b - caller_code)

label chain_code
	.set	frame, CODE_FRAME
	.rept	CHAIN_KINDS
1:	enter	frame
	call_label 3f
2:	leave_and_return frame
	.balign	CODE_SLOT
3:	enter	frame
	system_call SYS_getppid
4:	leave_and_return frame
	.balign	CODE_SLOT
	.set	frame, frame + 16
	.endr
	offset	chain_after_call, (2b - 1b)
	offset	chain_after_syscall, (4b - 3b)

	.text
function sample_with_forged_return
	enter	CODE_FRAME
	describe_frame DWARF_SP, CODE_FRAME
	save_extra 0
	load_extra (CODE_FRAME - 8)
	forge	(CODE_FRAME - 8), 1f
	system_call SYS_getppid
1:	save_extra (CODE_FRAME - 8)
	load_extra 0
	leave_and_return CODE_FRAME
end_function sample_with_forged_return
