/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_GENERATED_PROBE_H
#define __PERF_GENERATED_PROBE_H

#include "state.h"

/* The frame is not running, but will return to the instruction from a call. */
#define GEN_AFTER_CALL		0x1
/* A call that never returns is followed by a trap, and others need not align the stack. */
#define GEN_CALLS_RETURN	0x2

struct gen_rule gen_probe(const struct gen_code *code, u32 at, unsigned int flags);

#endif /* __PERF_GENERATED_PROBE_H */
