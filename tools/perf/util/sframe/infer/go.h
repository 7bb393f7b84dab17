/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_GO_H
#define __PERF_SFRAME_INFER_GO_H

#include "../convert/source.h"

/* go-table.c */
bool sframe_source__has_go(const struct sframe_source *source);
void sframe_source__find_go(struct sframe_source *source);

/* go.c */
int sframe_source__visit_go(const struct sframe_source *source, sframe_row_fn fn, void *data);

#endif /* __PERF_SFRAME_INFER_GO_H */
