/* SPDX-License-Identifier: GPL-2.0 */
/* The made-up addresses and symbols for the functions of interpreters. */
#ifndef __PERF_INTERP_SYMBOLS_H
#define __PERF_INTERP_SYMBOLS_H

#include "runtimes.h"

/*
 * The size of each function's symbol.  A frame's address is the start of the symbol plus the line
 * number.  A line number that does not fit is replaced by 0.
 */
#define INTERP_SYMBOL_SIZE	(1U << 20)

u64 interp_symbol__add(enum interp_runtime_id runtime, const char *name, size_t name_size,
		       const char *file, size_t file_size);
u64 interp_symbol__unknown(enum interp_runtime_id runtime);

/* For a hashmap whose keys are pointers to u64 */
u64 interp__secret_hash(const void *data, size_t size);
size_t interp__hash_u64(long key, void *ctx);
bool interp__equal_u64(long a, long b, void *ctx);

#endif /* __PERF_INTERP_SYMBOLS_H */
