// SPDX-License-Identifier: GPL-2.0
/*
 * Which calls return.  A list of names would miss each library's own way to die, so a callee
 * is suspect once any call to it is followed by another routine.
 */
#include <linux/hash.h>

#include "code.h"

/* Padding to a cache line, in bytes of one */
#define MAX_PADDING	64
/* endbr64, the number of the entry, and the jump */
#define MAX_STUB_INSNS	3

/* The first instruction after @index that is not padding, or NULL. */
const struct code_insn *sframe_code__after_padding(const struct sframe_code *code, u32 index)
{
	for (u32 i = index; i - index <= MAX_PADDING && code_has_next(code, i); i++) {
		const struct code_insn *next = &code->insns[i + 1];

		if (next->insn.action != INSN_PADDING || next->flags & CODE_STARTS)
			return next;
	}
	return NULL;
}

static bool has_fixed_callee(const struct code_insn *call)
{
	return call->insn.action == INSN_CALL || call->insn.action == INSN_CALL_GLOBAL;
}

/* A collision costs a proof at worst. */
static u32 hash_callee(const struct code_insn *call)
{
	return hash_64(code_destination(call), DEAD_END_BITS);
}

void sframe_code__note_dead_end(struct sframe_code *code, u32 call)
{
	u32 hash = hash_callee(&code->insns[call]);

	if (has_fixed_callee(&code->insns[call]))
		code->dead_ends[hash / 8] |= 1 << hash % 8;
}

bool sframe_code__may_not_return(const struct sframe_code *code, u32 call)
{
	const struct code_insn *insn = &code->insns[call];
	u32 hash = hash_callee(insn);

	if (insn->target != NO_INSN &&
	    (code->insns[insn->target].flags & (CODE_KNOWN | CODE_RETURNS)) == CODE_KNOWN)
		return true;
	return has_fixed_callee(insn) && code->dead_ends[hash / 8] & 1 << hash % 8;
}

/* Whether the callee is in the holes, where it can have any convention. */
bool sframe_code__is_local_call(const struct sframe_code *code, u32 call)
{
	u32 callee = code->insns[call].target;

	return callee != NO_INSN && !sframe_code__is_stub(code, callee);
}

/* Whether the instruction begins a PLT entry, which says nothing of the real callee. */
bool sframe_code__is_stub(const struct sframe_code *code, u32 index)
{
	for (u32 i = index; i - index < MAX_STUB_INSNS; i++) {
		if (code->insns[i].insn.action >= INSN_BRANCH || !code_has_next(code, i))
			return code->insns[i].insn.action == INSN_JUMP_GLOBAL;
	}
	return false;
}
