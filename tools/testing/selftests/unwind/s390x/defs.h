/* SPDX-License-Identifier: GPL-2.0 */
/* The constants of this architecture. See arch.h and x86_64/defs.h. */
#define SFRAME_ABI		4
#define DWARF_FP		11
#define DWARF_EXTRA		12
#define DWARF_RA		14
#define DWARF_SP		15
#define CFA_BIAS		160
#define CFA_SCALE		8
#define HAS_LINK_REGISTER	1
#define HAS_FRAME_POINTERS	0
#define HAS_BACK_CHAIN
#define URETPROBE_CALLS_NOTIFIER
#define MMAP_ARGS_IN_MEMORY
#define STEP_PASSES_TARGET	1
#define SYSCALL_SIZE		2

#ifdef __ASSEMBLER__
#include "macros.inc"
#else

#define REG_FP			"r11"
#define REG_SYSCALL_NR		"r1"
#define REG_SYSCALL_RESULT	"r2"
#define REG_SYSCALL_A		"r2"
#define REG_SYSCALL_B		"r3"
#define REG_SYSCALL_C		"r4"
#define REG_SYSCALL_D		"r5"
#define REG_SYSCALL_E		"r6"
#define REG_SYSCALL_F		"r7"
#define SYSCALL_CLOBBERS	"memory"
#define BYTE_OPERAND(byte)	"=Q" (byte)

#define ASM_ADDRESS(label)	"larl %[word], " label "\n"
#define ASM_STORE(to)		"stg %[word], " to "\n"
#define ASM_SET_BYTE		"stc %[one], %[byte]\n"
#define ASM_JUMP(label)		"j " label "\n"
#define ASM_SYSCALL		"svc 0\n"
#define ASM_NOP			"nopr\n"
#define ASM_STEPPED		"aghi %[word], 1\n"

#define BREAKPOINT		{ 0x00, 0x01 }
#define KERNEL_TEXT		0x100000	/* in an address space of its own */
#define KERNEL_GETPPID		"__s390x_sys_getppid"
#define KERNEL_SYSCALL_ENTRY	"__do_syscall"
#define VDSO_NAME		"linux-vdso64.so.1"
#define VDSO_CLOCK_GETTIME	"__kernel_clock_gettime"

#define REGS_WORDS		27
#define REGS_THIRD		6
#define REGS_PC			1
#define REGS_LINK		16
#define REGS_SP			17
/* At the entry to a system call, r2 holds the call's number. */
#define REGS_SYSCALL		4

#define context_pc(context)	((context)->uc_mcontext.psw.addr)

#endif /* __ASSEMBLER__ */
