/* SPDX-License-Identifier: GPL-2.0 */
/* The interpreters that perf knows, and its language-independent description of a function. */
#ifndef __PERF_INTERP_RUNTIMES_H
#define __PERF_INTERP_RUNTIMES_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>
#include <linux/unwind_interp.h>

/* The tag of a layout.  Recordings store these numbers. */
enum interp_runtime_id {
	INTERP_UNKNOWN	= 0,
	INTERP_PYTHON	= 1,
	INTERP_PHP	= 2,
	INTERP_JAVA	= 3,
	INTERP_JVM	= 4,
	INTERP_JIT	= 5,
	NR_INTERP_RUNTIMES
};

/* A function's own name, and that of its file, are each cut to about so many bytes. */
#define INTERP_MAX_NAME		4096
/*
 * The most rows in a function's line table, chosen so that any function fits in one record.  Code
 * beyond the last row has an unknown line.
 */
#define INTERP_MAX_ROWS		7000

/* Values of &interp_row.line that are not lines */
#define INTERP_LINE_UNKNOWN	0
#define INTERP_LINE_IS_POSITION	0x7fffffff
/*
 * A flag in &interp_row.line: the code is a prologue that sets up the frame.  A frame that is still
 * in its prologue is not shown, as in the interpreter's own tracebacks, unless its kind is
 * %INTERP_KIND_GENERATOR.
 */
#define INTERP_LINE_PROLOGUE	0x80000000
#define INTERP_KIND_GENERATOR	1

/* From the position @start on, until the next row, a frame is at @line. */
struct interp_row {
	s32	start;
	u32	line;
};

/* Bytes that are meant to be UTF-8, and need not end in a NUL */
struct interp_text {
	size_t	size;
	char	bytes[INTERP_MAX_NAME];
};

/**
 * struct interp_description - a function, in terms that are the same for every language
 * @name: Its qualified name.
 * @file: Its source file.
 * @nr_rows: How many of @rows there are.
 * @rows: Sorted by position.  Before the first, the line is unknown.
 */
struct interp_description {
	struct interp_text	name;
	struct interp_text	file;
	size_t			nr_rows;
	struct interp_row	rows[INTERP_MAX_ROWS];
};

/**
 * struct interp_runtime - one kind of interpreter
 * @prefix: A function's symbol is called PREFIX::NAME:FILE.
 * @dso: The name of the made-up DSO that has those symbols.
 * @describe: Fills the empty @out from an entry of the kernel's name queue, whose strings are at
 *	@strings.  Returns false if those are not the strings of a function.  NULL for
 *	generated code, whose entries perf has written itself, as scopes.h describes.
 */
struct interp_runtime {
	const char	*prefix;
	const char	*dso;
	bool		(*describe)(const struct unwind_interp_function *entry,
				    const u8 * const *strings, struct interp_description *out);
};

extern const struct interp_runtime interp_runtimes[NR_INTERP_RUNTIMES];

/*
 * Returns the index in interp_runtimes[] for @tag.  A recording from a newer perf can have a tag
 * that this one does not know, which gives %INTERP_UNKNOWN.
 */
static inline enum interp_runtime_id interp_runtime__of(u64 tag)
{
	return tag < NR_INTERP_RUNTIMES ? tag : INTERP_UNKNOWN;
}

const struct interp_row *interp_rows__find(const struct interp_row *rows, size_t nr, s32 position);
void interp_text__add(struct interp_text *text, const void *bytes, size_t size);
void interp_description__add_row(struct interp_description *function, s64 start, u32 line);

#endif /* __PERF_INTERP_RUNTIMES_H */
