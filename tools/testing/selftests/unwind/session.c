// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

int history_read(struct history *history, struct recorder *rec)
{
	const struct perf_event_header *header;
	int err = 0;

	while (!err && (header = recorder_next(rec))) {
		if (header->type == PERF_RECORD_LOST ||
		    history->nr_samples == HISTORY_ROOM || history->nr_stacks == HISTORY_ROOM)
			err = -ENOSPC;
		else if (header->type == PERF_RECORD_SAMPLE)
			err = parse_sample(header, &history->samples[history->nr_samples++]);
		else if (header->type == PERF_RECORD_CALLCHAIN_DEFERRED)
			err = parse_stack(header, &history->stacks[history->nr_stacks++]);
	}
	return err;
}

int history_wait(struct history *history, struct recorder *rec)
{
	int err;

	while (!(err = history_read(history, rec)) && !history->nr_samples)
		usleep(1000);
	return err;
}

const struct sample *history_sample(const struct history *history, pid_t tid)
{
	int i;

	for (i = 0; i < history->nr_samples; i++) {
		if (history->samples[i].tid == tid)
			return &history->samples[i];
	}
	return NULL;
}

static bool belongs_to(const struct stack *stack, const struct sample *sample)
{
	return sample && stack->cookie == sample->cookie &&
	       stack->pid == sample->pid && stack->tid == sample->tid;
}

const struct stack *history_stack(const struct history *history, const struct sample *sample)
{
	int i;

	for (i = 0; i < history->nr_stacks; i++) {
		if (belongs_to(&history->stacks[i], sample))
			return &history->stacks[i];
	}
	return NULL;
}

int history_count(const struct history *history, const struct sample *sample)
{
	int i, count = 0;

	for (i = 0; i < history->nr_stacks; i++)
		count += belongs_to(&history->stacks[i], sample);
	return count;
}

int recorder_map(struct recorder *rec, int fd)
{
	rec->fd = fd;
	rec->page = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			 fd, 0);
	return rec->page == MAP_FAILED ? -errno : 0;
}

int recorder_open_tracepoint(struct recorder *rec, const char *name, pid_t pid, int cpu)
{
	struct perf_event_attr attr;

	return attr_init_tracepoint(&attr, name) ?: recorder_open(rec, &attr, pid, cpu);
}

/* Sets the filter and enables the event, which was opened disabled so as to sample nothing else. */
static int start_filtered(int fd, const char *filter)
{
	if (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return -errno;
	return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

int recorder_open_syscall(struct recorder *rec, const struct perf_event_attr *attr, int nr,
			  pid_t pid)
{
	struct perf_event_attr raw, mine = *attr;
	char filter[32];
	int err;

	err = attr_init_tracepoint(&raw, "raw_syscalls/sys_enter");
	if (err)
		return err;
	mine.type = raw.type;
	mine.config = raw.config;
	mine.disabled = 1;
	snprintf(filter, sizeof(filter), "id == %d", nr);
	return recorder_open(rec, &mine, pid, -1) ?: start_filtered(rec->fd, filter);
}

struct open_request {
	struct recorder		*rec;
	struct perf_event_attr	*attr;
	pid_t			pid;
};

static int open_for_parent(void *arg)
{
	struct open_request *request = arg;

	return -recorder_open(request->rec, request->attr, request->pid, -1);
}

int recorder_open_foreign(struct recorder *rec, struct perf_event_attr *attr, pid_t pid)
{
	struct open_request request = { rec, attr, pid ?: gettid() };
	static long stack[8192];
	int status;

	/* The opener is a process of its own, but shares our descriptors and mappings. */
	status = wait_status(clone(open_for_parent, stack + sizeof(stack) / sizeof(*stack),
				   CLONE_VM | CLONE_FILES | CLONE_VFORK | SIGCHLD, &request));
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -ECHILD;
}

int recorder_add(struct recorder *rec, struct perf_event_attr *attr, pid_t pid)
{
	int fd;

	attr->defer_output = 0;
	fd = event_open(attr, pid, -1);
	return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rec->fd) ? -errno : fd;
}

int recorder_add_tracepoint(struct recorder *rec, const char *name, const char *filter, pid_t pid)
{
	struct perf_event_attr attr;
	int fd;

	fd = attr_init_tracepoint(&attr, name);
	if (fd)
		return fd;

	attr.disabled = 1;
	fd = recorder_add(rec, &attr, pid);
	return fd < 0 ? fd : start_filtered(fd, filter) ?: fd;
}

int allowed_cpu(int index)
{
	cpu_set_t set;
	int cpu;

	if (sched_getaffinity(0, sizeof(set), &set))
		return -1;
	for (cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &set) && !index--)
			return cpu;
	}
	return -1;
}

int move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set) ? -errno : 0;
}

pid_t fork_stopped(void)
{
	pid_t child = fork();

	if (!child) {
		/* A test that fails must not leave the child behind. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
	} else if (child > 0 && waitpid(child, NULL, WUNTRACED) != child) {
		return -1;
	}
	return child;
}

int wait_status(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

int pmu_type(const char *name)
{
	char path[64];
	int type = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", name);
	file = fopen(path, "r");
	if (file) {
		if (fscanf(file, "%d", &type) != 1)
			type = -1;
		fclose(file);
	}
	return type;
}

int scratch_setup(void)
{
	umask(0);
	mkdir(SCRATCH, 0755);
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("scratch", SCRATCH, "tmpfs", 0, NULL))
		return -errno;
	return 0;
}
