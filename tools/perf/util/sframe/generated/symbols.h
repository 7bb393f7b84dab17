/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_GENERATED_SYMBOLS_H
#define __PERF_GENERATED_SYMBOLS_H

#include <stddef.h>

#include <linux/types.h>

/**
 * struct gen_search - a search for all the definitions of a symbol; all zeroes at first
 * @next: The index of the next file to look in.
 * @data: The address of the writable segment of the file in which the symbol was last found.
 * @data_size: The size of that segment.
 */
struct gen_search {
	size_t	next;
	u64	data, data_size;
};

void gen_symbols__scan(int maps_fd);
u64 gen_symbols__next(struct gen_search *search, const char *name);
u64 gen_symbols__find(const char *name);

#endif /* __PERF_GENERATED_SYMBOLS_H */
