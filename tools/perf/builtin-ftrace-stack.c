// SPDX-License-Identifier: GPL-2.0
/*
 * perf ftrace stack: events with their kernel and user stacks.
 *
 * It traces in an instance of its own, so that nobody else's settings change,
 * except for func_stack_trace, which all instances share.
 * Nothing is printed until tracing has stopped: a sleeping task's stack can come
 * at any time, and looking up names would itself cause events.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <api/fs/tracing_path.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <subcmd/pager.h>
#include <subcmd/parse-options.h>

#include "util/names/call-site.h"
#include "util/callchain.h"
#include "util/cpumap.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/ftrace-buffer.h"
#include "util/ftrace-stack.h"
#include "util/seen-files.h"
#include "util/sframe/sframe.h"
#include "util/srcline.h"
#include "util/symbol.h"
#include "util/target.h"
#include "util/thread_map.h"
#include "util/units.h"

#define MAX_SOURCES	64
#define MAX_NAME	48
/* The kernel's PROC_PID_INIT_INO */
#define INITIAL_PID_NS	0xeffffffcU

/* Something to trace: an -e, --probe or -T option. */
struct source {
	enum { SOURCE_EVENT = 'e', SOURCE_PROBE = 'P', SOURCE_FUNCTION = 'T' } kind;
	const char	*text;
	const char	*filter;
	char		probe[2 * MAX_NAME];	/* "group/name", once that exists */
};

struct session {
	struct source	sources[MAX_SOURCES];
	int		nr_sources;
	struct target	target;
	struct evlist	*evlist;
	struct sframe_options side_tables;
	unsigned long	buffer_kib;
	const char	*instance;
	bool		lines;
	bool		set_func_stack_trace;
	char		name[MAX_NAME];		/* of our instance, and of our probes' group */
	char		dir[PATH_MAX];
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

/* Appends a line.  Truncating dynamic_events would delete everyone's probes. */
static __printf(3, 4) int put(const char *dir, const char *name, const char *fmt, ...)
{
	char path[PATH_MAX], *line;
	int fd, len, err = 0;
	va_list args;

	va_start(args, fmt);
	len = vasprintf(&line, fmt, args);
	va_end(args);
	if (len < 0)
		return -ENOMEM;
	line[len++] = '\n';

	scnprintf(path, sizeof(path), "%s/%s", dir, name);
	fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0 || write(fd, line, len) < 0)
		err = -errno;
	if (fd >= 0)
		close(fd);
	free(line);
	return err;
}

/* For a setting that is no fault of the user's if it fails. */
static int set(const struct session *session, const char *name, const char *value)
{
	int err = put(session->dir, name, "%s", value);

	if (err)
		pr_err("Cannot write '%s' to %s/%s: %s\n", value, session->dir, name,
		       strerror(-err));
	return err;
}

/* Shows the last entry of an error_log, if it is about @text. */
static void explain(const char *dir, const char *text)
{
	char *log = ftrace__read_file(dir, "error_log");
	const char *last = log, *next;

	while (last && (next = strstr(last, "\n[")))
		last = next + 1;
	if (last && strstr(last, text))
		pr_err("%s", strchr(last, ']') ? strchr(last, ']') + 2 : last);
	free(log);
}

/* Names it after its function or file, so that the output says which it is. */
static int add_probe(struct session *session, struct source *source)
{
	const char *place = skip_spaces(source->text);
	size_t len = strcspn(place, " \t");
	const char *slash = memrchr(place, '/', len);
	char name[MAX_NAME], probe[sizeof(source->probe)];
	int err;

	/* The kernel would run each line, and we would not know what to remove. */
	if (strchr(place, '\n')) {
		pr_err("A probe must be on one line.\n");
		return -EINVAL;
	}

	if (slash)
		place = slash + 1;
	len = min_t(size_t, strcspn(place, " \t"), MAX_NAME - 8);
	scnprintf(name, sizeof(name), "%s%.*s_%d", isalpha(*place) ? "" : "_", (int)len, place,
		  (int)(source - session->sources));
	for (char *c = name; *c; c++)
		*c = isalnum(*c) ? *c : '_';
	scnprintf(probe, sizeof(probe), "%s/%s", session->name, name);

	err = put(tracing_path_mount(), "dynamic_events", "p:%s %s", probe, source->text);
	if (err) {
		pr_err("Cannot add the probe '%s': %s\n", source->text, strerror(-err));
		explain(tracing_path_mount(), probe);
		return err;
	}
	strlcpy(source->probe, probe, sizeof(source->probe));
	return 0;
}

static int enable_event(struct session *session, const struct source *source, const char *name)
{
	char event[NAME_MAX], file[PATH_MAX], *separator;
	int err;

	strlcpy(event, name, sizeof(event));
	separator = strpbrk(event, ":/");

	if (source->filter) {
		if (separator)
			*separator = '/';
		scnprintf(file, sizeof(file), "events/%s/filter", event);
		err = put(session->dir, file, "%s", source->filter);
		if (err == -ENOENT) {
			pr_err("There is no event '%s'. With a filter, give one system:name.\n",
			       name);
			return err;
		} else if (err) {
			pr_err("Cannot use the filter '%s': %s\n", source->filter, strerror(-err));
			explain(session->dir, source->filter);
			return err;
		}
	}

	if (separator)
		*separator = ':';
	err = put(session->dir, "set_event", "%s", event);
	if (err)
		pr_err("Cannot enable the event '%s'. See 'perf list tracepoint'.\n", name);
	return err;
}

static int trace_functions(struct session *session)
{
	char *was = ftrace__read_file(session->dir, "options/func_stack_trace");

	session->set_func_stack_trace |= was && *was == '0';
	free(was);
	return set(session, "current_tracer", "function") ?:
	       set(session, "trace_options", "func_stack_trace");
}

static int add_source(struct session *session, struct source *source)
{
	if (source->kind == SOURCE_EVENT)
		return enable_event(session, source, source->text);
	if (source->kind == SOURCE_PROBE)
		return add_probe(session, source) ?: enable_event(session, source, source->probe);

	/* A stack for every function, which is what no filter means, can stall the machine. */
	if (!*skip_spaces(source->text) || strpbrk(source->text, "!#") ||
	    (strchr(source->text, ':') && !strstr(source->text, ":mod:")) ||
	    put(session->dir, "set_ftrace_filter", "%s", source->text)) {
		pr_err("Cannot trace the function '%s'. See 'perf ftrace --funcs'.\n",
		       source->text);
		return -EINVAL;
	}
	return trace_functions(session);
}

/* If not, the kernel need not have the function tracer. */
static bool traces_functions(const struct session *session)
{
	for (int i = 0; i < session->nr_sources; i++) {
		if (session->sources[i].kind == SOURCE_FUNCTION)
			return true;
	}
	return false;
}

static int set_pid(const struct session *session, const char *which, pid_t pid)
{
	char name[32], value[16];

	scnprintf(value, sizeof(value), "%d", pid);
	scnprintf(name, sizeof(name), "set_event_%s", which);
	if (set(session, name, value))
		return -EINVAL;
	scnprintf(name, sizeof(name), "set_ftrace_%s", which);
	return traces_functions(session) ? set(session, name, value) : 0;
}

static int set_target(struct session *session)
{
	struct perf_thread_map *threads = session->evlist->core.threads;
	struct perf_cpu_map *cpus = session->evlist->core.user_requested_cpus;
	char mask[MAX_NR_CPUS / 2];
	int err = 0;

	if (session->target.cpu_list) {
		cpu_map__snprint_mask(cpus, mask, sizeof(mask));
		err = set(session, "tracing_cpumask", mask);
	}
	/* Reading the trace must not add to it. */
	if (target__has_cpu(&session->target))
		return err ?: set_pid(session, "notrace_pid", getpid());

	for (int i = 0; !err && i < perf_thread_map__nr(threads); i++)
		err = set_pid(session, "pid", perf_thread_map__pid(threads, i));
	if (!err && traces_functions(session))
		err = set(session, "trace_options", "function-fork");
	return err ?: set(session, "trace_options", "event-fork");
}

static int configure(struct session *session)
{
	/* The last one keeps what is lost in whole pages, which the reader can see. */
	static const char * const options[] = {
		"stacktrace", "userstacktrace_delay", "sym-userobj", "overwrite",
	};
	char kib[24];
	int err;

	scnprintf(kib, sizeof(kib), "%lu", session->buffer_kib);
	/* A clock that all CPUs share keeps a migrating task's records in order. */
	err = set(session, "tracing_on", "0") ?: set(session, "trace_clock", "mono") ?:
	      set(session, "buffer_size_kb", kib) ?: set_target(session);
	for (size_t i = 0; !err && i < ARRAY_SIZE(options); i++)
		err = set(session, "trace_options", options[i]);
	for (int i = 0; !err && i < session->nr_sources; i++)
		err = add_source(session, &session->sources[i]);
	return err;
}

static void remove_instance(struct session *session)
{
	if (session->set_func_stack_trace)
		set(session, "options/func_stack_trace", "0");
	if (rmdir(session->dir))
		pr_err("Cannot remove %s: %s\n", session->dir, strerror(errno));

	for (int i = 0; i < session->nr_sources; i++) {
		const char *probe = session->sources[i].probe;

		if (*probe && put(tracing_path_mount(), "dynamic_events", "-:%s", probe))
			pr_err("Cannot remove the probe %s\n", probe);
	}
}

static int open_buffer(struct session *session, struct ftrace_buffer *buffer)
{
	int err = ftrace_buffer__open(buffer, session->dir);

	if (err)
		pr_err("Cannot read the instance %s: %s\n", session->dir, strerror(-err));
	return err;
}

/* Takes the last events, unless an earlier drain gave @err. */
static int finish_buffer(struct ftrace_buffer *buffer, int err)
{
	err = err ?: ftrace_buffer__drain(buffer);
	if (err == -EFBIG) {
		pr_warning("The trace is too big; only its start is shown.\n");
		err = 0;
	}
	err = err ?: ftrace_buffer__finish(buffer);
	if (err)
		pr_err("Cannot read the trace: %s\n", strerror(-err));
	return err;
}

static bool target_is_gone(struct session *session)
{
	struct perf_thread_map *threads = session->evlist->core.threads;
	pid_t workload = session->evlist->workload.pid;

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

static int trace(struct session *session, struct ftrace_buffer *buffer)
{
	int err = configure(session) ?: open_buffer(session, buffer) ?:
		  set(session, "tracing_on", "1");

	if (err)
		return err;
	if (session->evlist->workload.pid <= 0)
		pr_info("Tracing. Press Ctrl-C to stop and see the stacks.\n");
	else if (!done)
		evlist__start_workload(session->evlist);

	while (!err && !done && !target_is_gone(session)) {
		ftrace_buffer__wait(buffer);
		err = ftrace_buffer__drain(buffer);
	}
	set(session, "tracing_on", "0");
	return finish_buffer(buffer, err);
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

/* tracefs takes any pid for one of the initial namespace, and has no way to translate it. */
static int check_pid_namespace(void)
{
	struct stat st;

	if (stat("/proc/self/ns/pid", &st) || st.st_ino == INITIAL_PID_NS)
		return 0;
	pr_err("ftrace cannot select tasks from within a PID namespace.\n"
	       "Run this on the host, or use 'perf record --call-graph sframe -e EVENT'.\n");
	return -ENOTSUP;
}

static int record(struct session *session, struct ftrace_buffer *buffer, const char **command)
{
	int err = check_pid_namespace() ?: prepare_target(session, command);
	struct sframe_supply *supply;

	if (err)
		return err;

	scnprintf(session->name, sizeof(session->name), "perf_%d", getpid());
	scnprintf(session->dir, sizeof(session->dir), "%s/instances/%s", tracing_path_mount(),
		  session->name);
	handle_signals(stop);
	/* Names are looked up at the end, when a file may have gone. */
	seen_files__start(KEEP_FILES__VOLATILE);
	supply = sframe_supply__start(&session->side_tables, session->evlist, &session->target);
	sframe_supply__ready_for(supply, session->evlist, &session->target);
	if (mkdir(session->dir, 0700)) {
		err = -errno;
		pr_err("Cannot make %s: %s\n", session->dir, strerror(-err));
	} else {
		err = trace(session, buffer);
		ftrace_buffer__stop(buffer);
		remove_instance(session);
	}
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

static int extract(struct session *session, struct ftrace_buffer *buffer)
{
	if (!strcmp(session->instance, "."))
		strlcpy(session->dir, tracing_path_mount(), sizeof(session->dir));
	else
		scnprintf(session->dir, sizeof(session->dir), "%s/instances/%s",
			  tracing_path_mount(), session->instance);
	return open_buffer(session, buffer) ?: finish_buffer(buffer, 0);
}

static int report(const struct session *session, const struct ftrace_buffer *buffer)
{
	int err;

	callchain_param.order = ORDER_CALLEE;
	call_site__show_lines = true;
	symbol_conf.disable_add2line_warn = verbose <= 0;
	sframe_symbols__enable();
	if (symbol__init(NULL))
		return -EINVAL;

	setup_pager();
	err = ftrace_stacks__fprintf(buffer, session->lines, stdout);
	fflush(stdout);
	if (err)
		pr_err("Cannot show the trace: %s\n", strerror(-err));
	else if (!buffer->nr_records)
		pr_warning("There were no events.\n");
	if (buffer->nr_lost)
		pr_warning("%llu records were lost. Use a bigger buffer, or a filter.\n",
			   (unsigned long long)buffer->nr_lost);
	symbol__exit();
	return err;
}

static int check_kernel(void)
{
	char path[PATH_MAX];

	scnprintf(path, sizeof(path), "%s/options/userstacktrace_delay", tracing_path_mount());
	if (!access(path, F_OK))
		return 0;
	pr_err("This kernel has no deferred user stacks: it needs CONFIG_UNWIND_USER.\n");
	return -ENOTSUP;
}

static int parse_source(const struct option *opt, const char *arg, int unset __maybe_unused)
{
	struct session *session = opt->value;

	if (!arg || session->nr_sources == MAX_SOURCES) {
		pr_err("Give from 1 to %d events, probes and functions.\n", MAX_SOURCES);
		return -1;
	}
	session->sources[session->nr_sources++] =
		(struct source){ .kind = opt->short_name, .text = arg };
	return 0;
}

static int parse_event_filter(const struct option *opt, const char *arg, int unset __maybe_unused)
{
	struct session *session = opt->value;
	struct source *source = session->sources + session->nr_sources;

	if (!session->nr_sources || (--source)->kind == SOURCE_FUNCTION || source->filter) {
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
		.target = { .uid = UINT_MAX },
		.side_tables = SFRAME_OPTIONS_INIT,
		.buffer_kib = 4096,
		.lines = true,
	};
	const struct option options[] = {
	OPT_CALLBACK(SOURCE_EVENT, "event", &session, "system:name", "Trace an event",
		     parse_source),
	OPT_CALLBACK(SOURCE_PROBE, "probe", &session, "place [args]",
		     "Trace a kprobe or uprobe that exists only for this run", parse_source),
	OPT_CALLBACK(0, "filter", &session, "filter", "Filter the preceding event or probe",
		     parse_event_filter),
	OPT_CALLBACK(SOURCE_FUNCTION, "trace-funcs", &session, "func", "Trace a kernel function",
		     parse_source),
	OPT_STRING(0, "instance", &session.instance, "name",
		   "Take what is in an instance already; '.' is the top level"),
	OPT_STRING('p', "pid", &session.target.pid, "pid", "Trace existing processes"),
	OPT_STRING(0, "tid", &session.target.tid, "tid", "Trace existing threads"),
	OPT_BOOLEAN('a', "all-cpus", &session.target.system_wide, "Trace every task"),
	OPT_STRING('C', "cpu", &session.target.cpu_list, "cpu", "Trace every task on these CPUs"),
	OPT_CALLBACK('m', "buffer-size", &session.buffer_kib, "size",
		     "Size of each CPU's buffer, with K, M or G", parse_size),
	OPT_SFRAME(&session.side_tables),
	OPT_BOOLEAN(0, "srcline", &session.lines,
		    "Show source lines and inlined functions (default)"),
	OPT_BOOLEAN_FLAG(0, "lines", &session.lines, "Same as --srcline", PARSE_OPT_HIDDEN),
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
	struct ftrace_buffer buffer = {};
	int err;

	/* Undo what 'perf ftrace' did: until there is an instance, a signal can just end us. */
	handle_signals(SIG_DFL);

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	if (session.instance && (session.nr_sources || argc || !target__none(&session.target)))
		usage_with_options_msg(usage, options, "--instance reads a trace and starts none.");
	if (!session.instance && !session.nr_sources)
		usage_with_options_msg(usage, options, "Say what to trace.");

	err = check_kernel();
	if (!err && session.instance)
		err = extract(&session, &buffer);
	else if (!err)
		err = record(&session, &buffer, argc ? argv : NULL);
	err = err ?: report(&session, &buffer);

	ftrace_buffer__close(&buffer);
	evlist__delete(session.evlist);
	return err ? 1 : 0;
}
