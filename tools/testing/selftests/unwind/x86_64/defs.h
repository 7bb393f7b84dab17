/* SPDX-License-Identifier: GPL-2.0 */
/* The constants of x86-64.  See arch.h. */

/* The ABI identifier in an SFrame header, and the DWARF numbers of registers. */
#define SFRAME_ABI		3
#define DWARF_EXTRA		3
#define DWARF_FP		6
#define DWARF_SP		7
#define DWARF_RA		16
/* How far a table's CFA is above the caller's stack pointer, and the unit of its offsets. */
#define CFA_BIAS		0
#define CFA_SCALE		1
/* Whether a call leaves the return address in a register. */
#define HAS_LINK_REGISTER	0
/* Whether the kernel can make a frame-pointer guess. */
#define HAS_FRAME_POINTERS	1
/* Whether one single step may run both a branch and its target. */
#define STEP_PASSES_TARGET	0
/* The length of the system call instruction. */
#define SYSCALL_SIZE		2

#ifdef __ASSEMBLER__
#include "macros.inc"
#else

#define REG_FP			"rbp"
#define REG_SYSCALL_NR		"rax"
#define REG_SYSCALL_RESULT	"rax"
#define REG_SYSCALL_A		"rdi"
#define REG_SYSCALL_B		"rsi"
#define REG_SYSCALL_C		"rdx"
#define REG_SYSCALL_D		"r10"
#define REG_SYSCALL_E		"r8"
#define REG_SYSCALL_F		"r9"
#define SYSCALL_CLOBBERS	"rcx", "r11", "memory"
#define BYTE_OPERAND(byte)	"=m" (byte)

/* Pieces of inline assembly, which use the operands %[word], %[byte] and %[one]. */
#define ASM_ADDRESS(label)	"lea " label "(%%rip), %[word]\n"
#define ASM_STORE(to)		"mov %[word], " to "\n"
#define ASM_SET_BYTE		"movb %b[one], %[byte]\n"
#define ASM_JUMP(label)		"jmp " label "\n"
#define ASM_SYSCALL		"syscall\n"
#define ASM_NOP			"nop\n"
/* An instruction that uprobes cannot emulate, and so must single-step. */
#define ASM_STEPPED		"add $1, %[word]\n"

#define BREAKPOINT		{ 0xcc }
#define KERNEL_TEXT		0xffffffff80000000
#define KERNEL_GETPPID		"__x64_sys_getppid"
#define KERNEL_SYSCALL_ENTRY	"do_syscall_64"
#define VDSO_NAME		"linux-vdso.so.1"
#define VDSO_CLOCK_GETTIME	"__vdso_clock_gettime"

/* The size of the NT_PRSTATUS register set in words, and indexes into that set. */
#define REGS_WORDS		27
#define REGS_THIRD		12
#define REGS_PC			16
#define REGS_SP			19
#define REGS_SYSCALL		15

#define context_pc(context)	((context)->uc_mcontext.gregs[REG_RIP])

#endif /* __ASSEMBLER__ */
