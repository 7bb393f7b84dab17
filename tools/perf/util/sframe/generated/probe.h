/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_GENERATED_PROBE_H
#define __PERF_GENERATED_PROBE_H

#include "state.h"

struct gen_rule gen_probe(const struct gen_code *code, u32 at, bool after_call);

#endif /* __PERF_GENERATED_PROBE_H */
