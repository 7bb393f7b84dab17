/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Building the answer to a request from the kernel.  The answer is a block: the unwind rules and
 * the name for a range of generated code, with guards.  A guard is a word of the process's memory
 * that must keep its value for the block to stay valid.
 */
#ifndef __PERF_GENERATED_ANSWER_H
#define __PERF_GENERATED_ANSWER_H

#include "flow.h"

/**
 * struct gen_answer - a block that is being made
 * @block: The block.  gen_answer__finish() fills in the fields that refer to the three arrays.
 * @rows: The &struct unwind_generated_row entries.
 * @guards: The &struct unwind_generated_guard entries.
 * @name: The name, as util/interp/scopes.h describes it.
 */
struct gen_answer {
	struct unwind_generated_block	block;
	struct sframe_bytes		rows;
	struct sframe_bytes		guards;
	struct sframe_bytes		name;
};

typedef enum unwind_generated_naming (*gen_naming_fn)(const struct gen_insn *insn);

void gen_answer__init(struct gen_answer *answer, u64 start, u64 end);
void gen_answer__exit(struct gen_answer *answer);
void gen_answer__add_row(struct gen_answer *answer, u64 addr, const struct gen_rule *rule,
			 enum unwind_generated_naming naming);
void gen_answer__add_flow(struct gen_answer *answer, const struct gen_flow *flow, u64 start,
			  u64 end, gen_naming_fn naming);
void gen_answer__guard(struct gen_answer *answer, u64 addr, size_t size);
void gen_answer__guard_code(struct gen_answer *answer, const struct gen_code *code, u64 start,
			    u64 end);
u64 gen_answer__guarded(struct gen_answer *answer, u64 addr, size_t size);
const struct unwind_generated_block *gen_answer__finish(struct gen_answer *answer);

#endif /* __PERF_GENERATED_ANSWER_H */
