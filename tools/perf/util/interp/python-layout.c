// SPDX-License-Identifier: GPL-2.0
/*
 * Where CPython keeps its frames.
 *
 * The variable _PyRuntime, which has the section .PyRuntime to itself, leads to a list of
 * interpreters, each with a list of thread states.  From 3.13 on it begins with a table of offsets
 * for debuggers.  For 3.11 and 3.12 the offsets are written down here.
 */
#include <string.h>

#include <linux/kernel.h>

#include "file.h"
#include "python.h"
#include "util/util.h"

#define VERSION(minor)		(0x300 + (minor))
/*
 * The last release for which perf knows where co_version is.  CPython's table of offsets does not
 * list that member.
 */
#define LAST_WITH_STAMP		VERSION(15)

#define WORD			sizeof(u64)
/* PyTypeObject.tp_basicsize is two words after the object's header. */
#define BASIC_SIZE(header)	((header) + 2 * WORD)
/* The values of _PyInterpreterFrame.owner for a frame on the stack of the interpreter's loop */
#define OWNED_BY_LOOP		3
#define NR_OWNERS_ON_STACK	2
/* A reference to a code object can have flags in its low bits. */
#define REFERENCE_FLAGS		7ULL

/**
 * struct offsets - one build of CPython, with the members named as in its headers
 * @version: The major version in the second byte, and the minor one in the first.
 * @header: The size of a PyObject.
 * @interpreters: In _PyRuntimeState.
 * @interp_next: In PyInterpreterState.
 * @threads: Likewise.
 * @thread_next: In PyThreadState.
 * @native_thread_id: Likewise.
 * @top: Likewise: current_frame, or up to 3.12 cframe.
 * @cframe_frame: In _PyCFrame: current_frame.
 * @cframe_previous: Likewise.
 * @previous: In _PyInterpreterFrame.
 * @executable: Likewise.
 * @instruction: Likewise: instr_ptr, or up to 3.12 prev_instr.
 * @owner: Likewise.
 * @tlbc_index: Likewise, or 0 unless each thread has its own copy of the bytecode.
 * @filename: In PyCodeObject.
 * @qualname: Likewise.
 * @linetable: Likewise.
 * @firstlineno: Likewise.
 * @code_version: Likewise, or 0 if that is not known.
 * @bytecode: Likewise: co_code_adaptive.
 * @tlbc: Likewise, with @tlbc_index.
 * @func_version: In the PyFunctionObject that a frame begins by pointing to, or 0 if not used.
 * @ascii: The size of a PyASCIIObject.
 * @compact: The size of a PyCompactUnicodeObject.
 * @kind_bit: How many bits come before the field "kind" in a str's state.
 */
struct offsets {
	u32	version;
	u32	header;
	u32	interpreters, interp_next, threads;
	u32	thread_next, native_thread_id, top;
	u32	cframe_frame, cframe_previous;
	u32	previous, executable, instruction, owner, tlbc_index;
	u32	filename, qualname, linetable, firstlineno, code_version, bytecode, tlbc;
	u32	func_version;
	u32	ascii, compact, kind_bit;
};

static const struct offsets built_in[] = {
	{
		.version = VERSION(11), .header = 16,
		.interpreters = 40, .interp_next = 0, .threads = 16,
		.thread_next = 8, .native_thread_id = 160, .top = 56,
		.cframe_frame = 8, .cframe_previous = 16,
		.previous = 48, .executable = 32, .instruction = 56, .owner = 69,
		.filename = 112, .qualname = 128, .linetable = 136, .firstlineno = 72,
		.bytecode = 184, .func_version = 128, .ascii = 48, .compact = 72, .kind_bit = 2,
	}, {
		.version = VERSION(12), .header = 16,
		.interpreters = 40, .interp_next = 0, .threads = 72,
		.thread_next = 8, .native_thread_id = 144, .top = 56,
		.cframe_frame = 0, .cframe_previous = 8,
		.previous = 8, .executable = 0, .instruction = 56, .owner = 70,
		.filename = 112, .qualname = 128, .linetable = 136, .firstlineno = 68,
		.code_version = 92, .bytecode = 192, .ascii = 40, .compact = 56, .kind_bit = 2,
	},
};

/*
 * The table, _Py_DebugOffsets, has a group of words for each struct: its size, and the offsets of
 * some members.  Each minor release has added members and groups in the middle, and nothing in the
 * table names them.  So the groups are recognized by how their first offsets relate to each other.
 * The enums below give the index of a word within its group.
 */
#define TABLE_WORDS	192
#define LONGEST_GROUP	16
/* No struct in question is nearly so large. */
#define MAX_OFFSET	(16 << 20)

enum { COOKIE, HEX_VERSION, FREE_THREADED, RUNTIME_SIZE, INTERPRETERS = 5, INTERP_GROUP };
enum { SIZE };
enum { INTERP_NEXT = 2, INTERP_THREADS };
enum { THREAD_PREV = 1, THREAD_NEXT, THREAD_INTERP, THREAD_FRAME };
enum { FRAME_PREVIOUS = 1, FRAME_EXECUTABLE, FRAME_INSTRUCTION, FRAME_LOCALS, FRAME_OWNER };
enum { FRAME_TLBC_INDEX = 7 };
enum { CODE_FILENAME = 1, CODE_NAME, CODE_QUALNAME, CODE_LINETABLE, CODE_FIRSTLINENO };
enum { CODE_LOCAL_NAMES = 7, CODE_LOCAL_KINDS, CODE_BYTECODE, CODE_TLBC };
enum { BYTES_LENGTH = 1, BYTES_DATA, STR_SIZE, STR_STATE, STR_LENGTH, STR_ASCII };

/* Whether member @i of @group can be a pointer */
static bool is_word(const u64 *group, int i)
{
	return group[SIZE] < MAX_OFFSET && group[i] < group[SIZE] && !(group[i] % WORD);
}

static bool is_next(const u64 *group, int i)
{
	return is_word(group, i) && group[i] == group[i - 1] + WORD;
}

static bool is_thread(const u64 *group)
{
	return !group[THREAD_PREV] && is_next(group, THREAD_NEXT) &&
	       is_next(group, THREAD_INTERP) && is_word(group, THREAD_FRAME) &&
	       group[THREAD_FRAME] > group[THREAD_INTERP];
}

static bool is_frame(const u64 *group)
{
	return is_word(group, FRAME_PREVIOUS) && is_word(group, FRAME_EXECUTABLE) &&
	       is_word(group, FRAME_INSTRUCTION) && group[FRAME_LOCALS] + WORD == group[SIZE] &&
	       group[FRAME_PREVIOUS] != group[FRAME_EXECUTABLE] &&
	       group[FRAME_INSTRUCTION] < group[FRAME_OWNER] &&
	       group[FRAME_OWNER] < group[FRAME_LOCALS];
}

static bool is_code(const u64 *group)
{
	return is_next(group, CODE_NAME) && is_next(group, CODE_QUALNAME) &&
	       is_next(group, CODE_LINETABLE) && is_next(group, CODE_LOCAL_KINDS) &&
	       group[CODE_FIRSTLINENO] < group[CODE_FILENAME] &&
	       !(group[CODE_FIRSTLINENO] % sizeof(u32)) &&
	       group[CODE_BYTECODE] > group[CODE_LINETABLE] && group[CODE_BYTECODE] < group[SIZE];
}

/*
 * Whether @group begins the groups for bytes and for str.  In both kinds of object, the header is
 * followed by the length and then the hash.
 */
static bool is_strings(const u64 *group)
{
	u64 header = group[BYTES_LENGTH];

	return is_word(group, BYTES_LENGTH) && group[BYTES_DATA] == header + 2 * WORD &&
	       group[STR_LENGTH] == header && group[STR_STATE] == header + 2 * WORD &&
	       group[STR_ASCII] == header + 3 * WORD && group[STR_SIZE] == header + 6 * WORD;
}

/* Returns the first group after @from that passes @test, or NULL.  @from may be NULL. */
static const u64 *find_group(const u64 *table, const u64 *from, bool (*test)(const u64 *group))
{
	while (from && ++from < table + TABLE_WORDS - LONGEST_GROUP) {
		if (test(from))
			return from;
	}
	return NULL;
}

/*
 * Returns the offset of native_thread_id from the thread state's group, which ends at @end, or 0.
 * thread_id and native_thread_id are recognized as the last two consecutive entries of the group
 * that are adjacent words in the struct.
 */
static u32 find_thread_id(const u64 *thread, const u64 *end)
{
	for (int i = end - thread - 1; i > THREAD_FRAME + 1; i--) {
		if (is_next(thread, i) && thread[i + 1] > thread[i])
			return thread[i];
	}
	return 0;
}

static bool read_table(const u64 *table, struct offsets *offsets)
{
	const u64 *interp = table + INTERP_GROUP;
	const u64 *thread = find_group(table, interp + INTERP_THREADS, is_thread);
	const u64 *frame = find_group(table, thread, is_frame);
	const u64 *code = find_group(table, frame, is_code);
	const u64 *strings = find_group(table, code, is_strings);
	u32 version = table[HEX_VERSION] >> 16;

	if (!strings || !is_word(table + RUNTIME_SIZE, INTERPRETERS - RUNTIME_SIZE) ||
	    !is_word(interp, INTERP_NEXT) || !is_word(interp, INTERP_THREADS))
		return false;

	*offsets = (struct offsets) {
		.version = version,			.header = strings[BYTES_LENGTH],
		.interpreters = table[INTERPRETERS],	.interp_next = interp[INTERP_NEXT],
		.threads = interp[INTERP_THREADS],	.thread_next = thread[THREAD_NEXT],
		.native_thread_id = find_thread_id(thread, frame),
		.top = thread[THREAD_FRAME],		.previous = frame[FRAME_PREVIOUS],
		.executable = frame[FRAME_EXECUTABLE],	.instruction = frame[FRAME_INSTRUCTION],
		.owner = frame[FRAME_OWNER],		.filename = code[CODE_FILENAME],
		.qualname = code[CODE_QUALNAME],	.linetable = code[CODE_LINETABLE],
		.firstlineno = code[CODE_FIRSTLINENO],	.bytecode = code[CODE_BYTECODE],
		.ascii = strings[STR_ASCII],		.compact = strings[STR_ASCII] + 2 * WORD,
		.kind_bit = 2,
	};
	if (version <= LAST_WITH_STAMP)
		offsets->code_version = code[CODE_LOCAL_NAMES] - sizeof(u32);
	if (table[FREE_THREADED] && version >= VERSION(14)) {
		if (frame + FRAME_TLBC_INDEX >= code || !is_word(code, CODE_TLBC) ||
		    frame[FRAME_TLBC_INDEX] >= frame[SIZE] || frame[FRAME_TLBC_INDEX] % sizeof(u32))
			return false;
		offsets->tlbc_index = frame[FRAME_TLBC_INDEX];
		offsets->tlbc = code[CODE_TLBC];
		offsets->kind_bit = 8;
	}
	return offsets->native_thread_id;
}

/* Returns NULL, or why the offsets are not known.  @runtime is the address of _PyRuntime. */
static const char *find_offsets(const struct interp_file *file, u64 runtime,
				struct offsets *offsets)
{
	u64 table[TABLE_WORDS], hex_version = 0, size;
	const struct offsets *known;
	GElf_Sym sym;

	if (interp_file__read(file, runtime, table, sizeof(table)) &&
	    !memcmp(&table[COOKIE], "xdebugpy", WORD))
		return read_table(table, offsets) ? NULL :
		       "perf does not understand its table of offsets";

	if (interp_file__defines(file, "Py_Version", &sym))
		interp_file__read(file, sym.st_value, &hex_version, sizeof(hex_version));
	for (known = built_in; known->version != hex_version >> 16; known++) {
		if (known == &built_in[ARRAY_SIZE(built_in) - 1])
			return "it is older than 3.11, or has no symbol that tells its version";
	}

	/* A fork of CPython, or a build that traces references, has other structs. */
	if (!interp_file__defines(file, "PyCode_Type", &sym) ||
	    !interp_file__read(file, sym.st_value + BASIC_SIZE(known->header), &size,
			       sizeof(size)) ||
	    size != known->bytecode)
		return "its objects are not those of a standard build";
	*offsets = *known;
	return NULL;
}

/* Returns the word that has @value in the @width bits of a bit-field, after @skip other bits. */
static u64 bit_field(u64 value, u32 skip, u32 width)
{
	return value << (host_is_bigendian() ? 8 * WORD - skip - width : skip);
}

/* Returns the state of a str: its fields "kind", "compact" and "ascii", which are in that order. */
static u64 str_state(const struct offsets *offsets, u32 kind, bool ascii)
{
	return bit_field(kind, offsets->kind_bit, 3) | bit_field(1, offsets->kind_bit + 3, 1) |
	       bit_field(ascii, offsets->kind_bit + 4, 1);
}

/*
 * Describes the str that a code object points to at the offset @member.  Only compact strings are
 * supported, so the kernel reads no text from others, such as an instance of a subclass of str.
 */
static struct unwind_interp_string str_at(const struct offsets *offsets, u32 member)
{
	return (struct unwind_interp_string) {
		.object = interp_field(member, WORD),
		.length = offsets->header,
		.form = offsets->header + 2 * WORD,
		.form_mask = str_state(offsets, 7, true),
		.nr_forms = PYTHON_NR_FORMS,
		.forms = {
			[PYTHON_ASCII]	= { str_state(offsets, 1, true), offsets->ascii, 0 },
			[PYTHON_LATIN1]	= { str_state(offsets, 1, false), offsets->compact, 0 },
			[PYTHON_UCS2]	= { str_state(offsets, 2, false), offsets->compact, 1 },
			[PYTHON_UCS4]	= { str_state(offsets, 4, false), offsets->compact, 2 },
		},
	};
}

static void describe_frames(const struct offsets *offsets, struct unwind_interp_layout *layout)
{
	layout->nr_lists = 2;
	layout->lists[0].first = offsets->interpreters;
	layout->lists[0].next = offsets->interp_next;
	layout->lists[1].first = offsets->threads;
	layout->lists[1].next = offsets->thread_next;
	layout->tid = offsets->native_thread_id;
	layout->top = offsets->top;
	layout->next = offsets->previous;

	layout->kind = interp_field(offsets->owner, 1);
	layout->first_skipped = OWNED_BY_LOOP;
	layout->nr_skipped = NR_OWNERS_ON_STACK;
	if (offsets->cframe_previous) {
		layout->place = UNWIND_INTERP_PLACE_BY_LIST;
		layout->activation_frame = offsets->cframe_frame;
		layout->activation_next = offsets->cframe_previous;
	}

	layout->function = interp_field(offsets->executable, WORD);
	layout->function.mask &= ~REFERENCE_FLAGS;
	layout->position = interp_field(offsets->instruction, WORD);
	layout->origin = offsets->tlbc ? UNWIND_INTERP_ORIGIN_TABLE : UNWIND_INTERP_ORIGIN_INLINE;
	layout->code = offsets->tlbc ?: offsets->bytecode;
	if (offsets->tlbc) {
		layout->table_start = WORD;
		layout->table_index = interp_field(offsets->tlbc_index, sizeof(u32));
	}
}

static void describe_code(const struct offsets *offsets, struct unwind_interp_layout *layout)
{
	if (offsets->code_version)
		layout->stamp = interp_field(offsets->code_version, sizeof(u32));
	/*
	 * 3.11 has no co_version, so use the function object's func_version as the stamp.  Only
	 * functions that are called often have one.  A function gets a new version whenever its
	 * code is replaced, so the same pair of version and code address never recurs.
	 */
	if (offsets->func_version) {
		layout->stamp = interp_field(offsets->func_version, sizeof(u32));
		layout->stamp = interp_field__through(0, layout->stamp);
		layout->stamp.flags |= UNWIND_INTERP_OF_FRAME;
	}
	layout->detail = interp_field(offsets->firstlineno, sizeof(u32));

	layout->nr_strings = PYTHON_NR_STRINGS;
	layout->strings[PYTHON_QUALNAME] = str_at(offsets, offsets->qualname);
	/*
	 * co_version is unique only within one subinterpreter.  So if that is the stamp, the kernel
	 * must still compare the name to distinguish two functions.
	 */
	if (offsets->func_version)
		layout->strings[PYTHON_QUALNAME].flags = UNWIND_INTERP_STAMPED;
	layout->strings[PYTHON_FILENAME] = str_at(offsets, offsets->filename);
	layout->strings[PYTHON_FILENAME].flags = UNWIND_INTERP_STAMPED;
	layout->strings[PYTHON_LINETABLE] = (struct unwind_interp_string) {
		.object = interp_field(offsets->linetable, WORD),
		.length = offsets->header,
		.nr_forms = 1,
		.flags = UNWIND_INTERP_STAMPED,
		.forms[0].start = offsets->header + 2 * WORD,
	};
}

/* See finders[] in layout.c. */
const char *python__find_layout(const struct interp_file *file, struct unwind_interp_layout *layout)
{
	struct offsets offsets = {};
	const char *why;
	GElf_Shdr shdr;
	GElf_Sym sym;

	if (!interp_file__section(file, ".PyRuntime", &shdr)) {
		if (!interp_file__exports(file, "Py_InitializeEx", &sym))
			return NULL;
		layout->tag = INTERP_PYTHON;
		return "it is older than 3.11";
	}

	layout->tag = INTERP_PYTHON;
	why = find_offsets(file, shdr.sh_addr, &offsets);
	if (why)
		return why;
	interp_file__set_anchor(file, shdr.sh_addr, layout);
	describe_frames(&offsets, layout);
	describe_code(&offsets, layout);
	return NULL;
}
