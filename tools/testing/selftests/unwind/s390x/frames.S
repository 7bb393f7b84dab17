/* SPDX-License-Identifier: GPL-2.0 */
/* The handwritten frames of this architecture. x86_64/frames.S explains the common ones. */
#include <asm/unistd.h>

#include "../arch.h"

label call_with_fp
	stmg	%r11, %r15, 88(%r15)
	aghi	%r15, -160
	lgr	%r11, %r3
	basr	%r14, %r2
label call_with_fp_return
	lmg	%r11, %r15, 248(%r15)
	br	%r14

	.cfi_startproc
	describe_frame DWARF_SP, 16
	br	%r14
	.cfi_endproc
label bare_restorer
	svc	__NR_rt_sigreturn

function start_thread
	lghi	%r3, 0x4900
	svc	__NR_clone
	ltgr	%r2, %r2
	bner	%r14
	svc	__NR_getppid
label start_thread_trigger
	svc	__NR_exit
end_function start_thread

/* Makes the system call %r2 while its return address is in f2, and its frame pointer in f4. */
function call_kernel_from_fprs
	lgr	%r1, %r2
	ldgr	%f2, %r14
	.cfi_register %r14, %f2
	ldgr	%f4, %r11
	.cfi_register %r11, %f4
	lghi	%r14, 0
	lghi	%r11, 0
	lghi	%r2, 0
	lghi	%r3, 0
	lghi	%r4, 0
	lghi	%r5, 0
	svc	0
label call_kernel_from_fprs_pc
	lgdr	%r11, %f4
	lgdr	%r14, %f2
	br	%r14
end_function call_kernel_from_fprs
