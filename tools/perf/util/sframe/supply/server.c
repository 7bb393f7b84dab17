// SPDX-License-Identifier: GPL-2.0
/*
 * The server is the process that takes the kernel's requests for tables.
 *
 * The files can be anyone's and on any file system, so each is read by a worker process of its
 * own.  If a worker dies, hangs or runs out of time, its file has no table and nothing else is
 * lost.  The server itself touches neither those files nor the cache.
 *
 * A file is "wanted" once a walk has come to it.  Such a file goes ahead of the others, and if it
 * is large it gets a part worker besides.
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
/* The limit for a wanted file that has no part worker, and separately that on part workers */
#define MAX_URGENT	12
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
/* At this niceness, four workers together get little more CPU time than one other program. */
#define LOW_NICENESS	5
/* While a task waits briefly for a part, another worker's time slice would be most of the wait. */
#define IDLE_NICENESS	19
/* A smaller file gets no part worker. */
#define LARGE_FILE	(128 << 10)
/* Unless a file is huge, its part worker starts only after the time that a cached table takes. */
#define HUGE_FILE	(8 << 20)
#define PART_DELAY_MS	8
/* Files with fewer bytes than this in all are converted too soon for a quick start to matter. */
#define QUICK_START_BYTES (32 << 20)

/**
 * struct worker - a process that converts one file
 * @pid: Its process ID.  It is 0 while the job waits for its turn.  A job can have another turn
 *	with more memory, without the cache, or after it was postponed.
 * @number: The sequence number of the request.  Two workers for one request share the number.
 * @job: The request.  Each worker has its own descriptor for the proxy file.
 * @device: The device that the file is on.
 * @size: The size of the file.
 * @wanted_at: When the server learnt that the file is wanted, by rdclock(), or 0.
 * @part_pid: The process ID of the request's part worker, or 0.
 * @parts_over: The request is to have no part worker, or no other.
 * @postponed: The job is to wait until perf has started tracing.
 * @starved: An earlier worker ran out of time at %IDLE_NICENESS.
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
	u64			wanted_at;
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
 * struct server - the state of the server
 * @supplier: The supplier's descriptor.
 * @moved_log: The descriptor of the &struct sframe_moved_log, which the workers inherit.
 * @low_priority: Workers lower their priority, except while perf is waiting for them.
 * @starting: perf is about to start tracing, and need not wait for files that have parts.
 * @log: The pipe that is the workers' stderr.  A worker that cannot be killed must not keep perf's
 *	own stderr open.
 * @cache_hangs: The cache's file system does not respond, so workers do not use the cache.
 * @nr_taken: The number of requests that have been taken from the kernel.
 * @bytes_taken: The total size of their files.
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
	bool		starting;
	int		log[2];
	bool		cache_hangs;
	u64		nr_taken;
	u64		bytes_taken;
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
	if (worker->part_pid)
		kill(worker->part_pid, SIGKILL);
	close(worker->job.claim.fd);
	*worker = server->workers[--server->nr_workers];
}

/* For the worker of a file that has parts.  A task that waits long may still need the whole. */
static int niceness_beside_parts(const struct server *server)
{
	return server->low_priority ? IDLE_NICENESS : LOW_NICENESS;
}

static int count_processes(const struct server *server)
{
	const struct worker *worker;
	int nr = 0;

	for_each_worker(worker, server)
		nr += (worker->pid && !worker->stalled) + !!worker->part_pid;
	return nr;
}

static void run(struct server *server, struct worker *worker)
{
	const struct worker *other;

	worker->job.nr_others = count_processes(server);
	for_each_worker(other, server) {
		if (other->stalled && other->retried && other->device == worker->device)
			worker->stalled = true;
	}
	worker->job.may_postpone = server->starting && !worker->postponed &&
				   server->bytes_taken >= QUICK_START_BYTES;
	worker->postponed = false;
	worker->job.no_cache |= server->cache_hangs;
	worker->job.niceness = server->low_priority && !server->awaited ? LOW_NICENESS : 0;
	if (worker->part_pid && !worker->starved)
		worker->job.niceness = niceness_beside_parts(server);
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

static void add_request(struct server *server, struct unwind_side_claim claim)
{
	struct worker new = {
		.number = ++server->nr_taken, .job.claim = claim, .job.log = server->moved_log,
	};
	struct statx st;

	/* A plain fstat() on the proxy file would open the real file, which may hang. */
	if (!statx(claim.fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &st)) {
		new.device = makedev(st.stx_dev_major, st.stx_dev_minor);
		new.size = st.stx_size;
	}
	server->bytes_taken += new.size;
	new.parts_over = new.size < LARGE_FILE;
	add_worker(server, new);
}

/* Takes the kernel's new requests.  Returns true if its queue may still have some. */
static bool take_requests(struct server *server)
{
	struct unwind_side_claim claim;

	while (server->nr_workers < MAX_REQUESTS) {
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
		add_request(server, claim);
	}
	return true;
}

static bool goes_before(const struct worker *a, const struct worker *b)
{
	return !a->wanted_at != !b->wanted_at ? a->wanted_at : a->number < b->number;
}

/*
 * Returns the job whose turn it is, or NULL.  Only one job at a time may run with the higher
 * memory limit (job.big).  @backlog says that more requests wait than the server has room for.
 */
static struct worker *next_job(struct server *server, bool backlog)
{
	struct worker *worker, *next = NULL;
	bool big_runs = false;
	int running = 0;

	for_each_worker(worker, server) {
		running += worker->pid && !worker->stalled;
		big_runs |= worker->job.big && worker->pid && !worker->stalled;
	}
	for_each_worker(worker, server) {
		int limit = worker->wanted_at && worker->parts_over && !worker->part_pid ?
			    MAX_URGENT : MAX_RUNNING;

		if (worker->pid || (worker->job.big ? big_runs : running >= limit) ||
		    (worker->postponed && server->starting && !backlog))
			continue;
		if (!next || goes_before(worker, next))
			next = worker;
	}
	return next;
}

/* Starts the part workers that are due.  Returns true if another will be due soon. */
static bool start_part_workers(struct server *server)
{
	struct worker *worker;
	bool soon = false;
	int running = 0;

	for_each_worker(worker, server)
		running += !!worker->part_pid;
	for_each_worker(worker, server) {
		if (!worker->wanted_at || worker->parts_over)
			continue;
		if (worker->size < HUGE_FILE && worker->pid &&
		    rdclock() - worker->active_at < PART_DELAY_MS * NSEC_PER_MSEC) {
			soon = true;
			continue;
		}
		worker->parts_over = true;
		worker->job.nr_others = count_processes(server);
		worker->part_pid = running++ < MAX_URGENT ? fork() : -1;
		if (!worker->part_pid) {
			dup2(server->log[1], STDERR_FILENO);
			worker->job.big = false;
			worker->job.whole = worker->pid;
			worker->job.niceness = niceness_beside_parts(server);
			sframe_part_worker__run(&worker->job);
		}
		worker->part_pid = max(worker->part_pid, 0);
	}
	return soon;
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
	worker->postponed = WIFEXITED(status) && WEXITSTATUS(status) == WORKER_POSTPONED;
	if (worker->postponed)
		return;
	/* On a busy machine, a worker of the lowest priority gets next to no CPU time. */
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM && worker->part_pid &&
	    server->low_priority && !worker->starved) {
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
			if (worker->part_pid == pid)
				worker->part_pid = 0;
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
	struct worker second = {
		.number = worker->number, .job = worker->job, .stalled = true, .parts_over = true,
	};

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
		if (worker->number <= server->nr_awaited && !worker->postponed &&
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

enum { POLL_CONTROL, POLL_CHILDREN, POLL_LOG, POLL_SUPPLIER, POLL_PROXIES };

/* Polls @fds, which has the server's own descriptors, and notes which files have become wanted. */
static void poll_all(struct server *server, struct pollfd *fds, int timeout)
{
	struct pollfd *proxy = fds + POLL_PROXIES;
	struct worker *worker;

	for_each_worker(worker, server) {
		int fd = worker->wanted_at ? -1 : worker->job.claim.fd;

		*proxy++ = (struct pollfd) { .fd = fd, .events = POLLIN };
	}
	poll(fds, proxy - fds, timeout);

	proxy = fds + POLL_PROXIES;
	for_each_worker(worker, server) {
		if (proxy++->revents)
			worker->wanted_at = rdclock();
	}
}

/*
 * The body of the server process, which exits when perf closes the socket @args->control.  perf
 * can send a byte there, and gets one back once all earlier requests have been answered or
 * postponed.
 */
void sframe_server__run(const struct sframe_server_args *args)
{
	struct server server = {
		.supplier = args->supplier,
		.moved_log = args->moved_log,
		.low_priority = args->low_priority,
		.starting = args->quick_start,
	};
	struct pollfd fds[POLL_PROXIES + ARRAY_SIZE(server.workers)] = {
		[POLL_CONTROL] = { .fd = args->control, .events = POLLIN },
		[POLL_CHILDREN] = { .fd = take_over_signals(), .events = POLLIN },
		[POLL_LOG] = { .events = POLLIN },
		[POLL_SUPPLIER] = { .events = POLLIN },
	};

	prctl(PR_SET_NAME, "perf-sframe");
	/* With line buffering, the messages of different workers do not get mixed within a line. */
	setvbuf(stderr, malloc(BUFSIZ), _IOLBF, BUFSIZ);
	sframe_limits__init();
	if (fds[POLL_CHILDREN].fd < 0 || pipe2(server.log, O_NONBLOCK))
		_exit(1);
	fds[POLL_LOG].fd = server.log[0];

	for (;;) {
		bool backlog = take_requests(&server);
		struct unwind_side_status status;
		struct signalfd_siginfo info;
		struct worker *worker;
		int timeout;
		char byte = 0;

		if (server.awaited && has_caught_up(&server)) {
			server.awaited = send(args->control, &byte, 1, MSG_NOSIGNAL) != 1;
			server.starting = false;
		}
		while ((worker = next_job(&server, backlog)))
			run(&server, worker);
		timeout = backlog || server.nr_workers ? HEARTBEAT_MS : -1;
		if (start_part_workers(&server))
			timeout = PART_DELAY_MS / 2;
		fds[POLL_SUPPLIER].fd = backlog ? -1 : args->supplier;
		poll_all(&server, fds, timeout);

		pass_on_log(&server);
		if (fds[POLL_CONTROL].revents) {
			if (read(args->control, &byte, 1) != 1)
				_exit(0);
			server.awaited = true;
			server.nr_awaited = server.nr_taken + UNWIND_SIDE_MAX_REQUESTS;
		}
		if (read(fds[POLL_CHILDREN].fd, &info, sizeof(info)) > 0)
			reap_workers(&server);
		watch_workers(&server);
		/*
		 * Any ioctl tells the kernel that the supplier is alive, so that tasks keep
		 * waiting.
		 */
		ioctl(args->supplier, UNWIND_SIDE_IOC_STATUS, &status);
	}
}
