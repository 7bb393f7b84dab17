// SPDX-License-Identifier: GPL-2.0
/*
 * The summary that perf record prints at the end: how many user stacks are whole, why the
 * others are not, and what the user can do about it.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/stringify.h>

#include "accessors.h"
#include "callchain.h"
#include "data.h"
#include "deferred/status.h"
#include "deferred/summary.h"
#include "dso.h"
#include "escape.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "hashmap.h"
#include "interp/interp.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "session.h"
#include "thread.h"
#include "tool.h"

#define MAX_LINES	5
#define DEEP		8000

/* Language runtimes with a JIT compiler.  A process uses one if it maps a file named @file. */
static const struct runtime {
	const char	*file;
	const char	*advice;
} runtimes[] = {
	{ "libjvm.so", "A JVM needs side tables, x86-64 or arm64, and HotSpot 17 or later." },
	{ "libnode.so", "V8 keeps frame pointers. For names, give node --perf-basic-prof." },
	{ "node", "V8 keeps frame pointers. For names, give node --perf-basic-prof." },
	{ "libcoreclr.so", ".NET keeps frame pointers. For names, set DOTNET_PerfMapEnabled=1." },
	{ "beam.smp", "For frame pointers and names, give erl +JPperf true." },
};

/**
 * struct cause - a group of stacks that are not whole for the same reason
 * @dso: The file in which the walk failed or guessed, or NULL.
 * @end: Why the stacks end, or STACK_END_GUESSED if a guess is their only flaw.
 * @runtime: If @dso is generated code, the runtime that generated it.  NULL if unknown.
 * @depth: For UNWIND_USER_END_DEPTH, the depth limit of the event.
 * @count: The number of stacks.
 */
struct cause {
	struct dso		*dso;
	u8			end;
	const struct runtime	*runtime;
	u16			depth;
	u64			count;
};

struct summary {
	struct perf_tool	tool;
	struct evlist		*evlist;
	struct hashmap		causes;		/* a set of struct cause */
	u64			stacks;
	u64			whole;
	u64			guessed;	/* stacks whose only flaw is a guess */
	u64			throttles;
	bool			has_status;
	bool			lost;
	bool			side_tables;
	bool			tasks_waited;
};

static size_t cause__hash(long key, void *ctx __maybe_unused)
{
	const struct cause *cause = (void *)key;

	return cause->end + (cause->dso ? str_hash(dso__long_name(cause->dso)) : 0);
}

static bool cause__equal(long key1, long key2, void *ctx __maybe_unused)
{
	const struct cause *a = (void *)key1, *b = (void *)key2;

	if (a->end != b->end || !a->dso != !b->dso)
		return false;
	return !a->dso || !strcmp(dso__long_name(a->dso), dso__long_name(b->dso));
}

static bool is_generated(const struct dso *dso)
{
	return is_perf_pid_map_name(dso__long_name(dso));
}

/* Return the DSO that is mapped at @ip, with a reference, or NULL. */
static struct dso *dso_at(struct thread *thread, u64 ip)
{
	struct map *map = maps__find(thread__maps(thread), ip);
	struct dso *dso = map ? dso__get(map__dso(map)) : NULL;

	map__put(map);
	return dso;
}

/*
 * Return the DSO that kept a stack from being whole, with a reference, or NULL.  The status
 * does not say which step was a guess, but a step through generated code almost surely was.
 */
static struct dso *blamed_dso(u8 end, const struct ip_callchain *chain, struct thread *thread)
{
	u64 nr = chain->nr;
	struct dso *dso;

	while (nr && interp__is_address(chain->ips[nr - 1]))
		nr--;
	if (end == UNWIND_USER_END_NO_TABLE || end == UNWIND_USER_END_BAD_TABLE ||
	    end == UNWIND_USER_END_BAD_FRAME || end == UNWIND_USER_END_UNREADABLE)
		return nr ? dso_at(thread, chain->ips[nr - 1]) : NULL;

	for (u64 i = 0; end == STACK_END_GUESSED && i < chain->nr; i++) {
		dso = dso_at(thread, chain->ips[i]);
		if (dso && is_generated(dso))
			return dso;
		dso__put(dso);
	}
	return NULL;
}

static int find_runtime(struct map *map, void *data)
{
	const char *name = dso__short_name(map__dso(map));
	struct cause *cause = data;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		size_t len = strlen(runtimes[i].file);

		if (!strncmp(name, runtimes[i].file, len) && (!name[len] || name[len] == '.'))
			cause->runtime = &runtimes[i];
	}
	return !!cause->runtime;
}

/* Count one stack for the cause @key.  Consumes the caller's reference to @key->dso. */
static int count_cause(struct summary *summary, struct cause *key, struct thread *thread)
{
	struct cause *cause;

	if (hashmap__find(&summary->causes, key, &cause)) {
		dso__put(key->dso);
	} else {
		if (key->dso && is_generated(key->dso))
			maps__for_each_map(thread__maps(thread), find_runtime, key);
		cause = memdup(key, sizeof(*key));
		if (!cause || hashmap__add(&summary->causes, cause, cause)) {
			dso__put(key->dso);
			free(cause);
			return -ENOMEM;
		}
	}
	cause->count++;
	return 0;
}

static DEFINE_SAMPLE_HANDLER(count_sample)
{
	struct summary *summary = container_of(tool, struct summary, tool);
	struct evsel *evsel = evlist__id2evsel(summary->evlist, sample->id);
	struct cause key = {
		.end = stack_end(sample->stack_status), .depth = evsel->core.attr.sample_max_stack,
	};
	struct thread *thread;
	int err;

	if (!stack_end__has_stack(sample->stack_status))
		return 0;
	summary->stacks++;
	summary->has_status |= key.end < STACK_END_MISSING;
	if (stack_end__is_whole(sample->stack_status)) {
		summary->whole++;
		return 0;
	}
	if (key.end == UNWIND_USER_END_OUTERMOST) {
		key.end = STACK_END_GUESSED;
		summary->guessed++;
	}

	thread = machine__find_thread(machine, sample->pid, sample->tid);
	key.dso = thread ? blamed_dso(key.end, sample->callchain, thread) : NULL;
	err = count_cause(summary, &key, thread);
	thread__put(thread);
	return err;
}

static int count_throttle(const struct perf_tool *tool, union perf_event *event __maybe_unused,
			  struct perf_sample *sample __maybe_unused,
			  struct machine *machine __maybe_unused)
{
	container_of(tool, struct summary, tool)->throttles++;
	return 0;
}

static const char *advice(const struct summary *summary, const struct cause *cause)
{
	if (cause->runtime)
		return cause->runtime->advice;
	if (cause->dso && is_generated(cause->dso))
		return cause->end == STACK_END_GUESSED ?
		       "Only a table from PR_ADD_SFRAME proves a step in generated code." :
		       "Generated code needs frame pointers, or PR_ADD_SFRAME.";
	if (cause->end == UNWIND_USER_END_DEPTH && cause->depth < DEEP)
		return "Ask for more frames, as with --call-graph sframe," __stringify(DEEP) ".";
	if (cause->end == STACK_END_MISSING)
		return summary->lost ? "Events were lost; raise -m." : NULL;

	if (cause->end == STACK_END_GUESSED || cause->end == UNWIND_USER_END_NO_TABLE) {
		if (!summary->side_tables)
			return "Leave out --no-side-tables, or build it with -Wa,--gsframe.";
		if (!summary->tasks_waited)
			return "Try --table-wait, or see what 'perf sframe check' says of it.";
	}
	if (cause->end == UNWIND_USER_END_UNREADABLE)
		return summary->tasks_waited ? NULL : "If it is slow to read, try --table-wait.";
	if (cause->end == STACK_END_GUESSED)
		return "'perf sframe check' tells which of a file's rules are guesses.";
	return cause->dso && *dso__long_name(cause->dso) == '/' ?
	       "See what 'perf sframe check' says of it." : NULL;
}

/* Print the summary's first line.  The share is rounded down, so that 100.0% means all. */
void print_complete_share(u64 whole, u64 guessed, u64 stacks)
{
	u64 tenths = 1000 * whole / stacks;

	fprintf(stderr, "[ perf record: %" PRIu64 ".%" PRIu64 "%% of user stacks complete",
		tenths / 10, tenths % 10);
	fprintf(stderr, " (%" PRIu64 " of %" PRIu64, whole, stacks);
	if (guessed)
		fprintf(stderr, "; %" PRIu64 " more are guessed", guessed);
	fputs(") ]\n", stderr);
}

static void print_cause(const struct summary *summary, const struct cause *cause)
{
	fprintf(stderr, "  %" PRIu64 " %s", cause->count, cause->count == 1 ? "stack" : "stacks");
	if (cause->dso && is_generated(cause->dso)) {
		fputs(" in generated code", stderr);
	} else if (cause->dso) {
		fputs(" in ", stderr);
		fputs_escaped(dso__long_name(cause->dso), stderr);
	}
	fprintf(stderr, ": %s.\n", stack_end__reason(cause->end));
	if (advice(summary, cause))
		fprintf(stderr, "    %s\n", advice(summary, cause));
}

static struct cause *largest_cause(const struct summary *summary)
{
	struct hashmap_entry *entry;
	struct cause *largest = NULL;
	size_t bucket;

	hashmap__for_each_entry((&summary->causes), entry, bucket) {
		struct cause *cause = entry->pvalue;

		if (cause->count > (largest ? largest->count : 0))
			largest = cause;
	}
	return largest;
}

static void print_summary(struct summary *summary)
{
	u64 rest = summary->stacks - summary->whole;

	print_complete_share(summary->whole, summary->guessed, summary->stacks);
	for (int i = 0; rest && i < MAX_LINES; i++) {
		struct cause *cause = largest_cause(summary);

		print_cause(summary, cause);
		rest -= cause->count;
		cause->count = 0;
	}
	if (rest)
		fprintf(stderr, "  %" PRIu64 " more: see 'perf report --sort stackend'.\n", rest);
	if (summary->throttles)
		fprintf(stderr,
			"[ perf record: the kernel throttled sampling %" PRIu64 " times; %s ]\n",
			summary->throttles, "lower -F, or the depth of --call-graph");
}

/**
 * perf_data__summarize_stacks - read a finished recording again and print the summary
 * @recorded: The file or directory that perf record has written.
 * @side_tables: Whether perf supplied side tables.  This affects the advice.
 * @tasks_waited: Whether tasks waited for their side tables.  This affects the advice.
 *
 * Prints nothing if the recording cannot be read again, or if its stacks have no status.
 */
void perf_data__summarize_stacks(const struct perf_data *recorded, bool side_tables,
				 bool tasks_waited)
{
	struct summary summary = { .side_tables = side_tables, .tasks_waited = tasks_waited };
	struct perf_data data = {
		.path = recorded->path, .mode = PERF_DATA_MODE_READ, .force = true,
	};
	struct perf_session *session;
	struct hashmap_entry *entry;
	struct stat st;
	size_t bucket;

	if (recorded->is_pipe || stat(data.path, &st) ||
	    (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)))
		return;

	perf_tool__init(&summary.tool, /*ordered_events=*/true);
	summary.tool.sample = count_sample;
	summary.tool.throttle = count_throttle;
	summary.tool.mmap = perf_event__process_mmap;
	summary.tool.mmap2 = perf_event__process_mmap2;
	summary.tool.comm = perf_event__process_comm;
	summary.tool.fork = perf_event__process_fork;
	summary.tool.exit = perf_event__process_exit;
	summary.tool.ordering_requires_timestamps = true;
	summary.tool.no_warn = true;
	session = perf_session__new(&data, &summary.tool);
	if (IS_ERR(session))
		return;

	summary.evlist = session->evlist;
	hashmap__init(&summary.causes, cause__hash, cause__equal, NULL);
	if (!perf_session__process_events(session) && summary.has_status) {
		summary.lost = evlist__stats(session->evlist)->nr_events[PERF_RECORD_LOST];
		print_summary(&summary);
	}

	hashmap__for_each_entry((&summary.causes), entry, bucket) {
		dso__put(((struct cause *)entry->pvalue)->dso);
		free(entry->pvalue);
	}
	hashmap__clear(&summary.causes);
	perf_session__delete(session);
}

/* Tools that parse perf.data themselves, such as the Hotspot GUI, silently drop deferred stacks. */
void print_other_tools_hint(void)
{
	fputs("[ perf record: other tools lose these user stacks unless you run\n"
	      "  'perf inject --merge-callchains' or 'perf data convert --to-pprof' ]\n", stderr);
}
