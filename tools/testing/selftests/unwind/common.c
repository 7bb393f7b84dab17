// SPDX-License-Identifier: GPL-2.0
/* See common.h. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common.h"

static long read_number(const char *format, const char *name)
{
	char path[PATH_MAX];
	FILE *file;
	long value;

	snprintf(path, sizeof(path), format, name);
	file = fopen(path, "re");
	if (!file)
		return -errno;
	if (fscanf(file, "%ld", &value) != 1)
		value = -EIO;
	fclose(file);
	return value;
}

long read_counter(const char *name)
{
	return read_number("/sys/kernel/unwind_user/%s", name);
}

long read_sysctl(const char *name)
{
	return read_number("/proc/sys/kernel/%s", name);
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	int err = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;

	close(fd);
	return err;
}

int write_sysctl(const char *name, long value)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	file = fopen(path, "we");
	if (!file)
		return -errno;
	fprintf(file, "%ld\n", value);
	return fclose(file) ? -errno : 0;
}

const char *beside_program(const char *name)
{
	static char path[PATH_MAX];
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return name;
	snprintf(path, sizeof(path), "%s/%s", dirname(self), name);
	return path;
}

void attr_init(struct perf_event_attr *attr, __u32 type, __u64 config)
{
	*attr = (struct perf_event_attr) {
		.size = sizeof(*attr),
		.type = type,
		.config = config,
		.sample_period = 1,
		.sample_type = SAMPLE_TYPE,
		.sample_id_all = 1,
		.defer_callchain = 1,
		.defer_output = 1,
	};
}

int attr_init_tracepoint(struct perf_event_attr *attr, const char *name)
{
	long id = read_number("/sys/kernel/tracing/events/%s/id", name);

	if (id < 0)
		return id;
	attr_init(attr, PERF_TYPE_TRACEPOINT, id);
	return 0;
}

int attr_init_trigger(struct perf_event_attr *attr)
{
	return attr_init_tracepoint(attr, "syscalls/sys_enter_getppid");
}

int event_open(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int recorder_open(struct recorder *rec, struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int err;

	rec->page = NULL;
	rec->fd = event_open(attr, pid, cpu);
	if (rec->fd < 0)
		return rec->fd;

	if (attr->defer_output &&
	    ioctl(rec->fd, PERF_EVENT_IOC_DEFERRED_FORMAT, PERF_DEFERRED_FORMAT_STATUS))
		goto fail;
	rec->page = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			 rec->fd, 0);
	if (rec->page != MAP_FAILED)
		return 0;
fail:
	err = -errno;
	rec->page = NULL;
	close(rec->fd);
	return err;
}

int recorder_open_trigger(struct recorder *rec, pid_t tid)
{
	struct perf_event_attr attr;

	return attr_init_trigger(&attr) ?: recorder_open(rec, &attr, tid, -1);
}

void recorder_close(struct recorder *rec)
{
	if (!rec->page)
		return;
	munmap(rec->page, getpagesize() + RING_SIZE);
	close(rec->fd);
	rec->page = NULL;
}

const struct perf_event_header *recorder_next(struct recorder *rec)
{
	struct perf_event_mmap_page *page = rec->page;
	const char *data = (char *)page + page->data_offset;
	__u64 tail = page->data_tail;
	size_t offset = tail % RING_SIZE, size, first;

	if (tail == __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
		return NULL;

	/* A record can wrap around, but its header cannot. */
	size = ((const struct perf_event_header *)(data + offset))->size;
	first = MIN(size, RING_SIZE - offset);
	memcpy(rec->record, data + offset, first);
	memcpy((char *)rec->record + first, data, size - first);
	__atomic_store_n(&page->data_tail, tail + size, __ATOMIC_RELEASE);
	return (const void *)rec->record;
}

int parse_sample(const struct perf_event_header *header, struct sample *sample)
{
	const struct {
		struct perf_event_header header;
		__u32 pid, tid;
		__u64 nr, ips[];
	} *record = (const void *)header;

	if (header->type != PERF_RECORD_SAMPLE)
		return -ENOMSG;
	if (header->size != sizeof(*record) + record->nr * sizeof(__u64))
		return -EBADMSG;

	*sample = (struct sample) {
		.pid = record->pid,
		.tid = record->tid,
		.nr = record->nr,
		.ips = record->ips,
	};
	if (record->nr >= 2 && record->ips[record->nr - 2] == PERF_CONTEXT_USER_DEFERRED)
		sample->cookie = record->ips[record->nr - 1];
	return 0;
}

int parse_stack(const struct perf_event_header *header, struct stack *stack)
{
	const struct {
		struct perf_event_header header;
		__u64 cookie, nr, ips[];
	} *record = (const void *)header;
	size_t words, trailer;
	__u32 id[2];

	if (header->type != PERF_RECORD_CALLCHAIN_DEFERRED)
		return -ENOMSG;

	/* After the frames come the status, perhaps, and the thread's ids. */
	words = (header->size - sizeof(*record)) / sizeof(__u64);
	trailer = words - record->nr;
	if (record->nr > MAX_DEPTH || (trailer != 1 && trailer != 2))
		return -EBADMSG;

	memcpy(id, &record->ips[words - 1], sizeof(id));
	stack->pid = id[0];
	stack->tid = id[1];
	stack->cookie = record->cookie;
	stack->status = trailer == 2 ? record->ips[record->nr] : 0;
	stack->nr = record->nr;
	memcpy(stack->ips, record->ips, record->nr * sizeof(__u64));
	return 0;
}

int recorder_next_stack(struct recorder *rec, struct stack *stack)
{
	const struct perf_event_header *header;
	struct sample sample;
	int err;

	do {
		header = recorder_next(rec);
		if (!header)
			return -ENODATA;
		err = parse_sample(header, &sample);
	} while (err == -ENOMSG);
	if (err)
		return err;
	if (!sample.cookie)
		return -EPROTO;

	while ((header = recorder_next(rec))) {
		err = parse_stack(header, stack);
		if (err == -ENOMSG)
			continue;
		if (err || (stack->tid == sample.tid && stack->cookie == sample.cookie))
			return err;
	}
	return -ENOENT;
}

void print_stack(const char *title, const struct stack *stack)
{
	__u64 i;

	printf("# %s: status %#llx, %llu frames:", title, stack->status, stack->nr);
	for (i = 0; i < MIN(stack->nr, 32); i++)
		printf(" %llx", stack->ips[i]);
	printf("\n");
	fflush(stdout);
}

bool falls_asleep_in(pid_t tid, long nr)
{
	char path[32];
	long found;

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	for (int i = 0; i < 6000; i++) {
		FILE *file = fopen(path, "r");
		bool there = file && fscanf(file, "%ld", &found) == 1 && found == nr;

		if (file)
			fclose(file);
		if (there)
			return true;
		usleep(10000);
	}
	return false;
}

static int transfer_regs(int request, pid_t tid, struct regs *regs)
{
	struct iovec iov = { regs, sizeof(*regs) };

	return ptrace(request, tid, NT_PRSTATUS, &iov) ? -errno : 0;
}

int get_regs(pid_t tid, struct regs *regs)
{
	return transfer_regs(PTRACE_GETREGSET, tid, regs);
}

int set_regs(pid_t tid, struct regs *regs)
{
	return transfer_regs(PTRACE_SETREGSET, tid, regs);
}

int append_line(const char *dir, const char *name, const char *format, ...)
{
	char path[PATH_MAX], line[PATH_MAX + 256];
	int fd, len, err;
	va_list args;

	va_start(args, format);
	len = vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (len >= sizeof(line))
		return -E2BIG;
	line[len++] = '\n';

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = write(fd, line, len) < 0 ? -errno : 0;
	close(fd);
	return err;
}

char *read_string(const char *dir, const char *name)
{
	char path[PATH_MAX], *text = NULL;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	if (getdelim(&text, &size, '\0', file) < 0 && text)
		*text = '\0';
	fclose(file);
	return text;
}
