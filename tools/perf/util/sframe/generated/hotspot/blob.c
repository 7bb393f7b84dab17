// SPDX-License-Identifier: GPL-2.0
/*
 * Finds what is at an address in HotSpot's code cache, and makes the rules for the JVM's stubs.
 *
 * The code cache consists of a few heaps, each divided into segments.  A heap block is a run of
 * segments that holds a header and then a CodeBlob.  The heap's segment map has one byte for each
 * segment, which says how many segments to go back towards the start of the heap block.
 */
#include <string.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "../infer.h"
#include "../memory.h"
#include "../names.h"
#include "hotspot.h"
#include "vm.h"

#define MAX_HEAPS	16
#define MAX_HOPS	65536
#define PROLOGUE_SIZE	16
#define FREE_SEGMENT	0xff
#define MAX_FRAME_WORDS	(1 << 20)

/* Returns whether the process has a JVM that perf understands. */
bool hotspot__open(void)
{
	return vm__read_tables();
}

/* Returns the block of @heap that has @addr, or 0. */
static u64 find_block(u64 heap, u64 addr)
{
	u64 memory = heap + vm_offset(CodeHeap, _memory), low = vm_read(memory, VirtualSpace, _low);
	u64 map = vm_read(heap + vm_offset(CodeHeap, _segmap), VirtualSpace, _low), segment;
	u32 shift = vm_read(heap, CodeHeap, _log2_segment_size) % 64;

	if (addr < low || addr >= vm_read(memory, VirtualSpace, _high))
		return 0;
	segment = (addr - low) >> shift;
	for (int i = 0; i < MAX_HOPS; i++) {
		u8 back = gen_memory__number(map + segment, 1);

		if (back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return low + (segment << shift);
		segment -= back;
	}
	return 0;
}

/*
 * Fills in @blob for the CodeBlob that has code at @addr, and returns whether there is one.  If so,
 * @answer gets a guard that fails when the blob is freed.
 */
static bool find_blob(u64 addr, struct vm_blob *blob, struct gen_answer *answer)
{
	u64 block = 0, heaps = vm_read(0, CodeCache, _heaps);
	u64 nr = min_t(u64, vm_read(heaps, GrowableArrayBase, _len), MAX_HEAPS);
	u32 words;

	for (u64 i = 0; i < nr && !block; i++)
		block = find_block(gen_memory__word(vm_read(heaps, GrowableArray, _data) +
						    i * sizeof(u64)), addr);
	if (!block || !vm_read(block, HeapBlock, _used))
		return false;

	blob->addr = block + vm_offset(HeapBlock, sizeof);
	blob->code = vm_read(blob->addr, CodeBlob, _code_begin) ?:
		     blob->addr + vm_read(blob->addr, CodeBlob, _code_offset);
	blob->end = blob->addr + vm_read(blob->addr, CodeBlob, _data_offset);
	words = vm_read(blob->addr, CodeBlob, _frame_size);
	blob->frame_size = words < MAX_FRAME_WORDS ? words * GEN_WORD : 0;
	gen_memory__string(vm_read(blob->addr, CodeBlob, _name), blob->name, sizeof(blob->name));
	if (addr < blob->code || addr >= blob->end)
		return false;

	/*
	 * Guard the _used flag, because the other fields of a freed heap block keep their values,
	 * even while the end of that block is being reused.
	 */
	vm_guarded(answer, block, HeapBlock, _used);
	return true;
}

static bool is(const struct vm_blob *blob, const char *name)
{
	return strstarts(blob->name, name);
}

/* Whether the code from @addr on returns before it makes another call */
static bool is_last_call(const struct gen_code *code, u64 addr)
{
	struct gen_op op = {};

	for (; addr - code->start < code->size && op.control != GEN_RETURN; addr += op.size) {
		gen_op__decode(&op, code, addr - code->start);
		if (op.control == GEN_CALL)
			return false;
	}
	return true;
}

/*
 * Adds the rule for a safepoint, exception or deoptimisation handler.  Such a handler is not
 * entered by a call, and pushes a return address of its own making, so its frame is known only
 * while it calls into the JVM.  The last call of a deoptimisation handler gets no rule either: that
 * call fills in the new interpreter frames, which have no methods until it is done.
 */
static void answer_for_handler(const struct vm_blob *blob, const struct gen_code *code,
			       const struct unwind_generated_request *request,
			       struct gen_answer *answer)
{
	struct gen_rule rule = vm_blob__rule(blob);

	/* A rule without a return address keeps the walk from guessing by the frame pointer. */
	if (request->kind != UNWIND_GENERATED_CALL || !blob->frame_size ||
	    (!is(blob, "Safepoint") && !is(blob, "Exception") &&
	     is_last_call(code, request->addr + 1)))
		rule.ra = gen_rule__none.ra;
	gen_answer__add_row(answer, request->addr, &rule, UNWIND_GENERATED_BY_PC);
}

/*
 * Adds the rules for a blob whose routines each have @rule at their first instruction.  With @many
 * the blob has several routines.  Otherwise its only entry point is its start.
 */
static void answer_from_entry(const struct gen_code *code, const struct gen_rule *rule, bool many,
			      struct gen_answer *answer)
{
	struct gen_flow flow;

	answer->block.start = code->start;
	answer->block.end = code->start + code->size;
	if (gen_flow__init(&flow, code)) {
		gen_flow__fill(&flow, 0, many ? code->size : 1, rule);
		gen_answer__add_flow(answer, &flow, answer->block.start, answer->block.end, NULL);
	}
	gen_flow__exit(&flow);
}

static void answer_for_stub(const struct vm_blob *blob, const struct gen_code *code,
			    struct unwind_generated_request request, struct gen_answer *answer)
{
	const struct gen_rule interpreted = vm_interpreter__entry_rule();

	request.start = blob->code;
	request.end = blob->end;
	if (is(blob, "Safepoint") || is(blob, "Exception") || is(blob, "Deoptimization") ||
	    is(blob, "UncommonTrap")) {
		answer_for_handler(blob, code, &request, answer);
	} else if (strstr(blob->name, "continuation")) {
		/*
		 * A virtual thread's frame returns to this blob if its callers are still saved in
		 * the heap.  No call precedes that return address, so the usual lookup of the byte
		 * before it would find a wrong rule.  Give the blob no rules at all.
		 */
		answer->block.start = blob->code;
		answer->block.end = blob->end;
		gen_answer__add_row(answer, blob->code, &gen_rule__none, UNWIND_GENERATED_BY_PC);
	} else if (is(blob, "vtable chunks") || is(blob, "InlineCacheBuffer")) {
		/*
		 * These blobs mix data with code, so they cannot be analysed.  But their code never
		 * touches the stack, so the rule for a function's entry holds throughout.
		 */
		answer->block.start = blob->code;
		answer->block.end = blob->end;
		gen_answer__add_row(answer, blob->code, &gen_rule__at_entry,
				    UNWIND_GENERATED_BY_PC);
	} else if (is(blob, "I2C/C2I adapters")) {
		answer_from_entry(code, &gen_rule__at_entry, true, answer);
	} else if (is(blob, "MethodHandles adapters")) {
		answer_from_entry(code, &interpreted, true, answer);
	} else if (blob->frame_size) {
		answer_from_entry(code, &gen_rule__at_entry, false, answer);
	} else {
		gen_infer(&request, true, answer);
	}
}

/* Fills in @answer for @request.  Returns false if the address is not in the JVM's code. */
bool hotspot__answer(const struct unwind_generated_request *request, struct gen_answer *answer)
{
	struct gen_code code = {};
	struct vm_blob blob;

	if (request->kind == UNWIND_GENERATED_FUNCTION) {
		vm_method__answer(request->addr, answer);
		return true;
	}
	if (!find_blob(request->addr, &blob, answer))
		return false;

	if (is(&blob, "nmethod") || is(&blob, "native nmethod")) {
		answer->block.origin = blob.code;
		answer->block.start = blob.code;
		answer->block.end = blob.end;
		vm_nmethod__answer(&blob, answer);
		return true;
	}

	vm_guarded(answer, blob.addr, CodeBlob, _name);
	/*
	 * The stubs for foreign functions are freed and reallocated, and all have the same name.
	 * So the name alone does not identify a stub: guard its sizes and its prologue too.
	 */
	if (blob.frame_size) {
		vm_guarded(answer, blob.addr, CodeBlob, _size);
		vm_guarded(answer, blob.addr, CodeBlob, _frame_size);
		gen_answer__guard(answer, blob.code, PROLOGUE_SIZE);
	}
	if (is(&blob, "Interpreter"))
		vm_interpreter__answer(request->addr, answer);
	else if (gen_code__read(&code, blob.code, blob.end))
		answer_for_stub(&blob, &code, *request, answer);
	gen_code__exit(&code);

	answer->block.origin = answer->block.start;
	gen_names__begin();
	gen_names__add_row(0, gen_names__add_scope(INTERP_NO_SCOPE,
						   gen_names__add_function(blob.name, ""), 0));
	gen_names__finish(answer, INTERP_JVM);
	return true;
}
