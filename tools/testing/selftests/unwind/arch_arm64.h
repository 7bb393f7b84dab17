/* SPDX-License-Identifier: GPL-2.0 */
/* See arch.h, and arch_x86_64.h for comments. */
#define SFRAME_ABI		2
#define DWARF_EXTRA		19
#define DWARF_FP		29
#define DWARF_RA		30
#define DWARF_SP		31
#define CFA_BIAS		0
#define CFA_SCALE		1
#define HAS_LINK_REGISTER	1
#define HAS_FRAME_POINTERS	1
#define SYSCALL_SIZE		4

#ifdef __ASSEMBLER__

.macro enter size
	sub	sp, sp, #\size
	stp	x29, x30, [sp, #(\size) - 16]
.endm

.macro leave_and_return size
	ldp	x29, x30, [sp, #(\size) - 16]
	add	sp, sp, #\size
	ret
.endm

.macro return
	ret
.endm

.macro save_extra offset
	str	x19, [sp, #\offset]
.endm

.macro load_extra offset
	ldr	x19, [sp, #\offset]
.endm

.macro clear_fp
	mov	x29, #0
.endm

.macro clear_extra
	mov	x19, #0
.endm

.macro point_fp offset
	add	x29, sp, #\offset
.endm

.macro hide_sp_in_extra
	mov	x19, sp
	sub	sp, sp, #64
.endm

.macro take_sp_from_extra
	mov	sp, x19
.endm

.macro system_call nr
	mov	x8, #\nr
	svc	#0
.endm

.macro system_call_keeping_arguments nr
	mov	x10, x0
	system_call \nr
.endm

.macro take_back_arguments
	mov	x0, x10
.endm

.macro call_label target
	bl	\target
.endm

.macro call_second_argument
	blr	x1
.endm

.macro load_result offset
	ldr	x0, [sp, #\offset]
.endm

.macro forge offset, address
	cbz	x0, 9f
	adr	x0, \address
	mvn	x0, x0
	str	x0, [sp, #\offset]
9:
.endm

.macro swap_sp_and_fp_with_arguments
	mov	x9, sp
	mov	sp, x0
	mov	x0, x9
	mov	x9, x29
	mov	x29, x1
	mov	x1, x9
.endm

#else /* !__ASSEMBLER__ */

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
#define BYTE_OPERAND		"=Q"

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
