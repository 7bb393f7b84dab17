// SPDX-License-Identifier: GPL-2.0
/*
 * Code that is about to land in another frame, and whose CFI does not say so.  At the
 * end of a C++ throw, libgcc overwrites its own return address with the handler's.
 * glibc's swapcontext() loads another stack pointer.  Neither has a caller from there on.
 * Also other code of glibc whose CFI leads to a false caller.
 */
#include <string.h>

#include "insn.h"
#include "internal.h"

/* mov %rcx, %rsp; pop %rcx; jmp *%rcx */
#define LANDING		"\x48\x89\xcc\x59\xff\xe1"
/* mov 0xa0(%rdx), %rsp */
#define SWITCH		"\x48\x8b\xa2\xa0\x00\x00\x00"
#define MAX_SIZE	4096

/* mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi: glibc's __start_context */
#define FIBER_EXIT		"\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"
#define FIBER_EXIT_MIN		24
#define FIBER_EXIT_MAX		32

/* makecontext() has a fiber return to this function, whose CFI claims a caller. */
bool sframe_source__is_fiber_exit(const struct sframe_source *source,
				  const struct sframe_function *function)
{
	u8 code[FIBER_EXIT_MIN];

	return source->arch == &sframe_x86_64 && source->ident[EI_OSABI] == ELFOSABI_GNU &&
	       function->size >= FIBER_EXIT_MIN && function->size <= FIBER_EXIT_MAX &&
	       sframe_source__read(source, function->addr, code, sizeof(code)) == sizeof(code) &&
	       memmem(code, sizeof(code), FIBER_EXIT, strlen(FIBER_EXIT));
}

/* stp x8, x9, [sp, #-208]!: the second instruction of _dl_runtime_resolve on arm64 */
#define RESOLVER		0xa9b327e8
#define RESOLVER_SIZE		120
#define PLT_PUSH		16

bool sframe_source__is_arm64_resolver(const struct sframe_source *source,
				      const struct sframe_function *function)
{
	u8 insn[4];

	return source->arch->machine == EM_AARCH64 && function->size == RESOLVER_SIZE &&
	       sframe_source__read(source, function->addr + sizeof(insn), insn,
				   sizeof(insn)) == sizeof(insn) &&
	       sframe_arch__load(source->arch, insn, sizeof(insn)) == RESOLVER;
}

/* Its CFI may leave out the two words that the PLT has pushed, of which one is x30. */
void sframe_row__mend_arm64_resolver(struct sframe_row *row, const struct sframe_arch *arch)
{
	struct unwind_rule *rule = &row->rule;

	if (row->first ? rule->cfa.offset : !rule->ra.deref || rule->ra.offset < 0)
		return;
	rule->cfa.offset += PLT_PUSH;
	if (row->first || !rule->cfa.offset)
		rule->ra = sframe_arch__entry_rule(arch).ra;
	else
		rule->ra.offset -= PLT_PUSH;
}

/* Gives the positions between which @function has no caller, if there are any. */
void sframe_source__find_landing(const struct sframe_source *source,
				 const struct sframe_function *function, u64 *start, u64 *end)
{
	size_t size, calls[2] = {};
	struct sframe_insn insn;
	u8 code[MAX_SIZE];

	if (function->size > sizeof(code))
		return;
	size = sframe_source__read(source, function->addr, code, function->size);

	for (size_t at = 0; at + strlen(LANDING) <= size; at += insn.size) {
		if (calls[0] && !memcmp(code + at, LANDING, strlen(LANDING))) {
			/* The very last call is a hook for debuggers. */
			*start = function->pos + calls[0];
			*end = function->pos + at + strlen(LANDING);
			return;
		}
		if (size - at >= sizeof(SWITCH) - 1 &&
		    !memcmp(code + at, SWITCH, sizeof(SWITCH) - 1)) {
			*start = function->pos + at + sizeof(SWITCH) - 1;
			*end = function->pos + function->size;
			return;
		}
		sframe_insn__decode(&insn, code + at, size - at);
		if (insn.action == INSN_CALL) {
			calls[0] = calls[1];
			/* A walk looks at the last byte of a call, and the first is its pc. */
			calls[1] = at + 1;
		}
	}
}
