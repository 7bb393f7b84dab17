/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Generated code, and a table for it:
 *
 *	| text | text | text | guard | table | table | guard |
 *
 * Each page of text begins with a function that makes trigger()'s system call.
 * It has no frame pointer, so without the table a walk ends there.
 */
#ifndef SELFTESTS_UNWIND_JIT_H
#define SELFTESTS_UNWIND_JIT_H

#include "builder.h"
#include "code.h"
#include "expected.h"

#define PAGE		4096
#define JIT_FUNCS	3
#define JIT_TEXT_SIZE	(JIT_FUNCS * PAGE)

struct jit {
	__u8	*text;
	__u8	*table;		/* not aligned, and across two pages */
	size_t	table_size;
};

static inline __u8 *jit_func(const struct jit *jit, int index)
{
	return jit->text + index * PAGE;
}

static inline __u8 *jit_table_pages(const struct jit *jit)
{
	return jit->text + JIT_TEXT_SIZE + PAGE;
}

void copy_code(void *to, const char *slot);

/* Maps the text, the guards and a version 2 table.  The kernel is not told of the table. */
int jit_init(struct jit *jit);
/* Copies jit_code to the page at @func, and maps that page if it is not mapped. */
int jit_map_func(void *func);
void jit_write_table(struct jit *jit, const struct sf_format *format);
/* Calls the copy of jit_code at @func, and sets @expected to the stack inside the copy. */
void jit_call(void *func, struct expected_stack *expected);

#endif /* SELFTESTS_UNWIND_JIT_H */
