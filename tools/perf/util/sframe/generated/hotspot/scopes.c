// SPDX-License-Identifier: GPL-2.0
/*
 * The methods and lines of compiled code.
 *
 * An nmethod (a compiled method) has a PcDesc for the return address of each call, and for each
 * other safepoint.  A PcDesc points to a chain of scopes, from the innermost inlined method
 * outwards.  Any other instruction gets the scopes of the next PcDesc, which is the best that the
 * JVM itself can do.
 */
#include <string.h>

#include <linux/kernel.h>

#include "../memory.h"
#include "../names.h"
#include "vm.h"

#define MAX_METHODS	4096
#define MAX_DESCS	(1 << 18)
#define MAX_INLINED	128
#define NR_RECENT	1024

/**
 * struct scopes - the reading of one nmethod's scopes
 * @data: The address of the compressed scopes.
 * @metadata: The address of the array of methods.  Scopes index it, counting from 1.
 * @functions: For each entry of @metadata, its function number in the block name plus 1, or 0 if it
 *	has not been added yet.
 * @recent: A cache of the scopes that have been added, by offset in @data.  It pays because a
 *	PcDesc mostly has the same callers as the one before.
 */
struct scopes {
	u64	data;
	u64	metadata;
	int	functions[MAX_METHODS];
	struct {
		u32	offset;
		int	scope;
	} recent[NR_RECENT];
};

static int add_scope(struct scopes *scopes, u32 offset, int depth)
{
	u64 method, addr = scopes->data + offset;
	u32 caller, index, slot = offset % NR_RECENT;
	int parent = INTERP_NO_SCOPE;
	s32 bci;

	if (scopes->recent[slot].offset == offset)
		return scopes->recent[slot].scope;
	caller = vm__read_compressed(&addr);
	index = vm__read_compressed(&addr) - 1;
	bci = vm__read_compressed(&addr) - 1;
	if (index >= MAX_METHODS || depth == MAX_INLINED)
		return INTERP_NO_SCOPE;
	if (caller) {
		parent = add_scope(scopes, caller, depth + 1);
		if (parent == INTERP_NO_SCOPE)
			return parent;
	}

	method = gen_memory__word(scopes->metadata + index * sizeof(u64));
	if (!scopes->functions[index])
		scopes->functions[index] = vm_method__add_function(method, NULL) + 1;
	scopes->recent[slot].offset = offset;
	scopes->recent[slot].scope = gen_names__add_scope(parent, scopes->functions[index] - 1,
							  vm_method__line(method, bci));
	return scopes->recent[slot].scope;
}

/*
 * Sets @scopes->data and @scopes->metadata for the nmethod @nm.  Returns the address of its array
 * of PcDescs, and sets *@end to the end of that array.
 */
static u64 locate(u64 nm, struct scopes *scopes, u64 *end)
{
	u64 base = vm_has(nmethod, _immutable_data) ? vm_read(nm, nmethod, _immutable_data) : nm;

	scopes->data = vm_read(nm, nmethod, _scopes_data_begin) ?:
		       base + vm_read(nm, nmethod, _scopes_data_offset);
	if (vm_has(CodeBlob, _mutable_data))
		scopes->metadata = vm_read(nm, CodeBlob, _mutable_data) +
				   vm_read(nm, CodeBlob, _relocation_size);
	else
		scopes->metadata = nm + vm_read(nm, nmethod, _metadata_offset) +
				   (base == nm ? 0 : vm_read(nm, CodeBlob, _data_offset));
	*end = base == nm ? nm + vm_read(nm, nmethod, _dependencies_offset) : scopes->data;
	return base + vm_read(nm, nmethod, _scopes_pcs_offset);
}

/* Gives @answer the name of the nmethod @blob.  Positions count from its first instruction. */
void vm_nmethod__add_name(const struct vm_blob *blob, struct gen_answer *answer)
{
	u64 end, method = vm_read(blob->addr, nmethod, _method);
	static struct scopes scopes;
	int function, no_line;
	s32 start;
	u64 desc;

	memset(&scopes, 0, sizeof(scopes));
	desc = locate(blob->addr, &scopes, &end);
	gen_names__begin();
	function = vm_method__add_function(method, NULL);
	no_line = gen_names__add_scope(INTERP_NO_SCOPE, function, 0);

	start = max_t(s16, vm_read(blob->addr, CodeBlob, _frame_complete_offset), 0);
	if (start)
		gen_names__add_row(0, gen_names__add_scope(INTERP_NO_SCOPE, function,
							   vm_method__line(method, 0)));
	for (int i = 0; desc < end && i < MAX_DESCS; i++, desc += vm_offset(PcDesc, sizeof)) {
		u32 offset = vm_read(desc, PcDesc, _scope_decode_offset);
		s32 pc = vm_read(desc, PcDesc, _pc_offset);

		if (!offset || pc <= start || pc == INT32_MAX)
			continue;
		gen_names__add_row(start, add_scope(&scopes, offset, 0));
		start = pc;
	}
	gen_names__add_row(start, no_line);
	gen_names__finish(answer, INTERP_JAVA);
}
