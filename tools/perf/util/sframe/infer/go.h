/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_GO_H
#define __PERF_SFRAME_INFER_GO_H

#include "../convert/functions.h"

/* go-table.c */
bool sframe_source__has_go(const struct sframe_source *source);
void sframe_source__find_go(struct sframe_source *source);

/* go.c */
struct sframe_go *sframe_go__new(void);
void sframe_go__delete(struct sframe_go *table);
int sframe_source__visit_go(const struct sframe_source *source, const struct sframe_function *code,
			    sframe_row_fn fn, void *data);

#endif /* __PERF_SFRAME_INFER_GO_H */
