/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Side tables are SFrame tables that perf makes for files that have only DWARF call frame
 * information (CFI), and supplies to the kernel.  This header is their whole interface to the rest
 * of perf.  The folders are:
 *
 *   convert/  turns CFI into SFrame, faithfully, and caches the tables
 *   inspect/  shows a table, and how much of a file it covers
 *   supply/   answers the kernel's requests for tables
 *   infer/    adds rules that are derived from machine code, or from Go's own table
 *   names/    makes symbols for the functions that only the CFI knows
 *   generated/  answers for the code of JIT compilers
 *
 * In those folders a "position" is an offset in the file, as against an address in memory.  Side
 * tables hold positions, so one table serves every process that maps the file.  The CFA
 * (canonical frame address) of a rule is the caller's stack pointer.
 *
 * Unless its comment says otherwise, a function that returns an int returns 0 or a negative
 * errno.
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
 * struct sframe_options - the command-line options for side tables
 * @enabled: Side tables are supplied.
 * @wait: A task that needs a table waits until the table is ready.
 * @wait_set: The user has set @wait.  Otherwise only a command that perf starts waits until
 *	its table is ready; see sframe_supply__choose_wait().
 * @read_only_cache: No table is added to the cache.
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

#ifdef HAVE_LIBDW_SUPPORT

const char *sframe_strerror(int err);

/* supply/ */
struct sframe_supply *sframe_supply__start(const struct sframe_options *options,
					   struct evlist *evlist, struct target *target);
void sframe_supply__expect(struct sframe_supply *supply, const char *command);
void sframe_supply__ready(struct sframe_supply *supply);
void sframe_supply__ready_for(struct sframe_supply *supply, struct evlist *evlist,
			      struct target *target);
void sframe_supply__wait_briefly(struct sframe_supply *supply);
u64 sframe_supply__nr_waits(const struct sframe_supply *supply);
bool sframe_supply__tasks_wait(const struct sframe_supply *supply);
struct sframe_supply *sframe_supply__load(const struct sframe_options *options, pid_t command,
					  const char **paths, int nr_paths);
struct sframe_moved_log *sframe_supply__moved(struct sframe_supply *supply);
void sframe_supply__stop(struct sframe_supply *supply);

/* supply/moved-log.c */
union perf_event *sframe_moved_log__next(struct sframe_moved_log *log, struct evlist *evlist);
void sframe_moved_log__rewind(struct sframe_moved_log *log);

/* names/ */
void sframe_symbols__enable(void);
bool sframe_symbols__enabled(void);
int dso__add_unnamed_functions(struct dso *dso);

/* convert/cache-dir.c */
int sframe__purge_cache(void);

/* The subcommands of 'perf sframe'.  @fd is the file, and @path is its name for messages. */
int sframe__cache_file(int fd, const char *path);
int sframe__convert_file(int fd, const char *path, const char *output);
int sframe__dump_file(int fd, const char *path, bool own, FILE *fp);
int sframe__check_file(int fd, const char *path, bool ranges, FILE *fp);

#else /* !HAVE_LIBDW_SUPPORT */

static inline struct sframe_supply *sframe_supply__start(const struct sframe_options *options,
							 struct evlist *evlist __maybe_unused,
							 struct target *target __maybe_unused)
{
	if (options->enabled)
		fputs("WARNING: No side tables: this perf was built without libdw.\n", stderr);
	return NULL;
}

static inline void sframe_supply__wait_briefly(struct sframe_supply *supply __maybe_unused)
{
}

static inline u64 sframe_supply__nr_waits(const struct sframe_supply *supply __maybe_unused)
{
	return 0;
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

#endif /* HAVE_LIBDW_SUPPORT */

#endif /* __PERF_SFRAME_H */
