/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tests need of an architecture, in C and in assembly.
 *
 * The macro "enter SIZE" makes the same frame on each: the caller's stack pointer is SIZE
 * above, with the return address just below that, and then the frame pointer.  It has no
 * room for what a C callee saves.  The "extra" register is one that a callee preserves.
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

/* Makes a system call in line.  Sets *@pc first, to the address after it. */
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

/* Sets *@byte to 1, and before that *@pc to the instruction that does. */
static inline __attribute__((__always_inline__)) void store_at(void **pc, char *byte)
{
	void *word;

	asm volatile(ASM_ADDRESS("1f") ASM_STORE("%[pc]") "1:" ASM_SET_BYTE
		     : [word] "=&r" (word), [pc] "=m" (*pc), [byte] BYTE_OPERAND(*byte)
		     : [one] "r" (1) : "memory");
}

#endif /* __ASSEMBLER__ */
#endif /* SELFTESTS_UNWIND_ARCH_H */
