// SPDX-License-Identifier: GPL-2.0
/*
 * The rules for HotSpot's interpreter, which is generated code too.  It consists of short routines
 * called codelets, such as one for each bytecode.  A codelet begins with a complete interpreter
 * frame on the stack, unless it is a method entry, which builds that frame.
 */
#include <string.h>

#include <linux/kernel.h>

#include "../memory.h"
#include "vm.h"

#define MAX_CODELETS	4096
/* This text is in the description of each codelet that is entered before a frame is built. */
#define METHOD_ENTRY	"method entry"

/*
 * The offsets of an interpreter frame's slots from its frame pointer, and the registers that hold
 * the bytecode pointer (BCP) and the caller's stack pointer.
 */
#define CALLERS_SP	(-1 * GEN_WORD)
#define METHOD		(-3 * GEN_WORD)
#ifdef __aarch64__
#define BCP		(-9 * GEN_WORD)
#define BCP_REG		22
#define SENDER_SP_REG	(vm_version >= 20 ? 19 : 13)
#else
#define BCP		(-8 * GEN_WORD)
#define BCP_REG		13
#define SENDER_SP_REG	13
#endif

static const struct gen_rule frame_rule = {
	.cfa = { CALLERS_SP, GEN_FP, true },
	.ra = { GEN_WORD, GEN_FP, true },
	.fp = { 0, GEN_FP, true },
};

/*
 * Returns the rule at the entry of an interpreted method, where the caller's stack pointer is
 * passed in SENDER_SP_REG.
 */
struct gen_rule vm_interpreter__entry_rule(void)
{
	struct gen_rule rule = gen_rule__at_entry;

	rule.cfa = (struct unwind_generated_expr) { .reg = SENDER_SP_REG };
	return rule;
}

/*
 * Chooses how to name a frame at @insn.  The frame's slots for the method and the bytecode pointer
 * are valid only while the frame is completely built.  At other times the frame is named by its pc.
 */
static enum unwind_generated_naming naming_of(const struct gen_insn *insn)
{
	const struct gen_value *sp = &insn->state.regs[GEN_SP], *fp = &insn->state.regs[GEN_FP];
	struct gen_rule rule = gen_state__rule(&insn->state);

	if (!rule.cfa.deref || rule.cfa.reg != GEN_FP || rule.cfa.offset != CALLERS_SP ||
	    (sp->base == fp->base && (s64)sp->offset - fp->offset > BCP))
		return UNWIND_GENERATED_BY_PC;
	return UNWIND_GENERATED_BY_FUNCTION;
}

/* Sets *@end to the address after the codelet that has @addr, and returns that codelet or 0. */
static u64 find_codelet(u64 addr, u64 *end)
{
	u64 queue = vm_read(0, AbstractInterpreter, _code);
	u64 codelet = vm_read(queue, StubQueue, _stub_buffer);
	u64 last = codelet + vm_read(queue, StubQueue, _queue_end);

	for (int i = 0; i < MAX_CODELETS && codelet < last && codelet <= addr; i++) {
		*end = codelet + vm_read(codelet, InterpreterCodelet, _size);
		if (addr < *end)
			return codelet;
		codelet = *end;
	}
	return 0;
}

/* Gives @answer the rules for the codelet that has @addr. */
void vm_interpreter__answer(u64 addr, struct gen_answer *answer)
{
	u64 start, end = 0, codelet = find_codelet(addr, &end);
	const struct gen_rule entry = vm_interpreter__entry_rule();
	struct gen_flow flow = {};
	struct gen_code code;
	char description[64];

	/* Zeroes lie between a codelet's header and its instructions, which are aligned. */
	start = round_up(codelet + vm_offset(InterpreterCodelet, sizeof), sizeof(u64));
	while (codelet && start < end && !gen_memory__word(start))
		start += sizeof(u64);
	if (!codelet)
		return;
	gen_memory__string(vm_read(codelet, InterpreterCodelet, _description), description,
			   sizeof(description));

	answer->block.start = codelet;
	answer->block.end = end;
	answer->block.function = (struct unwind_generated_expr) { METHOD, GEN_FP, true };
	answer->block.position = (struct unwind_generated_expr) { BCP, GEN_FP, true };
	answer->block.position_reg = BCP_REG;
	/*
	 * A return address can point to the codelet's first instruction.  A walk then looks up the
	 * byte before it, so give the header and its padding the rule for a complete frame.
	 */
	gen_answer__add_row(answer, codelet, &frame_rule, UNWIND_GENERATED_BY_FUNCTION);
	gen_answer__add_row(answer, start, &gen_rule__none, UNWIND_GENERATED_BY_PC);
	if (gen_code__read(&code, start, end) && gen_flow__init(&flow, &code)) {
		if (!strstr(description, METHOD_ENTRY) || gen_flow__explore(&flow, 0, &entry))
			gen_flow__fill(&flow, 0, code.size, &frame_rule);
		gen_answer__add_flow(answer, &flow, start, end, naming_of);
	}
	gen_flow__exit(&flow);
	gen_code__exit(&code);
}
