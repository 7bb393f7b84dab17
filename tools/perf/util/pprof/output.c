// SPDX-License-Identifier: GPL-2.0
/*
 * Saves a profile, so that neither a crash nor a full disk leaves a partial file at the output
 * path.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"
#include "profile.h"

/* Whether saving to @path would destroy the contents of a file */
bool pprof__would_replace(const char *path)
{
	struct stat st;

	return strcmp(path, "-") && !stat(path, &st) && S_ISREG(st.st_mode) && st.st_size;
}

static int write_in_place(struct pprof *pprof, const char *path)
{
	int err, fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	err = pprof__write(pprof, fd);
	return close(fd) && !err ? -errno : err;
}

/* The temporary file's name begins with a dot, so that whatever collects profiles skips it. */
static int write_and_rename(struct pprof *pprof, const char *path)
{
	const char *slash = strrchr(path, '/');
	char *temporary;
	int fd, err;

	if (asprintf(&temporary, "%.*s.pprof-XXXXXX", slash ? (int)(slash + 1 - path) : 0,
		     path) < 0)
		return -ENOMEM;
	fd = mkostemp(temporary, O_CLOEXEC);
	err = fd < 0 ? -errno : pprof__write(pprof, fd);
	if (!err && (fsync(fd) || rename(temporary, path)))
		err = -errno;
	if (fd >= 0) {
		close(fd);
		if (err)
			unlink(temporary);
	}
	free(temporary);
	return err;
}

/* Writes @pprof to @path, or for "-" to the standard output.  Returns 0 or a negative errno. */
int pprof__save(struct pprof *pprof, const char *path)
{
	struct stat st;

	if (!strcmp(path, "-"))
		return pprof__write(pprof, STDOUT_FILENO);
	/* A rename would replace a device, a FIFO or a link such as /dev/stdout. */
	if (!lstat(path, &st) && !S_ISREG(st.st_mode))
		return write_in_place(pprof, path);
	return write_and_rename(pprof, path);
}
