// SPDX-License-Identifier: GPL-2.0
/* Visits all of a file's rules in the order of their positions, and encodes them as tables. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <linux/kernel.h>

#include "util/debug.h"
#include "util/escape.h"
#include "../infer/go.h"
#include "../infer/libc-quirks.h"
#include "../infer/no-cfi.h"
#include "cfi.h"
#include "convert.h"
#include "encode.h"
#include "functions.h"
#include "scan.h"

/*
 * Hostile CFI can keep libdw busy for hours, so a conversion has a limit on its CPU time.  Real
 * files take under a second for each 10 MB of CFI, and some 30 times as long in an emulator.
 */
#define BASE_CPU_SECONDS	20
#define CFI_BYTES_PER_SECOND	100000
/* When a part is converted, this many bytes of code on either side are analysed with it. */
#define PART_MARGIN		512

struct pass {
	const struct sframe_source	*source;
	struct sframe_holes		*holes;
	sframe_row_fn			fn;
	void				*data;
	size_t				nr_done;
	size_t				nr_functions;
	time_t				next_report;
	clock_t				deadline;
};

/* Returns an error if the conversion must stop.  A slow one shows its progress once a second. */
static int check_progress(struct pass *pass)
{
	time_t now;

	/* Fail if libdw has run out of memory, or a table with missing rules would be cached. */
	if (sframe_lacked_memory())
		return -ENOMEM;
	now = time(NULL);
	if (now < pass->next_report)
		return 0;
	pass->next_report = now + 1;

	if (!quiet) {
		fputs("[ perf: making a side table for ", stderr);
		fputs_escaped(pass->source->path, stderr);
		fprintf(stderr, ": %zu%% ]\n", 100 * pass->nr_done / pass->nr_functions);
	}
	return clock() > pass->deadline ? -ETIME : 0;
}

/*
 * Sets @known to libdw's row for the code at @addr, and @next to the end of that code.  Returns
 * false if the CFI is malformed.
 */
static bool ask_libdw(const struct sframe_source *source, enum sframe_origin origin, u64 addr,
		      struct sframe_known_row *known, Dwarf_Addr *next)
{
	Dwarf_Frame *frame = NULL;
	bool ok;

	*known = (struct sframe_known_row) { .row.origin = GAP_BAD_CFI };
	ok = !dwarf_cfi_addrframe(source->sections[origin].cfi, addr, &frame) &&
	     dwarf_frame_info(frame, NULL, next, NULL) >= 0 && *next > addr;
	if (ok)
		known->row.origin = sframe_row__from_frame(&known->row, source->arch, frame, addr) ?
				    origin : GAP_INEXPRESSIBLE;
	known->saves_rax = ok && sframe_frame__saves_rax(frame);
	free(frame);
	return ok;
}

/*
 * Returns the row for the code at @addr of @function, and sets @next to the end of that code.  The
 * result is either @fresh, or one of the source's known rows.
 */
static const struct sframe_known_row *find_row(const struct sframe_source *source,
					       const struct sframe_function *function,
					       struct sframe_scan *scan, u64 addr, u64 *next,
					       struct sframe_known_row *fresh)
{
	struct sframe_known_row *slot = NULL;
	u64 end = function->addr + function->size;
	Dwarf_Addr libdw_next;

	if (sframe_scan__advance(scan, addr, next)) {
		slot = sframe_known_rows__slot(source->known_rows, &scan->state);
		*next = min(*next, end);
		if (!memcmp(&slot->state, &scan->state, sizeof(slot->state)))
			return slot;
	}

	if (!ask_libdw(source, function->origin, addr, fresh, &libdw_next)) {
		*next = end;
		return fresh;
	}
	/*
	 * Cache the row for this state, with two exceptions.  A PLT's row also depends on its
	 * address.  And if libdw's row ends elsewhere than the scan's, libdw has used another FDE.
	 */
	if (slot && !fresh->row.plt_push && *next == min_t(u64, libdw_next, end)) {
		*slot = *fresh;
		slot->state = scan->state;
	}
	*next = min_t(u64, libdw_next, end);
	return fresh;
}

static int visit_cfi(struct pass *pass, const struct sframe_function *function)
{
	u64 addr, next, end = function->addr + function->size;
	struct sframe_quirks quirks;
	struct sframe_scan scan;
	int err = 0;

	sframe_quirks__init(&quirks, pass->source, function);
	sframe_scan__begin(&scan, pass->source, function);
	for (addr = function->addr; !err && addr < end; addr = next) {
		const struct sframe_known_row *known;
		struct sframe_known_row fresh;
		struct sframe_row row;

		known = find_row(pass->source, function, &scan, addr, &next, &fresh);
		row = known->row;
		row.first = addr == function->addr;
		row.start = function->pos + addr - function->addr;
		row.end = row.start + next - addr;
		sframe_quirks__apply(&quirks, &row, known->saves_rax, addr);
		next = addr + row.end - row.start;
		pass->fn(&row, pass->data);
		/* Only libdw can be slow, or run out of memory. */
		if (known == &fresh)
			err = check_progress(pass);
	}
	return err ?: check_progress(pass);
}

static int do_function(struct pass *pass, const struct sframe_function *function)
{
	struct sframe_row row = {
		.start = function->pos,
		.end = function->pos + function->size,
		.origin = function->origin,
	};

	sframe_holes__visit(pass->holes, function->pos, pass->fn, pass->data);
	if (function->origin == ORIGIN_GO)
		return sframe_source__visit_go(pass->source, function, pass->fn, pass->data);
	if (sframe_quirks__visit_fiber_exit(pass->source, function, pass->fn, pass->data))
		return 0;
	if (function->origin < NR_CFI_KINDS)
		return visit_cfi(pass, function);
	pass->fn(&row, pass->data);
	return 0;
}

/* Calls @fn for each row of @source, including the gaps, in the order of their positions. */
int sframe_source__visit_rows(const struct sframe_source *source, sframe_row_fn fn, void *data)
{
	struct pass pass = { .source = source, .fn = fn, .data = data };
	u64 seconds = BASE_CPU_SECONDS;
	struct sframe_function *functions;
	ssize_t nr;
	int err;

	errno = 0;
	nr = sframe_source__functions(source, &functions);
	err = nr < 0 ? nr : 0;
	if (!err)
		err = sframe_holes__new(&pass.holes, source, functions, nr);

	for (int i = 0; i < NR_CFI_KINDS; i++) {
		if (source->sections[i].cfi)
			seconds += source->sections[i].data->d_size / CFI_BYTES_PER_SECOND;
	}
	pass.deadline = clock() + seconds * CLOCKS_PER_SEC;
	pass.next_report = time(NULL) + 2;

	for (pass.nr_functions = nr; !err && pass.nr_done < pass.nr_functions; pass.nr_done++)
		err = do_function(&pass, &functions[pass.nr_done]);
	if (!err)
		sframe_holes__visit(pass.holes, UINT64_MAX, fn, data);
	sframe_holes__delete(pass.holes);
	free(functions);
	return sframe_lacked_memory() ? -ENOMEM : err;
}

struct conversion {
	struct sframe_encoder	main;
	struct sframe_encoder	rbx;
	bool			needs_rbx;
};

static void encode_row(const struct sframe_row *row, void *data)
{
	struct conversion *conversion = data;
	/*
	 * The rbx table gets only the row's range.  Without the fields first and plt_push, the
	 * encoder need not start a new FDE at each function or PLT, so that table is smaller.
	 */
	const struct sframe_row range = { .start = row->start, .end = row->end };

	if (sframe_row__is_gap(row))
		return;
	sframe_encoder__add(&conversion->main, row, &row->rule);
	if (row->has_rbx_rule)
		sframe_encoder__add(&conversion->rbx, &range, &row->rbx_rule);
	conversion->needs_rbx |= row->rule.cfa.base == REG_RBX_NR;
}

static int finish(struct conversion *conversion, struct sframe_tables *tables)
{
	int main_err = sframe_encoder__finish(&conversion->main, &tables->main);
	int rbx_err = sframe_encoder__finish(&conversion->rbx, &tables->rbx);

	tables->arch = conversion->main.arch;
	if (!conversion->needs_rbx)
		tables->rbx.size = 0;
	return main_err ?: rbx_err;
}

/*
 * Makes the tables of @source.  @tables must be zeroed.  The caller frees them with
 * sframe_tables__exit(), even on failure.
 */
int sframe_source__convert(const struct sframe_source *source, struct sframe_tables *tables)
{
	/*
	 * The dynamic loader's _dl_runtime_resolve() bases its CFA on rbx, and calls the resolvers
	 * of IFUNCs.  A walk that starts in such a resolver has to recover rbx, so a file that
	 * defines IFUNCs always gets the rbx table.
	 */
	struct conversion conversion = {
		.main.arch = source->arch,
		.rbx.arch = source->arch,
		.needs_rbx = source->has_ifuncs,
	};
	int err = sframe_source__visit_rows(source, encode_row, &conversion);
	int finish_err = finish(&conversion, tables);

	return err ?: finish_err;
}

/* Shortens a function that is longer than @size to the @size bytes at @pos. */
static void clip(struct sframe_function *function, u64 pos, u64 size)
{
	u64 end = min(function->pos + function->size, pos + size);
	u64 skip = pos > function->pos ? pos - function->pos : 0;

	/*
	 * Leave a short function whole, since libc-quirks.c recognizes a function by all its code.
	 */
	if (function->size <= size)
		return;
	function->pos += skip;
	function->addr += skip;
	function->size = end - function->pos;
}

/**
 * sframe_source__convert_part - make the tables for some of a file's code, quickly
 * @source: Open for parts, and sframe_source__has_parts() is true.
 * @pos: The position of the code.
 * @size: Its length, which is at least a page.
 * @tables: As for sframe_source__convert().  The main table has a header even if it has no rows.
 *
 * The tables lack those rules that can only be inferred by analysing the whole file.
 *
 * Return: 0 or a negative errno.
 */
int sframe_source__convert_part(const struct sframe_source *source, u64 pos, u64 size,
				struct sframe_tables *tables)
{
	struct conversion conversion = {
		.main = { .arch = source->arch, .keep_empty = true },
		.rbx.arch = source->arch,
		.needs_rbx = true,
	};
	struct pass pass = {
		.source = source, .fn = encode_row, .data = &conversion, .next_report = LONG_MAX,
	};
	u64 near = pos - min_t(u64, pos, PART_MARGIN), near_size = pos - near + size + PART_MARGIN;
	struct sframe_function *functions;
	int err, finish_err;
	ssize_t nr;

	errno = 0;
	nr = sframe_source__functions_near(source, near, near_size, &functions);
	err = nr < 0 ? nr : 0;
	if (!err)
		err = sframe_holes__new_small(&pass.holes, source, functions, nr, near, near_size);
	for (ssize_t i = 0; !err && i < nr; i++) {
		if (functions[i].pos >= pos + size || functions[i].pos + functions[i].size <= pos)
			continue;
		if (sframe_quirks__need_symbols(source, &functions[i]))
			continue;
		clip(&functions[i], pos, size);
		err = do_function(&pass, &functions[i]);
	}
	if (!err)
		sframe_holes__visit(pass.holes, pos + size, encode_row, &conversion);
	sframe_holes__delete(pass.holes);
	free(functions);

	finish_err = finish(&conversion, tables);
	return err ?: finish_err;
}

void sframe_tables__exit(struct sframe_tables *tables)
{
	free(tables->main.data);
	free(tables->rbx.data);
	free(tables->reads.data);
	*tables = (struct sframe_tables) {};
}
