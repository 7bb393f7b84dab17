/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_PPROF_WAITS_H
#define __PERF_PPROF_WAITS_H

#include <stdbool.h>

#include "profile.h"

/* The threads of a recording, each with the wait that it is in */
struct pprof_waits {
	struct pprof		*pprof;
	struct pprof_table	threads;
};

void pprof_waits__begin(struct pprof_waits *waits, u32 tid, u64 time, struct pprof_entry *sample);
void pprof_waits__end(struct pprof_waits *waits, u32 tid, u64 time);
void pprof_waits__drop(struct pprof_waits *waits, u32 tid);
void pprof_waits__set_exited(struct pprof_waits *waits, u32 tid, bool exited);
void pprof_waits__end_all(struct pprof_waits *waits, u64 time);

#endif /* __PERF_PPROF_WAITS_H */
