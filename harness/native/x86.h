/* SPDX-License-Identifier: GPL-2.0 */
/* The names that x86's part of the walk needs.  Signal frames are not laid out as real ones. */
#define CONFIG_IA32_EMULATION	1
#define __USER32_CS		0x23
#define __USER_DS		0x2b

#define user_64bit_mode(regs)	((regs)->cs != __USER32_CS)
#define instruction_pointer(regs) ((regs)->ip)
#define user_stack_pointer(regs) ((regs)->sp)

struct pt_regs {
	unsigned long	ip, sp, bp, ax, bx, cx, dx, si, di;
	unsigned long	r8, r9, r10, r11, r12, r13, r14, r15, cs, ss, err;
};

#define sigcontext		pt_regs
#define ucontext		native_ucontext

struct ucontext {
	unsigned long		uc_flags;
	struct sigcontext	uc_mcontext;
};

struct sigcontext_32 {
	u32	ip, sp, bp;
	u16	cs, ss;
};

struct sigframe_ia32 {
	u32			pretcode, sig;
	struct sigcontext_32	sc;
};

struct rt_sigframe_ia32 {
	u32	pretcode;
	struct {
		struct sigcontext_32 uc_mcontext;
	} uc;
};
