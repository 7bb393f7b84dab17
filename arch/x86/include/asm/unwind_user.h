/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_UNWIND_USER_H
#define _ASM_X86_UNWIND_USER_H

#include <linux/align.h>
#include <linux/bits.h>
#include <linux/sframe.h>
#include <linux/unwind_user.h>

#include <asm/ptrace.h>
#include <asm/segment.h>

#define UNWIND_USER_SFRAME_ABI	SFRAME_ABI_X86_64

/* 32-bit tasks use these numbers too, which are not their own ABI's. */
#define X86_DWARF_BP		6
#define X86_DWARF_SP		7

/**
 * arch_unwind_user_start - describe the innermost user frame
 * @frame: Zeroed.
 * @regs: A task's user registers.
 *
 * Context: Any.
 */
static inline void arch_unwind_user_start(struct unwind_frame *frame, const struct pt_regs *regs)
{
	const unsigned long by_dwarf_number[] = {
		regs->ax, regs->dx, regs->cx, regs->bx, regs->si, regs->di, regs->bp, regs->sp,
		regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13, regs->r14,
		regs->r15,
	};

	frame->exact = true;
	if (user_64bit_mode((struct pt_regs *)regs)) {
		frame->word_size = 8;
		frame->pc = regs->ip;
		memcpy(frame->regs, by_dwarf_number, sizeof(by_dwarf_number));
		frame->known = BIT(ARRAY_SIZE(by_dwarf_number)) - 1;
		return;
	}

	frame->word_size = 4;
	frame->pc = (u32)regs->ip;
	frame->regs[X86_DWARF_SP] = (u32)regs->sp;
	frame->regs[X86_DWARF_BP] = (u32)regs->bp;
	/* In any other segments, these are not addresses. */
	if (regs->cs == __USER32_CS && regs->ss == __USER_DS)
		frame->known = BIT(X86_DWARF_SP) | BIT(X86_DWARF_BP);
}

/**
 * arch_unwind_user_guess - the rule for a frame that no table covers
 * @frame: The frame.
 * @rule: Set on success.
 *
 * Context: Any.
 * Return: Whether the frame pointer could be one.  Always false on an
 * architecture that has no chain to follow.
 */
static inline bool arch_unwind_user_guess(const struct unwind_frame *frame,
					  struct unwind_rule *rule)
{
	unsigned long bp = frame->regs[X86_DWARF_BP];
	int word = frame->word_size;

	if (!(frame->known & BIT(X86_DWARF_BP)) || bp < frame->regs[X86_DWARF_SP] ||
	    !IS_ALIGNED(bp, word))
		return false;

	*rule = (struct unwind_rule) {
		.cfa = { .base = X86_DWARF_BP, .offset = 2 * word },
		.ra = { .base = UNWIND_BASE_CFA, .offset = -word, .deref = true },
		.saved = { { .base = UNWIND_BASE_CFA, .offset = -2 * word, .deref = true } },
		.saved_reg = { X86_DWARF_BP },
		.nr_saved = 1,
	};
	return true;
}

#endif /* _ASM_X86_UNWIND_USER_H */
