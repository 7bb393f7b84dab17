// SPDX-License-Identifier: GPL-2.0
/*
 * Makes rules for the holes, which are the ranges of code that no CFI describes.  Examples are
 * the C runtime's start files (crt*.o) that are linked into every program, some linkers' PLTs,
 * hand-written assembly, and all of a C library such as musl.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "code.h"
#include "libc-quirks.h"
#include "no-cfi.h"
#include "plt.h"
#include "rules.h"

/* The limit on instructions, which is some 30 MB of code.  Each needs 56 bytes of memory. */
#define MAX_INSNS		(8 << 20)
#define MAX_HOLE		(64 << 20)
/*
 * The size limit for a hole that is analysed when only a part of the file is converted.  The code
 * of the C runtime's start files is smaller than this on every architecture.
 */
#define MAX_SMALL_HOLE		512
/* In any PLT, an instruction begins at each multiple of this offset. */
#define PLT_ALIGNMENT		32
/* Enough for a PLT of 100,000 entries */
#define MAX_STUB_ROWS		(2 << 20)

/*
 * In the C library's clone(), the system call is followed by a test of its result, and then by the
 * code that only the new thread runs.  These are the largest sizes of the two, in bytes.
 */
#define MAX_CLONE_TEST		16
#define MAX_CLONE_CHILD		32
#define X86_NR_RT_SIGRETURN	15
#define MODRM_REGISTER		0xc0

/*
 * The rules for a file's holes.  On x86-64, @insns is the storage of @code.insns.  On the other
 * architectures, @stubs has a &struct sframe_row for each instruction.  @nr_visited counts the
 * elements of either array that have been visited.  If @window has a size, only the PLT and the
 * small holes within it are looked at.
 */
struct sframe_holes {
	struct sframe_code	code;
	struct sframe_bytes	insns;
	struct sframe_bytes	stubs;
	u32			nr_visited;
	struct sframe_range	window;
};

static u32 nr_insns(const struct sframe_holes *holes)
{
	return holes->insns.size / sizeof(struct code_insn);
}

/*
 * @code is the @size bytes that follow a system call.  If the call is clone(), returns the
 * offset of the code that runs on the new thread's stack, which clears rbp and then pops or
 * aligns rsp.  Otherwise returns 0.
 */
static size_t find_clone_child(const u8 *code, size_t size)
{
	const u8 *clear;

	if (size < MAX_CLONE_TEST || memcmp(code + (*code == 0x48), "\x85\xc0", 2))
		return 0;
	clear = memmem(code, MAX_CLONE_TEST - 3, "\x31\xed", 2);
	if (!clear || ((clear[2] & 0xf8) != 0x58 && memcmp(clear + 2, "\x48\x83\xe4", 3)))
		return 0;
	return clear - code - (clear[-1] == 0x48);
}

/*
 * Whether @code starts with a zero that is padding.  @last is the previous instruction's action.
 * Free Pascal and some linkers pad with zeroes, and the last zero must not be decoded together
 * with the next routine's first bytes.  But a single zero can also be the opcode of an add,
 * which is mostly to a register.
 */
static bool is_zero_padding(const u8 *code, size_t size, u64 addr, u8 last)
{
	if (*code || (last < INSN_CALL && last != INSN_PADDING))
		return false;
	return (last == INSN_INVALID && !code[-1]) || (addr + 1) % sizeof(u64) == 0 ||
	       (addr % 2 && size > 1 && code[1] < MODRM_REGISTER);
}

/*
 * Returns how many more bytes of code may be decoded before @holes->stubs has MAX_STUB_ROWS rows.
 * Each instruction makes one row, and is at least two bytes long.
 */
static u64 stub_room(const struct sframe_holes *holes)
{
	return 2 * (MAX_STUB_ROWS - holes->stubs.size / sizeof(struct sframe_row));
}

/*
 * Whether @insn begins a signal trampoline.  A trampoline has no return address and must get no
 * rule.  The kernel recognizes it by its code.
 */
static bool is_sigreturn(const struct sframe_insn *insn, const u8 *code, size_t size)
{
	return insn->action == INSN_CONSTANT && insn->value == X86_NR_RT_SIGRETURN &&
	       insn->written == 1 << X86_AX && size - insn->size >= 2 &&
	       !memcmp(code + insn->size, "\x0f\x05", 2);
}

static void add_insns(struct sframe_holes *holes, const struct sframe_range *hole, const u8 *bytes)
{
	/*
	 * The bytes from offset apart to apart_end are a signal trampoline, or the code in clone()
	 * that runs on the new thread's stack.  Neither has the frame of the code around it, so
	 * its instructions become INSN_STOP and get no rule.
	 */
	size_t apart = 0, apart_end = 0;
	struct code_insn code;
	u8 last = INSN_PLAIN;

	for (size_t i = 0; i < hole->size && nr_insns(holes) < MAX_INSNS; i += code.insn.size) {
		size_t left = hole->size - i;
		bool pads = is_zero_padding(bytes + i, left, hole->addr + i, last);

		code = (struct code_insn) {
			.pos = hole->pos + i,
			.target = NO_INSN,
			.flags = hole->addr + i == holes->code.source->entry ? CODE_ENTRY : 0,
		};
		sframe_insn__decode(&code.insn, bytes + i, pads ? 0 : left);

		if (is_sigreturn(&code.insn, bytes + i, left)) {
			apart = i;
			apart_end = hole->size;
		}
		if (i >= apart && i < apart_end) {
			/* Such code ends with a system call that does not return. */
			if (code.insn.action >= INSN_SYSCALL)
				apart_end = i;
			code.insn.action = INSN_STOP;
		} else if (code.insn.action == INSN_SYSCALL) {
			size_t next = i + code.insn.size;

			apart = next + find_clone_child(bytes + next, hole->size - next);
			apart_end = apart > next ? apart + MAX_CLONE_CHILD : 0;
		}

		if (code.insn.action != INSN_INVALID || last != INSN_INVALID)
			sframe_bytes__put(&holes->insns, &code, sizeof(code));
		last = code.insn.action;
	}
}

/*
 * Clips the hole at *@pos to the code whose rules can be inferred from @holes->window alone.
 * Returns false if the hole must be skipped.
 */
static bool fit_window(const struct sframe_holes *holes, u64 *pos, u64 *size)
{
	const struct sframe_range *window = &holes->window, *plt = &holes->code.source->plt;
	u64 end = window->pos + window->size;

	/* PLT entries are independent of each other, so a PLT can be analysed in pieces. */
	if (*pos == plt->pos && *size == plt->size && *pos < end && *pos + *size > window->pos) {
		end = min(end, *pos + *size);
		if (*pos < window->pos)
			*pos += roundup(window->pos - *pos, PLT_ALIGNMENT);
		*size = end > *pos ? end - *pos : 0;
		return true;
	}
	return *size <= MAX_SMALL_HOLE && *pos >= window->pos && *pos + *size <= end;
}

static int add_hole(struct sframe_holes *holes, const struct sframe_range *range, u64 pos, u64 size)
{
	const struct sframe_source *source = holes->code.source;
	bool has_link_register = !source->arch->ra_offset;
	struct sframe_range hole;
	u8 *bytes;

	if (holes->window.size && !fit_window(holes, &pos, &size))
		return 0;
	hole = (struct sframe_range) { .pos = pos, .addr = range->addr + pos - range->pos };
	size = min_t(u64, size, has_link_register ? stub_room(holes) : MAX_HOLE);
	if (!size)
		return 0;
	bytes = malloc(size);
	if (!bytes)
		return -ENOMEM;
	hole.size = sframe_source__read(source, hole.addr, bytes, size);
	if (has_link_register)
		sframe_plt__add_rows(source, &hole, bytes, &holes->stubs);
	else
		add_insns(holes, &hole, bytes);
	free(bytes);
	return 0;
}

static int add_before(struct sframe_holes *holes, const struct sframe_range *range, u64 pos,
		      const struct sframe_function *next)
{
	const struct code_insn fiber = {
		.pos = next->pos - 1,
		.insn = { .action = INSN_STOP, .size = 1 },
		.target = NO_INSN,
		.flags = CODE_OUTERMOST,
	};

	/*
	 * A short gap before an aligned function is taken to be padding, and is not read.  Most
	 * functions have such a gap, so reading them all would touch every page of the code.
	 */
	if (next->pos - pos >= CODE_ALIGNMENT || next->addr % CODE_ALIGNMENT ||
	    pos == range->pos)
		return add_hole(holes, range, pos, next->pos - pos);
	/*
	 * If @next is glibc's __start_context(), its first byte is the return address of a fiber
	 * that makecontext() has set up.  A walk looks up the byte before a return address, so
	 * that byte of padding has to be marked as outermost.
	 */
	if (sframe_source__is_fiber_exit(holes->code.source, next))
		sframe_bytes__put(&holes->insns, &fiber, sizeof(fiber));
	return 0;
}

static int add_holes(struct sframe_holes *holes)
{
	const struct sframe_function *next = holes->code.functions;
	const struct sframe_function *last = next ? next + holes->code.nr_functions : NULL;
	const struct sframe_source *source = holes->code.source;
	u64 pos = 0;
	int err = 0;

	for (size_t i = 0; !err && i < source->nr_code; i++) {
		const struct sframe_range *range = &source->code[i];
		u64 end = range->pos + range->size;

		for (pos = max(pos, range->pos); !err && next < last && next->pos < end; next++) {
			if (next->pos > pos)
				err = add_before(holes, range, pos, next);
			pos = max(pos, next->pos + next->size);
		}
		if (!err && pos < end)
			err = add_hole(holes, range, pos, end - pos);
		pos = max(pos, end);
	}
	return err ?: holes->insns.failed || holes->stubs.failed ? -ENOMEM : 0;
}

/*
 * Whether the rest of the file might disprove some rules.  A misaligned call hints at a cold block
 * of another function, and the target of a jump may have CFI that disagrees.
 */
static bool needs_whole_file(const struct sframe_code *code)
{
	const struct sframe_range *plt = &code->source->plt;

	for (const struct code_insn *insn = code->insns; insn < code->insns + code->nr; insn++) {
		if (insn->pos - plt->pos < plt->size)
			continue;
		if (insn->flags & CODE_MISALIGNED ||
		    ((insn->insn.action == INSN_JUMP || insn->insn.action == INSN_BRANCH) &&
		     insn->target == NO_INSN))
			return true;
	}
	return false;
}

/*
 * Infers the rules for the code between the @nr sorted @functions.  @source and @functions must
 * outlive *@holes.  The caller must call sframe_holes__delete(), even on failure.
 */
int sframe_holes__new(struct sframe_holes **holes, const struct sframe_source *source,
		      const struct sframe_function *functions, size_t nr)
{
	return sframe_holes__new_small(holes, source, functions, nr, 0, 0);
}

/*
 * Works like sframe_holes__new(), but only for the PLT and the small holes within the @size bytes
 * at position @pos, and without guesses.  @functions need only be those that overlap that range.
 */
int sframe_holes__new_small(struct sframe_holes **holes, const struct sframe_source *source,
			    const struct sframe_function *functions, size_t nr, u64 pos, u64 size)
{
	struct sframe_code *code;
	int err;

	*holes = calloc(1, sizeof(**holes));
	if (!*holes)
		return -ENOMEM;
	(*holes)->window = (struct sframe_range) { .pos = pos, .size = size };
	code = &(*holes)->code;
	code->source = source;
	code->functions = functions;
	code->nr_functions = nr;

	err = add_holes(*holes);
	code->insns = (void *)(*holes)->insns.data;
	code->nr = nr_insns(*holes);
	if (err || !code->nr)
		return err;
	err = sframe_code__link(code) ?: sframe_code__find_frames(code) ?:
	      sframe_code__find_shared(code);
	if (!err && !(size && needs_whole_file(code)))
		sframe_code__prove(code);
	return err;
}

void sframe_holes__delete(struct sframe_holes *holes)
{
	if (holes) {
		free(holes->insns.data);
		free(holes->code.exits.data);
		free(holes->stubs.data);
	}
	free(holes);
}

static void set_saved(struct unwind_rule *rule, struct unwind_expr saved)
{
	rule->nr_saved = saved.deref || saved.base == UNWIND_NO_REG;
	rule->saved[0] = saved;
}

static bool make_row(struct sframe_row *row, const struct code_insn *code)
{
	*row = (struct sframe_row) {
		.start = code->pos,
		.end = code->pos + code->insn.size,
		.origin = ORIGIN_CODE,
		.rule.flags = UNWIND_RULE_OUTERMOST,
	};
	if (code->flags & CODE_OUTERMOST)
		return true;
	if (!(code->flags & CODE_KNOWN) || code->insn.action == INSN_STOP ||
	    !frame_rule_is_known(&code->rule))
		return false;

	row->rule = sframe_plain_rule(8);
	row->rbx_rule = row->rule;
	row->rule.cfa = code->rule.cfa;
	set_saved(&row->rule, code->rule.fp);
	set_saved(&row->rbx_rule, code->rule.rbx);
	row->has_rbx_rule = true;
	if ((code->flags & (CODE_PROVEN | CODE_STALE | CODE_SHARED)) != CODE_PROVEN)
		sframe_row__make_guess(row);
	return true;
}

static void emit(const struct sframe_holes *holes, const struct sframe_row *row, sframe_row_fn fn,
		 void *data)
{
	/*
	 * When converting only a part, omit guessed rules.  The kernel would cache the guess,
	 * though the analysis of the whole file may prove the rule.
	 */
	if (!holes->window.size || row->origin != ORIGIN_GUESS)
		fn(row, data);
}

/* Calls @fn for each row that starts before position @end and has not been visited yet. */
void sframe_holes__visit(struct sframe_holes *holes, u64 end, sframe_row_fn fn, void *data)
{
	const struct code_insn *insns = (void *)holes->insns.data;
	const struct sframe_row *stubs = (void *)holes->stubs.data;
	struct sframe_row row;

	/* Only one of the two arrays is in use, so both loops can share the counter. */
	while (holes->nr_visited < holes->stubs.size / sizeof(*stubs) &&
	       stubs[holes->nr_visited].start < end)
		emit(holes, &stubs[holes->nr_visited++], fn, data);
	while (holes->nr_visited < nr_insns(holes) && insns[holes->nr_visited].pos < end) {
		if (make_row(&row, &insns[holes->nr_visited++]))
			emit(holes, &row, fn, data);
	}
}
