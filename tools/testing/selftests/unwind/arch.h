/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tests need to know of an architecture, in C and in assembly.  The macro "enter
 * SIZE" makes the same frame on every architecture.  The caller's stack pointer is SIZE
 * bytes above the new one.  Just below it lies the return address, and below that the saved
 * frame pointer.  The frame has no save area for a C callee.  The "extra" register is one
 * callee-saved register other than the frame pointer.
 */
#ifndef SELFTESTS_UNWIND_ARCH_H
#define SELFTESTS_UNWIND_ARCH_H

#if defined(__x86_64__)
#include "x86_64/defs.h"
#elif defined(__aarch64__)
#include "arm64/defs.h"
#elif defined(__s390x__)
#include "s390x/defs.h"
#endif

#ifdef __ASSEMBLER__
#include "arch.inc"
#else

/* Makes a system call inline.  Before the call, sets *@pc to the address after it. */
static inline __attribute__((__always_inline__))
long syscall6_at(void **pc, long nr, long a, long b, long c, long d, long e, long f)
{
	register long result asm(REG_SYSCALL_RESULT), number asm(REG_SYSCALL_NR) = nr;
	register long first asm(REG_SYSCALL_A) = a, second asm(REG_SYSCALL_B) = b;
	register long third asm(REG_SYSCALL_C) = c, fourth asm(REG_SYSCALL_D) = d;
	register long fifth asm(REG_SYSCALL_E) = e, sixth asm(REG_SYSCALL_F) = f;
	void *word;

	asm volatile(ASM_ADDRESS("1f") ASM_STORE("%[pc]") ASM_SYSCALL "1:"
		     : "=r" (result), [word] "=&r" (word), [pc] "=m" (*pc)
		     : "r" (number), "r" (first), "r" (second), "r" (third), "r" (fourth),
		       "r" (fifth), "r" (sixth)
		     : SYSCALL_CLOBBERS);
	return result;
}

#define syscall_at(pc, nr, a, b, c, d)	syscall6_at(pc, nr, a, b, c, d, 0, 0)

/* Sets *@pc to the address of a store instruction, which then sets *@byte to 1. */
static inline __attribute__((__always_inline__)) void store_at(void **pc, char *byte)
{
	void *word;

	asm volatile(ASM_ADDRESS("1f") ASM_STORE("%[pc]") "1:" ASM_SET_BYTE
		     : [word] "=&r" (word), [pc] "=m" (*pc), [byte] BYTE_OPERAND(*byte)
		     : [one] "r" (1) : "memory");
}

#endif /* __ASSEMBLER__ */
#endif /* SELFTESTS_UNWIND_ARCH_H */
