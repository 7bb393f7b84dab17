// SPDX-License-Identifier: GPL-2.0
/* What the walk of a user stack must know of arm64.  See <linux/unwind_arch.h>. */
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/signal.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/unaligned.h>
#include <linux/unwind_arch.h>

#include <asm/insn.h>
#include <asm/ptrace.h>
#include <asm/ucontext.h>
#include <asm/unistd.h>
#include <asm/unwind_walk.h>

#define DWARF_FP	29
#define DWARF_LR	30
#define DWARF_SP	31

#define INSN_MOV_X8(imm)	(0xd2800008 | (imm) << 5)
#define INSN_SVC_0		0xd4000001
#define INSN_MOV_FP_SP		0x910003fd
#define INSN_BR_X17		0xd61f0220
#define INSN_LDR_X17_X16	0xf9400211
#define INSN_ADD_X16		0x91000210
#define INSN_PUSH_X16_LR	0xa9bf7bf0
#define INSN_STP_FP_LR		0xa8007bfd
#define INSN_AUTIA1716		0xd503219f
#define INSN_PACIASP		0xd503233f
#define INSN_AUTIASP		0xd50323bf
#define INSN_BTI_C		0xd503245f

/* Fields within the instructions above */
#define INSN_RD			GENMASK(4, 0)
#define INSN_KEY_B		BIT(6)
#define INSN_IMM12		GENMASK(21, 10)
#define INSN_PAIR_LOAD		BIT(22)
#define INSN_PAIR_OFFSET	(GENMASK(24, 23) | GENMASK(21, 15))

/* The offset in struct rt_sigframe of a member of its struct sigcontext */
#define SIGFRAME_AT(member)	(sizeof(siginfo_t) + offsetof(struct ucontext, uc_mcontext.member))
/* The size of a signal frame with no extra context, and the most that signal.c allows */
#define SIGFRAME_SIZE		(sizeof(siginfo_t) + sizeof(struct ucontext))
#define SIGFRAME_MAX		(256UL * SZ_1K)
/* Each address that find_sigframe() tries takes this many bytes from unwind_reader::work_left. */
#define PROBE_WORK		32

/* Returns the instruction that is @index instructions after the pc.  @index may be negative. */
static u32 insn_at(const struct unwind_code *code, int index)
{
	return get_unaligned_le32(unwind_code_at(code, index * AARCH64_INSN_SIZE));
}

/* Completes @frame, once the caller has stored all the registers in it. */
static void set_frame(struct unwind_frame *frame, unsigned long pc)
{
	frame->exact = true;
	frame->word_size = 8;
	frame->pc = pc;
	frame->known = GENMASK(DWARF_SP, 0);
	frame->regs[DWARF_FP] = arch_unwind_user_address(frame->regs[DWARF_FP]);
	frame->regs[DWARF_SP] = arch_unwind_user_address(frame->regs[DWARF_SP]);
}

void arch_unwind_user_start(struct unwind_frame *frame, const struct unwind_reader *reader,
			    const struct pt_regs *regs)
{
	memcpy(frame->regs, regs->regs, sizeof(regs->regs));
	frame->regs[DWARF_SP] = regs->sp;
	set_frame(frame, regs->pc);

	/* 32-bit code has neither SFrame tables nor a standard layout of frame records. */
	if (compat_user_mode(regs)) {
		frame->word_size = 4;
		frame->known = 0;
	}
}

/*
 * Whether the pc can be just after the svc of a signal trampoline.  The same address can be
 * the start of the next function.  So accept the pc only if zeros follow, as in the vDSO, or
 * if the link register can point at the trampoline, as it does after a handler has returned.
 */
static bool may_end_restorer(const struct unwind_frame *frame, const struct unwind_code *code)
{
	unsigned long link = arch_unwind_user_address(frame->regs[DWARF_LR]);

	return !insn_at(code, 0) || !(frame->known & BIT(DWARF_LR)) ||
	       link == frame->pc - 2 * AARCH64_INSN_SIZE;
}

bool arch_unwind_user_is_sigreturn(const struct unwind_frame *frame,
				   const struct unwind_code *code)
{
	int i = 0;

	if (!(frame->known & (BIT(DWARF_SP) | BIT(DWARF_FP))))
		return false;
	if (frame->exact)
		i = may_end_restorer(frame, code) ? -2 : -1;
	for (; i <= 0; i++) {
		if (insn_at(code, i) == INSN_MOV_X8(__NR_rt_sigreturn) &&
		    insn_at(code, i + 1) == INSN_SVC_0)
			return true;
	}
	return false;
}

/*
 * Finds a signal frame when only the frame pointer is known.  The frame pointer points to a frame
 * record which the kernel has put above the signal frame, and which repeats the saved x29 and
 * x30.  An extra context of unknown size, as for long SVE vectors or for SME, can lie between the
 * two.  So try each size, until the registers saved at that distance match the record.
 */
static int find_sigframe(struct unwind_reader *reader, const struct unwind_frame *frame,
			 unsigned long *sp)
{
	unsigned long fp = frame->regs[DWARF_FP], record[2], saved[2], size;
	u32 magic;
	int err;

	err = unwind_read_stack(reader, record, fp, sizeof(record));
	/* The frame's stack pointer is a lower bound for the real one, and limits the search. */
	for (size = SIGFRAME_SIZE; !err && size <= min(fp - frame->regs[DWARF_SP], SIGFRAME_MAX);
	     size += 16) {
		*sp = fp - size;
		if (reader->work_left < PROBE_WORK)
			return -E2BIG;
		reader->work_left -= PROBE_WORK;

		/* The reserved area of every signal frame begins with the FPSIMD context. */
		err = unwind_read_stack(reader, &magic, *sp + SIGFRAME_AT(__reserved),
					sizeof(magic));
		if (err || magic != FPSIMD_MAGIC)
			continue;
		err = unwind_read_stack(reader, saved, *sp + SIGFRAME_AT(regs[DWARF_FP]),
					sizeof(saved));
		if (!err && !memcmp(record, saved, sizeof(record)))
			return 0;
	}
	return err ?: -ENOENT;
}

int arch_unwind_user_sigreturn(struct unwind_reader *reader, struct unwind_frame *frame,
			       const struct unwind_code *code)
{
	unsigned long sp = frame->regs[DWARF_SP];
	struct user_pt_regs saved;
	int err = 0;

	if (!(frame->known & BIT(DWARF_SP)))
		err = find_sigframe(reader, frame, &sp);
	err = err ?: unwind_read_stack(reader, &saved, sp + SIGFRAME_AT(regs), sizeof(saved));
	if (err)
		return err;

	memcpy(frame->regs, saved.regs, sizeof(saved.regs));
	frame->regs[DWARF_SP] = saved.sp;
	set_frame(frame, saved.pc);
	return 0;
}

bool arch_unwind_user_follows_call(const struct unwind_code *code)
{
	u32 insn = insn_at(code, -1);

	return aarch64_insn_is_bl(insn) || aarch64_insn_is_blr(insn) ||
	       aarch64_insn_is_blr_auth(insn);
}

static bool is_adrp_x16(u32 insn)
{
	return aarch64_insn_is_adrp(insn) && (insn & INSN_RD) == 16;
}

/* A PLT entry is: adrp x16; ldr x17, [x16]; add x16, x16; perhaps autia1716; br x17. */
static bool is_in_plt(const struct unwind_code *code)
{
	int i = 0;

	if (is_adrp_x16(insn_at(code, i)))
		return (insn_at(code, 1) & ~INSN_IMM12) == INSN_LDR_X17_X16;
	if (insn_at(code, i) == INSN_BR_X17)
		i--;
	if (insn_at(code, i) == INSN_AUTIA1716)
		i--;
	if ((insn_at(code, i) & ~INSN_IMM12) == INSN_ADD_X16)
		i--;
	return (insn_at(code, i) & ~INSN_IMM12) == INSN_LDR_X17_X16 &&
	       (i < 0 || is_adrp_x16(insn_at(code, -1)));
}

/* Unlike the other entries, the first entry of a PLT pushes two words and ends in nops. */
static bool may_be_plt_header(const struct unwind_code *code)
{
	int i;

	for (i = -3; i < 0; i++) {
		if (insn_at(code, i) == INSN_PUSH_X16_LR)
			return true;
	}
	return insn_at(code, 1) == aarch64_insn_gen_nop();
}

/* Whether @insn is "stp x29, x30", or with @load "ldp x29, x30", at any offset from sp */
static bool is_record_access(u32 insn, bool load)
{
	return (insn & ~INSN_PAIR_OFFSET) == (INSN_STP_FP_LR | (load ? INSN_PAIR_LOAD : 0));
}

/* Whether the stack pointer and the link register have the values that the call gave them */
static bool is_at_entry_or_exit(const struct unwind_code *code)
{
	u32 insn = insn_at(code, 0);

	return aarch64_insn_is_ret(insn) || aarch64_insn_is_ret_auth(insn) ||
	       (insn & ~INSN_KEY_B) == INSN_PACIASP || (insn & ~INSN_KEY_B) == INSN_AUTIASP ||
	       insn == INSN_BTI_C || insn == INSN_PUSH_X16_LR ||
	       (is_in_plt(code) && !may_be_plt_header(code));
}

/* Whether x29 points to the caller's frame record, as it does in a prologue or an epilogue */
static bool lacks_record(const struct unwind_code *code)
{
	return is_at_entry_or_exit(code) || is_in_plt(code) ||
	       insn_at(code, 0) == INSN_MOV_FP_SP || is_record_access(insn_at(code, 0), false) ||
	       is_record_access(insn_at(code, -1), true);
}

bool arch_unwind_user_guess(const struct unwind_frame *frame, const struct unwind_code *code,
			    struct unwind_rule *rule)
{
	/*
	 * The frame record can be anywhere in the frame, and gcc puts it at the bottom.  So
	 * the end of the record is only a lower bound for the caller's stack pointer.
	 */
	*rule = (struct unwind_rule) {
		.cfa = { .base = DWARF_FP, .offset = 16 },
		.ra = { .base = UNWIND_BASE_CFA, .offset = -8, .deref = true },
		.saved = { { .base = UNWIND_BASE_CFA, .offset = -16, .deref = true } },
		.saved_reg = { DWARF_FP },
		.nr_saved = 1,
		.flags = UNWIND_RULE_SP_LOWER_BOUND,
	};
	if (frame->exact && lacks_record(code)) {
		rule->cfa = (struct unwind_expr) { .base = DWARF_SP };
		rule->ra = (struct unwind_expr) { .base = DWARF_LR };
		rule->nr_saved = 0;
		rule->flags = is_at_entry_or_exit(code) ? 0 : UNWIND_RULE_SP_LOWER_BOUND;
	}
	return frame->word_size == 8;
}

/* The trampoline is a single breakpoint instruction, and the trap leaves the pc on it. */
bool arch_unwind_user_uretprobe(const struct unwind_frame *frame, unsigned long offset,
				struct unwind_uretprobe *state)
{
	*state = (struct unwind_uretprobe) { .pending = true };
	return !offset;
}
