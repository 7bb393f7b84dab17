/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_BUFFER_H
#define __PERF_FTRACE_BUFFER_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct kbuffer;
struct pollfd;
struct tep_handle;

/**
 * struct ftrace_record - a copy of one event
 * @time: By the instance's clock.
 * @seq: Orders the records of one CPU that have the same @time.
 * @cpu: Whose buffer it was in.
 * @after_loss: The records before it on that CPU were overwritten.
 * @size: Of @data.
 * @data: As its format describes it.  The common fields are all there.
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
 * struct ftrace_buffer - the events taken from an ftrace instance
 * @dir: The instance's directory.
 * @records: What has been taken so far.
 * @nr_records: How many.
 * @nr_lost: How many events the kernel says that it overwrote or dropped.
 * @tep: Their formats, with the names of tasks and kernel functions.
 *
 * @nr_lost and @tep are set, and @records sorted, by ftrace_buffer__finish().
 */
struct ftrace_buffer {
	const char		*dir;
	struct ftrace_record	**records;
	size_t			nr_records;
	u64			nr_lost;
	struct tep_handle	*tep;
	/* private: */
	size_t			max_records;
	size_t			bytes;
	struct pollfd		*cpus;
	bool			*after_loss;
	int			nr_cpus;
	struct kbuffer		*kbuf;
	void			*page;
	size_t			page_size;
};

int ftrace_buffer__open(struct ftrace_buffer *buffer, const char *dir);
void ftrace_buffer__wait(struct ftrace_buffer *buffer);
int ftrace_buffer__drain(struct ftrace_buffer *buffer);
void ftrace_buffer__stop(struct ftrace_buffer *buffer);
int ftrace_buffer__finish(struct ftrace_buffer *buffer);
void ftrace_buffer__close(struct ftrace_buffer *buffer);

char *ftrace__read_file(const char *dir, const char *fmt, ...) __printf(2, 3);

#endif /* __PERF_FTRACE_BUFFER_H */
