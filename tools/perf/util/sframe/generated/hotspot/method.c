// SPDX-License-Identifier: GPL-2.0
/* The name, the file and the lines of a Java method. */
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "../memory.h"
#include "../names.h"
#include "vm.h"

/* In ConstMethod::_flags */
#define HAS_LINES	0x1
/* In a table of lines: the next two numbers are the changes of the bytecode index and the line. */
#define LONG_ENTRY	0xff
#define MAX_LINES	65536
#define MAX_SYMBOL	(INTERP_MAX_NAME / 2 - 1)

/*
 * A cursor in a method's line number table.  @addr is the address of the next entry.  @bci and
 * @line are the bytecode index and line of the previous one.  @left limits the entries to be read.
 */
struct line_reader {
	u64	addr;
	s32	bci, line;
	u32	left;
};

/* Java stores a character above U+FFFF as two surrogates, of three bytes each. */
static void join_surrogates(char *text)
{
	u8 *from = (u8 *)text, *to = from;

	while (*from) {
		u32 c;

		if (from[0] != 0xed || (from[1] & 0xf0) != 0xa0 || !from[2] || from[3] != 0xed ||
		    (from[4] & 0xf0) != 0xb0 || !from[5]) {
			*to++ = *from++;
			continue;
		}
		c = 0x10000 + ((from[1] & 0xf) << 16 | (from[2] & 0x3f) << 10 |
			       (from[4] & 0xf) << 6 | (from[5] & 0x3f));
		*to++ = 0xf0 | c >> 18;
		for (int shift = 12; shift >= 0; shift -= 6)
			*to++ = 0x80 | (c >> shift & 0x3f);
		from += 6;
	}
	*to = '\0';
}

/* Copies a Symbol to @out, and returns the end of that string. */
static char *read_symbol(u64 symbol, char *out, struct gen_answer *answer)
{
	size_t len = min_t(size_t, vm_read(symbol, Symbol, _length), MAX_SYMBOL);

	if (!gen_memory__read(symbol + vm_offset(Symbol, _body), out, len))
		len = 0;
	/*
	 * Guard only the length and the text.  The reference count before them changes all the
	 * time.
	 */
	if (answer && len)
		gen_answer__guard(answer, symbol + vm_offset(Symbol, _length), sizeof(u16) + len);
	out[len] = '\0';
	join_surrogates(out);
	return out + strlen(out);
}

static u64 pool_entry(u64 pool, u64 index, struct gen_answer *answer)
{
	u64 addr = pool + vm_offset(ConstantPool, sizeof) + index * sizeof(u64);

	return answer ? gen_answer__guarded(answer, addr, sizeof(u64)) : gen_memory__word(addr);
}

/*
 * Adds the name and the source file of @method to the block name that is being built (see names.h).
 * Returns the function's number in that name, or %INTERP_NO_SCOPE on failure.  If @answer is not
 * NULL, it gets guards on the class and method names, because the class may be unloaded while the
 * kernel still has the block.
 */
int vm_method__add_function(u64 method, struct gen_answer *answer)
{
	u64 constant = vm_guarded(answer, method, Method, _constMethod);
	u64 pool = vm_guarded(answer, constant, ConstMethod, _constants);
	u64 class = vm_guarded(answer, pool, ConstantPool, _pool_holder);
	u64 source = vm_read(pool, ConstantPool, _source_file_name_index);
	char name[INTERP_MAX_NAME], file[INTERP_MAX_NAME] = "", *end;

	/*
	 * A walk can mistake some other word for a Method pointer.  For a real Method, the class
	 * that holds its constant pool points back to that pool.
	 */
	if (!pool || vm_read(class, InstanceKlass, _constants) != pool) {
		/* A method that is still running keeps its old pool when its class is redefined. */
		if (!class || vm_read(vm_read(class, InstanceKlass, _constants), ConstantPool,
				      _pool_holder) != class)
			return INTERP_NO_SCOPE;
	}

	/* As in Class.getName(): packages have dots, and a hidden class ends in "/0x...". */
	end = read_symbol(vm_guarded(answer, class, Klass, _name), name, answer);
	for (char *c = name; c < end; c++)
		*c = *c == '/' ? '.' : !strncmp(c, "+0x", 3) ? '/' : *c;
	*end++ = '.';
	if (read_symbol(pool_entry(pool, vm_guarded(answer, constant, ConstMethod, _name_index),
				   answer), end, answer) == end)
		return INTERP_NO_SCOPE;
	if (source)
		read_symbol(pool_entry(pool, source, NULL), file, NULL);
	return gen_names__add_function(name, file);
}

static u64 bytecode_of(u64 constant)
{
	return constant + vm_offset(ConstMethod, sizeof);
}

static struct line_reader open_lines(u64 method)
{
	u64 constant = vm_read(method, Method, _constMethod);

	return (struct line_reader) {
		.addr = bytecode_of(constant) + vm_read(constant, ConstMethod, _code_size),
		.left = vm_read(constant, ConstMethod, _flags) & HAS_LINES ? MAX_LINES : 0,
	};
}

static u32 read_signed(u64 *addr)
{
	u32 number = vm__read_compressed(addr);

	return number >> 1 ^ -(number & 1);
}

static bool next_line(struct line_reader *reader)
{
	u8 byte = reader->left ? gen_memory__number(reader->addr++, 1) : 0;

	if (!byte)
		return false;
	reader->left--;
	reader->bci += byte == LONG_ENTRY ? read_signed(&reader->addr) : (u32)byte >> 3;
	reader->line += byte == LONG_ENTRY ? read_signed(&reader->addr) : byte & 7U;
	return true;
}

/* Returns the line for a bytecode index, as the JVM finds it, or 0. */
u32 vm_method__line(u64 method, s32 bci)
{
	struct line_reader reader = open_lines(method);
	s32 best_bci = 0, best_line = 0;

	/* The index is -1 while a method is being entered. */
	for (bci = max(bci, 0); next_line(&reader);) {
		if (reader.bci == bci)
			return reader.line;
		if (reader.bci < bci && reader.bci >= best_bci) {
			best_bci = reader.bci;
			best_line = reader.line;
		}
	}
	return best_line;
}

/*
 * Fills in @answer with the name and the line numbers of @method, for frames in which the
 * interpreter runs it.  A position in this block is a bytecode index.
 */
void vm_method__answer(u64 method, struct gen_answer *answer)
{
	u64 constant = vm_read(method, Method, _constMethod), first_entry;
	struct line_reader reader = open_lines(method);
	static u32 lines[2][MAX_LINES];
	u32 line = 0, size;
	int function;

	gen_names__begin();
	function = vm_method__add_function(method, answer);
	if (function == INTERP_NO_SCOPE) {
		answer->guards.size = 0;
		gen_answer__guard(answer, method, sizeof(u64));
		vm_guarded(answer, method, Method, _constMethod);
		return;
	}
	size = min_t(u64, vm_guarded(answer, constant, ConstMethod, _code_size), MAX_LINES);
	answer->block.origin = bytecode_of(constant);
	answer->block.span = size;

	/*
	 * The table can have several entries for one bytecode index.  The first gives the line at
	 * that index, and goes in lines[0].  The last gives the line of the bytecodes after it, and
	 * goes in lines[1].
	 */
	memset(lines[0], 0, size * sizeof(u32));
	for (first_entry = reader.addr; next_line(&reader);) {
		if ((u32)reader.bci >= size)
			continue;
		lines[0][reader.bci] = lines[0][reader.bci] ?: (u32)reader.line;
		lines[1][reader.bci] = reader.line;
	}
	if (reader.addr != first_entry)
		gen_answer__guard(answer, first_entry, reader.addr - first_entry);

	for (u32 bci = 0; bci < size; bci++) {
		gen_names__add_row(bci, gen_names__add_scope(INTERP_NO_SCOPE, function,
							     lines[0][bci] ?: line));
		if (lines[0][bci])
			line = lines[1][bci];
	}
	gen_names__add_row(size, gen_names__add_scope(INTERP_NO_SCOPE, function, 0));
	gen_names__finish(answer, INTERP_JAVA);
}
