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

/*
 * Identifies the contents of a file.  A path is not enough for that, because the file at a path can
 * be replaced or overwritten after a process has mapped it.
 */
struct file_id {
	enum file_id_kind	kind;
	struct build_id		bytes;
};

/*
 * The number of blocks that file-id.c has read so far.  A thread that waits for a file to be read
 * watches this count, to distinguish a big file from one on a hung file system.
 */
extern unsigned long file_id__progress;

void file_id__read(int fd, struct file_id *id);
bool file_id__equal(const struct file_id *a, const struct file_id *b);
bool file_id__is_at(const struct file_id *id, const char *path);
bool file_id__find_cached(const struct file_id *id, char *path, size_t size);
int file_id__cache(const struct file_id *id, int fd, const char *name);

#endif /* __PERF_FILE_ID_H */
