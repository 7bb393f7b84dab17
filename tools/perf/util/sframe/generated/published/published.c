// SPDX-License-Identifier: GPL-2.0
/*
 * Answers requests for a runtime that perf has no special support for.  The rules come from the CFI
 * that the runtime has published, or else are inferred from the instructions.
 */
#include <inttypes.h>
#include <stdlib.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "../infer.h"
#include "../names.h"
#include "sources.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/symbol.h"

/*
 * Locates GDB's JIT descriptors and libgcc's data in the files that gen_symbols__scan() has found.
 */
void gen_published__locate(void)
{
	gen_gdb__locate();
	gen_libgcc__locate();
}

static void add_name(struct gen_function *function, struct gen_answer *answer)
{
	static struct dso *dso;
	char *demangled;

	dso = dso ?: dso__new("jit");
	demangled = dso ? dso__demangle_sym(dso, /*kmodule=*/0, function->name) : NULL;
	if (demangled)
		strlcpy(function->name, demangled, sizeof(function->name));
	free(demangled);

	answer->block.origin = function->code.start;
	gen_names__begin();
	gen_names__add_row(0, gen_names__add_scope(INTERP_NO_SCOPE,
						   gen_names__add_function(function->name, ""), 0));
	gen_names__add_row(min_t(u64, function->code.end - function->code.start, INT32_MAX),
			   INTERP_NO_SCOPE);
	gen_names__finish(answer, INTERP_JIT);
}

/*
 * Adds rules to @answer from the first source that has one for the requested address.  Returns the
 * name of that source for a debug message, or NULL if there is none.
 */
static const char *add_rules(struct unwind_generated_request request, struct gen_cfi *cfi,
			     const struct gen_function *function, struct gen_answer *answer)
{
	if (gen_cfi__answer(cfi, request.addr, answer))
		return "GDB's JIT interface";
	if (gen_libgcc__find(request.addr, cfi, answer) &&
	    gen_cfi__answer(cfi, request.addr, answer))
		return "__register_frame()";
	if (gen_jitdump__find(request.addr, cfi) && gen_cfi__answer(cfi, request.addr, answer))
		return "jitdump";

	if (*function->name) {
		request.start = max_t(u64, request.start, function->code.start);
		request.end = min_t(u64, request.end, function->code.end);
	}
	return gen_infer(&request, false, answer) ? "inference" : NULL;
}

/**
 * gen_published__answer - answer a request about the code of any JIT compiler
 * @request: The request.
 * @answer: Covers only the requested address so far, and has no rows.
 *
 * Return: Whether that address has got a rule or a name.
 */
bool gen_published__answer(const struct unwind_generated_request *request,
			   struct gen_answer *answer)
{
	struct gen_function function = {};
	struct gen_cfi cfi = {};
	const char *source;

	gen_gdb__find(request->addr, &cfi, &function, answer);
	source = add_rules(*request, &cfi, &function, answer);
	gen_cfi__exit(&cfi);
	if (*function.name)
		add_name(&function, answer);

	pr_debug("Generated code at %#" PRIx64 " in process %d has %s%s\n", (u64)request->addr,
		 request->pid, source ? "rules from " : "no rules", source ?: "");
	return source || *function.name;
}
