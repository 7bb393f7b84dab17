// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for the code that no CFI describes: the start files that every program has,
 * some linkers' PLTs, hand-written assembly, and all of a C library such as musl.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "follow.h"

/* An instruction takes 48 bytes here.  This many are some 30 MB of code. */
#define MAX_INSNS		(8 << 20)
#define MAX_HOLE		(64 << 20)
/* Enough for a PLT of 100,000 entries */
#define MAX_STUB_ROWS		(2 << 20)

/* syscall; test %eax, %eax; jnz; and after its distance, xor %ebp, %ebp */
#define CLONE_CHILD		"\x0f\x05\x85\xc0\x75"
#define CLEAR_FP		"\x31\xed"

struct sframe_holes {
	const struct sframe_source	*source;
	const struct sframe_function	*functions;
	size_t				nr_functions;
	struct sframe_bytes		code;
	struct sframe_bytes		stubs;
	u32				nr_visited;
};

static u32 nr_insns(const struct sframe_holes *holes)
{
	return holes->code.size / sizeof(struct code_insn);
}

/* From there on, a new thread is on its own stack. */
static bool is_clone_child(const u8 *code, size_t offset, size_t size)
{
	return offset >= sizeof(CLONE_CHILD) && size - offset >= strlen(CLEAR_FP) &&
	       !memcmp(code + offset, CLEAR_FP, strlen(CLEAR_FP)) &&
	       !memcmp(code + offset - sizeof(CLONE_CHILD), CLONE_CHILD, strlen(CLONE_CHILD));
}

/* An instruction has two bytes at least. */
static u64 stub_room(const struct sframe_holes *holes)
{
	return 2 * (MAX_STUB_ROWS - holes->stubs.size / sizeof(struct sframe_row));
}

static int add_hole(struct sframe_holes *holes, const struct sframe_range *range, u64 pos, u64 size)
{
	u64 addr = range->addr + pos - range->pos;
	struct code_insn code;
	u8 *bytes, last = INSN_PLAIN;

	size = min_t(u64, size, holes->source->arch->decode_stub ? stub_room(holes) : MAX_HOLE);
	if (!size)
		return 0;
	bytes = malloc(size);
	if (!bytes)
		return -ENOMEM;
	size = sframe_source__read(holes->source, addr, bytes, size);
	if (holes->source->arch->decode_stub) {
		sframe_stubs__add(holes->source, &(struct sframe_range) { pos, addr, size }, bytes,
				  &holes->stubs);
		size = 0;
	}

	for (size_t i = 0; i < size && nr_insns(holes) < MAX_INSNS; i += code.insn.size) {
		code = (struct code_insn) {
			.pos = pos + i,
			.flags = addr + i == holes->source->entry ? CODE_ENTRY : 0,
		};
		sframe_insn__decode(&code.insn, bytes + i, size - i);
		if (is_clone_child(bytes, i, size))
			code.insn.action = INSN_STOP;
		if (code.insn.action != INSN_INVALID || last != INSN_INVALID)
			sframe_bytes__put(&holes->code, &code, sizeof(code));
		last = code.insn.action;
	}
	free(bytes);
	return 0;
}

static int add_before(struct sframe_holes *holes, const struct sframe_range *range, u64 pos,
		      const struct sframe_function *next)
{
	const struct code_insn fiber = {
		.pos = next->pos - 1,
		.insn = { .action = INSN_STOP, .size = 1 },
		.flags = CODE_OUTERMOST,
	};

	/* Not reading the padding saves reading the whole file. */
	if (next->pos - pos >= CODE_ALIGNMENT || next->addr % CODE_ALIGNMENT ||
	    pos == range->pos)
		return add_hole(holes, range, pos, next->pos - pos);
	/* A walk looks one byte before a return address. */
	if (sframe_source__is_fiber_exit(holes->source, next))
		sframe_bytes__put(&holes->code, &fiber, sizeof(fiber));
	return 0;
}

static int add_holes(struct sframe_holes *holes)
{
	const struct sframe_function *next = holes->functions;
	const struct sframe_function *last = next ? next + holes->nr_functions : NULL;
	const struct sframe_source *source = holes->source;
	u64 pos = 0;
	int err = 0;

	for (size_t i = 0; !err && i < source->nr_code; i++) {
		const struct sframe_range *range = &source->code[i];
		u64 end = range->pos + range->size;

		for (pos = max(pos, range->pos); !err && next < last && next->pos < end; next++) {
			if (next->pos > pos)
				err = add_before(holes, range, pos, next);
			pos = max(pos, next->pos + next->size);
		}
		if (!err && pos < end)
			err = add_hole(holes, range, pos, end - pos);
		pos = max(pos, end);
	}
	return err ?: holes->code.failed || holes->stubs.failed ? -ENOMEM : 0;
}

/* Both kinds of element start with their position. */
static int compare_pos(const void *key, const void *element)
{
	u64 a = *(const u64 *)key, b = *(const u64 *)element;

	return a < b ? -1 : a > b;
}

/* A distance between addresses is one between positions too, within a segment. */
static void link_insns(struct sframe_holes *holes)
{
	struct code_insn *insns = (void *)holes->code.data, *target;

	for (u32 i = 0; i < nr_insns(holes); i++) {
		struct code_insn *code = &insns[i];
		u64 pos = code->pos + code->insn.size + code->insn.value;
		u8 action = code->insn.action;

		code->target = NO_INSN;
		if (action != INSN_BRANCH && action != INSN_JUMP && action != INSN_CALL)
			continue;

		target = bsearch(&pos, insns, nr_insns(holes), sizeof(*insns), compare_pos);
		if (target) {
			code->target = target - insns;
			if (action == INSN_CALL)
				target->flags |= CODE_CALLED;
			else if (target > code && target[-1].insn.action != INSN_JUMP_GLOBAL)
				target->flags |= CODE_SKIPPED_TO;
		} else if (holes->nr_functions &&
			   bsearch(&pos, holes->functions, holes->nr_functions,
				   sizeof(*holes->functions), compare_pos)) {
			code->flags |= CODE_LEAVES;
		}
	}
}

/* Follows the code between @functions.  *@holes is to be deleted even if this fails. */
int sframe_holes__new(struct sframe_holes **holes, const struct sframe_source *source,
		      const struct sframe_function *functions, size_t nr)
{
	int err;

	*holes = malloc(sizeof(**holes));
	if (!*holes)
		return -ENOMEM;
	**holes = (struct sframe_holes) {
		.source = source, .functions = functions, .nr_functions = nr,
	};

	err = add_holes(*holes);
	if (err)
		return err;
	link_insns(*holes);
	return sframe_code__follow((void *)(*holes)->code.data, nr_insns(*holes));
}

void sframe_holes__delete(struct sframe_holes *holes)
{
	if (holes) {
		free(holes->code.data);
		free(holes->stubs.data);
	}
	free(holes);
}

static void set_saved(struct unwind_rule *rule, struct saved_reg saved)
{
	rule->nr_saved = saved.slot || !saved.intact;
	rule->saved[0] = saved.slot ? unwind_saved_at(RA_OFFSET - saved.slot) : sframe_lost();
}

static bool make_row(struct sframe_row *row, const struct code_insn *code)
{
	const struct frame_state *state = &code->state;

	*row = (struct sframe_row) {
		.start = code->pos,
		.end = code->pos + code->insn.size,
		.origin = ORIGIN_CODE,
		.rule.flags = UNWIND_RULE_OUTERMOST,
	};
	if (code->flags & CODE_OUTERMOST)
		return true;
	if (!(code->flags & CODE_KNOWN) || code->insn.action == INSN_STOP ||
	    (state->sp == NO_DEPTH && state->fp == NO_DEPTH))
		return false;

	/* A real frame pointer holds even if a callee pops its own arguments. */
	if (state->sp == NO_DEPTH || (state->fp == 8 && state->saved_fp.slot == 8)) {
		row->rule = sframe_plain_rule(8 + state->fp);
		row->rule.cfa.base = REG_FP_NR;
	} else {
		row->rule = sframe_plain_rule(8 + state->sp);
	}
	set_saved(&row->rule, state->saved_fp);

	row->rbx_rule = sframe_plain_rule(8);
	set_saved(&row->rbx_rule, state->saved_rbx);
	row->has_rbx_rule = true;
	return true;
}

/* Calls @fn for the instructions before position @end that it has not yet been called for. */
void sframe_holes__visit(struct sframe_holes *holes, u64 end, sframe_row_fn fn, void *data)
{
	const struct code_insn *insns = (void *)holes->code.data;
	const struct sframe_row *stubs = (void *)holes->stubs.data;
	struct sframe_row row;

	/* A file has only one of the two kinds. */
	while (holes->nr_visited < holes->stubs.size / sizeof(*stubs) &&
	       stubs[holes->nr_visited].start < end)
		fn(&stubs[holes->nr_visited++], data);
	while (holes->nr_visited < nr_insns(holes) && insns[holes->nr_visited].pos < end) {
		if (make_row(&row, &insns[holes->nr_visited++]))
			fn(&row, data);
	}
}
