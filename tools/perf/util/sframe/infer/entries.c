// SPDX-License-Identifier: GPL-2.0
/* Finds the calls, jumps and pointers that lead into the holes, and the targets of their jumps. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "../convert/cfi.h"
#include "code.h"
#include "starts.h"

/*
 * Hostile CFI can make each lookup in libdw slow, so all lookups together have a limit on their
 * CPU time.  The clock is read once in LOOKUPS_PER_CHECK lookups.
 */
#define MAX_LOOKUP_SECONDS	20
#define LOOKUPS_PER_CHECK		256

/*
 * The rest of the file is searched for references into the holes.  Whatever is searched must be
 * read again each time perf validates the file's cached table.  So the search is skipped if the
 * holes have few calls, as when they are only PLTs and the C runtime's start files (crt*.o).  And
 * it reads at most SEARCH_BYTES_PER_INSN bytes for each instruction in the holes.
 */
#define MIN_CALLS_TO_SEARCH	16
#define SEARCH_BYTES_PER_INSN	4096
#define CHUNK			(1 << 20)
#define MAX_REFERENCE		7

static int compare_insn(const void *key, const void *element)
{
	const struct code_insn *insn = element;
	u64 pos = *(const u64 *)key;

	return pos < insn->pos ? -1 : pos - insn->pos >= insn->insn.size;
}

static int compare_function(const void *key, const void *element)
{
	const struct sframe_function *function = element;
	u64 pos = *(const u64 *)key;

	return pos < function->pos ? -1 : pos - function->pos >= function->size;
}

/* Returns the instruction that contains the byte at @pos, or NULL. */
static struct code_insn *insn_around(const struct sframe_code *code, u64 pos)
{
	return bsearch(&pos, code->insns, code->nr, sizeof(*code->insns), compare_insn);
}

static const struct sframe_function *function_around(const struct sframe_code *code, u64 pos)
{
	return !code->nr_functions ? NULL :
	       bsearch(&pos, code->functions, code->nr_functions, sizeof(*code->functions),
		       compare_function);
}

static void mark(struct sframe_code *code, u64 pos, u32 flag)
{
	struct code_insn *insn = insn_around(code, pos);

	if (insn && insn->pos == pos)
		insn->flags |= flag;
	else if (insn && flag == CODE_FUNCTION)
		insn->insn.action = INSN_INVALID;	/* padding or data was decoded as code */
}

static void mark_address(struct sframe_code *code, u64 addr, u32 flag)
{
	const struct sframe_source *source = code->source;
	const struct sframe_range *last = &source->code[source->nr_code - 1];
	struct sframe_range range;

	if (addr >= source->code->addr && addr < last->addr + last->size &&
	    sframe_source__range(source, addr, 1, &range))
		mark(code, range.pos, flag);
}

/*
 * Recognizes a @call that is part of a retpoline, and turns it into a push and a jump.  Its
 * target is "mov %reg, (%rsp); ret" for an indirect branch, or "lea 8(%rsp), %rsp; ret" for a
 * return.
 */
static bool link_retpoline(struct sframe_code *code, struct code_insn *call)
{
	struct sframe_insn *first = &code->insns[call->target].insn, *last;
	bool stores = first->action == INSN_STORE && first->base == X86_SP && !first->value;
	bool drops = first->action == INSN_SET && first->reg == X86_SP && first->base == X86_SP &&
		     first->value == 8;

	if ((!stores && !drops) || !code_has_next(code, call->target))
		return false;
	last = &code->insns[call->target + 1].insn;
	if (last->action != INSN_RETURN && last->action != INSN_POP_JUMP)
		return false;
	if (stores)
		last->action = INSN_POP_JUMP;
	call->insn.action = INSN_PUSH_JUMP;
	return true;
}

static struct unwind_expr saved_or_in_place(const struct unwind_rule *rule, u8 reg)
{
	return rule->nr_saved ? rule->saved[0] : (struct unwind_expr) { .base = reg };
}

/* Handles a @jump to @pos in @function, which has unwind information, by noting the rule there. */
static void link_exit(struct sframe_code *code, struct code_insn *jump,
		      const struct sframe_function *function, u64 pos)
{
	u64 addr = function->addr + pos - function->pos;
	struct frame_rule rule = { .cfa = sframe_lost() };
	Dwarf_Frame *frame = NULL;
	struct sframe_row row;
	bool found;

	found = function->origin < NR_CFI_KINDS &&
		!dwarf_cfi_addrframe(code->source->sections[function->origin].cfi, addr, &frame) &&
		sframe_row__from_frame(&row, &sframe_x86_64, frame, addr);
	free(frame);
	if (!found && pos != function->pos) {
		jump->flags |= CODE_STRAYS;
		return;
	}
	if (found && !row.rule.flags) {
		rule.cfa = row.rule.cfa;
		rule.fp = saved_or_in_place(&row.rule, REG_FP_NR);
		rule.rbx = row.has_rbx_rule ? saved_or_in_place(&row.rbx_rule, REG_RBX_NR) :
					      sframe_lost();
	}
	jump->flags |= CODE_LEAVES;
	jump->target = code->exits.size / sizeof(rule);
	sframe_bytes__put(&code->exits, &rule, sizeof(rule));
}

static void link_branch(struct sframe_code *code, struct code_insn *insn)
{
	u64 pos = code_destination(insn);
	struct code_insn *target = insn_around(code, pos);
	const struct sframe_function *function;

	if (target && target->pos == pos) {
		insn->target = target - code->insns;
		/* A call to the next instruction only pushes that instruction's address. */
		if (insn->insn.action == INSN_CALL && !insn->insn.value)
			insn->insn.action = INSN_PUSH_JUMP;
		if (insn->insn.action == INSN_CALL && !link_retpoline(code, insn))
			target->flags |= CODE_CALLED;
		else if (target > insn && target[-1].insn.action != INSN_JUMP_GLOBAL)
			target->flags |= CODE_JUMPED_TO | CODE_SKIPPED_TO;
		else
			target->flags |= CODE_JUMPED_TO;
	} else if (insn->insn.action != INSN_CALL) {
		function = function_around(code, pos);
		if (function)
			link_exit(code, insn, function, pos);
		else if (target)
			insn->flags |= CODE_STRAYS;
	}
}

/*
 * Assembly can load the address of a label into a register, call subroutines that preserve the
 * register, and then jump through it.  If the indirect @jump is of that kind, sets its target.
 */
static void link_continuation(struct sframe_code *code, u32 jump)
{
	int reg = code->insns[jump].insn.reg;

	for (u32 i = jump; reg != X86_NO_REG && i-- && code_has_next(code, i); ) {
		const struct code_insn *insn = &code->insns[i];
		struct code_insn *target;

		if (insn->insn.action >= INSN_CALL &&
		    (insn->insn.action != INSN_CALL || reg == X86_AX || reg == X86_DX ||
		     !sframe_code__is_local_call(code, i)))
			return;
		if (!(insn->insn.written & 1 << reg))
			continue;
		target = insn_around(code, code_destination(insn));
		if (insn->insn.action == INSN_ADDRESS && target &&
		    target->pos == code_destination(insn))
			code->insns[jump].target = target - code->insns;
		return;
	}
}

/*
 * Flags the jumps that cross the start of a routine, and their targets.  Compilers move cold
 * blocks out of their function, to where they lie next to the cold blocks of other functions.
 */
static void mark_far_targets(struct sframe_code *code)
{
	struct code_insn *insns = code->insns;
	u32 nr_starts = 0;

	for (u32 i = 0; i < code->nr; i++) {
		nr_starts += insns[i].flags & CODE_STARTS || (i && !code_has_next(code, i - 1));
		insns[i].order = nr_starts;
	}
	for (u32 i = 0; i < code->nr; i++) {
		if (insns[i].target != NO_INSN && !(insns[i].flags & CODE_LEAVES) &&
		    insns[i].insn.action != INSN_CALL &&
		    insns[insns[i].target].order != insns[i].order) {
			insns[i].flags |= CODE_FAR_JUMP;
			insns[insns[i].target].flags |= CODE_FAR_TARGET;
		}
	}
}

/*
 * Searches code that has CFI for a call or a rip-relative lea that refers into a hole.  It
 * matches bytes, because decoding would take far longer.  A false match is very unlikely to
 * point exactly at an instruction that follows the end of a routine.
 */
static void search_code(struct sframe_code *code, const u8 *bytes, size_t size, u64 pos)
{
	for (size_t i = 0; i + MAX_REFERENCE <= size; i++) {
		const struct sframe_function *from;
		struct code_insn *to;
		size_t length;
		u64 target;

		if (bytes[i] == 0xe8)
			length = 5;
		else if (bytes[i + 1] == 0x8d && (bytes[i] & 0xfb) == 0x48 &&
			 (bytes[i + 2] & 0xc7) == 0x05)
			length = 7;
		else
			continue;
		target = pos + i + length + (s32)get_unaligned_le32(bytes + i + length - 4);
		to = insn_around(code, target);
		from = to && to->pos == target ? function_around(code, pos + i) : NULL;
		if (from && from->origin < NR_CFI_KINDS &&
		    (to == code->insns || !code_has_next(code, to - code->insns - 1) ||
		     to[-1].insn.action == INSN_PADDING || to[-1].insn.action >= INSN_CALL))
			to->flags |= CODE_FUNCTION;
	}
}

/*
 * Searches data for pointers into the holes.  This works on a table of relocations too, since the
 * addend of a relative relocation is the address that it points to.
 */
static void search_data(struct sframe_code *code, const u8 *bytes, size_t size, u64 pos)
{
	for (size_t i = -pos % sizeof(u64); i + sizeof(u64) <= size; i += sizeof(u64))
		mark_address(code, get_unaligned_le64(bytes + i), CODE_ADDRESSED);
}

static int search(struct sframe_code *code, struct sframe_range range, bool is_code, u64 *budget)
{
	u8 *bytes;

	if (!range.size || range.size > *budget)
		return 0;
	*budget -= range.size;
	bytes = malloc(CHUNK + MAX_REFERENCE);
	if (!bytes)
		return -ENOMEM;
	for (u64 at = 0, got = 1; got && at < range.size; at += CHUNK) {
		got = sframe_source__read(code->source, range.addr + at, bytes,
					  min_t(u64, range.size - at, CHUNK + MAX_REFERENCE));
		(is_code ? search_code : search_data)(code, bytes, got, range.pos + at);
	}
	free(bytes);
	return 0;
}

static int search_references(struct sframe_code *code)
{
	u64 budget = min_t(u64, (u64)code->nr * SEARCH_BYTES_PER_INSN, 1 << 29);
	const struct sframe_source *source = code->source;
	struct sframe_range relocations = {};
	int err = 0;

	for (size_t i = 0; !err && code->nr_functions && i < source->nr_code; i++)
		err = search(code, source->code[i], true, &budget);
	if (!err && sframe_source__dynamic(source, DT_RELA, &relocations.addr) &&
	    sframe_source__dynamic(source, DT_RELASZ, &relocations.size))
		err = search(code, relocations, false, &budget);
	for (size_t i = 0; !err && i < source->nr_phdrs; i++) {
		const Elf64_Phdr *phdr = &source->phdrs[i];
		const struct sframe_range data = { phdr->p_offset, phdr->p_vaddr, phdr->p_filesz };

		if (phdr->p_type == PT_LOAD && phdr->p_flags & PF_W)
			err = search(code, data, false, &budget);
	}
	return err;
}

/* Sets the target of each jump and call, and the flags that say what leads to each instruction. */
int sframe_code__link(struct sframe_code *code)
{
	clock_t deadline = clock() + MAX_LOOKUP_SECONDS * CLOCKS_PER_SEC;
	const struct sframe_bytes *symbols = &code->source->symbols;
	u32 nr_calls = 0;
	int err = 0;

	for (size_t i = 0; i < symbols->size / sizeof(u64); i++)
		mark_address(code, ((const u64 *)symbols->data)[i], CODE_FUNCTION);

	for (u32 i = 0; i < code->nr; i++) {
		struct code_insn *insn = &code->insns[i];
		u8 action = insn->insn.action;

		if (action == INSN_BRANCH || action == INSN_JUMP || action == INSN_CALL)
			link_branch(code, insn);
		else if (action == INSN_JUMP_INDIRECT)
			link_continuation(code, i);
		else if (action == INSN_ADDRESS)
			mark(code, code_destination(insn), CODE_ADDRESSED);
		else if (action == INSN_CONSTANT && code->source->is_fixed)
			mark_address(code, insn->insn.value, CODE_ADDRESSED);
		nr_calls += sframe_insn__is_call(&insn->insn) || action == INSN_JUMP_INDIRECT;

		if (insn->flags & CODE_LEAVES && !(insn->target % LOOKUPS_PER_CHECK) &&
		    clock() > deadline)
			return -ETIME;
		if (code->exits.failed)
			return -ENOMEM;
	}
	if (nr_calls >= MIN_CALLS_TO_SEARCH && !code->source->for_parts)
		err = search_references(code);
	mark_far_targets(code);
	return err;
}
