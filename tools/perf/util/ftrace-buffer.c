// SPDX-License-Identifier: GPL-2.0
/* Takes the binary events out of an ftrace instance, with what it takes to read them. */
#include "ftrace-buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <api/fs/tracing_path.h>
#include <linux/kernel.h>
#include <traceevent/event-parse.h>
#include <traceevent/kbuffer.h>

#include "cpumap.h"
#include "util.h"

#define MAX_BYTES	(1UL << 30)
#define COMMON_SIZE	8	/* type, flags, preempt count and pid */
#define WAIT_MS		100
/* In the commit word of a page, which follows its time stamp */
#define MISSED_EVENTS	(1U << 31)

/**
 * ftrace__read_file - read a whole text file
 * @dir: Its directory.
 * @fmt: Its name there, as for printf().
 *
 * Return: A string for the caller to free, or NULL.
 */
char *ftrace__read_file(const char *dir, const char *fmt, ...)
{
	char path[PATH_MAX], *text = NULL;
	size_t len = scnprintf(path, sizeof(path), "%s/", dir);
	va_list args;

	va_start(args, fmt);
	vscnprintf(path + len, sizeof(path) - len, fmt, args);
	va_end(args);
	return filename__read_str(path, &text, &len) ? NULL : text;
}

/* @label includes what precedes it, since one can be the end of another. */
static u64 read_stat(const struct ftrace_buffer *buffer, int cpu, const char *label)
{
	char *text = ftrace__read_file(buffer->dir, "per_cpu/cpu%d/stats", cpu);
	const char *found = text ? strstr(text, label) : NULL;
	u64 value = found ? strtoull(found + strlen(label), NULL, 10) : 0;

	free(text);
	return value;
}

/**
 * ftrace_buffer__open - prepare to read an instance
 * @buffer: All zeroes.  To be closed even if this fails.
 * @dir: The instance's directory.  Must last as long as @buffer.
 *
 * The instance cannot be removed until ftrace_buffer__stop().
 *
 * Return: 0 or a negative errno.
 */
int ftrace_buffer__open(struct ftrace_buffer *buffer, const char *dir)
{
	char *kib = ftrace__read_file(dir, "buffer_subbuf_size_kb");
	int nr_cpus = cpu__max_cpu().cpu;
	bool any = false;

	buffer->dir = dir;
	buffer->page_size = kib ? atol(kib) * 1024 : getpagesize();
	free(kib);

	buffer->page = malloc(buffer->page_size);
	buffer->cpus = calloc(nr_cpus, sizeof(*buffer->cpus));
	buffer->after_loss = calloc(nr_cpus, sizeof(*buffer->after_loss));
	buffer->kbuf = kbuffer_alloc(KBUFFER_LSIZE_8, host_is_bigendian() ?
				     KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
	if (!buffer->page || !buffer->cpus || !buffer->after_loss || !buffer->kbuf)
		return -ENOMEM;

	while (buffer->nr_cpus < nr_cpus) {
		struct perf_cpu cpu = { .cpu = buffer->nr_cpus };
		char path[PATH_MAX];
		int fd;

		scnprintf(path, sizeof(path), "%s/per_cpu/cpu%d/trace_pipe_raw", dir, cpu.cpu);
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0 && errno != ENOENT)
			return -errno;
		/* A CPU that has never been online has no buffer, and is always "ready". */
		buffer->cpus[buffer->nr_cpus++] = (struct pollfd){
			.fd = fd,
			.events = perf_cpu_map__has(cpu_map__online(), cpu) ? POLLIN : 0,
		};
		any |= fd >= 0;
	}
	return any ? 0 : -ENOENT;
}

/**
 * ftrace_buffer__wait - wait for a CPU's buffer to fill, a signal, or a moment
 * @buffer: Open.
 */
void ftrace_buffer__wait(struct ftrace_buffer *buffer)
{
	poll(buffer->cpus, buffer->nr_cpus, WAIT_MS);
}

static int add_record(struct ftrace_buffer *buffer, const struct ftrace_record *head,
		      const void *data)
{
	struct ftrace_record *record;

	if (buffer->nr_records == buffer->max_records) {
		size_t max = 2 * buffer->max_records ?: 1024;
		void *records = reallocarray(buffer->records, max, sizeof(*buffer->records));

		if (!records)
			return -ENOMEM;
		buffer->records = records;
		buffer->max_records = max;
	}

	/* The zero ends any string that the event's writer left open. */
	record = calloc(1, sizeof(*record) + head->size + 1);
	if (!record)
		return -ENOMEM;
	*record = *head;
	record->seq = buffer->nr_records;
	memcpy(record->data, data, head->size);
	buffer->records[buffer->nr_records++] = record;
	buffer->bytes += sizeof(*record) + head->size;
	return 0;
}

/* Not kbuffer_missed_events(), which gives 0 if the page starts with a time stamp or padding. */
static bool follows_loss(const void *page)
{
	const u64 *commit = page + sizeof(u64);

	return *commit & MISSED_EVENTS;
}

static int add_page(struct ftrace_buffer *buffer, int cpu)
{
	const char *data, *end = (char *)buffer->page + buffer->page_size;
	struct ftrace_record head = { .cpu = cpu };
	struct kbuffer *kbuf = buffer->kbuf;
	unsigned long long time;

	if (kbuffer_load_subbuffer(kbuf, buffer->page))
		return -EBADMSG;
	/* The page may hold no event to carry the mark. */
	buffer->after_loss[cpu] |= follows_loss(buffer->page);

	for (data = kbuffer_read_event(kbuf, &time); data; data = kbuffer_next_event(kbuf, &time)) {
		int size = kbuffer_event_size(kbuf);

		if (size < COMMON_SIZE || size > end - data)
			return -EBADMSG;
		head.time = time;
		head.size = size;
		head.after_loss = buffer->after_loss[cpu];
		if (add_record(buffer, &head, data))
			return -ENOMEM;
		buffer->after_loss[cpu] = false;
	}
	return 0;
}

static int drain_cpu(struct ftrace_buffer *buffer, int cpu)
{
	/* Stop at what is there now: the writers may be faster than we are. */
	u64 goal = buffer->nr_records + read_stat(buffer, cpu, "entries:");
	int err = 0;

	while (!err && buffer->nr_records < goal) {
		ssize_t len;

		if (buffer->bytes > MAX_BYTES)
			return -EFBIG;
		len = read(buffer->cpus[cpu].fd, buffer->page, buffer->page_size);
		if (len <= 0)
			return len && errno != EAGAIN ? -errno : 0;
		err = add_page(buffer, cpu);
	}
	return err;
}

/**
 * ftrace_buffer__drain - move the instance's events to memory
 * @buffer: Open.
 *
 * Return: 0, -EFBIG once a gigabyte has been taken, or another negative errno.
 */
int ftrace_buffer__drain(struct ftrace_buffer *buffer)
{
	int err = 0;

	for (int cpu = 0; !err && cpu < buffer->nr_cpus; cpu++)
		err = drain_cpu(buffer, cpu);
	return err;
}

static void load_format(struct tep_handle *tep, char *event_dir)
{
	char *format = ftrace__read_file(event_dir, "format");
	char *system, *name = strrchr(event_dir, '/');

	*name++ = '\0';
	system = strrchr(event_dir, '/') + 1;
	/* An event whose print format is not understood is shown field by field. */
	if (format && !tep_find_event_by_name(tep, system, name))
		tep_parse_event(tep, format, strlen(format), system);
	free(format);
}

/* Loads those of the events that match "system/name", which may have wildcards. */
static void load_formats(struct ftrace_buffer *buffer, const char *events)
{
	char pattern[PATH_MAX];
	glob_t found;

	scnprintf(pattern, sizeof(pattern), "%s/events/%s", tracing_path_mount(), events);
	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		load_format(buffer->tep, found.gl_pathv[i]);
	globfree(&found);
}

static bool has_all_formats(const struct ftrace_buffer *buffer)
{
	for (size_t i = 0; i < buffer->nr_records; i++) {
		if (!tep_find_event(buffer->tep, tep_read_number(buffer->tep,
								 buffer->records[i]->data, 2)))
			return false;
	}
	return true;
}

/* There are thousands of formats, so try those of the enabled events first. */
static void load_needed_formats(struct ftrace_buffer *buffer)
{
	char *enabled = ftrace__read_file(buffer->dir, "set_event");
	char *line, *colon, *rest = enabled;

	load_formats(buffer, "ftrace/*");
	while ((line = strsep(&rest, "\n")) && (colon = strchr(line, ':'))) {
		*colon = '/';
		load_formats(buffer, line);
	}
	free(enabled);

	if (!has_all_formats(buffer))
		load_formats(buffer, "*/*");
}

/* Not tep_parse_saved_cmdlines(), which gives up at a name with a newline in it. */
static void load_comms(struct tep_handle *tep)
{
	char *text = ftrace__read_file(tracing_path_mount(), "saved_cmdlines");
	char *line, *comm, *rest = text;

	while ((line = strsep(&rest, "\n"))) {
		long pid = strtol(line, &comm, 10);

		if (pid > 0 && *comm == ' ')
			tep_register_comm(tep, comm + 1, pid);
	}
	free(text);
}

static void load_table(struct tep_handle *tep, const char *dir, const char *name,
		       int (*parse)(struct tep_handle *tep, const char *text))
{
	char *text = ftrace__read_file(dir, "%s", name);

	if (text)
		parse(tep, text);
	free(text);
}

static int compare_records(const void *a, const void *b)
{
	const struct ftrace_record *x = *(struct ftrace_record * const *)a;
	const struct ftrace_record *y = *(struct ftrace_record * const *)b;

	if (x->time != y->time)
		return x->time < y->time ? -1 : 1;
	return x->seq < y->seq ? -1 : x->seq > y->seq;
}

/**
 * ftrace_buffer__stop - let go of the instance, so that it can be removed
 * @buffer: In any state.  It cannot be drained again.
 */
void ftrace_buffer__stop(struct ftrace_buffer *buffer)
{
	while (buffer->nr_cpus) {
		int fd = buffer->cpus[--buffer->nr_cpus].fd;

		if (fd >= 0)
			close(fd);
	}
}

/**
 * ftrace_buffer__finish - stop reading, and make the records usable
 * @buffer: Open.  It cannot be drained again.
 *
 * Return: 0 or -ENOMEM.
 */
int ftrace_buffer__finish(struct ftrace_buffer *buffer)
{
	struct tep_handle *tep = tep_alloc();

	for (int cpu = 0; cpu < buffer->nr_cpus; cpu++) {
		buffer->nr_lost += read_stat(buffer, cpu, "\noverrun:") +
				   read_stat(buffer, cpu, "\ndropped events:");
	}
	ftrace_buffer__stop(buffer);
	if (!tep)
		return -ENOMEM;

	buffer->tep = tep;
	tep_set_long_size(tep, sizeof(u64));
	tep_set_file_bigendian(tep, host_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	load_comms(tep);
	load_needed_formats(buffer);
	load_table(tep, tracing_path_mount(), "printk_formats", tep_parse_printk_formats);
	load_table(tep, "/proc", "kallsyms", tep_parse_kallsyms);

	if (buffer->nr_records)
		qsort(buffer->records, buffer->nr_records, sizeof(*buffer->records),
		      compare_records);
	return 0;
}

/**
 * ftrace_buffer__close - free everything
 * @buffer: In any state.
 */
void ftrace_buffer__close(struct ftrace_buffer *buffer)
{
	ftrace_buffer__stop(buffer);
	for (size_t i = 0; i < buffer->nr_records; i++)
		free(buffer->records[i]);
	free(buffer->records);
	free(buffer->cpus);
	free(buffer->after_loss);
	free(buffer->page);
	if (buffer->kbuf)
		kbuffer_free(buffer->kbuf);
	tep_free(buffer->tep);
}
