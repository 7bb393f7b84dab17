/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SEEN_FILES_H
#define __PERF_SEEN_FILES_H

#include "file-id.h"

/* Which files are copied into the build ID cache as soon as they are seen */
enum keep_files {
	KEEP_FILES__NONE,
	/* All except the files of the system's packages, which are cached when recording ends */
	KEEP_FILES__VOLATILE,
	KEEP_FILES__ALL,
};

u64 seen_files__now(void);
int seen_files__start(enum keep_files keep);
void seen_files__add_proxy(int fd, const char *name);
bool seen_files__hangs(const struct mapped_file *file);
u64 seen_files__add(int fd, const char *name, struct file_id *id);
bool seen_files__recall(const struct mapped_file *file, u64 time, struct file_id *id);
void seen_files__recall_path(const char *name, struct file_id *id);
bool seen_files__blame_cache(void);

#endif /* __PERF_SEEN_FILES_H */
