// SPDX-License-Identifier: GPL-2.0
/* What a worker may use: few descriptors, and the memory that the traced program can spare. */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "internal.h"

/* libLLVM takes 60 MB. */
#define MAX_MEMORY	(2ULL << 30)
/* Of what the cgroup has left.  Three small workers and a big one leave an eighth. */
#define SMALL_SHARE	8
#define BIG_SHARE	2

/* The directory of perf's cgroup, and how much of that is the mount point */
static char cgroup[PATH_MAX];
static size_t mount_len;

/* Closes the descriptors that a child has no use for.  @kept ends with -1. */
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

/* Finds perf's cgroup, once for all workers. */
void sframe_limits__init(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (strstarts(line, "0::") &&
		    !cgroupfs_find_mountpoint(cgroup, sizeof(cgroup), "memory")) {
			mount_len = strlen(cgroup);
			strlcpy(cgroup + mount_len, strim(line + 3), sizeof(cgroup) - mount_len);
		}
	}
	fclose(file);
}

/* The number that follows @key in a file of the cgroup @dir, or else @otherwise. */
static u64 read_number(const char *dir, const char *name, const char *key, u64 otherwise)
{
	char path[PATH_MAX], *text, *start, *end;
	size_t size;
	u64 number;

	scnprintf(path, sizeof(path), "%s/%s", dir, name);
	if (filename__read_str(path, &text, &size))
		return otherwise;
	start = strstr(text, key);
	if (start) {
		start += strlen(key);
		number = strtoull(start, &end, 10);
	}
	number = start && end != start ? number : otherwise;
	free(text);
	return number;
}

/* How much more the cgroup and those above it can use before the OOM killer runs */
static u64 spare_memory(void)
{
	char dir[PATH_MAX], *slash;
	u64 spare = UINT64_MAX;

	strlcpy(dir, cgroup, sizeof(dir));
	for (; *dir && strlen(dir) >= mount_len; *slash = '\0') {
		u64 used, limit = read_number(dir, "memory.max", "", UINT64_MAX);

		slash = strrchr(dir, '/');
		if (limit == UINT64_MAX)
			continue;
		used = read_number(dir, "memory.current", "", 0);
		limit += read_number(dir, "memory.stat", "\nactive_file ", 0) +
			 read_number(dir, "memory.stat", "\ninactive_file ", 0);
		spare = limit > used ? min(spare, limit - used) : 0;
	}
	return spare;
}

/* For a worker.  If memory runs out all the same, it is the first to be killed. */
void sframe_limits__set(bool big)
{
	u64 share = min_t(u64, spare_memory() / (big ? BIG_SHARE : SMALL_SHARE), MAX_MEMORY);
	u64 inherited = 1024 * read_number("/proc/self", "status", "\nVmData:", 0);
	const struct rlimit memory = { inherited + share, inherited + share }, no_core = {};

	filename__write_int("/proc/self/oom_score_adj", 1000);
	setrlimit(RLIMIT_DATA, &memory);
	setrlimit(RLIMIT_CORE, &no_core);
}
