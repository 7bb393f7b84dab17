// SPDX-License-Identifier: GPL-2.0
/*
 * The code maps that the server holds.  A code map is the kernel's set of blocks for one process.
 * The kernel keeps the blocks only while the map's descriptor is open, so the server holds that
 * descriptor until the process exits.  Workers are forked when there are requests, and exit when
 * idle.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/time64.h>

#include "maps.h"
#include "util/debug.h"
#include "util/sframe/convert/close-fds.h"
#include "util/time-utils.h"
#include "worker.h"

#define MAX_MAPS	4096
#define MAX_WORKERS	64
#define SWEEP_MS	1000
/*
 * A worker that stays on the same request for this many sweeps is taken to be blocked, for example
 * by a hung file system, and is killed.
 */
#define MAX_STALLS	5
/* After so many workers in a row have failed, the process gets no more rules. */
#define MAX_FAILURES	3

#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_DECODER	true
#else
#define HAS_DECODER	false
#endif

/**
 * struct code_map - one process
 * @fd: The descriptor of its code map, or 0 if the entry is not used.  No map or pipe can
 *	have the descriptor 0, since the server has opened others before any of those.
 * @worker: The read end of a pipe from the map's worker, or 0 if there is no worker.  A worker
 *	writes a byte to the pipe before it exits normally.
 * @pid: The process ID of the worker.
 * @failures: How many workers in a row have failed.
 * @oldest: The address of the oldest request at the last sweep.
 * @stalls: For how many sweeps in a row @oldest has not changed.
 */
static struct code_map {
	int	fd;
	int	worker;
	pid_t	pid;
	int	failures;
	u64	oldest;
	int	stalls;
} maps[MAX_MAPS];
static int supplier_fd, epoll_fd = -1, nr_maps, nr_workers;
static u64 swept_at;

static int watch(int fd, u32 events, struct code_map *map)
{
	struct epoll_event event = { .events = events, .data.ptr = map };

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static void unwatch(int fd)
{
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

/* Returns a descriptor that is readable when gen_maps__serve() has work, or -1 if it never will. */
int gen_maps__open(int supplier)
{
	struct rlimit files;

	if (!HAS_DECODER || getrlimit(RLIMIT_NOFILE, &files))
		return -1;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	supplier_fd = supplier;
	epoll_fd = epoll_create1(0);
	if (!watch(supplier, EPOLLPRI, NULL) && !ioctl(supplier, UNWIND_GENERATED_IOC_ENABLE, 0))
		return epoll_fd;
	close(epoll_fd);
	epoll_fd = -1;
	return -1;
}

/*
 * Returns the timeout for the server's poll().  That is @timeout, unless it is infinite while there
 * are code maps, which need a periodic sweep.
 */
int gen_maps__timeout(int timeout)
{
	return nr_maps && timeout < 0 ? SWEEP_MS : timeout;
}

/*
 * Counts a failed worker, and answers the oldest request with an empty block, so that the next
 * worker does not fail on the same request.  After %MAX_FAILURES in a row, the empty block covers
 * the whole address space, which ends the process's requests.
 */
static void note_failure(struct code_map *map)
{
	struct unwind_generated_request request;
	struct gen_answer answer;

	if (ioctl(map->fd, UNWIND_GENERATED_IOC_REQUEST, &request))
		return;
	gen_answer__init(&answer, request.addr, request.addr + 1);
	if (++map->failures == MAX_FAILURES) {
		pr_warning("WARNING: The generated code of process %d cannot be read.\n",
			   request.pid);
		gen_answer__init(&answer, 0, UINT64_MAX);
	}
	ioctl(map->fd, UNWIND_GENERATED_IOC_ANSWER, &answer.block);
}

/*
 * Kills the worker of @map if it is still running, and cleans up after it.  An unanswered request
 * of a killed worker stays queued for the next worker.
 */
static void end_worker(struct code_map *map)
{
	struct pollfd pollfd = { .fd = map->worker, .events = POLLIN };
	char byte;

	/* While the pipe is open, the worker has not been reaped, so the pid is still its own. */
	if (!poll(&pollfd, 1, 0))
		kill(map->pid, SIGKILL);
	else if (read(map->worker, &byte, 1) == 1)
		map->failures = 0;
	else
		note_failure(map);
	unwatch(map->worker);
	close(map->worker);
	map->worker = 0;
	nr_workers--;
	watch(map->fd, EPOLLIN, map);
}

static void start_worker(struct code_map *map, int log)
{
	static unsigned int turn;
	int ends[2];

	for (; nr_workers == MAX_WORKERS; turn = (turn + 1) % MAX_MAPS) {
		if (maps[turn].worker)
			end_worker(&maps[turn]);
	}
	if (pipe(ends))
		return note_failure(map);
	map->stalls = 0;
	map->pid = fork();
	if (!map->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(log, STDERR_FILENO);
		sframe_close_all_but(map->fd, ends[1], ends[1], STDERR_FILENO);
		_exit(!gen_worker__run(map->fd) || write(ends[1], "", 1) != 1);
	}
	close(ends[1]);
	unwatch(map->fd);
	map->worker = ends[0];
	nr_workers++;
	watch(map->worker, EPOLLIN, map);
}

static void remove_map(struct code_map *map)
{
	if (map->worker)
		end_worker(map);
	unwatch(map->fd);
	close(map->fd);
	*map = (struct code_map) {};
	nr_maps--;
}

static void check_on(struct code_map *map)
{
	struct unwind_generated_request request = {};

	/* The kernel does not wake a poller when a process exits. */
	if (ioctl(map->fd, UNWIND_GENERATED_IOC_REQUEST, &request) && errno == ESRCH)
		return remove_map(map);

	map->stalls = map->worker && request.addr && request.addr == map->oldest ?
		      map->stalls + 1 : 0;
	map->oldest = request.addr;
	if (map->stalls == MAX_STALLS) {
		end_worker(map);
		note_failure(map);
	}
}

static void sweep(void)
{
	for (struct code_map *map = maps; map < maps + MAX_MAPS; map++) {
		if (map->fd)
			check_on(map);
	}
	swept_at = rdclock();
}

static void take_map(void)
{
	int fd = ioctl(supplier_fd, UNWIND_GENERATED_IOC_NEXT, 0);
	struct code_map *map = maps;

	/* Closing the descriptor ends the task's wait. */
	if (fd < 0 || nr_maps == MAX_MAPS) {
		close(fd);
		return;
	}
	while (map->fd)
		map++;
	map->fd = fd;
	nr_maps++;
	watch(fd, EPOLLIN, map);
}

/*
 * Handles one event of the code maps, and sweeps them if it is time to.  @ready says that the
 * descriptor from gen_maps__open() is readable.  A new worker gets @log as its standard error.
 */
void gen_maps__serve(bool ready, int log)
{
	struct epoll_event event;

	if (ready && epoll_wait(epoll_fd, &event, 1, 0) == 1) {
		struct code_map *map = event.data.ptr;

		if (!map)
			take_map();
		else if (map->worker)
			end_worker(map);
		else if (event.events & EPOLLHUP)
			remove_map(map);
		else
			start_worker(map, log);
	}
	if (nr_maps && rdclock() - swept_at >= SWEEP_MS * NSEC_PER_MSEC)
		sweep();
}
