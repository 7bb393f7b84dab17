/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_SUPPLY_WORKER_H
#define __PERF_SFRAME_SUPPLY_WORKER_H

#include <stdbool.h>

#include <linux/compiler.h>
#include <linux/unwind_side.h>

/**
 * struct sframe_job - one request of the kernel, as a worker gets it
 * @claim: The request.  Its descriptor is the kernel's proxy file.
 * @log: The descriptor of the &struct sframe_moved_log, for sframe_moved__get().
 * @big: An earlier worker ran out of memory, so this one gets more; see sframe_limits__set().
 * @no_cache: The worker must not touch the cache's directory, which may hang.
 * @low_priority: The worker lowers its priority.
 */
struct sframe_job {
	struct unwind_side_claim	claim;
	int				log;
	bool				big;
	bool				no_cache;
	bool				low_priority;
};

int sframe_answer(int supplier, const struct unwind_side_claim *claim);
int sframe_answer_none(int fd, const struct unwind_side_claim *claim);
void sframe_complain(int fd, const char *why);
void __noreturn sframe_worker__run(const struct sframe_job *job);

#endif /* __PERF_SFRAME_SUPPLY_WORKER_H */
