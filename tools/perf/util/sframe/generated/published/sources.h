/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The three ways in which a JIT compiler publishes call frame information (CFI), and their common
 * helpers.  A successful search that takes an @answer adds guards to it, which invalidate the block
 * when the compiler unregisters the code.
 */
#ifndef __PERF_GENERATED_PUBLISHED_SOURCES_H
#define __PERF_GENERATED_PUBLISHED_SOURCES_H

#include "published.h"
#include "util/interp/runtimes.h"

/* The most objects of one list that are searched, newest first */
#define GEN_MAX_OBJECTS	65536
#define GEN_MAX_CFI	(16 << 20)

struct gen_range {
	u64	start, end;
};

static inline bool gen_range__has(struct gen_range range, u64 addr)
{
	return addr >= range.start && addr < range.end;
}

/* Makes @range, which is all zeroes if it is empty, cover @size bytes from @start too. */
static inline void gen_range__include(struct gen_range *range, u64 start, u64 size)
{
	if (!range->end || start < range->start)
		range->start = start;
	if (start + size > range->end)
		range->end = start + size;
}

/**
 * struct gen_cfi - a copy of an .eh_frame section
 * @addr: The address to which its pointers are relative.
 * @source: The address from which it has been copied, or 0 if it is from a file.
 * @size: Its size.
 * @bytes: Its contents, or NULL if there is no section.
 */
struct gen_cfi {
	u64	addr;
	u64	source;
	size_t	size;
	u8	*bytes;
};

/* A function's symbol.  The name is empty if there is none. */
struct gen_function {
	struct gen_range	code;
	char			name[INTERP_MAX_NAME];
};

/* cfi.c */
u8 *gen_cfi__alloc(struct gen_cfi *cfi, u64 addr, size_t size);
bool gen_cfi__read(struct gen_cfi *cfi, u64 addr, u64 source, size_t size);
void gen_cfi__exit(struct gen_cfi *cfi);
struct gen_range gen_cfi__range(const struct gen_cfi *cfi);
bool gen_cfi__answer(const struct gen_cfi *cfi, u64 addr, struct gen_answer *answer);

/* ranges.c */
bool gen_ranges__may_have(u64 key, unsigned int age, u64 addr);
void gen_ranges__remember(u64 key, struct gen_range range);

/* gdb.c */
void gen_gdb__locate(void);
void gen_gdb__find(u64 addr, struct gen_cfi *cfi, struct gen_function *function,
		   struct gen_answer *answer);

/* libgcc.c */
void gen_libgcc__locate(void);
bool gen_libgcc__find(u64 addr, struct gen_cfi *cfi, struct gen_answer *answer);

/* jitdump.c */
bool gen_jitdump__find(u64 addr, struct gen_cfi *cfi);

#endif /* __PERF_GENERATED_PUBLISHED_SOURCES_H */
