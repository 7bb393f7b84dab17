/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SPILL_H
#define __PERF_SPILL_H

#include <stddef.h>

/**
 * struct spill - memory for what grows with the input
 * @max_memory: Beyond this many bytes, it is backed by temporary files.
 * @size: The bytes in use.  0 at first.
 */
struct spill {
	size_t	max_memory;
	size_t	size;
};

void *spill__alloc(struct spill *spill, size_t size);
void spill__free(struct spill *spill, void *addr, size_t size);

#endif /* __PERF_SPILL_H */
