// SPDX-License-Identifier: GPL-2.0
/*
 * Copies the binary events of an ftrace instance to memory.
 *
 * This reads each CPU with tracefs_cpu_read().  The simpler tracefs_iterate_raw_events() does
 * not suit: it skips events whose format is not loaded yet, and it misses some losses (see
 * follows_loss()), after which an event could be joined to the stack of another.
 */
#include "records.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/err.h>
#include <linux/kernel.h>
#include <traceevent/kbuffer.h>
#include <tracefs.h>

#include "util/cpumap.h"
#include "util/util.h"

#define MAX_BYTES	(1UL << 30)
/* Every event starts with its type, flags, preempt count and pid. */
#define COMMON_SIZE	8
#define WAIT_MS		100
/* The kernel's RB_MISSED_EVENTS: a flag in the word that follows a sub-buffer's time stamp. */
#define MISSED_EVENTS	(1U << 31)

/**
 * struct cpu_buffer - the ring buffer of one CPU
 * @pipe: Its trace_pipe_raw, or NULL if the instance has no such CPU.
 * @after_loss: Events were lost, and no record has been marked for that yet.
 */
struct cpu_buffer {
	struct tracefs_cpu	*pipe;
	bool			after_loss;
};

/**
 * struct ftrace_reader - the open ring buffers of an instance
 * @instance: The instance.
 * @records: Receives the events.
 * @cpus: The buffer of each CPU.
 * @pollfds: The descriptor of each CPU's buffer.
 * @nr_cpus: The number of entries in @cpus and in @pollfds.
 * @kbuf: Parses @subbuf.
 * @subbuf: The sub-buffer that was read last.
 * @subbuf_size: The size of a sub-buffer, which each instance can set for itself.
 */
struct ftrace_reader {
	struct tracefs_instance	*instance;
	struct ftrace_records	*records;
	struct cpu_buffer	*cpus;
	struct pollfd		*pollfds;
	int			nr_cpus;
	struct kbuffer		*kbuf;
	void			*subbuf;
	size_t			subbuf_size;
};

/*
 * Returns the number after @label in the stats file of @cpu, or 0.  Start @label with a newline
 * if it could match the end of another label, as "overrun:" matches "commit overrun:".
 */
static u64 read_stat(const struct ftrace_reader *reader, int cpu, const char *label)
{
	char name[48], *text, *found;
	u64 value;

	scnprintf(name, sizeof(name), "per_cpu/cpu%d/stats", cpu);
	text = tracefs_instance_file_read(reader->instance, name, NULL);
	found = text ? strstr(text, label) : NULL;
	value = found ? strtoull(found + strlen(label), NULL, 10) : 0;
	free(text);
	return value;
}

/*
 * Opens the trace_pipe_raw of @cpu.  This avoids tracefs_cpu_open(), which gives no descriptor to
 * poll, and uses the sub-buffer size of the top-level instance for every instance.
 */
static int open_cpu(struct ftrace_reader *reader, struct perf_cpu cpu)
{
	struct pollfd *pollfd = &reader->pollfds[cpu.cpu];
	char name[48];

	scnprintf(name, sizeof(name), "per_cpu/cpu%d/trace_pipe_raw", cpu.cpu);
	pollfd->fd = tracefs_instance_file_open(reader->instance, name,
						O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (pollfd->fd < 0)
		return -errno;
	/* A CPU that has never been online has no buffer, and poll() would return at once. */
	pollfd->events = perf_cpu_map__has(cpu_map__online(), cpu) ? POLLIN : 0;

	reader->cpus[cpu.cpu].pipe = tracefs_cpu_alloc_fd(pollfd->fd, reader->subbuf_size, true);
	if (reader->cpus[cpu.cpu].pipe)
		return 0;
	close(pollfd->fd);
	return -ENOMEM;
}

static int open_cpus(struct ftrace_reader *reader)
{
	int nr_cpus = cpu__max_cpu().cpu;
	bool any = false;

	reader->cpus = calloc(nr_cpus, sizeof(*reader->cpus));
	reader->pollfds = calloc(nr_cpus, sizeof(*reader->pollfds));
	if (!reader->cpus || !reader->pollfds)
		return -ENOMEM;
	reader->nr_cpus = nr_cpus;

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		int err = open_cpu(reader, (struct perf_cpu){ .cpu = cpu });

		if (err && err != -ENOENT)
			return err;
		any |= !err;
	}
	return any ? 0 : -ENOENT;
}

static void delete_reader(struct ftrace_reader *reader)
{
	for (int cpu = 0; cpu < reader->nr_cpus; cpu++) {
		if (reader->cpus[cpu].pipe)
			tracefs_cpu_close(reader->cpus[cpu].pipe);
	}
	if (reader->kbuf)
		kbuffer_free(reader->kbuf);
	free(reader->subbuf);
	free(reader->pollfds);
	free(reader->cpus);
	free(reader);
}

/**
 * ftrace_reader__new - open the ring buffers of an instance
 * @instance: The instance.  The kernel refuses to remove it until ftrace_reader__finish().
 * @records: Receives the events.  Must be zeroed, and must outlive the reader.
 *
 * Return: The reader, or an ERR_PTR().
 */
struct ftrace_reader *ftrace_reader__new(struct tracefs_instance *instance,
					 struct ftrace_records *records)
{
	struct ftrace_reader *reader = calloc(1, sizeof(*reader));
	long long kib;
	int err;

	if (!reader)
		return ERR_PTR(-ENOMEM);
	reader->instance = instance;
	reader->records = records;
	if (tracefs_instance_file_read_number(instance, "buffer_subbuf_size_kb", &kib))
		kib = getpagesize() / 1024;
	reader->subbuf_size = kib * 1024;
	reader->subbuf = malloc(reader->subbuf_size);
	reader->kbuf = kbuffer_alloc(KBUFFER_LSIZE_8, host_is_bigendian() ?
				     KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);

	err = reader->subbuf && reader->kbuf ? open_cpus(reader) : -ENOMEM;
	if (!err)
		return reader;
	delete_reader(reader);
	return ERR_PTR(err);
}

/**
 * ftrace_reader__wait - sleep until a CPU's buffer fills or a signal comes, 100 ms at most
 * @reader: The reader.
 */
void ftrace_reader__wait(struct ftrace_reader *reader)
{
	poll(reader->pollfds, reader->nr_cpus, WAIT_MS);
}

static int add_record(struct ftrace_records *records, const struct ftrace_record *head,
		      const void *data)
{
	struct ftrace_record *record;

	if (records->nr == records->capacity) {
		size_t max = 2 * records->capacity ?: 1024;
		void *all = reallocarray(records->all, max, sizeof(*records->all));

		if (!all)
			return -ENOMEM;
		records->all = all;
		records->capacity = max;
	}

	/* The extra zero byte ends a string field that lacks its own terminator. */
	record = calloc(1, sizeof(*record) + head->size + 1);
	if (!record)
		return -ENOMEM;
	*record = *head;
	record->seq = records->nr;
	memcpy(record->data, data, head->size);
	records->all[records->nr++] = record;
	records->bytes += sizeof(*record) + head->size;
	return 0;
}

/*
 * Tells whether the kernel overwrote events before this sub-buffer.  kbuffer_missed_events()
 * wrongly says no if the sub-buffer starts with a time stamp or with padding.
 */
static bool follows_loss(const void *subbuf)
{
	const u64 *commit = subbuf + sizeof(u64);

	return *commit & MISSED_EVENTS;
}

static int add_subbuf(struct ftrace_reader *reader, int cpu)
{
	const char *data, *end = (char *)reader->subbuf + reader->subbuf_size;
	struct cpu_buffer *buffer = &reader->cpus[cpu];
	struct ftrace_record head = { .cpu = cpu };
	struct kbuffer *kbuf = reader->kbuf;
	unsigned long long time;

	if (kbuffer_load_subbuffer(kbuf, reader->subbuf))
		return -EBADMSG;
	/* If this sub-buffer has no event, after_loss stays set for the next event read. */
	buffer->after_loss |= follows_loss(reader->subbuf);

	for (data = kbuffer_read_event(kbuf, &time); data; data = kbuffer_next_event(kbuf, &time)) {
		int size = kbuffer_event_size(kbuf);

		if (size < COMMON_SIZE || size > end - data)
			return -EBADMSG;
		head.time = time;
		head.size = size;
		head.after_loss = buffer->after_loss;
		if (add_record(reader->records, &head, data))
			return -ENOMEM;
		buffer->after_loss = false;
	}
	return 0;
}

static int drain_cpu(struct ftrace_reader *reader, int cpu)
{
	struct ftrace_records *records = reader->records;
	/* Take only the events that are there now, or a fast writer would keep us here for ever. */
	u64 goal = records->nr + read_stat(reader, cpu, "entries:");
	int len, err = 0;

	while (!err && records->nr < goal) {
		if (records->bytes > MAX_BYTES)
			return -EFBIG;
		len = tracefs_cpu_read(reader->cpus[cpu].pipe, reader->subbuf, true);
		if (len <= 0)
			return len && errno != EAGAIN ? -errno : 0;
		err = add_subbuf(reader, cpu);
	}
	return err;
}

/**
 * ftrace_reader__drain - move the events that the instance has now to the records
 * @reader: The reader.
 *
 * Return: 0, -EFBIG once the records take 1 GiB, or another negative errno.
 */
int ftrace_reader__drain(struct ftrace_reader *reader)
{
	int err = 0;

	for (int cpu = 0; !err && cpu < reader->nr_cpus; cpu++) {
		if (reader->cpus[cpu].pipe)
			err = drain_cpu(reader, cpu);
	}
	return err;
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
 * ftrace_reader__finish - count the lost events, sort the records and free the reader
 * @reader: The reader.
 */
void ftrace_reader__finish(struct ftrace_reader *reader)
{
	struct ftrace_records *records = reader->records;

	for (int cpu = 0; cpu < reader->nr_cpus; cpu++) {
		records->nr_lost += read_stat(reader, cpu, "\noverrun:") +
				    read_stat(reader, cpu, "\ndropped events:");
	}
	if (records->nr)
		qsort(records->all, records->nr, sizeof(*records->all), compare_records);
	delete_reader(reader);
}

/**
 * ftrace_records__exit - free all records
 * @records: Zeroed, or filled by a reader that has finished.
 */
void ftrace_records__exit(struct ftrace_records *records)
{
	for (size_t i = 0; i < records->nr; i++)
		free(records->all[i]);
	free(records->all);
}
