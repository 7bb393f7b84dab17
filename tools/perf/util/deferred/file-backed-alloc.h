/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_FILE_BACKED_ALLOC_H
#define __PERF_DEFERRED_FILE_BACKED_ALLOC_H

#include <stddef.h>

/**
 * struct file_backed_pool - memory for data that grows with the size of the input
 * @max_memory: Allocations that take @size past this limit are backed by temporary files.
 * @size: The number of bytes allocated.  Must start as 0.
 * @full_dir: Set to the directory in which a file could not be made.  Must start as NULL.
 */
struct file_backed_pool {
	size_t		max_memory;
	size_t		size;
	const char	*full_dir;
};

void *file_backed_pool__alloc(struct file_backed_pool *pool, size_t size);
void file_backed_pool__free(struct file_backed_pool *pool, void *addr, size_t size);

#endif /* __PERF_DEFERRED_FILE_BACKED_ALLOC_H */
