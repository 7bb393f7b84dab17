/* SPDX-License-Identifier: GPL-2.0 */
/* Events for the BPF tests, each with the stack that glibc's backtrace() sees there. */
#ifndef SELFTESTS_UNWIND_BPF_SUBJECT_H
#define SELFTESTS_UNWIND_BPF_SUBJECT_H

#include "../session.h"

/**
 * struct event - a system call to make
 * @nr: Its number.
 * @args: Its arguments.
 * @arm: If not NULL, set to 1 just before the system call.
 * @evict: Take the table of the library out of memory first.
 * @before: If not NULL, called after the eviction and before the system call.
 * @after: If not NULL, called as soon as the system call has returned.
 * @depth: Output: the number of frames in the stack, up to the first in the C library.
 * @ips: Output: the frames.
 */
struct event {
	long	nr;
	long	args[6];
	int	*arm;
	bool	evict;
	void	(*before)(void);
	void	(*after)(void);
	int	depth;
	void	*ips[256];
};

/* Loads a build of chain.c, and reads it and this program into memory. */
bool load_library(const char *name);
/* Makes the system call under the library's frames.  Returns false if an eviction failed. */
bool cause(struct event *event);
/* Like cause(), under @frames more frames. */
bool cause_below(struct event *event, int frames);
/*
 * A place for uprobes, called just before the system call.  Its stack differs from the
 * event's only in the first two frames.
 */
void probed(void);

/* Whether @ips starts with all the frames of @event.  If not, this prints both stacks. */
bool has_all(const struct event *event, const __u64 *ips, long nr);
/* Like has_all(), but frames may be missing, as they are from a frame-pointer walk. */
bool has_none_wrong(const struct event *event, const __u64 *ips, long nr);

/* Makes @event one in which a perf event fires: in NMI context on x86, else in a page fault. */
int open_event_in_getcpu(struct event *event, __u64 sample_type);

#endif /* SELFTESTS_UNWIND_BPF_SUBJECT_H */
