// SPDX-License-Identifier: GPL-2.0
/*
 * What is at an address in HotSpot's code cache.
 *
 * The cache has a few heaps, each cut into segments.  A byte for each segment says how many to go
 * back towards the start of its block.  A block has a header, and then a CodeBlob.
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

/* Makes @answer depend on the blob's being there.  Returns whether some blob has code at @addr. */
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

	/* A block that has been freed keeps all else, even while its end is being used again. */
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
 * A handler of safepoints, exceptions or deoptimisation is not entered by a call, and makes up its
 * return address.  So its frame is known only while it calls the JVM.  The last call in a
 * deoptimisation is to fill in the new frames, which until then have no methods.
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

/* For a blob in which each routine is entered with @rule.  @many says that there are several. */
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
		 * A virtual thread's frames return here if their callers are still in the heap.
		 * That address follows no call, so the rule for the byte before it would be wrong.
		 */
		answer->block.start = blob->code;
		answer->block.end = blob->end;
		gen_answer__add_row(answer, blob->code, &gen_rule__none, UNWIND_GENERATED_BY_PC);
	} else if (is(blob, "vtable chunks") || is(blob, "InlineCacheBuffer")) {
		/* These have data among their routines, none of which touches the stack. */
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

/* Answers @request, unless that is about code which is not the JVM's.  Returns whether it has. */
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
	/* Stubs for foreign functions come and go, and all have one name. */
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
