/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Side tables: SFrame for files that have only DWARF call frame information (CFI).
 * This is what the rest of perf sees of them.
 *
 * Unless it says otherwise, a function returns 0 or a negative errno.
 */
#ifndef __PERF_SFRAME_H
#define __PERF_SFRAME_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include <linux/compiler.h>
#include <linux/types.h>

struct dso;
struct evlist;
struct sframe_moved_log;
struct sframe_supply;
struct target;
union perf_event;

/**
 * struct sframe_options - the user's choices
 * @enabled: Supply side tables at all.
 * @wait: Tasks wait for a table that they lack.
 * @wait_set: The user said so.  Else only a command that perf starts waits for long.
 * @read_only_cache: Add no table to the cache.
 */
struct sframe_options {
	bool	enabled;
	bool	wait;
	bool	wait_set;
	bool	read_only_cache;
};

#define SFRAME_OPTIONS_INIT	{ .enabled = true, .wait = true }

#define OPT_SIDE_TABLES(options)							\
	OPT_BOOLEAN(0, "side-tables", &(options)->enabled,				\
		    "supply SFrame tables for the files that lack them (default)")

#define OPT_SFRAME(options)								\
	OPT_SIDE_TABLES(options),							\
	OPT_BOOLEAN_SET(0, "table-wait", &(options)->wait, &(options)->wait_set,	\
			"let a task wait until its side table is ready (default for a command)")

#ifdef HAVE_DWARF_SUPPORT

const char *sframe_strerror(int err);

/* supply.c */
struct sframe_supply *sframe_supply__start(const struct sframe_options *options,
					   struct evlist *evlist, struct target *target);
void sframe_supply__expect(struct sframe_supply *supply, const char *command);
void sframe_supply__ready(struct sframe_supply *supply);
void sframe_supply__ready_for(struct sframe_supply *supply, struct evlist *evlist,
			      struct target *target);
bool sframe_supply__tasks_wait(const struct sframe_supply *supply);
struct sframe_supply *sframe_supply__load(const struct sframe_options *options, pid_t command,
					  const char **paths, int nr_paths);
struct sframe_moved_log *sframe_supply__moved(struct sframe_supply *supply);
void sframe_supply__stop(struct sframe_supply *supply);

/* moved-log.c */
union perf_event *sframe_moved_log__next(struct sframe_moved_log *log, struct evlist *evlist);
void sframe_moved_log__rewind(struct sframe_moved_log *log);

/* symbols.c */
void sframe_symbols__enable(void);
bool sframe_symbols__enabled(void);
int dso__add_unnamed_functions(struct dso *dso);

/* cache-dir.c */
int sframe__purge_cache(void);

/* For 'perf sframe'.  @path is the name to show. */
int sframe__cache_file(int fd, const char *path);
int sframe__convert_file(int fd, const char *path, const char *output);
int sframe__dump_file(int fd, const char *path, bool own, FILE *fp);
int sframe__check_file(int fd, const char *path, bool ranges, FILE *fp);

#else /* !HAVE_DWARF_SUPPORT */

static inline struct sframe_supply *sframe_supply__start(const struct sframe_options *options,
							 struct evlist *evlist __maybe_unused,
							 struct target *target __maybe_unused)
{
	if (options->enabled)
		fputs("WARNING: No side tables: this perf was built without libdw.\n", stderr);
	return NULL;
}

static inline bool sframe_supply__tasks_wait(const struct sframe_supply *supply __maybe_unused)
{
	return false;
}

static inline struct sframe_moved_log *
sframe_supply__moved(struct sframe_supply *supply __maybe_unused)
{
	return NULL;
}

static inline union perf_event *sframe_moved_log__next(struct sframe_moved_log *log __maybe_unused,
						       struct evlist *evlist __maybe_unused)
{
	return NULL;
}

static inline void sframe_moved_log__rewind(struct sframe_moved_log *log __maybe_unused) { }
static inline void sframe_supply__expect(struct sframe_supply *supply __maybe_unused,
					 const char *command __maybe_unused) { }
static inline void sframe_supply__ready(struct sframe_supply *supply __maybe_unused) { }
static inline void sframe_supply__ready_for(struct sframe_supply *supply __maybe_unused,
					    struct evlist *evlist __maybe_unused,
					    struct target *target __maybe_unused) { }
static inline void sframe_supply__stop(struct sframe_supply *supply __maybe_unused) { }
static inline int sframe__purge_cache(void) { return 0; }
static inline void sframe_symbols__enable(void) { }
static inline bool sframe_symbols__enabled(void) { return false; }
static inline int dso__add_unnamed_functions(struct dso *dso __maybe_unused) { return 0; }

#endif /* HAVE_DWARF_SUPPORT */

#endif /* __PERF_SFRAME_H */
