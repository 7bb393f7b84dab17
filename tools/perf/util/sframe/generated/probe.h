/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_GENERATED_PROBE_H
#define __PERF_GENERATED_PROBE_H

#include "state.h"

/* The instruction is at a return address, so the registers that a call clobbers are unknown. */
#define GEN_AFTER_CALL		0x1
/*
 * Assume that every call returns, and skip the check of the stack's alignment at calls.  This is
 * for the JVM, which puts a trap after a call that never returns, and does not always align the
 * stack.
 */
#define GEN_CALLS_RETURN	0x2

struct gen_rule gen_probe(const struct gen_code *code, u32 at, unsigned int flags);

#endif /* __PERF_GENERATED_PROBE_H */
