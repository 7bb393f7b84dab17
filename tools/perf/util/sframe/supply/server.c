// SPDX-License-Identifier: GPL-2.0
/*
 * The server is the process that takes the kernel's requests for tables, and decides when each
 * gets a worker from pool.c.
 *
 * A file is "wanted" once a walk has needed its table.  Such a file is converted before the others,
 * and if it is large it also gets a part worker.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "util/time-utils.h"
#include "../generated/maps.h"
#include "pool.h"
#include "server.h"
#include "worker-limits.h"

/* Several workers run even on one CPU, so that a big file does not hold up the small ones. */
#define MAX_RUNNING	4
/*
 * A wanted file that has no part worker may start its worker while fewer than this many are
 * running.  This is also the limit on the number of part workers.
 */
#define MAX_URGENT	12
/* A smaller file gets no part worker. */
#define LARGE_FILE	(128 << 10)
/*
 * Unless a file is huge, its part worker starts only after PART_DELAY_MS.  That gives the main
 * worker time to find the table in the cache, which makes the part worker unnecessary.
 */
#define HUGE_FILE	(8 << 20)
#define PART_DELAY_MS	8
/*
 * No file is postponed until the requested files total this size.  Less than that is converted so
 * quickly that a quick start would gain nothing.
 */
#define QUICK_START_BYTES (32 << 20)

/**
 * struct server - the state of the server
 * @supplier: The supplier's descriptor.
 * @moved_log: The descriptor of the &struct sframe_moved_log, which the workers inherit.
 * @starting: perf is about to start tracing, and need not wait for files that have parts.
 * @nr_taken: The number of requests that have been taken from the kernel.
 * @bytes_taken: The total size of their files.
 * @nr_awaited: perf waits until the requests up to this number are answered.  It is an upper bound
 *	until the kernel's queue has been emptied.
 * @pool: The workers, and the jobs that wait for one.
 */
struct server {
	int		supplier;
	int		moved_log;
	bool		starting;
	u64		nr_taken;
	u64		bytes_taken;
	u64		nr_awaited;
	struct sframe_pool pool;
};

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
	sframe_pool__add(&server->pool, new);
}

/* Takes the kernel's new requests.  Returns true if its queue may still have some. */
static bool take_requests(struct server *server)
{
	struct unwind_side_claim claim;

	while (server->pool.nr_workers < MAX_REQUESTS) {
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
	return a->wanted != b->wanted ? a->wanted : a->number < b->number;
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

	for_each_worker(worker, &server->pool) {
		running += worker->pid && !worker->stalled;
		big_runs |= worker->job.big && worker->pid && !worker->stalled;
	}
	for_each_worker(worker, &server->pool) {
		int limit = worker->wanted && worker->parts_over && !worker->part_pid ?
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

	for_each_worker(worker, &server->pool)
		running += !!worker->part_pid;
	for_each_worker(worker, &server->pool) {
		if (!worker->wanted || worker->parts_over)
			continue;
		if (worker->size < HUGE_FILE && worker->pid &&
		    rdclock() - worker->active_at < PART_DELAY_MS * NSEC_PER_MSEC) {
			soon = true;
			continue;
		}
		worker->parts_over = true;
		if (running++ < MAX_URGENT)
			sframe_pool__run_parts(&server->pool, worker);
	}
	return soon;
}

static bool has_caught_up(struct server *server)
{
	struct worker *worker;

	for_each_worker(worker, &server->pool) {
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

	while ((size = read(server->pool.log[0], text, sizeof(text))) > 0)
		writen(STDERR_FILENO, text, size);
}

enum { POLL_CONTROL, POLL_CHILDREN, POLL_LOG, POLL_SUPPLIER, POLL_MAPS, POLL_PROXIES };

/* Polls @fds, which has the server's own descriptors, and notes which files have become wanted. */
static void poll_all(struct server *server, struct pollfd *fds, int timeout)
{
	struct pollfd *proxy = fds + POLL_PROXIES;
	struct worker *worker;

	for_each_worker(worker, &server->pool) {
		int fd = worker->wanted ? -1 : worker->job.claim.fd;

		*proxy++ = (struct pollfd) { .fd = fd, .events = POLLIN };
	}
	poll(fds, proxy - fds, timeout);

	proxy = fds + POLL_PROXIES;
	for_each_worker(worker, &server->pool) {
		if (proxy++->revents)
			worker->wanted = true;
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
		.pool.low_priority = args->low_priority,
		.starting = args->quick_start,
	};
	struct pollfd fds[POLL_PROXIES + ARRAY_SIZE(server.pool.workers)] = {
		[POLL_CONTROL] = { .fd = args->control, .events = POLLIN },
		[POLL_CHILDREN] = { .fd = take_over_signals(), .events = POLLIN },
		[POLL_LOG] = { .events = POLLIN },
		[POLL_SUPPLIER] = { .events = POLLIN },
		[POLL_MAPS] = { .fd = gen_maps__open(args->supplier), .events = POLLIN },
	};

	prctl(PR_SET_NAME, "perf-sframe");
	/* With line buffering, the messages of different workers do not get mixed within a line. */
	setvbuf(stderr, malloc(BUFSIZ), _IOLBF, BUFSIZ);
	sframe_limits__init();
	if (fds[POLL_CHILDREN].fd < 0 || pipe2(server.pool.log, O_NONBLOCK))
		_exit(1);
	fds[POLL_LOG].fd = server.pool.log[0];

	for (;;) {
		bool backlog = take_requests(&server);
		struct unwind_side_status status;
		struct signalfd_siginfo info;
		struct worker *worker;
		int timeout;
		char byte = 0;

		if (server.pool.awaited && has_caught_up(&server)) {
			server.pool.awaited = send(args->control, &byte, 1, MSG_NOSIGNAL) != 1;
			server.starting = false;
		}
		server.pool.may_postpone = server.starting &&
					   server.bytes_taken >= QUICK_START_BYTES;
		while ((worker = next_job(&server, backlog)))
			sframe_pool__run(&server.pool, worker);
		timeout = backlog || server.pool.nr_workers ? HEARTBEAT_MS : -1;
		if (start_part_workers(&server))
			timeout = PART_DELAY_MS / 2;
		timeout = gen_maps__timeout(timeout);
		fds[POLL_SUPPLIER].fd = backlog ? -1 : args->supplier;
		poll_all(&server, fds, timeout);

		pass_on_log(&server);
		if (fds[POLL_CONTROL].revents) {
			if (read(args->control, &byte, 1) != 1)
				_exit(0);
			server.pool.awaited = true;
			server.nr_awaited = server.nr_taken + UNWIND_SIDE_MAX_REQUESTS;
		}
		if (read(fds[POLL_CHILDREN].fd, &info, sizeof(info)) > 0)
			sframe_pool__reap(&server.pool);
		sframe_pool__watch(&server.pool);
		gen_maps__serve(fds[POLL_MAPS].revents, server.pool.log[1]);
		/*
		 * Any ioctl tells the kernel that the supplier is alive, so that tasks keep
		 * waiting.
		 */
		ioctl(args->supplier, UNWIND_SIDE_IOC_STATUS, &status);
	}
}
