/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FILE_ID_H
#define __PERF_FILE_ID_H

#include <stdbool.h>
#include <sys/types.h>

#include <linux/types.h>

#include "build-id.h"

enum file_id_kind {
	/* Nothing is said of the file, and a reader believes its name. */
	FILE_ID__NONE,
	FILE_ID__BUILD_ID,
	/* For a file that has no build ID: a hash of its contents, and its size */
	FILE_ID__DIGEST,
	/* The contents that were mapped could not be read, so no file is believed. */
	FILE_ID__UNKNOWN,
};

/* What tells a file's contents from others that have had the same name */
struct file_id {
	enum file_id_kind	kind;
	struct build_id		bytes;
};

/**
 * struct mapped_file - a file as a record of its mapping describes it
 * @pid: The process that has or had it mapped.
 * @name: Its path, from the root of either that process or perf.
 * @dev: Its device.
 * @ino: Its inode number.  With 0, it is known by @build_id.
 * @build_id: Only needed without @ino.
 */
struct mapped_file {
	pid_t		pid;
	const char	*name;
	dev_t		dev;
	u64		ino;
	struct build_id	build_id;
};

/* How many blocks have been read.  Tells a big file from one that hangs. */
extern unsigned long file_id__progress;

bool build_id__read_at(int fd, u64 base, struct build_id *bid);
void file_id__read(int fd, struct file_id *id);
bool file_id__equal(const struct file_id *a, const struct file_id *b);
bool file_id__is_at(const struct file_id *id, const char *path);
bool file_id__find_cached(const struct file_id *id, char *path, size_t size);
void mkdir_for_owner(const char *name);
int file_id__cache(const struct file_id *id, int fd, const char *name);

size_t mapped_file__basename(const char *name, const char **start);
int mapped_file__open_at(const struct mapped_file *file, const char *path);
int mapped_file__open(const struct mapped_file *file, char *path, size_t size);

#endif /* __PERF_FILE_ID_H */
