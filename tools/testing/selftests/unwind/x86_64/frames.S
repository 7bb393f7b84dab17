/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of core/frames.h that a compiler does not make.  Most have no table. */
#include <asm/unistd.h>

#include "../arch.h"

/* Calls *%rdi with %rsi in %rbp. */
label call_with_fp
	push	%rbp
	mov	%rsi, %rbp
	call	*%rdi
label call_with_fp_return
	pop	%rbp
	ret

/* Calls *%rdi with no frame of its own. */
label call_frameless
	.cfi_startproc
	call	*%rdi
label call_frameless_return
	ret
	.cfi_endproc

/* A function with a frame pointer and no table, and a label at each instruction. */
label framed
	endbr64
label framed_push
	push	%rbp
label framed_set
	mov	%rsp, %rbp
label framed_body
	pop	%rbp
label framed_ret
	ret

/* Enters *%rdi as a fiber is entered: with a return address that no call has left. */
label enter_fiber
	push	%rbp
	mov	%rsi, %rbp
	lea	fiber_exit(%rip), %rax
	push	%rax
	push	%rax
	push	%rax
	jmp	*%rdi
	.skip	8, 0x90
label fiber_exit
	add	$16, %rsp
	pop	%rbp
	ret

/*
 * A signal trampoline with no table.  The function before it has a rule, which a careless
 * walk would apply to the signal's context.
 */
	.cfi_startproc
	ret
	.cfi_endproc
label bare_restorer
	mov	$__NR_rt_sigreturn, %eax
	syscall

/* Starts a thread on the stack %rdi.  The thread causes a sample right after clone(). */
label start_thread
	.cfi_startproc
	mov	%rdi, %rsi
	mov	$0x4900, %edi		/* CLONE_VM | CLONE_SIGHAND | CLONE_VFORK */
	mov	$__NR_clone, %eax
	syscall
	test	%eax, %eax
	jnz	1f
	mov	$__NR_getppid, %al
	syscall
label start_thread_trigger
	mov	$__NR_exit, %eax
	syscall
1:	ret
	.cfi_endproc
