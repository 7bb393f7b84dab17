// SPDX-License-Identifier: GPL-2.0
/* See resident.h. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common.h"
#include "resident.h"

static void keep_file(const char *path)
{
	int fd = open(path, O_RDONLY);
	struct stat st;

	/* On some file systems, read() would bypass the page cache. */
	if (fd < 0 || fstat(fd, &st) ||
	    mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0) == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
}

void keep_resident(const char *pattern)
{
	glob_t found;

	if (glob(beside_program(pattern), 0, NULL, &found))
		errx(1, "no file matches %s", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		keep_file(found.gl_pathv[i]);
	globfree(&found);
}

static int keep_if_it_has_a_table(struct dl_phdr_info *info, size_t size, void *unused)
{
	/* The program itself has an empty name, and the vDSO has a name that is no path. */
	const char *path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";

	for (int i = 0; *path == '/' && i < info->dlpi_phnum; i++) {
		if (info->dlpi_phdr[i].p_type == PT_GNU_SFRAME)
			keep_file(path);
	}
	return 0;
}

static void __attribute__((__constructor__)) keep_loaded_files(void)
{
	dl_iterate_phdr(keep_if_it_has_a_table, NULL);
}
