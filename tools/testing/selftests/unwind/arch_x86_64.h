/* SPDX-License-Identifier: GPL-2.0 */
/* See arch.h. */
#define SFRAME_ABI		3
#define DWARF_EXTRA		3
#define DWARF_FP		6
#define DWARF_SP		7
#define DWARF_RA		16
#define CFA_BIAS		0
#define CFA_SCALE		1
#define HAS_LINK_REGISTER	0
#define HAS_FRAME_POINTERS	1
#define SYSCALL_SIZE		2

#ifdef __ASSEMBLER__

.macro enter size
	push	%rbp
	{disp32} lea 16 - (\size)(%rsp), %rsp
.endm

.macro leave_and_return size
	{disp32} lea (\size) - 16(%rsp), %rsp
	pop	%rbp
	ret
.endm

.macro return
	ret
.endm

.macro save_extra offset
	mov	%rbx, \offset(%rsp)
.endm

.macro load_extra offset
	mov	\offset(%rsp), %rbx
.endm

.macro clear_fp
	xor	%ebp, %ebp
.endm

.macro clear_extra
	xor	%ebx, %ebx
.endm

.macro point_fp offset
	lea	\offset(%rsp), %rbp
.endm

.macro hide_sp_in_extra
	mov	%rsp, %rbx
	sub	$64, %rsp
.endm

.macro take_sp_from_extra
	mov	%rbx, %rsp
.endm

.macro system_call nr
	mov	$\nr, %eax
	syscall
.endm

/* The first two arguments are back in place after the two of these. */
.macro system_call_keeping_arguments nr
	system_call \nr
.endm

.macro take_back_arguments
.endm

.macro call_label target
	call	\target
.endm

.macro call_second_argument
	call	*%rsi
.endm

.macro load_result offset
	mov	\offset(%rsp), %rax
.endm

/* Puts the complement of an address on the stack, if the first argument is not 0. */
.macro forge offset, address
	test	%rdi, %rdi
	jz	9f
	lea	\address(%rip), %rdi
	not	%rdi
	mov	%rdi, \offset(%rsp)
9:
.endm

.macro swap_sp_and_fp_with_arguments
	xchg	%rdi, %rsp
	xchg	%rsi, %rbp
.endm

#else /* !__ASSEMBLER__ */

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
#define BYTE_OPERAND		"=m"

#define ASM_ADDRESS(label)	"lea " label "(%%rip), %[word]\n"
#define ASM_STORE(to)		"mov %[word], " to "\n"
#define ASM_SET_BYTE		"movb %b[one], %[byte]\n"
#define ASM_JUMP(label)		"jmp " label "\n"
#define ASM_SYSCALL		"syscall\n"
#define ASM_NOP			"nop\n"
/* One that uprobes cannot emulate */
#define ASM_STEPPED		"add $1, %[word]\n"

#define BREAKPOINT		{ 0xcc }
#define KERNEL_TEXT		0xffffffff80000000
#define KERNEL_GETPPID		"__x64_sys_getppid"
#define KERNEL_SYSCALL_ENTRY	"do_syscall_64"
#define VDSO_NAME		"linux-vdso.so.1"
#define VDSO_CLOCK_GETTIME	"__vdso_clock_gettime"

/* In NT_PRSTATUS */
#define REGS_WORDS		27
#define REGS_THIRD		12
#define REGS_PC			16
#define REGS_SP			19
#define REGS_SYSCALL		15

#define context_pc(context)	((context)->uc_mcontext.gregs[REG_RIP])

#endif /* __ASSEMBLER__ */
