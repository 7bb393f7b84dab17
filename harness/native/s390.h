/* SPDX-License-Identifier: GPL-2.0 */
/* The names that s390's part of the walk needs.  Signal frames are not laid out as real ones. */
#define NUM_GPRS			16
#define PSW_MASK_EA			0x1000
#define KERNEL_VXR_V0V7			1
#define __NR_sigreturn			119
#define __SIGNAL_FRAMESIZE		16
#define vdso_offset_restart_syscall	0

#define fpu_std(nr, to)			barrier()
#define instruction_pointer(regs)	((regs)->psw.addr)
#define user_stack_pointer(regs)	((regs)->gprs[15])

#define freg_t				struct freg
#define _sigregs			struct sigcontext
#define sigcontext			native_sigcontext
#define siginfo_t			long

struct pt_regs {
	struct {
		unsigned long	mask, addr;
	} psw;
	unsigned long		gprs[NUM_GPRS];
};

struct freg {
	u64	ui;
};

struct sigcontext {
	struct pt_regs	regs;
	struct {
		u64	fprs[8];
	} fpregs;
};

struct ucontext_extended {
	struct sigcontext	uc_mcontext;
};

struct stack_frame_user {
	unsigned long	back_chain, empty[5], gprs[10];
};
