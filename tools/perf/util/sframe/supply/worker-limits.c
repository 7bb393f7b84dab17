// SPDX-License-Identifier: GPL-2.0
/* Limits a worker to the memory that the traced program's cgroup can spare. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "worker-limits.h"

/* No worker gets more memory than this.  For comparison, converting libLLVM needs 60 MB. */
#define MAX_MEMORY	(2ULL << 30)
/*
 * A worker gets the cgroup's spare memory divided by SMALL_SHARE.  If that is too little, its job
 * runs again with BIG_SHARE.  Only one worker at a time is big, and each takes its share of what
 * the others have left so far.
 */
#define SMALL_SHARE	8
#define BIG_SHARE	2

/* The directory of perf's cgroup, and the length of the mount point with which that path starts */
static char cgroup[PATH_MAX];
static size_t mount_len;

/* Finds perf's cgroup.  The server calls this once, and the workers inherit the result. */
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

/*
 * Returns the number that follows @key in the file @name of @dir, or @otherwise if there is
 * none.
 */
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

/* Returns how many more bytes the cgroup and its ancestors can use before the OOM killer runs. */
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

/*
 * Limits the calling worker's memory, to the larger share if @big.  If the cgroup runs out of
 * memory all the same, the OOM killer picks the worker first.
 *
 * The more workers run already (@nr_others), the smaller the share.  However many start at once,
 * their small shares then add up to less than the spare memory.
 */
void sframe_limits__set(bool big, int nr_others)
{
	int divisor = big ? BIG_SHARE : max(SMALL_SHARE, (nr_others + 1) * (nr_others + 1) / 2);
	u64 share = min_t(u64, spare_memory() / divisor, MAX_MEMORY);
	u64 inherited = 1024 * read_number("/proc/self", "status", "\nVmData:", 0);
	const struct rlimit memory = { inherited + share, inherited + share }, no_core = {};

	filename__write_int("/proc/self/oom_score_adj", 1000);
	setrlimit(RLIMIT_DATA, &memory);
	setrlimit(RLIMIT_CORE, &no_core);
}
