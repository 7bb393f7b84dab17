/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_TALLY_H
#define __PERF_DEFERRED_TALLY_H

#include <linux/types.h>

struct evlist;
struct mmap;

void stack_tally__start(struct evlist *evlist);
void stack_tally__add(struct mmap *map, u64 pos);
void stack_tally__scan(struct mmap *map);
void stack_tally__print(void);

#endif /* __PERF_DEFERRED_TALLY_H */
