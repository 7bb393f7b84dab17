// SPDX-License-Identifier: GPL-2.0
/* perf sframe check: how much of a file's code has a rule, from where, and why not. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "util/escape.h"
#include "../convert/convert.h"
#include "../infer/go.h"
#include "../sframe.h"
#include "decode.h"

/*
 * Each byte of the file gets a kind, which says where its rule comes from or why it has none.  A
 * kind is an &enum sframe_origin, or one of these.
 */
enum {
	KIND_OWN = NR_ORIGINS,
	KIND_NO_CFI,
	KIND_PADDING,
	KIND_NOT_CODE,
	NR_KINDS,
};

static const struct {
	const char	*text;
	bool		proven;
} kinds[] = {
	[ORIGIN_EH_FRAME]	= { "side table, from .eh_frame", true },
	[ORIGIN_DEBUG_FRAME]	= { "side table, from .debug_frame", true },
	[ORIGIN_GO]		= { "side table, from .gopclntab", true },
	[ORIGIN_CODE]		= { "side table, proven from the code itself", true },
	[ORIGIN_GUESS]		= { "guessed from the code, and stacks there say so" },
	[KIND_OWN]		= { "the file's own SFrame table", true },
	[GAP_INEXPRESSIBLE]	= { "not covered: SFrame cannot express the rule" },
	[GAP_BAD_CFI]		= { "not covered: the call frame information is malformed" },
	[GAP_TOO_LONG]		= { "not covered: the function has too many rules" },
	[KIND_NO_CFI]		= { "not covered: no call frame information" },
};

#define MAX_CODE_SPAN	(1ULL << 31)

/*
 * @kinds has the kind of each byte from position @start to @end.  @own_bytes counts the code
 * that the file's own table covers, up to the address @last_own_end.
 */
struct coverage {
	const struct sframe_source	*source;
	u64				start;
	u64				end;
	u8				*kinds;
	u64				own_bytes;
	u64				last_own_end;
};

/* Sets the bytes from @start to @end to @kind, if their present kind has its bit set in @from. */
static void mark(struct coverage *coverage, u64 start, u64 end, unsigned int from, u8 kind)
{
	for (u64 pos = max(start, coverage->start); pos < min(end, coverage->end); pos++) {
		u8 *byte = &coverage->kinds[pos - coverage->start];

		if (from & 1 << *byte)
			*byte = kind;
	}
}

static void mark_row(const struct sframe_row *row, void *data)
{
	mark(data, row->start, row->end, 1 << KIND_NO_CFI, row->origin);
}

static void mark_own(u64 function __maybe_unused, u64 start, u64 end, u8 repeat __maybe_unused,
		     const struct unwind_rule *rule __maybe_unused, void *data)
{
	unsigned int gaps = 1 << KIND_NO_CFI | 1 << GAP_INEXPRESSIBLE | 1 << GAP_BAD_CFI |
			    1 << GAP_TOO_LONG;
	struct coverage *coverage = data;
	const Elf64_Phdr *text;

	/* The kernel prefers the file's own rule to a guess. */
	gaps |= 1 << ORIGIN_GUESS;
	start = max(start, coverage->last_own_end);
	text = sframe_source__segment(coverage->source, start, PF_X);
	if (!text || end <= start)
		return;
	coverage->last_own_end = end;
	coverage->own_bytes += end - start;
	mark(coverage, start - text->p_vaddr + text->p_offset, end - text->p_vaddr + text->p_offset,
	     gaps, KIND_OWN);
}

static int mark_code(struct coverage *coverage)
{
	const struct sframe_source *source = coverage->source;
	const struct sframe_range *range, *last;
	u64 marked = 0;
	struct stat st;

	if (fstat(source->fd, &st))
		return -errno;
	last = source->nr_code ? source->code + source->nr_code : source->code;
	coverage->start = source->nr_code ? source->code->pos : 0;
	for (range = source->code; range < last; range++)
		coverage->end = max(coverage->end, range->pos + range->size);
	coverage->end = max(coverage->start, min_t(u64, coverage->end, st.st_size));
	if (coverage->end - coverage->start > MAX_CODE_SPAN)
		return -EFBIG;

	coverage->kinds = malloc(coverage->end - coverage->start + 1);
	if (!coverage->kinds)
		return -ENOMEM;
	memset(coverage->kinds, KIND_NOT_CODE, coverage->end - coverage->start);

	for (range = source->code; range < last; range++) {
		mark(coverage, max(marked, range->pos), range->pos + range->size, ~0, KIND_NO_CFI);
		marked = max(marked, range->pos + range->size);
	}
	return 0;
}

/* Whether the range has only bytes that occur in padding: zeroes, int3, and any machine's nops. */
static bool is_padding(const struct coverage *coverage, u64 pos, u64 size)
{
	static const u8 filler[] = {
		0x00, 0x03, 0x07, 0x0f, 0x1f, 0x20, 0x2e, 0x40, 0x44, 0x66, 0x80, 0x84, 0x90, 0xcc,
		0xd5,
	};
	u8 code[4096];

	for (ssize_t got; size; pos += got, size -= got) {
		got = pread(coverage->source->fd, code, min_t(u64, size, sizeof(code)), pos);
		for (ssize_t i = 0; i < got; i++) {
			if (!memchr(filler, code[i], sizeof(filler)))
				return false;
		}
		if (got <= 0)
			return false;
	}
	return true;
}

/* Adds up @bytes by kind.  Unless @ranges is NULL, prints there each range with no proven rule. */
static void count(const struct coverage *coverage, u64 *bytes, FILE *ranges)
{
	u64 size = coverage->end - coverage->start;

	for (u64 end, i = 0; i < size; i = end) {
		u8 kind = coverage->kinds[i];

		for (end = i + 1; end < size && coverage->kinds[end] == kind; end++)
			;
		if (kind == KIND_NO_CFI && is_padding(coverage, coverage->start + i, end - i))
			kind = KIND_PADDING;
		bytes[kind] += end - i;
		if (ranges && kind < KIND_PADDING && !kinds[kind].proven)
			fprintf(ranges, "  %08" PRIx64 "-%08" PRIx64 "  %s\n", coverage->start + i,
				coverage->start + end, kinds[kind].text);
	}
}

/* The result is rounded down, so that 100% is shown only if nothing is missing. */
static double percent(u64 part, u64 whole)
{
	return whole ? (double)(10000 * part / whole) / 100 : 0;
}

static void print_summary(const struct coverage *coverage, int own_err, FILE *fp)
{
	u64 bytes[NR_KINDS] = {}, code = 0, covered = 0;

	count(coverage, bytes, NULL);
	for (int i = 0; i < KIND_PADDING; i++) {
		code += bytes[i];
		covered += kinds[i].proven ? bytes[i] : 0;
	}

	fputs_escaped(coverage->source->path, fp);
	fprintf(fp, ": %.2f%% of %" PRIu64 " bytes of code covered", percent(covered, code), code);
	if (bytes[ORIGIN_GUESS])
		fprintf(fp, ", and %.2f%% more by guesses", percent(bytes[ORIGIN_GUESS], code));
	fputc('\n', fp);
	for (int i = 0; i < KIND_PADDING; i++) {
		if (bytes[i])
			fprintf(fp, "  %6.2f%% %10" PRIu64 "  %s\n", percent(bytes[i], code),
				bytes[i], kinds[i].text);
	}
	if (!coverage->source->go_table.size && sframe_source__has_go(coverage->source))
		fputs("  It has Go code, but no table for x86-64 of Go 1.18 or later.\n", fp);
	if (own_err == -EBADMSG)
		fputs("  Its own SFrame table is malformed.\n", fp);
	else if (!own_err)
		fprintf(fp, "  Without a side table, its own covers %.2f%%.\n",
			percent(min(coverage->own_bytes, code), code));
}

/* Prints the coverage of the file @fd.  With @ranges, also lists the code with no proven rule. */
int sframe__check_file(int fd, const char *path, bool ranges, FILE *fp)
{
	struct sframe_source source;
	struct coverage coverage = { .source = &source };
	u64 bytes[NR_KINDS] = {};
	struct sframe_view view;
	int err, own_err;

	err = sframe_source__open(&source, fd, path) ?: mark_code(&coverage) ?:
	      sframe_source__visit_rows(&source, mark_row, &coverage);
	if (!err) {
		own_err = sframe_view__open_own(&view, &source) ?:
			  sframe_view__visit_rules(&view, mark_own, &coverage);
		print_summary(&coverage, own_err, fp);
		if (ranges)
			count(&coverage, bytes, fp);
	}
	free(coverage.kinds);
	sframe_source__close(&source);
	return err;
}
