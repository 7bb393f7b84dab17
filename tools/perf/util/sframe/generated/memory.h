/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of the process that a worker serves.  None of it is trusted, and it can change. */
#ifndef __PERF_GENERATED_MEMORY_H
#define __PERF_GENERATED_MEMORY_H

#include "op.h"

void gen_memory__open(int fd);
void gen_memory__forget(void);
bool gen_memory__read(u64 addr, void *buf, size_t size);
u64 gen_memory__number(u64 addr, size_t size);
const char *gen_memory__string(u64 addr, char *buf, size_t size);
bool gen_code__read(struct gen_code *code, u64 start, u64 end);
void gen_code__read_around(struct gen_code *code, u64 addr, u64 start, u64 end);
void gen_code__exit(struct gen_code *code);

/* Returns the word at @addr, or 0 if it cannot be read. */
static inline u64 gen_memory__word(u64 addr)
{
	return gen_memory__number(addr, sizeof(u64));
}

#endif /* __PERF_GENERATED_MEMORY_H */
