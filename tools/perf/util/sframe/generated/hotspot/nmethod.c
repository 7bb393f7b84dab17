// SPDX-License-Identifier: GPL-2.0
/*
 * The rules for a compiled method, or for the wrapper of a native one.
 *
 * Its code has these parts: the entries and the prologue, the body, stubs that lead its calls on to
 * their targets, and the handlers for exceptions and for deoptimisation.
 */
#include <linux/kernel.h>
#include <linux/string.h>

#include "../memory.h"
#include "vm.h"

/* In nmethod::_entry_bci: the code is not for on-stack replacement. */
#define ORDINARY_ENTRY	(-1)

/*
 * Reads an address from the nmethod @nm.  Older JDKs store it in the field @address.  From JDK 23
 * on, the field @offset has its distance from @base.
 */
#define address_of(nm, address, base, offset) \
	(vm_read(nm, nmethod, address) ?: (base) + vm_read(nm, nmethod, offset))

static void explore(const struct vm_blob *blob, struct gen_flow *flow)
{
	s32 complete = (s16)vm_read(blob->addr, CodeBlob, _frame_complete_offset);
	const struct gen_rule body = vm_blob__rule(blob);
	u64 nm = blob->addr, entries[] = {
		address_of(nm, _verified_entry_point, blob->code, _verified_entry_offset),
		address_of(nm, _entry_point, blob->code, _entry_offset),
		vm_read(nm, nmethod, _osr_entry_point),
	};
	bool has_body = complete >= 0 && blob->frame_size;

	/*
	 * The JVM overwrites the first instruction of a method that may no longer be entered, so
	 * explore the body first.  The wrapper of a native method is an exception: only its
	 * prologue shows that it sets up a frame pointer, so start at its entry.
	 */
	if (has_body && !strstarts(blob->name, "native"))
		gen_flow__explore(flow, complete, &body);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (entries[i] - blob->code < flow->code->size &&
		    (i < 2 || (s32)vm_read(nm, nmethod, _entry_bci) != ORDINARY_ENTRY))
			gen_flow__explore(flow, entries[i] - blob->code, &gen_rule__at_entry);
	}
	/* The remaining code is reached only through a jump table or by an exception. */
	if (has_body)
		gen_flow__fill(flow, complete, flow->code->size, &body);
}

/*
 * Adds the rows for a deoptimisation handler.  The JVM deoptimises a frame by replacing the return
 * address into it with @handler.  It saves the original pc in the frame, and that pc names the
 * frame.
 */
static void add_deopt_handler(const struct vm_blob *blob, u64 handler, struct gen_answer *answer)
{
	const struct gen_rule body = vm_blob__rule(blob);

	gen_answer__add_row(answer, handler - 1, &body, UNWIND_GENERATED_BY_SAVED_PC);
	gen_answer__add_row(answer, handler, &gen_rule__none, UNWIND_GENERATED_BY_PC);
}

static void add_handlers(const struct vm_blob *blob, u64 stubs, struct gen_answer *answer)
{
	u64 nm = blob->addr, exception = nm + vm_read(nm, nmethod, _exception_offset);
	u64 deopt = address_of(nm, _deopt_handler_begin, nm, _deopt_handler_offset);
	u64 handle = address_of(nm, _deopt_mh_handler_begin, nm, _deopt_mh_handler_offset);
	const struct gen_rule body = vm_blob__rule(blob);

	gen_answer__add_row(answer, stubs, &gen_rule__at_entry, UNWIND_GENERATED_BY_PC);
	if (exception < stubs || deopt <= exception || deopt >= blob->end)
		return;
	gen_answer__add_row(answer, exception, &body, UNWIND_GENERATED_BY_PC);
	add_deopt_handler(blob, deopt, answer);
	if (handle > deopt && handle < blob->end)
		add_deopt_handler(blob, handle, answer);
	answer->block.position = (struct unwind_generated_expr) {
		vm_read(nm, nmethod, _orig_pc_offset), GEN_SP, true,
	};
}

void vm_nmethod__answer(const struct vm_blob *blob, struct gen_answer *answer)
{
	u64 stubs = blob->addr + vm_read(blob->addr, nmethod, _stub_offset);
	struct gen_flow flow = {};
	struct gen_code code;

	if (stubs <= blob->code || stubs > blob->end)
		stubs = blob->end;
	vm_guarded(answer, blob->addr, nmethod, _compile_id);
	if (gen_code__read(&code, blob->code, stubs) && gen_flow__init(&flow, &code)) {
		explore(blob, &flow);
		gen_answer__add_flow(answer, &flow, blob->code, stubs, NULL);
		add_handlers(blob, stubs, answer);
	}
	gen_flow__exit(&flow);
	gen_code__exit(&code);
	vm_nmethod__add_name(blob, answer);
}
