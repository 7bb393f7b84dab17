// SPDX-License-Identifier: GPL-2.0
/*
 * Makes rules for Go from .gopclntab, the table with which Go's runtime unwinds.  Unlike Go's
 * .debug_frame, that table survives stripping.  It also tells which functions switch stacks and
 * which have no caller.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "go-format.h"
#include "go.h"
#include "rules.h"
#include "x86-insn.h"

/* A function's frame has its full size after at most this many changes of the stack pointer. */
#define PROLOGUE_STEPS	4

/* How a Go function uses the stack, which decides how its rules are made */
enum kind {
	ORDINARY,
	INJECTED,	/* a signal handler fakes a call to it, from any instruction */
	OUTERMOST,
	SWITCHES,	/* it moves to a stack from which the frame pointer leads back */
	CALLS_C,	/* it calls C on the thread's stack, and stores its goroutine there */
	SCHEDULES,	/* it moves to the thread's stack, and the goroutine may run elsewhere */
	NEW_THREAD,
	UNKNOWN,
};

/* Go's table, and as much of its code as has been read */
struct sframe_go {
	struct go_header header;
	u8		*bytes;
	u64		size;
	u8		*text;
	u64		text_pos;
	s64		base_frame;	/* see find_base_frame() */
	bool		has_exports;	/* the program exports Go functions to C */
	int		err;		/* from read_table() */
	sframe_row_fn	fn;
	void		*data;
};

/* A Go function.  @start, @end and @fp_saved are offsets from the start of Go's code. */
struct function {
	u32		start;
	u32		end;
	u64		record;		/* the offset of its record in the table */
	u64		steps;		/* the offset of its frame sizes in the table */
	enum kind	kind;
	u32		fp_saved;	/* rbp is saved from here on; 0 until that is known */
};

/* Reads @size bytes, at most 4, at @offset in the table.  Bytes outside the table read as 0. */
static u32 load(const struct sframe_go *table, u64 offset, size_t size)
{
	u32 value = 0;

	if (offset < table->size && size <= table->size - offset)
		memcpy(&value, table->bytes + offset, size);
	return value;
}

static u32 take_varint(const struct sframe_go *table, u64 *offset)
{
	u32 value = 0, byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = load(table, (*offset)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* Returns a function's name.  It is terminated, since read_table() puts a zero after the table. */
static const char *name_of(const struct sframe_go *table, u64 record)
{
	u64 offset = table->header.names + load(table, record + RECORD_NAME, 4);

	return offset < table->size ? (const char *)table->bytes + offset : "";
}

static bool is_named(const struct sframe_go *table, u64 record, const char *name)
{
	return !strcmp(name_of(table, record), name);
}

static bool is_export(const struct sframe_go *table, u64 record)
{
	return strstarts(name_of(table, record), "_cgoexp_");
}

/*
 * Reads one step of a function's table of frame sizes at *@steps, and updates *@size.  Returns
 * the number of bytes of code for which the new size holds, or 0 at the end.
 */
static u32 take_step(const struct sframe_go *table, u64 *steps, s64 *size)
{
	u32 change = take_varint(table, steps), length = take_varint(table, steps);

	*size += change & 1 ? -1 - (s64)(change >> 1) : change >> 1;
	return change && *size >= 0 && *size <= GO_MAX_SIZE ? length : 0;
}

static enum kind find_kind(const struct sframe_go *table, u64 record)
{
	static const struct {
		const char	*name;
		enum kind	kind;
	} special[] = {
		{ "runtime.asyncPreempt",	INJECTED },
		{ "runtime.sigtramp",		ORDINARY },
		{ "runtime.asmcgocall",		CALLS_C },
		{ "runtime.clone",		NEW_THREAD },
		{ "runtime.mcall",		SCHEDULES },
		{ "runtime.morestack",		SCHEDULES },
		{ "gogo",			UNKNOWN },
	};
	u8 flags = load(table, record + (table->header.magic == MAGIC_1_18 ? RECORD_FLAGS_1_18 :
									     RECORD_FLAGS_1_20), 1);

	for (size_t i = 0; i < ARRAY_SIZE(special); i++) {
		if (is_named(table, record, special[i].name))
			return special[i].kind;
	}
	return flags & FLAG_TOP_FRAME ? OUTERMOST : flags & FLAG_WRITES_SP ? SWITCHES : ORDINARY;
}

/*
 * Returns the offset after the first instruction that switches stacks, or the function's start
 * if there is no such instruction.
 */
static u32 find_switch(const struct sframe_go *table, const struct function *function)
{
	struct sframe_insn insn;

	for (u32 at = function->start; at < function->end; at += insn.size) {
		sframe_insn__decode(&insn, table->text + at, function->end - at);
		if (insn.written & 1 << X86_SP &&
		    (insn.action != INSN_SET || (insn.base != X86_SP && insn.base != X86_BP)))
			return at + insn.size;
	}
	return function->start;
}

/*
 * The instruction that ends at @at has made a frame of @size bytes.  Go saves rbp at the top of
 * that frame or not at all.  Returns the offset from which rbp is saved, or UINT32_MAX.
 */
static u32 find_fp_saved(const struct sframe_go *table, const struct function *function, u32 at,
			 s32 size)
{
	struct sframe_insn insn;

	if (at > function->start) {
		sframe_insn__decode(&insn, table->text + at - 1, 1);
		if (size == 8 && insn.action == INSN_PUSH && insn.reg == X86_BP)
			return at;
	}
	sframe_insn__decode(&insn, table->text + at, function->end - at);
	if (insn.action == INSN_STORE && insn.reg == X86_BP && insn.base == X86_SP &&
	    insn.value == size - 8)
		return at + insn.size;
	return UINT32_MAX;
}

static void emit(const struct sframe_go *table, u32 start, u32 end, struct unwind_rule rule)
{
	const struct sframe_row row = {
		.start = table->text_pos + start,
		.end = table->text_pos + end,
		.origin = ORIGIN_GO,
		.rule = rule,
	};

	if (start < end)
		table->fn(&row, table->data);
}

static struct unwind_rule with_fp_saved(struct unwind_rule rule)
{
	rule.saved[rule.nr_saved++] = unwind_saved_at(2 * RA_OFFSET);
	return rule;
}

/* Emits the rows from the function's start to @limit. */
static void follow_steps(const struct sframe_go *table, struct function *function, u32 limit)
{
	u64 steps = function->steps;
	s64 size = -1;

	for (u32 end, start = function->start; start < limit; start = end) {
		u32 length = take_step(table, &steps, &size), split;
		struct unwind_rule rule;

		if (!length)
			return;
		end = start + min(length, limit - start);
		if (size && !function->fp_saved)
			function->fp_saved = find_fp_saved(table, function, start, size);

		rule = sframe_plain_rule(8 + size);
		rule.flags = function->kind == INJECTED ? UNWIND_RULE_SIGNAL : 0;
		split = size ? min(max(function->fp_saved, start), end) : end;
		emit(table, start, split, rule);
		emit(table, split, end, with_fp_saved(rule));
	}
}

/*
 * Emits the rows of mcall() or morestack() from offset @start, where the function has left the
 * goroutine's stack for the thread's.  The stack pointer is then just below the frame of mstart0()
 * (see find_base_frame()).  The rules step over that frame, so the caller of mstart0() is shown as
 * this function's caller.
 */
static void follow_scheduler(const struct sframe_go *table, const struct function *function,
			     u32 start)
{
	s64 size = table->base_frame;
	struct sframe_insn insn;

	for (u32 at = start; at < function->end; at += insn.size) {
		sframe_insn__decode(&insn, table->text + at, function->end - at);
		emit(table, at, at + insn.size, sframe_plain_rule(8 + size));
		if (insn.action == INSN_PUSH)
			size += 8;
		else if (insn.action >= INSN_CALL || insn.action == INSN_POP ||
			 insn.written & 1 << X86_SP)
			break;
	}
}

/*
 * Returns the rule for a function that has switched stacks.  The kernel marks a step to another
 * stack by this rule as a guess.
 */
static struct unwind_rule by_frame_pointer(void)
{
	struct unwind_rule rule = with_fp_saved(sframe_plain_rule(16));

	rule.cfa.base = REG_FP_NR;
	rule.flags = UNWIND_RULE_SIGNAL;
	return rule;
}

/* Returns the rule for an empty frame if @size is 0, or for one with only rbp if @size is 8. */
static struct unwind_rule bare_rule(s32 size)
{
	return size ? with_fp_saved(sframe_plain_rule(8 + size)) : sframe_plain_rule(8);
}

/*
 * Emits the rows of asmcgocall(), through which Go calls C.  It first copies rsp to rdx, and
 * then takes one of two paths.  It may move to the thread's stack and store there a pointer to the
 * goroutine's struct g, whose field sched.sp leads back to the old stack.  Or it may stay on its
 * stack and store rdx.
 *
 * These stored values are preferred to the frame pointer, because before Go 1.21 the function
 * has no frame and the frame pointer would skip its caller.  But a callback from C into Go
 * overwrites g.sched.  So if the program exports Go functions, the first path uses the frame
 * pointer.
 */
static void follow_call_to_c(const struct sframe_go *table, const struct function *function)
{
	struct unwind_rule rule = bare_rule(0), in_c = by_frame_pointer();
	bool copied = false, moved = false, stored = false;
	s32 size = 0, sched_sp = 0;
	struct sframe_insn insn;

	for (u32 at = function->start; at < function->end; at += insn.size) {
		sframe_insn__decode(&insn, table->text + at, function->end - at);
		if (moved && insn.action >= INSN_CALL && insn.action <= INSN_CALL_INDIRECT)
			rule = in_c;
		emit(table, at, at + insn.size, rule);

		if (!copied && insn.action == INSN_PUSH && insn.reg == X86_BP) {
			size = 8;
			rule = bare_rule(size);
		} else if (insn.action == INSN_POP || insn.action == INSN_RETURN) {
			rule = bare_rule(insn.action == INSN_POP ? 0 : size);
		} else if (insn.action == INSN_SET && insn.reg == X86_DX && insn.base == X86_SP) {
			copied = true;
		} else if (insn.action == INSN_SET && insn.reg == X86_SP && insn.base == X86_SI) {
			moved = false;
			rule = bare_rule(size);
		} else if (!moved && insn.written & 1 << X86_SP) {
			if (!copied)
				return;
			moved = true;
			stored = false;
			sched_sp = insn.action == INSN_LOAD ? insn.value : 0;
			in_c = by_frame_pointer();
			rule.cfa.base = REG_RDX_NR;
		} else if (moved && !stored && insn.action == INSN_STORE && insn.base == X86_SP &&
			   (sched_sp ? insn.reg == X86_DI && sched_sp == (u16)sched_sp &&
				       !table->has_exports : insn.reg == X86_DX)) {
			stored = true;
			in_c = bare_rule(size);
			in_c.cfa = (struct unwind_expr) {
				.base = REG_SP_NR, .offset = insn.value, .deref = true,
				.addend = 8 + size,
			};
			in_c.flags = sched_sp ? UNWIND_RULE_CHAINED : 0;
			in_c.cfa_field = sched_sp;
		}
	}
}

static void visit_function(const struct sframe_go *table, struct function *function)
{
	struct unwind_rule rest = { .flags = UNWIND_RULE_OUTERMOST };
	u32 limit = function->end;

	function->kind = find_kind(table, function->record);
	if (function->steps == table->header.steps || function->kind == UNKNOWN)
		return;
	if (function->kind == CALLS_C)
		return follow_call_to_c(table, function);
	if (function->kind == OUTERMOST)
		limit = function->start;
	else if (function->kind >= SWITCHES)
		limit = find_switch(table, function);
	if (limit == function->start && function->kind != OUTERMOST)
		return;
	follow_steps(table, function, limit);

	if (function->kind == SWITCHES)
		rest = by_frame_pointer();
	if (function->kind == SCHEDULES && table->base_frame)
		follow_scheduler(table, function, limit);
	else
		emit(table, limit, function->end, rest);
}

static bool get_function(const struct sframe_go *table, u64 index, u64 text_size,
			 struct function *function)
{
	u64 entry = table->header.index + index * sizeof(struct go_entry);

	*function = (struct function) {
		.start = load(table, entry, 4),
		.end = load(table, entry + sizeof(struct go_entry), 4),
		.record = table->header.index +
			  load(table, entry + offsetof(struct go_entry, record), 4),
	};
	function->steps = table->header.steps + load(table, function->record + RECORD_SP_STEPS, 4);
	return index < table->header.nr_functions && entry < table->size &&
	       function->start <= function->end && function->end <= text_size;
}

/*
 * Whenever Go's runtime enters its scheduler, it resets the thread's stack pointer to just below
 * the frame of runtime.mstart0().  Returns the size of that frame.  Returns 0 if the program uses
 * cgo, because a call from C into Go changes where the stack pointer is reset to.
 */
static s64 find_base_frame(const struct sframe_go *table, u64 text_size)
{
	struct function function;
	s64 size = -1, found = 0;

	for (u64 i = 0; get_function(table, i, text_size, &function); i++) {
		if (is_named(table, function.record, "crosscall2"))
			return 0;
		if (found || !is_named(table, function.record, "runtime.mstart0"))
			continue;
		for (int n = 0; n < PROLOGUE_STEPS && take_step(table, &function.steps, &size); n++)
			found = max(found, size);
	}
	return found;
}

/*
 * Reads the table.  A short read is an error, or else a small file could claim a huge table and
 * keep the conversion busy.
 */
static int read_table(struct sframe_go *table, const struct sframe_source *source)
{
	const u64 text_size = source->go_text.size;
	struct function function;

	table->size = source->go_table.size;
	table->text_pos = source->go_text.pos;
	table->bytes = calloc(table->size + 1, 1);
	table->text = calloc(text_size + 1, 1);
	if (!table->bytes || !table->text)
		return -ENOMEM;
	if (sframe_source__read(source, source->go_table.addr, table->bytes, table->size) !=
	    table->size)
		return -ENOEXEC;

	memcpy(&table->header, table->bytes, min_t(u64, table->size, sizeof(table->header)));
	table->base_frame = find_base_frame(table, text_size);
	for (u64 i = 0; get_function(table, i, text_size, &function); i++)
		table->has_exports |= is_export(table, function.record);
	return 0;
}

/* Returns the index of the first function that ends after @offset, if the index is sorted. */
static u64 find_function(const struct sframe_go *table, u64 offset)
{
	u64 low = 0, high = table->header.nr_functions;

	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (load(table, table->header.index + (middle + 1) * sizeof(struct go_entry), 4) <=
		    offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Visits the functions that overlap the offsets from @start to @end, and reads just their code. */
static int visit_range(struct sframe_go *table, const struct sframe_source *source, u64 start,
		       u64 end)
{
	const u64 first = find_function(table, start), text_size = source->go_text.size;
	struct function function;
	u64 last = first;

	while (get_function(table, last, text_size, &function) && function.start < end)
		last++;
	if (last == first)
		return 0;
	get_function(table, first, text_size, &function);
	start = function.start;
	get_function(table, last - 1, text_size, &function);
	if (sframe_source__read(source, source->go_text.addr + start, table->text + start,
				function.end - start) != function.end - start)
		return -ENOEXEC;

	for (u64 i = first; i < last; i++) {
		get_function(table, i, text_size, &function);
		visit_function(table, &function);
	}
	return 0;
}

/* Calls @fn for the rows of the Go functions that overlap @code, in order. */
int sframe_source__visit_go(const struct sframe_source *source, const struct sframe_function *code,
			    sframe_row_fn fn, void *data)
{
	u64 start = code->pos - source->go_text.pos;
	struct sframe_go *table = source->go;

	if (!table)
		return -ENOMEM;
	if (!table->size)
		table->err = read_table(table, source);
	table->fn = fn;
	table->data = data;
	return table->err ?: visit_range(table, source, start, start + code->size);
}

/* Returns the state for sframe_source__visit_go(), which reads the table on first use. */
struct sframe_go *sframe_go__new(void)
{
	return calloc(1, sizeof(struct sframe_go));
}

void sframe_go__delete(struct sframe_go *table)
{
	if (table) {
		free(table->bytes);
		free(table->text);
	}
	free(table);
}
