/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MAPPED_FILE_H
#define __PERF_MAPPED_FILE_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <linux/types.h>

#include "build-id.h"

/**
 * struct mapped_file - a file, as the record of its mapping describes it
 * @pid: The process that has or had the file mapped.
 * @name: The file's path, relative to the root of either that process or perf.
 * @dev: The file's device.
 * @ino: The file's inode number.  If it is 0, the file is recognized by @build_id instead.
 * @build_id: The file's build ID.  It is used only if @ino is 0.
 */
struct mapped_file {
	pid_t		pid;
	const char	*name;
	dev_t		dev;
	u64		ino;
	struct build_id	build_id;
};

bool build_id__read_at(int fd, u64 base, struct build_id *bid);
int open_regular(const char *path, u64 ino, struct stat *st);

size_t mapped_file__basename(const char *name, const char **start);
int mapped_file__open_at(const struct mapped_file *file, const char *path);
int mapped_file__open(const struct mapped_file *file, char *path, size_t size);

#endif /* __PERF_MAPPED_FILE_H */
