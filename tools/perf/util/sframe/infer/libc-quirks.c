// SPDX-License-Identifier: GPL-2.0
/*
 * Corrects the CFI of a few functions in glibc and libgcc, where it leads to a false caller.
 *
 * At the end of a C++ throw, libgcc overwrites its own return address with the handler's
 * address.  glibc's swapcontext() loads another stack pointer.  Neither function has a caller
 * from there on, but their CFI does not say so.  The CFI is also wrong for the function to which
 * a fiber (a context from makecontext()) returns.  On arm64 it is wrong for longjmp(), and for the
 * dynamic loader's lazy binding function, _dl_runtime_resolve().
 *
 * The functions are recognized by their machine code.  If a new release changes that code, its
 * CFI is used as it is.
 */
#include <string.h>

#include <linux/kernel.h>

#include "libc-quirks.h"
#include "x86-insn.h"

/* libgcc's jump to an exception handler: mov %rcx, %rsp; pop %rcx; jmp *%rcx */
#define JUMP_TO_HANDLER	"\x48\x89\xcc\x59\xff\xe1"
/* swapcontext()'s switch of stacks: mov 0xa0(%rdx), %rsp */
#define SWITCH_STACKS	"\x48\x8b\xa2\xa0\x00\x00\x00"
#define MAX_SIZE	4096

/* mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi: glibc's __start_context */
#define FIBER_EXIT		"\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"
#define FIBER_EXIT_MIN		24
#define FIBER_EXIT_MAX		32

/*
 * Whether @function is __start_context(), to which a fiber from makecontext() returns.  Its CFI
 * claims a caller, but it is the fiber's outermost frame.
 */
bool sframe_source__is_fiber_exit(const struct sframe_source *source,
				  const struct sframe_function *function)
{
	u8 code[FIBER_EXIT_MIN];

	return source->arch == &sframe_x86_64 && source->ident[EI_OSABI] == ELFOSABI_GNU &&
	       function->size >= FIBER_EXIT_MIN && function->size <= FIBER_EXIT_MAX &&
	       sframe_source__read(source, function->addr, code, sizeof(code)) == sizeof(code) &&
	       memmem(code, sizeof(code), FIBER_EXIT, strlen(FIBER_EXIT));
}

/* If @function is __start_context(), calls @fn with one outermost row for it and returns true. */
bool sframe_quirks__visit_fiber_exit(const struct sframe_source *source,
				     const struct sframe_function *function, sframe_row_fn fn,
				     void *data)
{
	const struct sframe_row row = {
		.start = function->pos,
		.end = function->pos + function->size,
		.origin = ORIGIN_CODE,
		.rule.flags = UNWIND_RULE_OUTERMOST,
	};

	if (!sframe_source__is_fiber_exit(source, function))
		return false;
	fn(&row, data);
	return true;
}

/* stp x8, x9, [sp, #-208]!: the second instruction of _dl_runtime_resolve on arm64 */
#define RESOLVER		0xa9b327e8
#define RESOLVER_SIZE		120
#define PLT_PUSH		16

static bool is_arm64_resolver(const struct sframe_source *source,
			      const struct sframe_function *function)
{
	u8 insn[4];

	return source->arch->machine == EM_AARCH64 && function->size == RESOLVER_SIZE &&
	       sframe_source__read(source, function->addr + sizeof(insn), insn,
				   sizeof(insn)) == sizeof(insn) &&
	       sframe_arch__load(source->arch, insn, sizeof(insn)) == RESOLVER;
}

/* The resolver's CFI may leave out the two words that the PLT has pushed, one of which is x30. */
static void fix_arm64_resolver(struct sframe_row *row, const struct sframe_arch *arch)
{
	struct unwind_rule *rule = &row->rule;

	if (row->first ? rule->cfa.offset : !rule->ra.deref || rule->ra.offset < 0)
		return;
	rule->cfa.offset += PLT_PUSH;
	if (row->first || !rule->cfa.offset)
		rule->ra = sframe_arch__entry_rule(arch).ra;
	else
		rule->ra.offset -= PLT_PUSH;
}

/* If @function has no caller in some range, sets @start and @end to that range's positions. */
static void find_no_caller_range(const struct sframe_source *source,
				 const struct sframe_function *function, u64 *start, u64 *end)
{
	size_t size, calls[2] = {};
	struct sframe_insn insn;
	u8 code[MAX_SIZE];

	if (function->size > sizeof(code))
		return;
	size = sframe_source__read(source, function->addr, code, function->size);

	for (size_t at = 0; at + strlen(JUMP_TO_HANDLER) <= size; at += insn.size) {
		if (calls[0] && !memcmp(code + at, JUMP_TO_HANDLER, strlen(JUMP_TO_HANDLER))) {
			/*
			 * This is libgcc's jump to an exception handler.  Of the two calls before
			 * it, the first (calls[0]) overwrites the saved registers with the
			 * handler's, so the caller is lost from there on.  The second is only a
			 * hook for debuggers.
			 */
			*start = function->pos + calls[0];
			*end = function->pos + at + strlen(JUMP_TO_HANDLER);
			return;
		}
		if (size - at >= sizeof(SWITCH_STACKS) - 1 &&
		    !memcmp(code + at, SWITCH_STACKS, sizeof(SWITCH_STACKS) - 1)) {
			*start = function->pos + at + sizeof(SWITCH_STACKS) - 1;
			*end = function->pos + function->size;
			return;
		}
		sframe_insn__decode(&insn, code + at, size - at);
		if (insn.action == INSN_CALL) {
			calls[0] = calls[1];
			/*
			 * Start the range one byte into the call.  An exact pc at the call still
			 * has a caller.  A walk from the callee looks up the call's last byte.
			 */
			calls[1] = at + 1;
		}
	}
}

/*
 * Whether @function may be swapcontext().  Only the symbol table can distinguish that from
 * setcontext(), so its rules cannot be made without symbols.
 */
bool sframe_quirks__need_symbols(const struct sframe_source *source,
				 const struct sframe_function *function)
{
	u8 code[MAX_SIZE];

	return source->arch == &sframe_x86_64 && source->ident[EI_OSABI] == ELFOSABI_GNU &&
	       function->size <= sizeof(code) &&
	       memmem(code, sframe_source__read(source, function->addr, code, function->size),
		      SWITCH_STACKS, sizeof(SWITCH_STACKS) - 1);
}

/* Prepares @quirks for the rows of @function.  Both pointers must outlive @quirks. */
void sframe_quirks__init(struct sframe_quirks *quirks, const struct sframe_source *source,
			 const struct sframe_function *function)
{
	*quirks = (struct sframe_quirks) {
		.source = source,
		.function = function,
		.is_arm64_resolver = is_arm64_resolver(source, function),
	};
}

/*
 * Whether the function of @row is worth searching with find_no_caller_range(), which would be too
 * slow for every function.  It is if it is swapcontext(), or if its CFI saves rax, as only the
 * functions that enter exception handlers do.
 */
static bool may_lose_caller(const struct sframe_source *source, const struct sframe_row *row,
			    bool saves_rax, u64 addr)
{
	return source->arch == &sframe_x86_64 &&
	       (addr == source->swapcontext || (row->rule.cfa.base == REG_FP_NR && saves_rax));
}

/**
 * sframe_quirks__apply - correct the next row of a function
 * @quirks: From sframe_quirks__init().
 * @row: The row that was made from the CFI.  It may be shortened, and the caller must then
 *	make the next row from the new end.
 * @saves_rax: The result of sframe_frame__saves_rax() for @row.
 * @addr: The address at which @row starts.
 */
void sframe_quirks__apply(struct sframe_quirks *quirks, struct sframe_row *row, bool saves_rax,
			  u64 addr)
{
	const struct sframe_source *source = quirks->source;

	if (quirks->is_arm64_resolver && !sframe_row__is_gap(row))
		fix_arm64_resolver(row, source->arch);
	/* In glibc's longjmp() on arm64, the "CFA" is the jmp_buf in x0, and no stack pointer. */
	if (source->arch->machine == EM_AARCH64 && !sframe_row__is_gap(row) &&
	    !row->rule.flags && !row->rule.cfa.base && !row->rule.cfa.deref)
		row->rule.ra = sframe_lost();
	if (!quirks->searched && !sframe_row__is_gap(row) &&
	    may_lose_caller(source, row, saves_rax, addr)) {
		quirks->searched = true;
		find_no_caller_range(source, quirks->function, &quirks->no_caller_start,
				     &quirks->no_caller_end);
	}

	if (row->start < quirks->no_caller_start)
		row->end = min(row->end, quirks->no_caller_start);
	else if (row->start < quirks->no_caller_end)
		row->rule.ra = sframe_lost();
}
