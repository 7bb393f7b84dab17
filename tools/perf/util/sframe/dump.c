// SPDX-License-Identifier: GPL-2.0
/* perf sframe dump: a table's rules as text. */
#include <errno.h>
#include <inttypes.h>

#include <linux/kernel.h>

#include "util/escape.h"
#include "internal.h"

struct dump {
	FILE	*fp;
	bool	rbx;
	bool	started;
	u64	function;
};

static void print_base(u8 base, FILE *fp)
{
	static const char * const regs[] = {
		"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
	};

	if (base == UNWIND_BASE_CFA)
		fputs("cfa", fp);
	else if (base < ARRAY_SIZE(regs))
		fputs(regs[base], fp);
	else
		fprintf(fp, "r%u", base);
}

/* @index is NULL but for a CFA that has one. */
static void print_expr(const char *name, const struct unwind_expr *expr, const u8 *index, FILE *fp)
{
	if (expr->base == REG_LOST_NR) {
		fprintf(fp, " %s=lost", name);
		return;
	}

	fprintf(fp, " %s=%s", name, expr->deref ? "*(" : "");
	print_base(expr->base, fp);
	fprintf(fp, "%+d", expr->offset);
	if (index) {
		fputs("+8*", fp);
		print_base(*index, fp);
	}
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
		print_expr("cfa", &rule->cfa,
			   rule->flags & UNWIND_RULE_INDEXED ? &rule->cfa_index : NULL, fp);
		print_expr("ra", &rule->ra, NULL, fp);
	}
	if (rule->nr_saved)
		print_expr(dump->rbx ? "rbx" : "rbp", rule->saved, NULL, fp);
	if (rule->flags & UNWIND_RULE_SIGNAL)
		fputs(" signal", fp);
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
	      print_table(&view, path, "own table, by address", (struct dump) { .fp = fp });
	sframe_source__close(&source);
	return err;
}

/* @fd is a program or a library or, unless @own, what sframe__convert_file() wrote. */
int sframe__dump_file(int fd, const char *path, bool own, FILE *fp)
{
	struct sframe_tables tables;
	struct sframe_stamp stamp;
	struct sframe_view view;
	int err, save_err;

	if (own)
		return dump_own(fd, path, fp);

	err = sframe_tables__read(&tables, &stamp, fd);
	if (err == -ENOEXEC)
		err = sframe_cache__get(fd, path, &tables, &save_err);
	err = err ?: sframe_view__open(&view, tables.main.data, tables.main.size, 0) ?:
	      print_table(&view, path, "side table, by file offset", (struct dump) { .fp = fp });

	if (!err && tables.rbx.size) {
		fputc('\n', fp);
		err = sframe_view__open(&view, tables.rbx.data, tables.rbx.size, 0) ?:
		      print_table(&view, path, "where rbx is saved",
				  (struct dump) { .fp = fp, .rbx = true });
	}
	sframe_tables__exit(&tables);
	return err;
}
