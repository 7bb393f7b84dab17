// SPDX-License-Identifier: GPL-2.0
/*
 * Tables for the stubs of "python -X perf".
 *
 * CPython fills an anonymous mapping with copies of one short function, which only calls the
 * interpreter's loop.  Its instructions differ from release to release, and some keep no frame
 * pointer.  A range gets a table if it has nothing but such copies, and zeroes between them.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "../convert/encode.h"
#include "stubs.h"

#define MAX_STUB	64
/* CPython maps 64 KiB at a time, but the kernel merges mappings that are next to each other. */
#define MAX_RANGE	(64 << 20)

/* The linker defines this symbol at perf's own ELF header. */
extern const Elf64_Ehdr __ehdr_start;

/* What a stub has on the stack, besides a return address that a call has pushed */
enum stack { EMPTY, PADDING, RECORD, RETURNED };

/* An instruction of a stub.  It needs the stack to be as @before says, and leaves it as @after. */
static const struct instruction {
	u16		machine;
	const char	*bytes;
	u8		size;
	enum stack	before;
	enum stack	after;
} instructions[] = {
	{ EM_X86_64, "\xf3\x0f\x1e\xfa", 4, EMPTY, EMPTY },		/* endbr64 */
	{ EM_X86_64, "\x48\x83\xec\x08", 4, EMPTY, PADDING },		/* sub $8, %rsp */
	{ EM_X86_64, "\xff\xd1", 2, PADDING, PADDING },			/* call *%rcx */
	{ EM_X86_64, "\x48\x83\xc4\x08", 4, PADDING, EMPTY },		/* add $8, %rsp */
	{ EM_X86_64, "\x55", 1, EMPTY, RECORD },			/* push %rbp */
	{ EM_X86_64, "\x48\x89\xe5", 3, RECORD, RECORD },		/* mov %rsp, %rbp */
	{ EM_X86_64, "\xff\xd1", 2, RECORD, RECORD },			/* call *%rcx */
	{ EM_X86_64, "\x5d", 1, RECORD, EMPTY },			/* pop %rbp */
	{ EM_X86_64, "\xc3", 1, EMPTY, RETURNED },			/* ret */

	{ EM_AARCH64, "\x5f\x24\x03\xd5", 4, EMPTY, EMPTY },		/* bti c */
	{ EM_AARCH64, "\x3f\x23\x03\xd5", 4, EMPTY, EMPTY },		/* paciasp */
	{ EM_AARCH64, "\xfd\x7b\xbf\xa9", 4, EMPTY, RECORD },		/* stp fp, lr, [sp, -16]! */
	{ EM_AARCH64, "\xfd\x03\x00\x91", 4, RECORD, RECORD },		/* mov fp, sp */
	{ EM_AARCH64, "\x60\x00\x3f\xd6", 4, RECORD, RECORD },		/* blr x3 */
	{ EM_AARCH64, "\xfd\x7b\xc1\xa8", 4, RECORD, EMPTY },		/* ldp fp, lr, [sp], 16 */
	{ EM_AARCH64, "\xbf\x23\x03\xd5", 4, EMPTY, EMPTY },		/* autiasp */
	{ EM_AARCH64, "\xc0\x03\x5f\xd6", 4, EMPTY, RETURNED },		/* ret */
};

struct stub {
	const struct sframe_arch	*arch;
	u8				bytes[MAX_STUB];
	size_t				size;
	size_t				nr_steps;
	const struct instruction	*steps[MAX_STUB];
};

static const struct instruction *decode(const struct stub *stub, enum stack stack)
{
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		const struct instruction *insn = &instructions[i];

		if (insn->machine == stub->arch->machine && insn->before == stack &&
		    stub->size + insn->size <= MAX_STUB &&
		    !memcmp(stub->bytes + stub->size, insn->bytes, insn->size))
			return insn;
	}
	return NULL;
}

/* Decodes @stub->bytes.  Returns whether they begin with a stub. */
static bool decode_stub(struct stub *stub)
{
	const struct instruction *insn = NULL;

	do {
		insn = decode(stub, insn ? insn->after : EMPTY);
		if (!insn)
			return false;
		stub->steps[stub->nr_steps++] = insn;
		stub->size += insn->size;
	} while (insn->after != RETURNED);
	return stub->nr_steps > 2;
}

static struct unwind_rule rule_for(const struct sframe_arch *arch, enum stack stack)
{
	struct unwind_rule rule = sframe_arch__entry_rule(arch);

	if (stack != EMPTY)
		rule.cfa.offset = 2 * sizeof(u64);
	if (stack == RECORD) {
		rule.ra = unwind_saved_at(-(int)sizeof(u64));
		rule.saved[rule.nr_saved++] = unwind_saved_at(-2 * (int)sizeof(u64));
	}
	return rule;
}

static void add_copy(struct sframe_encoder *encoder, const struct stub *stub, u64 addr)
{
	for (size_t i = 0; i < stub->nr_steps; addr += stub->steps[i++]->size) {
		const struct sframe_row row = {
			.start = addr, .end = addr + stub->steps[i]->size, .origin = ORIGIN_CODE,
			.rule = rule_for(stub->arch, stub->steps[i]->before), .first = !i,
		};

		sframe_encoder__add(encoder, &row, &row.rule);
	}
}

static int add_copies(const struct stub *stub, const u8 *code, u64 start, size_t size,
		      struct sframe_tables *tables)
{
	struct sframe_encoder encoder = { .arch = stub->arch };
	size_t at = 0;
	int err;

	while (at < size) {
		if (stub->size <= size - at && !memcmp(code + at, stub->bytes, stub->size)) {
			add_copy(&encoder, stub, start + at);
			at += stub->size;
		} else if (!code[at]) {
			at++;
		} else {
			break;
		}
	}
	tables->arch = stub->arch;
	err = sframe_encoder__finish(&encoder, &tables->main);
	if (at == size)
		return err;
	sframe_tables__exit(tables);
	return -ENODATA;
}

/**
 * sframe_stubs__get - make the tables for a range, if it has Python's stubs
 * @fd: The proxy file for the range.
 * @start: The first address of the range.
 * @end: The address after its last.
 * @tables: Gets the tables.  The caller frees them with sframe_tables__exit(), even on failure.
 *
 * Return: 0, -ENODATA if the range has other code or cannot be read, or another negative errno.
 */
int sframe_stubs__get(int fd, u64 start, u64 end, struct sframe_tables *tables)
{
	struct stub stub = {
		.arch = sframe_arch__find(__ehdr_start.e_ident, __ehdr_start.e_machine),
	};
	int err = -ENODATA;
	u8 *code;

	*tables = (struct sframe_tables) {};
	if (!stub.arch || end - start > MAX_RANGE ||
	    preadn(fd, stub.bytes, MAX_STUB, start) != MAX_STUB || !decode_stub(&stub))
		return -ENODATA;

	code = malloc(end - start);
	if (!code)
		return -ENOMEM;
	if (preadn(fd, code, end - start, start) == (ssize_t)(end - start))
		err = add_copies(&stub, code, start, end - start, tables);
	free(code);
	return err;
}
