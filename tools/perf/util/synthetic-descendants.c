// SPDX-License-Identifier: GPL-2.0
/*
 * Synthesize names and mappings for the descendants of the traced tasks.  A descendant inherits
 * the events, but its own COMM and MMAP records are not in the file if it started before the
 * events were enabled, or before the file was rotated.
 */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <perf/threadmap.h>

#include "intlist.h"
#include "synthetic-events.h"
#include "thread_map.h"

/* Ends the search through a process's ancestors, which reused pids could turn into a loop. */
#define MAX_GENERATIONS	1024
/* Fields of /proc/PID/stat, numbered as in proc(5). */
#define NAME_FIELD	2
#define PARENT_FIELD	4
#define START_FIELD	22

static bool read_birth(pid_t pid, pid_t *parent, unsigned long long *start)
{
	char path[32], *text, *fields;
	size_t size;
	bool found;

	scnprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (filename__read_str(path, &text, &size))
		return false;
	/* The command name may itself contain ')', so look for the last one. */
	fields = strrchr(text, ')');
	for (int i = NAME_FIELD + 1; fields && i <= START_FIELD; i++) {
		fields = strchr(fields + 1, ' ');
		if (fields && i == PARENT_FIELD)
			*parent = atoi(fields);
		if (fields && i == START_FIELD)
			*start = strtoull(fields, NULL, 10);
	}
	found = fields;
	free(text);
	return found;
}

/*
 * Whether @pid descends from one of @targets.  The search ends at a process that started before
 * perf did (@perf_start), since such a process cannot have inherited perf's events.
 */
static bool is_descendant(pid_t pid, struct intlist *targets, unsigned long long perf_start)
{
	unsigned long long start = 0;

	for (int i = 0; i < MAX_GENERATIONS && read_birth(pid, &pid, &start); i++) {
		if (start < perf_start)
			break;
		if (intlist__has_entry(targets, pid))
			return true;
	}
	return false;
}

static bool all_are_targets(struct perf_thread_map *tasks, struct intlist *targets)
{
	for (int i = 0; i < perf_thread_map__nr(tasks); i++) {
		if (!intlist__has_entry(targets, perf_thread_map__pid(tasks, i)))
			return false;
	}
	return true;
}

/**
 * perf_event__synthesize_descendants - describe the tasks that @threads have started
 * @tool: Passed to @process.
 * @threads: The threads on which the events were opened.  The caller describes their
 *	mappings.
 * @process: Gets the synthesized events.
 * @machine: The host machine.
 * @needs_mmap: Whether to describe mappings as well as names.
 * @mmap_data: Whether to include the mappings that are not executable.
 *
 * A process whose parent has exited is not found.  One that exits during the call is skipped.
 */
void perf_event__synthesize_descendants(const struct perf_tool *tool,
					struct perf_thread_map *threads,
					perf_event__handler_t process, struct machine *machine,
					bool needs_mmap, bool mmap_data)
{
	struct intlist *targets = intlist__new(NULL);
	unsigned long long perf_start = 0;
	DIR *dir = opendir("/proc");
	struct dirent *entry;
	pid_t parent;

	if (!targets || !dir || !read_birth(getpid(), &parent, &perf_start))
		goto out;
	for (int i = 0; i < perf_thread_map__nr(threads); i++)
		intlist__add(targets, perf_thread_map__pid(threads, i));

	while ((entry = readdir(dir))) {
		pid_t pid = atoi(entry->d_name);
		bool is_target = intlist__has_entry(targets, pid);
		struct perf_thread_map *tasks;

		if (pid <= 0 || !(is_target || is_descendant(pid, targets, perf_start)))
			continue;
		tasks = thread_map__new_by_pid(pid);
		if (tasks && !all_are_targets(tasks, targets))
			perf_event__synthesize_thread_map(tool, tasks, process, machine,
							  needs_mmap && !is_target, mmap_data);
		perf_thread_map__put(tasks);
	}
out:
	if (dir)
		closedir(dir);
	intlist__delete(targets);
}
