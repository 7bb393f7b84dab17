/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_SUPPLY_POOL_H
#define __PERF_SFRAME_SUPPLY_POOL_H

#include <linux/time64.h>
#include <linux/types.h>

#include "worker.h"

/*
 * The limit on requests in progress, including those whose worker has stalled.  Each request can
 * have a second worker; see retry_without_cache().
 */
#define MAX_REQUESTS	256
#define HEARTBEAT_MS	250
/*
 * A worker that makes no progress for STALL_NS no longer counts as running.  After GIVE_UP_NS it
 * is killed, and its file gets no table.
 */
#define STALL_NS	(2 * NSEC_PER_SEC)
#define GIVE_UP_NS	(10 * NSEC_PER_SEC)

/**
 * struct worker - a process that converts one file
 * @pid: Its process ID.  It is 0 while the job waits for its turn.  A job can have another turn
 *	with more memory, without the cache, or after it was postponed.
 * @number: The sequence number of the request.  Two workers for one request share the number.
 * @job: The request.  Each worker has its own descriptor for the proxy file.
 * @device: The device that the file is on.
 * @size: The size of the file.
 * @wanted: A walk has needed the file's table.
 * @part_pid: The process ID of the request's part worker, or 0.
 * @parts_over: Start no part worker: the file is small, or starting one has already been
 *	considered.
 * @postponed: The job is to wait until perf has started tracing.
 * @starved: An earlier worker timed out because it got too little CPU time at %IDLE_NICENESS.
 * @cpu_ns: The worker's CPU time when the server last looked.
 * @active_at: When the worker was last seen to make progress, by rdclock().
 * @nr_advances: The number of times that it was seen to make progress.
 * @stalled: The worker has made no progress for %STALL_NS, or is expected to hang because another
 *	worker has stalled on @device.
 * @retried: A second worker, which does not use the cache, has been started for the request.
 */
struct worker {
	pid_t			pid;
	u64			number;
	struct sframe_job	job;
	dev_t			device;
	u64			size;
	bool			wanted;
	pid_t			part_pid;
	bool			parts_over;
	bool			postponed;
	bool			starved;
	u64			cpu_ns;
	u64			active_at;
	unsigned int		nr_advances;
	bool			stalled;
	bool			retried;
};

/**
 * struct sframe_pool - the jobs that the server has taken and not finished
 * @low_priority: Workers lower their priority, except while perf is waiting for them.
 * @awaited: perf is waiting for the workers.
 * @may_postpone: A new worker may postpone its file; see &sframe_job.may_postpone.
 * @log: The pipe that is the workers' stderr.  A worker that cannot be killed must not keep perf's
 *	own stderr open.
 * @cache_hangs: The cache's file system does not respond, so workers do not use the cache.
 * @nr_workers: The number of @workers.
 * @workers: The workers, in no particular order.  They move when one is removed.
 */
struct sframe_pool {
	bool		low_priority;
	bool		awaited;
	bool		may_postpone;
	int		log[2];
	bool		cache_hangs;
	int		nr_workers;
	struct worker	workers[2 * MAX_REQUESTS];
};

#define for_each_worker(worker, pool) \
	for (worker = (pool)->workers; worker - (pool)->workers < (pool)->nr_workers; worker++)

struct worker *sframe_pool__add(struct sframe_pool *pool, struct worker worker);
void sframe_pool__run(struct sframe_pool *pool, struct worker *worker);
void sframe_pool__run_parts(struct sframe_pool *pool, struct worker *worker);
void sframe_pool__reap(struct sframe_pool *pool);
void sframe_pool__watch(struct sframe_pool *pool);

#endif /* __PERF_SFRAME_SUPPLY_POOL_H */
