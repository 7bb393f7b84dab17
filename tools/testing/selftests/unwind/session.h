/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For tests with several events, recording processes or CPUs.  Unless it says
 * otherwise, a function returns 0 or a negative errno.
 */
#ifndef SELFTESTS_UNWIND_SESSION_H
#define SELFTESTS_UNWIND_SESSION_H

#include "common.h"

#define HISTORY_ROOM	256

/* Where scratch_setup() mounts a tmpfs that honours set-user-ID programs. */
#define SCRATCH		"/tmp/unwind-scratch"

/* The user IDs of two unprivileged users. */
#define ALICE		1000
#define BOB		1001

/* All that a ring buffer has held.  Of a sample's callchain, it has only the cookie. */
struct history {
	int		nr_samples;
	int		nr_stacks;
	struct sample	samples[HISTORY_ROOM];
	struct stack	stacks[HISTORY_ROOM];
};

/* Adds what is in the ring buffer now.  -ENOSPC if that is too much, or some was lost. */
int history_read(struct history *history, struct recorder *rec);
/* Reads until there is a sample. */
int history_wait(struct history *history, struct recorder *rec);
/* The first sample of a thread, or NULL. */
const struct sample *history_sample(const struct history *history, pid_t tid);
/* The first stack with the thread and cookie of @sample, or NULL.  @sample may be NULL. */
const struct stack *history_stack(const struct history *history, const struct sample *sample);
/* How many such stacks there are. */
int history_count(const struct history *history, const struct sample *sample);

/* The stack of the sample at @index, or NULL. */
static inline const struct stack *stack_of(const struct history *history, int index)
{
	if (index >= history->nr_samples)
		return NULL;
	return history_stack(history, &history->samples[index]);
}

/* Gives @rec the event @fd, in the format that the event has. */
int recorder_map(struct recorder *rec, int fd);
/* Like recorder_open(), for a tracepoint with the default settings. */
int recorder_open_tracepoint(struct recorder *rec, const char *name, pid_t pid, int cpu);
/*
 * Like recorder_open(), for one system call of thread @pid.  @attr's own event
 * is ignored.  Unlike those of attr_init_trigger(), its samples have kernel frames.
 */
int recorder_open_syscall(struct recorder *rec, const struct perf_event_attr *attr, int nr,
			  pid_t pid);
/* Like recorder_open(), but the event is another process's: a new one each time. */
int recorder_open_foreign(struct recorder *rec, struct perf_event_attr *attr, pid_t pid);
/* Opens one more event, which writes only samples into @rec.  Returns its descriptor. */
int recorder_add(struct recorder *rec, struct perf_event_attr *attr, pid_t pid);
/* The same for a tracepoint.  @filter may be NULL. */
int recorder_add_tracepoint(struct recorder *rec, const char *name, const char *filter, pid_t pid);

/* For attr.type, or -1. */
int pmu_type(const char *name);

/* The CPU at @index among those that the caller may use, or -1. */
int allowed_cpu(int index);
int move_to_cpu(int cpu);

/*
 * Like fork(), but the child has stopped when it returns, so that events can be
 * opened on it.  Then send it SIGCONT.
 */
pid_t fork_stopped(void);
/* Reaps @child.  Returns its status as wait() gives it, or -1. */
int wait_status(pid_t child);

/* Moves the caller to a new mount namespace, and mounts an empty SCRATCH there. */
int scratch_setup(void);

#endif /* SELFTESTS_UNWIND_SESSION_H */
