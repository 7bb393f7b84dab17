// SPDX-License-Identifier: GPL-2.0
/* What the walk of a user stack must know of s390.  See <linux/unwind_arch.h>. */
#include <linux/mm_types.h>
#include <linux/sched.h>
#include <linux/signal.h>
#include <linux/string.h>
#include <linux/unaligned.h>
#include <linux/unwind_arch.h>

#include <asm/fpu.h>
#include <asm/ptrace.h>
#include <asm/stacktrace.h>
#include <asm/ucontext.h>
#include <asm/unistd.h>
#include <asm/vdso-symbols.h>

#define DWARF_RA	14
#define DWARF_SP	15
#define DWARF_F0	16
/* A leaf function may save general registers in f0 to f7, which it need not preserve. */
#define NR_FPRS		8

#define SVC_SIZE	2
#define INSN_SVC(nr)	(0x0a00 | (nr))

/*
 * The offsets of the saved registers in struct sigframe and in struct rt_sigframe.  The
 * latter has a u16 before its siginfo, which padding makes as large as a long.
 */
#define CONTEXT		(__SIGNAL_FRAMESIZE + sizeof(struct sigcontext))
#define RT_CONTEXT	(__SIGNAL_FRAMESIZE + sizeof(long) + sizeof(siginfo_t) + \
			 offsetof(struct ucontext_extended, uc_mcontext))

static void set_frame(struct unwind_frame *frame, unsigned long psw_mask, unsigned long pc,
		      const unsigned long *gprs, const freg_t *fprs)
{
	bool is_64bit = psw_mask & PSW_MASK_EA;
	int i;

	frame->exact = true;
	frame->word_size = is_64bit ? 8 : 4;
	frame->pc = pc;
	frame->known = is_64bit ? GENMASK(DWARF_F0 + NR_FPRS - 1, 0) : 0;
	memcpy(frame->regs, gprs, NUM_GPRS * sizeof(*gprs));
	/* DWARF numbers these registers in the order f0, f2, f4, f6, f1, f3, f5, f7. */
	for (i = 0; i < NR_FPRS; i++)
		frame->regs[DWARF_F0 + i / 2 + (i % 2) * (NR_FPRS / 2)] = fprs[i].ui;
}

/* Reads the user's f0 to f7.  Returns false if their values are live on another CPU. */
static bool read_fprs(const struct task_struct *task, freg_t *fprs)
{
	int i;

	if (task == current) {
		fpu_std(0, &fprs[0]);
		fpu_std(1, &fprs[1]);
		fpu_std(2, &fprs[2]);
		fpu_std(3, &fprs[3]);
		fpu_std(4, &fprs[4]);
		fpu_std(5, &fprs[5]);
		fpu_std(6, &fprs[6]);
		fpu_std(7, &fprs[7]);
	}
	/*
	 * Before the kernel or another task uses the registers, the user's values are saved
	 * in the thread, and this flag is then set until the task returns to user space.
	 */
	if (!(smp_load_acquire(&task->thread.ufpu_flags) & KERNEL_VXR_V0V7))
		return task == current;
	for (i = 0; i < NR_FPRS; i++)
		fprs[i].ui = task->thread.ufpu.vxrs[i].high;
	return true;
}

void arch_unwind_user_start(struct unwind_frame *frame, const struct unwind_reader *reader,
			    const struct pt_regs *regs)
{
	unsigned long restart = reader->mm->context.vdso_base + vdso_offset_restart_syscall;
	unsigned long resume = READ_ONCE(reader->task->restart_block.arch_data);
	unsigned long pc = regs->psw.addr;
	freg_t fprs[NR_FPRS] = {};
	bool has_fprs = read_fprs(reader->task, fprs);

	/*
	 * To restart a system call, the kernel sends the task to an svc in the vDSO.  The
	 * frame's real pc is then the address at which the task will resume afterwards.
	 */
	if (pc - restart <= SVC_SIZE && !(resume & 1))
		pc = resume;
	set_frame(frame, regs->psw.mask, pc, regs->gprs, fprs);
	if (!has_fprs)
		frame->known &= GENMASK(DWARF_SP, 0);
}

/* Returns the offset of the saved registers from the sp, or 0 if this is no signal trampoline. */
static unsigned long find_context(const struct unwind_frame *frame, const struct unwind_code *code)
{
	int offset;

	for (offset = frame->exact ? -2 : 0; offset <= 0; offset += 2) {
		u16 insn = get_unaligned_be16(unwind_code_at(code, offset));

		/*
		 * Two bytes before the pc that look like an svc can also be the end of a longer
		 * instruction.  Accept them only if zeros follow, as in the vDSO, or if r14 can
		 * point at them, as it does when a handler has returned to its sa_restorer.
		 */
		if (offset && get_unaligned_be16(unwind_code_at(code, 0)) &&
		    frame->known & BIT(DWARF_RA) && frame->regs[DWARF_RA] != frame->pc + offset)
			continue;
		if (insn == INSN_SVC(__NR_rt_sigreturn))
			return RT_CONTEXT;
		if (insn == INSN_SVC(__NR_sigreturn))
			return CONTEXT;
	}
	return 0;
}

bool arch_unwind_user_is_sigreturn(const struct unwind_frame *frame,
				   const struct unwind_code *code)
{
	return frame->known & BIT(DWARF_SP) && find_context(frame, code);
}

int arch_unwind_user_sigreturn(struct unwind_reader *reader, struct unwind_frame *frame,
			       const struct unwind_code *code)
{
	_sigregs saved;
	int err;

	err = unwind_read_stack(reader, &saved, frame->regs[DWARF_SP] + find_context(frame, code),
				sizeof(saved));
	if (!err)
		set_frame(frame, saved.regs.psw.mask, saved.regs.psw.addr, saved.regs.gprs,
			  (const freg_t *)saved.fpregs.fprs);
	return err;
}

static bool follows_brasl(const struct unwind_code *code)
{
	return (get_unaligned_be16(unwind_code_at(code, -6)) & 0xff0f) == 0xc005;
}

bool arch_unwind_user_follows_call(const struct unwind_code *code)
{
	/* brasl, basr, bas or bras */
	return follows_brasl(code) || *unwind_code_at(code, -2) == 0x0d ||
	       *unwind_code_at(code, -4) == 0x4d ||
	       (get_unaligned_be16(unwind_code_at(code, -4)) & 0xff0f) == 0xa705;
}

/*
 * A frame without a table cannot be guessed on s390.  The ABI's link to the caller's frame, the
 * back chain, is optional, and nothing shows whether a function has stored one.
 */
bool arch_unwind_user_guess(const struct unwind_frame *frame, const struct unwind_code *code,
			    struct unwind_rule *rule)
{
	return false;
}

bool arch_unwind_user_back_chain(struct unwind_rule *rule)
{
	*rule = (struct unwind_rule) {
		.cfa = { .base = DWARF_SP, .deref = true },
		.ra = {
			.base = UNWIND_BASE_CFA,
			.offset = offsetof(struct stack_frame_user, gprs[8]),
			.deref = true,
		},
	};
	return true;
}

/*
 * The trampoline is a single breakpoint instruction, a uprobe_opcode_t, which is a u16.  The
 * trap leaves the pc after the instruction, so an @offset of sizeof(u16) is also within it.
 */
bool arch_unwind_user_uretprobe(const struct unwind_frame *frame, unsigned long offset,
				struct unwind_uretprobe *state)
{
	*state = (struct unwind_uretprobe) { .pending = true };
	return offset <= sizeof(u16);
}
