/* SPDX-License-Identifier: GPL-2.0 */
/* Deferred user stacks in the trace.  See Documentation/trace/user-stacks.rst. */
#ifndef _KERNEL_TRACE_UNWIND_H
#define _KERNEL_TRACE_UNWIND_H

#include "trace.h"

#ifdef CONFIG_UNWIND_USER

struct unwind_stack;

/* trace_unwind.c: which instance gets which stack */

int trace_unwind_prepare(struct trace_array *tr);
void trace_unwind_release(struct trace_array *tr);
void trace_unwind_request(struct trace_array *tr, unsigned int trace_ctx);
void trace_unwind_collect(struct trace_array *tr);
void trace_unwind_forget(struct trace_array *tr);

/* trace_unwind_record.c: writing the events */

bool trace_unwind_record_cookie(struct trace_array *tr, u64 cookie, unsigned int trace_ctx);
size_t trace_unwind_record_stack(struct trace_array *tr, const struct unwind_stack *stack);

/* trace_unwind_output.c: describing and printing them */

struct user_unwind_cookie_entry {
	struct trace_entry	ent;
	u64			cookie;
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

#else /* !CONFIG_UNWIND_USER */

static inline int trace_unwind_prepare(struct trace_array *tr) { return 0; }
static inline void trace_unwind_release(struct trace_array *tr) { }
static inline void trace_unwind_request(struct trace_array *tr, unsigned int trace_ctx) { }
static inline void trace_unwind_collect(struct trace_array *tr) { }
static inline void trace_unwind_forget(struct trace_array *tr) { }

#endif /* CONFIG_UNWIND_USER */

#endif /* _KERNEL_TRACE_UNWIND_H */
