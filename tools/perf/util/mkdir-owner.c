// SPDX-License-Identifier: GPL-2.0
/* Making directories in a user's home while perf runs under sudo. */
#include "mkdir-owner.h"

#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * Makes the directory @name and its parents.  If perf runs as root, each new directory is made
 * with the identity of its parent's owner.  Errors are ignored: the caller notices them when it
 * tries to use the directory.
 */
void mkdir_for_owner(const char *name)
{
	char *path = strdupa(name), *slash = strrchr(path, '/');
	struct stat parent;
	int err;

	if (!access(path, F_OK))
		return;
	if (slash && slash != path) {
		*slash = '\0';
		mkdir_for_owner(path);
		err = stat(path, &parent);
		*slash = '/';
	} else {
		err = stat(slash ? "/" : ".", &parent);
	}

	if (!err && !geteuid()) {
		setfsgid(parent.st_gid);
		setfsuid(parent.st_uid);
	}
	mkdir(path, 0755);
	setfsuid(geteuid());
	setfsgid(getegid());
}
