/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_SUPPLY_WORKER_H
#define __PERF_SFRAME_SUPPLY_WORKER_H

#include <stdbool.h>
#include <sys/types.h>

#include <linux/compiler.h>
#include <linux/unwind_side.h>

/**
 * struct sframe_job - one request of the kernel, as a worker gets it
 * @claim: The request.  Its descriptor is the kernel's proxy file.
 * @log: The descriptor of the &struct sframe_moved_log, for sframe_moved__get().
 * @big: An earlier worker ran out of memory, so this one gets more; see sframe_limits__set().
 * @nr_others: How many other workers were running when this one started.
 * @no_cache: The worker must not touch the cache's directory, which may hang.
 * @niceness: How far the worker lowers its priority.
 * @whole: For a part worker, the pid of the worker that converts the whole file, or 0.  If the file
 *	can be converted in parts, the part worker lowers that worker's priority by @niceness.
 * @may_postpone: If the file is not cached, and a part worker could stand in for its table, the
 *	worker exits with %WORKER_POSTPONED.
 * @is_repeat: An earlier worker has had the request, and may have printed a message.
 */
struct sframe_job {
	struct unwind_side_claim	claim;
	int				log;
	bool				big;
	int				nr_others;
	bool				no_cache;
	int				niceness;
	pid_t				whole;
	bool				may_postpone;
	bool				is_repeat;
};

/*
 * The exit status of a worker that has postponed its job.  Any other nonzero status means that the
 * worker has run out of memory.
 */
#define WORKER_POSTPONED	2

struct sframe_tables;

struct unwind_side_answer sframe_tables__answer(const struct sframe_tables *tables,
						const struct unwind_side_claim *claim);
int sframe_answer(int supplier, const struct unwind_side_claim *claim);
int sframe_answer_none(int fd, const struct unwind_side_claim *claim);
void sframe_complain(int fd, const char *why);
void sframe_worker__set_up(const struct sframe_job *job);
void __noreturn sframe_worker__run(const struct sframe_job *job);
void __noreturn sframe_part_worker__run(const struct sframe_job *job);

#endif /* __PERF_SFRAME_SUPPLY_WORKER_H */
