// SPDX-License-Identifier: GPL-2.0
/*
 * A library for LD_PRELOAD that makes perf lose one race for the build ID cache, every time.
 * The environment variable RACE chooses the race:
 *
 *   mkdir   Another process makes each directory just before perf does.
 *   link    Another process stores the same file first, and perf would be killed right after
 *           it had removed that file to make room for its own.
 *   kill    The process that makes a file's side table is killed after it has copied the file,
 *           but before it has linked the copy into the cache.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_race(const char *name)
{
	return !strcmp(getenv("RACE") ?: "", name);
}

static bool is_worker(void)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	return !strcmp(name, "perf-sframe");
}

int mkdir(const char *path, mode_t mode)
{
	if (is_race("mkdir"))
		syscall(SYS_mkdirat, AT_FDCWD, path, mode);
	return syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int linkat(int from_dir, const char *from, int to_dir, const char *to, int flags)
{
	if (is_race("kill") && is_worker())
		_exit(0);
	if (is_race("link"))
		syscall(SYS_linkat, from_dir, from, to_dir, to, flags);
	return syscall(SYS_linkat, from_dir, from, to_dir, to, flags);
}

int unlink(const char *path)
{
	int err = syscall(SYS_unlinkat, AT_FDCWD, path, 0);

	if (!err && is_race("link") && strstr(path, "/.debug/"))
		_exit(0);
	return err;
}
