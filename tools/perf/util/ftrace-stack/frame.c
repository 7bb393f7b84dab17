// SPDX-License-Identifier: GPL-2.0
/*
 * Turns a user frame, which a trace gives as a file and an offset, into a function and a
 * source line.
 */
#include "frame.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/build-id.h"
#include "util/names/call-site.h"
#include "util/dso.h"
#include "util/escape.h"
#include "util/hashmap.h"
#include "util/map.h"
#include "util/seen-files.h"
#include "util/srcline.h"
#include "util/string2.h"
#include "util/symbol.h"

static size_t hash_line(long key, void *ctx __maybe_unused)
{
	return str_hash((const char *)key);
}

static bool equal_lines(long a, long b, void *ctx __maybe_unused)
{
	return !strcmp((const char *)a, (const char *)b);
}

/**
 * ftrace_files__new - make a cache of loaded files for ftrace_frame__fprintf()
 *
 * The key is a file's line in a user_unwind_stack record: its build ID, a space and its path.
 *
 * Return: The cache, or NULL if there is no memory.
 */
struct hashmap *ftrace_files__new(void)
{
	struct hashmap *files = hashmap__new(hash_line, equal_lines, NULL);

	return IS_ERR(files) ? NULL : files;
}

/**
 * ftrace_files__delete - free the cache
 * @files: From ftrace_files__new(), or NULL.
 */
void ftrace_files__delete(struct hashmap *files)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!files)
		return;
	hashmap__for_each_entry(files, entry, bucket) {
		free((void *)entry->pkey);
		map__put(entry->pvalue);
	}
	hashmap__free(files);
}

/* Undoes the kernel's octal escapes, in place. */
static void unescape(char *path)
{
	const char *in = path;

	while (*in) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*path++ = (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0');
			in += 4;
		} else {
			*path++ = *in++;
		}
	}
	*path = '\0';
}

static struct dso *new_dso(const char *line)
{
	size_t digits = strspn(line, "0123456789abcdef");
	const char *name = strchr(line, ' ') + 1;
	/*
	 * dso__load() takes a path that starts with /tmp/perf- for a JIT compiler's symbol map,
	 * and would open even a FIFO.  Putting "/." in front avoids that, and names the same
	 * file.
	 */
	const char *prefix = strstarts(name, "/tmp/perf-") ? "/." : "";
	struct file_id id = { .kind = FILE_ID__BUILD_ID };
	struct build_id *bid = &id.bytes;
	struct dso *dso;
	char *path;

	if (asprintf(&path, "%s%s", prefix, name) < 0)
		return NULL;
	unescape(path);
	dso = dso__new(path);

	/*
	 * With the build ID set, perf rejects the symbols of a file that was rebuilt after the
	 * trace.
	 */
	for (; bid->size < min_t(size_t, digits / 2, BUILD_ID_SIZE); line += 2)
		bid->data[bid->size++] = hex(line[0]) << 4 | hex(line[1]);
	if (!bid->size)
		seen_files__recall_path(path + strlen(prefix), &id);
	if (dso && id.kind == FILE_ID__BUILD_ID)
		dso__set_build_id(dso, bid);
	if (dso)
		dso__set_file_id(dso, &id);
	free(path);
	return dso;
}

/*
 * Returns a map of the whole file, whose addresses are file offsets, or NULL if there is no
 * memory.
 */
static struct map *find_map(struct hashmap *files, const char *line)
{
	struct map *map = NULL;
	struct dso *dso;
	char *key;

	if (hashmap__find(files, line, &map))
		return map;

	key = strdup(line);
	dso = new_dso(line);
	if (dso)
		map = map__new2(0, dso);
	dso__put(dso);
	if (!key || !map || hashmap__add(files, key, map)) {
		free(key);
		map__put(map);
		return NULL;
	}

	/* A name such as "[vdso]" is no path.  Do not look for it in the current directory. */
	if (dso__long_name(dso)[0] != '/') {
		dso__set_loaded(dso);
	} else if (map__load(map)) {
		fputs("No symbols for ", stderr);
		fputs_escaped(strchr(line, ' ') + 1, stderr);
		fputs(": it is stripped, gone, or not the file that was traced.\n", stderr);
	}
	return map;
}

static void print_source(const char *srcline, FILE *fp)
{
	/* Compiler-generated code has a source file but line 0, which is not worth showing. */
	const char *colon = srcline ? strrchr(srcline, ':') : NULL;

	if (colon && atoi(colon + 1)) {
		fputs(" at ", fp);
		fputs_escaped(srcline, fp);
	}
}

/*
 * Prints a line for each inlined function, and returns the source position within the function
 * that they were inlined into.
 */
static const char *print_inlined(const struct inline_node *node, FILE *fp)
{
	const struct inline_list *entry;

	list_for_each_entry(entry, &node->val, list) {
		if (list_is_last(&entry->list, &node->val))
			return entry->srcline;
		fputc('\t', fp);
		fputs_escaped(entry->symbol ? entry->symbol->name : "[unknown]", fp);
		print_source(entry->srcline, fp);
		fputs(" (inlined)\n", fp);
	}
	return NULL;
}

/*
 * Returns the file offset by which to name @frame.  For a return address, that is within the
 * call instruction, since the address itself can be in the next line or function.
 */
static u64 code_offset(const struct ftrace_frame *frame, struct map *map)
{
	struct symbol *sym = map && frame->innermost ? map__find_symbol(map, frame->offset) : NULL;

	/*
	 * After an exec, or on entry to a signal handler, a system call returns to the first byte
	 * of a function.  No call precedes that address, so use it as it is.
	 */
	if (sym && sym->start == frame->offset)
		return frame->offset;
	return frame->offset - frame->after_call;
}

/**
 * ftrace_frame__fprintf - print a user frame, and the functions inlined there
 * @frame: The frame.
 * @files: From ftrace_files__new().
 * @srcline: Whether to look for source lines and inlined functions.
 * @fp: The stream to print to.
 *
 * Context: After symbol__init(), with callchain_param.order set to ORDER_CALLEE.
 */
void ftrace_frame__fprintf(const struct ftrace_frame *frame, struct hashmap *files, bool srcline,
			   FILE *fp)
{
	const char *path = frame->file ? strchr(frame->file, ' ') : NULL;
	struct map *map = path ? find_map(files, frame->file) : NULL;
	u64 offset = code_offset(frame, map);
	struct symbol *sym = map ? map__find_symbol(map, offset) : NULL;
	struct inline_node *node = sym && srcline ? map__find_inlines(map, sym, offset) : NULL;
	const char *source = node ? print_inlined(node, fp) : NULL;

	fputc('\t', fp);
	if (sym) {
		fputs_escaped(sym->name, fp);
		fprintf(fp, "+%#" PRIx64, frame->offset - sym->start);
		print_source(source, fp);
	} else {
		fputs("[unknown]", fp);
	}

	if (path) {
		fputs(" (", fp);
		fputs_escaped(path + 1, fp);
		fprintf(fp, "+%#" PRIx64 ")\n", frame->offset);
	} else {
		fprintf(fp, " (%#" PRIx64 ")\n", frame->ip);
	}
}
