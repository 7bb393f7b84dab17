/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_FUNCTIONS_H
#define __PERF_SFRAME_CONVERT_FUNCTIONS_H

#include "source.h"

/* A range of code whose rules all come from one &enum sframe_origin; usually one DWARF FDE */
struct sframe_function {
	u64	pos;
	u64	addr;
	u32	size;
	u32	origin;
};

bool sframe_read_pointer(const struct sframe_arch *arch, const u8 **pos, const u8 *end,
			 u8 encoding, u64 addr, u64 *value);
ssize_t sframe_source__functions(const struct sframe_source *source,
				 struct sframe_function **functions);

#endif /* __PERF_SFRAME_CONVERT_FUNCTIONS_H */
