// SPDX-License-Identifier: GPL-2.0
/*
 * The server is the process that takes the kernel's requests for tables.
 *
 * The files can be anyone's and on any file system, so each is read by a worker process of its
 * own.  If a worker dies, hangs or runs out of time, its file has no table and nothing else is
 * lost.  The server itself touches neither those files nor the cache.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "util/build-id.h"
#include "util/debug.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "server.h"
#include "worker-limits.h"
#include "worker.h"

/* Several workers run even on one CPU, so that a big file does not hold up the small ones. */
#define MAX_RUNNING	4
/*
 * The limit on requests in progress, including those whose worker has stalled.  Each request can
 * have a second worker; see retry_without_cache().
 */
#define MAX_REQUESTS	64
#define HEARTBEAT_MS	250
/*
 * A worker that makes no progress for STALL_NS no longer counts as running.  After GIVE_UP_NS it
 * is killed, and its file gets no table.
 */
#define STALL_NS	(2 * NSEC_PER_SEC)
#define GIVE_UP_NS	(10 * NSEC_PER_SEC)

/**
 * struct worker - a process that converts one file
 * @pid: Its process ID.  It is 0 while the job waits to be started again, with more memory or
 *	without the cache.
 * @number: The sequence number of the request.  Two workers for one request share the number.
 * @job: The request.  Each worker has its own descriptor for the proxy file.
 * @device: The device that the file is on.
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
	u64			cpu_ns;
	u64			active_at;
	unsigned int		nr_advances;
	bool			stalled;
	bool			retried;
};

/**
 * struct server - the state of the server
 * @supplier: The supplier's descriptor.
 * @moved_log: The descriptor of the &struct sframe_moved_log, which the workers inherit.
 * @low_priority: Workers lower their priority, except while perf is waiting for them.
 * @log: The pipe that is the workers' stderr.  A worker that cannot be killed must not keep perf's
 *	own stderr open.
 * @cache_hangs: The cache's file system does not respond, so workers do not use the cache.
 * @nr_taken: The number of requests that have been taken from the kernel.
 * @nr_awaited: perf waits until the requests up to this number are answered.  It is an upper bound
 *	until the kernel's queue has been emptied.
 * @awaited: perf is waiting for a reply on the control socket.
 * @nr_workers: The number of @workers.
 * @workers: The workers, in no particular order.
 */
struct server {
	int		supplier;
	int		moved_log;
	bool		low_priority;
	int		log[2];
	bool		cache_hangs;
	u64		nr_taken;
	u64		nr_awaited;
	bool		awaited;
	int		nr_workers;
	struct worker	workers[2 * MAX_REQUESTS];
};

#define for_each_worker(worker, server) \
	for (worker = (server)->workers; worker - (server)->workers < (server)->nr_workers; \
	     worker++)

/* When the last descriptor of a proxy file is closed, the kernel records that there is no table. */
static void remove_worker(struct server *server, struct worker *worker)
{
	if (worker->pid)
		kill(worker->pid, SIGKILL);
	close(worker->job.claim.fd);
	*worker = server->workers[--server->nr_workers];
}

static void run(struct server *server, struct worker *worker)
{
	worker->job.log = server->moved_log;
	worker->job.no_cache |= server->cache_hangs;
	worker->job.low_priority = server->low_priority && !server->awaited;
	worker->active_at = rdclock();
	worker->pid = fork();
	if (!worker->pid) {
		dup2(server->log[1], STDERR_FILENO);
		sframe_worker__run(&worker->job);
	}
	if (worker->pid < 0) {
		worker->pid = 0;
		sframe_complain(worker->job.claim.fd, strerror(errno));
		remove_worker(server, worker);
	}
}

static struct worker *add_worker(struct server *server, struct worker worker)
{
	server->workers[server->nr_workers] = worker;
	return &server->workers[server->nr_workers++];
}

static void start_request(struct server *server, struct unwind_side_claim claim)
{
	struct worker *other, new = { .number = ++server->nr_taken, .job.claim = claim };
	struct statx st;

	/* A plain fstat() on the proxy file would open the real file, which may hang. */
	if (!statx(claim.fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &st))
		new.device = makedev(st.stx_dev_major, st.stx_dev_minor);
	for_each_worker(other, server)
		new.stalled |= other->stalled && other->retried && other->device == new.device;
	run(server, add_worker(server, new));
}

static bool may_run_another(struct server *server)
{
	struct worker *worker;
	int running = 0;

	for_each_worker(worker, server)
		running += worker->pid && !worker->stalled;
	return running < MAX_RUNNING;
}

/*
 * Starts a new worker for each job whose worker ran out of memory, or was killed by
 * abandon_cache().  Only one job at a time may run with the higher memory limit (job.big).
 */
static void start_again(struct server *server)
{
	struct worker *worker;
	bool big_runs = false;

	for_each_worker(worker, server)
		big_runs |= worker->job.big && worker->pid && !worker->stalled;
	for (int i = server->nr_workers - 1; i >= 0; i--) {
		worker = &server->workers[i];
		if (worker->pid || (worker->job.big ? big_runs : !may_run_another(server)))
			continue;
		big_runs |= worker->job.big;
		run(server, worker);
	}
}

/* Starts workers for new requests.  Returns true if the kernel's queue may still have some. */
static bool start_workers(struct server *server)
{
	struct unwind_side_claim claim;

	start_again(server);
	while (may_run_another(server) && server->nr_workers < MAX_REQUESTS) {
		if (ioctl(server->supplier, UNWIND_SIDE_IOC_NEXT, &claim)) {
			/*
			 * The server may be out of descriptors.  The request then stays queued,
			 * and polling the supplier would return at once.
			 */
			if (errno != EAGAIN)
				return true;
			server->nr_awaited = min(server->nr_awaited, server->nr_taken);
			return false;
		}
		start_request(server, claim);
	}
	return true;
}

/* Any worker may be blocked on the cache, so kill all that use it, to be restarted without it. */
static void abandon_cache(struct server *server)
{
	struct worker *worker;

	server->cache_hangs = true;
	pr_warning("WARNING: The cache in %s does not answer, and goes unused.\n", buildid_dir);
	for_each_worker(worker, server) {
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
static void blame_cache(struct server *server, u64 number)
{
	struct worker *worker;

	for_each_worker(worker, server) {
		if (worker->number != number)
			continue;
		if (worker->stalled && worker->retried && !server->cache_hangs)
			abandon_cache(server);
		remove_worker(server, worker);
		break;
	}
}

static void end_worker(struct server *server, struct worker *worker, int status)
{
	bool lacked_memory = WIFEXITED(status) && WEXITSTATUS(status);
	u64 number = worker->number;

	worker->pid = 0;
	if (lacked_memory && !worker->job.big) {
		worker->job.big = true;
		return;
	}
	if (status)
		sframe_complain(worker->job.claim.fd,
				lacked_memory ? strerror(ENOMEM) : strsignal(WTERMSIG(status)));
	remove_worker(server, worker);
	if (!status)
		blame_cache(server, number);
}

static void reap_workers(struct server *server)
{
	struct worker *worker;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for_each_worker(worker, server) {
			if (worker->pid == pid) {
				end_worker(server, worker, status);
				break;
			}
		}
	}
}

/* A worker that is runnable but gets no CPU time is slow, and does not count as stalled. */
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
static void retry_without_cache(struct server *server, struct worker *worker)
{
	struct worker second = { .number = worker->number, .job = worker->job, .stalled = true };

	worker->retried = true;
	if (worker->job.no_cache)
		return;
	second.job.no_cache = true;
	second.job.claim.fd = dup(worker->job.claim.fd);
	if (second.job.claim.fd >= 0)
		run(server, add_worker(server, second));
}

static void watch_workers(struct server *server)
{
	u64 now = rdclock();

	for (int i = server->nr_workers - 1; i >= 0; i--) {
		struct worker *worker = &server->workers[i];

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
			remove_worker(server, worker);
		} else if (now - worker->active_at >= STALL_NS && !worker->retried) {
			worker->stalled = true;
			retry_without_cache(server, worker);
		}
	}
}

static bool has_caught_up(struct server *server)
{
	struct worker *worker;

	for_each_worker(worker, server) {
		if (worker->number <= server->nr_awaited &&
		    (!worker->pid || rdclock() - worker->active_at < STALL_NS))
			return false;
	}
	return server->nr_taken >= server->nr_awaited;
}

/*
 * Drops perf's signal handlers, and leaves perf's process group so that the terminal's signals
 * do not reach the server.  Returns a signalfd for SIGCHLD.
 */
static int take_over_signals(void)
{
	static const int ignored[] = { SIGINT, SIGTERM, SIGPIPE, SIGTTOU, SIGUSR1, SIGUSR2 };
	sigset_t child;

	setpgid(0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	signal(SIGALRM, SIG_DFL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGFPE, SIG_DFL);
	signal(SIGSEGV, SIG_DFL);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_SETMASK, &child, NULL);
	return signalfd(-1, &child, SFD_NONBLOCK);
}

static void pass_on_log(struct server *server)
{
	char text[PIPE_BUF];
	ssize_t size;

	while ((size = read(server->log[0], text, sizeof(text))) > 0)
		writen(STDERR_FILENO, text, size);
}

/*
 * The body of the server process, which exits when perf closes the socket @control.  perf can
 * send a byte there, and gets one back once all earlier requests have been answered.
 */
void sframe_server__run(int supplier, int control, int moved_log, bool low_priority)
{
	struct server server = {
		.supplier = supplier,
		.moved_log = moved_log,
		.low_priority = low_priority,
	};
	int children = take_over_signals();

	prctl(PR_SET_NAME, "perf-sframe");
	/* With line buffering, the messages of different workers do not get mixed within a line. */
	setvbuf(stderr, malloc(BUFSIZ), _IOLBF, BUFSIZ);
	sframe_limits__init();
	if (children < 0 || pipe2(server.log, O_NONBLOCK))
		_exit(1);

	for (;;) {
		bool backlog = start_workers(&server), busy = backlog || server.nr_workers;
		struct pollfd fds[] = {
			{ .fd = control, .events = POLLIN },
			{ .fd = children, .events = POLLIN },
			{ .fd = server.log[0], .events = POLLIN },
			{ .fd = backlog ? -1 : supplier, .events = POLLIN },
		};
		struct unwind_side_status status;
		struct signalfd_siginfo info;
		char byte = 0;

		if (server.awaited && has_caught_up(&server))
			server.awaited = send(control, &byte, 1, MSG_NOSIGNAL) != 1;
		poll(fds, ARRAY_SIZE(fds), busy ? HEARTBEAT_MS : -1);

		pass_on_log(&server);
		if (fds[0].revents) {
			if (read(control, &byte, 1) != 1)
				_exit(0);
			server.awaited = true;
			server.nr_awaited = server.nr_taken + UNWIND_SIDE_MAX_REQUESTS;
		}
		if (read(children, &info, sizeof(info)) > 0)
			reap_workers(&server);
		watch_workers(&server);
		/*
		 * Any ioctl tells the kernel that the supplier is alive, so that tasks keep
		 * waiting.
		 */
		ioctl(supplier, UNWIND_SIDE_IOC_STATUS, &status);
	}
}
