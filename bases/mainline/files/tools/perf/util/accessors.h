/* SPDX-License-Identifier: GPL-2.0 */
/* Small helpers over perf's own structures, for the code that handles deferred stacks. */
#ifndef __PERF_ACCESSORS_H
#define __PERF_ACCESSORS_H

#include <linux/compiler.h>

#include "dso.h"
#include "evlist.h"
#include "evsel.h"
#include "hist.h"
#include "machine.h"
#include "map_symbol.h"
#include "sample.h"
#include "symbol.h"
#include "target.h"
#include "thread.h"
#include "thread_map.h"

/* Begin a function for perf_tool.sample, whose body has the arguments tool, sample and machine. */
#define DEFINE_SAMPLE_HANDLER(name)							\
	int name(const struct perf_tool *tool, union perf_event *event __maybe_unused,	\
		 struct perf_sample *sample, struct machine *machine __maybe_unused)

/* A struct target that selects nothing yet */
#define TARGET_INIT	{}

/* Return the array of ring buffers that are not overwritten, or NULL if none is mapped. */
static inline struct mmap *evlist__ring_buffers(struct evlist *evlist)
{
	return evlist__mmap(evlist);
}

static inline struct perf_thread_map *target__new_thread_map(const struct target *target)
{
	return thread_map__new_str(target->pid, target->tid, /*all_threads=*/false);
}

/* Return a frame of @thread that has no map or symbol yet.  It holds no reference. */
static inline struct map_symbol thread__empty_frame(struct thread *thread)
{
	return (struct map_symbol) { .thread = thread };
}

/* Resolve the callchain of a @sample that was made up rather than parsed, as one of @evsel. */
static inline int thread__resolve_own_sample(struct thread *thread, struct callchain_cursor *cursor,
					     struct evsel *evsel, struct perf_sample *sample,
					     int max_stack)
{
	if (!sample->evsel)
		sample->evsel = evsel__get(evsel);
	return thread__resolve_callchain(thread, cursor, sample, NULL, NULL, max_stack);
}

static inline struct evsel *hist_entry_iter__evsel(const struct hist_entry_iter *iter)
{
	return iter->sample->evsel;
}

static inline void addr2line__set_quiet(bool is_quiet)
{
	symbol_conf.addr2line_disable_warn = is_quiet;
}

static inline void dso__clear_build_id(struct dso *dso)
{
	dso__id(dso)->build_id = (struct build_id) {};
}

#endif /* __PERF_ACCESSORS_H */
