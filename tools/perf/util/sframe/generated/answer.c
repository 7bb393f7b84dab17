// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "answer.h"
#include "memory.h"

/* Initializes @answer as a block from @start to @end that has no rules, guards or name. */
void gen_answer__init(struct gen_answer *answer, u64 start, u64 end)
{
	*answer = (struct gen_answer) {
		.block = {
			.start = start,
			.end = end,
			.origin = start,
			.function.reg = GEN_NO_REG,
			.position.reg = GEN_NO_REG,
			.position_reg = GEN_NO_REG,
		},
	};
}

void gen_answer__exit(struct gen_answer *answer)
{
	free(answer->rows.data);
	free(answer->guards.data);
	free(answer->name.data);
}

/*
 * Adds a row that applies @rule from @addr on.  The first row must be for the start of the block.
 */
void gen_answer__add_row(struct gen_answer *answer, u64 addr, const struct gen_rule *rule,
			 enum unwind_generated_naming naming)
{
	struct unwind_generated_row *rows = (void *)answer->rows.data, row = {
		.naming = naming, .cfa = rule->cfa, .ra = rule->ra, .fp = rule->fp,
	};
	size_t nr = answer->rows.size / sizeof(row);

	if (addr < answer->block.start || addr >= answer->block.end)
		return;
	/* Drop the existing rows that start at or after @addr, since the new row replaces them. */
	while (nr && rows[nr - 1].start >= addr - answer->block.start)
		nr--;
	answer->rows.size = nr * sizeof(row);

	row.start = nr ? rows[nr - 1].start : 0;
	if (nr && !memcmp(&rows[nr - 1], &row, sizeof(row)))
		return;
	row.start = addr - answer->block.start;
	sframe_bytes__put(&answer->rows, &row, sizeof(row));
}

/*
 * Adds a row for each instruction from @start to @end, with the rule that @flow has found for it.
 * @naming chooses how a frame at an instruction is named.  If it is NULL, frames are named by pc.
 */
void gen_answer__add_flow(struct gen_answer *answer, const struct gen_flow *flow, u64 start,
			  u64 end, gen_naming_fn naming)
{
	for (u64 addr = start; addr < end;) {
		const struct gen_insn *insn = gen_flow__at(flow, addr - flow->code->start);
		struct gen_rule rule = insn ? gen_insn__rule(insn) : gen_rule__none;

		gen_answer__add_row(answer, addr, &rule,
				    insn && naming ? naming(insn) : UNWIND_GENERATED_BY_PC);
		addr += insn ? insn->op.size : 1;
	}
}

static void add_guard(struct gen_answer *answer, u64 addr, u64 value)
{
	const struct unwind_generated_guard guard = { addr, value };
	const struct unwind_generated_guard *end;

	end = (void *)answer->guards.data + answer->guards.size;
	if (!answer->guards.size || end[-1].addr > addr ||
	    end[-1].addr / sizeof(u64) != addr / sizeof(u64))
		sframe_bytes__put(&answer->guards, &guard, sizeof(guard));
}

/*
 * Adds guards, so that the block becomes invalid if any of the @size bytes at @addr changes.  A
 * guard extends to the end of an aligned word, so up to 7 more bytes are guarded too.
 */
void gen_answer__guard(struct gen_answer *answer, u64 addr, size_t size)
{
	for (u64 word = round_down(addr, sizeof(u64)); word < addr + size; word += sizeof(u64))
		add_guard(answer, max(word, addr), gen_memory__word(word));
}

/*
 * Like gen_answer__guard(), but takes the expected values from @code, the copy that was analysed,
 * since the process may have changed its memory since then.  @code must contain every aligned word
 * that overlaps the range from @start to @end.
 */
void gen_answer__guard_code(struct gen_answer *answer, const struct gen_code *code, u64 start,
			    u64 end)
{
	for (u64 value, word = round_down(start, sizeof(u64)); word < end; word += sizeof(u64)) {
		memcpy(&value, code->bytes + (word - code->start), sizeof(value));
		add_guard(answer, word, value);
	}
}

/*
 * Reads the number of @size bytes at @addr, and guards it so that a change invalidates the block.
 */
u64 gen_answer__guarded(struct gen_answer *answer, u64 addr, size_t size)
{
	gen_answer__guard(answer, addr, size);
	return gen_memory__number(addr, size);
}

/* Returns the block for the kernel, or NULL if memory has run out. */
const struct unwind_generated_block *gen_answer__finish(struct gen_answer *answer)
{
	struct unwind_generated_block *block = &answer->block;

	block->rows = (unsigned long)answer->rows.data;
	block->nr_rows = answer->rows.size / sizeof(struct unwind_generated_row);
	block->guards = (unsigned long)answer->guards.data;
	block->nr_guards = answer->guards.size / sizeof(struct unwind_generated_guard);
	block->name = (unsigned long)answer->name.data;
	block->name_size = answer->name.size;
	return answer->rows.failed || answer->guards.failed || answer->name.failed ? NULL : block;
}
