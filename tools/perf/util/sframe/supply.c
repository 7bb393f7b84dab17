// SPDX-License-Identifier: GPL-2.0
/* Keeps the kernel supplied with side tables, for as long as a command traces. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <perf/threadmap.h>

#include "util/debug.h"
#include "util/escape.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/target.h"
#include "util/time-utils.h"
#include "moved.h"

#ifndef PR_SUPPLY_SFRAME
#define PR_SUPPLY_SFRAME	0x53465253
#endif

/* The longest that a task waits for us if we are stopped. */
#define PATIENCE_MS	5000
/* The longest that tracing waits for the tables of what is running, which is anyone's. */
#define START_SECONDS	120
#define SERVER_STACK	(8 << 20)
#define REQUEST_FLAGS	(UNWIND_SIDE_REQUESTS | UNWIND_SIDE_RANGES)

/**
 * struct sframe_supply - a supplier, and the process that answers for it
 * @fd: The supplier.
 * @machine_wide: It serves every process.
 * @server: That process, or 0.
 * @control: A socket to it.
 * @moved: What its workers have found of code that was moved.
 * @started: When it was, by rdclock().
 * @scanned: It has been asked for all the files that were mapped then.
 * @wait: How tasks are to wait.
 * @files: Held open, since the kernel drops the table of a file that it evicts.
 * @nr_files: How many.
 */
struct sframe_supply {
	int	fd;
	bool	machine_wide;
	pid_t	server;
	int	control;
	struct sframe_moved_log moved;
	u64	started;
	bool	scanned;
	struct unwind_side_wait wait;
	int	*files;
	int	nr_files;
};

/* Without the right to serve the machine, makes one that serves what it is attached to. */
static struct sframe_supply *sframe_supply__new(bool machine_wide, unsigned long flags)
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
	/* The kernel may be older than ranges. */
	return errno == EINVAL && flags & UNWIND_SIDE_RANGES ?
	       sframe_supply__new(machine_wide, flags & ~UNWIND_SIDE_RANGES) : NULL;
}

/* @control has our end of the socket, and then the server's. */
struct server_args {
	int	supplier;
	int	control[2];
	int	moved_log;
	bool	polite;
};

static int serve(void *arg)
{
	const struct server_args *args = arg;

	/* It must not keep a pipe open, such as the one that holds back the workload. */
	close(args->control[0]);
	sframe_close_all_but(args->supplier, args->control[1], args->moved_log, STDERR_FILENO);
	sframe_server__run(args->supplier, args->control[1], args->moved_log, args->polite);
}

/* Perf must have no other threads yet, and its handler for SIGCHLD in place. */
static int start_server(struct sframe_supply *supply)
{
	struct server_args args = { supply->fd, .polite = supply->wait.flags & UNWIND_SIDE_BRIEF };
	char *stack = malloc(SERVER_STACK);
	struct sigaction on_child;
	int err = 0;

	args.moved_log = sframe_moved_log__open(&supply->moved);
	if (!stack || args.moved_log < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, args.control)) {
		free(stack);
		return -errno;
	}

	/* Perf takes any SIGCHLD for the end of its workload, so the server must cause none. */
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

/* Waits for the answers to the requests so far.  A signal makes it fail. */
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

/* Asks for the tables of what a process has mapped.  One that has gone is no error. */
static int scan(struct sframe_supply *supply, pid_t tid)
{
	int err = 0;

	while (!err && ioctl(supply->fd, UNWIND_SIDE_IOC_SCAN, tid) && errno == EAGAIN)
		err = catch_up(supply);
	return err;
}

static int attach(struct sframe_supply *supply, pid_t tid)
{
	return ioctl(supply->fd, UNWIND_SIDE_IOC_ATTACH, tid) ? -errno : 0;
}

/* Without the right to serve the machine, this takes on each process that it may debug. */
static int scan_machine(struct sframe_supply *supply)
{
	DIR *dir = opendir("/proc");
	struct dirent *entry;
	int err = 0;

	while (!err && dir && (entry = readdir(dir))) {
		pid_t pid = atoi(entry->d_name);

		if (pid > 0 && (supply->machine_wide ||
				(pid != supply->server && !attach(supply, pid))))
			err = scan(supply, pid);
	}
	if (dir)
		closedir(dir);
	return err;
}

static int attach_running(struct sframe_supply *supply, struct perf_thread_map *threads)
{
	bool warned = false;
	int scan_err = 0;

	for (int i = 0; i < perf_thread_map__nr(threads); i++) {
		pid_t tid = perf_thread_map__pid(threads, i);
		int err = attach(supply, tid);

		if (!err && !scan_err)
			scan_err = scan(supply, tid);
		if (!err || err == -ESRCH || warned)
			continue;

		warned = true;
		pr_warning("WARNING: No side tables for thread %d: %s.\n", tid, strerror(-err));
		if (err == -EPERM)
			pr_warning("They take the right to debug it. See kernel.yama.ptrace_scope.\n");
	}
	return scan_err;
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
	/* Only now that its own files have tables, or the server could wait for itself. */
	if (supply)
		ioctl(supply->fd, UNWIND_SIDE_IOC_WAIT, &supply->wait);
}

/* The same, before any event is opened.  Lists @target's threads again: more may have started. */
void sframe_supply__ready_for(struct sframe_supply *supply, struct evlist *evlist,
			      struct target *target)
{
	sframe_supply__ready(supply);
	if (supply && target__has_task(target))
		evlist__create_maps(evlist, target);
}

/* Whose tasks are traced */
enum subjects { OWN_COMMAND, RUNNING_PROCESSES, WHOLE_MACHINE };

/* Only a command that perf has started waits for long, unless the user says so. */
static void choose_wait(struct sframe_supply *supply, const struct sframe_options *options,
			enum subjects subjects)
{
	bool patient = options->wait && (options->wait_set || subjects == OWN_COMMAND);

	if (patient || (options->wait && subjects == RUNNING_PROCESSES))
		supply->wait.patience_ms = PATIENCE_MS;
	if (!patient)
		supply->wait.flags = UNWIND_SIDE_BRIEF;
	else if (supply->machine_wide && options->wait_set)
		supply->wait.flags = UNWIND_SIDE_ALL;
}

/* Whether those that it serves wait until their tables are ready.  @supply may be NULL. */
bool sframe_supply__tasks_wait(const struct sframe_supply *supply)
{
	return supply && !(supply->wait.flags & UNWIND_SIDE_BRIEF);
}

/* Then a task is sampled all along, and meets its files before it exits or execs. */
static bool samples_by_time(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_clock(evsel) && !evsel__is_dummy_event(evsel) &&
		    !evsel->core.is_pmu_core && evsel->core.attr.type != PERF_TYPE_HARDWARE)
			return false;
	}
	return evlist->core.nr_entries;
}

/**
 * sframe_supply__start - supply tables for what is about to be traced
 * @options: The user's choices.
 * @evlist: Has the target's threads, and the workload if any, which must not run yet.
 * @target: What is traced.
 *
 * Tracing can do without side tables, so this only warns of a failure.  The
 * tables are made in the background, until sframe_supply__ready().
 *
 * Return: What to pass to sframe_supply__stop(), which may be NULL.
 */
struct sframe_supply *sframe_supply__start(const struct sframe_options *options,
					   struct evlist *evlist, struct target *target)
{
	pid_t workload = evlist->workload.pid;
	struct sframe_supply *supply;
	int err;

	if (!options->enabled)
		return NULL;
	sframe_cache__read_only = options->read_only_cache;
	supply = sframe_supply__new(target__has_cpu(target), REQUEST_FLAGS);
	if (supply)
		choose_wait(supply, options, target__has_cpu(target) ? WHOLE_MACHINE :
					     target__has_task(target) ? RUNNING_PROCESSES :
									OWN_COMMAND);
	err = supply ? start_server(supply) : -errno;
	if (err) {
		/* A kernel that can defer only frame pointer walks, presumably. */
		if (err != -EINVAL)
			pr_warning("WARNING: No side tables: %s.\n", strerror(-err));
		sframe_supply__stop(supply);
		return NULL;
	}

	if (target__has_cpu(target)) {
		if (!supply->machine_wide)
			pr_warning("WARNING: Side tables only for the processes that perf may debug.\n"
				   "For all, it takes CAP_PERFMON and CAP_SYS_PTRACE.\n");
		supply->scanned = !scan_machine(supply);
	} else if (target__has_task(target)) {
		supply->scanned = !attach_running(supply, evlist->core.threads);
	} else {
		err = workload > 0 ? attach(supply, workload) : 0;
		if (err)
			pr_warning("WARNING: No side tables for the command: %s.\n",
				   strerror(-err));
	}
	if (!samples_by_time(evlist))
		supply->wait.flags |= UNWIND_SIDE_EARLY;
	return supply;
}

/* Opens the program that execvp() would run. */
static int open_command(const char *name)
{
	const char *dir = strchr(name, '/') ? NULL : getenv("PATH");
	const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
	char path[PATH_MAX];

	while (dir && *dir) {
		int len = strcspn(dir, ":");

		scnprintf(path, sizeof(path), "%.*s/%s", len ?: 1, len ? dir : ".", name);
		if (!access(path, X_OK))
			return open(path, flags);
		dir += len + !!dir[len];
	}
	return open(name, flags);
}

/**
 * sframe_supply__expect - have the table of a command made before it starts
 * @supply: From sframe_supply__start().  May be NULL.
 * @command: As for execvp().
 *
 * For a machine-wide recording, in which the command does not wait for it.
 */
void sframe_supply__expect(struct sframe_supply *supply, const char *command)
{
	int fd = supply && supply->machine_wide ? open_command(command) : -1;
	void *code;

	if (fd < 0)
		return;
	/* The kernel asks for the table of any code that is mapped. */
	code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (code != MAP_FAILED)
		munmap(code, 1);
	close(fd);
}

static int load_file(struct sframe_supply *supply, const char *path)
{
	struct unwind_side_claim claim = { .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) };

	if (claim.fd < 0)
		return -errno;
	supply->files[supply->nr_files++] = claim.fd;
	if (ioctl(supply->fd, UNWIND_SIDE_IOC_CLAIM, &claim))
		return errno == EEXIST ? 0 : errno == EINVAL ? -ENOEXEC : -errno;
	return sframe_answer(supply->fd, &claim);
}

static int load_files(struct sframe_supply *supply, const char **paths, int nr_paths)
{
	supply->files = calloc(nr_paths, sizeof(*supply->files));
	if (!supply->files)
		return -ENOMEM;

	for (int i = 0; i < nr_paths; i++) {
		int err = load_file(supply, paths[i]);

		if (err) {
			fputs_escaped(paths[i], stderr);
			fprintf(stderr, ": %s\n", sframe_strerror(err));
			return err;
		}
	}
	return 0;
}

static int load_everything(struct sframe_supply *supply, const struct sframe_options *options)
{
	int err;

	choose_wait(supply, options, OWN_COMMAND);
	err = start_server(supply);
	if (err) {
		pr_err("Cannot start a process: %s\n", strerror(-err));
		return err;
	}
	supply->scanned = supply->machine_wide && !scan_machine(supply);
	/* The tracer may be a BPF helper, whose walk cannot wait. */
	supply->wait.flags |= UNWIND_SIDE_EARLY;
	sframe_supply__ready(supply);
	return 0;
}

/**
 * sframe_supply__load - supply tables for other tracers
 * @options: The user's choices.
 * @command: A child that does not run yet.  It and its descendants are served, and
 *	with CAP_PERFMON and CAP_SYS_PTRACE so is every other process.
 * @paths: The only files to supply tables for.
 * @nr_paths: How many.  With 0, tables are supplied for any file.
 *
 * Return: What to pass to sframe_supply__stop(), or NULL after an error message.
 */
struct sframe_supply *sframe_supply__load(const struct sframe_options *options, pid_t command,
					  const char **paths, int nr_paths)
{
	struct sframe_supply *supply;
	int err;

	supply = sframe_supply__new(true, nr_paths ? 0 : REQUEST_FLAGS);
	if (!supply) {
		pr_err("Cannot supply side tables: %s\n",
		       errno == EINVAL ? "this kernel lacks CONFIG_UNWIND_USER" : strerror(errno));
		return NULL;
	}

	/* Attached or not, a machine-wide supplier serves it.  This only lets it wait. */
	err = attach(supply, command);
	if (err && !supply->machine_wide)
		pr_err("Cannot supply side tables to the command: %s\n", strerror(-err));
	else
		err = nr_paths ? load_files(supply, paths, nr_paths) :
				 load_everything(supply, options);
	if (!err)
		return supply;
	sframe_supply__stop(supply);
	return NULL;
}

/* Where to learn of code that has been copied out of its file.  NULL if @supply is. */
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

/* Says how long tasks have waited, and takes the tables away.  @supply may be NULL. */
void sframe_supply__stop(struct sframe_supply *supply)
{
	if (!supply)
		return;
	report(supply);

	if (supply->server) {
		kill(supply->server, SIGKILL);
		/* A file system can keep it from dying, and must not cost perf its recording. */
		for (int ms = 1000; ms-- && !waitpid(supply->server, NULL, __WALL | WNOHANG);)
			usleep(1000);
		close(supply->control);
	}
	while (supply->nr_files)
		close(supply->files[--supply->nr_files]);
	if (supply->moved.fd >= 0)
		close(supply->moved.fd);
	close(supply->fd);
	free(supply->files);
	free(supply);
}
