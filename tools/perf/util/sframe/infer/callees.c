// SPDX-License-Identifier: GPL-2.0
/*
 * Tracks which callees may not return.  A list of names such as abort() would miss each library's
 * own functions of that kind.  Instead, once any call to a function is found to be directly
 * followed by another routine, no call to that function is trusted to return.
 */
#include <linux/hash.h>

#include "code.h"

/* The most instructions of padding: enough one-byte nops to reach the next cache line */
#define MAX_PADDING	64
/* A PLT entry reaches its jump within three instructions: endbr64, the entry's number, the jump. */
#define MAX_STUB_INSNS	3

/* Returns the first instruction after @index that is not padding, or NULL. */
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

/*
 * Returns the index in &sframe_code.dead_ends for the callee of @call.  After a hash collision,
 * both callees are treated as ones that may not return.  At worst, that turns a proven rule into a
 * guess.
 */
static u32 hash_callee(const struct code_insn *call)
{
	return hash_64(code_destination(call), DEAD_END_BITS);
}

/* Records that the call instruction at index @call does not return. */
void sframe_code__note_dead_end(struct sframe_code *code, u32 call)
{
	u32 hash = hash_callee(&code->insns[call]);

	if (has_fixed_callee(&code->insns[call]))
		code->dead_ends[hash / 8] |= 1 << hash % 8;
}

/*
 * Whether the callee of instruction @call may not return: it has no path that returns or jumps
 * away, or sframe_code__note_dead_end() has recorded a call to it.
 */
bool sframe_code__may_not_return(const struct sframe_code *code, u32 call)
{
	const struct code_insn *insn = &code->insns[call];
	u32 hash = hash_callee(insn);

	if (insn->target != NO_INSN &&
	    (code->insns[insn->target].flags & (CODE_KNOWN | CODE_RETURNS)) == CODE_KNOWN)
		return true;
	return has_fixed_callee(insn) && code->dead_ends[hash / 8] & 1 << hash % 8;
}

/* Whether the callee is itself in a hole.  It may then be assembly with its own conventions. */
bool sframe_code__is_local_call(const struct sframe_code *code, u32 call)
{
	u32 callee = code->insns[call].target;

	return callee != NO_INSN && !sframe_code__is_stub(code, callee);
}

/* Whether instruction @index begins a PLT entry, which says nothing about the real callee. */
bool sframe_code__is_stub(const struct sframe_code *code, u32 index)
{
	for (u32 i = index; i - index < MAX_STUB_INSNS; i++) {
		if (code->insns[i].insn.action >= INSN_BRANCH || !code_has_next(code, i))
			return code->insns[i].insn.action == INSN_JUMP_GLOBAL;
	}
	return false;
}
