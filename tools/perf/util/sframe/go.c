// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for Go, from the table that its runtime unwinds with: .gopclntab, as of Go 1.18.
 * Unlike Go's .debug_frame, that survives stripping, and it tells which functions
 * switch stacks and which have no caller.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "insn.h"
#include "internal.h"

#define MAGIC_1_18	0xfffffff0
#define MAGIC_1_20	0xfffffff1
#define MAX_SIZE	(512 << 20)
#define PROLOGUE_STEPS	4
#define MODULE_TEXT	(22 * sizeof(u64))

struct header {
	u32	magic;
	u8	zero[2];
	u8	min_insn_size;
	u8	pointer_size;
	u64	nr_functions;
	u64	nr_files;
	u64	text;
	/* These count from the header. */
	u64	names;
	u64	units;
	u64	files;
	u64	steps;
	u64	index;
};

/* The index has one more of these than there are functions, for the end of the last. */
struct entry {
	u32	start;
	u32	record;
};

/* Offsets in a function's record */
#define RECORD_NAME		4
#define RECORD_SP_STEPS		16
#define RECORD_FLAGS_1_18	37
#define RECORD_FLAGS_1_20	41

#define FLAG_TOP_FRAME		0x1
#define FLAG_WRITES_SP		0x2

enum kind {
	ORDINARY,
	INJECTED,	/* a signal handler fakes the call, from any instruction */
	OUTERMOST,
	SWITCHES,	/* to a stack from which the frame pointer leads back */
	SCHEDULES,	/* on the thread's stack, while the goroutine may run elsewhere */
	NEW_THREAD,
	UNKNOWN,
};

struct table {
	struct header	header;
	u8		*bytes;
	u64		size;
	u8		*text;
	u64		text_pos;
	s64		base_frame;	/* see find_base_frame() */
	sframe_row_fn	fn;
	void		*data;
};

/* Offsets are from the start of Go's text. */
struct function {
	u32		start;
	u32		end;
	u64		record;		/* these two are offsets in the table */
	u64		steps;
	enum kind	kind;
	u32		fp_saved;	/* rbp is in the frame from here on; 0 if unknown yet */
};

/* From Go 1.26 on, only the runtime's description of the module has it. */
static u64 find_text(const struct sframe_source *source, const struct header *header)
{
	u64 text = header->text;
	GElf_Shdr shdr;

	if (!text && sframe_section(source->elf, ".go.module", &shdr))
		sframe_source__read(source, shdr.sh_addr + MODULE_TEXT, &text, sizeof(text));
	return text;
}

/* Sets @source->go_table and @source->go_text, if the file has a table that we know. */
void sframe_source__find_go(struct sframe_source *source)
{
	struct header header;
	struct entry last;
	GElf_Shdr shdr;

	if (!sframe_section(source->elf, ".gopclntab", &shdr) &&
	    !sframe_section(source->elf, ".data.rel.ro.gopclntab", &shdr))
		return;
	if (shdr.sh_size > MAX_SIZE ||
	    sframe_source__read(source, shdr.sh_addr, &header, sizeof(header)) != sizeof(header) ||
	    (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) ||
	    sframe_source__read(source, shdr.sh_addr + header.index +
				header.nr_functions * sizeof(last), &last,
				sizeof(last)) != sizeof(last))
		return;

	header.text = find_text(source, &header);
	if (last.start <= MAX_SIZE && header.text &&
	    sframe_source__range(source, header.text, last.start, &source->go_text))
		source->go_table = (struct sframe_range) {
			.addr = shdr.sh_addr, .size = shdr.sh_size,
		};
}

/* What lies outside the table reads as 0. */
static u32 load(const struct table *table, u64 offset, size_t size)
{
	u32 value = 0;

	if (offset < table->size && size <= table->size - offset)
		memcpy(&value, table->bytes + offset, size);
	return value;
}

static u32 take_varint(const struct table *table, u64 *offset)
{
	u32 value = 0, byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = load(table, (*offset)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static bool is_named(const struct table *table, u64 record, const char *name)
{
	u64 offset = table->header.names + load(table, record + RECORD_NAME, 4);

	return offset < table->size && strlen(name) < table->size - offset &&
	       !strcmp((const char *)table->bytes + offset, name);
}

/* Takes a change in the size of the frame, and gives the bytes for which it holds, or 0. */
static u32 take_step(const struct table *table, u64 *steps, s64 *size)
{
	u32 change = take_varint(table, steps), length = take_varint(table, steps);

	*size += change & 1 ? -1 - (s64)(change >> 1) : change >> 1;
	return change && *size >= 0 && *size <= MAX_SIZE ? length : 0;
}

static enum kind find_kind(const struct table *table, u64 record)
{
	static const struct {
		const char	*name;
		enum kind	kind;
	} special[] = {
		{ "runtime.asyncPreempt",	INJECTED },
		{ "runtime.sigtramp",		ORDINARY },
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

/* The end of the first instruction that loads the stack pointer; the start if there is none. */
static u32 find_switch(const struct table *table, const struct function *function)
{
	struct sframe_insn insn;

	for (u32 at = function->start; at < function->end; at += insn.size) {
		sframe_insn__decode(&insn, table->text + at, function->end - at);
		if (insn.written & 1 << X86_SP && insn.action != INSN_SET)
			return at + insn.size;
	}
	return function->start;
}

/* A frame of @size has just been made, at @at.  rbp goes at the top of it, or nowhere. */
static u32 find_fp_saved(const struct table *table, const struct function *function, u32 at,
			 s32 size)
{
	struct sframe_insn insn;

	if (at > function->start) {
		sframe_insn__decode(&insn, table->text + at - 1, 1);
		if (size == 8 && insn.action == INSN_PUSH && insn.reg == X86_BP)
			return at;
	}
	sframe_insn__decode(&insn, table->text + at, function->end - at);
	if (insn.action == INSN_STORE && insn.reg == X86_BP && insn.value == size - 8)
		return at + insn.size;
	return UINT32_MAX;
}

static void emit(const struct table *table, u32 start, u32 end, struct unwind_rule rule)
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
static void follow_steps(const struct table *table, struct function *function, u32 limit)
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

/* From @start on, the function is where the thread's first frame has its stack pointer. */
static void follow_scheduler(const struct table *table, const struct function *function, u32 start)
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

static void visit_function(const struct table *table, struct function *function)
{
	struct unwind_rule rest = { .flags = UNWIND_RULE_OUTERMOST };
	u32 limit = function->end;

	function->kind = find_kind(table, function->record);
	if (function->steps == table->header.steps || function->kind == UNKNOWN)
		return;
	if (function->kind == OUTERMOST)
		limit = function->start;
	else if (function->kind >= SWITCHES)
		limit = find_switch(table, function);
	if (limit == function->start && function->kind != OUTERMOST)
		return;
	follow_steps(table, function, limit);

	/* Only a signal frame may have its caller on a lower stack. */
	if (function->kind == SWITCHES) {
		rest = with_fp_saved(sframe_plain_rule(16));
		rest.cfa.base = REG_FP_NR;
		rest.flags = UNWIND_RULE_SIGNAL;
	}
	if (function->kind == SCHEDULES && table->base_frame)
		follow_scheduler(table, function, limit);
	else
		emit(table, limit, function->end, rest);
}

static bool get_function(const struct table *table, u64 index, u64 text_size,
			 struct function *function)
{
	u64 entry = table->header.index + index * sizeof(struct entry);

	*function = (struct function) {
		.start = load(table, entry, 4),
		.end = load(table, entry + sizeof(struct entry), 4),
		.record = table->header.index +
			  load(table, entry + offsetof(struct entry, record), 4),
	};
	function->steps = table->header.steps + load(table, function->record + RECORD_SP_STEPS, 4);
	return index < table->header.nr_functions && entry < table->size &&
	       function->start <= function->end && function->end <= text_size;
}

/*
 * The scheduler always starts afresh just below the frame of mstart0(), whose size this
 * returns.  A call from C moves that place, so with cgo it is 0.
 */
static s64 find_base_frame(const struct table *table, u64 text_size)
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

/* Work is bounded by the size of the text, so all of that must really be there. */
static int read_range(const struct sframe_source *source, const struct sframe_range *range,
		      u8 **bytes)
{
	*bytes = calloc(range->size + 1, 1);
	if (!*bytes)
		return -ENOMEM;
	return sframe_source__read(source, range->addr, *bytes, range->size) == range->size ?
	       0 : -ENOEXEC;
}

/* Calls @fn for the rows of all of @source->go_text, in order. */
int sframe_source__visit_go(const struct sframe_source *source, sframe_row_fn fn, void *data)
{
	struct table table = {
		.size = source->go_table.size,
		.text_pos = source->go_text.pos,
		.fn = fn,
		.data = data,
	};
	int err = read_range(source, &source->go_table, &table.bytes) ?:
		  read_range(source, &source->go_text, &table.text);
	struct function function;

	if (!err) {
		memcpy(&table.header, table.bytes, min_t(u64, table.size, sizeof(table.header)));
		table.base_frame = find_base_frame(&table, source->go_text.size);
		for (u64 i = 0; get_function(&table, i, source->go_text.size, &function); i++)
			visit_function(&table, &function);
	}
	free(table.bytes);
	free(table.text);
	return err;
}
