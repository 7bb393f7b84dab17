/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FILE_ID_H
#define __PERF_FILE_ID_H

#include <stdbool.h>
#include <sys/types.h>

#include <linux/types.h>

#include "build-id.h"
#include "mapped-file.h"

enum file_id_kind {
	/* The contents were not identified, so symbols come from whatever is at the path. */
	FILE_ID__NONE,
	FILE_ID__BUILD_ID,
	/* The file has no build ID, so the ID is a hash of its contents and its size. */
	FILE_ID__DIGEST,
	/* The contents that were mapped could not be read, so no symbols are loaded. */
	FILE_ID__UNKNOWN,
};

/* Tells the contents of a file from other contents that have had the same name. */
struct file_id {
	enum file_id_kind	kind;
	struct build_id		bytes;
};

/* Counts the blocks that were read, so that another thread can tell a big file from a hung one. */
extern unsigned long file_id__progress;

void file_id__read(int fd, struct file_id *id);
bool file_id__equal(const struct file_id *a, const struct file_id *b);
bool file_id__is_at(const struct file_id *id, const char *path);
bool file_id__find_cached(const struct file_id *id, char *path, size_t size);
int file_id__cache(const struct file_id *id, int fd, const char *name);

#endif /* __PERF_FILE_ID_H */
