/* SPDX-License-Identifier: GPL-2.0 */
/* Deferred user stacks in the trace.  See Documentation/trace/user-stacks.rst. */
#ifndef _KERNEL_TRACE_UNWIND_H
#define _KERNEL_TRACE_UNWIND_H

#include "trace.h"

#ifdef CONFIG_UNWIND_USER

struct unwind_stack;
struct unwind_tracer;

/* trace_unwind_output.c: the formats of the two events, and their text */

/**
 * struct user_unwind_cookie_entry - the event that records a request for a user stack
 * @ent: The fields that all events have.
 * @cookie: Identifies the stack.  The stack's own event has the same cookie.
 * @event: 0 if this entry follows the event that asked for the stack.  If a trigger asked, and
 *	the trigger's event is disabled or filtered and so may not be in the trace, the type of
 *	that event.
 */
struct user_unwind_cookie_entry {
	struct trace_entry	ent;
	u64			cookie;
	u16			event;
};

/**
 * struct user_unwind_stack_entry - the event that holds a user stack, or one part of a deep
 *	one
 * @ent: The fields that all events have.  The pid is that of the task whose stack this is,
 *	even if another task collected it.
 * @cookie: The cookie of the events that the stack belongs to.
 * @stack: The __data_loc of the frames' addresses, innermost first.
 * @offsets: The __data_loc of a u64 for each frame: the frame's offset in its file.
 * @files: The __data_loc of a u8 for each frame: the number of its file's line in @names,
 *	counting from 1, or 0 if the frame has no file.
 * @names: The __data_loc of a string with a line for each file: its build ID or "-", a space,
 *	and its path.
 * @first: The number of frames in the earlier parts of the stack.
 * @depth: The number of frames in all parts together.
 * @status: The UNWIND_USER_STATUS_* bits of the stack, the same in each part.
 * @syscall: 1 if the task is in a system call.  The first frame is then not an exact pc: like
 *	a return address, it follows the instruction of interest.
 * @interp: The __data_loc of a &struct unwind_interp_stack with some of an interpreter's frames.
 *	It is empty, except in further parts that have no native frames.
 * @interp_first: The number of an interpreter's frames in the earlier parts.
 * @interp_depth: The number of those in all parts together.
 * @data: The arrays that the __data_loc fields point to.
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
	u32			interp;
	u16			interp_first;
	u16			interp_depth;
	u8			data[];
};

/* The longest text of one frame in the trace, in bytes, not counting its file's path. */
#define TRACE_UNWIND_FRAME_TEXT	48

/* trace_unwind.c: which instance gets which stack */

/**
 * struct trace_unwind - an instance's requests for user stacks
 * @list: The node in the list of all such instances, which is read under RCU.
 * @tr: The instance.
 * @pending: A bit for each pid, set while the instance waits for that task's stack.  A task
 *	delivers before it exits, so the next owner of the pid finds the bit clear.
 * @written: A bit for each pid, set once the instance has the stack for the task's cookie.  It
 *	stays set when that cookie ends, and is cleared by the first request for the next cookie.
 * @incomplete: The trace may lack stacks: a cookie has been written since complete_trace()
 *	last ran with tracing off.
 * @swaps: The number of times that the buffer has been swapped with the snapshot.
 * @snapshot_at: While the snapshot still waits for stacks, its serial number among the
 *	snapshots of all instances.  Otherwise 0.
 * @collect_lock: Serializes complete_trace(), which collects the stacks that a trace lacks.
 * @stopping: The number of writers to tracing_on that are switching tracing off and have yet
 *	to complete the trace.
 * @overflow_lock: Guards @overflow and changes to @overflow_bytes.
 * @overflow: A &struct trace_unwind_overflow for each stack event that found no room in the
 *	ring buffer, oldest first.
 * @overflow_bytes: The memory that @overflow takes.
 * @name_queue: The name queue for which the instance gets the frames of interpreters, or 0.
 *
 * The state of each task is kept in bitmaps because a request can come from an NMI, and so can
 * neither lock nor allocate.  Each bitmap takes 512 KiB, so this structure exists only from
 * the instance's first use of user stacks until the instance is removed.
 */
struct trace_unwind {
	struct list_head	list;
	struct trace_array	*tr;
	unsigned long		*pending;
	unsigned long		*written;
	bool			incomplete;
	unsigned long		swaps;
	unsigned long		snapshot_at;
	struct mutex		collect_lock;	/* one complete_trace() at a time */
	atomic_t		stopping;
	spinlock_t		overflow_lock;	/* guards the next two fields */
	struct list_head	overflow;
	size_t			overflow_bytes;
	u64			name_queue;
};

extern struct unwind_tracer trace_unwind_tracer;

/* Returns NULL until the option or a trigger for user stacks is first set in @tr. */
static inline struct trace_unwind *trace_unwind_of(struct trace_array *tr)
{
	/* Pairs with the release in trace_unwind_prepare(). */
	return smp_load_acquire(&tr->unwind);
}

/*
 * Returns a number that identifies the contents of the instance's buffer, or of its snapshot.
 * A swap moves the contents to the snapshot, and their number goes with them.  So a stack in
 * the overflow list stays tied to the events that it belongs to.
 */
static inline unsigned long trace_unwind_generation(const struct trace_unwind *unwind,
						    bool snapshot)
{
	return READ_ONCE(unwind->swaps) + !snapshot;
}

static inline struct trace_buffer *trace_unwind_buffer(struct trace_array *tr, bool snapshot)
{
	return READ_ONCE(trace_array_buffer(tr, snapshot)->buffer);
}

/* Tells whether @iter reads a snapshot, or a latency tracer's worst case. */
static inline bool trace_unwind_reads_snapshot(const struct trace_iterator *iter)
{
	return iter->array_buffer != &iter->tr->array_buffer;
}

int trace_unwind_prepare(struct trace_array *tr);
void trace_unwind_release(struct trace_array *tr);
void trace_unwind_request(struct trace_array *tr, unsigned int trace_ctx);
void trace_unwind_trigger(struct trace_event_file *file, unsigned int trace_ctx);
void trace_unwind_swapped(struct trace_array *tr);
void trace_unwind_set_name_queue(struct trace_unwind *unwind, u64 queue);

/* trace_unwind_collect.c: completing a trace that has stopped */

void trace_unwind_open(struct trace_iterator *iter);
void trace_unwind_catch_up(struct trace_iterator *iter);
void trace_unwind_snapshot_done(struct trace_array *tr);
void trace_unwind_forget(struct trace_array *tr);
struct trace_unwind *trace_unwind_stop_begin(struct trace_array *tr);
void trace_unwind_stop_end(struct trace_unwind *unwind);
int trace_unwind_await_stop(struct trace_array *tr);

/* trace_unwind_overflow.c: stacks for which the ring buffer has no room */

/**
 * struct trace_unwind_overflow - a user_unwind_stack event that is kept outside the ring
 *	buffer
 * @node: The node in &trace_unwind.overflow.
 * @generation: Identifies the buffer that the event belongs in; see trace_unwind_generation().
 * @time: The event's time stamp, by the clock of that buffer.
 * @cpu: The CPU on which the stack's cookie was first recorded.
 * @size: The size of @entry in bytes, with its arrays.
 * @entry: The event.
 */
struct trace_unwind_overflow {
	struct list_head		node;
	unsigned long			generation;
	u64				time;
	int				cpu;
	unsigned int			size;
	struct user_unwind_stack_entry	entry;
};

typedef bool (*trace_unwind_keep_t)(const struct user_unwind_stack_entry *entry, void *data);
typedef bool (*trace_unwind_write_t)(struct trace_array *tr, struct trace_buffer *buffer,
				     const struct trace_unwind_overflow *item);

struct trace_unwind_overflow *trace_unwind_overflow_alloc(size_t entry_size);
void trace_unwind_overflow_add(struct trace_unwind *unwind, struct trace_unwind_overflow *item);
void trace_unwind_overflow_filter(struct trace_unwind *unwind, unsigned long generation,
				  trace_unwind_keep_t keep, void *data);
void trace_unwind_overflow_free(struct trace_unwind *unwind);
void trace_unwind_refill(struct trace_iterator *iter, trace_unwind_write_t write);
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
bool trace_unwind_write_overflow(struct trace_array *tr, struct trace_buffer *buffer,
				 const struct trace_unwind_overflow *item);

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

#ifdef CONFIG_UNWIND_USER_INTERP
void trace_unwind_create_interp_file(struct trace_array *tr, struct dentry *dir);
#else
static inline void trace_unwind_create_interp_file(struct trace_array *tr, struct dentry *dir) { }
#endif

#endif /* _KERNEL_TRACE_UNWIND_H */
