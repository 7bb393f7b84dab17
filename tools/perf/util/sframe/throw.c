// SPDX-License-Identifier: GPL-2.0
/*
 * The end of a C++ throw.  libgcc overwrites its own return address and saved registers
 * with the handler's, and its CFI does not say so.  From there on it has no caller
 * that can be trusted.
 */
#include <stdlib.h>
#include <string.h>

#include "insn.h"
#include "internal.h"

/* mov %rcx, %rsp; pop %rcx; jmp *%rcx */
#define LANDING		"\x48\x89\xcc\x59\xff\xe1"
#define MAX_SIZE	4096

/* Gives the positions from the call that overwrites them to the jump to the handler. */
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
		sframe_insn__decode(&insn, code + at, size - at);
		if (insn.action == INSN_CALL) {
			calls[0] = calls[1];
			/* A walk looks at the last byte of a call, and the first is its pc. */
			calls[1] = at + 1;
		}
	}
}
