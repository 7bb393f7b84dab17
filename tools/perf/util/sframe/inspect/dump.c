// SPDX-License-Identifier: GPL-2.0
/* perf sframe dump: a table's rules as text. */
#include <errno.h>
#include <inttypes.h>

#include <linux/kernel.h>

#include "util/escape.h"
#include "../convert/cache.h"
#include "../convert/table-file.h"
#include "../sframe.h"
#include "decode.h"

struct dump {
	const struct sframe_arch *arch;
	FILE	*fp;
	bool	rbx;
	bool	started;
	u64	function;
};

static void print_base(const struct dump *dump, u8 base)
{
	if (base == UNWIND_BASE_CFA)
		fputs("cfa", dump->fp);
	else if (dump->arch->names[base])
		fputs(dump->arch->names[base], dump->fp);
	else
		fprintf(dump->fp, "%c%u", dump->arch->prefix, base);
}

/* If @expr is the CFA of a rule, @of_cfa is that rule.  Otherwise @of_cfa is NULL. */
static void print_expr(const struct dump *dump, const struct unwind_expr *expr,
		       const struct unwind_rule *of_cfa)
{
	u8 flags = of_cfa ? of_cfa->flags : 0;
	FILE *fp = dump->fp;

	if (expr->base != UNWIND_BASE_CFA && expr->base >= dump->arch->nr_regs) {
		fputs("=lost", fp);
		return;
	}

	fputs(flags & UNWIND_RULE_CHAINED ? "=*(*(" : expr->deref ? "=*(" : "=", fp);
	print_base(dump, expr->base);
	fprintf(fp, "%+d", expr->offset);
	if (flags & UNWIND_RULE_INDEXED) {
		fputs("+8*", fp);
		print_base(dump, of_cfa->cfa_index);
	}
	if (flags & UNWIND_RULE_CHAINED)
		fprintf(fp, ")+%u", of_cfa->cfa_field);
	fputs(expr->deref ? ")" : "", fp);
	if (expr->addend)
		fprintf(fp, "%+d", expr->addend);
}

static void print_rule(u64 function, u64 start, u64 end, u8 repeat,
		       const struct unwind_rule *rule, void *data)
{
	struct dump *dump = data;
	FILE *fp = dump->fp;

	if (dump->rbx && !rule->nr_saved)
		return;
	if (!dump->started || function != dump->function)
		fputc('\n', fp);
	dump->started = true;
	dump->function = function;

	fprintf(fp, "  %08" PRIx64 "-%08" PRIx64, start, end);
	if (rule->flags & UNWIND_RULE_OUTERMOST) {
		fputs(" outermost", fp);
	} else if (!dump->rbx) {
		fputs(" cfa", fp);
		print_expr(dump, &rule->cfa, rule);
		fputs(" ra", fp);
		print_expr(dump, &rule->ra, NULL);
	}
	if (rule->nr_saved) {
		fputc(' ', fp);
		print_base(dump, dump->rbx ? REG_RBX_NR : rule->saved_reg[0]);
		print_expr(dump, rule->saved, NULL);
	}
	if (rule->flags & UNWIND_RULE_SIGNAL)
		fputs(" signal", fp);
	if (rule->flags & UNWIND_RULE_GUESSED)
		fputs(" guessed", fp);
	if (repeat)
		fprintf(fp, " every %u bytes", repeat);
	fputc('\n', fp);
}

static int print_table(struct sframe_view *view, const char *path, const char *what,
		       struct dump dump)
{
	fputs_escaped(path, dump.fp);
	fprintf(dump.fp, ": %s, SFrame version %u\n", what, view->table.version);
	return sframe_view__visit_rules(view, print_rule, &dump);
}

static int dump_own(int fd, const char *path, FILE *fp)
{
	struct sframe_source source;
	struct sframe_view view;
	int err;

	err = sframe_source__open(&source, fd, path) ?: sframe_view__open_own(&view, &source) ?:
	      print_table(&view, path, "own table, by address",
			  (struct dump) { .arch = source.arch, .fp = fp });
	sframe_source__close(&source);
	return err;
}

/*
 * Prints the side tables of @fd, which is a program, a library, or a file that
 * sframe__convert_file() wrote.  With @own, prints the program's or library's own table instead.
 */
int sframe__dump_file(int fd, const char *path, bool own, FILE *fp)
{
	struct sframe_tables tables;
	struct sframe_digests digests;
	struct sframe_view view;
	int err, save_err;

	if (own)
		return dump_own(fd, path, fp);

	err = sframe_tables__read(&tables, &digests, fd);
	if (err == -ENOEXEC)
		err = sframe_cache__get(fd, path, false, &tables, &save_err);
	err = err ?: sframe_view__open(&view, tables.arch, tables.main.data, tables.main.size, 0) ?:
	      print_table(&view, path, "side table, by file offset",
			  (struct dump) { .arch = tables.arch, .fp = fp });

	if (!err && tables.rbx.size) {
		fputc('\n', fp);
		err = sframe_view__open(&view, tables.arch, tables.rbx.data, tables.rbx.size, 0) ?:
		      print_table(&view, path, "where rbx is saved",
				  (struct dump) { .arch = tables.arch, .fp = fp, .rbx = true });
	}
	sframe_tables__exit(&tables);
	return err;
}
