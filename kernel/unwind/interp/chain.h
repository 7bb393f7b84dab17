/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a thread's chain of frames in an interpreter, and following it. */
#ifndef _KERNEL_UNWIND_INTERP_CHAIN_H
#define _KERNEL_UNWIND_INTERP_CHAIN_H

#include "process.h"

/**
 * struct interp_output - where the frames of one thread go, for one name queue
 * @stack: The frames, from kvmalloc().  May be replaced with a larger allocation.
 * @room: How many frames fit in @stack.  Must not be 0.
 * @state: The address of the thread's state, as the last walk found it, or 0.
 */
struct interp_output {
	struct unwind_interp_stack	*stack;
	unsigned int			room;
	unsigned long			state;
};

/**
 * struct interp_query - whose frames are wanted
 * @reader: The reader of the native walk.
 * @native: The thread's native stack, with its stack pointers.
 * @interp: The interpreter.
 * @queue: The name queue.  It receives the strings of each function that is new to it.
 * @tid: The thread's id, as the thread itself sees it.
 * @parent_tid: After a fork, the id that the thread had before, and otherwise 0.  The
 *	interpreter may not have noticed the fork yet.
 * @depth: The most frames that are wanted.
 */
struct interp_query {
	struct unwind_reader		*reader;
	const struct unwind_native	*native;
	const struct unwind_interp	*interp;
	struct unwind_name_queue	*queue;
	pid_t				tid;
	pid_t				parent_tid;
	unsigned int			depth;
};

void interp_follow_chains(const struct interp_query *query, struct interp_output *output);

#endif /* _KERNEL_UNWIND_INTERP_CHAIN_H */
