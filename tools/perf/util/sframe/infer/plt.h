/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_PLT_H
#define __PERF_SFRAME_INFER_PLT_H

#include "../convert/source.h"

void sframe_plt__add_rows(const struct sframe_source *source, const struct sframe_range *hole,
			  const u8 *code, struct sframe_bytes *rows);

#endif /* __PERF_SFRAME_INFER_PLT_H */
