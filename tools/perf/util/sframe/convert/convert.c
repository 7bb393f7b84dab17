// SPDX-License-Identifier: GPL-2.0
/* Visits all of a file's rules in the order of their positions, and encodes them as tables. */
#include <errno.h>
#include <stdlib.h>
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

/*
 * Hostile CFI can keep libdw busy for hours, so a conversion has a limit on its CPU time.  Real
 * files take under a second for each 10 MB of CFI, and some 30 times as long in an emulator.
 */
#define BASE_CPU_SECONDS	20
#define CFI_BYTES_PER_SECOND	100000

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

static int visit_cfi(struct pass *pass, const struct sframe_function *function)
{
	Dwarf_CFI *cfi = pass->source->sections[function->origin].cfi;
	u64 addr, end = function->addr + function->size;
	struct sframe_row row = { .end = function->pos, .first = true };
	struct sframe_quirks quirks;
	Dwarf_Addr next;
	int err = 0;

	sframe_quirks__init(&quirks, pass->source, function);
	for (addr = function->addr; !err && addr < end; addr = next) {
		Dwarf_Frame *frame = NULL;

		if (dwarf_cfi_addrframe(cfi, addr, &frame) ||
		    dwarf_frame_info(frame, NULL, &next, NULL) < 0 || next <= addr) {
			row.origin = GAP_BAD_CFI;
			next = end;
		} else if (sframe_row__from_frame(&row, pass->source->arch, frame, addr)) {
			row.origin = function->origin;
		} else {
			row.origin = GAP_INEXPRESSIBLE;
		}

		row.start = row.end;
		row.end += min_t(u64, next, end) - addr;
		sframe_quirks__apply(&quirks, &row, frame, addr);
		free(frame);
		next = addr + row.end - row.start;
		pass->fn(&row, pass->data);
		row.first = false;
		err = check_progress(pass);
	}
	return err;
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
		return sframe_source__visit_go(pass->source, pass->fn, pass->data);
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
	int err, main_err, rbx_err;

	tables->arch = source->arch;
	err = sframe_source__visit_rows(source, encode_row, &conversion);
	main_err = sframe_encoder__finish(&conversion.main, &tables->main);
	rbx_err = sframe_encoder__finish(&conversion.rbx, &tables->rbx);
	if (!conversion.needs_rbx)
		tables->rbx.size = 0;
	return err ?: main_err ?: rbx_err;
}

void sframe_tables__exit(struct sframe_tables *tables)
{
	free(tables->main.data);
	free(tables->rbx.data);
	free(tables->reads.data);
	*tables = (struct sframe_tables) {};
}
