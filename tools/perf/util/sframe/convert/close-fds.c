// SPDX-License-Identifier: GPL-2.0
/* Closing the descriptors that a child process has inherited and does not need. */
#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "close-fds.h"

/* Closes every descriptor except those in @kept, which ends with -1. */
void __sframe_close_all_but(const int *kept)
{
	DIR *dir = opendir("/proc/self/fd");
	struct dirent *entry;

	while (dir && (entry = readdir(dir))) {
		int fd = *entry->d_name == '.' ? -1 : atoi(entry->d_name);
		const int *match = kept;

		while (*match >= 0 && *match != fd)
			match++;
		if (fd >= 0 && *match != fd && fd != dirfd(dir))
			close(fd);
	}
	if (dir)
		closedir(dir);
}
