/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_COLLECT_H
#define __PERF_DEFERRED_COLLECT_H

#include <stddef.h>

struct evlist;

/*
 * When the output is shown at once, as in perf top, or goes to a pipe, perf waits this long for a
 * sleeping thread to write its stack.  Then it asks the kernel for a remote walk.
 */
#define DEFERRED_COLLECT_MS	100

int evlist__collect_stacks(struct evlist *evlist);
int evlist__collect_all_stacks(struct evlist *evlist, int (*drain)(void *data), void *data);
int evlist__peek_stacks(struct evlist *evlist, int (*write)(void *data, void *buf, size_t size),
			void *data);

#endif /* __PERF_DEFERRED_COLLECT_H */
