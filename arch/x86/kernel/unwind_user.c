// SPDX-License-Identifier: GPL-2.0
/* What the walk of a user stack must know of x86.  See <linux/unwind_arch.h>. */
#include <linux/array_size.h>
#include <linux/compat.h>
#include <linux/nospec.h>
#include <linux/string.h>
#include <linux/unwind_arch.h>

#include <asm/ptrace.h>
#include <asm/segment.h>
#include <asm/sigframe.h>

/* These are x86-64's DWARF register numbers.  The walk uses them for 32-bit tasks too. */
#define DWARF_BP	6
#define DWARF_SP	7
#define NR_REGS		16

/* Copies a struct pt_regs or a struct sigcontext to an array indexed by DWARF number. */
#define COPY_REGS(to, from) do {						\
	typeof(from) f = (from);						\
	unsigned long *t = (to);						\
										\
	t[0] = f->ax;	t[1] = f->dx;	t[2] = f->cx;	t[3] = f->bx;		\
	t[4] = f->si;	t[5] = f->di;	t[6] = f->bp;	t[7] = f->sp;		\
	t[8] = f->r8;	t[9] = f->r9;	t[10] = f->r10;	t[11] = f->r11;		\
	t[12] = f->r12;	t[13] = f->r13;	t[14] = f->r14;	t[15] = f->r15;		\
} while (0)

static void set_frame_64(struct unwind_frame *frame, unsigned long pc)
{
	frame->exact = true;
	frame->word_size = 8;
	frame->pc = pc;
	frame->known = BIT(NR_REGS) - 1;
}

static void set_frame_32(struct unwind_frame *frame, u32 pc, u32 sp, u32 bp, u16 cs, u16 ss)
{
	frame->exact = true;
	frame->word_size = 4;
	frame->pc = pc;
	frame->regs[DWARF_SP] = sp;
	frame->regs[DWARF_BP] = bp;
	/* With segments other than Linux's flat ones, sp and bp are not linear addresses. */
	frame->known = cs == __USER32_CS && ss == __USER_DS ? BIT(DWARF_SP) | BIT(DWARF_BP) : 0;
}

void arch_unwind_user_start(struct unwind_frame *frame, const struct unwind_reader *reader,
			    const struct pt_regs *regs)
{
	if (!user_64bit_mode((struct pt_regs *)regs)) {
		set_frame_32(frame, regs->ip, regs->sp, regs->bp, regs->cs, regs->ss);
		return;
	}
	set_frame_64(frame, regs->ip);
	COPY_REGS(frame->regs, regs);
}

/*
 * The code through which signal handlers return.  @pc_offsets has a bit for each offset in
 * @code at which the pc can be.  The saved registers are @context bytes above the stack pointer.
 */
static const struct trampoline {
	u8	code[9];
	u8	size;
	u8	word_size;
	u16	pc_offsets;
	u16	context;
} trampolines[] = {
	/* mov $__NR_rt_sigreturn, %rax (or %eax); syscall */
	{ { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 }, 9, 8, BIT(0) | BIT(7) | BIT(9),
	  offsetof(struct ucontext, uc_mcontext) },
	{ { 0xb8, 15, 0, 0, 0, 0x0f, 0x05 }, 7, 8, BIT(0) | BIT(5) | BIT(7),
	  offsetof(struct ucontext, uc_mcontext) },
#ifdef CONFIG_IA32_EMULATION
	/* mov $__NR_ia32_rt_sigreturn, %eax; int $0x80 */
	{ { 0xb8, 173, 0, 0, 0, 0xcd, 0x80 }, 7, 4, BIT(0) | BIT(5) | BIT(7),
	  offsetof(struct rt_sigframe_ia32, uc.uc_mcontext) - 4 },
	/* pop %eax; mov $__NR_ia32_sigreturn, %eax; int $0x80 */
	{ { 0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80 }, 8, 4, BIT(0),
	  offsetof(struct sigframe_ia32, sc) - 4 },
	{ { 0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80 }, 8, 4, BIT(1) | BIT(6) | BIT(8),
	  offsetof(struct sigframe_ia32, sc) - 8 },
#endif
};

static const struct trampoline *find_trampoline(const struct unwind_frame *frame,
						const struct unwind_code *code)
{
	const struct trampoline *t;
	unsigned long offsets;
	int offset;

	for (t = trampolines; t < trampolines + ARRAY_SIZE(trampolines); t++) {
		if (t->word_size != frame->word_size)
			continue;
		offsets = frame->exact ? t->pc_offsets : t->pc_offsets & BIT(0);
		for_each_set_bit(offset, &offsets, t->size + 1) {
			if (!memcmp(unwind_code_at(code, -offset), t->code, t->size))
				return t;
		}
	}
	return NULL;
}

bool arch_unwind_user_is_sigreturn(const struct unwind_frame *frame,
				   const struct unwind_code *code)
{
	return frame->known & BIT(DWARF_SP) && find_trampoline(frame, code);
}

static int restore_32(struct unwind_reader *reader, struct unwind_frame *frame, unsigned long addr)
{
	struct sigcontext_32 sc;
	int err;

	err = unwind_read_stack(reader, &sc, addr, sizeof(sc));
	if (!err)
		set_frame_32(frame, sc.ip, sc.sp, sc.bp, sc.cs, sc.ss);
	return err;
}

static int restore_64(struct unwind_reader *reader, struct unwind_frame *frame, unsigned long addr)
{
	struct sigcontext sc;
	int err;

	err = unwind_read_stack(reader, &sc, addr, offsetof(struct sigcontext, err));
	if (err)
		return err;

	if (sc.cs == __USER32_CS) {
		set_frame_32(frame, sc.ip, sc.sp, sc.bp, sc.cs, sc.ss);
		return 0;
	}
	set_frame_64(frame, sc.ip);
	COPY_REGS(frame->regs, &sc);
	return 0;
}

int arch_unwind_user_sigreturn(struct unwind_reader *reader, struct unwind_frame *frame,
			       const struct unwind_code *code)
{
	unsigned long addr = frame->regs[DWARF_SP] + find_trampoline(frame, code)->context;

	if (frame->word_size == 4)
		return restore_32(reader, frame, addr);
	return restore_64(reader, frame, addr);
}

/* Returns the size of the indirect call at @insn, without prefixes, or 0 for other code. */
static int indirect_call_size(const u8 *insn)
{
	u8 mode = insn[1] >> 6, base = insn[1] & 7;
	int size = 2;

	if (insn[0] != 0xff || (insn[1] >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return size;
	if (base == 4) {
		base = insn[2] & 7;
		size++;
	}
	return size + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

bool arch_unwind_user_follows_call(const struct unwind_code *code)
{
	int size;

	for (size = 2; size <= 7; size++) {
		if (indirect_call_size(unwind_code_at(code, -size)) == size)
			return true;
	}
	return *unwind_code_at(code, -5) == 0xe8;
}

/* Whether @insn jumps through the GOT, as a PLT entry does, with nothing pushed on the stack. */
static bool is_got_jump(const u8 *insn)
{
	/* The first entry of a PLT has "push x(%rip)" before its jump. */
	if (!memcmp(insn - 6, "\xff\x35", 2))
		return false;
	/* endbr64 */
	if (!memcmp(insn, "\xf3\x0f\x1e\xfa", 4))
		insn += 4;
	/* jmp *x(%rip), perhaps with bnd */
	return !memcmp(insn + (*insn == 0xf2), "\xff\x25", 2);
}

/* Some linkers copy the rows of .plt's first entry to .plt.got and .plt.sec, which never push. */
void arch_unwind_user_fix_plt_rule(const struct unwind_code *code, struct unwind_rule *rule)
{
	if (!rule->flags && !rule->nr_saved && rule->cfa.base == DWARF_SP &&
	    (rule->cfa.offset == 16 || rule->cfa.offset == 24) &&
	    is_got_jump(unwind_code_at(code, 0)))
		rule->cfa.offset = 8;
}

/* Whether @insn is "mov %rsp, %rbp", in either of its encodings, or the 32-bit form */
static bool sets_frame_pointer(const struct unwind_frame *frame, const u8 *insn)
{
	if (frame->word_size == 8 && *insn++ != 0x48)
		return false;
	return !memcmp(insn, "\x89\xe5", 2) || !memcmp(insn, "\x8b\xec", 2);
}

/*
 * In a prologue or an epilogue, %rbp holds the caller's frame pointer, not this function's.  If
 * @insn is at such a place, returns the number of words that the function has pushed below its
 * return address.  Otherwise returns -1.
 */
static int pushed_without_frame(const struct unwind_frame *frame, const u8 *insn)
{
	/* At a ret, or a tail call through the GOT, the return address is on top of the stack. */
	if (*insn == 0xc3 || *insn == 0xc2 || (frame->word_size == 8 && is_got_jump(insn)))
		return 0;
	/* endbr64 or endbr32 */
	if (!memcmp(insn, "\xf3\x0f\x1e", 3))
		insn += 4;
	/* push %rbp */
	if (*insn == 0x55 && sets_frame_pointer(frame, insn + 1))
		return 0;
	return insn[-1] == 0x55 && sets_frame_pointer(frame, insn) ? 1 : -1;
}

bool arch_unwind_user_guess(const struct unwind_frame *frame, const struct unwind_code *code,
			    struct unwind_rule *rule)
{
	int pushed = frame->exact ? pushed_without_frame(frame, unwind_code_at(code, 0)) : -1;
	int word = frame->word_size;

	*rule = (struct unwind_rule) {
		.cfa = { .base = DWARF_SP, .offset = (pushed + 1) * word },
		.ra = { .base = UNWIND_BASE_CFA, .offset = -word, .deref = true },
		.saved = { { .base = UNWIND_BASE_CFA, .offset = -2 * word, .deref = true } },
		.saved_reg = { DWARF_BP },
	};
	if (pushed < 0) {
		rule->cfa = (struct unwind_expr) { .base = DWARF_BP, .offset = 2 * word };
		rule->nr_saved = 1;
	}
	return true;
}

bool arch_unwind_user_uretprobe(const struct unwind_frame *frame, unsigned long offset,
				struct unwind_uretprobe *state)
{
	/* The index is the offset of an instruction in uretprobe_trampoline_entry. */
	static const struct unwind_uretprobe states[] = {
		[0]  = { .pushed = 0,  .pending = true },
		[1]  = { .pushed = 8,  .pending = true },
		[2]  = { .pushed = 16, .pending = true },
		[4]  = { .pushed = 24, .pending = true },
		[11] = { .pushed = 24, .pending = true },
		[13] = { .pushed = 24, .pending = true, .on_stack = true },
		[15] = { .pushed = 16, .on_stack = true },
		[16] = { .pushed = 8,  .on_stack = true },
	};

	/* The trampoline of a 32-bit task is a single breakpoint instruction. */
	if (offset >= (frame->word_size == 8 ? ARRAY_SIZE(states) : 1))
		return false;
	*state = states[array_index_nospec(offset, ARRAY_SIZE(states))];
	state->popped = frame->word_size;
	return true;
}
