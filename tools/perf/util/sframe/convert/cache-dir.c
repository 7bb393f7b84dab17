// SPDX-License-Identifier: GPL-2.0
/*
 * The directory in which tables are cached: its ownership and its size limit.
 *
 * Under sudo the directory can be in another user's home.  It must still belong to that user
 * afterwards, and the user must not be able to redirect root's writes with a symbolic link.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "util/config.h"
#include "util/mkdir-owner.h"
#include "util/util.h"
#include "../sframe.h"
#include "bytes.h"
#include "cache-dir.h"

/* The default size limit.  The tables for all the programs on a large server take a tenth of it. */
#define DEFAULT_LIMIT	(512ULL << 20)
/* Each entry counts as at least this many bytes, so the size limit also bounds their number. */
#define MIN_CHARGE	(64 << 10)

/* Opens the directory, after making it if @create.  Returns a descriptor, or -1 with errno set. */
int sframe_cache_dir__open(bool create)
{
	char path[PATH_MAX];

	scnprintf(path, sizeof(path), "%s/.sframe", buildid_dir);
	if (create)
		mkdir_for_owner(path);
	return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

struct entry {
	struct timespec	used;
	u64		charge;
	char		name[SFRAME_ENTRY_NAME_SIZE];
};

static int newest_first(const void *a, const void *b)
{
	const struct timespec *x = &((const struct entry *)a)->used;
	const struct timespec *y = &((const struct entry *)b)->used;

	if (x->tv_sec != y->tv_sec)
		return x->tv_sec < y->tv_sec ? 1 : -1;
	return y->tv_nsec - x->tv_nsec;
}

/*
 * Whether @name is that of a cache entry, or of a temporary file that a crash has left behind.
 * Any other file in the directory is never removed.
 */
static bool is_entry(const char *name)
{
	int end = 0;

	return sscanf(name, "%*[0-9a-fno]-%*16[0-9a-f]%n", &end) == 0 && end &&
	       strlen(name) < SFRAME_ENTRY_NAME_SIZE && (!name[end] || name[end] == '.');
}

/* Removes the entries that have gone unused for longest, until the rest fit @limit. */
static int shrink(int dir, u64 limit)
{
	DIR *stream = fdopendir(dup(dir));
	struct sframe_bytes list = {};
	struct entry *entries;
	struct dirent *file;
	u64 total = 0;
	size_t nr;
	int err = 0;

	if (!stream)
		return -errno;
	while ((file = readdir(stream))) {
		struct entry entry;
		struct stat st;

		if (!is_entry(file->d_name) || fstatat(dir, file->d_name, &st, AT_SYMLINK_NOFOLLOW))
			continue;
		entry.used = st.st_mtim;
		entry.charge = max_t(u64, st.st_size, MIN_CHARGE);
		strlcpy(entry.name, file->d_name, sizeof(entry.name));
		sframe_bytes__put(&list, &entry, sizeof(entry));
	}
	closedir(stream);

	entries = (void *)list.data;
	nr = list.size / sizeof(*entries);
	if (nr)
		qsort(entries, nr, sizeof(*entries), newest_first);
	for (size_t i = 0; i < nr; i++) {
		total += entries[i].charge;
		if (total > limit && unlinkat(dir, entries[i].name, 0) && errno != ENOENT)
			err = -errno;
	}
	free(entries);
	return list.failed ? -ENOMEM : err;
}

static int read_limit(const char *name, const char *value, void *limit)
{
	return strcmp(name, "buildid.sframe-limit") ? 0 : perf_config_u64(limit, name, value);
}

/* Returns the size limit of the cache, in bytes. */
u64 sframe_cache_dir__limit(void)
{
	u64 limit = DEFAULT_LIMIT;

	perf_config(read_limit, &limit);
	return limit;
}

/* Brings the directory @dir within its limit. */
void sframe_cache_dir__trim(int dir)
{
	shrink(dir, sframe_cache_dir__limit());
}

/* Removes all cached tables. */
int sframe__purge_cache(void)
{
	int err, dir = sframe_cache_dir__open(false);

	if (dir < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -errno;
	err = shrink(dir, 0);
	close(dir);
	return err;
}
