/* SPDX-License-Identifier: GPL-2.0 */
/* Deferred user stacks in the trace.  See Documentation/trace/user-stacks.rst. */
#ifndef _KERNEL_TRACE_UNWIND_H
#define _KERNEL_TRACE_UNWIND_H

#include "trace.h"

#ifdef CONFIG_UNWIND_USER

struct unwind_stack;
struct unwind_tracer;

/* trace_unwind_output.c: describing and printing them */

/**
 * struct user_unwind_cookie_entry - the request for a user stack
 * @ent: As for any event.
 * @cookie: Names the stack.
 * @event: 0 if the cookie follows the event that asked.  Else the type of that event,
 *	which is disabled or has a filter, and so may not be in the trace.
 */
struct user_unwind_cookie_entry {
	struct trace_entry	ent;
	u64			cookie;
	u16			event;
};

/**
 * struct user_unwind_stack_entry - a user stack, or one part of a deep one
 * @ent: Its pid is that of the task whose stack this is.
 * @cookie: Of the events that the stack belongs to.
 * @stack: Locates the frames' addresses.
 * @offsets: Locates a u64 for each frame: its offset in its file.
 * @files: Locates a u8 for each frame: which of @names, from 1, or 0 for none.
 * @names: Locates a string with a line for each file: its build ID or "-", a
 *	space, and its path.
 * @first: How many frames are in earlier parts.
 * @depth: How many are in all the parts.
 * @status: UNWIND_USER_STATUS_*, for the whole stack.
 * @syscall: 1 if the task is in a system call, so that its pc, like a return
 *	address, is past the instruction of interest.
 * @data: What the __data_loc fields locate.
 *
 * @offsets, @files and @names are empty without the sym-userobj option.
 */
struct user_unwind_stack_entry {
	struct trace_entry	ent;
	u64			cookie;
	u32			stack;
	u32			offsets;
	u32			files;
	u32			names;
	u16			first;
	u16			depth;
	u16			status;
	u16			syscall;
	u8			data[];
};

/* The most that a frame prints, not counting its file's path. */
#define TRACE_UNWIND_FRAME_TEXT	48

/* trace_unwind.c: which instance gets which stack */

/**
 * struct trace_unwind - an instance's requests for user stacks
 * @list: In the list of all, which is read under RCU.
 * @tr: The instance.
 * @asked: By pid: the instance is waiting for that task's stack.  A task delivers
 *	before it exits, so the next owner of the pid finds the bit clear.
 * @written: By pid: the instance has had the stack for the task's cookie.  Stale
 *	from the end of that cookie until the task is asked for the next.
 * @incomplete: A cookie has been written since the trace was last completed while off.
 * @swaps: How often the buffer has been swapped with the snapshot.
 * @snapshot_at: The number of the last swap among those of all instances, while that
 *	snapshot is waiting for stacks.  Else 0.
 * @collect_lock: Serializes the completion of traces.
 * @stopping: How many users are switching tracing off and completing the trace.
 * @late_lock: Guards the next two.
 * @late: A &struct trace_unwind_late for each event that found no room, oldest first.
 * @late_bytes: Their size in all.
 *
 * Bitmaps, because a request can neither lock nor allocate.  Each takes 512 KiB,
 * so they exist only from the instance's first use of them until its removal.
 */
struct trace_unwind {
	struct list_head	list;
	struct trace_array	*tr;
	unsigned long		*asked;
	unsigned long		*written;
	bool			incomplete;
	unsigned long		swaps;
	unsigned long		snapshot_at;
	struct mutex		collect_lock;	/* see above */
	atomic_t		stopping;
	spinlock_t		late_lock;	/* see above */
	struct list_head	late;
	size_t			late_bytes;
};

extern struct unwind_tracer trace_unwind_tracer;

/* NULL until the instance first asks for user stacks. */
static inline struct trace_unwind *trace_unwind_of(struct trace_array *tr)
{
	/* Pairs with the release in trace_unwind_prepare(). */
	return smp_load_acquire(&tr->unwind);
}

/* Names the events in the instance's buffer, or those in its snapshot.  A swap keeps the name. */
static inline unsigned long trace_unwind_generation(const struct trace_unwind *unwind,
						    bool snapshot)
{
	return READ_ONCE(unwind->swaps) + !snapshot;
}

static inline struct trace_buffer *trace_unwind_buffer(struct trace_array *tr, bool snapshot)
{
#ifdef CONFIG_TRACER_MAX_TRACE
	if (snapshot)
		return READ_ONCE(tr->max_buffer.buffer);
#endif
	return READ_ONCE(tr->array_buffer.buffer);
}

/* A latency tracer's maximum is a snapshot too. */
static inline bool trace_unwind_reads_snapshot(const struct trace_iterator *iter)
{
	return iter->array_buffer != &iter->tr->array_buffer;
}

int trace_unwind_prepare(struct trace_array *tr);
void trace_unwind_release(struct trace_array *tr);
void trace_unwind_request(struct trace_array *tr, unsigned int trace_ctx);
void trace_unwind_trigger(struct trace_event_file *file, unsigned int trace_ctx);
void trace_unwind_swapped(struct trace_array *tr);

/* trace_unwind_collect.c: completing a trace that has stopped */

void trace_unwind_open(struct trace_iterator *iter);
void trace_unwind_catch_up(struct trace_iterator *iter);
void trace_unwind_snapshot_done(struct trace_array *tr);
void trace_unwind_forget(struct trace_array *tr);
struct trace_unwind *trace_unwind_stop_begin(struct trace_array *tr);
void trace_unwind_stop_end(struct trace_unwind *unwind);
int trace_unwind_await_stop(struct trace_array *tr);

/* trace_unwind_late.c: stacks for which that has no room */

/**
 * struct trace_unwind_late - a user_unwind_stack event outside the ring buffer
 * @node: In &trace_unwind.late.
 * @generation: From trace_unwind_generation(), for the buffer that it belongs in.
 * @time: By the clock of that buffer.
 * @cpu: Where its cookie was first recorded.
 * @size: Of @entry, in bytes.
 * @entry: The event.
 */
struct trace_unwind_late {
	struct list_head		node;
	unsigned long			generation;
	u64				time;
	int				cpu;
	unsigned int			size;
	struct user_unwind_stack_entry	entry;
};

struct trace_unwind_late *trace_unwind_late_alloc(size_t entry_size);
void trace_unwind_late_add(struct trace_unwind *unwind, struct trace_unwind_late *late);
void trace_unwind_late_filter(struct trace_unwind *unwind, unsigned long generation,
			      bool (*keep)(const struct user_unwind_stack_entry *entry, void *data),
			      void *data);
void trace_unwind_late_free(struct trace_unwind *unwind);
void trace_unwind_refill(struct trace_iterator *iter);
void trace_unwind_tail_open(struct trace_unwind *unwind, struct trace_iterator *iter, long missing);
bool trace_unwind_tail_next(struct trace_iterator *iter);
void trace_unwind_tail_rewind(struct trace_iterator *iter);
void trace_unwind_tail_show_missing(const struct trace_iterator *iter, struct seq_file *m);
void trace_unwind_tail_close(struct trace_iterator *iter);

/* trace_unwind_record.c: writing the events */

bool trace_unwind_record_cookie(struct trace_array *tr, u64 cookie, u16 type,
				unsigned int trace_ctx);
void trace_unwind_record_stack(struct trace_unwind *unwind, const struct unwind_stack *stack,
			       bool snapshot);
bool trace_unwind_write_late(struct trace_array *tr, struct trace_buffer *buffer,
			     const struct trace_unwind_late *late);

#else /* !CONFIG_UNWIND_USER */

struct trace_unwind;

static inline int trace_unwind_prepare(struct trace_array *tr) { return 0; }
static inline void trace_unwind_release(struct trace_array *tr) { }
static inline void trace_unwind_request(struct trace_array *tr, unsigned int trace_ctx) { }
static inline void trace_unwind_swapped(struct trace_array *tr) { }
static inline void trace_unwind_forget(struct trace_array *tr) { }
static inline void trace_unwind_open(struct trace_iterator *iter) { }
static inline void trace_unwind_snapshot_done(struct trace_array *tr) { }
static inline struct trace_unwind *trace_unwind_stop_begin(struct trace_array *tr) { return NULL; }
static inline void trace_unwind_stop_end(struct trace_unwind *unwind) { }
static inline int trace_unwind_await_stop(struct trace_array *tr) { return 0; }
static inline void trace_unwind_catch_up(struct trace_iterator *iter) { }
static inline bool trace_unwind_tail_next(struct trace_iterator *iter) { return false; }
static inline void trace_unwind_tail_rewind(struct trace_iterator *iter) { }
static inline void trace_unwind_tail_show_missing(const struct trace_iterator *iter,
						  struct seq_file *m) { }
static inline void trace_unwind_tail_close(struct trace_iterator *iter) { }

#endif /* CONFIG_UNWIND_USER */

#endif /* _KERNEL_TRACE_UNWIND_H */
