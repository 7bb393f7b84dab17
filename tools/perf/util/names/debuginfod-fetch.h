/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_NAMES_DEBUGINFOD_FETCH_H
#define __PERF_NAMES_DEBUGINFOD_FETCH_H

#include <stddef.h>
#include <linux/compiler.h>

struct build_id;
struct dso;

enum fetch_kind {
	FETCH_DEBUGINFO,
	FETCH_EXECUTABLE,
};

#ifdef HAVE_DEBUGINFOD_SUPPORT
char *dso__fetch(struct dso *dso, const struct build_id *id, enum fetch_kind kind);
#else
static inline char *dso__fetch(struct dso *dso __maybe_unused,
			       const struct build_id *id __maybe_unused,
			       enum fetch_kind kind __maybe_unused)
{
	return NULL;
}
#endif

#endif /* __PERF_NAMES_DEBUGINFOD_FETCH_H */
