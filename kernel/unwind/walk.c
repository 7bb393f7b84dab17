// SPDX-License-Identifier: GPL-2.0
/* The walk of a user stack: from a pc to a rule to the caller, and again. */
#include <linux/bitops.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#include <asm/unwind_user.h>

#include "internal.h"

static const struct sframe_abi abi = UNWIND_USER_SFRAME_ABI;

/**
 * struct walk - the state of one walk
 * @reader: The task and its memory.
 * @frame: The last frame found.
 * @mapping: Holds the code of @frame; empty if that is not in executable memory.
 * @side: The side table of the file of @mapping.
 * @elf: That file.
 * @rule: Leads from @frame to its caller.
 * @rule_addr: The address for which a table gave @rule, or 0.
 * @code: The instructions at @frame.
 * @code_pc: The pc for which @code was read, or 0.
 * @guessed: The last step trusted a frame pointer.
 */
struct walk {
	struct unwind_reader	*reader;
	struct unwind_frame	frame;
	struct unwind_mapping	mapping;
	struct unwind_side	side;
	struct unwind_elf	elf;
	struct unwind_rule	rule;
	unsigned long		rule_addr;
	struct unwind_code	code;
	unsigned long		code_pc;
	bool			guessed;
};

/* A call that never returns can be the last instruction of its function. */
static unsigned long code_addr(const struct unwind_frame *frame)
{
	return frame->exact ? frame->pc : frame->pc - 1;
}

/* Finds the mapping of the frame's code.  -ENOENT if it is not code. */
static int locate(struct walk *walk)
{
	struct unwind_mapping *mapping = &walk->mapping;
	unsigned long addr = code_addr(&walk->frame);
	int err;

	if (addr >= mapping->start && addr < mapping->end)
		return 0;

	unwind_put_mapping(mapping);
	unwind_side_reset(&walk->side);
	err = unwind_get_mapping(walk->reader, addr, mapping);
	unwind_elf_init(&walk->elf, walk->reader, mapping);
	return err;
}

static int find_table_rule(struct walk *walk, unsigned long addr)
{
	const struct unwind_mapping *mapping = &walk->mapping;
	u64 pos = addr - mapping->start + mapping->offset;
	int err;

	/* SFrame has no 32-bit ABI. */
	if (walk->frame.word_size != sizeof(u64))
		return -ENOENT;

	err = unwind_range_find_rule(walk->reader, addr, &walk->rule);

	/* Before the file's own, since some assemblers write wrong rows. */
	if (err == -ENOENT && mapping->file)
		err = unwind_side_find_rule(&walk->side, walk->reader, mapping->file, pos,
					    &walk->rule);
	if (err == -ENOENT && (mapping->file || mapping->image))
		err = unwind_elf_find_rule(&walk->elf, pos, &walk->rule);
	return err;
}

static int find_rule(struct walk *walk)
{
	unsigned long addr = code_addr(&walk->frame);
	int err;

	/* The deepest stacks are recursions. */
	if (walk->rule_addr && walk->rule_addr == addr)
		return 0;

	err = find_table_rule(walk, addr);
	walk->rule_addr = err ? 0 : addr;
	return err;
}

/* Returns whether the frame's code could be read.  If not, it is all zeroes. */
static bool read_code(struct walk *walk)
{
	const struct unwind_mapping *mapping = &walk->mapping;
	unsigned long pc = walk->frame.pc, before, after;

	if (walk->code_pc && walk->code_pc == pc)
		return true;
	walk->code_pc = 0;

	before = min(pc - mapping->start, UNWIND_CODE_REACH);
	after = min(mapping->end - pc, UNWIND_CODE_REACH);
	memset(&walk->code, 0, sizeof(walk->code));
	if (!mapping->end ||
	    unwind_mapping_read(walk->reader, mapping,
				walk->code.bytes_around + UNWIND_CODE_REACH - before, pc - before,
				before + after)) {
		memset(&walk->code, 0, sizeof(walk->code));
		return false;
	}
	walk->code_pc = pc;
	return true;
}

/* C libraries differ in what their tables say there, and none restores every register. */
static bool is_sigreturn(struct walk *walk)
{
	return walk->frame.known & BIT(abi.sp) && read_code(walk) &&
	       arch_unwind_user_is_sigreturn(&walk->frame, &walk->code);
}

/* Whether no call is seen to have left this return address.  JIT compilers push their own. */
static bool is_planted(struct walk *walk)
{
	return !walk->frame.exact && walk->mapping.file &&
	       !(read_code(walk) && arch_unwind_user_follows_call(&walk->code));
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

static int find_cfa(struct walk *walk, unsigned long *cfa)
{
	const struct unwind_frame *frame = &walk->frame;
	const struct unwind_rule *rule = &walk->rule;
	unsigned long index = 0;

	if (rule->flags & UNWIND_RULE_INDEXED) {
		if (!(frame->known & BIT(rule->cfa_index)))
			return -ENOENT;
		index = frame->regs[array_index_nospec(rule->cfa_index, UNWIND_NR_REGS)];
	}
	return evaluate(walk, &rule->cfa, 0, 8 * index, cfa);
}

/* A caller's frame lies above its callee's, which rules out cycles. */
static bool advances(const struct walk *walk, unsigned long cfa)
{
	unsigned long sp = walk->frame.regs[abi.sp];

	/* A signal handler can run on another stack. */
	if (walk->rule.flags & UNWIND_RULE_SIGNAL)
		return true;
	/* With its return address in a register, a leaf may have no frame. */
	return cfa > sp || (cfa == sp && walk->frame.exact && !walk->rule.ra.deref);
}

/*
 * The registers that a callee has left alone, unless its rule lists them.  One that
 * it need not preserve is in its caller's rule only if the author knows that it does.
 */
static unsigned long kept_regs(const struct walk *walk, unsigned long cfa)
{
	/* It has had no room to save any. */
	if (!walk->guessed && cfa - walk->frame.regs[abi.sp] <= walk->frame.word_size)
		return ~0UL;
	return BIT(abi.fp) | UNWIND_USER_SCRATCH_REGS;
}

/* Makes the frame its caller's.  -ENOENT if the rule leads nowhere. */
static int apply_rule(struct walk *walk)
{
	unsigned long cfa, pc, saved[UNWIND_RULE_MAX_SAVED], lost = 0;
	const struct unwind_rule *rule = &walk->rule;
	struct unwind_frame *frame = &walk->frame;
	unsigned int i;
	int err;

	err = find_cfa(walk, &cfa);
	if (err)
		return err;
	if (!advances(walk, cfa))
		return -ENOENT;
	err = evaluate(walk, &rule->ra, cfa, 0, &pc);
	if (err)
		return err;

	/* A register that cannot be restored matters only if a caller needs it. */
	for (i = 0; i < rule->nr_saved; i++) {
		if (evaluate(walk, &rule->saved[i], cfa, 0, &saved[i]))
			lost |= BIT(rule->saved_reg[i]);
	}

	frame->known &= kept_regs(walk, cfa) & ~lost;
	for (i = 0; i < rule->nr_saved; i++) {
		if (lost & BIT(rule->saved_reg[i]))
			continue;
		frame->regs[rule->saved_reg[i]] = saved[i];
		frame->known |= BIT(rule->saved_reg[i]);
	}
	frame->regs[abi.sp] = cfa;
	frame->known |= BIT(abi.sp);
	frame->pc = pc;
	frame->exact = rule->flags & UNWIND_RULE_SIGNAL;
	return 0;
}

/* For a new frame.  A word that does not point at code is no return address. */
static int arrive(struct walk *walk)
{
	return unwind_uprobe_fix(walk->reader, &walk->frame) ?: locate(walk);
}

static int step_by_sigreturn(struct walk *walk)
{
	return arch_unwind_user_sigreturn(walk->reader, &walk->frame, &walk->code) ?: arrive(walk);
}

static int step_by_rule(struct walk *walk)
{
	const struct unwind_rule *rule = &walk->rule;
	struct unwind_frame *frame = &walk->frame;
	unsigned long pc = frame->pc, sp = frame->regs[abi.sp];
	bool exact = frame->exact;
	int err;

	if (rule->flags & UNWIND_RULE_SIGNAL) {
		if (is_sigreturn(walk))
			return step_by_sigreturn(walk);
		/* The frame pointer into another stack need not be the caller's own. */
		walk->guessed = rule->cfa.base == abi.fp;
	}

	err = apply_rule(walk) ?: arrive(walk);
	if (!err || err == -E2BIG)
		return err;

	/* The rule may have taken a signal's context for an ordinary frame. */
	frame->pc = pc;
	frame->regs[abi.sp] = sp;
	frame->exact = exact;
	return !locate(walk) && is_sigreturn(walk) ? step_by_sigreturn(walk) : err;
}

static int step_by_guess(struct walk *walk)
{
	int err;

	walk->guessed = true;
	/* At the bottom of a fiber's stack, the frame pointer is left over from another. */
	if (is_planted(walk) || !arch_unwind_user_guess(&walk->frame, &walk->code, &walk->rule))
		return -ENOENT;

	err = apply_rule(walk) ?: arrive(walk);
	if (err || !is_planted(walk) || is_sigreturn(walk))
		return err;
	/* Likely a function pointer in some structure, unless a table expects this. */
	return !find_rule(walk) && walk->rule.flags & UNWIND_RULE_OUTERMOST ? 0 : -ENOENT;
}

/* Moves to the caller.  Returns 0, or why there is none to be had. */
static int step(struct walk *walk)
{
	int err;

	if (unwind_is_new_thread(walk->reader, &walk->frame))
		return UNWIND_USER_END_OUTERMOST;

	walk->guessed = false;
	err = find_rule(walk);
	if (!err && !(walk->rule.flags & UNWIND_RULE_OUTERMOST)) {
		err = step_by_rule(walk);
		if (err == -ENOENT && unwind_is_first_frame(walk->reader, &walk->frame))
			return UNWIND_USER_END_OUTERMOST;
	} else if (!err || err == -ENOENT) {
		bool signal = is_sigreturn(walk);

		if (!signal && (!err || unwind_is_first_frame(walk->reader, &walk->frame)))
			return UNWIND_USER_END_OUTERMOST;
		err = signal ? step_by_sigreturn(walk) : step_by_guess(walk);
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

/**
 * unwind_user - walk a user stack
 * @reader: Whose stack, and how to read it.  Good for this one walk.
 * @regs: The task's user registers.
 * @consume: Called for each frame, innermost first.  Must end the walk in the
 *	end, since signal frames can form a cycle.
 * @data: For @consume.
 *
 * No frame is a kernel address, nor therefore one of perf's context markers.
 *
 * Context: Task context.  Sleeps only if @reader->may_sleep; the caller must
 * then hold no lock that a page fault or a read from a file takes.
 * Return: Why the walk ended.
 */
enum unwind_user_end unwind_user(struct unwind_reader *reader, const struct pt_regs *regs,
				 unwind_consume_t consume, void *data)
{
	struct walk walk = { .reader = reader };
	int end;

	might_sleep_if(reader->may_sleep);

	/* sigreturn and ptrace can put anything in the pc. */
	arch_unwind_user_start(&walk.frame, regs);
	if (unwind_uprobe_fix(reader, &walk.frame) || walk.frame.pc >= TASK_SIZE_MAX)
		return UNWIND_USER_END_BAD_FRAME;

	end = consume(data, walk.frame.pc, false);
	if (!end && locate(&walk) == -EFAULT)
		end = UNWIND_USER_END_UNREADABLE;

	while (!end) {
		end = step(&walk) ?: consume(data, walk.frame.pc, walk.guessed);
		if (reader->may_sleep)
			cond_resched();
	}

	unwind_side_reset(&walk.side);
	unwind_put_mapping(&walk.mapping);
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
