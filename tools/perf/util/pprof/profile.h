/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile in pprof's data model, which is defined by profile.proto of the pprof project.
 *
 * The structures below are the keys of its tables, so none has padding.  They refer to each other
 * by ID, and to a string by its index in the profile's strings.  0 stands for none.
 */
#ifndef __PERF_PPROF_PROFILE_H
#define __PERF_PPROF_PROFILE_H

#include <stdbool.h>

#include "table.h"

struct callchain_cursor;

/*
 * A sample type: the name and unit of one of the values that each sample has.  The first value, the
 * number of samples, has no entry of this kind.
 */
struct pprof_type {
	u32	name;
	u32	unit;
};

/* One mapping stands for a whole file, wherever and however often processes have mapped it. */
struct pprof_mapping {
	u32	file;
	u32	build_id;
	u32	is_kernel;
};

struct pprof_function {
	u32	name;
	u32	file;
};

/* An instruction.  If @function is inlined there, @caller is the location that it is inlined in. */
struct pprof_location {
	u64	offset;
	u32	mapping;
	u32	function;
	u32	line;
	u32	caller;
};

enum pprof_label {
	PPROF_LABEL_EVENT,
	PPROF_LABEL_PROCESS,
	PPROF_LABEL_THREAD,
	PPROF_LABEL_CGROUP,
	PPROF_LABEL_STACK_END,
	/* The labels from here on are numbers, not strings. */
	PPROF_LABEL_PID,
	PPROF_LABEL_TID,
	NR_PPROF_LABELS
};

/*
 * The key under which samples are summed: those that differ only in time share one.  The innermost
 * location is first.
 */
struct pprof_sample {
	u32	type;
	u32	labels[NR_PPROF_LABELS];
	u32	locations[];
};

/* The indices of a sample's pprof_entry.values */
enum { PPROF_COUNT, PPROF_PERIOD };

/*
 * Mappings get made-up addresses that are 1 << PPROF_OFFSET_BITS apart.  So all processes that run
 * a file share its locations, and a profile does not reveal their randomized address space layouts.
 */
#define PPROF_OFFSET_BITS	36

/**
 * struct pprof - a profile
 * @strings: The strings, without terminating NULs, and not yet escaped.
 * @types: Of struct pprof_type.
 * @mappings: Of struct pprof_mapping.  The first value is the highest offset of a location.
 * @functions: Of struct pprof_function.
 * @locations: Of struct pprof_location.
 * @samples: Of struct pprof_sample.
 * @frames: A cache of the locations of resolved frames; see frames.c.
 * @default_type: The ID of the type that viewers should show first.
 * @comment: A string for the reader.
 * @time: When the recording began, in nanoseconds since the epoch.
 * @duration: Its length in nanoseconds.
 * @failed: Memory has run out, so the profile lacks something and must not be written.
 */
struct pprof {
	struct pprof_table	strings;
	struct pprof_table	types;
	struct pprof_table	mappings;
	struct pprof_table	functions;
	struct pprof_table	locations;
	struct pprof_table	samples;
	struct pprof_table	frames;
	u32			default_type;
	u32			comment;
	u64			time;
	u64			duration;
	bool			failed;
};

/* profile.c */
void pprof__init(struct pprof *pprof);
void pprof__exit(struct pprof *pprof);
struct pprof_entry *pprof__add(struct pprof *pprof, struct pprof_table *table, const void *key,
			       size_t size);
u32 pprof__string(struct pprof *pprof, const char *text);
u32 pprof__type(struct pprof *pprof, const char *name, const char *unit);

/* frames.c */
size_t pprof__locations(struct pprof *pprof, struct callchain_cursor *cursor, u32 *locations);

/* write.c */
int pprof__write(struct pprof *pprof, int fd);

#endif /* __PERF_PPROF_PROFILE_H */
