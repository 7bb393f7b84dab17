// SPDX-License-Identifier: GPL-2.0
/* The walk of a user stack: from a pc to a rule to the caller, and again. */
#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/sizes.h>

#include <asm/unwind_user.h>

#include "internal.h"

/**
 * struct walk - the state of one walk
 * @reader: The task and its memory.
 * @trace: The frames so far.
 * @memo: What the cache knows of @frame.
 * @lesson: What it is to be told of the frame that a step began in.
 * @thorough: Keep track of all the registers that can be, which the cache does not.
 * @forgetful: Some may have been lost for want of that.
 * @lacked: A rule has needed a register that is not known.
 * @guessed: The last step trusted a frame pointer, or a rule that its table calls a guess.
 * @assumed: The last step followed a table, but rests on something that is not proven.
 * @doubtful: @rule is from a kind of table that is known to be wrong at times.
 * @suggested: No table has a proven rule for @frame, but one has @suggestion.
 * @lasting: The tables will say the same of @frame until the cache is told otherwise.
 * @prepared: The cache has had its chance to grow.
 * @nr_descents: How often a caller's frame has been below its callee's, on another stack.
 * @descent_cfa: Where one of those steps has led.  A second step to there is a cycle.
 * @descent_nr: How many frames came before that step.
 * @rule_addr: The address for which a table gave @rule, or 0.
 * @code_pc: The pc for which @code was read, or 0.
 * @mapping: The last one looked up; empty if that was not executable.
 * @frame: The last frame found.
 * @rule: Leads from @frame to its caller.
 * @suggestion: With @suggested.
 * @code: The instructions at @frame.
 * @side: The side table of the file of @mapping.  Not set while that is empty.
 * @elf: That file.  Likewise.
 */
struct walk {
	struct unwind_reader	*reader;
	struct unwind_trace	*trace;
	u64			memo;
	u64			lesson;
	bool			thorough;
	bool			forgetful;
	bool			lacked;
	bool			guessed;
	bool			assumed;
	bool			doubtful;
	bool			suggested;
	bool			lasting;
	bool			prepared;
	unsigned int		nr_descents;
	unsigned long		rule_addr;
	unsigned long		code_pc;
	struct unwind_mapping	mapping;
	/* A warm walk needs little of the rest, so it starts out unset. */
	struct unwind_frame	frame;
	unsigned long		descent_cfa;
	unsigned int		descent_nr;
	struct unwind_rule	rule;
	struct unwind_rule	suggestion;
	struct unwind_code	code;
	struct unwind_side	side;
	struct unwind_elf	elf;
};

/* A call that never returns can be the last instruction of its function. */
static unsigned long code_addr(const struct unwind_frame *frame)
{
	return frame->exact ? frame->pc : frame->pc - 1;
}

static void leave_mapping(struct walk *walk)
{
	if (!walk->mapping.end)
		return;
	unwind_side_done(&walk->side);
	unwind_put_mapping(walk->reader, &walk->mapping);
	walk->rule_addr = 0;
	walk->code_pc = 0;
}

/* Finds the mapping of the frame's code.  -ENOENT if it is not code. */
static int locate(struct walk *walk)
{
	struct unwind_mapping *mapping = &walk->mapping;
	struct unwind_reader *reader = walk->reader;
	unsigned long addr = code_addr(&walk->frame);
	int err;

	if (addr >= mapping->start && addr < mapping->end)
		return 0;

	leave_mapping(walk);
	if ((reader->may_sleep || reader->prefetches || unwind_is_atomic(reader)) &&
	    !reader->outside && !walk->prepared)
		unwind_cache_prepare(reader);
	walk->prepared = true;
	err = unwind_get_mapping(reader, addr, mapping);
	unwind_side_init(&walk->side);
	unwind_elf_init(&walk->elf, reader, mapping);
	return err;
}

/* For a new frame.  Whatever has a memo is code. */
static int recognize(struct walk *walk)
{
	walk->memo = 0;
	if (!walk->thorough)
		walk->memo = unwind_cache_find(walk->reader, unwind_cache_key(&walk->frame));
	return walk->memo ? 0 : locate(walk);
}

static bool has_code(const struct walk *walk)
{
	return walk->code_pc && walk->code_pc == walk->frame.pc;
}

/* The flags for a memo of what is in walk->code.  0 if that can be a signal trampoline. */
static u64 judge_code(const struct walk *walk)
{
	struct unwind_frame any;

	if (!has_code(walk))
		return 0;
	/* A memo is for every frame at this pc, whatever is in its registers. */
	any = (struct unwind_frame) {
		.known = BIT(abi.sp),
		.pc = walk->frame.pc,
		.word_size = walk->frame.word_size,
		.exact = walk->frame.exact,
	};
	if (arch_unwind_user_is_sigreturn(&any, &walk->code))
		return 0;
	/* JIT compilers push return addresses of their own. */
	if (walk->frame.exact || !walk->mapping.file || arch_unwind_user_follows_call(&walk->code))
		return UNWIND_MEMO_CODE | UNWIND_MEMO_CALLED;
	return UNWIND_MEMO_CODE;
}

/* Returns whether the frame's code could be read.  If not, it is all zeroes. */
static bool read_code(struct walk *walk)
{
	const struct unwind_mapping *mapping = &walk->mapping;
	unsigned long pc = walk->frame.pc, before, after;

	if (walk->memo)
		locate(walk);
	if (has_code(walk))
		return true;
	walk->code_pc = 0;

	before = min_t(size_t, pc - mapping->start, UNWIND_CODE_REACH);
	after = min_t(size_t, mapping->end - pc, UNWIND_CODE_REACH);
	memset(&walk->code, 0, sizeof(walk->code));
	if (!mapping->end ||
	    unwind_mapping_read(walk->reader, mapping,
				walk->code.bytes_around + UNWIND_CODE_REACH - before, pc - before,
				before + after)) {
		memset(&walk->code, 0, sizeof(walk->code));
		/* Another walk may read it, and find a rule to be wrong there. */
		if (mapping->file || mapping->image || mapping->unknown) {
			walk->assumed = true;
			walk->lasting = false;
			walk->lesson = 0;
		}
		return false;
	}
	walk->code_pc = pc;
	if (walk->memo)
		unwind_cache_amend(walk->reader, mapping->region, unwind_cache_key(&walk->frame),
				   judge_code(walk));
	return true;
}

void __weak arch_unwind_user_mend_rule(const struct unwind_code *code, struct unwind_rule *rule)
{
}

/* A file's own table is the same whether its loader has registered it or not. */
static int find_own_rule(struct walk *walk, unsigned long addr, u64 pos)
{
	struct unwind_range_lookup range = { .files_own = true };
	int err = unwind_range_find_rule(walk->reader, addr, &walk->rule, &range);
	u8 version = range.version;

	walk->lasting &= !range.fluid;
	if (err == -ENOENT && walk->mapping.unknown)
		return -EFAULT;
	if (err == -ENOENT && (walk->mapping.file || walk->mapping.image)) {
		err = unwind_elf_find_rule(&walk->elf, pos, &walk->rule);
		version = err ? 0 : walk->elf.table.version;
	}
	if (err || walk->mapping.image)
		return err;

	/* Linkers write wrong rows for PLTs.  Version 1 has more of them, for other code. */
	walk->doubtful = version == 1 || range.fluid;
	if (walk->frame.exact && read_code(walk))
		arch_unwind_user_mend_rule(&walk->code, &walk->rule);
	return 0;
}

/* Puts aside a rule that was found but is a guess, since a later table may have a proven one. */
static int unless_guessed(struct walk *walk, int err)
{
	if (err || !(walk->rule.flags & UNWIND_RULE_GUESSED))
		return err;
	if (!walk->suggested) {
		walk->suggestion = walk->rule;
		walk->suggestion.flags &= ~UNWIND_RULE_GUESSED;
	}
	walk->suggested = true;
	return -ENOENT;
}

/* Takes the result of a search for @pos in a side table, and returns that of the whole search. */
static int finish_side_rule(struct walk *walk, u64 pos, int err)
{
	if (!err && unwind_side_add_register(&walk->side, pos, &walk->rule, walk->thorough))
		walk->forgetful = true;
	return unless_guessed(walk, err);
}

static int find_table_rule(struct walk *walk, unsigned long addr)
{
	const struct unwind_mapping *mapping = &walk->mapping;
	u64 pos = unwind_mapping_pos(mapping, addr);
	struct unwind_range_lookup range = {};
	int err;

	walk->suggested = false;
	/* SFrame has no 32-bit ABI. */
	if (walk->frame.word_size != sizeof(u64))
		return -ENOENT;

	unwind_count(UNWIND_STAT_SEARCHES);
	err = unless_guessed(walk, unwind_range_find_rule(walk->reader, addr, &walk->rule, &range));
	walk->lasting = !range.fluid && !mapping->unknown;
	/* A table that is writable may be half written, or its memory in other use. */
	walk->doubtful = !err && range.fluid;
	if (err != -ENOENT)
		return err;

	/* Before the file's own, since some assemblers write wrong rows. */
	if (mapping->file)
		err = finish_side_rule(walk, pos, unwind_side_find_rule(&walk->side, walk->reader,
									mapping->file, pos,
									&walk->rule));
	if (err == -ENOENT)
		err = find_own_rule(walk, addr, pos);
	if (err == -ENOENT && mapping->nameless)
		err = finish_side_rule(walk, addr,
				       unwind_side_find_range_rule(&walk->side, walk->reader,
								   mapping, addr, &walk->rule));
	walk->lasting &= !walk->side.provisional;
	/* An atomic walk cannot ask for the table that is likely to come. */
	if (err == -ENOENT && walk->side.provisional && unwind_is_atomic(walk->reader))
		return -EFAULT;
	return err;
}

static int find_rule(struct walk *walk)
{
	unsigned long addr = code_addr(&walk->frame);
	int err;

	if (walk->memo) {
		walk->rule_addr = 0;
		walk->doubtful = walk->memo & UNWIND_MEMO_DOUBTFUL;
		unwind_memo_to_rule(walk->memo, &walk->rule);
		return walk->memo & UNWIND_MEMO_GUESS ? -ENOENT : 0;
	}

	/* The deepest stacks are recursions. */
	if (walk->rule_addr && walk->rule_addr == addr)
		return 0;

	err = find_table_rule(walk, addr);
	walk->rule_addr = err ? 0 : addr;
	return err;
}

/* C libraries differ in what their tables say there, and none restores every register. */
static bool is_sigreturn(struct walk *walk)
{
	return !(walk->memo & UNWIND_MEMO_CODE) && read_code(walk) &&
	       arch_unwind_user_is_sigreturn(&walk->frame, &walk->code);
}

/* Whether no call is seen to have left this return address. */
static bool is_planted(struct walk *walk)
{
	/* Go plants them to preempt a goroutine and to end one. */
	if (walk->reader->lenient)
		return false;
	if (walk->memo & UNWIND_MEMO_CODE)
		return !(walk->memo & UNWIND_MEMO_CALLED);
	if (walk->frame.exact)
		return false;
	if (locate(walk))
		return true;
	return walk->mapping.file &&
	       (!read_code(walk) || !arch_unwind_user_follows_call(&walk->code));
}

/* As is_planted(), but only if the code is there to prove it, and is no signal trampoline. */
static bool is_seen_to_be_planted(struct walk *walk)
{
	if (walk->memo & UNWIND_MEMO_CODE)
		return !(walk->memo & UNWIND_MEMO_CALLED);
	/* A mapping that could not be locked may be of a file. */
	return !walk->frame.exact && read_code(walk) &&
	       (walk->mapping.unknown || judge_code(walk) == UNWIND_MEMO_CODE);
}

static int load_word(struct walk *walk, unsigned long addr, unsigned long *value)
{
	struct unwind_reader *reader = walk->reader;
	u32 narrow = 0;
	int err;

	if (walk->frame.word_size == sizeof(*value))
		return reader->read(reader, value, addr, sizeof(*value), UNWIND_MEMORY_STACK);
	err = reader->read(reader, &narrow, addr, sizeof(narrow), UNWIND_MEMORY_STACK);
	*value = narrow;
	return err;
}

/* @index is added to the address of a load.  -ENOENT if @expr needs a lost register. */
static int evaluate(struct walk *walk, const struct unwind_expr *expr, unsigned long cfa,
		    unsigned long index, unsigned long *value)
{
	const struct unwind_frame *frame = &walk->frame;
	int err;

	if (expr->base == UNWIND_BASE_CFA)
		*value = cfa + expr->offset;
	else if (frame->known & BIT(expr->base))
		*value = frame->regs[array_index_nospec(expr->base, UNWIND_NR_REGS)] + expr->offset;
	else
		return -ENOENT;

	if (!expr->deref)
		return 0;
	err = load_word(walk, *value + index, value);
	*value += expr->addend;
	return err;
}

/* A callee may have changed such a register, whatever the author of a rule believed. */
static bool is_scratch(const struct walk *walk, unsigned int reg)
{
	return !walk->frame.exact && reg < UNWIND_NR_REGS && UNWIND_USER_SCRATCH_REGS & BIT(reg);
}

static int find_cfa(struct walk *walk, unsigned long *cfa)
{
	const struct unwind_frame *frame = &walk->frame;
	const struct unwind_rule *rule = &walk->rule;
	unsigned long index = 0;
	int err;

	if (rule->flags & UNWIND_RULE_INDEXED) {
		if (!(frame->known & BIT(rule->cfa_index)))
			return -ENOENT;
		index = frame->regs[array_index_nospec(rule->cfa_index, UNWIND_NR_REGS)];
		walk->assumed |= is_scratch(walk, rule->cfa_index);
	}
	walk->assumed |= is_scratch(walk, rule->cfa.base) || is_scratch(walk, rule->ra.base);
	err = evaluate(walk, &rule->cfa, 0, 8 * index, cfa);
	if (err || !(rule->flags & UNWIND_RULE_CHAINED))
		return err;
	err = load_word(walk, *cfa - rule->cfa.addend + rule->cfa_field, cfa);
	*cfa += rule->cfa.addend;
	return err;
}

/* Runtimes such as Go's chain the frames of one stack to those of another. */
static bool is_on_lower_stack(const struct walk *walk, unsigned long addr)
{
	unsigned long sp = walk->frame.regs[abi.sp];

	return walk->reader->lenient && walk->guessed && addr < sp && sp - addr > SZ_1M;
}

/*
 * A table leads from a coroutine's stack back to its parent's, wherever that is.  To find a
 * cycle, the 1st, 2nd, 4th and so on of such steps is kept, and compared with the later ones.
 */
static bool may_descend(struct walk *walk, unsigned long cfa)
{
	const struct unwind_expr *from = &walk->rule.cfa;

	/* A CFA in the first page has wrapped around. */
	if (walk->guessed || (from->base == abi.sp && !from->deref) || cfa < PAGE_SIZE)
		return false;
	if (walk->nr_descents && cfa == walk->descent_cfa) {
		walk->trace->nr = walk->descent_nr;
		return false;
	}
	if (is_power_of_2(++walk->nr_descents)) {
		walk->descent_cfa = cfa;
		walk->descent_nr = walk->trace->nr;
	}
	return true;
}

/* On one stack, a caller's frame lies above its callee's. */
static bool advances(struct walk *walk, unsigned long cfa)
{
	unsigned long sp = walk->frame.regs[abi.sp];

	/* A signal handler can run on another stack. */
	if (walk->rule.flags & UNWIND_RULE_SIGNAL || is_on_lower_stack(walk, cfa))
		return true;
	if (cfa < sp)
		return may_descend(walk, cfa);
	/* Unless its return address was pushed, a leaf may have no frame. */
	return cfa > sp || (walk->frame.exact && (UNWIND_USER_HAS_LINK || !walk->rule.ra.deref));
}

/*
 * The registers that a callee has left alone, unless its rule lists them.  One that
 * it need not preserve is in its caller's rule only if the author knows that it does.
 */
static unsigned long kept_regs(const struct walk *walk, unsigned long cfa)
{
	if (walk->memo)
		return UNWIND_MEMO_REGS;
	/* It has had no room to save any.  The call itself took the link register. */
	if (!walk->guessed &&
	    cfa + abi.cfa_bias - walk->frame.regs[abi.sp] <= walk->frame.word_size)
		return ~BIT(abi.link);
	return BIT(abi.fp) | UNWIND_USER_SCRATCH_REGS;
}

/* Makes the frame its caller's.  -ENOENT if the rule leads nowhere. */
static int apply_rule(struct walk *walk)
{
	unsigned long cfa = 0, pc, saved[UNWIND_RULE_MAX_SAVED], lost = 0;
	const struct unwind_rule *rule = &walk->rule;
	struct unwind_frame *frame = &walk->frame;
	unsigned int i;
	int err;

	err = find_cfa(walk, &cfa);
	cfa = arch_unwind_user_address(cfa);
	if (!err && !advances(walk, cfa))
		return -ENOENT;
	err = err ?: evaluate(walk, &rule->ra, cfa, 0, &pc);
	/* No second walk would know the stack pointer any better. */
	walk->lacked |= err == -ENOENT && (frame->known & BIT(abi.sp) || rule->cfa.base != abi.sp);
	if (err)
		return err;

	/* A register that cannot be restored matters only if a caller needs it. */
	for (i = 0; i < rule->nr_saved; i++) {
		err = evaluate(walk, &rule->saved[i], cfa, 0, &saved[i]);
		if (err)
			lost |= BIT(rule->saved_reg[i]);
		walk->lacked |= err == -ENOENT && rule->saved_reg[i] == abi.fp;
	}

	frame->known &= kept_regs(walk, cfa) & ~lost;
	for (i = 0; i < rule->nr_saved; i++) {
		if (lost & BIT(rule->saved_reg[i]))
			continue;
		frame->regs[rule->saved_reg[i]] = saved[i];
		frame->known |= BIT(rule->saved_reg[i]);
	}
	frame->regs[abi.fp] = arch_unwind_user_address(frame->regs[abi.fp]);
	frame->regs[abi.sp] = cfa;
	__assign_bit(abi.sp, &frame->known, !(rule->flags & UNWIND_RULE_FLOOR));
	frame->pc = arch_unwind_user_address(pc);
	frame->exact = rule->flags & UNWIND_RULE_SIGNAL;
	return 0;
}

/* For a new frame.  A word that does not point at code is no return address. */
static int arrive(struct walk *walk)
{
	return unwind_uprobe_fix(walk->reader, &walk->frame) ?: recognize(walk);
}

static int step_by_sigreturn(struct walk *walk)
{
	return arch_unwind_user_sigreturn(walk->reader, &walk->frame, &walk->code) ?: arrive(walk);
}

/*
 * A frame record does not tell the caller's stack pointer.  But a function that saves one
 * has pointed the frame pointer at it, and its rule says how far that is from the CFA.
 */
static void do_without_sp(struct walk *walk)
{
	const struct unwind_frame *frame = &walk->frame;
	struct unwind_rule *rule = &walk->rule;
	const struct unwind_expr *ra = &rule->ra, *fp = &rule->saved[0];

	if (frame->known & BIT(abi.sp) || rule->cfa.base != abi.sp)
		return;
	walk->guessed = true;
	if (rule->cfa.deref || !rule->nr_saved || rule->saved_reg[0] != abi.fp ||
	    fp->base != UNWIND_BASE_CFA || ra->base != UNWIND_BASE_CFA || fp->offset >= 0 ||
	    fp->offset == S32_MIN || ra->offset != fp->offset + (int)frame->word_size ||
	    frame->regs[abi.fp] - fp->offset - rule->cfa.offset < frame->regs[abi.sp])
		return;

	rule->cfa = (struct unwind_expr) { .base = abi.fp, .offset = -fp->offset };
	walk->rule_addr = 0;
}

static int step_by_rule(struct walk *walk)
{
	const struct unwind_rule *rule = &walk->rule;
	struct unwind_frame *frame = &walk->frame;
	unsigned long pc = frame->pc, sp = frame->regs[abi.sp];
	bool exact = frame->exact, had_sp = frame->known & BIT(abi.sp);
	int err;

	do_without_sp(walk);
	if (rule->flags & UNWIND_RULE_SIGNAL) {
		if (is_sigreturn(walk))
			return step_by_sigreturn(walk);
		/* The frame pointer into another stack need not be the caller's own. */
		walk->guessed = rule->cfa.base == abi.fp;
	}

	err = apply_rule(walk) ?: arrive(walk);
	/* A wrong row that finds code at all has most likely found a pointer to a function. */
	if (!err && (walk->doubtful || frame->regs[abi.sp] < sp) && is_seen_to_be_planted(walk)) {
		walk->assumed = true;
		walk->lesson = 0;
	}
	if (!err || err == -E2BIG)
		return err;

	/* The rule may have taken a signal's context for an ordinary frame. */
	frame->pc = pc;
	frame->regs[abi.sp] = sp;
	__assign_bit(abi.sp, &frame->known, had_sp);
	frame->exact = exact;
	return !recognize(walk) && is_sigreturn(walk) ? step_by_sigreturn(walk) : err;
}

/* Whether a table could have a signal trampoline here for a plain leaf. */
static bool may_be_restorer(const struct walk *walk)
{
	/* A leaf's rule would work there, since the handler has returned through the link. */
	return walk->mapping.image || (UNWIND_USER_HAS_LINK && walk->frame.exact);
}

/* Notes the frame's rule, for step() to cache if it proves good. */
static void note_rule(struct walk *walk, u64 flags)
{
	u64 code;

	if (!walk->lasting)
		return;
	if (walk->frame.exact)
		flags |= UNWIND_MEMO_NO_RETURN;
	/* The fast lane goes from one such memo to the next, and looks at no code. */
	if (walk->doubtful && !(flags & UNWIND_MEMO_GUESS)) {
		if (!read_code(walk) || !(judge_code(walk) & UNWIND_MEMO_CALLED))
			return;
		flags |= UNWIND_MEMO_DOUBTFUL;
	}
	code = judge_code(walk);
	if (code || !(has_code(walk) || may_be_restorer(walk)))
		walk->lesson = unwind_memo_from_rule(&walk->rule, flags | code);
}

/* Sets the rule of a frame that no table covers, if the architecture has one. */
static bool guess_rule(struct walk *walk)
{
	bool has_guess;

	if (walk->memo)
		return !(walk->memo & UNWIND_MEMO_OUTERMOST);
	read_code(walk);
	if (walk->suggested)
		walk->rule = walk->suggestion;
	has_guess = walk->suggested ||
		    arch_unwind_user_guess(&walk->frame, &walk->code, &walk->rule);
	if (!has_guess)
		walk->rule.flags = UNWIND_RULE_OUTERMOST;
	/* Before a call the rule depends on the instructions, which a JIT compiler rewrites. */
	if (judge_code(walk) && (walk->mapping.file || !walk->frame.exact))
		note_rule(walk, UNWIND_MEMO_GUESS);
	return has_guess;
}

static int step_by_guess(struct walk *walk)
{
	const struct unwind_frame *frame = &walk->frame;
	int err;

	walk->guessed = true;
	/* At the bottom of a fiber's stack, the frame pointer is left over from another. */
	if (!guess_rule(walk) || is_planted(walk))
		return -ENOENT;
	if (walk->rule.cfa.base == abi.fp && frame->known & BIT(abi.fp) &&
	    !unwind_may_have_record(frame) && !is_on_lower_stack(walk, frame->regs[abi.fp]))
		return -ENOENT;

	err = apply_rule(walk) ?: arrive(walk);
	if (err || !is_planted(walk) || is_sigreturn(walk))
		return err;
	/* Likely a function pointer in some structure, unless a table expects this. */
	return !find_rule(walk) && walk->rule.flags & UNWIND_RULE_OUTERMOST ? 0 : -ENOENT;
}

/* For an atomic walk that cannot get at a frame's table.  A stock walk would go on too. */
static int step_without_table(struct walk *walk)
{
	walk->lasting = false;
	return is_sigreturn(walk) ? step_by_sigreturn(walk) : step_by_guess(walk);
}

/* Moves to the caller.  Returns 0, or why there is none to be had. */
static int find_caller(struct walk *walk)
{
	int err = find_rule(walk);

	if (err && err != -ENOENT && unwind_is_atomic(walk->reader)) {
		walk->reader->gave_up |= err != -EINVAL;
		err = step_without_table(walk);
	} else if (!walk->memo && may_be_restorer(walk) && is_sigreturn(walk)) {
		err = step_by_sigreturn(walk);
	} else if (!err && !(walk->rule.flags & UNWIND_RULE_OUTERMOST)) {
		note_rule(walk, 0);
		err = step_by_rule(walk);
		if (err == -ENOENT && unwind_is_first_frame(walk->reader, &walk->frame))
			return UNWIND_USER_END_OUTERMOST;
	} else if ((!err || err == -ENOENT) && is_sigreturn(walk)) {
		err = step_by_sigreturn(walk);
	} else if (!err) {
		note_rule(walk, 0);
		return UNWIND_USER_END_OUTERMOST;
	} else if (err == -ENOENT) {
		if (unwind_is_first_frame(walk->reader, &walk->frame)) {
			if (walk->lasting)
				guess_rule(walk);
			return UNWIND_USER_END_OUTERMOST;
		}
		err = step_by_guess(walk);
	}
	if (!err)
		return 0;

	if (err == -E2BIG)
		return UNWIND_USER_END_RESOURCES;
	if (walk->guessed)
		return UNWIND_USER_END_NO_TABLE;
	if (err == -EINVAL)
		return UNWIND_USER_END_BAD_TABLE;
	return err == -ENOENT ? UNWIND_USER_END_BAD_FRAME : UNWIND_USER_END_UNREADABLE;
}

/* As find_caller(), and caches what that has learnt of the frame that it leaves. */
static int step(struct walk *walk)
{
	struct unwind_region_ref region = walk->mapping.region;
	unsigned long key = unwind_cache_key(&walk->frame);
	struct unwind_reader *reader = walk->reader;
	int end;

	walk->guessed = false;
	walk->assumed = false;
	walk->lasting = false;
	walk->lesson = 0;
	end = find_caller(walk);

	/* A rule that leads nowhere may be from a table that is only half written. */
	if (walk->lesson &&
	    (!end || end == UNWIND_USER_END_OUTERMOST || end == UNWIND_USER_END_NO_TABLE) &&
	    unwind_side_stamp(reader->mm) == reader->stamp)
		unwind_cache_add(reader, region, key, walk->lesson);
	return end;
}

static int append(struct walk *walk)
{
	struct unwind_trace *trace = walk->trace;
	int end;

	if (trace->nr == trace->room) {
		end = trace->make_room ? trace->make_room(trace) : UNWIND_USER_END_DEPTH;
		if (end)
			return end;
	}
	if (walk->guessed || walk->assumed)
		trace->nr_sure = min(trace->nr_sure, trace->nr);
	trace->ips[trace->nr++] = walk->frame.pc;
	return 0;
}

static int walk_from(struct walk *walk, const struct pt_regs *regs)
{
	struct unwind_reader *reader = walk->reader;
	bool first;
	int end;

	walk->trace->nr = 0;
	walk->trace->nr_sure = UINT_MAX;
	walk->nr_descents = 0;
	walk->memo = 0;
	walk->guessed = false;
	walk->assumed = false;

	/* sigreturn and ptrace can put anything in the pc. */
	arch_unwind_user_start(&walk->frame, reader, regs);
	if (unwind_uprobe_fix(reader, &walk->frame) || walk->frame.pc >= TASK_SIZE_MAX)
		return UNWIND_USER_END_BAD_FRAME;

	end = append(walk);
	for (first = true; !end; first = false) {
		if (unwind_is_new_thread(reader, &walk->frame))
			return UNWIND_USER_END_OUTERMOST;

		if (!walk->thorough && (first || walk->memo)) {
			walk->memo = unwind_skim(reader, &walk->frame, walk->trace);
			walk->forgetful |= !!walk->memo;
		}
		if (walk->memo & UNWIND_MEMO_OUTERMOST &&
		    (walk->memo & (UNWIND_MEMO_CODE | UNWIND_MEMO_GUESS)) == UNWIND_MEMO_CODE)
			return UNWIND_USER_END_OUTERMOST;
		if (!walk->memo && locate(walk) == -EFAULT)
			return UNWIND_USER_END_UNREADABLE;

		end = step(walk) ?: append(walk);
		if (!end && !unwind_is_atomic(reader))
			cond_resched();
	}
	return end;
}

/**
 * unwind_user - walk a user stack
 * @reader: Whose stack, and how to read it.  Good for this one walk.
 * @regs: The task's user registers.
 * @trace: Takes the frames, innermost first.
 *
 * No frame is a kernel address, nor therefore one of perf's context markers.
 *
 * Context: Preemptible task context, or any under RCU if @reader->atomic.  Waits only if
 * @reader->may_sleep; the caller must then hold no lock that a page fault or a read
 * from a file takes.
 * Return: Why the walk ended.
 */
enum unwind_user_end unwind_user(struct unwind_reader *reader, const struct pt_regs *regs,
				 struct unwind_trace *trace)
{
	struct walk walk __uninitialized;
	int end;

	might_sleep_if(reader->may_sleep);
	memset(&walk, 0, offsetof(struct walk, frame));
	walk.reader = reader;
	walk.trace = trace;
	reader->stamp = unwind_side_stamp(reader->mm);

	end = walk_from(&walk, regs);
	/* Rare enough to be worth a second walk, as in the lazy binding of a symbol. */
	if (unlikely(walk.forgetful && walk.lacked)) {
		walk.thorough = true;
		walk.rule_addr = 0;
		end = walk_from(&walk, regs);
	}

	leave_mapping(&walk);
	trace->nr_sure = min(trace->nr_sure, trace->nr);
	return end;
}

/**
 * unwind_user_end_name - name the reason why a walk ended
 * @end: The reason.
 *
 * Context: Any.
 * Return: A static string in lower case, with no spaces.
 */
const char *unwind_user_end_name(enum unwind_user_end end)
{
	static const char * const names[] = {
		[UNWIND_USER_END_OUTERMOST]	= "outermost",
		[UNWIND_USER_END_DEPTH]		= "depth",
		[UNWIND_USER_END_NO_TABLE]	= "no_table",
		[UNWIND_USER_END_UNREADABLE]	= "unreadable",
		[UNWIND_USER_END_BAD_TABLE]	= "bad_table",
		[UNWIND_USER_END_BAD_FRAME]	= "bad_frame",
		[UNWIND_USER_END_RESOURCES]	= "resources",
		[UNWIND_USER_END_EXEC]		= "exec",
	};

	return end && end < ARRAY_SIZE(names) ? names[end] : "unknown";
}
