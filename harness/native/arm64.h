/* SPDX-License-Identifier: GPL-2.0 */
/* The names that arm64's part of the walk needs.  Signal frames are not laid out as real ones. */
#define AARCH64_INSN_SIZE		4
#define aarch64_insn_gen_nop()		0xd503201f
#define aarch64_insn_is_adrp(insn)	(((insn) >> 24 & 0x9f) == 0x90)
#define aarch64_insn_is_bl(insn)	((insn) >> 26 == 0x25)
#define aarch64_insn_is_blr(insn)	((insn) >> 16 == 0xd63f)
#define aarch64_insn_is_blr_auth(insn)	((insn) >> 16 == 0xd73f)
#define aarch64_insn_is_ret(insn)	((insn) == 0xd65f03c0)
#define aarch64_insn_is_ret_auth(insn)	((insn) == 0xd65f0bff)

/* Small, so that a made-up stack can hold it. */
#define FPSIMD_MAGIC			0x3f00

#define vabits_actual			47
#define system_supports_mte()		false
#define read_sysreg_s(reg)		0
#define SET_PSTATE_TCO(value)		""

#define compat_user_mode(regs)		((regs)->pstate & 1)
#define instruction_pointer(regs)	((regs)->pc)
#define user_stack_pointer(regs)	((regs)->sp)

struct pt_regs {
	unsigned long	regs[31], sp, pc, pstate;
};

#define user_pt_regs			pt_regs
#define sigcontext			native_sigcontext
#define ucontext			native_ucontext
#define siginfo_t			long

struct sigcontext {
	unsigned long	regs[31], sp, pc, pstate, __reserved[2];
};

struct ucontext {
	struct sigcontext	uc_mcontext;
};
