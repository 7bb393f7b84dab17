/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MAPPING_IDS_H
#define __PERF_MAPPING_IDS_H

#include <stdbool.h>
#include <stddef.h>

struct evlist;
struct machine;
struct mmap;
union perf_event;

/*
 * Writes @record to the output file of @map, or to the main output file if @map is NULL.
 * Returns 0, or a negative number on failure.
 */
typedef int (*mapping_ids__write_t)(void *data, struct mmap *map, void *record, size_t size);

void mapping_ids__start(struct evlist *evlist, bool has_supply, mapping_ids__write_t write,
			void *data);
int mapping_ids__scan(struct mmap *map);
int mapping_ids__write_synthesized(union perf_event *event, struct machine *machine);
bool mapping_ids__wants(const union perf_event *event);
void mapping_ids__cache_kernel(void);
void mapping_ids__avoid_hung_cache(void);

#endif /* __PERF_MAPPING_IDS_H */
