/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_RECORDS_H
#define __PERF_FTRACE_STACK_RECORDS_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct ftrace_reader;
struct tracefs_instance;

/**
 * struct ftrace_record - a copy of one event from the ring buffer
 * @time: The event's time stamp, by the instance's clock.
 * @seq: The order of reading.  It sorts the records of one CPU that have the same @time.
 * @cpu: The CPU whose buffer held the event.
 * @after_loss: The kernel overwrote the events just before this one on @cpu.
 * @size: The length of @data, which is at least that of the common fields.
 * @data: The event's fields, laid out as its format file says.
 */
struct ftrace_record {
	u64	time;
	size_t	seq;
	int	cpu;
	bool	after_loss;
	u32	size;
	char	data[] __aligned(8);
};

/**
 * struct ftrace_records - the events that have been taken out of an instance
 * @all: The records.  ftrace_reader__finish() sorts them by time.
 * @nr: The number of records.
 * @capacity: The number of pointers that @all has room for.
 * @bytes: The memory that the records take.
 * @nr_lost: The number of events that the kernel overwrote or dropped.
 */
struct ftrace_records {
	struct ftrace_record	**all;
	size_t			nr;
	size_t			capacity;
	size_t			bytes;
	u64			nr_lost;
};

struct ftrace_reader *ftrace_reader__new(struct tracefs_instance *instance,
					 struct ftrace_records *records);
void ftrace_reader__wait(struct ftrace_reader *reader);
int ftrace_reader__drain(struct ftrace_reader *reader);
void ftrace_reader__finish(struct ftrace_reader *reader);
void ftrace_records__exit(struct ftrace_records *records);

#endif /* __PERF_FTRACE_STACK_RECORDS_H */
