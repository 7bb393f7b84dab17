/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_DEFERRED_CONFIG_H
#define __PERF_DEFERRED_CONFIG_H

#include <stdbool.h>

struct callchain_param;
struct evlist;
struct evsel;
struct record_opts;

int parse_callchain_sframe(const char *depth, struct callchain_param *param);
const char *callchain_param__deferred_mode(const struct callchain_param *param);

void evsel__config_deferred(struct evsel *evsel, const struct callchain_param *param);
int evlist__config_deferred(struct evlist *evlist, const struct record_opts *opts);
bool evlist__will_defer(struct evlist *evlist);

#endif /* __PERF_DEFERRED_CONFIG_H */
