/* SPDX-License-Identifier: GPL-2.0 */
/* Small helpers over perf's own structures, for the code that handles deferred stacks. */
#ifndef __PERF_ACCESSORS_H
#define __PERF_ACCESSORS_H

#include <limits.h>

#include <linux/compiler.h>
#include <linux/kernel.h>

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
		 struct perf_sample *sample, struct evsel *evsel_ __maybe_unused,	\
		 struct machine *machine __maybe_unused)

/* A struct target that selects nothing yet */
#define TARGET_INIT	{ .uid = UINT_MAX }

/* Return the array of ring buffers that are not overwritten, or NULL if none is mapped. */
static inline struct mmap *evlist__ring_buffers(struct evlist *evlist)
{
	return evlist->mmap;
}

static inline struct perf_thread_map *target__new_thread_map(const struct target *target)
{
	return thread_map__new_str(target->pid, target->tid, UINT_MAX, /*all_threads=*/false);
}

/* Return a frame of @thread that has no map or symbol yet.  It holds no reference. */
static inline struct map_symbol thread__empty_frame(struct thread *thread)
{
	return (struct map_symbol) { .maps = thread__maps(thread) };
}

/* Resolve the callchain of a @sample that was made up rather than parsed, as one of @evsel. */
static inline int thread__resolve_own_sample(struct thread *thread, struct callchain_cursor *cursor,
					     struct evsel *evsel, struct perf_sample *sample,
					     int max_stack)
{
	return thread__resolve_callchain(thread, cursor, evsel, sample, NULL, NULL, max_stack);
}

static inline struct evsel *hist_entry_iter__evsel(const struct hist_entry_iter *iter)
{
	return iter->evsel;
}

static inline void addr2line__set_quiet(bool is_quiet)
{
	symbol_conf.disable_add2line_warn = is_quiet;
}

static inline void dso__clear_build_id(struct dso *dso)
{
	RC_CHK_ACCESS(dso)->has_build_id = false;
	dso__bid(dso)->size = 0;
}

/* Later versions of perf have the functions below, so code that uses them builds there too. */

static inline struct perf_evlist *evlist__core(struct evlist *evlist)
{
	return &evlist->core;
}

static inline struct events_stats *evlist__stats(struct evlist *evlist)
{
	return &evlist->stats;
}

static inline pid_t evlist__workload_pid(const struct evlist *evlist)
{
	return evlist->workload.pid;
}

/* An evlist or an evsel has only one owner, so to put it is to delete it. */
static inline void evlist__put(struct evlist *evlist)
{
	evlist__delete(evlist);
}

static inline void evsel__put(struct evsel *evsel)
{
	if (evsel)
		evsel__delete(evsel);
}

static inline u8 symbol__type(const struct symbol *sym)
{
	return sym->type;
}

static inline u8 symbol__binding(const struct symbol *sym)
{
	return sym->binding;
}

static inline bool symbol__inlined(const struct symbol *sym)
{
	return sym->inlined;
}

static inline void symbol__set_inlined(struct symbol *sym, bool inlined)
{
	sym->inlined = inlined;
}

static inline int build_id__snprintf(const struct build_id *bid, char *buf, size_t size)
{
	char hex[SBUILD_ID_SIZE];

	build_id__sprintf(bid, hex);
	return scnprintf(buf, size, "%s", hex);
}

static inline int sysfs__snprintf_build_id(const char *root_dir, char *buf, size_t size)
{
	return size < SBUILD_ID_SIZE ? -1 : sysfs__sprintf_build_id(root_dir, buf);
}

#endif /* __PERF_ACCESSORS_H */
