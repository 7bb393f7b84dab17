// SPDX-License-Identifier: GPL-2.0
/* Supplying side tables for the target of perf record, top, trace and the like. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <perf/threadmap.h>

#include "util/accessors.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/interp/interp.h"
#include "util/target.h"
#include "../convert/cache.h"
#include "supply.h"

static bool is_thread_of(pid_t pid, pid_t tid)
{
	/* Signal 0 is not delivered.  It only checks that @tid is a thread of @pid. */
	return pid && (!tgkill(pid, tid, 0) || errno == EPERM);
}

/*
 * Attaches to each process once, and scans it once.  A scan for each thread would take quadratic
 * time, since each thread's stack is a mapping.  @threads lists the threads of a process
 * together, beginning with its leader, which may have exited.
 */
static int attach_running(struct sframe_supply *supply, struct perf_thread_map *threads)
{
	bool warned = false, done = false;
	int err, scan_err = 0;
	pid_t pid = 0;

	for (int i = 0; i < perf_thread_map__nr(threads); i++) {
		pid_t tid = perf_thread_map__pid(threads, i);

		if (!is_thread_of(pid, tid))
			pid = tid;
		else if (done)
			continue;

		err = sframe_supply__attach(supply, tid);
		done = err != -ESRCH;
		if (!err && !scan_err)
			scan_err = sframe_supply__scan(supply, tid);
		if (!err || err == -ESRCH || warned)
			continue;

		warned = true;
		pr_warning("WARNING: No side tables for thread %d: %s.\n", tid, strerror(-err));
		if (err == -EPERM)
			pr_warning("They take the right to debug it. See kernel.yama.ptrace_scope.\n");
	}
	return scan_err;
}

/*
 * Works like sframe_supply__ready(), for a caller that has not opened its events yet.  It then
 * lists the threads of @target again, since more may have started during the wait.
 */
void sframe_supply__ready_for(struct sframe_supply *supply, struct evlist *evlist,
			      struct target *target)
{
	sframe_supply__ready(supply);
	if (supply && target__has_task(target))
		evlist__create_maps(evlist, target);
}

/*
 * Whether all events are clocks or hardware counters.  Such events sample a task throughout its
 * life, so its tables are requested well before it exits or execs.
 */
static bool samples_by_time(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_clock(evsel) && !evsel__is_dummy_event(evsel) &&
		    !evsel->core.is_pmu_core && evsel->core.attr.type != PERF_TYPE_HARDWARE)
			return false;
	}
	return evlist__core(evlist)->nr_entries;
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
	enum subjects subjects = target__has_cpu(target) ? WHOLE_MACHINE :
				 target__has_task(target) ? RUNNING_PROCESSES : OWN_COMMAND;
	pid_t workload = evlist__workload_pid(evlist);
	struct sframe_supply *supply;
	int err;

	if (!options->enabled)
		return NULL;
	sframe_cache__read_only = options->read_only_cache;
	supply = sframe_supply__new(target__has_cpu(target), SFRAME_REQUEST_FLAGS);
	if (supply) {
		interp_queue__open(supply->fd);
		interp_queue__attach(evlist);
		sframe_supply__choose_wait(supply, options, subjects);
		/*
		 * Start quickly only for running processes that are sampled by time.  Other events
		 * may first fire while a task exits, when it cannot wait for a part worker to
		 * start.  And with a machine-wide supplier, the workers would wait for parts of
		 * their own libraries.
		 */
		supply->quick_start = subjects == RUNNING_PROCESSES && options->wait &&
				      !options->wait_set && samples_by_time(evlist);
	}
	err = supply ? sframe_supply__start_server(supply) : -errno;
	if (err) {
		/* EINVAL means that the kernel has no support for side tables. */
		if (err != -EINVAL)
			pr_warning("WARNING: No side tables: %s.\n", strerror(-err));
		sframe_supply__stop(supply);
		return NULL;
	}

	if (target__has_cpu(target)) {
		if (!supply->machine_wide)
			pr_warning("WARNING: Side tables only for the processes that perf may debug.\n"
				   "For all, it takes CAP_PERFMON and CAP_SYS_PTRACE.\n");
		supply->scanned = !sframe_supply__scan_machine(supply);
	} else if (target__has_task(target)) {
		supply->scanned = !attach_running(supply, evlist__core(evlist)->threads);
	} else {
		err = workload > 0 ? sframe_supply__attach(supply, workload) : 0;
		if (err)
			pr_warning("WARNING: No side tables for the command: %s.\n",
				   strerror(-err));
	}
	/*
	 * Unless the events sample by time, have tasks wait for a table as soon as they map the
	 * code.  By default, do not do so when tracing the whole machine, where it would delay
	 * tasks that no event ever samples.
	 */
	if (!samples_by_time(evlist) && (subjects != WHOLE_MACHINE || options->wait_set))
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
 * sframe_supply__expect - have the table of a command made before the command starts
 * @supply: From sframe_supply__start().  May be NULL.
 * @command: The command's name, as for execvp().
 *
 * In a machine-wide recording, tasks wait only briefly for missing tables, so the command's first
 * stacks might be cut short.  In any other recording this function does nothing.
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
