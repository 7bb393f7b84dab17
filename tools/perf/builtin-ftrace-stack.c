// SPDX-License-Identifier: GPL-2.0
/*
 * perf ftrace stack: show events with their kernel and user stacks.
 *
 * The work is done in util/ftrace-stack, in this order: instance.c sets up the tracing,
 * records.c copies the events to memory, join.c finds their stacks, and print.c prints them.
 *
 * Nothing is printed until tracing has stopped.  The stack of a sleeping task can come at any
 * time, and looking up function names would itself cause events.
 */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <api/fs/tracing_path.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <subcmd/pager.h>
#include <subcmd/parse-options.h>
#include <tracefs.h>

#include "util/accessors.h"
#include "util/names/call-site.h"
#include "util/callchain.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/ftrace-stack/command.h"
#include "util/ftrace-stack/instance.h"
#include "util/ftrace-stack/join.h"
#include "util/ftrace-stack/print.h"
#include "util/ftrace-stack/records.h"
#include "util/interp/interp.h"
#include "util/seen-files.h"
#include "util/sframe/sframe.h"
#include "util/srcline.h"
#include "util/symbol.h"
#include "util/target.h"
#include "util/thread_map.h"
#include "util/units.h"

/* The inode number of the initial PID namespace, which the kernel calls PROC_PID_INIT_INO. */
#define INITIAL_PID_NS	0xeffffffcU

/**
 * struct session - one run of the command
 * @instance: The instance to create and trace in, unless @existing is set.
 * @existing: The name of an existing instance to read, from --instance.
 * @target: The tasks or CPUs to trace.
 * @evlist: Has no perf events.  It only holds the thread and CPU maps for @target, and starts the
 *	command to be traced.
 * @side_tables: The options of the supplier of side tables.
 * @srcline: Whether to show source lines and inlined functions.
 * @records: The events that have been read.
 * @trace: Those events, joined to their stacks.
 */
struct session {
	struct ftrace_instance	instance;
	const char		*existing;
	struct target		target;
	struct evlist		*evlist;
	struct sframe_options	side_tables;
	bool			srcline;
	struct ftrace_records	records;
	struct ftrace_trace	trace;
};

static volatile sig_atomic_t done, exec_errno;

static void stop(int sig __maybe_unused)
{
	done = true;
}

static void exec_failed(int sig __maybe_unused, siginfo_t *info, void *context __maybe_unused)
{
	exec_errno = info->si_value.sival_int;
	done = true;
}

static void handle_signals(void (*handler)(int sig))
{
	signal(SIGHUP, handler);
	signal(SIGINT, handler);
	signal(SIGPIPE, handler);
	signal(SIGTERM, handler);
}

static struct ftrace_reader *open_reader(struct session *session, struct tracefs_instance *tracefs)
{
	struct ftrace_reader *reader = ftrace_reader__new(tracefs, &session->records);

	if (!IS_ERR(reader))
		return reader;
	pr_err("Cannot read the instance %s: %s\n", tracefs_instance_get_name(tracefs) ?: ".",
	       strerror(-PTR_ERR(reader)));
	return NULL;
}

/*
 * Reads the last events, frees @reader, and joins the events to their stacks.  @err is the
 * result of the previous ftrace_reader__drain(), if there was one.
 */
static int finish_reading(struct session *session, struct tracefs_instance *tracefs,
			  struct ftrace_reader *reader, int err)
{
	err = err ?: ftrace_reader__drain(reader);
	ftrace_reader__finish(reader);
	if (err == -EFBIG) {
		pr_warning("The trace is too big; only its start is shown.\n");
		err = 0;
	}
	err = err ?: interp_queue__load();
	err = err ?: ftrace_trace__join(&session->trace, tracefs, &session->records);
	if (err)
		pr_err("Cannot read the trace: %s\n", strerror(-err));
	return err;
}

static bool target_is_gone(struct session *session)
{
	struct perf_thread_map *threads = evlist__core(session->evlist)->threads;
	pid_t workload = evlist__workload_pid(session->evlist);

	if (workload > 0)
		return waitpid(workload, NULL, WNOHANG);
	if (!target__has_task(&session->target))
		return false;

	for (int i = 0; i < perf_thread_map__nr(threads); i++) {
		if (!kill(perf_thread_map__pid(threads, i), 0) || errno != ESRCH)
			return false;
	}
	return true;
}

static int trace(struct session *session)
{
	struct ftrace_instance *instance = &session->instance;
	struct ftrace_reader *reader = open_reader(session, instance->tracefs);
	int err;

	if (!reader)
		return -EIO;
	err = ftrace_instance__set_tracing(instance, true);
	if (err) {
		ftrace_reader__finish(reader);
		return err;
	}

	if (evlist__workload_pid(session->evlist) <= 0)
		pr_info("Tracing. Press Ctrl-C to stop and see the stacks.\n");
	else if (!done)
		evlist__start_workload(session->evlist);

	while (!err && !done && !target_is_gone(session)) {
		ftrace_reader__wait(reader);
		err = ftrace_reader__drain(reader);
		err = err ?: interp_queue__load();
	}
	ftrace_instance__set_tracing(instance, false);
	return finish_reading(session, instance->tracefs, reader, err);
}

static int prepare_target(struct session *session, const char **command)
{
	struct target *target = &session->target;
	char message[BUFSIZ];
	int err;

	if (!command && target__none(target))
		target->system_wide = true;
	err = target__validate(target);
	if (err) {
		target__strerror(target, err, message, sizeof(message));
		pr_err("%s\n", message);
		return -EINVAL;
	}

	session->evlist = evlist__new();
	if (!session->evlist)
		return -ENOMEM;
	if (evlist__create_maps(session->evlist, target) < 0) {
		pr_err("There is no such process, thread or CPU.\n");
		return -ESRCH;
	}
	return command ? evlist__prepare_workload(session->evlist, target, command, false,
						  exec_failed) : 0;
}

/*
 * Fails unless perf is in the initial PID namespace.  tracefs takes every pid to be from that
 * namespace, and cannot translate pids from another.
 */
static int check_pid_namespace(void)
{
	struct stat st;

	if (stat("/proc/self/ns/pid", &st) || st.st_ino == INITIAL_PID_NS)
		return 0;
	pr_err("ftrace cannot select tasks from within a PID namespace.\n"
	       "Run this on the host, or use 'perf record --call-graph sframe -e EVENT'.\n");
	return -ENOTSUP;
}

static int record(struct session *session, const char **command)
{
	int err = check_pid_namespace() ?: prepare_target(session, command);
	struct sframe_supply *supply;

	if (err)
		return err;

	handle_signals(stop);
	/*
	 * Function names are looked up after tracing, when a mapped file may have been deleted or
	 * replaced.  So have such files copied into the build ID cache as they are seen.
	 */
	seen_files__start(KEEP_FILES__VOLATILE);
	supply = sframe_supply__start(&session->side_tables, session->evlist, &session->target);
	sframe_supply__ready_for(supply, session->evlist, &session->target);
	err = ftrace_instance__create(&session->instance, &session->target, session->evlist) ?:
	      trace(session);
	ftrace_instance__remove(&session->instance);
	sframe_supply__stop(supply);
	handle_signals(SIG_DFL);

	if (command)
		evlist__cancel_workload(session->evlist);
	if (command && exec_errno) {
		pr_err("Cannot run %s: %s\n", command[0], strerror(exec_errno));
		return -exec_errno;
	}
	return err;
}

static int read_existing(struct session *session)
{
	const char *name = strcmp(session->existing, ".") ? session->existing : NULL;
	struct tracefs_instance *tracefs = NULL;
	struct ftrace_reader *reader;
	int err;

	/* libtracefs copies the name to a buffer of fixed size without checking its length. */
	errno = ENAMETOOLONG;
	if (strlen(session->existing) <= NAME_MAX)
		tracefs = tracefs_instance_alloc(NULL, name);
	if (!tracefs) {
		pr_err("Cannot read the instance %s: %s\n", session->existing, strerror(errno));
		return -ENOENT;
	}
	reader = open_reader(session, tracefs);
	err = reader ? finish_reading(session, tracefs, reader, 0) : -EIO;
	tracefs_instance_free(tracefs);
	return err;
}

static int report(const struct session *session)
{
	int err;

	callchain_param.order = ORDER_CALLEE;
	call_site__show_lines = true;
	addr2line__set_quiet(verbose <= 0);
	sframe_symbols__enable();
	if (symbol__init(NULL))
		return -EINVAL;

	setup_pager();
	err = ftrace_trace__fprintf(&session->trace, session->srcline, stdout);
	fflush(stdout);
	if (err)
		pr_err("Cannot show the trace: %s\n", strerror(-err));
	else if (!session->records.nr)
		pr_warning("There were no events.\n");
	if (session->records.nr_lost)
		pr_warning("%llu records were lost. Use a bigger buffer, or a filter.\n",
			   (unsigned long long)session->records.nr_lost);
	symbol__exit();
	return err;
}

static int check_kernel(void)
{
	/*
	 * Make libtracefs use the same tracefs mount as perf, which the user may have chosen.
	 * The cast is safe, since libtracefs copies the path.
	 */
	if (tracefs_set_tracing_dir((char *)tracing_path_mount()))
		return -ENOMEM;
	if (tracefs_file_exists(NULL, "options/userstacktrace_delay"))
		return 0;
	pr_err("This kernel has no deferred user stacks: it needs CONFIG_UNWIND_USER.\n");
	return -ENOTSUP;
}

static int parse_source(const struct option *opt, const char *arg, int unset __maybe_unused)
{
	struct ftrace_instance *instance = opt->value;

	if (!arg || instance->nr_sources == FTRACE_MAX_SOURCES) {
		pr_err("Give from 1 to %d events, probes and functions.\n", FTRACE_MAX_SOURCES);
		return -1;
	}
	instance->sources[instance->nr_sources++] =
		(struct ftrace_source){ .kind = opt->short_name, .text = arg };
	return 0;
}

static int parse_event_filter(const struct option *opt, const char *arg, int unset __maybe_unused)
{
	struct ftrace_instance *instance = opt->value;
	struct ftrace_source *source = instance->sources + instance->nr_sources;

	if (!instance->nr_sources || (--source)->kind == SOURCE_FUNCTION || source->filter) {
		pr_err("Each --filter must follow its own -e or -P.\n");
		return -1;
	}
	source->filter = arg;
	return 0;
}

static int parse_size(const struct option *opt, const char *arg, int unset __maybe_unused)
{
	static struct parse_tag units[] = {
		{ .tag = 'K', .mult = 1 },
		{ .tag = 'M', .mult = 1 << 10 },
		{ .tag = 'G', .mult = 1 << 20 },
		{}
	};
	unsigned long *kib = opt->value;

	*kib = arg ? parse_tag_value(arg, units) : 0;
	if (*kib && *kib != ULONG_MAX)
		return 0;
	pr_err("The buffer's size must be a number with K, M or G.\n");
	return -1;
}

int cmd_ftrace_stack(int argc, const char **argv)
{
	struct session session = {
		.target = TARGET_INIT,
		.side_tables = SFRAME_OPTIONS_INIT,
		.instance = { .buffer_kib = 4096 },
		.srcline = true,
	};
	const struct option options[] = {
	OPT_CALLBACK(SOURCE_EVENT, "event", &session.instance, "system:name", "Trace an event",
		     parse_source),
	OPT_CALLBACK(SOURCE_PROBE, "probe", &session.instance, "place [args]",
		     "Trace a kprobe or uprobe that exists only for this run", parse_source),
	OPT_CALLBACK(0, "filter", &session.instance, "filter",
		     "Filter the preceding event or probe", parse_event_filter),
	OPT_CALLBACK(SOURCE_FUNCTION, "trace-funcs", &session.instance, "func",
		     "Trace a kernel function", parse_source),
	OPT_STRING(0, "instance", &session.existing, "name",
		   "Take what is in an instance already; '.' is the top level"),
	OPT_STRING('p', "pid", &session.target.pid, "pid", "Trace existing processes"),
	OPT_STRING(0, "tid", &session.target.tid, "tid", "Trace existing threads"),
	OPT_BOOLEAN('a', "all-cpus", &session.target.system_wide, "Trace every task"),
	OPT_STRING('C', "cpu", &session.target.cpu_list, "cpu", "Trace every task on these CPUs"),
	OPT_CALLBACK('m', "buffer-size", &session.instance.buffer_kib, "size",
		     "Size of each CPU's buffer, with K, M or G", parse_size),
	OPT_SFRAME(&session.side_tables),
	OPT_INTERPRETER,
	OPT_BOOLEAN(0, "srcline", &session.srcline,
		    "Show source lines and inlined functions (default)"),
	OPT_BOOLEAN_FLAG(0, "lines", &session.srcline, "Same as --srcline", PARSE_OPT_HIDDEN),
	OPT_BOOLEAN(0, "full-source-path", &srcline_full_filename,
		    "Show the directories of source files"),
	OPT_INCR('v', "verbose", &verbose, "Be more verbose"),
	OPT_END()
	};
	static const char * const usage[] = {
		"perf ftrace stack {-e <event>|-P <probe>|-T <func>}... [<options>] [-- <command>]",
		"perf ftrace stack --instance <name> [<options>]",
		NULL
	};
	int err;

	/*
	 * cmd_ftrace() has installed signal handlers.  Until there is an instance to remove,
	 * let a signal simply end perf.
	 */
	handle_signals(SIG_DFL);

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	if (session.existing && (session.instance.nr_sources || argc ||
				 !target__none(&session.target)))
		usage_with_options_msg(usage, options, "--instance reads a trace and starts none.");
	if (!session.existing && !session.instance.nr_sources)
		usage_with_options_msg(usage, options, "Say what to trace.");

	err = check_kernel();
	if (!err && session.existing)
		err = read_existing(&session);
	else if (!err)
		err = record(&session, argc ? argv : NULL);
	err = err ?: report(&session);

	ftrace_trace__exit(&session.trace);
	ftrace_records__exit(&session.records);
	evlist__put(session.evlist);
	return err ? 1 : 0;
}
