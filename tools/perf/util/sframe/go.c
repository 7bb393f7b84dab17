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
#include <linux/string.h>

#include "insn.h"
#include "internal.h"

#define MAGIC_1_18	0xfffffff0
#define MAGIC_1_20	0xfffffff1
/* Of a header for x86-64 */
#define FIRST_WORD(magic)	((magic) | 0x0801ULL << 48)
#define MAX_FALSE_HEADERS	8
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
	CALLS_C,	/* on the thread's stack, where it notes its goroutine */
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
	bool		has_exports;	/* C can call Go */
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

/* The word at @addr once the file is loaded.  lld leaves it only in its relocation. */
static u64 read_relocated(const struct sframe_source *source, u64 addr)
{
	u64 value = 0, table, size;
	Elf64_Rela relas[1024];
	size_t got = 1;

	sframe_source__read(source, addr, &value, sizeof(value));
	if (value || !sframe_source__dynamic(source, DT_RELA, &table) ||
	    !sframe_source__dynamic(source, DT_RELASZ, &size))
		return value;
	for (u64 at = 0; got && at < min_t(u64, size, MAX_SIZE); at += sizeof(relas)) {
		got = sframe_source__read(source, table + at, relas,
					  min_t(u64, size - at, sizeof(relas)));
		for (size_t i = 0; i < got / sizeof(*relas); i++) {
			if (relas[i].r_offset == addr)
				return relas[i].r_addend;
		}
	}
	return 0;
}

/* From Go 1.26 on, only the runtime's description of the module has it. */
static u64 find_text(const struct sframe_source *source, u64 table)
{
	u64 text = read_relocated(source, table + offsetof(struct header, text));
	GElf_Shdr shdr;

	if (!text && sframe_section(source->elf, ".go.module", &shdr))
		text = read_relocated(source, shdr.sh_addr + MODULE_TEXT);
	return text;
}

static bool is_header(const struct header *header, u64 room)
{
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->zero[0] &&
	       !header->zero[1] && header->min_insn_size == 1 &&
	       header->pointer_size == sizeof(u64) && header->names < header->steps &&
	       header->steps < header->index && header->index < room &&
	       header->nr_functions < (room - header->index) / sizeof(struct entry);
}

/* The table is at @addr if anywhere, and has at most @size bytes. */
static bool use_table(struct sframe_source *source, u64 addr, u64 size)
{
	struct header header;
	struct entry last;
	u64 text;

	if (size > MAX_SIZE ||
	    sframe_source__read(source, addr, &header, sizeof(header)) != sizeof(header) ||
	    !is_header(&header, size) ||
	    sframe_source__read(source, addr + header.index + header.nr_functions * sizeof(last),
				&last, sizeof(last)) != sizeof(last))
		return false;

	text = find_text(source, addr);
	if (last.start > MAX_SIZE || !text ||
	    !sframe_source__range(source, text, last.start, &source->go_text))
		return false;
	source->go_table = (struct sframe_range) { .addr = addr, .size = size };
	return true;
}

/* In a position-independent file, an external linker merges the table with other data. */
static void search_section(struct sframe_source *source, const GElf_Shdr *shdr)
{
	u64 end = shdr->sh_addr + min_t(u64, shdr->sh_size, MAX_SIZE);
	int nr_tried = 0;
	u64 words[8192];
	size_t got;

	for (u64 addr = shdr->sh_addr; addr < end; addr += got) {
		got = sframe_source__read(source, addr, words,
					  min_t(u64, end - addr, sizeof(words)));
		if (got < sizeof(*words))
			return;
		for (size_t i = 0; i < got / sizeof(*words); i++) {
			u64 at = addr + i * sizeof(*words);

			if ((words[i] == FIRST_WORD(MAGIC_1_18) ||
			     words[i] == FIRST_WORD(MAGIC_1_20)) &&
			    (use_table(source, at, end - at) || ++nr_tried == MAX_FALSE_HEADERS))
				return;
		}
	}
}

bool sframe_source__has_go(const struct sframe_source *source)
{
	GElf_Shdr shdr;

	return sframe_section(source->elf, ".note.go.buildid", &shdr) ||
	       sframe_section(source->elf, ".go.buildinfo", &shdr);
}

/* Sets @source->go_table and @source->go_text, if the file has a table that we know. */
void sframe_source__find_go(struct sframe_source *source)
{
	GElf_Shdr shdr;

	if (sframe_section(source->elf, ".gopclntab", &shdr) ||
	    sframe_section(source->elf, ".data.rel.ro.gopclntab", &shdr))
		use_table(source, shdr.sh_addr, shdr.sh_size);
	else if (sframe_source__has_go(source) &&
		 sframe_section(source->elf, ".data.rel.ro", &shdr))
		search_section(source, &shdr);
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

/* The table's bytes are followed by a zero. */
static const char *name_of(const struct table *table, u64 record)
{
	u64 offset = table->header.names + load(table, record + RECORD_NAME, 4);

	return offset < table->size ? (const char *)table->bytes + offset : "";
}

static bool is_named(const struct table *table, u64 record, const char *name)
{
	return !strcmp(name_of(table, record), name);
}

static bool is_export(const struct table *table, u64 record)
{
	return strstarts(name_of(table, record), "_cgoexp_");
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

/* The end of the first instruction that loads the stack pointer; the start if there is none. */
static u32 find_switch(const struct table *table, const struct function *function)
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
	if (insn.action == INSN_STORE && insn.reg == X86_BP && insn.base == X86_SP &&
	    insn.value == size - 8)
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

/* For a function that has left its stack.  The kernel takes such a step for a guess. */
static struct unwind_rule by_frame_pointer(void)
{
	struct unwind_rule rule = with_fp_saved(sframe_plain_rule(16));

	rule.cfa.base = REG_FP_NR;
	rule.flags = UNWIND_RULE_SIGNAL;
	return rule;
}

/* The rule where rsp, or what stands for it, is below a frame of @size: 0, or 8 for rbp. */
static struct unwind_rule bare_rule(s32 size)
{
	return size ? with_fp_saved(sframe_plain_rule(8 + size)) : sframe_plain_rule(8);
}

/*
 * asmcgocall() copies rsp to rdx.  Then it either moves to the thread's stack and stores the
 * goroutine there, whose g.sched.sp leads back, or stays and stores rdx.  Before Go 1.21 it has
 * no frame, so the frame pointer would skip its caller.  But that is the only way from a call
 * back into Go, which overwrites g.sched.
 */
static void follow_call_to_c(const struct table *table, const struct function *function)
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

static void visit_function(const struct table *table, struct function *function)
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
			table.has_exports |= is_export(&table, function.record);
		for (u64 i = 0; get_function(&table, i, source->go_text.size, &function); i++)
			visit_function(&table, &function);
	}
	free(table.bytes);
	free(table.text);
	return err;
}
