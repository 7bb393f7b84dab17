// SPDX-License-Identifier: GPL-2.0
/* The life of a supplier: creating it, starting its server, attaching it, and stopping it. */
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "util/debug.h"
#include "util/interp/interp.h"
#include "util/time-utils.h"
#include "../convert/cache.h"
#include "../convert/close-fds.h"
#include "server.h"
#include "supply.h"

#ifndef PR_SUPPLY_SFRAME
#define PR_SUPPLY_SFRAME	0x53465253
#endif

/* The longest that a task waits if the server shows no sign of life, as when it is stopped */
#define TIMEOUT_MS	5000
/* The longest that tracing is delayed for the tables of running programs, which may be hostile */
#define START_SECONDS	120
/* The longest that perf's exit is delayed, so that unfinished tables still get into the cache */
#define FINISH_MS	2000
#define SERVER_STACK	(8 << 20)

/*
 * Creates a supplier with the UNWIND_SIDE_* @flags.  If perf lacks the right to be
 * @machine_wide, the supplier serves only the processes that it is attached to.  Returns NULL
 * with errno set on failure.
 */
struct sframe_supply *sframe_supply__new(bool machine_wide, unsigned long flags)
{
	struct sframe_supply *supply = zalloc(sizeof(*supply));

	if (!supply)
		return NULL;
	supply->moved.fd = -1;
	supply->fd = machine_wide ? prctl(PR_SUPPLY_SFRAME, flags | UNWIND_SIDE_ALL, 0, 0, 0) : -1;
	supply->machine_wide = supply->fd >= 0;
	if (!machine_wide || (supply->fd < 0 && errno == EPERM))
		supply->fd = prctl(PR_SUPPLY_SFRAME, flags, 0, 0, 0);

	if (supply->fd >= 0)
		return supply;
	free(supply);
	/* The kernel may lack support for UNWIND_SIDE_RANGES. */
	return errno == EINVAL && flags & UNWIND_SIDE_RANGES ?
	       sframe_supply__new(machine_wide, flags & ~UNWIND_SIDE_RANGES) : NULL;
}

/* @control[0] is perf's end of the socket, and @control[1] is the server's. */
struct clone_args {
	struct sframe_server_args	server;
	int				control[2];
};

static int serve(void *arg)
{
	struct clone_args *args = arg;
	struct sframe_server_args *server = &args->server;

	/*
	 * The server must not keep perf's pipes open, such as the one that holds back the
	 * workload.
	 */
	close(args->control[0]);
	server->control = args->control[1];
	sframe_close_all_but(server->supplier, server->control, server->moved_log, STDERR_FILENO);
	sframe_server__run(server);
}

/*
 * Starts the server.  perf must have no other threads yet, and must already have installed its
 * handler for SIGCHLD.
 */
int sframe_supply__start_server(struct sframe_supply *supply)
{
	struct clone_args args = {
		.server.supplier = supply->fd,
		.server.low_priority = supply->wait.flags & UNWIND_SIDE_BRIEF,
		.server.quick_start = supply->quick_start,
	};
	char *stack = malloc(SERVER_STACK);
	struct sigaction on_child;
	int err = 0;

	args.server.moved_log = sframe_moved_log__open(&supply->moved);
	if (!stack || args.server.moved_log < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, args.control)) {
		free(stack);
		return -errno;
	}

	/*
	 * perf takes any SIGCHLD for the end of its workload, so the server must cause none.
	 * SA_NOCLDSTOP prevents one when the server is stopped, and clone() sets no exit signal.
	 */
	sigaction(SIGCHLD, NULL, &on_child);
	on_child.sa_flags |= SA_NOCLDSTOP;
	sigaction(SIGCHLD, &on_child, NULL);
	supply->server = clone(serve, stack + SERVER_STACK, 0, &args);
	supply->started = rdclock();
	supply->control = args.control[0];
	if (supply->server < 0) {
		err = -errno;
		supply->server = 0;
		close(args.control[0]);
	}
	close(args.control[1]);
	free(stack);
	return err;
}

/* Waits until the server has answered all requests so far.  Fails if a signal arrives. */
static int catch_up(struct sframe_supply *supply)
{
	struct pollfd reply = { .fd = supply->control, .events = POLLIN };
	char byte = 0;
	int ready = 0;

	if (send(supply->control, &byte, 1, MSG_NOSIGNAL) != 1)
		return -errno;
	while (!ready) {
		int seconds = (rdclock() - supply->started) / NSEC_PER_SEC;

		if (seconds >= START_SECONDS) {
			pr_warning("WARNING: Starting before all side tables are ready.\n");
			return -ETIME;
		}
		if (seconds >= 2)
			pr_info("[ perf: making side tables for what is running: %d s ]\n",
				seconds);
		ready = poll(&reply, 1, 2000);
	}
	return ready > 0 && read(supply->control, &byte, 1) == 1 ? 0 : -EINTR;
}

/*
 * Has the kernel request a table for each file that @tid has mapped.  It is no error if the task
 * has exited.
 */
int sframe_supply__scan(struct sframe_supply *supply, pid_t tid)
{
	int err = 0;

	while (!err && ioctl(supply->fd, UNWIND_SIDE_IOC_SCAN, tid) && errno == EAGAIN)
		err = catch_up(supply);
	return err;
}

/* Makes the supplier serve the process of @tid, and the children that it starts from now on. */
int sframe_supply__attach(struct sframe_supply *supply, pid_t tid)
{
	return ioctl(supply->fd, UNWIND_SIDE_IOC_ATTACH, tid) ? -errno : 0;
}

/* Scans every process.  A supplier that is not machine-wide attaches to each one that it may. */
int sframe_supply__scan_machine(struct sframe_supply *supply)
{
	DIR *dir = opendir("/proc");
	struct dirent *entry;
	int err = 0;

	while (!err && dir && (entry = readdir(dir))) {
		pid_t pid = atoi(entry->d_name);

		if (pid > 0 && (supply->machine_wide ||
				(pid != supply->server && !sframe_supply__attach(supply, pid))))
			err = sframe_supply__scan(supply, pid);
	}
	if (dir)
		closedir(dir);
	return err;
}

/**
 * sframe_supply__ready - wait for the tables of the programs that are running
 * @supply: From sframe_supply__start().  May be NULL.
 *
 * Call this before reading the mappings of the target.  A signal ends the wait.
 */
void sframe_supply__ready(struct sframe_supply *supply)
{
	if (supply && supply->scanned)
		catch_up(supply);
	/*
	 * Let tasks wait for tables only now that perf's own program and libraries have theirs.
	 * The server runs that same code, and could otherwise wait for a table that it has to
	 * make.
	 */
	if (supply && ioctl(supply->fd, UNWIND_SIDE_IOC_WAIT, &supply->wait))
		pr_warning("WARNING: No task will wait for side tables: %m.\n");
}

/*
 * Sets @supply->wait.  Unless the user says otherwise, only a command that perf has started
 * waits until its rules are ready.  Any other process waits briefly.
 */
void sframe_supply__choose_wait(struct sframe_supply *supply, const struct sframe_options *options,
				enum subjects subjects)
{
	bool waits_long = options->wait && (options->wait_set || subjects == OWN_COMMAND);

	if (options->wait)
		supply->wait.patience_ms = TIMEOUT_MS;
	if (!waits_long)
		supply->wait.flags = UNWIND_SIDE_BRIEF;
	if (supply->machine_wide && options->wait &&
	    (options->wait_set || subjects == WHOLE_MACHINE))
		supply->wait.flags |= UNWIND_SIDE_ALL;
}

/* Whether the traced tasks wait until their tables are ready.  @supply may be NULL. */
bool sframe_supply__tasks_wait(const struct sframe_supply *supply)
{
	return supply && !(supply->wait.flags & UNWIND_SIDE_BRIEF);
}

/* Lets tasks wait briefly from now on, whatever the options have said.  @supply may be NULL. */
void sframe_supply__wait_briefly(struct sframe_supply *supply)
{
	struct unwind_side_wait wait = { .patience_ms = TIMEOUT_MS, .flags = UNWIND_SIDE_BRIEF };

	if (supply)
		ioctl(supply->fd, UNWIND_SIDE_IOC_WAIT, &wait);
}

/* Returns how often a walk has waited for @supply, which may be NULL. */
u64 sframe_supply__nr_waits(const struct sframe_supply *supply)
{
	struct unwind_side_status status;

	return supply && !ioctl(supply->fd, UNWIND_SIDE_IOC_STATUS, &status) ? status.waits : 0;
}

/* Returns the log of text that was copied out of its file, or NULL if @supply is NULL. */
struct sframe_moved_log *sframe_supply__moved(struct sframe_supply *supply)
{
	return supply ? &supply->moved : NULL;
}

static void report(const struct sframe_supply *supply)
{
	struct unwind_side_status status;

	if (ioctl(supply->fd, UNWIND_SIDE_IOC_STATUS, &status))
		return;
	if (status.waits)
		pr_info("[ perf: tasks waited %.3f s for side tables, in %llu waits ]\n",
			(double)status.waited_ns / NSEC_PER_SEC, (unsigned long long)status.waits);
	if (status.flags & UNWIND_SIDE_STUCK)
		pr_warning("WARNING: A side table was too long in coming, so tasks stopped waiting for it.\n");
	if (status.unreadable)
		pr_warning("WARNING: %llu files have no side table, since perf may not read them.\n",
			   (unsigned long long)status.unreadable);
}

/*
 * Gives the workers up to FINISH_MS to finish, so that their tables get into the cache.  Tasks can
 * run with only parts of tables, so a short recording may end before any whole table is ready.
 */
static void let_workers_finish(const struct sframe_supply *supply)
{
	struct pollfd reply = { .fd = supply->control, .events = POLLIN };
	struct unwind_side_wait no_wait = { .flags = UNWIND_SIDE_BRIEF };

	ioctl(supply->fd, UNWIND_SIDE_IOC_WAIT, &no_wait);
	if (!sframe_cache__read_only && send(supply->control, "", 1, MSG_NOSIGNAL) == 1)
		poll(&reply, 1, FINISH_MS);
}

/* Reports how long tasks have waited, withdraws the tables and frees @supply, which may be NULL. */
void sframe_supply__stop(struct sframe_supply *supply)
{
	if (!supply)
		return;
	report(supply);

	if (supply->server) {
		let_workers_finish(supply);
		kill(supply->server, SIGKILL);
		/* A hung file system can keep the server from dying, so do not wait for ever. */
		for (int ms = 1000; ms-- && !waitpid(supply->server, NULL, __WALL | WNOHANG);)
			usleep(1000);
		close(supply->control);
	}
	while (supply->nr_files)
		close(supply->files[--supply->nr_files]);
	if (supply->moved.fd >= 0)
		close(supply->moved.fd);
	interp_queue__close();
	close(supply->fd);
	free(supply->files);
	free(supply);
}
