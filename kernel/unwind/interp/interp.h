/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frames of interpreters: what the rest of kernel/unwind needs.
 *
 * Each file in this directory calls only those that are listed after it:
 *
 *   thread.c    the frames of one thread, for each tracer that wants them
 *   layout.c    accepting a layout from a supplier
 *   process.c   the interpreters that a process has loaded
 *   chain.c     finding a thread's chain of frames, and following it
 *   function.c  the id and the strings of a frame's function
 *   memory.c    reading words from the process
 *   queue.c     the name queue, through which a supplier gets those strings
 */
#ifndef _KERNEL_UNWIND_INTERP_H
#define _KERNEL_UNWIND_INTERP_H

#include <linux/errno.h>
#include <linux/unwind_interp.h>

#include "../access/mapping.h"

struct unwind_supplier;

/**
 * struct unwind_native - the native stack that an interpreter's frames go with
 * @cookie: The stack's cookie.
 * @ips: The frames.
 * @sps: The stack pointer of each frame, or NULL if there was no memory for the array.
 * @nr: How many frames there are.
 * @is_cut: The walk did not reach the outermost frame, so the stack may have more frames.
 */
struct unwind_native {
	u64			cookie;
	const unsigned long	*ips;
	const unsigned long	*sps;
	unsigned int		nr;
	bool			is_cut;
};

/**
 * struct unwind_names - the names that a walk has found for its frames in generated code
 * @frames: One for each such frame, innermost first.
 * @nr: How many of @frames there are.
 * @room: The capacity of @frames.
 * @queue: The id of the name queue that the names are for.
 * @status: 0, or the &enum unwind_user_end that says why some names are missing.
 */
struct unwind_names {
	struct unwind_interp_frame	*frames;
	u16				nr;
	u16				room;
	u32				status;
	u64				queue;
};

/*
 * Prepares @names to receive names for the native frames from index @first on.  Drops the names
 * that an earlier pass recorded for those frames, and all names if they were for another @queue.
 */
static inline void unwind_names_resume(struct unwind_names *names, u64 queue, unsigned int first)
{
	if (names->queue != queue)
		names->nr = 0;
	names->queue = queue;
	while (names->nr && UNWIND_INTERP_NATIVE(names->frames[names->nr - 1].where) >= first)
		names->nr--;
}

#ifdef CONFIG_UNWIND_USER_INTERP

/**
 * struct unwind_interp_thread - the interpreter state in a thread's walk buffer
 * @sps: The array in which a walk records stack pointers: see &unwind_trace.sps.
 * @nr_sps: The length of @sps.
 * @results: A list with one entry per name queue, which has the frames last found for it.
 * @names: For &unwind_trace.names.
 * @failed: The last cookie for which there was no memory for a result.
 *
 * All zeroes is the initial state.
 */
struct unwind_interp_thread {
	unsigned long		*sps;
	unsigned int		nr_sps;
	struct interp_result	*results;
	struct unwind_names	names;
	u64			failed;
};

/* Returns the thread's array of stack pointers if it can hold @nr frames, or else NULL. */
static inline unsigned long *unwind_interp_sps(const struct unwind_interp_thread *thread,
					       unsigned int nr)
{
	return thread->nr_sps >= nr ? thread->sps : NULL;
}

/*
 * Called when the native stack for @cookie is copied from one buffer to another.  Interpreter
 * frames are not copied.  So if the source @from, which may be NULL, could have some, this
 * makes @to report them as missing.
 */
static inline void unwind_interp_not_copied(struct unwind_interp_thread *to,
					    const struct unwind_interp_thread *from, u64 cookie)
{
	if (from && from->results)
		to->failed = cookie;
}

static inline struct unwind_names *unwind_interp_names(struct unwind_interp_thread *thread)
{
	return IS_ENABLED(CONFIG_UNWIND_USER_GENERATED) ? &thread->names : NULL;
}

/* thread.c */
bool unwind_interp_reserve(struct unwind_interp_thread *thread, struct unwind_reader *reader,
			   unsigned int nr);
void unwind_interp_follow(struct unwind_interp_thread *thread, struct unwind_reader *reader,
			  const struct unwind_native *native, u64 wanted, unsigned int depth);
void unwind_interp_thread_exit(struct unwind_interp_thread *thread);
bool unwind_names_make_room(struct unwind_names *names, struct unwind_reader *reader);
void unwind_interp_add_names(struct unwind_interp_thread *thread, struct unwind_reader *reader,
			     u64 cookie);

/* layout.c */
int unwind_interp_set_layout(struct unwind_supplier *supplier, u32 only_claim,
			     const void __user *arg);

/* process.c */
void unwind_interp_see_mapping(struct unwind_reader *reader, const struct unwind_mapping *mapping);

/* queue.c */
int unwind_interp_open_queue(struct unwind_supplier *supplier);

#else /* !CONFIG_UNWIND_USER_INTERP */

struct unwind_interp_thread {};

static inline unsigned long *unwind_interp_sps(const struct unwind_interp_thread *thread,
					       unsigned int nr)
{
	return NULL;
}

static inline void unwind_interp_not_copied(struct unwind_interp_thread *to,
					    const struct unwind_interp_thread *from, u64 cookie) { }

static inline struct unwind_names *unwind_interp_names(struct unwind_interp_thread *thread)
{
	return NULL;
}

static inline void unwind_interp_add_names(struct unwind_interp_thread *thread,
					   struct unwind_reader *reader, u64 cookie) { }

static inline bool unwind_interp_reserve(struct unwind_interp_thread *thread,
					 struct unwind_reader *reader, unsigned int nr)
{
	return false;
}

static inline void unwind_interp_follow(struct unwind_interp_thread *thread,
					struct unwind_reader *reader,
					const struct unwind_native *native, u64 wanted,
					unsigned int depth) { }
static inline void unwind_interp_thread_exit(struct unwind_interp_thread *thread) { }
static inline void unwind_interp_see_mapping(struct unwind_reader *reader,
					     const struct unwind_mapping *mapping) { }
static inline int unwind_interp_open_queue(struct unwind_supplier *supplier) { return -ENOTTY; }

static inline int unwind_interp_set_layout(struct unwind_supplier *supplier, u32 only_claim,
					   const void __user *arg)
{
	return -ENOTTY;
}

#endif /* CONFIG_UNWIND_USER_INTERP */

#endif /* _KERNEL_UNWIND_INTERP_H */
