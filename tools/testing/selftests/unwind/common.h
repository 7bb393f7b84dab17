/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Getting deferred user stacks from the kernel, through perf events.  All of
 * this needs root.  The short way:
 *
 *	static struct recorder rec;
 *	static struct stack stack;
 *
 *	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
 *	ASSERT_EQ(0, take_stack(&rec, &stack));
 *
 * Unless it says otherwise, a function returns 0 or a negative errno.
 */
#ifndef SELFTESTS_UNWIND_COMMON_H
#define SELFTESTS_UNWIND_COMMON_H

#include <linux/perf_event.h>
#include <linux/unwind_user.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "arch.h"

/* The most frames that one record holds. */
#define MAX_DEPTH	8181

/* The size of each ring buffer's data area. */
#define RING_SIZE	(512 * 1024)

/* What parse_sample() and parse_stack() expect of attr.sample_type. */
#define SAMPLE_TYPE	(PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN)

#ifndef PT_GNU_SFRAME
#define PT_GNU_SFRAME	0x6474e554
#endif

#define CGROUP_ROOT	"/sys/fs/cgroup"

/* Stops the compiler from inlining, cloning or merging a function, so that it has a frame. */
#define __frame		__attribute__((__noipa__))

#define __with_fp	__attribute__((__optimize__("no-omit-frame-pointer")))
/* Keeps the preceding call from becoming a tail call, which would drop the caller's frame. */
static __always_inline void no_tail_call(void)
{
	asm volatile("");
}

/* A PERF_RECORD_SAMPLE.  @ips points into the record. */
struct sample {
	__u32 pid, tid;
	__u64 cookie;		/* 0 if the callchain was not deferred */
	__u64 nr;		/* context markers and the cookie included */
	const __u64 *ips;
};

/* A PERF_RECORD_CALLCHAIN_DEFERRED. */
struct stack {
	__u32 pid, tid;
	__u64 cookie;
	__u64 status;		/* 0 if the record has none */
	__u64 nr;
	__u64 ips[MAX_DEPTH];
};

/* An event and its ring buffer. */
struct recorder {
	int fd;
	struct perf_event_mmap_page *page;
	__u64 record[8192];	/* the last one read */
};

/*
 * Describes an enabled event that samples every occurrence, asks for stacks of the default
 * depth and receives them.  The caller may change @attr before opening the event.
 */
void attr_init(struct perf_event_attr *attr, __u32 type, __u64 config);
/* Like attr_init(), for a tracepoint such as "syscalls/sys_enter_read". */
int attr_init_tracepoint(struct perf_event_attr *attr, const char *name);
/* Like attr_init(), for the event that trigger() causes. */
int attr_init_trigger(struct perf_event_attr *attr);

/* Opens an event without a ring buffer.  Returns its descriptor or a negative errno. */
int event_open(struct perf_event_attr *attr, pid_t pid, int cpu);

/* Opens an event and maps its ring buffer.  With defer_output, asks for the status word too. */
int recorder_open(struct recorder *rec, struct perf_event_attr *attr, pid_t pid, int cpu);
/* Records each trigger() of one thread; 0 is the caller. */
int recorder_open_trigger(struct recorder *rec, pid_t tid);
void recorder_close(struct recorder *rec);

/* Consumes the next record, which stays valid until the next call.  NULL if there is none. */
const struct perf_event_header *recorder_next(struct recorder *rec);

/* Both return -ENOMSG for a record of another type, and -EBADMSG for one of the wrong size. */
int parse_sample(const struct perf_event_header *header, struct sample *sample);
int parse_stack(const struct perf_event_header *header, struct stack *stack);

/*
 * Consumes the next sample, and then records up to that sample's stack.  Returns -ENODATA if
 * there is no sample, -EPROTO if the sample was not deferred, and -ENOENT if its stack is
 * missing.
 */
int recorder_next_stack(struct recorder *rec, struct stack *stack);

/*
 * Causes exactly one sample, whose stack is in the ring buffer on return.  The
 * system call is made in line, so the first frame is in the calling function
 * and not in the C library, which may have no table.  Returns that frame.
 */
static __always_inline unsigned long trigger(void)
{
	void *pc;

	syscall_at(&pc, SYS_getppid, 0, 0, 0, 0);
	return (unsigned long)pc;
}

/* Samples the calling function's stack.  @rec must come from recorder_open_trigger(). */
static __always_inline int take_stack(struct recorder *rec, struct stack *stack)
{
	trigger();
	return recorder_next_stack(rec, stack);
}

static inline enum unwind_user_end stack_end(const struct stack *stack)
{
	return stack->status & UNWIND_USER_STATUS_END;
}

static inline bool stack_guessed(const struct stack *stack)
{
	return stack->status & UNWIND_USER_STATUS_GUESSED;
}

/* Prints a TAP comment, for a test that is about to fail. */
void print_stack(const char *title, const struct stack *stack);

/* The value of /sys/kernel/unwind_user/@name, or a negative errno. */
long read_counter(const char *name);
/* The value of /proc/sys/kernel/@name, or a negative errno. */
long read_sysctl(const char *name);
int write_sysctl(const char *name, long value);
/* Writes @text to a file that already exists, such as a cgroup's control file. */
int write_file(const char *path, const char *text);
/* Appends a formatted line to the file @name in @dir. */
__attribute__((__format__(printf, 3, 4)))
int append_line(const char *dir, const char *name, const char *format, ...);
/* Returns a file's text for the caller to free, or NULL. */
char *read_string(const char *dir, const char *name);

/*
 * Waits until @tid sleeps in system call @nr, or outside any if @nr is -1.  Returns false if
 * that takes more than a minute.
 */
bool falls_asleep_in(pid_t tid, long nr);

/*
 * A stopped tracee's registers, indexed by REGS_*. get_regs() and set_regs() wait until the
 * tracee is off its CPU.
 */
struct regs {
	unsigned long word[REGS_WORDS];
};

int get_regs(pid_t tid, struct regs *regs);
int set_regs(pid_t tid, struct regs *regs);

/* Sends the caller a SIGTRAP, which interrupts the calling function. */
static __always_inline void trap(void)
{
	void *pc;

	syscall_at(&pc, SYS_tkill, syscall_at(&pc, SYS_gettid, 0, 0, 0, 0), SIGTRAP, 0, 0);
}

/* The path of a file in this program's directory.  It stays valid until the next call. */
const char *beside_program(const char *name);

#endif /* SELFTESTS_UNWIND_COMMON_H */
