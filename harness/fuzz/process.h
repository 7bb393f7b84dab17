/* SPDX-License-Identifier: GPL-2.0 */
/* The made-up process of the walk's fuzzer. */
#ifndef FUZZ_PROCESS_H
#define FUZZ_PROCESS_H

#include "tables/tables.h"
#include "walk.h"

/* Only a walk that cannot sleep meets the input's troubles. */
enum context { MAY_SLEEP, REAL_TIME, ATOMIC };

/**
 * struct usage - what a walk has done since process_enter()
 * @bytes: Read of files, and in searches for their tables.
 * @accesses: To the process's memory and its list of mappings.
 * @troubles: How many have struck.
 * @requests: For a deferred walk.
 */
struct usage {
	size_t		bytes;
	unsigned int	accesses;
	unsigned int	troubles;
	unsigned int	requests;
};

/* While this is set, every allocation fails, so that no walk can make a cache. */
extern bool deny_memory;

/* Makes it current. */
void process_create(const struct input *input, size_t table_size);
/* Fails if any lock or reference is left. */
void process_destroy(void);

/* These two come around each walk. */
void process_enter(enum context context, bool troubled);
struct usage process_leave(void);

#endif /* FUZZ_PROCESS_H */
