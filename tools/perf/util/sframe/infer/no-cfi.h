/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_NO_CFI_H
#define __PERF_SFRAME_INFER_NO_CFI_H

#include "../convert/functions.h"

struct sframe_holes;

int sframe_holes__new(struct sframe_holes **holes, const struct sframe_source *source,
		      const struct sframe_function *functions, size_t nr);
int sframe_holes__new_small(struct sframe_holes **holes, const struct sframe_source *source,
			    const struct sframe_function *functions, size_t nr, u64 pos, u64 size);
void sframe_holes__visit(struct sframe_holes *holes, u64 end, sframe_row_fn fn, void *data);
void sframe_holes__delete(struct sframe_holes *holes);

#endif /* __PERF_SFRAME_INFER_NO_CFI_H */
