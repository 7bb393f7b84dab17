// SPDX-License-Identifier: GPL-2.0
/*
 * Creates, configures and removes the ftrace instance of 'perf ftrace stack'.
 *
 * With an instance of its own, perf changes nobody else's settings.  The one exception is the
 * option func_stack_trace, which all instances share.
 *
 * The user gives events, probes and functions in the kernel's own syntax, so these are written
 * to the control files as they are.  libtracefs's helpers for them take regular expressions in
 * place of globs, and cannot express every uprobe, such as one with a reference counter.
 */
#include "instance.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <tracefs.h>

#include "util/accessors.h"
#include "util/cpumap.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/interp/interp.h"
#include "util/target.h"
#include "util/thread_map.h"

/*
 * Appends a line to a control file of @tracefs, or of the top level if that is NULL.  Without
 * the newline, set_ftrace_filter would parse the line only on close, and report no error.
 */
static __printf(3, 4) int append(struct tracefs_instance *tracefs, const char *file,
				 const char *fmt, ...)
{
	char *text, *line;
	va_list args;
	int err;

	va_start(args, fmt);
	err = vasprintf(&text, fmt, args);
	va_end(args);
	if (err < 0)
		return -ENOMEM;
	err = asprintf(&line, "%s\n", text);
	free(text);
	if (err < 0)
		return -ENOMEM;

	err = tracefs_instance_file_append(tracefs, file, line) < 0 ? -errno : 0;
	free(line);
	return err;
}

/* Reports a failure to change @setting.  @ret is negative on failure, with the cause in errno. */
static int check(int ret, const char *setting)
{
	int err = errno ?: EINVAL;

	if (ret >= 0)
		return 0;
	pr_err("Cannot set ftrace's %s: %s\n", setting, strerror(err));
	return -err;
}

static int set_file(const struct ftrace_instance *instance, const char *file, const char *value)
{
	return check(tracefs_instance_file_append(instance->tracefs, file, value), file);
}

static int set_option(const struct ftrace_instance *instance, enum tracefs_option_id id)
{
	return check(tracefs_option_enable(instance->tracefs, id), tracefs_option_name(id));
}

/*
 * Shows the last entry of the error log, if that entry quotes @text.  tracefs_error_last() cuts
 * an entry short if the quoted command has a '^' in it.
 */
static void explain(struct tracefs_instance *tracefs, const char *text)
{
	char *log = tracefs_error_all(tracefs);
	const char *last = log, *next;

	while (last && (next = strstr(last, "\n[")))
		last = next + 1;
	if (last && strstr(last, text))
		pr_err("%s", strchr(last, ']') ? strchr(last, ']') + 2 : last);
	free(log);
}

/*
 * Creates the probe for @source.  It is named after its function or file, so that the reader of the
 * output can distinguish the probes.
 */
static int add_probe(struct ftrace_instance *instance, struct ftrace_source *source)
{
	const char *group = tracefs_instance_get_name(instance->tracefs);
	const char *place = skip_spaces(source->text);
	size_t len = strcspn(place, " \t");
	const char *slash = memrchr(place, '/', len);
	char name[FTRACE_MAX_NAME], probe[sizeof(source->probe)];
	int err;

	/* A second line could define a second probe, which perf would not know to remove. */
	if (strchr(place, '\n')) {
		pr_err("A probe must be on one line.\n");
		return -EINVAL;
	}

	if (slash)
		place = slash + 1;
	len = min_t(size_t, strcspn(place, " \t"), FTRACE_MAX_NAME - 8);
	scnprintf(name, sizeof(name), "%s%.*s_%d", isalpha(*place) ? "" : "_", (int)len, place,
		  (int)(source - instance->sources));
	for (char *c = name; *c; c++)
		*c = isalnum(*c) ? *c : '_';
	scnprintf(probe, sizeof(probe), "%s/%s", group, name);

	err = append(NULL, "dynamic_events", "p:%s %s", probe, source->text);
	if (err) {
		pr_err("Cannot add the probe '%s': %s\n", source->text, strerror(-err));
		explain(NULL, probe);
		return err;
	}
	strlcpy(source->probe, probe, sizeof(source->probe));
	return 0;
}

static int enable_event(struct ftrace_instance *instance, const struct ftrace_source *source,
			const char *name)
{
	char event[NAME_MAX], file[PATH_MAX], *separator;
	int err;

	strlcpy(event, name, sizeof(event));
	separator = strpbrk(event, ":/");

	if (source->filter) {
		if (separator)
			*separator = '/';
		scnprintf(file, sizeof(file), "events/%s/filter", event);
		err = append(instance->tracefs, file, "%s", source->filter);
		if (err == -ENOENT) {
			pr_err("There is no event '%s'. With a filter, give one system:name.\n",
			       name);
			return err;
		} else if (err) {
			pr_err("Cannot use the filter '%s': %s\n", source->filter, strerror(-err));
			explain(instance->tracefs, source->filter);
			return err;
		}
	}

	if (separator)
		*separator = ':';
	err = append(instance->tracefs, "set_event", "%s", event);
	if (err)
		pr_err("Cannot enable the event '%s'. See 'perf list tracepoint'.\n", name);
	return err;
}

static int trace_functions(struct ftrace_instance *instance)
{
	if (!tracefs_option_is_enabled(instance->tracefs, TRACEFS_OPTION_FUNC_STACKTRACE))
		instance->reset_func_stack_trace = true;
	return check(tracefs_tracer_set(instance->tracefs, TRACEFS_TRACER_FUNCTION), "tracer") ?:
	       set_option(instance, TRACEFS_OPTION_FUNC_STACKTRACE);
}

static int add_source(struct ftrace_instance *instance, struct ftrace_source *source)
{
	if (source->kind == SOURCE_EVENT)
		return enable_event(instance, source, source->text);
	if (source->kind == SOURCE_PROBE)
		return add_probe(instance, source) ?: enable_event(instance, source, source->probe);

	/*
	 * Refuse any pattern that could leave the filter empty: a blank, a negation, a comment
	 * or a command.  An empty filter means a stack for every function, which can stall the
	 * machine.
	 */
	if (!*skip_spaces(source->text) || strpbrk(source->text, "!#") ||
	    (strchr(source->text, ':') && !strstr(source->text, ":mod:")) ||
	    append(instance->tracefs, "set_ftrace_filter", "%s", source->text)) {
		pr_err("Cannot trace the function '%s'. See 'perf ftrace --funcs'.\n",
		       source->text);
		return -EINVAL;
	}
	return trace_functions(instance);
}

/*
 * Whether any source is a function (-T).  Only then may perf touch the function tracer's files,
 * since the kernel may lack that tracer.
 */
static bool traces_functions(const struct ftrace_instance *instance)
{
	for (int i = 0; i < instance->nr_sources; i++) {
		if (instance->sources[i].kind == SOURCE_FUNCTION)
			return true;
	}
	return false;
}

static int set_pid(const struct ftrace_instance *instance, const char *which, pid_t pid)
{
	char name[32], value[16];

	scnprintf(value, sizeof(value), "%d\n", pid);
	scnprintf(name, sizeof(name), "set_event_%s", which);
	if (set_file(instance, name, value))
		return -EINVAL;
	scnprintf(name, sizeof(name), "set_ftrace_%s", which);
	return traces_functions(instance) ? set_file(instance, name, value) : 0;
}

static int set_target(struct ftrace_instance *instance, struct target *target,
		      struct evlist *evlist)
{
	struct perf_thread_map *threads = evlist__core(evlist)->threads;
	char mask[MAX_NR_CPUS / 2];
	int err = 0;

	if (target->cpu_list) {
		cpu_map__snprint_mask(evlist__core(evlist)->user_requested_cpus, mask,
				      sizeof(mask));
		err = check(tracefs_instance_set_affinity_raw(instance->tracefs, mask), "CPUs");
	}
	/* Leave perf itself out, or reading the trace would add events to it without end. */
	if (target__has_cpu(target))
		return err ?: set_pid(instance, "notrace_pid", getpid());

	for (int i = 0; !err && i < perf_thread_map__nr(threads); i++)
		err = set_pid(instance, "pid", perf_thread_map__pid(threads, i));
	if (!err && traces_functions(instance))
		err = set_option(instance, TRACEFS_OPTION_FUNCTION_FORK);
	return err ?: set_option(instance, TRACEFS_OPTION_EVENT_FORK);
}

static int configure_buffer(struct ftrace_instance *instance)
{
	int ret = tracefs_instance_set_buffer_size(instance->tracefs, instance->buffer_kib, -1);

	/*
	 * A clock that all CPUs share keeps the records of a migrating task in order.  With
	 * "overwrite", a full buffer loses whole sub-buffers and marks where.  Without it, single
	 * events would be dropped unmarked, and an event could be joined to the wrong stack.
	 */
	return check(ret, "buffer size") ?: set_file(instance, "trace_clock", "mono") ?:
	       set_option(instance, TRACEFS_OPTION_OVERWRITE);
}

static int enable_interp_frames(struct ftrace_instance *instance)
{
	return interp_queue__fd() < 0 ? 0 : set_file(instance, "user_interp_frames", "1");
}

/* enum tracefs_option_id lacks userstacktrace_delay, so that option is set through its file. */
static int enable_stacks(struct ftrace_instance *instance)
{
	return set_option(instance, TRACEFS_OPTION_STACKTRACE) ?:
	       set_file(instance, "options/userstacktrace_delay", "1") ?:
	       set_option(instance, TRACEFS_OPTION_SYM_USEROBJ);
}

static int make_directory(struct ftrace_instance *instance)
{
	char name[FTRACE_MAX_NAME];
	int err = -EEXIST;

	scnprintf(name, sizeof(name), "perf_%d", getpid());
	instance->tracefs = tracefs_instance_create(name);
	if (!instance->tracefs)
		err = -errno;
	else if (tracefs_instance_is_new(instance->tracefs))
		return 0;

	pr_err("Cannot make %s/instances/%s: %s\n", tracefs_tracing_dir(), name, strerror(-err));
	tracefs_instance_free(instance->tracefs);
	instance->tracefs = NULL;
	return err;
}

/**
 * ftrace_instance__create - create an instance that is ready to trace, with tracing off
 * @instance: Says what to trace.  Needs ftrace_instance__remove() even if this fails.
 * @target: Says whether to trace tasks or CPUs.
 * @evlist: Has the maps of those tasks and CPUs.
 *
 * Return: 0, or a negative errno after printing a message.
 */
int ftrace_instance__create(struct ftrace_instance *instance, struct target *target,
			    struct evlist *evlist)
{
	int err = make_directory(instance) ?: ftrace_instance__set_tracing(instance, false) ?:
		  configure_buffer(instance) ?: set_target(instance, target, evlist) ?:
		  enable_stacks(instance);

	err = err ?: enable_interp_frames(instance);
	for (int i = 0; !err && i < instance->nr_sources; i++)
		err = add_source(instance, &instance->sources[i]);
	return err;
}

/**
 * ftrace_instance__set_tracing - switch tracing on or off
 * @instance: A created instance.
 * @on: The new state.  Switching off returns once the kernel has collected the user stacks
 *	of the tasks that are still asleep.
 *
 * Return: 0, or a negative errno after printing a message.
 */
int ftrace_instance__set_tracing(struct ftrace_instance *instance, bool on)
{
	return check(on ? tracefs_trace_on(instance->tracefs) :
			  tracefs_trace_off(instance->tracefs), "tracing_on");
}

/**
 * ftrace_instance__remove - undo all that ftrace_instance__create() has done in the kernel
 * @instance: The instance.  No reader may have it open.
 */
void ftrace_instance__remove(struct ftrace_instance *instance)
{
	struct tracefs_instance *tracefs = instance->tracefs;

	if (!tracefs)
		return;
	if (instance->reset_func_stack_trace)
		check(tracefs_option_disable(tracefs, TRACEFS_OPTION_FUNC_STACKTRACE),
		      "func_stack_trace");
	if (tracefs_instance_destroy(tracefs))
		pr_err("Cannot remove the instance %s: %s\n", tracefs_instance_get_name(tracefs),
		       strerror(errno));
	tracefs_instance_free(tracefs);
	instance->tracefs = NULL;

	/* The kernel refuses to remove a probe while an instance has it enabled. */
	for (int i = 0; i < instance->nr_sources; i++) {
		const char *probe = instance->sources[i].probe;

		if (*probe && append(NULL, "dynamic_events", "-:%s", probe))
			pr_err("Cannot remove the probe %s\n", probe);
	}
}
