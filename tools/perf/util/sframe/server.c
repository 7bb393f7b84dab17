// SPDX-License-Identifier: GPL-2.0
/*
 * The process that answers the kernel's requests for tables.
 *
 * The files can be anyone's, so each is read in a child of its own.  If that dies
 * or runs out of time, the file has no table, and nothing else is lost.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "util/debug.h"
#include "util/escape.h"
#include "internal.h"

/* More than one even on one CPU, so that a big file does not hold up the small. */
#define MAX_WORKERS		4
/* Less than the longest that the kernel lets a task wait. */
#define WORKER_SECONDS		(UNWIND_SIDE_MAX_WAIT_MS / 1000 - 10)
/* libLLVM takes 60 MB. */
#define WORKER_MEMORY		(2ULL << 30)
#define HEARTBEAT_MS		500

/**
 * struct server - its state
 * @supplier: The kernel's descriptor.
 * @nr_taken: How many requests have come.
 * @nr_awaited: Perf waits until so many are answered.  At first an upper bound.
 * @awaited: If not, perf is not waiting.
 * @nr_workers: How many run.
 * @workers: Each has the @number of its request.
 */
struct server {
	int	supplier;
	u64	nr_taken;
	u64	nr_awaited;
	bool	awaited;
	int	nr_workers;
	struct {
		pid_t				pid;
		u64				number;
		struct unwind_side_claim	claim;
	} workers[MAX_WORKERS];
};

static void fd_path(int fd, char *path, size_t size)
{
	char link[32];
	ssize_t len;

	scnprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	len = readlink(link, path, size - 1);
	path[len < 0 ? 0 : len] = '\0';
}

static void complain(int fd, const char *why)
{
	char path[PATH_MAX];

	fd_path(fd, path, sizeof(path));
	fputs("No side table for ", stderr);
	fputs_escaped(path, stderr);
	fprintf(stderr, ": %s\n", why);
}

static void answer_none(int supplier, const struct unwind_side_claim *claim)
{
	struct unwind_side_answer none = { .claim = *claim };

	ioctl(supplier, UNWIND_SIDE_IOC_ANSWER, &none);
}

/* Answers with the file's tables, or else that it has none. */
int sframe_answer(int supplier, const struct unwind_side_claim *claim)
{
	struct unwind_side_answer answer = { .claim = *claim };
	struct sframe_tables tables;
	char path[PATH_MAX];
	int err, save_err;

	fd_path(claim->fd, path, sizeof(path));
	err = sframe_cache__get(claim->fd, path, &tables, &save_err);
	if (save_err)
		pr_debug("Cannot cache a side table: %s\n", strerror(-save_err));

	if (!err) {
		answer.table = (unsigned long)tables.main.data;
		answer.table_size = tables.main.size;
		answer.extra = (unsigned long)tables.rbx.data;
		answer.extra_size = tables.rbx.size;
		answer.extra_reg = tables.rbx.size ? REG_RBX_NR : 0;
		if (ioctl(supplier, UNWIND_SIDE_IOC_ANSWER, &answer))
			err = -errno;
	}
	if (err)
		answer_none(supplier, claim);
	sframe_tables__exit(&tables);
	return err;
}

static void __noreturn work(int supplier, const struct unwind_side_claim *claim)
{
	const struct rlimit memory = { WORKER_MEMORY, WORKER_MEMORY }, no_core = {};
	int err;

	signal(SIGTERM, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	setrlimit(RLIMIT_DATA, &memory);
	setrlimit(RLIMIT_CORE, &no_core);
	alarm(WORKER_SECONDS);

	err = sframe_answer(supplier, claim);
	/* These four errors are to be expected of some files. */
	if (err && (verbose > 0 || (!quiet && err != -ENOEXEC && err != -EOPNOTSUPP &&
				    err != -ENODATA && err != -ESTALE)))
		complain(claim->fd, sframe_strerror(err));
	_exit(0);
}

/* Returns whether there may be more requests than there are workers for. */
static bool start_workers(struct server *server)
{
	struct unwind_side_claim claim;

	while (server->nr_workers < MAX_WORKERS) {
		pid_t pid;

		if (ioctl(server->supplier, UNWIND_SIDE_IOC_NEXT, &claim)) {
			/* Out of descriptors, perhaps.  The request stays, so do not spin. */
			if (errno != EAGAIN)
				return true;
			server->nr_awaited = min(server->nr_awaited, server->nr_taken);
			return false;
		}

		server->nr_taken++;
		pid = fork();
		if (!pid)
			work(server->supplier, &claim);
		if (pid < 0) {
			if (!quiet)
				complain(claim.fd, strerror(errno));
			answer_none(server->supplier, &claim);
			close(claim.fd);
			continue;
		}
		server->workers[server->nr_workers].pid = pid;
		server->workers[server->nr_workers].number = server->nr_taken;
		server->workers[server->nr_workers++].claim = claim;
	}
	return true;
}

static void reap_workers(struct server *server)
{
	for (int i = server->nr_workers - 1; i >= 0; i--) {
		const struct unwind_side_claim *claim = &server->workers[i].claim;
		int status;

		if (waitpid(server->workers[i].pid, &status, WNOHANG) <= 0)
			continue;
		if (status)
			answer_none(server->supplier, claim);
		if (WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM && !quiet)
			complain(claim->fd, strsignal(WTERMSIG(status)));
		close(claim->fd);
		server->workers[i] = server->workers[--server->nr_workers];
	}
}

static bool has_caught_up(const struct server *server)
{
	for (int i = 0; i < server->nr_workers; i++) {
		if (server->workers[i].number <= server->nr_awaited)
			return false;
	}
	return server->nr_taken >= server->nr_awaited;
}

/* Perf's handlers are not for us, and Ctrl-C must leave it time to finish. */
static int take_over_signals(void)
{
	static const int ignored[] = { SIGINT, SIGTERM, SIGPIPE, SIGTTOU, SIGUSR1, SIGUSR2 };
	sigset_t child;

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

/*
 * Serves until the socket @control is closed.  A byte from there is sent back when
 * the requests that were made before it have been answered.
 */
void sframe_server__run(int supplier, int control)
{
	struct server server = { .supplier = supplier };
	int children = take_over_signals();

	prctl(PR_SET_NAME, "perf-sframe");
	/* Workers must not cut into each other's lines. */
	setvbuf(stderr, malloc(BUFSIZ), _IOLBF, BUFSIZ);

	while (children >= 0) {
		bool backlog = start_workers(&server), busy = backlog || server.nr_workers;
		struct pollfd fds[] = {
			{ .fd = control, .events = POLLIN },
			{ .fd = children, .events = POLLIN },
			{ .fd = backlog ? -1 : supplier, .events = POLLIN },
		};
		struct unwind_side_status status;
		struct signalfd_siginfo info;
		char byte = 0;

		if (server.awaited && has_caught_up(&server))
			server.awaited = send(control, &byte, 1, MSG_NOSIGNAL) != 1;
		poll(fds, ARRAY_SIZE(fds), busy ? HEARTBEAT_MS : -1);

		if (fds[0].revents) {
			if (read(control, &byte, 1) != 1)
				break;
			server.awaited = true;
			server.nr_awaited = server.nr_taken + UNWIND_SIDE_MAX_REQUESTS;
		}
		if (read(children, &info, sizeof(info)) > 0)
			reap_workers(&server);
		/* Any call tells the kernel that we are not stuck. */
		ioctl(supplier, UNWIND_SIDE_IOC_STATUS, &status);
	}
	_exit(0);
}
