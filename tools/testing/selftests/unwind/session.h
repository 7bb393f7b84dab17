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

/* Every record that a ring buffer has held.  Of a sample's callchain, only the cookie is kept. */
struct history {
	int		nr_samples;
	int		nr_stacks;
	struct sample	samples[HISTORY_ROOM];
	struct stack	stacks[HISTORY_ROOM];
};

/* Adds the ring buffer's records.  Returns -ENOSPC if they do not fit, or if some were lost. */
int history_read(struct history *history, struct recorder *rec);
/* Reads until there is a sample. */
int history_wait(struct history *history, struct recorder *rec);
/* The first sample of a thread, or NULL. */
const struct sample *history_sample(const struct history *history, pid_t tid);
/* The first stack with the thread and cookie of @sample, or NULL.  @sample may be NULL. */
const struct stack *history_stack(const struct history *history, const struct sample *sample);
/* Counts the stacks that have the thread and cookie of @sample. */
int history_count(const struct history *history, const struct sample *sample);

/* The stack of the sample at @index, or NULL. */
static inline const struct stack *stack_of(const struct history *history, int index)
{
	if (index >= history->nr_samples)
		return NULL;
	return history_stack(history, &history->samples[index]);
}

/* Maps the ring buffer of the open event @fd, and leaves the event's record format alone. */
int recorder_map(struct recorder *rec, int fd);
/* Like recorder_open(), for a tracepoint with the default settings. */
int recorder_open_tracepoint(struct recorder *rec, const char *name, pid_t pid, int cpu);
/*
 * Like recorder_open(), for system call @nr of thread @pid.  The type and config in @attr
 * are ignored.  Unlike the samples of attr_init_trigger(), these have kernel frames.
 */
int recorder_open_syscall(struct recorder *rec, const struct perf_event_attr *attr, int nr,
			  pid_t pid);
/* Like recorder_open(), but a new process opens the event, which makes it a tracer of its own. */
int recorder_open_foreign(struct recorder *rec, struct perf_event_attr *attr, pid_t pid);
/* Opens one more event, which writes only samples into @rec.  Returns its descriptor. */
int recorder_add(struct recorder *rec, struct perf_event_attr *attr, pid_t pid);
/* Like recorder_add(), for a tracepoint.  @filter may be NULL. */
int recorder_add_tracepoint(struct recorder *rec, const char *name, const char *filter, pid_t pid);

/* The attr.type of the PMU called @name, or -1. */
int pmu_type(const char *name);

/* The CPU at @index among those that the caller may use, or -1. */
int allowed_cpu(int index);
int move_to_cpu(int cpu);

/*
 * Like fork(), but the child has stopped by the time this returns, so that the parent can
 * open events on it.  SIGCONT lets the child go on.
 */
pid_t fork_stopped(void);
/* Reaps @child.  Returns its status as wait() gives it, or -1. */
int wait_status(pid_t child);

/* Moves the caller to a new mount namespace, and mounts an empty SCRATCH there. */
int scratch_setup(void);

#endif /* SELFTESTS_UNWIND_SESSION_H */
