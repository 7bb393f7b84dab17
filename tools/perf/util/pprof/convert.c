// SPDX-License-Identifier: GPL-2.0
/* perf data convert --to-pprof: add up the samples of a recording by stack and by label. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "convert.h"
#include "output.h"
#include "profile.h"
#include "setup.h"
#include "util/accessors.h"
#include "util/addr_location.h"
#include "util/callchain.h"
#include "util/cgroup.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/deferred/status.h"
#include "util/env.h"
#include "util/event.h"
#include "util/header.h"
#include "util/names/call-site.h"
#include "util/off_cpu.h"
#include "util/session.h"
#include "util/srcline.h"
#include "util/tool.h"
#include "util/trace-event.h"
#include "waits.h"

/**
 * struct converter - the conversion of one recording
 * @tool: Gets its events.
 * @session: Reads it.
 * @pprof: The result.
 * @waits: For time off the CPU.
 * @measures_waits: Whether the recording has what @waits needs.
 * @key: The sample that is being added.
 * @room: How many locations fit in @key.
 * @first_time: The earliest time of a sample, by the recording's clock, or 0.
 * @last_time: The latest.
 * @samples: The number of samples.
 * @stacks: How many of them have a user stack with a status.
 * @whole: How many of those are complete.
 */
struct converter {
	struct perf_tool	tool;
	struct perf_session	*session;
	struct pprof		pprof;
	struct pprof_waits	waits;
	bool			measures_waits;
	struct pprof_sample	*key;
	size_t			room;
	u64			first_time;
	u64			last_time;
	u64			samples;
	u64			stacks;
	u64			whole;
};

static struct converter *converter_of(const struct perf_tool *tool)
{
	return container_of(tool, struct converter, tool);
}

static u32 off_cpu_type(struct pprof *pprof)
{
	return pprof__type(pprof, "off_cpu", "nanoseconds");
}

static bool is_off_cpu(struct evsel *evsel)
{
	return evsel__is_bpf_output(evsel) && evsel__name_is(evsel, OFFCPU_EVENT);
}

static bool is_switch(struct evsel *evsel)
{
	return evsel__name_is(evsel, "sched:sched_switch");
}

/*
 * Returns the pprof type for the values of @evsel.  Profile databases recognize CPU time by the
 * name "cpu".  Only the first clock event gets that name, so that CPU time is not counted twice.
 */
static u32 value_type(struct pprof *pprof, struct evsel *evsel)
{
	struct evsel *clock;

	if (is_off_cpu(evsel))
		return off_cpu_type(pprof);
	if (!evsel__is_clock(evsel))
		return pprof__type(pprof, evsel__name(evsel), "count");
	evlist__for_each_entry(evsel->evlist, clock) {
		if (evsel__is_clock(clock))
			break;
	}
	return pprof__type(pprof, clock == evsel ? "cpu" : evsel__name(evsel), "nanoseconds");
}

/* Gives the profile a type for every event, whether or not that has samples. */
static void add_types(struct converter *c)
{
	bool has_switches = false, has_tracepoint = false, has_off_cpu = false;
	struct evsel *evsel;

	evlist__for_each_entry(c->session->evlist, evsel) {
		has_switches |= evsel->core.attr.context_switch;
		has_tracepoint |= is_switch(evsel);
		has_off_cpu |= is_off_cpu(evsel);
		if (!evsel__is_dummy_event(evsel))
			value_type(&c->pprof, evsel);
	}
	c->measures_waits = has_switches && has_tracepoint && !has_off_cpu;
	c->pprof.default_type = c->measures_waits ? off_cpu_type(&c->pprof) : 1;
}

static int resolve_stack(struct addr_location *al, struct evsel *evsel, struct perf_sample *sample,
			 struct callchain_cursor *cursor)
{
	struct map_symbol ms = thread__empty_frame(al->thread);
	int err;

	err = thread__resolve_own_sample(al->thread, cursor, evsel, sample,
					 CALLCHAIN_DEFAULT_DEPTH);
	if (err || cursor->nr)
		return err;

	/* A sample that has no callchain still has the sampled instruction. */
	ms.map = al->map;
	ms.sym = al->sym;
	return callchain_cursor_append(cursor, sample->ip, &ms, /*branch=*/false, NULL, 0, 0, 0,
				       NULL);
}

static void set_labels(struct converter *c, struct evsel *evsel, struct perf_sample *sample,
		       struct machine *machine, struct thread *thread)
{
	struct thread *leader = machine__find_thread(machine, sample->pid, sample->pid);
	struct cgroup *cgroup = sample->cgroup ? cgroup__find(machine->env, sample->cgroup) : NULL;
	u32 *labels = c->key->labels;
	char word[STACK_LABEL_SIZE];

	stack_end__word(sample->stack_status, word, sizeof(word));
	labels[PPROF_LABEL_EVENT] = pprof__string(&c->pprof, evsel__name(evsel));
	labels[PPROF_LABEL_PROCESS] = pprof__string(&c->pprof, thread__comm_str(leader ?: thread));
	labels[PPROF_LABEL_THREAD] = pprof__string(&c->pprof, thread__comm_str(thread));
	labels[PPROF_LABEL_CGROUP] = cgroup ? pprof__string(&c->pprof, cgroup->name) : 0;
	labels[PPROF_LABEL_STACK_END] = sample->stack_status ? pprof__string(&c->pprof, word) : 0;
	/* A task that has exited has the ID -1. */
	labels[PPROF_LABEL_PID] = max_t(s32, sample->pid, 0);
	labels[PPROF_LABEL_TID] = max_t(s32, sample->tid, 0);
	thread__put(leader);
}

static void follow_waits(struct converter *c, struct evsel *evsel, struct perf_sample *sample,
			 size_t key_size)
{
	/* Kernel threads are left out, since most are idle all the time. */
	if (!is_switch(evsel) || (s32)sample->tid <= 0 ||
	    (evsel->core.attr.defer_callchain && !sample->stack_status)) {
		pprof_waits__drop(&c->waits, sample->tid);
		return;
	}
	c->key->type = off_cpu_type(&c->pprof);
	pprof_waits__begin(&c->waits, sample->tid, sample->time,
			   pprof__add(&c->pprof, &c->pprof.samples, c->key, key_size));
}

static int add_sample(struct converter *c, struct evsel *evsel, struct perf_sample *sample,
		      struct machine *machine, struct addr_location *al)
{
	struct callchain_cursor *cursor = get_tls_callchain_cursor();
	int err = resolve_stack(al, evsel, sample, cursor);
	struct pprof_entry *entry;
	size_t size;

	if (err)
		return err;
	if (cursor->nr > c->room) {
		free(c->key);
		c->room = 2 * cursor->nr;
		c->key = malloc(sizeof(*c->key) + c->room * sizeof(u32));
		if (!c->key)
			return -ENOMEM;
	}

	c->key->type = value_type(&c->pprof, evsel);
	set_labels(c, evsel, sample, machine, al->thread);
	size = sizeof(*c->key) +
	       pprof__locations(&c->pprof, cursor, c->key->locations) * sizeof(u32);
	entry = pprof__add(&c->pprof, &c->pprof.samples, c->key, size);
	entry->values[PPROF_COUNT]++;
	entry->values[PPROF_PERIOD] += sample->period;
	if (c->measures_waits)
		follow_waits(c, evsel, sample, size);
	return c->pprof.failed ? -ENOMEM : 0;
}

static void note_time(struct converter *c, u64 time)
{
	if (!time || time == ~0ULL)
		return;
	c->first_time = min(c->first_time ?: time, time);
	c->last_time = max(c->last_time, time);
}

static DEFINE_SAMPLE_HANDLER(process_sample)
{
	struct converter *c = converter_of(tool);
	struct evsel *evsel = evlist__id2evsel(c->session->evlist, sample->id);
	struct addr_location al;
	int err;

	/* In pipe mode, the list of events is not complete until the first sample arrives. */
	if (!c->samples++) {
		add_types(c);
		perf_session__setup_callchains(c->session);
	}
	/* The totals that --off-cpu writes at the end have made-up times. */
	if (!is_off_cpu(evsel))
		note_time(c, sample->time);
	c->stacks += stack_end__has_stack(sample->stack_status);
	c->whole += stack_end__is_whole(sample->stack_status);

	addr_location__init(&al);
	err = machine__resolve(machine, &al, sample) < 0 ? -ENOMEM :
	      add_sample(c, evsel, sample, machine, &al);
	addr_location__exit(&al);
	return err;
}

static int process_switch(const struct perf_tool *tool, union perf_event *event,
			  struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	struct converter *c = converter_of(tool);

	note_time(c, sample->time);
	if (c->measures_waits && !(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT))
		pprof_waits__end(&c->waits, sample->tid, sample->time);
	return 0;
}

static int process_task(const struct perf_tool *tool, union perf_event *event,
			struct perf_sample *sample, struct machine *machine)
{
	bool exits = event->header.type == PERF_RECORD_EXIT;
	struct converter *c = converter_of(tool);

	if (c->measures_waits)
		pprof_waits__set_exited(&c->waits, event->fork.tid, exits);
	return exits ? perf_event__process_exit(tool, event, sample, machine) :
		       perf_event__process_fork(tool, event, sample, machine);
}

static int process_ksymbol(const struct perf_tool *tool, union perf_event *event,
			   struct perf_sample *sample, struct machine *machine)
{
	if (event->ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		pprof_table__clear(&converter_of(tool)->pprof.frames);
	return perf_event__process_ksymbol(tool, event, sample, machine);
}

static void init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
	tool->sample = process_sample;
	tool->context_switch = process_switch;
	tool->fork = process_task;
	tool->exit = process_task;
	tool->ksymbol = process_ksymbol;
	tool->mmap = perf_event__process_mmap;
	tool->mmap2 = perf_event__process_mmap2;
	tool->comm = perf_event__process_comm;
	tool->namespaces = perf_event__process_namespaces;
	tool->cgroup = perf_event__process_cgroup;
	tool->attr = perf_event__process_attr;
	tool->event_update = perf_event__process_event_update;
	tool->build_id = perf_event__process_build_id;
	tool->id_index = perf_event__process_id_index;
#ifdef HAVE_LIBTRACEEVENT
	tool->tracing_data = perf_event__process_tracing_data;
#endif
	perf_tool__read_features(tool);
	tool->ordering_requires_timestamps = true;
}

/*
 * Sets the profile's start time and duration.  Only a recording made with -k relates its clock to
 * the time of day.  Any other is assumed to have ended at its file's mtime, or now for a pipe.
 */
static void set_times(struct converter *c, const struct perf_env *env)
{
	struct stat st;

	c->pprof.duration = c->last_time - c->first_time;
	if (env->clock.enabled && c->first_time)
		c->pprof.time = env->clock.tod_ns + c->first_time - env->clock.clockid_ns;
	else if (!fstat(perf_data__fd(c->session->data), &st))
		c->pprof.time = (S_ISREG(st.st_mode) ? st.st_mtime : time(NULL)) * NSEC_PER_SEC -
				c->pprof.duration;
}

static void summarize(struct converter *c, char *buf, size_t size)
{
	const struct events_stats *stats = evlist__stats(c->session->evlist);
	size_t len = scnprintf(buf, size, "%" PRIu64 " samples", c->samples);

	if (c->stacks)
		len += scnprintf(buf + len, size - len,
				 ", %" PRIu64 " of %" PRIu64 " user stacks complete", c->whole,
				 c->stacks);
	if (stats->total_lost)
		scnprintf(buf + len, size - len, ", %" PRIu64 " records lost", stats->total_lost);
}

static int read_and_save(struct converter *c, const char *output)
{
	struct perf_env *env = c->session->machines.host.env;
	char summary[160], sbuf[STRERR_BUFSIZE];
	int err;

	callchain_param.order = ORDER_CALLER;
	callchain_param.key = CCKEY_FUNCTION;
	symbol_conf.use_callchain = true;
	call_site__show_lines = true;
	srcline_full_filename = true;
	err = symbol__init(env) ?: perf_session__process_events(c->session);
	if (err) {
		pr_err("Can't read the recording, so no profile was written.\n");
		return err;
	}

	if (!c->samples)
		add_types(c);
	pprof_waits__end_all(&c->waits, c->last_time);
	set_times(c, env);
	summarize(c, summary, sizeof(summary));
	c->pprof.comment = pprof__string(&c->pprof, summary);

	err = pprof__save(&c->pprof, output);
	if (err)
		pr_err("Can't write %s: %s\n", output, str_error_r(-err, sbuf, sizeof(sbuf)));
	else
		fprintf(stderr, "[ perf data convert: %s ]\n", summary);
	return err;
}

/**
 * perf_data__convert_to_pprof - write a recording as gzipped pprof
 * @input: The recording, "-" for the standard input, or NULL for the default.
 * @output: The file to write, or "-" for the standard output.
 * @force: Replace an existing file, and read a recording that another user owns.
 *
 * Return: 0, or a negative error that has been explained to the user.
 */
int perf_data__convert_to_pprof(const char *input, const char *output, bool force)
{
	struct perf_data data = { .mode = PERF_DATA_MODE_READ, .path = input, .force = force };
	struct converter c = { .waits.pprof = &c.pprof };
	struct stat st;
	int err;

	if (!force && pprof__would_replace(output)) {
		pr_err("Output file exists. Use --force to overwrite it.\n");
		return -EEXIST;
	}

	if (!input)
		data.path = !fstat(STDIN_FILENO, &st) && S_ISFIFO(st.st_mode) ? "-" : "perf.data";
	init_tool(&c.tool);
	c.session = perf_session__new(&data, &c.tool);
	if (IS_ERR(c.session))
		return PTR_ERR(c.session);

	pprof__init(&c.pprof);
	pprof_table__init(&c.waits.threads);
	err = read_and_save(&c, output);
	pprof_table__clear(&c.waits.threads);
	pprof__exit(&c.pprof);
	free(c.key);
	perf_session__delete(c.session);
	return err;
}
