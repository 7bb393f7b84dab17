/* SPDX-License-Identifier: GPL-2.0 */
/* The constants of this architecture. See arch.h and x86_64/defs.h. */
#define SFRAME_ABI		2
#define DWARF_EXTRA		19
#define DWARF_FP		29
#define DWARF_RA		30
#define DWARF_SP		31
#define CFA_BIAS		0
#define CFA_SCALE		1
#define HAS_LINK_REGISTER	1
#define HAS_FRAME_POINTERS	1
#define STEP_PASSES_TARGET	0
#define SYSCALL_SIZE		4

#ifdef __ASSEMBLER__
#include "macros.inc"
#else

#define REG_FP			"x29"
#define REG_SYSCALL_NR		"x8"
#define REG_SYSCALL_RESULT	"x0"
#define REG_SYSCALL_A		"x0"
#define REG_SYSCALL_B		"x1"
#define REG_SYSCALL_C		"x2"
#define REG_SYSCALL_D		"x3"
#define REG_SYSCALL_E		"x4"
#define REG_SYSCALL_F		"x5"
#define SYSCALL_CLOBBERS	"memory"
#define BYTE_OPERAND(byte)	"=Q" (byte)

#define ASM_ADDRESS(label)	"adr %[word], " label "\n"
#define ASM_STORE(to)		"str %[word], " to "\n"
#define ASM_SET_BYTE		"strb %w[one], %[byte]\n"
#define ASM_JUMP(label)		"b " label "\n"
#define ASM_SYSCALL		"svc #0\n"
#define ASM_NOP			"nop\n"
#define ASM_STEPPED		"add %[word], %[word], #1\n"

#define BREAKPOINT		{ 0x00, 0x00, 0x20, 0xd4 }
#define KERNEL_TEXT		0xffff000000000000
#define KERNEL_GETPPID		"__arm64_sys_getppid"
#define KERNEL_SYSCALL_ENTRY	"do_el0_svc"
#define VDSO_NAME		"linux-vdso.so.1"
#define VDSO_CLOCK_GETTIME	"__kernel_clock_gettime"

#define REGS_WORDS		34
#define REGS_THIRD		2
#define REGS_PC			32
#define REGS_SP			31
#define REGS_LINK		30
#define REGS_SYSCALL		8

#define context_pc(context)	((context)->uc_mcontext.pc)

#endif /* __ASSEMBLER__ */
