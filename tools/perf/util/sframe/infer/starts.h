/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_STARTS_H
#define __PERF_SFRAME_INFER_STARTS_H

#include "../convert/source.h"

bool sframe_source__dynamic(const struct sframe_source *source, s64 tag, u64 *value);
void sframe_source__find_starts(struct sframe_source *source, const GElf_Ehdr *ehdr);

#endif /* __PERF_SFRAME_INFER_STARTS_H */
