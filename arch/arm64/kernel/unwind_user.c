// SPDX-License-Identifier: GPL-2.0
/* What the walk of a user stack must know of arm64.  See <linux/unwind_user.h>. */
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/signal.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/unaligned.h>
#include <linux/unwind_user.h>

#include <asm/insn.h>
#include <asm/ptrace.h>
#include <asm/ucontext.h>
#include <asm/unistd.h>
#include <asm/unwind_user.h>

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

/* Fields of those */
#define INSN_RD			GENMASK(4, 0)
#define INSN_KEY_B		BIT(6)
#define INSN_IMM12		GENMASK(21, 10)
#define INSN_PAIR_LOAD		BIT(22)
#define INSN_PAIR_OFFSET	(GENMASK(24, 23) | GENMASK(21, 15))

/* Where a member of struct sigcontext is in struct rt_sigframe */
#define SIGFRAME_AT(member)	(sizeof(siginfo_t) + offsetof(struct ucontext, uc_mcontext.member))
/* The size of that with no extra context, and the most that signal.c allows with one */
#define SIGFRAME_SIZE		(sizeof(siginfo_t) + sizeof(struct ucontext))
#define SIGFRAME_MAX		(256UL * SZ_1K)
/* What each look for it costs of the walk's budget, as if it were a read from a table */
#define PROBE_WORK		32

/* The instruction that is @index after the frame's. */
static u32 insn_at(const struct unwind_code *code, int index)
{
	return get_unaligned_le32(unwind_code_at(code, index * AARCH64_INSN_SIZE));
}

/* @frame has all of its registers. */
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

	/* 32-bit code has neither tables nor one layout of frames. */
	if (compat_user_mode(regs)) {
		frame->word_size = 4;
		frame->known = 0;
	}
}

/*
 * The pc after an svc can also start the next function.  But the vDSO has zeros
 * there, and any other restorer was entered through the link register.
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
 * Finds the signal's frame from the frame record that the kernel has put just above it,
 * which repeats the saved x29 and x30.  An extra context, as for long SVE vectors or for
 * SME, comes between the two, and nothing at a known place tells its size.
 */
static int find_sigframe(struct unwind_reader *reader, const struct unwind_frame *frame,
			 unsigned long *sp)
{
	unsigned long fp = frame->regs[DWARF_FP], record[2], saved[2], size;
	u32 magic;
	int err;

	err = reader->read(reader, record, fp, sizeof(record), UNWIND_MEMORY_STACK);
	/* The stack pointer is at or below the real one. */
	for (size = SIGFRAME_SIZE; !err && size <= min(fp - frame->regs[DWARF_SP], SIGFRAME_MAX);
	     size += 16) {
		*sp = fp - size;
		if (reader->work_left < PROBE_WORK)
			return -E2BIG;
		reader->work_left -= PROBE_WORK;

		/* Its first record, which is always there */
		err = reader->read(reader, &magic, *sp + SIGFRAME_AT(__reserved), sizeof(magic),
				   UNWIND_MEMORY_STACK);
		if (err || magic != FPSIMD_MAGIC)
			continue;
		err = reader->read(reader, saved, *sp + SIGFRAME_AT(regs[DWARF_FP]), sizeof(saved),
				   UNWIND_MEMORY_STACK);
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
	err = err ?: reader->read(reader, &saved, sp + SIGFRAME_AT(regs), sizeof(saved),
				  UNWIND_MEMORY_STACK);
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

/* adrp x16; ldr x17, [x16]; add x16, x16; perhaps autia1716; br x17 */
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

/* The first entry of a PLT pushes two words, and has padding after it. */
static bool may_be_plt_header(const struct unwind_code *code)
{
	int i;

	for (i = -3; i < 0; i++) {
		if (insn_at(code, i) == INSN_PUSH_X16_LR)
			return true;
	}
	return insn_at(code, 1) == aarch64_insn_gen_nop();
}

/* stp or ldp x29, x30, with any offset from the stack pointer */
static bool moves_record(u32 insn, bool load)
{
	return (insn & ~INSN_PAIR_OFFSET) == (INSN_STP_FP_LR | (load ? INSN_PAIR_LOAD : 0));
}

/* Whether the stack and the link register are as the call left them. */
static bool is_at_edge(const struct unwind_code *code)
{
	u32 insn = insn_at(code, 0);

	return aarch64_insn_is_ret(insn) || aarch64_insn_is_ret_auth(insn) ||
	       (insn & ~INSN_KEY_B) == INSN_PACIASP || (insn & ~INSN_KEY_B) == INSN_AUTIASP ||
	       insn == INSN_BTI_C || insn == INSN_PUSH_X16_LR ||
	       (is_in_plt(code) && !may_be_plt_header(code));
}

/* Whether the function has yet to point x29 at its frame record, or is done with that. */
static bool lacks_record(const struct unwind_code *code)
{
	return is_at_edge(code) || is_in_plt(code) || insn_at(code, 0) == INSN_MOV_FP_SP ||
	       moves_record(insn_at(code, 0), false) || moves_record(insn_at(code, -1), true);
}

bool arch_unwind_user_guess(const struct unwind_frame *frame, const struct unwind_code *code,
			    struct unwind_rule *rule)
{
	/* The record can be anywhere in the frame, and gcc puts it at the bottom. */
	*rule = (struct unwind_rule) {
		.cfa = { .base = DWARF_FP, .offset = 16 },
		.ra = { .base = UNWIND_BASE_CFA, .offset = -8, .deref = true },
		.saved = { { .base = UNWIND_BASE_CFA, .offset = -16, .deref = true } },
		.saved_reg = { DWARF_FP },
		.nr_saved = 1,
		.flags = UNWIND_RULE_FLOOR,
	};
	if (frame->exact && lacks_record(code)) {
		rule->cfa = (struct unwind_expr) { .base = DWARF_SP };
		rule->ra = (struct unwind_expr) { .base = DWARF_LR };
		rule->nr_saved = 0;
		rule->flags = is_at_edge(code) ? 0 : UNWIND_RULE_FLOOR;
	}
	return frame->word_size == 8;
}

/* It is one breakpoint. */
bool arch_unwind_user_uretprobe(const struct unwind_frame *frame, unsigned long offset,
				struct unwind_uretprobe *state)
{
	*state = (struct unwind_uretprobe) { .pending = true };
	return !offset;
}
