// SPDX-License-Identifier: GPL-2.0
/*
 * Starting and supervising the server's workers.
 *
 * The files can be anyone's and on any file system, so each is read by a worker process of its
 * own.  If a worker dies, hangs or runs out of time, its file has no table and nothing else is
 * lost.  The server itself touches neither those files nor the cache.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "util/build-id.h"
#include "util/debug.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "pool.h"

/* At this niceness, four workers together get little more CPU time than one other program. */
#define LOW_NICENESS	5
/*
 * The niceness of a worker that converts a whole file while a part worker serves the same file.  A
 * task's wait for a part is brief, and one time slice of the other worker would use up most of it.
 */
#define IDLE_NICENESS	19

/*
 * Kills the processes of @worker and removes it from the pool.  If its request is unanswered,
 * closing the last descriptor of the proxy file makes the kernel record that there is no table.
 */
static void remove_worker(struct sframe_pool *pool, struct worker *worker)
{
	if (worker->pid)
		kill(worker->pid, SIGKILL);
	if (worker->part_pid)
		kill(worker->part_pid, SIGKILL);
	close(worker->job.claim.fd);
	*worker = pool->workers[--pool->nr_workers];
}

/*
 * Returns the niceness for a whole-file worker that runs beside a part worker.  Unless tasks wait
 * only briefly, one may be waiting for the whole table, so the worker must not be starved.
 */
static int niceness_beside_parts(const struct sframe_pool *pool)
{
	return pool->low_priority ? IDLE_NICENESS : LOW_NICENESS;
}

static int count_processes(const struct sframe_pool *pool)
{
	const struct worker *worker;
	int nr = 0;

	for_each_worker(worker, pool)
		nr += (worker->pid && !worker->stalled) + !!worker->part_pid;
	return nr;
}

/* Starts the process for a job that waits.  If that fails, the job is removed. */
void sframe_pool__run(struct sframe_pool *pool, struct worker *worker)
{
	const struct worker *other;

	worker->job.nr_others = count_processes(pool);
	for_each_worker(other, pool) {
		if (other->stalled && other->retried && other->device == worker->device)
			worker->stalled = true;
	}
	worker->job.may_postpone = pool->may_postpone && !worker->postponed;
	worker->postponed = false;
	worker->job.no_cache |= pool->cache_hangs;
	worker->job.niceness = pool->low_priority && !pool->awaited ? LOW_NICENESS : 0;
	if (worker->part_pid && !worker->starved)
		worker->job.niceness = niceness_beside_parts(pool);
	worker->active_at = rdclock();
	worker->pid = fork();
	if (!worker->pid) {
		dup2(pool->log[1], STDERR_FILENO);
		sframe_worker__run(&worker->job);
	}
	worker->job.is_repeat = true;
	if (worker->pid < 0) {
		worker->pid = 0;
		sframe_complain(worker->job.claim.fd, strerror(errno));
		remove_worker(pool, worker);
	}
}

/* Adds a job that has no process yet.  There must be room for it. */
struct worker *sframe_pool__add(struct sframe_pool *pool, struct worker worker)
{
	pool->workers[pool->nr_workers] = worker;
	return &pool->workers[pool->nr_workers++];
}

/* Starts a worker that converts the pages which walks ask for, beside the job's main worker. */
void sframe_pool__run_parts(struct sframe_pool *pool, struct worker *worker)
{
	worker->job.nr_others = count_processes(pool);
	worker->part_pid = fork();
	if (!worker->part_pid) {
		dup2(pool->log[1], STDERR_FILENO);
		worker->job.big = false;
		worker->job.whole = worker->pid;
		worker->job.niceness = niceness_beside_parts(pool);
		sframe_part_worker__run(&worker->job);
	}
	worker->part_pid = max(worker->part_pid, 0);
}

/*
 * Stops using the cache, whose file system hangs.  Any worker may be blocked on it, so the workers
 * that use it are killed, and their jobs run again without the cache.
 */
static void abandon_cache(struct sframe_pool *pool)
{
	struct worker *worker;

	pool->cache_hangs = true;
	pr_warning("WARNING: The cache in %s does not answer, and goes unused.\n", buildid_dir);
	for_each_worker(worker, pool) {
		if (worker->job.no_cache || worker->retried || !worker->pid)
			continue;
		kill(worker->pid, SIGKILL);
		worker->pid = 0;
		worker->stalled = false;
	}
}

/*
 * A worker has finished request @number, so remove the request's other worker, if any.  If that
 * other worker used the cache and has stalled, while this one could read the same file, then it is
 * the cache's file system that hangs.
 */
static void blame_cache(struct sframe_pool *pool, u64 number)
{
	struct worker *worker;

	for_each_worker(worker, pool) {
		if (worker->number != number)
			continue;
		if (worker->stalled && worker->retried && !pool->cache_hangs)
			abandon_cache(pool);
		remove_worker(pool, worker);
		break;
	}
}

static void end_worker(struct sframe_pool *pool, struct worker *worker, int status)
{
	bool lacked_memory = WIFEXITED(status) && WEXITSTATUS(status);
	u64 number = worker->number;

	worker->pid = 0;
	worker->postponed = WIFEXITED(status) && WEXITSTATUS(status) == WORKER_POSTPONED;
	if (worker->postponed)
		return;
	/* On a busy machine, a worker of the lowest priority gets next to no CPU time. */
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM && worker->part_pid &&
	    pool->low_priority && !worker->starved) {
		worker->starved = true;
		return;
	}
	if (lacked_memory && !worker->job.big) {
		worker->job.big = true;
		return;
	}
	if (status)
		sframe_complain(worker->job.claim.fd,
				lacked_memory ? strerror(ENOMEM) : strsignal(WTERMSIG(status)));
	remove_worker(pool, worker);
	if (!status)
		blame_cache(pool, number);
}

/* Ends the jobs whose workers have exited, or lets them wait for another turn. */
void sframe_pool__reap(struct sframe_pool *pool)
{
	struct worker *worker;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for_each_worker(worker, pool) {
			if (worker->part_pid == pid)
				worker->part_pid = 0;
			if (worker->pid == pid) {
				end_worker(pool, worker, status);
				break;
			}
		}
	}
}

/*
 * Whether the process @pid is runnable.  Such a worker is not stalled, even if it gets no CPU time.
 */
static bool is_runnable(pid_t pid)
{
	char path[32], state = 0;
	FILE *file;

	scnprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (fscanf(file, "%*d %*s %c", &state) != 1)
		state = 0;
	fclose(file);
	return state == 'R';
}

static bool has_made_progress(struct worker *worker)
{
	u64 before = worker->cpu_ns;
	struct timespec cpu;
	clockid_t clock;

	if (!clock_getcpuclockid(worker->pid, &clock) && !clock_gettime(clock, &cpu))
		worker->cpu_ns = cpu.tv_sec * NSEC_PER_SEC + cpu.tv_nsec;
	return worker->cpu_ns != before || is_runnable(worker->pid);
}

/*
 * @worker has stalled, either on the file that it converts or on the cache's directory.  To find
 * out which, start a second worker for the same request that does not use the cache.
 */
static void retry_without_cache(struct sframe_pool *pool, struct worker *worker)
{
	struct worker second = {
		.number = worker->number, .job = worker->job, .stalled = true, .parts_over = true,
	};

	worker->retried = true;
	if (worker->job.no_cache)
		return;
	second.job.no_cache = true;
	second.job.claim.fd = dup(worker->job.claim.fd);
	if (second.job.claim.fd >= 0)
		sframe_pool__run(pool, sframe_pool__add(pool, second));
}

/* Deals with workers that make no progress.  Call this at least once in %HEARTBEAT_MS. */
void sframe_pool__watch(struct sframe_pool *pool)
{
	u64 now = rdclock();

	for (int i = pool->nr_workers - 1; i >= 0; i--) {
		struct worker *worker = &pool->workers[i];

		if (!worker->pid || now - worker->active_at < HEARTBEAT_MS * NSEC_PER_MSEC)
			continue;
		if (has_made_progress(worker)) {
			/*
			 * Clear stalled only at the second sign of progress, since even a worker
			 * that will hang uses some CPU time to start up.
			 */
			worker->stalled &= ++worker->nr_advances < 2;
			worker->active_at = now;
		} else if (now - worker->active_at >= GIVE_UP_NS) {
			/*
			 * Answer for the worker.  It may be unkillable, and then it never closes
			 * the proxy file, which would end the request.
			 */
			if (!sframe_answer_none(worker->job.claim.fd, &worker->job.claim))
				sframe_complain(worker->job.claim.fd, "its file system hangs");
			remove_worker(pool, worker);
		} else if (now - worker->active_at >= STALL_NS && !worker->retried) {
			worker->stalled = true;
			retry_without_cache(pool, worker);
		}
	}
}
