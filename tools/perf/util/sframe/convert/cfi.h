/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_CFI_H
#define __PERF_SFRAME_CONVERT_CFI_H

#include <elfutils/libdw.h>

#include "row.h"

bool sframe_row__from_frame(struct sframe_row *row, const struct sframe_arch *arch,
			    Dwarf_Frame *frame, u64 addr);
bool sframe_frame__saves_rax(Dwarf_Frame *frame);

#endif /* __PERF_SFRAME_CONVERT_CFI_H */
